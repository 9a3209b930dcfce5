//! What the audit keeps of a key's counters while its entity is out of the world.

use gamegrid_world::{Pos, digest, entity::Keyed};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Counters {
    mail_seq: u64,
    joined: bool,
    /// The hash of the others, but for those that an arrival sets.
    rest: u64,
}

impl Counters {
    pub fn of(keyed: Option<&Keyed>) -> Self {
        let rest = keyed.map(|keyed| Keyed {
            mail_seq: 0,
            joined: false,
            address: Pos::default(),
            is_evicted: false,
            ..keyed.clone()
        });
        let (mail_seq, joined) = keyed.map_or((0, false), |keyed| (keyed.mail_seq, keyed.joined));
        Self { mail_seq, joined, rest: digest::of(&rest) }
    }

    /// After the store has [cleared](crate::Delivery::Cleared) the key's mailbox.
    pub fn cleared(self, through: u64) -> Self {
        Self { mail_seq: through, joined: false, ..self }
    }
}

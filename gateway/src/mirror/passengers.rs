//! The carriers that zones must show wherever they are, as a passenger of theirs is in the mirror.

use std::collections::BTreeMap;

use gamegrid_world::{Attachment, EntityId, Offset, Rules, Visibility};

#[derive(Debug, Default)]
pub struct Passengers {
    /// By the passenger's slot.
    carriers: BTreeMap<u32, EntityId>,
    /// Since the last subscription.
    pub changed: bool,
    /// Until an entity has had a transform, no update looks for one.
    pub has_seen_bodies: bool,
}

impl Passengers {
    /// The margin of the subscribed cells covers a carrier that is as near as a horse to its rider,
    /// unless the rider is seen from afar, and so beyond those cells.
    pub fn note(
        &mut self,
        slot: u32,
        attachment: Option<Attachment>,
        visibility: Visibility,
        rules: &Rules,
    ) {
        let is_far = |it: &Attachment| {
            visibility.is_far(rules)
                || Offset::default().toward(it.offset, rules.max_step) != it.offset
        };
        let carrier = attachment.filter(is_far).map(|it| it.carrier);
        let before = match carrier {
            Some(carrier) => self.carriers.insert(slot, carrier),
            None => self.carriers.remove(&slot),
        };
        self.changed |= before != carrier;
    }

    /// With repeats.
    pub fn carriers(&self) -> impl Iterator<Item = EntityId> {
        self.carriers.values().copied()
    }
}

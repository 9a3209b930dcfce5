//! The carriers that zones must show wherever they are, as a passenger of theirs is in the mirror.

use std::collections::{BTreeMap, BTreeSet};

use gamegrid_world::{Attachment, EntityId, Offset, Rules, Visibility};

#[derive(Debug, Default)]
pub struct Passengers {
    /// By the passenger's slot: its carrier, and whether that can lie beyond the subscribed cells.
    carriers: BTreeMap<u32, (EntityId, bool)>,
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
        let carrier = attachment.map(|it| (it.carrier, is_far(&it)));
        let before = match carrier {
            Some(carrier) => self.carriers.insert(slot, carrier),
            None => self.carriers.remove(&slot),
        };
        self.changed |= before != carrier;
    }

    /// Those that can lie beyond the subscribed cells, and so whatever carries them in turn.
    pub fn carriers(&self, slot_of: impl Fn(EntityId) -> Option<u32>) -> BTreeSet<EntityId> {
        let mut sought = BTreeSet::new();
        for &(first, _) in self.carriers.values().filter(|(_, is_far)| *is_far) {
            let mut next = Some(first);
            while let Some(carrier) = next.filter(|it| sought.insert(*it)) {
                next = slot_of(carrier).and_then(|slot| self.carriers.get(&slot)).map(|it| it.0);
            }
        }
        sought
    }
}

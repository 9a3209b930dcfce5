//! Carriers and passengers in one client's view.
//!
//! A passenger's track counts from its carrier, so it costs nothing while it stands on deck, and no
//! budget or late zone can part the two. For that the carrier is kept in view while a passenger is.
//! Until the client has it, or if it may not see it, the passenger has a track in the world.

use gamegrid_proto::client::Track;
use gamegrid_world::Offset;

use super::{Viewpoint, table::Table};
use crate::mirror::{Entity, picture::Stance};

/// Of one update. Both are slots, in order.
#[derive(Debug, Default)]
pub struct Bodies {
    /// The carriers of what is in view.
    wanted: Vec<u32>,
    /// The entities with a transform that stay in view.
    held: Vec<u32>,
}

impl Bodies {
    /// An entity with a transform is `listed` in every update.
    #[inline]
    pub fn find(&mut self, from: Viewpoint<'_>, table: &mut Table, listed: &[u16]) {
        self.wanted.clear();
        self.held.clear();
        if from.additions.bodies && from.mirror.passengers.has_seen_bodies {
            self.find_among(from, table, listed);
        }
    }

    /// Whether the entity stays in view even out of range.
    #[inline]
    pub fn pins(&self, slot: u32) -> bool {
        self.wanted.binary_search(&slot).is_ok()
    }

    /// The carriers that are to enter, in or out of range.
    pub fn missing(&self) -> impl Iterator<Item = u32> {
        self.wanted.iter().copied().filter(|slot| self.held.binary_search(slot).is_err())
    }

    /// The entity's stance for this client, and its track if that counts from a carrier.
    #[inline]
    pub fn stance(&self, from: Viewpoint<'_>, entity: &Entity) -> (Option<Track>, Stance) {
        let Some(transform) = entity.transform.as_ref().filter(|_| from.additions.bodies) else {
            return (None, Stance::default());
        };
        let is_held = |slot| slot == from.own_slot || self.held.binary_search(&slot).is_ok();
        match transform.attachment.filter(|it| from.mirror.slot_of(it.carrier).is_some_and(is_held))
        {
            Some(attachment) => {
                // It has no velocity, so that nobody is dead-reckoned over the rail.
                let Offset { x, y, z } = attachment.offset;
                let track = Track { origin: [x, y, z], ..Track::default() };
                (
                    Some(track),
                    Stance { carrier: Some(attachment.carrier), heading: attachment.turn },
                )
            }
            None => (None, Stance { carrier: None, heading: transform.heading }),
        }
    }

    fn find_among(&mut self, from: Viewpoint<'_>, table: &mut Table, listed: &[u16]) {
        let mirror = from.mirror;
        for &handle in listed {
            let Some((slot, known)) = table.entry(handle) else { continue };
            let glance = &mirror.glances[slot as usize];
            if glance.is_conditional
                && glance.generation == known.generation
                && mirror.entities[slot as usize].transform.is_some()
            {
                self.held.push(slot);
            }
        }
        let carrier_of = |slot: &u32| {
            let attachment = mirror.entities[*slot as usize].transform.as_ref()?.attachment?;
            let carrier = mirror.slot_of(attachment.carrier).filter(|it| *it != from.own_slot)?;
            let Entity { pos, transform, .. } = &mirror.entities[carrier as usize];
            let is_there =
                mirror.glances[carrier as usize].present && pos.layer == from.centre.layer;
            (is_there && transform.is_some()).then_some(carrier)
        };
        self.wanted.extend(self.held.iter().chain([&from.own_slot]).filter_map(carrier_of));
        self.wanted.sort_unstable();
        self.wanted.dedup();
        let stays = |slot: &u32| mirror.glances[*slot as usize].stays_in_view(from.centre);
        self.held.retain(|slot| stays(slot) || self.wanted.binary_search(slot).is_ok());
        self.held.sort_unstable();
    }
}

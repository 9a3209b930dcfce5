//! A sample of the updates, by entity, for `admin top`.
//!
//! Gateways hold no game code, so each entity's bytes go to its zone, which knows its kind.

use std::collections::BTreeMap;

use gamegrid_contract::{feed::FromGateway, layout::ZoneId};
use gamegrid_world::{EntityId, digest};

use super::{output::Output, player::Player};
use crate::{mirror::Mirror, sight::Changes};

#[derive(Debug, Default)]
pub struct Traffic {
    /// The updates to pass over before the next sample.
    countdown: u64,
    /// How many updates that sample stands for.
    weight: u64,
    samples: u64,
    unsent: BTreeMap<ZoneId, Vec<(EntityId, u32)>>,
}

/// One in so many updates is sampled: one in every second round, within these bounds.
const MIN_PERIOD: u64 = 8;
const MAX_PERIOD: u64 = 256;

impl Traffic {
    /// Counts an update, and says whether to [sample](Self::sample) it.
    #[inline]
    pub fn is_due(&mut self) -> bool {
        self.countdown.checked_sub(1).map(|left| self.countdown = left).is_none()
    }

    #[cold]
    pub fn sample(&mut self, player: &Player, players: usize, mirror: &Mirror, changes: &Changes) {
        for (slot, bytes) in player.sizes(changes).filter(|_| self.weight > 0) {
            let entity = &mirror.entities[slot as usize];
            if let Some(zone) = entity.owner {
                let bytes = (bytes * self.weight as f32).round() as u32;
                self.unsent.entry(zone).or_default().push((entity.id, bytes));
            }
        }
        // The gaps vary, or they would fall in step with the clients and the ticks.
        self.weight = (2 * players as u64).clamp(MIN_PERIOD, MAX_PERIOD);
        self.samples += 1;
        self.countdown = digest::words(&[self.samples]) % (2 * self.weight - 1);
    }

    pub fn send(&mut self, out: &mut Output) {
        for (zone, sent) in std::mem::take(&mut self.unsent) {
            out.send(zone, FromGateway::Traffic(sent));
        }
    }
}

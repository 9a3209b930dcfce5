//! What the gateway wants zones to show: the cells around its players, the players that it has
//! lost, and the carriers of what it sees.

use std::collections::BTreeSet;

use gamegrid_contract::{Micros, feed::FromGateway};
use gamegrid_world::{EntityId, RulesExt};

use super::output::Output;
use crate::mirror::Mirror;

#[derive(Default)]
pub struct Interest {
    /// Zones show these wherever they are.
    sought: BTreeSet<EntityId>,
    sought_changed: bool,
    next_change_at: Micros,
    next_trim_at: Micros,
}

const TRIM_MICROS: Micros = 1_000_000;

impl Interest {
    pub fn seek(&mut self, now: Micros, entity: EntityId, wanted: bool, out: &mut Output) {
        self.sought_changed |=
            if wanted { self.sought.insert(entity) } else { self.sought.remove(&entity) };
        out.wake_by(now);
    }

    /// Gives up the cells that nobody watches, once a second, and says whether it was time.
    pub fn trim(&mut self, now: Micros, mirror: &mut Mirror) -> bool {
        let is_due = self.next_trim_at <= now;
        if is_due {
            mirror.grid.trim();
            self.next_trim_at = now + TRIM_MICROS;
        }
        is_due
    }

    /// Sends the subscriptions that are due, and returns the zones' next deadline.
    pub fn subscribe(&mut self, now: Micros, mirror: &mut Mirror, out: &mut Output) -> Micros {
        let changed = mirror.grid.changed || self.sought_changed || mirror.passengers.changed;
        let renews = mirror.zones.all.values().any(|zone| zone.is_renewal_due(now));
        if renews || changed && self.next_change_at <= now {
            let cells = [false, true].map(|is_far| mirror.grid.subscribed(is_far));
            let mut seek = mirror.passengers.carriers(|id| mirror.slot_of(id));
            seek.extend(&self.sought);
            let seek = Vec::from_iter(seek);
            for (&to, zone) in &mut mirror.zones.all {
                if changed || zone.is_renewal_due(now) {
                    zone.want(now, &cells, &seek, &mirror.rules);
                }
                if zone.is_renewal_due(now) {
                    out.send(to, FromGateway::Subscribe(zone.renew(now)));
                }
            }
            if changed {
                self.next_change_at = now + mirror.rules.tick_micros() / 2;
            }
            (mirror.grid.changed, self.sought_changed) = (false, false);
            mirror.passengers.changed = false;
        } else if changed {
            return mirror.zones.next_deadline().min(self.next_change_at);
        }
        mirror.zones.next_deadline()
    }
}

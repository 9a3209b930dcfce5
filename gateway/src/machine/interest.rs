//! What the gateway wants zones to show: the cells around its players, the players that it has
//! lost, and the carriers of what it sees.

use std::collections::BTreeSet;

use gamegrid_contract::{Micros, feed::FromGateway};
use gamegrid_world::{EntityId, RulesExt};

use super::output::Output;
use crate::mirror::{Mirror, zones::Wish};

#[derive(Default)]
pub struct Interest {
    /// Zones show these wherever they are.
    sought: BTreeSet<EntityId>,
    is_herald: bool,
    /// One of the two has.
    has_changed: bool,
    next_change_at: Micros,
    next_trim_at: Micros,
}

const TRIM_MICROS: Micros = 1_000_000;

impl Interest {
    pub fn seek(&mut self, now: Micros, entity: EntityId, wanted: bool, out: &mut Output) {
        self.has_changed |=
            if wanted { self.sought.insert(entity) } else { self.sought.remove(&entity) };
        out.wake_by(now);
    }

    pub fn set_herald(&mut self, is_herald: bool) {
        self.has_changed |= std::mem::replace(&mut self.is_herald, is_herald) != is_herald;
    }

    /// Gives up the cells that nobody watches, once a second, and says whether it was time.
    pub fn trim(&mut self, now: Micros, mirror: &mut Mirror) -> bool {
        let is_due = self.next_trim_at <= now;
        if is_due {
            mirror.grid.trim();
            // Otherwise no feed would come to settle what the last zones have left behind.
            if mirror.zones.all.values().all(|zone| zone.tick == 0) {
                mirror.settle(now);
            }
            self.next_trim_at = now + TRIM_MICROS;
        }
        is_due
    }

    /// Sends the subscriptions that are due, and returns the zones' next deadline.
    pub fn subscribe(&mut self, now: Micros, mirror: &mut Mirror, out: &mut Output) -> Micros {
        let changed = mirror.grid.changed || self.has_changed || mirror.passengers.changed;
        let renews = mirror.zones.all.values().any(|zone| zone.is_renewal_due(now));
        if renews || changed && self.next_change_at <= now {
            let cells = [false, true].map(|is_far| mirror.grid.subscribed(is_far));
            let mut seek = mirror.passengers.carriers(|id| mirror.slot_of(id));
            seek.extend(&self.sought);
            let wish = Wish { cells, seek: Vec::from_iter(seek), is_herald: self.is_herald };
            for zone in mirror.zones.all.values_mut() {
                if changed || zone.is_renewal_due(now) {
                    zone.want(now, &wish, &mirror.rules);
                }
            }
            mirror.silence_idle_zones(now, &wish.seek);
            for (&to, zone) in mirror.zones.all.iter_mut().filter(|(_, it)| it.is_renewal_due(now))
            {
                out.send(to, FromGateway::Subscribe(zone.renew(now)));
            }
            if changed {
                self.next_change_at = now + mirror.rules.tick_micros() / 2;
            }
            (mirror.grid.changed, self.has_changed) = (false, false);
            mirror.passengers.changed = false;
        } else if changed {
            return mirror.zones.next_deadline().min(self.next_change_at);
        }
        mirror.zones.next_deadline()
    }
}

//! What the gateway wants zones to show: the cells around its players, the players that it has
//! lost, and the carriers of what it sees.

use std::collections::BTreeMap;

use gamegrid_contract::{Micros, feed::FromGateway};
use gamegrid_world::EntityId;

use super::output::Output;
use crate::mirror::{
    Mirror,
    zones::{Area, Wish},
};

#[derive(Default)]
pub struct Interest {
    /// Zones show these, in whichever cell they are.
    sought: BTreeMap<EntityId, Area>,
    is_herald: bool,
    /// One of the two has.
    has_changed: bool,
    next_trim_at: Micros,
}

const TRIM_MICROS: Micros = 1_000_000;

impl Interest {
    /// `None` ends the search.
    pub fn seek(&mut self, now: Micros, entity: EntityId, area: Option<Area>, out: &mut Output) {
        let before = match area {
            Some(area) => self.sought.insert(entity, area),
            None => self.sought.remove(&entity),
        };
        self.has_changed |= before != area;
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

    /// Whether zones have yet to be told of a change.
    pub fn has_changed(&self, mirror: &Mirror) -> bool {
        self.has_changed || mirror.grid.changed || mirror.passengers.changed
    }

    /// Sends the subscriptions that are due. Only a stream that has not begun cannot wait for a batch.
    pub fn subscribe(
        &mut self,
        now: Micros,
        is_batch: bool,
        mirror: &mut Mirror,
        out: &mut Output,
    ) {
        let changed = self.has_changed(mirror);
        let mut due = mirror.zones.all.values().filter(|zone| zone.is_renewal_due(now));
        if !(is_batch && changed || due.any(|zone| is_batch || zone.is_unfed())) {
            return;
        }
        let (version, cells) = mirror.grid.take_subscribed();
        let carriers = mirror.passengers.carriers(|id| mirror.slot_of(id));
        let mut seek = self.sought.clone();
        seek.extend(carriers.into_iter().map(|id| (id, Area::Anywhere)));
        let wish = Wish { version, cells, seek, is_herald: self.is_herald };
        for zone in mirror.zones.all.values_mut() {
            if changed || zone.is_renewal_due(now) {
                zone.want(now, &wish, &mirror.rules);
            }
        }
        mirror.silence_idle_zones(now, &wish.seek);
        for (&to, zone) in mirror.zones.all.iter_mut().filter(|(_, it)| it.is_renewal_due(now)) {
            out.send(to, FromGateway::Subscribe(zone.renew(now)));
        }
        (self.has_changed, mirror.passengers.changed) = (false, false);
    }
}

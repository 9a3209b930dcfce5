//! Which zones run on this node, and at what pace.

use std::collections::BTreeMap;

use gamegrid_contract::{
    Micros,
    control::{Anchor, Directive},
    layout::{MemberId, ZoneId},
};
use gamegrid_link::LeaderClock;

/// Turns directives into starts and stops. It starts each incarnation of a zone at most once.
pub struct Roster {
    me: MemberId,
    serial: Option<(u64, u64)>,
    clock: LeaderClock,
    anchor: Option<Anchor>,
    running: BTreeMap<ZoneId, u64>,
    /// The highest incarnation that was started of each recent zone.
    started: BTreeMap<ZoneId, u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RosterAction {
    /// Restore the zone and run it, at the latest anchor.
    Start {
        zone: ZoneId,
        incarnation: u64,
    },
    Stop {
        zone: ZoneId,
    },
    /// For all zones, on this node's clock.
    Anchor(Anchor),
}

impl Roster {
    pub fn new(me: MemberId) -> Self {
        Self {
            me,
            serial: None,
            clock: LeaderClock::default(),
            anchor: None,
            running: BTreeMap::new(),
            started: BTreeMap::new(),
        }
    }

    /// Gives stops first, then the anchor if it has changed, then starts.
    pub fn handle_directive(
        &mut self,
        now: Micros,
        directive: &Directive,
        out: &mut Vec<RosterAction>,
    ) {
        if self.serial.is_some_and(|serial| directive.serial <= serial) {
            return;
        }
        self.serial = Some(directive.serial);
        let here = directive.zones.iter().filter(|placement| placement.node == self.me);
        let wanted: BTreeMap<_, _> = here.map(|each| (each.span.id, each.incarnation)).collect();
        self.running.retain(|&zone, incarnation| {
            let stays = wanted.get(&zone) == Some(incarnation);
            out.extend((!stays).then_some(RosterAction::Stop { zone }));
            stays
        });

        let anchor = self.clock.anchor(now, directive);
        if self.anchor.replace(anchor) != Some(anchor) {
            out.push(RosterAction::Anchor(anchor));
        }

        for (zone, incarnation) in wanted {
            if self.started.get(&zone).is_none_or(|started| *started < incarnation) {
                self.started.insert(zone, incarnation);
                self.running.insert(zone, incarnation);
                out.push(RosterAction::Start { zone, incarnation });
            }
        }
        if self.started.len() > MAX_REMEMBERED_ZONES + self.running.len() {
            self.started.retain(|zone, _| directive.zones.iter().any(|each| each.span.id == *zone));
        }
    }

    /// The zone has finished or was fenced, and the driver has dropped it.
    pub fn zone_ended(&mut self, zone: ZoneId, incarnation: u64) {
        if self.running.get(&zone) == Some(&incarnation) {
            self.running.remove(&zone);
        }
    }
}

/// Beyond this, zones that the directive no longer lists are forgotten.
const MAX_REMEMBERED_ZONES: usize = 1_024;

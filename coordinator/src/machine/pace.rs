//! The anchor, from which every zone knows when a tick is due.

use gamegrid_contract::{
    Micros,
    control::{Anchor, Holdup},
};
use gamegrid_world::{Rules, RulesExt, Tick};

use super::{members::Members, world::World};
use crate::settings::Settings;

pub(super) struct Pace {
    anchor: Anchor,
    /// No zone runs, so the next tick stays due now.
    held: bool,
    /// The tick that was due when the last zone that ran was lost.
    lost_at: Tick,
    tick_micros: u64,
    max_lag_ticks: u64,
}

impl Pace {
    pub fn new(settings: &Settings, rules: &Rules, now: Micros) -> Self {
        Self {
            anchor: Anchor { tick: 0, at: now },
            held: true,
            lost_at: 0,
            tick_micros: rules.tick_micros(),
            max_lag_ticks: settings.max_lag_ticks,
        }
    }

    pub fn anchor(&self) -> Anchor {
        self.anchor
    }

    pub fn is_held(&self) -> bool {
        self.held
    }

    pub fn due(&self, now: Micros) -> Tick {
        self.anchor.tick_at(now, self.tick_micros)
    }

    /// Keeps the anchor near the furthest zone. Once it is `published` it moves only if it must.
    pub fn follow(
        &mut self,
        now: Micros,
        world: &World,
        members: &Members,
        published: bool,
        may_set_back: bool,
    ) {
        let stored = Anchor { tick: world.furthest_sealed(), at: now };
        let running = world.zones().filter_map(|zone| {
            let (at, report) = zone.seen.as_ref()?;
            let runs = members.is_alive(zone.placement.node) && zone.executed().is_some();
            (runs && report.holdup != Some(Holdup::Restoring))
                .then_some(Anchor { tick: report.executed, at: *at })
        });
        let progress =
            |it: &Anchor| i128::from(it.tick) * i128::from(self.tick_micros) - i128::from(it.at);
        let furthest = running.max_by_key(progress);
        if !self.held {
            self.lost_at = if world.is_stopping() { 0 } else { self.due(now) };
        }
        self.held = furthest.is_none();
        let Some(furthest) = furthest else {
            // Clients have seen the ticks that were not sealed yet, and wait for the one after.
            let seen = self.lost_at.clamp(stored.tick, stored.tick + self.max_lag_ticks / 2);
            self.anchor = Anchor { tick: seen + 1, at: now };
            return;
        };
        // A zone that replays its journal is behind where it has been.
        let furthest = std::cmp::max_by_key(stored, furthest, progress);
        let due = self.due(furthest.at);
        let is_behind = may_set_back && due > furthest.tick + self.max_lag_ticks;
        if !published || is_behind || furthest.tick > due + 1 {
            // On average a report is made half a tick after the tick that it names.
            let at = furthest.at.saturating_sub(self.tick_micros / 2);
            self.anchor = Anchor { at, ..furthest };
        }
    }
}

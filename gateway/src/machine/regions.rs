//! Which gateway a player belongs on, by the homes of the latest directive.

use gamegrid_contract::{Micros, layout::GatewayId, region::Home};
use gamegrid_world::{Pos, Rect, Rules, RulesExt};

use crate::rate::Rate;

#[derive(Default)]
pub struct Regions {
    homes: Vec<Home>,
    /// Among the homes.
    own: Option<usize>,
    /// While it has a surplus: the homes with room that may share players with it.
    neighbors: Vec<usize>,
    /// It has had a home, and is shutting down: so many players a second must go.
    evacuation: Option<u32>,
    moves: Rate,
    /// They must not hold up the players that have yet to be asked.
    repeats: Rate,
    sheds: Rate,
}

/// Each move is a write to the store.
const MOVES_PER_SECOND: u32 = 200;
/// Players are looked at this often in a second.
const PASSES_PER_SECOND: u32 = 10;
/// A gateway that shuts down asks all of its players to move within this time.
const EVACUATION_SECONDS: usize = 2;

impl Regions {
    pub fn follow(&mut self, me: GatewayId, homes: &[Home], rules: &Rules) {
        if self.homes == homes {
            return;
        }
        self.homes = homes.to_vec();
        self.own = homes.iter().position(|home| home.gateway == me);
        let crowded = self.own.map(|own| &homes[own]).filter(|own| own.surplus > 0);
        let helps = |other: &Home| {
            other.has_room && crowded.is_some_and(|it| it.reach(rules).overlaps(other.reach(rules)))
        };
        self.neighbors = (0..homes.len()).filter(|&other| helps(&homes[other])).collect();
    }

    /// Its place among the homes, and its region.
    pub fn held(&self) -> Option<(u32, Rect)> {
        self.own.map(|own| (own as u32, self.homes[own].region))
    }

    /// Begins to send all `players` away, and returns whether it has a region and there is another
    /// process to take them.
    pub fn evacuate(&mut self, me: GatewayId, players: usize) -> bool {
        let can = self.own.is_some() && self.homes.iter().any(|it| it.gateway.member != me.member);
        self.evacuation = can.then_some((players / EVACUATION_SECONDS) as u32);
        can
    }

    pub fn is_evacuating(&self) -> bool {
        self.evacuation.is_some()
    }

    /// Counts a move for another reason against the same limit.
    pub fn allow_move(&mut self, now: Micros) -> bool {
        allow(&mut self.moves, now, MOVES_PER_SECOND)
    }

    /// Where to send a player that is at `pos`, if it should go now.
    pub fn destination(
        &mut self,
        now: Micros,
        pos: Pos,
        is_repeat: bool,
        rules: &Rules,
    ) -> Option<&Home> {
        let site = rules.sites().of(pos);
        let can_take = |home: &&Home| home.has_room && home.reach(rules).contains(site);
        let rate = MOVES_PER_SECOND.max(self.evacuation.unwrap_or(0));
        let limit = if is_repeat { &mut self.repeats } else { &mut self.moves };
        match self.own.map(|own| &self.homes[own]) {
            None if self.evacuation.is_none() => None,
            // The leader has yet to give its region to others.
            Some(_) if self.evacuation.is_some() => None,
            Some(own) if own.reach(rules).contains(site) => {
                // They take turns, so that they fill evenly.
                let neighbor = |&other: &usize| can_take(&&self.homes[other]);
                let place = self.neighbors.iter().position(neighbor)?;
                if !allow(&mut self.sheds, now, (own.surplus / 2).clamp(1, rate)) {
                    return None;
                }
                self.neighbors[place..].rotate_left(1);
                self.neighbors.last().map(|&other| &self.homes[other])
            }
            _ if !allow(limit, now, rate) => None,
            _ => {
                let owner = self.homes.iter().find(|home| home.region.contains(site))?;
                let relief = self.homes.iter().filter(|_| owner.surplus > 0).find(can_take);
                Some(relief.unwrap_or(owner))
            }
        }
    }
}

fn allow(limit: &mut Rate, now: Micros, per_second: u32) -> bool {
    limit.allow(now, per_second, per_second.div_ceil(PASSES_PER_SECOND))
}

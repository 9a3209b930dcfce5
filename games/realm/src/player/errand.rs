//! Walking, riding, fighting, and using what a player walks up to.

use gamegrid::{EntityId, Key, Neighbor, Offset, Pos, Tick};
use serde::{Deserialize, Serialize};

use super::Player;
use crate::{
    Ctx, Deed, Fixture, Msg, Public, REACH, Realm, SECOND, keys,
    map::Map,
    monster::{CLEAVE_RADIUS, MAX_REWIND_DISTANCE},
};

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Errand {
    target: Option<EntityId>,
    /// Where to walk while the target is out of reach.
    place: Pos,
    /// The same as an offset on the ferry, if the player was aboard and the place on deck.
    #[serde(default)]
    pub spot: Option<Offset>,
}

const SNEAK_SPEED: u32 = 18;
const WALK_SPEED: u32 = 30;
const GALLOP_SPEED: u32 = 56;
const ARM_LENGTH: u32 = 150;
const STRIKE_TICKS: Tick = SECOND / 2;
const CLEAVE_TICKS: Tick = SECOND;

impl Errand {
    pub fn new(target: Option<EntityId>, x: i32, y: i32, cx: &Ctx<'_>) -> Self {
        let place = Pos::new(x, y).on_layer(cx.pos().layer);
        Self { target, place, spot: super::passage::spot(place, cx) }
    }
}

impl Player {
    pub(super) fn run_errand(&mut self, map: &Map, cx: &mut Ctx<'_>) {
        let carrying = Public::Horse { rider: Some(cx.id()) };
        self.mount.take_if(|horse| cx.get(*horse).is_none_or(|horse| *horse.public != carrying));
        let Some(errand @ Errand { target, place, .. }) = self.errand else { return };
        let pos = cx.origin();

        // What shows nothing cannot be followed, even by one who has its id.
        let found = target.and_then(|id| cx.get(id)).filter(|it| *it.public != Public::Nothing);
        let found = found.filter(|it| cx.attachment().is_none_or(|aboard| aboard.carrier != it.id));
        match found {
            Some(found) if pos.within(ARM_LENGTH, found.pos) => return self.touch(map, found, cx),
            None if target.is_some() && errand.spot.is_none() && pos.within(REACH / 2, place) => {
                return self.errand = None;
            }
            _ => {}
        }
        let place = found.map_or(place, |found| found.pos);
        self.errand = Some(Errand { place, ..errand });
        let speed = match self.mount {
            Some(_) => GALLOP_SPEED,
            None if self.hidden => SNEAK_SPEED,
            None => WALK_SPEED,
        };
        if self.walks_on_deck(map, errand.spot, speed, cx) {
            return;
        }
        match self.walker.advance(map, pos, place, speed, cx.tick()) {
            Some(next) => drop(cx.move_to(next)),
            None => self.errand = None,
        }
    }

    /// Each monster knows where it was at the tick `seen`, and decides whether it is hit.
    pub(super) fn cleave(&mut self, seen: Tick, cx: &mut Ctx<'_>) {
        let Some(damage) = self.swing(CLEAVE_TICKS, cx) else { return };
        self.books.note(Deed::Cleave);
        for other in cx.near(CLEAVE_RADIUS + MAX_REWIND_DISTANCE) {
            if *other.public == Public::Monster {
                cx.send(other.id, Msg::Cleave { damage, centre: cx.pos(), seen });
            }
        }
    }

    pub(super) fn take_seat(&mut self, horse: EntityId) {
        if self.is_active() && !self.hidden {
            self.mount = Some(horse);
            self.books.note(Deed::Mounted);
        }
    }

    pub(super) fn enter(&mut self, dungeon: &Key, at: Pos, until: Tick, cx: &Ctx<'_>) {
        let asked = self.knocking.take_if(|asked| asked == dungeon).is_some();
        if asked && self.is_active() && self.visit.is_none() && cx.tick() < until {
            (self.visit, self.leaving_for) = (Some((until, cx.pos())), Some(at));
            self.books.note(Deed::DungeonEntered);
        }
    }

    pub(super) fn leave_dungeon(&mut self, cx: &mut Ctx<'_>) {
        self.halt();
        cx.leave_instance();
        if self.visit.take().is_some() {
            self.books.note(Deed::DungeonLeft);
        }
    }

    /// Stops, and gets off its horse.
    pub(super) fn halt(&mut self) {
        (self.errand, self.mount, self.knocking) = (None, None, None);
        self.walker.stop();
    }

    fn touch(&mut self, map: &Map, target: Neighbor<'_, Realm>, cx: &mut Ctx<'_>) {
        match *target.public {
            Public::Monster => {
                if let Some(damage) = self.swing(STRIKE_TICKS, cx) {
                    cx.send(target.id, Msg::Hit { damage });
                }
                return;
            }
            Public::Loot => drop(cx.send(target.id, Msg::Claim(self.key.clone()))),
            Public::Horse { rider: None } => {
                self.hidden = false;
                cx.send(target.id, Msg::Mount);
            }
            Public::Fixture(Fixture::Portal { to }) => {
                self.leaving_for = Some(map.beside(to, cx.random()));
                self.books.note(Deed::PortalTaken);
            }
            Public::Fixture(Fixture::Gate) if self.knocking.is_none() => {
                let dungeon = keys::instance(self.party_key().unwrap_or(&self.key));
                cx.post(&dungeon, Msg::Enter);
                self.knocking = Some(dungeon);
            }
            Public::Fixture(Fixture::Exit { .. }) => self.leave_dungeon(cx),
            Public::Ferry { is_docked } => self.board(target, is_docked, cx),
            _ => {}
        }
        self.errand = None;
    }

    /// The damage of a blow, if it is ready for one. A blow ends its stealth.
    fn swing(&mut self, rest_ticks: Tick, cx: &Ctx<'_>) -> Option<u32> {
        (cx.tick() >= self.strikes_at).then(|| {
            (self.strikes_at, self.hidden) = (cx.tick() + rest_ticks, false);
            if self.goods.swords > 0 { 20 } else { 10 }
        })
    }
}

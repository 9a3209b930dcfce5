//! Monsters: they notice players, chase them around walls, and drop loot.

use gamegrid::{EntityId, Event, Key, Neighbor, Pos, Tick};
use serde::{Deserialize, Serialize};

use crate::{
    Books, Ctx, Deed, Goods, Loot, Msg, Public, Realm, SECOND, State,
    map::Map,
    values,
    walker::Walker,
    wire::{Blow, Look},
};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Monster {
    pub breed: Breed,
    pub health: u32,
    pub prey: Option<EntityId>,
    home: Pos,
    /// Who is told of its death.
    maker: Option<Key>,
    /// It strayed too far, and notices nobody until it is home.
    retreating: bool,
    strikes_at: Tick,
    walker: Walker,
    /// The recent ticks in which it moved, and from where.
    trail: Vec<(Tick, Pos)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Breed {
    Wolf,
    Skeleton,
    Warden,
    Dragon,
}

/// How far a cleave hits.
pub(crate) const CLEAVE_RADIUS: u32 = 220;
/// How far a monster can have got since the oldest tick that a player may claim to have seen.
pub(crate) const MAX_REWIND_DISTANCE: u32 = SPEED * MAX_REWIND_TICKS as u32;

const MAX_REWIND_TICKS: Tick = SECOND / 2;
const SPEED: u32 = 24;
const NOTICE_RADIUS: u32 = 500;
const STRIKE_RADIUS: u32 = 110;
const LEASH: u32 = 2_400;
const DOZE_TICKS: Tick = SECOND / 2;

impl Breed {
    pub const fn health(self) -> u32 {
        match self {
            Self::Wolf => 30,
            Self::Skeleton => 40,
            Self::Warden => 100,
            Self::Dragon => 300,
        }
    }

    const fn damage(self) -> u32 {
        match self {
            Self::Wolf => 6,
            Self::Skeleton => 8,
            Self::Warden => 12,
            Self::Dragon => 25,
        }
    }

    fn roll_loot(self, cx: &mut Ctx<'_>) -> Goods {
        let (gold, potions) = (cx.random_in(3..12) as u64, u64::from(cx.random_in(0..4) == 0));
        match self {
            Self::Wolf | Self::Skeleton => Goods { gold, potions, ..Goods::NONE },
            Self::Warden => Goods { gold: 3 * gold, potions, swords: 0, gems: 1 },
            Self::Dragon => Goods { gold: 10 * gold, potions, swords: 1, gems: 3 },
        }
    }
}

impl Monster {
    pub(crate) fn new(breed: Breed, home: Pos, maker: Option<Key>) -> Self {
        Self {
            breed,
            health: breed.health(),
            prey: None,
            home,
            maker,
            retreating: false,
            strikes_at: 0,
            walker: Walker::default(),
            trail: Vec::new(),
        }
    }

    pub(crate) fn look(&self) -> Look {
        Look::Monster { breed: self.breed, health: self.health, max_health: self.breed.health() }
    }

    pub(crate) fn step(&mut self, map: &Map, events: &[Event<Msg>], cx: &mut Ctx<'_>) {
        // Its loot would be minted and never appear.
        if matches!(events.last(), Some(Event::InstanceClosed)) {
            return;
        }
        self.trail.retain(|(moved, _)| moved + MAX_REWIND_TICKS >= cx.tick());
        for event in events {
            let Event::Message { from, msg, .. } = event else { continue };
            let damage = match *msg {
                Msg::Hit { damage } => damage,
                Msg::Cleave { damage, centre, seen }
                    if self.pos_after(seen, cx).within(CLEAVE_RADIUS, centre) =>
                {
                    damage
                }
                _ => continue,
            };
            self.health = self.health.saturating_sub(damage);
            self.prey.get_or_insert(*from);
            Blow { damage }.show(cx);
        }
        if self.health == 0 {
            self.die(cx);
        } else {
            self.hunt(map, cx);
        }
    }

    /// Where clients saw it at the tick `seen`, or at the oldest that it remembers.
    fn pos_after(&self, seen: Tick, cx: &Ctx<'_>) -> Pos {
        self.trail.iter().find(|(moved, _)| *moved > seen).map_or(cx.pos(), |(_, from)| *from)
    }

    fn hunt(&mut self, map: &Map, cx: &mut Ctx<'_>) {
        let pos = cx.pos();
        self.retreating |= !pos.within(LEASH, self.home);
        let prey = if self.retreating { None } else { self.find_prey(cx) };
        self.prey = prey.map(|prey| prey.id);
        if let Some(prey) = prey.filter(|prey| pos.within(STRIKE_RADIUS, prey.pos)) {
            if cx.tick() >= self.strikes_at {
                self.strikes_at = cx.tick() + SECOND;
                cx.send(prey.id, Msg::Hit { damage: self.breed.damage() });
            }
            return;
        }
        let goal = prey.map_or(self.home, |prey| prey.pos);
        match self.walker.advance(map, pos, goal, SPEED, cx.tick()) {
            Some(next) => {
                self.trail.push((cx.tick(), pos));
                cx.move_to(next);
            }
            None => {
                if prey.is_none() {
                    // One that finds no way back settles where it is.
                    (self.home, self.retreating, self.health) = (pos, false, self.breed.health());
                }
                cx.sleep_until(cx.tick() + DOZE_TICKS);
            }
        }
    }

    fn find_prey<'a>(&self, cx: &Ctx<'a>) -> Option<Neighbor<'a, Realm>> {
        let is_player = |it: &Neighbor<'_, Realm>| matches!(it.public, Public::Player { .. });
        let known = self.prey.and_then(|id| cx.get(id)).filter(is_player);
        known.or_else(|| cx.near(NOTICE_RADIUS).find(is_player))
    }

    fn die(&self, cx: &mut Ctx<'_>) {
        let mut minted = self.breed.roll_loot(cx);
        minted.gold = minted.gold * values::gold_percent(cx) / 100;
        cx.count("gold_dropped", &[("breed", &format!("{:?}", self.breed))], minted.gold);
        cx.spawn(cx.pos(), State::Loot(Loot::new(minted, cx.tick())));
        let deed = if self.breed == Breed::Dragon { Deed::BossSlain } else { Deed::MonsterSlain };
        Books { minted, ..Books::of(deed) }.file(cx);
        if let Some(maker) = &self.maker {
            cx.post(maker, Msg::Slain);
        }
        cx.despawn();
    }
}

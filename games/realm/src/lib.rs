//! A small role-playing game on gamegrid. Nothing in it knows of zones or borders.
//!
//! Blows and requests between neighbors are *sent*. [`Goods`] only ever travel by *post*, and
//! whoever mints or burns them writes it into [`Books`], which [`audit`] adds up.

mod admission;
mod books;
pub mod bot;
mod dungeon;
mod escrow;
mod feed;
mod ferry;
mod fixture;
mod goods;
mod horse;
pub mod keys;
mod lair;
mod loot;
pub mod map;
mod monster;
mod party;
mod player;
pub mod season;
mod spawner;
pub mod values;
mod walker;
pub mod wire;

use gamegrid::{
    Assets, Declarations, EntityId, Error, Event, Game, Key, Login, Pos, Rules, Stored, Tick, View,
    WorldValue,
};
use serde::{Deserialize, Serialize};

pub use books::{Audit, Books, Deed, audit};
pub use dungeon::Dungeon;
pub use escrow::{Escrow, Terms};
pub use ferry::Ferry;
pub use fixture::Fixture;
pub use goods::{Goods, Item};
pub use horse::Horse;
pub use lair::Lair;
pub use loot::Loot;
pub use monster::{Breed, Monster};
pub use party::{Member, Party};
pub use player::Player;
pub use spawner::Spawner;

use crate::map::{Map, TILE};

/// The game. Its content is the map.
pub struct Realm {
    pub map: Map,
    version: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum State {
    Player(Box<Player>),
    Monster(Monster),
    Loot(Loot),
    Horse(Horse),
    Fixture(Fixture),
    Spawner(Spawner),
    Lair(Lair),
    Dungeon(Dungeon),
    Escrow(Escrow),
    Party(Party),
    /// Keeps the books of entities that do not last.
    Ledger(Books),
    Ferry(Ferry),
}

/// All that one entity needs to know of another. The less it changes, the less is rolled back.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Public {
    /// A living player who is not in stealth.
    Player {
        key: Key,
        mount: Option<EntityId>,
    },
    Monster,
    Loot,
    Horse {
        rider: Option<EntityId>,
    },
    Fixture(Fixture),
    Ferry {
        is_docked: bool,
    },
    Nothing,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Msg {
    /// Sent between a player and a monster.
    Hit { damage: u32 },
    /// Sent to monsters: a blow around `centre`, as the player saw them at the tick `seen`.
    Cleave { damage: u32, centre: Pos, seen: Tick },
    /// Sent to loot.
    Claim(Key),
    /// Sent to a horse.
    Mount,
    /// Sent by a horse to the one player that it takes.
    Seated,
    /// A stored world of version 1 can hold one. Nothing sends or heeds it.
    Rein(Pos),

    /// Posted by loot to its one winner.
    Looted(Goods),
    /// Posted to a ledger.
    Entry(Books),
    /// Posted by a monster to whoever made it.
    Slain,
    /// Posted by a lair to itself, for when the boss is due.
    #[serde(alias = "Wind")]
    Toll,

    /// Posted to an escrow, with the goods that the proposer gives.
    Open(Terms),
    /// Posted by an escrow to the partner.
    Invite(Terms),
    /// Posted to an escrow, with the goods that the partner gives.
    Pay(Goods),
    /// Posted to an escrow by either side.
    Cancel,
    /// Posted to the proposer by a partner who is in another trade.
    Busy { name: String },
    /// Posted by an escrow: the other side's goods if `swapped`, or else one's own.
    Settled { goods: Goods, swapped: bool },

    /// Posted to a party.
    Join { name: String },
    /// Posted to a party by a member who has moved or has a new name.
    Report(Member),
    /// Posted to a party.
    Leave,
    /// Posted by a party to each member, when that changes.
    Roster(Vec<Member>),
    /// Posted by a party that is full.
    Refused,

    /// Posted to a dungeon.
    Enter,
    /// Posted by a dungeon.
    Admit { at: Pos, until: Tick },
}

/// Ticks in a second.
pub const SECOND: Tick = 20;
/// How far monsters, spawners and players' commands reach.
pub const REACH: u32 = 8 * TILE as u32;

type Ctx<'a> = gamegrid::Ctx<'a, Realm>;

impl Game for Realm {
    type State = State;
    type Public = Public;
    type Msg = Msg;

    const SCHEMA: Declarations = wire::SCHEMA;

    fn load(assets: &Assets) -> Result<(Self, Rules), Error> {
        let (map, version) = (Map::load(assets)?, season::version(assets)?);
        let (width, height) = map.world_size();
        let mut rules = Rules::new("realm", width, height);
        rules.version = version;
        rules.tick_rate = SECOND as u32;
        rules.reach = REACH;
        rules.max_step = horse::LEAP;
        rules.instances = true;
        rules.view_radius = (map::CHUNK_TILES * TILE) as u32;
        rules.position_tolerance = 4;
        rules.connection_events = true;
        rules.boot_keys = keys::boot(&map);
        rules.reserved_key_prefixes.push(keys::PREFIX.into());
        Ok((Self { map, version }, rules))
    }

    fn create(&self, key: &Key) -> Option<(Pos, State)> {
        keys::create(&self.map, key)
    }

    fn admit(&self, login: &Login<'_, Self>) -> Result<(), String> {
        admission::admit(login)
    }

    fn check_value(&self, name: &str, value: &WorldValue) -> Result<(), Error> {
        values::check(name, value)
    }

    fn step(&self, me: &mut State, events: &[Event<Msg>], cx: &mut Ctx<'_>) {
        let map = &self.map;
        match me {
            State::Player(player) => player.step(map, events, cx),
            State::Monster(monster) => monster.step(map, events, cx),
            State::Loot(loot) => loot.step(events, cx),
            State::Horse(horse) => horse.step(events, cx),
            State::Ferry(ferry) => ferry.step(cx),
            State::Fixture(_) => cx.sleep(),
            State::Spawner(spawner) => spawner.step(map, events, cx),
            State::Lair(lair) => lair.step(events, cx),
            State::Dungeon(dungeon) => dungeon.step(events, cx),
            State::Escrow(escrow) => escrow.step(events, cx),
            State::Party(party) => party.step(events, cx),
            State::Ledger(books) => books.step(events, cx),
        }
    }

    fn public(&self, me: &State) -> Public {
        match me {
            State::Player(player) => player.public(),
            State::Monster(_) => Public::Monster,
            State::Loot(_) => Public::Loot,
            State::Horse(horse) => Public::Horse { rider: horse.rider },
            State::Fixture(fixture) => Public::Fixture(*fixture),
            State::Ferry(ferry) => Public::Ferry { is_docked: ferry.is_docked },
            _ => Public::Nothing,
        }
    }

    fn upgrade_state(&self, old: &Stored) -> Result<State, Error> {
        season::convert(old, self.version)
    }

    fn carries(&self, me: &State) -> Option<u32> {
        match me {
            State::Ferry(_) => Some(Ferry::RADIUS),
            // The rider steers, so it is the carrier, and its horse the passenger.
            State::Player(player) => player.mount.map(|_| 0),
            _ => None,
        }
    }

    fn view(&self, me: &State, out: &mut View) {
        match me {
            State::Player(player) => player.view(&self.map, out),
            State::Monster(monster) => monster.look().show(out),
            State::Loot(_) => wire::Look::Loot.show(out),
            State::Ferry(ferry) => wire::Look::Ferry { docked: ferry.is_docked }.show(out),
            State::Horse(horse) => wire::Look::Horse { ridden: horse.rider.is_some() }.show(out),
            State::Fixture(fixture) => fixture.look(&self.map).show(out),
            _ => {}
        }
    }
}

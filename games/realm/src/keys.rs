//! Which key names what. Those that start with `realm/` are the game's, and all others players'.

use std::fmt::Display;

use gamegrid::{EntityId, Key, Pos};

use crate::{
    Ferry, Fixture, Horse, Player, State,
    map::{Map, Site, centre_of},
};

/// The layer of entities that nobody sees: escrows, parties and ledgers.
pub const BACKSTAGE: u32 = u32::MAX;

/// The key of what stands at a site. `index` counts the sites of that kind, from 0. For docks it
/// counts pairs, each of which has a ferry.
pub fn site(site: Site, index: usize) -> Key {
    own(site.name(), index)
}

/// `name` has passed [`line`](crate::wire::line).
pub(crate) fn party(name: &str) -> Key {
    own("party", name)
}

/// The dungeon of a party, or of a player who is in none.
pub(crate) fn instance(owner: &Key) -> Key {
    own("instance", owner.id())
}

pub(crate) fn escrow(proposer: EntityId, number: u64) -> Key {
    own("escrow", format_args!("{proposer}-{number}"))
}

pub(crate) fn ledger(writer: EntityId) -> Key {
    own("ledger", bits(writer) % LEDGERS)
}

pub(crate) fn boot(map: &Map) -> Vec<Key> {
    let staffed = Site::ALL.into_iter().filter(|kind| *kind != Site::Start);
    let count = |kind| map.sites(kind).len() / if kind == Site::Dock { 2 } else { 1 };
    staffed.flat_map(|kind| (0..count(kind)).map(move |n| site(kind, n))).collect()
}

pub(crate) fn create(map: &Map, key: &Key) -> Option<(Pos, State)> {
    let hash = bits(key.id());
    let Some(rest) = key.as_str().strip_prefix(PREFIX) else {
        let starts = map.sites(Site::Start);
        let pos = map.beside(starts[(hash % starts.len() as u64) as usize], hash >> 32);
        return Some((pos, State::Player(Box::new(Player::new(key.clone(), pos)))));
    };
    let (width, height) = map.world_size();
    let backstage = Pos::new((hash as u32 % width) as i32, ((hash >> 32) as u32 % height) as i32)
        .on_layer(BACKSTAGE);
    Some(match rest.split_once('/')? {
        ("party", _) => (backstage, State::Party(Default::default())),
        ("escrow", _) => (backstage, State::Escrow(Default::default())),
        ("ledger", _) => (backstage, State::Ledger(Default::default())),
        ("instance", _) => {
            (centre_of((8, 8)).in_new_instance(), State::Dungeon(Default::default()))
        }
        (name, index) => return staff(map, Site::named(name)?, index.parse().ok()?),
    })
}

pub(crate) const PREFIX: &str = "realm/";
/// Spreads the entries, so that no one mailbox gets them all.
const LEDGERS: u64 = 8;

fn staff(map: &Map, site: Site, index: usize) -> Option<(Pos, State)> {
    let sites = map.sites(site);
    let pos = *sites.get(index)?;
    let state = match site {
        Site::Start => return None,
        Site::Dock => {
            let docks = *sites.as_chunks::<2>().0.get(index)?;
            return Some((docks[0], State::Ferry(Ferry::new(map, docks))));
        }
        Site::Shop => State::Fixture(Fixture::Shop),
        Site::Portal => State::Fixture(Fixture::Portal { to: sites[(index + 1) % sites.len()] }),
        Site::Dungeon => State::Fixture(Fixture::Gate),
        Site::Stable => State::Horse(Horse::new(pos)),
        Site::Spawner => State::Spawner(Default::default()),
        Site::Boss => State::Lair(Default::default()),
    };
    Some((pos, state))
}

fn own(kind: &str, name: impl Display) -> Key {
    Key::new(format!("{PREFIX}{kind}/{name}")).expect("the game's names are short and printable")
}

fn bits(id: EntityId) -> u64 {
    u128::from_be_bytes(id.to_bytes()) as u64
}

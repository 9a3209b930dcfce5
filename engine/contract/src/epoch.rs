//! Which store a role talks to, and what the cluster does when that store goes back in time.
//!
//! A store can lose its latest writes only by being restarted, replaced or restored. So it notes
//! the [`Server`] on which its *epoch* began, and on any other it takes no write from a role until
//! the leader begins a new one. What it holds until then is the world as it once really was.
//!
//! An epoch's number is above every term, incarnation and connection number that was ever given
//! out, even in a future that the store has lost, and those go on from it. So the fences that stop
//! a zombie also stop everything of an earlier epoch.

use std::fmt;

use gamegrid_world::Tick;
use serde::{Deserialize, Serialize};

use crate::layout::ZoneId;

/// Drawn at random by the first coordinator that leads a world, and 0 until then. Copies share it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct WorldId(pub u64);

/// What serves a store. It is asked of the database, so no copy of the rows takes it along.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Server {
    /// Differs between an original, a restored copy and a promoted replica.
    pub database: u64,
    /// Differs after each restart.
    pub run: u64,
}

/// Equal for roles that use the same store.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct StoreId {
    pub world: WorldId,
    pub server: Server,
}

/// A stretch of a world's life in which its store has lost nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Epoch {
    /// 0 for the first. Later ones take the wall clock's milliseconds, if those are high enough.
    pub number: u64,
    pub store: StoreId,
    /// The latest epoch that began by ending every login.
    pub logins_since: u64,
    /// The latest time that the store was seen to have gone back.
    pub rewind: Option<Rewind>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rewind {
    /// The epoch that it began.
    pub epoch: u64,
    pub unix_ms: u64,
    /// The furthest tick that a role knew to be stored.
    pub from: Tick,
    /// The released tick that the store had.
    pub to: Tick,
}

/// Numbers of the world's row that only rise, unless the store goes back.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Marks {
    pub epoch: u64,
    pub term: u64,
    /// How often leaders have renewed their lease.
    pub renewals: u64,
    pub released: Tick,
    /// How many changes to logins and how many commands it has taken. They come while no tick commits, too.
    pub requests: u64,
}

/// What every role reads of its store, twice a second.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Reading {
    pub store: StoreId,
    pub marks: Marks,
}

/// The most that a role has known its store to hold.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Witness {
    /// As it last read it.
    pub store: StoreId,
    pub marks: Marks,
    /// The sealed ticks of zones, in the epoch of `marks`.
    pub sealed: Vec<(ZoneId, Tick)>,
}

impl Marks {
    /// Whether a store with these marks has lost what it had at `earlier`.
    pub fn are_behind(self, earlier: Self) -> bool {
        let is_lower = self.term < earlier.term
            || self.renewals < earlier.renewals
            || self.released < earlier.released
            || self.requests < earlier.requests;
        self.epoch < earlier.epoch || self.epoch == earlier.epoch && is_lower
    }
}

impl StoreId {
    /// How this store differs from the cluster's, to follow "its store".
    pub fn difference(self, cluster: Self) -> String {
        let ours = cluster.world;
        if self.world == WorldId::default() {
            format!("holds no world that a coordinator has led, and the cluster's world is {ours}")
        } else if self.world != ours {
            format!("holds another world, {}, and the cluster's world is {ours}", self.world)
        } else {
            format!("holds another copy of the world {ours} than the cluster's store does")
        }
    }
}

impl fmt::Display for WorldId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

impl fmt::Display for Rewind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { from, to, .. } = self;
        write!(
            f,
            "the store went back in time, from tick {from} to tick {to}: the world goes on from \
             there, and every player logs in again"
        )
    }
}

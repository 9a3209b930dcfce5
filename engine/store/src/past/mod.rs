//! The kept past of a world: any entity at any tick, its steps, and the whole world at a tick.
//!
//! An entity in the world is found by replaying the journal on `Reference` from the checkpoint before.
//! Each replayed tick is held to its stored hash, so no build shows a past that did not happen. An
//! entity outside the world is found in the store's record of its stays there.
//!
//! Nothing here writes to the world, and all of it works while the world runs.

mod changes;
mod cursor;
mod debugger;
mod restore;
mod sighting;
mod steps;

use std::ops::RangeInclusive;

use gamegrid_world::{Key, Pos, Tick};
use serde::Serialize;
use serde_json::Value;

pub use self::{changes::Change, debugger::Debugger, restore::Restoration};
use crate::{ReadStore, error::Result, tx::Tx};

/// A [`Debugger`] without its game's type, for a coordinator. Every call blocks.
///
/// `name` is a key, or else an id in 32 hexadecimal digits.
pub trait Past: Send + Sync {
    fn kept(&self) -> Result<Kept>;

    /// The last kept tick whose time is not after `unix_ms`.
    fn tick_at(&self, unix_ms: u64) -> Result<Tick>;

    /// The entity after a tick, by default the last.
    fn inspect(&self, name: &str, tick: Option<Tick>) -> Result<Inspected>;

    /// A page of the entity's steps, oldest first.
    fn replay(&self, name: &str, query: &Query) -> Result<Page>;
}

/// The ticks that can be inspected.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Kept {
    pub first: Tick,
    /// The released tick.
    pub last: Tick,
    /// Another build may have run the world before this tick.
    pub started: Tick,
}

/// An entity after a tick. It serialises as `admin get` prints one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Inspected {
    pub id: String,
    pub key: Option<Key>,
    pub status: &'static str,
    pub tick: Tick,
    pub pos: Pos,
    pub heading: Value,
    pub attachment: Value,
    pub version: u32,
    pub state: Value,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Query {
    /// Those that are not kept are left out. It is an error if none is.
    pub ticks: RangeInclusive<Tick>,
    /// Only the steps that change the state or the status.
    pub only_changes: bool,
    /// Only those that change this field, such as `bag` or `state.bag[2]`, or a part of it.
    pub field: Option<String>,
    /// A page ends with so many steps, or once so many ticks have been replayed for it.
    pub max_steps: usize,
    pub max_ticks: u64,
}

impl Query {
    pub fn new(ticks: RangeInclusive<Tick>) -> Self {
        Self { ticks, only_changes: false, field: None, max_steps: 1_000, max_ticks: 1_000 }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Page {
    pub steps: Vec<Step>,
    /// The tick from which to ask for the rest.
    pub next: Option<Tick>,
}

/// A tick in which the entity took a step, or in which something was done to it in the store.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Step {
    pub tick: Tick,
    /// By the world's clock.
    pub unix_ms: u64,
    /// After the tick. It is "none" if the entity is gone.
    pub status: &'static str,
    /// These and `sent` are objects with a `type`.
    pub events: Vec<Value>,
    pub changes: Vec<Change>,
    pub sent: Vec<Value>,
}

/// An open transaction, which only this crate can use.
#[doc(hidden)]
pub struct Transaction<'a>(pub(crate) &'a mut dyn Tx);

/// Runs `body` on one instant of the store.
pub(crate) fn read<T>(
    store: &dyn ReadStore,
    mut body: impl FnMut(&mut dyn Tx) -> Result<T>,
) -> Result<T> {
    let mut result = None;
    store.read_with(&mut |Transaction(tx)| body(tx).map(|value| result = Some(value)))?;
    Ok(result.expect("a transaction that succeeds has run its body"))
}

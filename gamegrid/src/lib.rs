//! A server for seamless multiplayer worlds that commits what one process would compute.
//!
//! Write a [`Game`] as if one machine ran it, and hand it to [`main`]. The program then has the
//! commands that run the world, in one process or as a cluster.
//!
//! ```no_run
//! use gamegrid::{Assets, Ctx, Error, Event, Game, Key, Pos, Rules, View};
//!
//! /// Each player counts its own inputs.
//! struct Clicker;
//!
//! impl Game for Clicker {
//!     type State = u64;
//!     type Public = ();
//!     type Msg = ();
//!
//!     fn load(_: &Assets) -> Result<(Self, Rules), Error> {
//!         Ok((Self, Rules::new("clicker", 10_000, 10_000)))
//!     }
//!
//!     fn create(&self, _: &Key) -> Option<(Pos, u64)> {
//!         Some((Pos::new(5_000, 5_000), 0))
//!     }
//!
//!     fn step(&self, clicks: &mut u64, events: &[Event<()>], _: &mut Ctx<'_, Self>) {
//!         *clicks += events.iter().filter(|it| matches!(it, Event::Input(_))).count() as u64;
//!     }
//!
//!     fn public(&self, _: &u64) {}
//!
//!     fn view(&self, _: &u64, _: &mut View) {}
//! }
//!
//! fn main() -> std::process::ExitCode {
//!     gamegrid::main::<Clicker>()
//! }
//! ```

#![warn(missing_docs)]

mod app;
pub mod bots;
mod cli;
mod plan;
pub mod testing;

pub use app::{App, main};
/// The Rust client, for bots, tools and native games.
pub use gamegrid_client as client;
pub use gamegrid_schema::{
    Declaration, Declarations, EmitType, InputType, PartType, RawInputs, TopicType,
};
pub use gamegrid_world::{
    Angle, Assets, Attachment, Audience, Borders, CallId, Collider, Ctx, Data, DistanceTier,
    EntityId, Error, Event, Game, Hit, Input, Key, KeyError, LateInput, Level, Login, Near,
    Neighbor, Offset, Pos, Ring, Rules, Shape, Shared, Solid, Stored, Tick, View, Visibility,
    WorldValue,
};

//! A server for seamless multiplayer worlds that commits what one process would compute.

pub mod bots;

/// The Rust client, for bots, tools and native games.
pub use gamegrid_client as client;
pub use gamegrid_world::{
    Assets, Audience, CallId, Ctx, Data, EntityId, Error, Event, Game, Input, Key, KeyError,
    LateInput, Near, Neighbor, Pos, Rules, Stored, Tick, View,
};

//! The coordinator: it starts and stops a world, paces it, balances its zones over the nodes, and
//! replaces nodes that fail. It also serves the admin API and the console page.
//!
//! [`Coordinator`] makes the decisions of one term, and [`Lifecycle`] those around the terms. They do
//! no IO. [`start`] runs them on tokio.
//!
//! Imports point one way: `driver`, then `admin` and `autoscaler`, then `relay` and `shared`, then
//! `lifecycle`, and last `machine`.

mod admin;
mod autoscaler;
mod client;
mod demand;
mod driver;
mod lifecycle;
mod machine;
mod notices;
mod relay;
mod settings;
mod shared;

pub use admin::{
    ValueCheck, printable, render_bans, render_failures, render_keys, render_status, render_time,
    render_top, render_values,
};
pub use autoscaler::Autoscaler;
pub use client::{AdminClient, AdminError, Entity, Failures};
pub use driver::{Config, Error, Handle, UpgradeCheck, start};
pub use lifecycle::{Call, Lifecycle, Phase, Step};
pub use machine::compatibility::other_game;
pub use machine::{
    ANNOUNCEMENT_MICROS, Action, Coordinator, Dots, Event, EventKind, Halt, LOOKUP_MICROS,
    LookupId, MAX_LOOKUPS, Measures, Status, WorldState,
};
pub use notices::NodeNotice;
pub use settings::Settings;

//! The coordinator: it starts and stops a world, paces it, balances its zones over the nodes, and
//! replaces nodes that fail. It also serves the admin API and the console page.
//!
//! [`Coordinator`] makes every decision, and does no IO. [`start`] runs it on tokio.

mod admin;
mod autoscaler;
mod driver;
mod machine;
mod notices;
mod settings;
mod succession;

pub use admin::{AdminClient, AdminError, Entity, Failures, render_failures, render_status};
pub use autoscaler::Autoscaler;
pub use driver::{Config, Error, Handle, UpgradeCheck, start};
pub use machine::{
    Action, Coordinator, Dots, ERRAND_MICROS, Event, EventKind, Halt, LookupId, MAX_ANNOUNCEMENTS,
    MAX_LOOKUPS, Measures, Status, WorldState,
};
pub use notices::NodeNotice;
pub use settings::Settings;

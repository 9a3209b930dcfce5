//! The coordinator: it starts and stops a world, paces it, balances its zones over the nodes, and
//! replaces nodes that fail.
//!
//! [`Coordinator`] makes every decision, and does no IO.

mod machine;
mod settings;

pub use machine::{Action, Coordinator, Dots, Event, EventKind, Halt, Status, WorldState};
pub use settings::Settings;

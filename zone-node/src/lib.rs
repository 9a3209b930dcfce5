//! The gamegrid role that runs zones.
//!
//! [`Roster`] decides which zones run here and [`Inbox`] when one wakes, with no IO. [`run`] drives
//! them: each zone gets a thread for its steps and one for its writes, and heartbeats go out from
//! tokio, so that they go on when a zone is slow or hung.

mod courier;

mod drain;
mod inbox;
mod meters;
mod node;
mod roster;
mod shared_inbox;
mod spare_cores;
mod worker;
mod writer;

pub use courier::Service;
pub use gamegrid_timewarp::Settings;
pub use inbox::Inbox;
pub use node::{Config, Error, run};
pub use roster::{Roster, RosterAction};

//! The gamegrid role that runs zones.
//!
//! With no IO, [`Roster`] decides which zones run here, [`Inbox`] when one wakes, and [`Watchdog`]
//! when its game code is given up on. [`run`] drives them: each zone gets a thread for its steps
//! and one for its writes, and heartbeats go out from tokio, so that they go on when a zone hangs.

mod blame;
mod courier;

mod drain;
mod inbox;
mod meters;
mod node;
mod roster;
mod shared_inbox;
mod spare_cores;
mod telemetry;
mod watchdog;
mod worker;
mod writer;

pub use blame::blame_this_thread;
pub use courier::Service;
pub use gamegrid_timewarp::Settings;
pub use inbox::Inbox;
pub use node::{Config, Error, run};
pub use roster::{Roster, RosterAction};
pub use watchdog::{Verdict, Watchdog};

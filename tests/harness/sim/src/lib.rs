//! The seeded cluster simulation.
//!
//! The production state machines of zones, nodes, coordinators, gateways, clients and the store
//! run on a virtual clock and network. A seed and a commit are a whole bug report.

pub mod chaos;
mod checks;
pub mod cluster;
mod damage;
pub mod network;
mod numbered;
mod oracle;
pub mod plan;
pub mod random;
mod run;
pub mod tally;
mod tamper;
mod threads;
pub mod trap;

pub use run::{Options, play, run, run_tampered};
pub use tamper::Tamper;

//! Faults on a cluster of real processes, while clients play.
//!
//! The tests run the [`scenarios`] small and look only at the outcome. The benchmark runs them large,
//! and prints what they measured.

mod proxy;
mod rewind;
pub mod scenarios;
mod stage;
pub mod trial;
mod witness;

pub use stage::{Audience, Played, Stage, list, metric, metric_at};
use tokio::runtime::{Builder, Runtime};
pub use witness::{Door, Seen, Witness, Witnesses, spread};

/// A runtime that goes on while its owner blocks.
pub fn runtime() -> Runtime {
    let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build();
    runtime.expect("a thread can be started")
}

//! Real databases, poolers and web servers on loopback, each in a temporary folder, for tests.
//!
//! A server ends when its value is dropped. Every function panics on failure, and a missing
//! program's panic has the line that installs it.

mod certificates;
mod etcd;
mod patroni;
mod pgbouncer;
mod postgres;
mod process;
mod relay;
mod web;

pub use certificates::Certificates;
pub use etcd::Etcd;
pub use patroni::{Patroni, Replication};
pub use pgbouncer::PgBouncer;
pub use postgres::{HeldSnapshot, Postgres};
pub use process::free_port;
pub use relay::Relay;
pub use web::WebServer;

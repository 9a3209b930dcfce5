//! Real PostgreSQL and etcd servers on loopback, each in a temporary folder, for tests.
//!
//! A server ends when its value is dropped. Every function panics on failure, and a missing
//! program's panic has the line that installs it.

mod certificates;
mod etcd;
mod patroni;
mod postgres;
mod process;

pub use certificates::Certificates;
pub use etcd::Etcd;
pub use patroni::{Patroni, Replication};
pub use postgres::Postgres;
pub use process::free_port;

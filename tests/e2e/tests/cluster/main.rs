//! Clusters of real processes on etcd and PostgreSQL, under faults and operators' commands.

mod access;
mod capacity;
mod faults;
mod operations;
mod regions;
mod renewals;
mod stores;

use gamegrid_cluster::Program;

fn trial() -> Program {
    Program::new(env!("CARGO_BIN_EXE_e2e-trial"))
}

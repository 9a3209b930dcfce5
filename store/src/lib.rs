//! The gamegrid store: journal, checkpoints, keys and mail on SQLite or PostgreSQL.

mod error;
mod records;
mod store;
pub mod verify;

pub use error::Error;
pub use records::*;
pub use store::{Mode, Store};

//! The gamegrid store: journal, checkpoints, keys and mail on SQLite or PostgreSQL.
//!
//! The rules are written once, over a small transaction interface that memory and SQL implement,
//! so a simulation on [`MemoryStore`] runs the production logic.

mod appender;
mod command;
mod desk;
mod error;
#[cfg(feature = "faults")]
mod faults;
mod format;
#[doc(hidden)]
pub mod fuzzing;
mod logic;
mod memory;
pub mod past;
mod records;
pub mod recover;
mod rows;
mod sql;
mod store;
mod table;
mod tx;
pub mod verify;

use std::{path::Path, sync::Arc};

pub use appender::Appender;
pub use command::{BanEnd, Command, Outcome, Receipt, RequestId};
pub use desk::{KeyPage, KeyQuery, LetterStatus, Replacement};
pub use error::{Damage, Error};
#[cfg(feature = "faults")]
pub use faults::Backup;
pub use format::FORMAT_VERSION;
pub use gamegrid_world::json::to_json;
pub use logic::{
    ERASED, ERASURE_GRACE_TICKS, KEEP_PLACE_MS, MAILBOX_CAPACITY, MAX_ANNOUNCEMENTS, MAX_ARRIVALS,
    MAX_LETTERS, MAX_MAILBOXES, MAX_PAGE, MAX_QUEUE, MAX_RECEIPTS, MAX_UNBORN, draw_secret,
};
pub use memory::{MemoryStore, RowsTouched};
pub use records::*;
pub use store::*;

/// Opens the world at a `postgres://` URL or in a folder.
///
/// A server that cannot be reached gives [`Error::Unavailable`], so that the caller can wait for it.
pub fn open(location: &str, mode: Mode) -> Result<Arc<dyn Store>, Error> {
    let is_mistyped_url = location.starts_with("postgres:") || location.contains("password=");
    match location.split_once("://") {
        Some(("postgres" | "postgresql", _)) => {
            Ok(Arc::new(sql::postgres::Postgres::open(location, mode)?))
        }
        None if !location.is_empty() && !is_mistyped_url => {
            Ok(Arc::new(sql::sqlite::Sqlite::open(Path::new(location), mode)?))
        }
        // The location is not repeated, as it may hold a password.
        _ => Err(Error::refused(
            "the store's location is neither a folder nor a PostgreSQL URL",
            "give a folder, or postgres://USER:PASSWORD@HOST:PORT/DATABASE",
        )),
    }
}

/// Checks the form of a `postgres://` URL. The error is the cause, and shows no value.
pub fn check_url(url: &str) -> Result<(), String> {
    sql::postgres::conninfo::Conninfo::parse(url).map(drop)
}

/// Whether `location` is a folder in which [`open`] would create a world.
pub fn is_new_folder(location: &str) -> bool {
    !location.contains("://") && !Path::new(location).join(sql::DATABASE_FILE).exists()
}

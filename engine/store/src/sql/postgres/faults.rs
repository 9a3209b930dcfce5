//! What an error of the server, or of the way to it, means for a role.

use std::{error::Error as _, io};

use super::settings::Settings;
use crate::error::Error;

/// Only what the server calls corrupt is damage. All else can pass, or can be set right.
pub(super) fn classify(settings: &Settings, error: &tokio_postgres::Error) -> Error {
    if let Some(error) = error.as_db_error() {
        let (code, message) = (error.code().code(), error.message());
        let help = match (code.get(..2).unwrap_or_default(), code) {
            (_, "XX001" | "XX002") => {
                return Error::Damaged(format!("{}: {message}", settings.name));
            }
            // PgBouncer has this one code for all that it says.
            (_, "08P01") => POOLER_REFUSALS.iter().find(|it| message.contains(it.0)).map(|it| it.1),
            // Connections, transactions, conflicts, resources, locks and closed databases, shutdowns
            // and timeouts, IO, and the server's own faults.
            ("08" | "25" | "40" | "53" | "55" | "57" | "58" | "XX", _) => None,
            ("28", _) => Some(LOGIN_HELP),
            ("3D", _) => Some(DATABASE_HELP),
            (_, "42501" | "3F000") => Some("let this user create and use tables there"),
            (_, "42P01" | "42P07") => {
                Some("only some of the world's tables are there: let any restore finish first")
            }
            _ => Some("check the store's options, and what is set for its user and database"),
        };
        return help
            .map_or_else(|| settings.unavailable(message), |it| settings.refused(message, it));
    }
    let cause =
        error.source().map_or_else(|| error.to_string(), |source| format!("{error}: {source}"));
    let io = error.source().and_then(|source| source.downcast_ref::<io::Error>());
    // The library tells its kinds of error apart only in their text.
    if io.is_some_and(|io| io.kind() != io::ErrorKind::InvalidData) {
        settings.unavailable(cause)
    } else if io.is_some() || cause.starts_with("error performing TLS handshake") {
        settings.refused(cause, TLS_HELP)
    } else if cause.starts_with("invalid configuration") || cause.starts_with("authentication") {
        settings.refused(cause, LOGIN_HELP)
    } else {
        settings.unavailable(cause)
    }
}

pub(super) const TLS_HELP: &str = "check the store's sslmode, sslrootcert, sslcert and sslkey";
const LOGIN_HELP: &str = "check the store's user, password and sslmode";
const DATABASE_HELP: &str = "create the database, or name another in the store's URL";
const POOLER_REFUSALS: [(&str, &str); 6] = [
    ("authentication failed", LOGIN_HELP),
    ("no such user", LOGIN_HELP),
    ("SSL required", LOGIN_HELP),
    ("no such database", DATABASE_HELP),
    ("unsupported startup parameter", "leave it out, and give its settings with ALTER ROLE"),
    ("statement pooling", "set the pooler's pool_mode to transaction or session"),
];

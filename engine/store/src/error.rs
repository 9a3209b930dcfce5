use std::fmt;

use gamegrid_world::Key;

use crate::{table::Place, tx::KeyColumns};

/// Why a call to the store failed. Only [`Unavailable`](Self::Unavailable) is worth a retry.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// A later incarnation or term has taken over, or the zone is gone. Nothing was written.
    #[error("the store refused the request, because a later incarnation or leader has taken over")]
    Fenced,
    /// The outcome is unknown: send the request again, unchanged.
    #[error("the store is unavailable: {0}")]
    Unavailable(String),
    /// The store cannot be used in this way.
    #[error("{cause}\nhelp: {help}")]
    Refused { cause: String, help: String },
    /// An earlier release left the world running, or still runs it. Nothing was written.
    #[error(
        "the world has format {format} and is not stopped, and only the release that wrote its \
         journal can replay it\nhelp: run the old build, stop the world with `admin stop` (or end \
         `dev` with Ctrl-C), then start this build, which migrates it"
    )]
    NotStopped { format: u32 },
    /// Stored data is missing or is not what was written.
    #[error("{0}\nhelp: restore the world from a backup, or start a new one in another place")]
    Damaged(String),
    /// The same, of a row that concerns one character or letter. A store that can write sets that
    /// aside, and goes on.
    #[error("{0}\nhelp: a running world sets it aside, and `admin failures` then lists it")]
    DamagedRow(Box<Damage>),
    /// The request breaks the contract between the roles and the store. Nothing was written.
    #[error("the store got an invalid request: {0}")]
    Invalid(String),
    /// The history that was asked for has been pruned.
    #[error("the store keeps no history before tick {kept_from}")]
    Pruned { kept_from: u64 },
}

/// What is wrong with a row.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Damage {
    pub(crate) row: DamagedRow,
    pub(crate) owner: Option<Key>,
    /// `None` if the row is missing.
    pub(crate) cause: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum DamagedRow {
    Key(KeyColumns),
    Record(Place),
}

impl Damage {
    pub(crate) fn of(self, owner: &Key) -> Self {
        Self { owner: Some(owner.clone()), ..self }
    }
}

impl fmt::Display for Damage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.row {
            DamagedRow::Key(_) => f.write_str("the row in gamegrid_keys")?,
            DamagedRow::Record(place) => place.fmt(f)?,
        }
        if let Some(owner) = &self.owner {
            write!(f, " of {:?}", owner.as_str())?;
        }
        match &self.cause {
            Some(cause) => write!(f, " is damaged: {cause}"),
            None => f.write_str(" is missing"),
        }
    }
}

impl Error {
    /// Says whose row is damaged, which the row itself no longer can.
    pub(crate) fn of(self, owner: &Key) -> Self {
        match self {
            Self::DamagedRow(damage) => Self::DamagedRow(Box::new(damage.of(owner))),
            other => other,
        }
    }

    pub(crate) fn refused(cause: impl Into<String>, help: impl Into<String>) -> Self {
        Self::Refused { cause: cause.into(), help: help.into() }
    }

    /// Turns what is wrong with a row's blob into an error that names the row.
    pub(crate) fn damaged(row: impl fmt::Display) -> impl FnOnce(String) -> Self {
        move |cause| Self::Damaged(format!("{row} is damaged: {cause}"))
    }
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

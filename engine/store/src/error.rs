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
    /// The request breaks the contract between the roles and the store. Nothing was written.
    #[error("the store got an invalid request: {0}")]
    Invalid(String),
    /// The history that was asked for has been pruned.
    #[error("the store keeps no history before tick {kept_from}")]
    Pruned { kept_from: u64 },
}

impl Error {
    pub(crate) fn refused(cause: impl Into<String>, help: impl Into<String>) -> Self {
        Self::Refused { cause: cause.into(), help: help.into() }
    }

    /// Turns what is wrong with a row's blob into an error that names the row.
    pub(crate) fn damaged(row: impl std::fmt::Display) -> impl FnOnce(String) -> Self {
        move |cause| Self::Damaged(format!("{row} is damaged: {cause}"))
    }
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

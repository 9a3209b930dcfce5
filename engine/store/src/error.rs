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
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

use std::time::Duration;

use gamegrid_proto::client::{Malformed, v1};

/// Why a call failed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The gateway ended the login, or refused it.
    #[error("the gateway closed the connection: {}", .0.message)]
    Closed(Closed),
    /// No gateway took the client in time. It holds the last failure.
    #[error("no gateway could be reached: {0}")]
    Unreachable(String),
    /// The options cannot work.
    #[error("{0}")]
    Options(String),
    /// The gateway's bytes do not follow the protocol.
    #[error("the gateway sent a malformed message: {0}")]
    Malformed(&'static str),
    /// The input was not taken, as too many are not committed. The world is probably paused.
    #[error("too many inputs wait to be committed: try again after the next update")]
    Backlog,
    /// The input was not taken, as it is larger than the limit, which this holds.
    #[error("an input can have at most {0} bytes")]
    InputTooLarge(usize),
}

/// A gateway's last word on a connection.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Closed {
    /// The kind of cause.
    pub reason: CloseReason,
    /// The cause, for people.
    pub message: String,
    /// If the client should connect again: how long to wait first.
    pub retry_after: Option<Duration>,
    /// The gateway to try first.
    pub redirect_url: Option<String>,
    /// The operator's ban, if that is why the player was kicked or refused.
    pub ban: Option<Ban>,
}

/// An operator's bar on a player's logins.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Ban {
    /// When it ends, in milliseconds since 1970. `None` is for good.
    pub until_unix_ms: Option<u64>,
}

/// Why a gateway closed a connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CloseReason {
    /// The login has ended, by a logout or because it was not resumed in time.
    LoggedOut,
    /// Another login or connection holds the key, or the resume token is wrong.
    Replaced,
    /// An operator or the game ended the login.
    Kicked,
    /// The game does not accept the key or this login, or the key is banned.
    Refused,
    /// The token is expired, forged or malformed, or guests are not allowed.
    Unauthorized,
    /// The gateway does not speak this client's protocol.
    UnsupportedVersion,
    /// The client broke the protocol.
    Malformed,
    /// The client passed a limit on size or rate.
    Limit,
    /// The client did not log in, read or acknowledge in time.
    Timeout,
    /// The gateway or the world is full or not ready.
    Unavailable,
    /// The gateway is shutting down, or the world's rules have changed.
    Reconnect,
    /// The game's types differ from the client's by more than added fields.
    Incompatible,
    /// A reason that this version does not know.
    Other,
}

pub(crate) fn malformed(Malformed(what): Malformed) -> Error {
    Error::Malformed(what)
}

impl Closed {
    pub(crate) fn from_wire(close: v1::Close) -> Self {
        let reason = match close.reason() {
            v1::CloseReason::Unspecified => CloseReason::Other,
            v1::CloseReason::LoggedOut => CloseReason::LoggedOut,
            v1::CloseReason::Replaced => CloseReason::Replaced,
            v1::CloseReason::Kicked => CloseReason::Kicked,
            v1::CloseReason::Refused => CloseReason::Refused,
            v1::CloseReason::Unauthorized => CloseReason::Unauthorized,
            v1::CloseReason::UnsupportedVersion => CloseReason::UnsupportedVersion,
            v1::CloseReason::Malformed => CloseReason::Malformed,
            v1::CloseReason::Limit => CloseReason::Limit,
            v1::CloseReason::Timeout => CloseReason::Timeout,
            v1::CloseReason::Unavailable => CloseReason::Unavailable,
            v1::CloseReason::Reconnect => CloseReason::Reconnect,
            v1::CloseReason::Incompatible => CloseReason::Incompatible,
        };
        Self {
            reason,
            message: close.message,
            retry_after: close
                .retry
                .then(|| Duration::from_millis(close.retry_after_millis.into())),
            redirect_url: Some(close.redirect_url).filter(|url| !url.is_empty()),
            ban: close
                .ban
                .map(|ban| Ban { until_unix_ms: Some(ban.until_unix_ms).filter(|&end| end > 0) }),
        }
    }
}

//! Why a connection is closed, as its client is told.

use gamegrid_contract::{
    incident::Incident,
    login::{Ban, LoginEnd},
};
use gamegrid_proto::client::v1;
use gamegrid_world::Key;

use super::CloseReason;
use crate::Settings;

#[derive(Debug)]
pub struct Close(pub v1::Close);

impl Close {
    /// The client must not come back with the same credential or login.
    pub fn fatal(reason: CloseReason, message: impl Into<String>) -> Self {
        Self(v1::Close { reason: reason.into(), message: message.into(), ..Default::default() })
    }

    pub fn retry(reason: CloseReason, message: impl Into<String>) -> Self {
        let retry_after_millis = if reason == CloseReason::Unavailable { 250 } else { 0 };
        Self(v1::Close { retry: true, retry_after_millis, ..Self::fatal(reason, message).0 })
    }

    pub fn malformed(message: &str) -> Self {
        Self::fatal(CloseReason::Malformed, message)
    }

    pub fn limit(what: &str, limit: u32) -> Self {
        Self::fatal(CloseReason::Limit, format!("the limit on {what} is {limit}"))
    }

    pub fn too_large(settings: &Settings) -> Self {
        Self::limit("the bytes of a message", settings.max_message_bytes)
    }

    pub fn redirect(settings: &Settings) -> Self {
        let mut close = Self::retry(CloseReason::Reconnect, "the gateway is shutting down");
        close.0.redirect_url = settings.redirect_url.clone().unwrap_or_default();
        close
    }

    /// The login may only have moved to another connection. That can be a stale attempt of the
    /// same client, so it is told to try again, and the store has the last word.
    pub fn taken_over() -> Self {
        Self::retry(CloseReason::Replaced, "another connection has taken over")
    }

    pub fn replaced() -> Self {
        Self::fatal(CloseReason::Replaced, "a newer login holds this player")
    }

    pub fn banned(reason: CloseReason, ban: Ban) -> Self {
        let until = v1::Ban { until_unix_ms: ban.until_unix_ms.unwrap_or(0) };
        Self(v1::Close { ban: Some(until), ..Self::fatal(reason, ban.reason).0 })
    }

    pub fn ended(key: &Key, end: LoginEnd) -> Self {
        match end {
            LoginEnd::Left => Self::fatal(CloseReason::LoggedOut, "the login has ended"),
            LoginEnd::Replaced => Self::replaced(),
            LoginEnd::Kicked(reason) => Self::fatal(CloseReason::Kicked, reason),
            LoginEnd::Denied(text) => Self::fatal(CloseReason::Refused, text),
            LoginEnd::Banned(ban) => Self::banned(CloseReason::Kicked, ban),
            LoginEnd::Full => Self::retry(CloseReason::Unavailable, "the world's queue is full"),
            LoginEnd::Refused(cause) => {
                let plain =
                    |incident| format!("the game failed on this player: incident {incident}");
                Self::fatal(CloseReason::Refused, Incident::of(key, &cause).map_or(cause, plain))
            }
        }
    }
}

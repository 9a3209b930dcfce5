//! A gateway's exchange with the store. Each change to a login reaches the entity as mail.

use gamegrid_world::Key;
use serde::{Deserialize, Serialize};

/// Drawn at random for each login. Whoever holds it can resume that login.
pub type ResumeSecret = [u8; 16];

/// Orders the logins of one client, which can overtake each other on their way to the store.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Attempt {
    pub client: u64,
    pub number: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum LoginRequest {
    /// Replaces any earlier login of the key, unless its client has made a later attempt. A repeat
    /// with the same secret changes nothing.
    Login { key: Key, claims: String, secret: ResumeSecret, attempt: Option<Attempt> },
    /// Moves the login to a new connection, on the asking gateway, if it has not ended.
    Resume { key: Key, secret: ResumeSecret },
    /// Ends the login, unless it has moved to another connection.
    Logout { key: Key, connection: u64 },
    /// Asks whether the connection still holds the login.
    Check { key: Key, connection: u64 },
}

impl LoginRequest {
    pub fn key(&self) -> &Key {
        let (Self::Login { key, .. }
        | Self::Resume { key, .. }
        | Self::Logout { key, .. }
        | Self::Check { key, .. }) = self;
        key
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum LoginAnswer {
    Held {
        login: u64,
        connection: u64,
    },
    /// Every `Logout` gets this too.
    Ended(LoginEnd),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum LoginEnd {
    /// By a logout, or because its gateway was dead for too long.
    Left,
    /// A newer login or connection holds the key, or the secret is wrong.
    Replaced,
    /// By an operator, with the reason.
    Kicked(String),
    /// The key is reserved, the game did not create it, or its entity is set aside. The cause is
    /// for operators: a player gets only its [`Incident`](crate::incident::Incident).
    Refused(String),
}

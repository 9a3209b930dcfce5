//! A gateway's exchange with the store. Each change to a login reaches the entity as mail.
//!
//! A login that needs the game's word or a free place *waits* in the store, under a ticket. The store
//! logs it in by itself when its turn comes. The gateway watches the [`Waiting`] tickets, and repeats
//! the request of one that is no longer among them, to learn what became of it.

use gamegrid_world::{
    Game, Key, Pos, Stored,
    globals::Globals,
    step::{Applicant, Model, Refusal},
};
use serde::{Deserialize, Serialize};

use crate::layout::MemberId;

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
    /// `connection` is the last that the client was given. Only its word says so. In a move that
    /// connection has not broken.
    Resume { key: Key, secret: ResumeSecret, connection: u64, is_move: bool },
    /// Ends the login, unless it has moved to another connection.
    Logout { key: Key, connection: u64 },
    /// Asks whether the connection still holds the login.
    Check { key: Key, connection: u64 },
    /// Says that the connection has broken or fallen silent, if `changes` is odd, or is back. It counts
    /// from 1 for each connection, so that a late repeat is known.
    Presence { key: Key, connection: u64, changes: u32 },
    /// The client of a login that waits has gone. Its place is kept for a while.
    Withdraw { key: Key, secret: ResumeSecret },
}

impl LoginRequest {
    pub fn key(&self) -> &Key {
        let (Self::Login { key, .. }
        | Self::Resume { key, .. }
        | Self::Logout { key, .. }
        | Self::Check { key, .. }
        | Self::Presence { key, .. }
        | Self::Withdraw { key, .. }) = self;
        key
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum LoginAnswer {
    Held {
        login: u64,
        connection: u64,
        /// Where the store has the key, unless its entity is still to be created or to board a carrier.
        address: Option<Pos>,
    },
    /// Only for a `Login`.
    Waiting { ticket: u64 },
    /// Every `Logout` and `Withdraw` gets this too.
    Ended(LoginEnd),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum LoginEnd {
    /// By a logout, or because its gateway was dead for too long.
    Left,
    /// A newer login or connection holds the key, or the secret is wrong.
    Replaced,
    /// By an operator or the game, with the reason.
    Kicked(String),
    /// The key is reserved, the game did not create it, or its entity is set aside. The cause is
    /// for operators: a player gets only its [`Incident`](crate::incident::Incident).
    Refused(String),
    /// By the game's `admit`, with its text for the player.
    Denied(String),
    Banned(Ban),
    /// The world is full, and so is its queue.
    Full,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ban {
    pub key: Key,
    /// For the player.
    pub reason: String,
    /// `None` is for good.
    pub until_unix_ms: Option<u64>,
}

/// What the leader has the store do about logins.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct LoginPolicy {
    /// Further logins wait in the queue.
    pub max_players: Option<u32>,
    /// Each waits for the game's `admit`.
    pub screens: bool,
    /// The game wants to hear of broken connections.
    pub connection_events: bool,
    /// The dead gateways, in order, if any of the above is set. Their clients count as away.
    pub silent_gateways: Vec<MemberId>,
}

/// The tickets of the logins that wait, each list in order. They are never given out twice.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Waiting {
    /// Those that need a place.
    pub queue: Vec<u64>,
    /// So many of the first have one, and wait only for the game's word.
    pub free_places: u64,
    /// Those that wait for the game's word.
    pub screened: Vec<u64>,
}

/// A login for a zone to put to the game.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Screening {
    pub id: u64,
    pub applicant: Applicant,
    pub subject: Subject,
}

/// The entity of a login's key.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Subject {
    None,
    Parked(Stored),
    /// Every zone gets the screening, and the one that has the entity answers.
    Live,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Verdict {
    /// Of the screening.
    pub id: u64,
    pub result: Result<(), Refusal>,
}

impl Screening {
    /// Asks the game. `live` is the committed state of a live subject.
    pub fn judge<G: Game>(
        &self,
        model: &Model<G>,
        live: Option<&G::State>,
        globals: &Globals,
    ) -> Verdict {
        let ask = |state: Option<&G::State>| model.screen(&self.applicant, state, globals);
        let result = match &self.subject {
            Subject::Parked(state) => {
                model.read_state(state).map_err(Refusal::Failed).and_then(|state| ask(Some(&state)))
            }
            Subject::None | Subject::Live => ask(live),
        };
        Verdict { id: self.id, result }
    }
}

impl Ban {
    pub fn holds_at(&self, unix_ms: u64) -> bool {
        self.until_unix_ms.is_none_or(|until| unix_ms < until)
    }
}

impl Waiting {
    /// `None` if the ticket does not wait, 0 if it needs no further place, and 1 for the next.
    pub fn position(&self, ticket: u64) -> Option<u64> {
        match self.queue.binary_search(&ticket) {
            Ok(index) => Some((index as u64 + 1).saturating_sub(self.free_places)),
            Err(_) => self.screened.binary_search(&ticket).ok().map(|_| 0),
        }
    }
}

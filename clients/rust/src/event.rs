use std::{fmt, time::Duration};

use gamegrid_proto::client::v1;

use crate::{Closed, EntityId, Position};

/// How a client proves who it is.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Credential {
    /// A new player of this name, where the gateway allows guests.
    Guest(String),
    /// A JWT whose `sub` is the player's key.
    Token(String),
    /// A guest that has played before.
    ReturningGuest {
        /// Its name.
        name: String,
        /// What [`Session::guest_secret`](crate::Session::guest_secret) gave then.
        secret: String,
    },
}

/// Something that a gateway said. The view already holds all of the message that brought it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event {
    /// A login succeeded.
    Joined,
    /// The world is full, and the login waits. It comes again whenever the position changes.
    #[non_exhaustive]
    Queued {
        /// 1 for the next to get in.
        position: u32,
    },
    /// The connection broke. The login goes on if it is resumed.
    Disconnected,
    /// The login goes on over a new connection.
    Resumed,
    /// Another build of the game runs the world, and the [rules](crate::Session::rules) are that
    /// one's. The login, the connection and the inputs go on.
    Upgraded,
    /// The login has ended unasked, as after a sleep or a restart of the server. The client logs in
    /// again, and then [`Joined`](Self::Joined) follows.
    #[non_exhaustive]
    Expired {
        /// The world may or may not have applied this many of the last inputs. They are not sent
        /// again, and no longer count as pending.
        lost_inputs: u64,
    },
    /// An entity came into view.
    Entered(EntityId),
    /// An entity changed a part or its course. Moving straight on is no change.
    Updated(EntityId),
    /// An entity is no longer in view.
    #[non_exhaustive]
    Left {
        /// The entity.
        id: EntityId,
        /// It left the world, not just the view.
        gone: bool,
    },
    /// A cosmetic effect.
    #[non_exhaustive]
    Emit {
        /// Where it happened.
        position: Position,
        /// The game's bytes.
        payload: Vec<u8>,
    },
    /// The view now shows this tick. It follows the other events of its update, and ends a pause.
    Tick(u64),
    /// A message on a topic to which the game has subscribed the player. Each comes once and in
    /// order, also through a resume.
    #[non_exhaustive]
    Published {
        /// The topic.
        topic: String,
        /// The game's bytes.
        payload: Vec<u8>,
    },
    /// Publications may be missing here: the client was too far behind, or its topics changed while
    /// it had no connection.
    Gap,
    /// The world stands still until the next [`Tick`](Self::Tick).
    Paused(PauseReason),
    /// The gateway is closing the connection.
    Closed(Closed),
}

/// Why the world stands still.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PauseReason {
    /// It waits for its store, or for a machine to be replaced.
    Waiting,
    /// An operator stopped it.
    Stopped,
}

/// The facts of a world that a client needs. Lengths are in the game's units.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Rules {
    /// The game's name.
    pub name: String,
    /// The game's version.
    pub version: u32,
    /// The world's width.
    pub width: u32,
    /// The world's height.
    pub height: u32,
    /// Ticks a second.
    pub tick_rate: u32,
    /// How far a client sees.
    pub view_radius: u32,
    /// How far the position of another entity may be off.
    pub position_tolerance: u32,
    /// How far an entity can move in a tick.
    pub max_step: u32,
    /// An input is applied this many ticks after the one that it names.
    pub input_delay_ticks: u32,
}

/// Counts over all logins and connections of a client.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// The bytes of the messages that came, without WebSocket framing.
    pub payload_bytes: u64,
    /// Messages that advanced the tick.
    pub updates: u64,
    /// The longest wait for such a message after the first, the present wait included.
    pub longest_gap: Duration,
    /// Inputs that were taken. Each counts once, however often it is sent.
    pub inputs_sent: u64,
    /// Inputs that are durable.
    pub inputs_committed: u64,
    /// Inputs that were not known to be durable when their login [expired](Event::Expired).
    pub inputs_lost: u64,
    /// Connections on which a login went on after a break.
    pub resumes: u64,
    /// Times that a login went to another connection with no break.
    pub moves: u64,
}

impl fmt::Debug for Credential {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Guest(name) => f.debug_tuple("Guest").field(name).finish(),
            Self::ReturningGuest { name, .. } => {
                f.debug_struct("ReturningGuest").field("name", name).finish_non_exhaustive()
            }
            Self::Token(_) => f.debug_tuple("Token").finish_non_exhaustive(),
        }
    }
}

impl Rules {
    pub(crate) fn from_wire(rules: v1::Rules) -> Self {
        Self {
            name: rules.name,
            version: rules.version,
            width: rules.width,
            height: rules.height,
            tick_rate: rules.tick_rate,
            view_radius: rules.view_radius,
            position_tolerance: rules.position_tolerance,
            max_step: rules.max_step,
            input_delay_ticks: rules.input_delay_ticks,
        }
    }
}

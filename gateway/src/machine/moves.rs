//! Moves players between gateways, and from WebSocket to WebTransport, with no break.
//!
//! 1. The old gateway sends the client a `Move`, and goes on serving it.
//! 2. The client resumes on a second connection, with a ticket that says where its entity is. The new
//!    gateway watches the cells there, and holds its `Welcome` back until it has a whole update too.
//! 3. The client changes over at that `Welcome`, and brings its bookmark.
//!
//! If any step fails the client stays where it is, or resumes as after any break.
//!
//! ```text
//! ticket: layer, x and y (4 bytes each, little-endian)
//! ```
//!
//! A ticket is not signed: a false one has some cells mirrored for a moment, and shows nothing.

use bytes::Bytes;
use gamegrid_contract::{Micros, login::LoginRequest};
use gamegrid_proto::client::v1::{self, notice};
use gamegrid_world::Pos;

use super::{
    Gateway,
    clients::{Client, Slot},
    player::Leaving,
};

/// Where a gateway takes WebTransport. See `Move` in `client.proto`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DatagramOffer {
    pub url: String,
    pub certificate_hash: Bytes,
}

/// One player's standing with the connection that it may leave.
#[derive(Debug, Default)]
pub struct Departure {
    /// The move that it has been asked to make, and when.
    asked: Option<(Goal, Micros)>,
    /// By goal. A client without UDP must not be kept from its region.
    backoffs: [Backoff; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Goal {
    Region,
    Datagrams,
}

#[derive(Clone, Copy, Debug, Default)]
struct Backoff {
    until: Micros,
    failures: u32,
}

/// A client gives a move up a second before this is over.
const MOVE_MICROS: Micros = 5_000_000;
/// A `Welcome` waits no longer for its update.
pub const MAX_HOLD_MICROS: Micros = 1_000_000;
/// The login of a client that never finished its move stands at least this long, by when its old
/// gateway has had it resume.
pub const UNFINISHED_GRACE_MICROS: Micros = 2 * MOVE_MICROS;
/// After so long a draining gateway closes the connections that have not moved.
pub const EVACUATION_MICROS: Micros = 4_000_000;
/// Meanwhile it asks again this often, as a move may have failed. A client that is moving ignores that.
const REPEAT_MICROS: Micros = 1_000_000;
/// A player that has just come stays at least this long, as two gateways may disagree for a moment.
const STAY_MICROS: Micros = 2_000_000;
/// The wait after a failure doubles, up to five minutes.
const MAX_DOUBLINGS: u32 = 6;

impl Departure {
    pub fn after_arrival(now: Micros) -> Self {
        let stay = Backoff { until: now + STAY_MICROS, failures: 0 };
        Self { asked: None, backoffs: [stay, Backoff::default()] }
    }

    pub fn is_asked(&self) -> bool {
        self.asked.is_some()
    }
}

pub fn read_ticket(ticket: &[u8]) -> Option<Pos> {
    let (&[layer, x, y], []) = ticket.as_chunks() else { return None };
    Some(Pos::new(i32::from_le_bytes(x), i32::from_le_bytes(y)).on_layer(u32::from_le_bytes(layer)))
}

fn write_ticket(pos: Pos) -> Bytes {
    [pos.layer.to_le_bytes(), pos.x.to_le_bytes(), pos.y.to_le_bytes()].concat().into()
}

impl Gateway {
    /// Asks the client to move if it belongs elsewhere, and notices when it has not.
    pub(super) fn run_move_timers(&mut self, now: Micros, slot: Slot, is_paused: bool) {
        let Client { channel: Some(channel), player: Some(player), login, .. } =
            &mut self.clients[slot]
        else {
            return;
        };
        if !channel.follows_moves || player.leaving != Leaving::No || login.has_request() {
            return;
        }
        let Departure { asked, backoffs } = &mut player.departure;
        if let Some((goal, _)) = asked.take_if(|(_, at)| *at + MOVE_MICROS <= now) {
            self.out.counters.failed_moves += u64::from(goal == Goal::Region);
            let Backoff { until, failures } = &mut backoffs[goal as usize];
            (*until, *failures) =
                (now + (MOVE_MICROS << MAX_DOUBLINGS.min(*failures)), *failures + 1);
            // The store may have moved the login all the same, and then the client must resume.
            let (key, connection) = (player.key.clone(), player.connection);
            return self.logins.ask(
                now,
                login,
                LoginRequest::Check { key, connection },
                &mut self.out,
            );
        }
        let (Some((pos, _)), Some(mirror)) = (player.last_seen, &self.mirror) else { return };
        let patience = if self.regions.is_evacuating() { REPEAT_MICROS } else { MOVE_MICROS };
        if asked.is_some_and(|(_, at)| now < at + patience)
            || is_paused
            || player.subscriber.awaits_bookmark()
            || !channel.can_send(&mirror.rules)
        {
            return;
        }
        let is_due = |goal: Goal| backoffs[goal as usize].until <= now;
        let (goal, url, certificate_hash) = if (is_due(Goal::Region)
            || self.regions.is_evacuating())
            && let Some(home) = self.regions.destination(now, pos, asked.is_some(), &mirror.rules)
        {
            (Goal::Region, home.url.clone(), Bytes::new())
        } else if let Some(offer) = &self.datagram_offer
            && channel.wants_datagrams
            && is_due(Goal::Datagrams)
            && !self.logins.draining
            && self.regions.allow_move(now)
        {
            (Goal::Datagrams, offer.url.clone(), offer.certificate_hash.clone())
        } else {
            return;
        };
        *asked = Some((goal, now));
        channel.notify(notice::Kind::Move(v1::Move {
            url,
            ticket: write_ticket(pos),
            certificate_hash,
        }));
    }
}

//! Going to another connection while the present one still serves.

use bytes::Bytes;
use gamegrid_proto::client::v1::{self, notice};
use prost::Message;

use super::{Connection, Session};
use crate::Error;

pub(super) struct Move {
    offer: v1::Move,
    deadline: u64,
    /// The hello has been sent, so the store may move the login.
    is_greeted: bool,
    /// On the second connection.
    received: u64,
}

const PATIENCE_MICROS: u64 = 4_000_000;

impl Session {
    /// Lets gateways move the player to the one that serves its part of the world. Call it before
    /// the first connection, and then watch [`move_url`](Self::move_url). It starts off, and
    /// [`Client`](crate::Client) turns it on.
    pub fn set_moves(&mut self, on: bool) {
        self.follows_moves = on;
    }

    /// While a move is under way: where to open a second connection. Close that once this is `None`.
    /// From `wss://`, [give up](Self::abandon_move) a move to `ws://`, which would send the login in clear text.
    pub fn move_url(&self) -> Option<&str> {
        Some(&self.connection.as_ref()?.next.as_ref()?.offer.url)
    }

    /// For an `https://` [`move_url`](Self::move_url): the SHA-256 hash of the one certificate to
    /// trust, if the gateway has made its own.
    #[doc(hidden)]
    pub fn move_certificate_hash(&self) -> Option<&[u8]> {
        let hash = &self.connection.as_ref()?.next.as_ref()?.offer.certificate_hash;
        Some(&hash[..]).filter(|hash| !hash.is_empty())
    }

    /// The second connection is open. Returns the one message to send on it.
    pub fn handle_move_open(&mut self) -> Option<Vec<u8>> {
        let next = self.connection.as_mut()?.next.as_mut()?;
        next.is_greeted = true;
        let ticket = next.offer.ticket.clone();
        let hello = Some(v1::Hello { ticket, ..self.hello() });
        Some(v1::ClientMessage { hello, ..Default::default() }.encode_to_vec())
    }

    /// A binary message came on the second connection. Returns whether that is now the session's
    /// only one. Close the first then, with the code 4000.
    pub fn handle_move_message(&mut self, now_micros: u64, bytes: Bytes) -> Result<bool, Error> {
        let message = self.decode(bytes);
        let Some(next) = self.connection.as_mut().and_then(|it| it.next.as_mut()) else {
            return Ok(false);
        };
        match message.as_ref().map(|it| it.notices.first().and_then(|it| it.kind.as_ref())) {
            Ok(Some(notice::Kind::Welcome(_))) => {
                let (received, sent_at) = (next.received, Some(now_micros));
                let datagrams = next.offer.url.starts_with("https://").then(Box::default);
                self.connection = Some(Connection {
                    received,
                    sent_at,
                    owes_bookmark: true,
                    datagrams,
                    ..Default::default()
                });
                return self.read(now_micros, message?).map(|()| true);
            }
            Ok(Some(notice::Kind::Close(_))) | Err(_) => self.abandon_move(),
            Ok(_) => next.received += 1,
        }
        Ok(false)
    }

    /// The second connection could not be opened, or has ended. The first goes on.
    pub fn abandon_move(&mut self) {
        self.connection.iter_mut().for_each(|connection| connection.next = None);
    }

    pub(super) fn begin_move(&mut self, now: u64, offer: v1::Move) {
        let stays = self.follows_moves && !self.wants_logout;
        if let Some(connection) = self.connection.as_mut().filter(|it| it.welcomed && stays) {
            let deadline = now + PATIENCE_MICROS;
            connection.next.get_or_insert(Move { offer, deadline, is_greeted: false, received: 0 });
        }
    }

    pub(super) fn abandon_move_unless_greeted(&mut self) {
        if let Some(connection) = &mut self.connection {
            connection.next.take_if(|next| !next.is_greeted);
        }
    }

    pub(super) fn abandon_move_if_overdue(&mut self, now: u64) {
        if let Some(connection) = &mut self.connection {
            connection.next.take_if(|next| next.deadline <= now);
        }
    }
}

//! One open connection: what waits to go out on it, and how fast its client may talk.

use bytes::Bytes;
use gamegrid_contract::Micros;
use gamegrid_proto::client::{
    MAX_SERVER_MESSAGE_BYTES,
    v1::{self, notice},
};
use gamegrid_world::Rules;
use prost::{
    Message,
    encoding::{WireType, encode_key, encode_varint, encoded_len_varint},
};

use super::{Action, CloseReason, ConnectionId, close::Close, output::Output};
use crate::{
    Settings,
    rate::Rate,
    sight::{Additions, Changes},
    topics::Delivery,
};

#[derive(Debug)]
pub struct Channel {
    /// From its hello.
    pub additions: Additions,
    pub follows_moves: bool,
    /// In a move, nothing is sent until there is an update, or until this time.
    pub held_until: Option<Micros>,
    id: ConnectionId,
    sent: u64,
    acknowledged: u64,
    /// When the oldest unacknowledged message was sent, or the last acknowledgement came.
    progress_at: Micros,
    blocked_since: Option<Micros>,
    sent_at: Micros,
    notices: Vec<v1::Notice>,
    notice_bytes: usize,
    /// Where the client is in its topics after `notices`.
    bookmark: Option<Box<v1::Bookmark>>,
    /// The ping to answer, and when it came.
    ping: Option<(u32, Micros)>,
    message_rate: Rate,
    input_rate: Rate,
}

/// A client is sent nothing while this many times `acknowledge_every` messages are under way.
const WINDOW_ACKNOWLEDGEMENTS: u64 = 2;
/// A client gets a message at least this often, so that it can tell a pause from a dead socket.
const HEARTBEAT_MICROS: Micros = 900_000;
/// The field numbers of `ServerMessage.update`, `Update.entities` and `Update.nudges`.
const UPDATE: u32 = 1;
const ENTITIES: u32 = 2;
const NUDGES: u32 = 8;

/// After how many messages a client must acknowledge.
#[inline]
pub fn acknowledge_every(rules: &Rules) -> u32 {
    rules.tick_rate.max(4)
}

impl Channel {
    pub fn new(now: Micros, id: ConnectionId) -> Self {
        Self {
            additions: Additions::default(),
            follows_moves: false,
            held_until: None,
            id,
            sent: 0,
            acknowledged: 0,
            progress_at: 0,
            blocked_since: None,
            sent_at: now,
            notices: Vec::new(),
            notice_bytes: 0,
            bookmark: None,
            ping: None,
            message_rate: Rate::default(),
            input_rate: Rate::default(),
        }
    }

    /// Decodes a message within the limits, and takes its acknowledgement and its ping.
    pub fn receive(
        &mut self,
        now: Micros,
        bytes: Bytes,
        settings: &Settings,
    ) -> Result<v1::ClientMessage, Close> {
        if bytes.len() > settings.max_message_bytes as usize {
            return Err(Close::too_large(settings));
        }
        let (rate, burst) = input_rate(settings);
        if !self.message_rate.allow(now, rate * 2, burst * 2) {
            return Err(Close::limit("messages a second", rate * 2));
        }
        let message = v1::ClientMessage::decode(bytes)
            .map_err(|_| Close::malformed("the message is no ClientMessage"))?;
        self.acknowledge(now, message.received)?;
        if let Some(hello) = &message.hello {
            self.additions = Additions::new(&hello.additions);
            self.follows_moves = hello.additions.contains(&v1::Addition::Moves.into());
        }
        if message.ping != 0 {
            self.ping = Some((message.ping, now));
        }
        Ok(message)
    }

    pub fn count_input(&mut self, now: Micros, settings: &Settings) -> Result<(), Close> {
        let (rate, burst) = input_rate(settings);
        match self.input_rate.allow(now, rate, burst) {
            true => Ok(()),
            false => Err(Close::limit("inputs a second", rate)),
        }
    }

    pub fn set_writable(&mut self, now: Micros, writable: bool) {
        self.blocked_since = if writable { None } else { self.blocked_since.or(Some(now)) };
    }

    pub fn can_send(&self, rules: &Rules) -> bool {
        let window = WINDOW_ACKNOWLEDGEMENTS * u64::from(acknowledge_every(rules));
        self.blocked_since.or(self.held_until).is_none() && self.sent - self.acknowledged < window
    }

    /// Since when the client has failed to read or to acknowledge.
    pub fn stalled_since(&self) -> Option<Micros> {
        self.blocked_since.or((self.sent > self.acknowledged).then_some(self.progress_at))
    }

    /// Counts all messages so far as acknowledged. A client need acknowledge none before its welcome.
    pub fn excuse(&mut self) {
        self.acknowledged = self.sent;
    }

    fn acknowledge(&mut self, now: Micros, received: u64) -> Result<(), Close> {
        if received > self.sent {
            return Err(Close::malformed("`received` counts messages that were never sent"));
        }
        if received > self.acknowledged {
            (self.acknowledged, self.progress_at) = (received, now);
        }
        Ok(())
    }

    pub fn notify(&mut self, kind: notice::Kind) {
        self.notice_bytes += kind.encoded_len() + size_of::<v1::Notice>();
        self.notices.push(v1::Notice { kind: Some(kind) });
    }

    /// The bytes that further notices may have, or `None` if they are over their limit.
    pub fn room(&self, settings: &Settings) -> Option<usize> {
        settings.max_notice_bytes.checked_sub(self.notice_bytes)
    }

    pub fn deliver(
        &mut self,
        Delivery { gap, publications, mut bookmark }: Delivery,
        out: &mut Output,
    ) {
        out.counters.publication_gaps += u64::from(gap);
        if gap {
            self.notify(notice::Kind::Gap(v1::Gap {}));
        }
        publications.into_iter().for_each(|it| self.notify(notice::Kind::Publication(it)));
        if let Some(unsent) = self.bookmark.take().filter(|_| bookmark.subscriptions.is_empty()) {
            bookmark.subscriptions = unsent.subscriptions;
        }
        self.bookmark = Some(Box::new(bookmark));
    }

    /// Whether a message must go out although there is no update. Notices ride on updates for as
    /// long as those come.
    pub fn is_heartbeat_due(&self, now: Micros, tick_micros: u64) -> bool {
        let wait = if self.notices.is_empty() { HEARTBEAT_MICROS } else { 2 * tick_micros };
        self.sent_at + wait.min(HEARTBEAT_MICROS) <= now
    }

    /// Sends the waiting notices and pong, with an update and its entities if there is one.
    pub fn send(&mut self, now: Micros, update: Option<(&v1::Update, &Changes)>, out: &mut Output) {
        let pong = self.ping.take().map(|(ping, at)| v1::Pong {
            ping,
            held_micros: (now - at).try_into().unwrap_or(u32::MAX),
        });
        let message = v1::ServerMessage {
            update: None,
            notices: std::mem::take(&mut self.notices),
            pong,
            bookmark: self.bookmark.take().map(|it| *it),
        };
        if self.sent == self.acknowledged {
            self.progress_at = now;
        }
        (self.sent, self.sent_at, self.notice_bytes) = (self.sent + 1, now, 0);
        out.write(self.id, |buffer| {
            let start = buffer.len();
            if let Some((update, changes)) = update {
                write_update(update, changes, buffer);
            }
            message.encode_raw(buffer);
            debug_assert!(buffer.len() - start <= MAX_SERVER_MESSAGE_BYTES);
        });
    }

    pub fn close(mut self, now: Micros, Close(close): Close, out: &mut Output) {
        let reason = close.reason();
        if reason == CloseReason::Timeout {
            self.notices.clear();
            self.bookmark = None;
        }
        self.notify(notice::Kind::Close(close));
        self.send(now, None, out);
        out.push(Action::Close { connection: self.id, reason });
    }
}

/// Inputs a second, and in a burst.
fn input_rate(settings: &Settings) -> (u32, u32) {
    (settings.inputs_per_second, settings.max_pending_inputs * 2)
}

/// Writes the field `update` of a message, with `changes` in it. The generated code would need them
/// in buffers of their own.
fn write_update(update: &v1::Update, changes: &Changes, out: &mut Vec<u8>) {
    let open = |field, length: usize, out: &mut Vec<u8>| {
        encode_key(field, WireType::LengthDelimited, out);
        encode_varint(length as u64, out);
    };
    let fields = [(ENTITIES, &changes.records), (NUDGES, &changes.nudges)];
    let fields = fields.iter().filter(|(_, bytes)| !bytes.is_empty());
    let size = |bytes: &[u8]| 1 + encoded_len_varint(bytes.len() as u64) + bytes.len();
    let added: usize = fields.clone().map(|(_, bytes)| size(bytes)).sum();
    open(UPDATE, update.encoded_len() + added, out);
    update.encode_raw(out);
    for (field, bytes) in fields {
        open(*field, bytes.len(), out);
        out.extend_from_slice(bytes);
    }
}

//! One open connection: what waits to go out on it, and how fast its client may talk.

use bytes::Bytes;
use gamegrid_contract::Micros;
use gamegrid_proto::client::{
    MAX_SERVER_MESSAGE_BYTES,
    datagrams::{self, Receipt},
    v1::{self, notice},
};
use gamegrid_world::{Rules, RulesExt};
use prost::{
    Message,
    encoding::{WireType, encode_key, encode_varint, encoded_len_varint},
};

use super::{
    Action, CloseReason, ConnectionId, close::Close, datagrams::Datagrams, output::Output,
};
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
    /// It is a WebSocket whose client could use WebTransport.
    pub wants_datagrams: bool,
    /// On WebTransport.
    pub datagrams: Option<Box<Datagrams>>,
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
/// Losses come in bursts, so an echo does not follow its update at once.
const ECHO_MICROS: Micros = 10_000;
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
    pub fn new(now: Micros, id: ConnectionId, has_datagrams: bool) -> Self {
        Self {
            additions: Additions::default(),
            follows_moves: false,
            wants_datagrams: false,
            datagrams: has_datagrams.then(|| Box::new(Datagrams::new(now))),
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
        self.count_message(now, settings)?;
        let message = v1::ClientMessage::decode(bytes)
            .map_err(|_| Close::malformed("the message is no ClientMessage"))?;
        self.acknowledge(now, message.received, message.ping)?;
        if let Some(hello) = &message.hello {
            let names = |addition: v1::Addition| hello.additions.contains(&addition.into());
            self.additions = Additions::new(&hello.additions, self.datagrams.is_some());
            self.follows_moves = names(v1::Addition::Moves);
            self.wants_datagrams = names(v1::Addition::Datagrams) && self.datagrams.is_none();
        }
        Ok(message)
    }

    /// The same for a datagram, of which it returns the inputs.
    pub fn receive_datagram(
        &mut self,
        now: Micros,
        bytes: Bytes,
        settings: &Settings,
        out: &mut Output,
    ) -> Result<Vec<v1::Input>, Close> {
        if bytes.len() > datagrams::MAX_BYTES {
            return Err(Close::limit("the bytes of a datagram", datagrams::MAX_BYTES as u32));
        }
        self.count_message(now, settings)?;
        let v1::ClientDatagram { latest, missing, inputs, received, ping } = Message::decode(bytes)
            .map_err(|_| Close::malformed("the datagram is no ClientDatagram"))?;
        self.acknowledge(now, received, ping)?;
        let datagrams =
            self.datagrams.as_mut().ok_or(Close::malformed("a WebSocket has no datagrams"))?;
        datagrams.note_receipt(now, Receipt { latest, missing }, out).map(|()| inputs)
    }

    fn count_message(&mut self, now: Micros, settings: &Settings) -> Result<(), Close> {
        let (rate, burst) = input_rate(settings);
        match self.message_rate.allow(now, rate * 2, burst * 2) {
            true => Ok(()),
            false => Err(Close::limit("messages a second", rate * 2)),
        }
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
        let stream =
            self.blocked_since.or((self.sent > self.acknowledged).then_some(self.progress_at));
        stream.into_iter().chain(self.datagrams.as_ref().map(|it| it.heard_at)).min()
    }

    /// Counts all messages so far as acknowledged. A client need acknowledge none before its welcome.
    pub fn excuse(&mut self, now: Micros) {
        self.datagrams.iter_mut().for_each(|datagrams| datagrams.heard_at = now);
        self.acknowledged = self.sent;
    }

    fn acknowledge(&mut self, now: Micros, received: u64, ping: u32) -> Result<(), Close> {
        if ping != 0 {
            self.ping = Some((ping, now));
        }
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

    /// Sends what must go out although there is no update. Notices ride on updates for as long as
    /// those come.
    pub fn keep_alive(&mut self, now: Micros, rules: &Rules, out: &mut Output) {
        let wait = match (self.notices.is_empty(), &self.datagrams) {
            (true, Some(_)) => Micros::MAX,
            (true, None) => HEARTBEAT_MICROS,
            (false, _) => HEARTBEAT_MICROS.min(2 * rules.tick_micros()),
        };
        if self.sent_at.saturating_add(wait) <= now && self.can_send(rules) {
            self.send(now, None, out);
        }
        if self.held_until.is_none()
            && self.datagrams.as_ref().is_some_and(|it| it.is_heartbeat_due(now))
        {
            self.send_echo(now, out);
        }
    }

    /// Returns the bytes that it takes beyond `changes`, for repairs and an echo.
    #[inline]
    pub fn send_update(
        &mut self,
        now: Micros,
        (update, changes): (&v1::Update, &Changes),
        spare_bytes: usize,
        out: &mut Output,
    ) -> usize {
        let Some(datagrams) = &mut self.datagrams else {
            self.send(now, Some((update, changes)), out);
            return 0;
        };
        let applied = datagrams.note_update(update, &changes.tracks);
        let is_empty =
            changes.records.is_empty() && update.emits.is_empty() && self.notices.is_empty();
        if !is_empty || update.layer.is_some() || update.complete || self.bookmark.is_some() {
            self.send(now, Some((&v1::Update { applied, ..update.clone() }, changes)), out);
        }
        let (pong, id) = (self.take_pong(now), self.id);
        let datagrams = self.datagrams.as_mut().expect("it was there above");
        let repairs = datagrams.send(now, id, pong, out);
        let echo = datagrams.plan_echo(now, spare_bytes.saturating_sub(repairs));
        if echo.is_some() {
            out.echoes.push_back((now + ECHO_MICROS, id));
        }
        repairs + echo.unwrap_or(0)
    }

    /// Without an update before it, it is a heartbeat.
    pub fn send_echo(&mut self, now: Micros, out: &mut Output) {
        let pong = self.take_pong(now);
        if let Some(datagrams) = &mut self.datagrams {
            datagrams.send(now, self.id, pong, out);
            datagrams.forget_due();
        }
    }

    fn take_pong(&mut self, now: Micros) -> Option<v1::Pong> {
        let (ping, at) = self.ping.take()?;
        Some(v1::Pong { ping, held_micros: (now - at).try_into().unwrap_or(u32::MAX) })
    }

    /// Sends the waiting notices and pong, with an update and its entities if there is one.
    pub fn send(&mut self, now: Micros, update: Option<(&v1::Update, &Changes)>, out: &mut Output) {
        let pong = if self.datagrams.is_none() { self.take_pong(now) } else { None };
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
    let fields = [(ENTITIES, &changes.records), (NUDGES, &changes.nudges)];
    let fields = fields.iter().filter(|(_, bytes)| !bytes.is_empty());
    let size = |bytes: &[u8]| 1 + encoded_len_varint(bytes.len() as u64) + bytes.len();
    let added: usize = fields.clone().map(|(_, bytes)| size(bytes)).sum();
    open_field(UPDATE, update.encoded_len() + added, out);
    update.encode_raw(out);
    fields.for_each(|(field, bytes)| write_field(*field, bytes, out));
}

#[inline]
pub fn write_field(field: u32, bytes: &[u8], out: &mut Vec<u8>) {
    open_field(field, bytes.len(), out);
    out.extend_from_slice(bytes);
}

#[inline]
fn open_field(field: u32, length: usize, out: &mut Vec<u8>) {
    encode_key(field, WireType::LengthDelimited, out);
    encode_varint(length as u64, out);
}

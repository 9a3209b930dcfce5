//! One open connection: what waits to go out on it, and how fast its client may talk.

use bytes::Bytes;
use gamegrid_contract::Micros;
use gamegrid_proto::client::v1::{self, notice};
use prost::{
    Message,
    encoding::{WireType, encode_key, encode_varint, encoded_len_varint},
};

use super::{Action, CloseReason, ConnectionId, Counters};
use crate::rate::Rate;

#[derive(Debug, Default)]
pub struct Socket {
    sent: u64,
    acknowledged: u64,
    /// When the oldest unacknowledged message was sent, or the last acknowledgement came.
    progress_at: Micros,
    blocked_since: Option<Micros>,
    pub sent_at: Micros,
    notices: Vec<v1::Notice>,
    pub notice_bytes: usize,
    /// The ping to answer, and when it came.
    pub ping: Option<(u32, Micros)>,
    pub message_rate: Rate,
    pub input_rate: Rate,
}

/// Collects actions. Messages share one buffer, so that most cost no allocation.
#[derive(Debug, Default)]
pub struct Output {
    /// The writes among them have no bytes yet.
    pub actions: Vec<Action>,
    pub counters: Counters,
    buffer: Vec<u8>,
    /// Of the message of each write.
    lengths: Vec<usize>,
}

/// Why a connection is closed.
#[derive(Debug)]
pub struct Farewell(pub v1::Close);

/// A client is sent nothing while this many times `acknowledge_every` messages are under way.
const WINDOW_ACKNOWLEDGEMENTS: u64 = 2;
/// The field numbers of `ServerMessage.update` and `Update.entities`.
const UPDATE: u32 = 1;
const ENTITIES: u32 = 2;

impl Socket {
    pub fn new(now: Micros) -> Self {
        Self { sent_at: now, ..Self::default() }
    }

    pub fn set_writable(&mut self, now: Micros, writable: bool) {
        self.blocked_since = if writable { None } else { self.blocked_since.or(Some(now)) };
    }

    pub fn can_send(&self, acknowledge_every: u32) -> bool {
        let window = WINDOW_ACKNOWLEDGEMENTS * u64::from(acknowledge_every);
        self.blocked_since.is_none() && self.sent - self.acknowledged < window
    }

    /// Since when the client has failed to read or to acknowledge.
    pub fn stalled_since(&self) -> Option<Micros> {
        self.blocked_since.or((self.sent > self.acknowledged).then_some(self.progress_at))
    }

    pub fn acknowledge(&mut self, now: Micros, received: u64) -> Result<(), Farewell> {
        if received > self.sent {
            return Err(Farewell::malformed("`received` counts messages that were never sent"));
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

    pub fn has_notices(&self) -> bool {
        !self.notices.is_empty()
    }

    /// Sends the waiting notices and pong, with an update and its records if there is one.
    pub fn send(
        &mut self,
        now: Micros,
        id: ConnectionId,
        update: Option<(&v1::Update, &[u8])>,
        out: &mut Output,
    ) {
        let pong = self.ping.take().map(|(ping, at)| v1::Pong {
            ping,
            held_micros: (now - at).try_into().unwrap_or(u32::MAX),
        });
        let message =
            v1::ServerMessage { update: None, notices: std::mem::take(&mut self.notices), pong };
        if self.sent == self.acknowledged {
            self.progress_at = now;
        }
        (self.sent, self.sent_at, self.notice_bytes) = (self.sent + 1, now, 0);
        let start = out.buffer.len();
        if let Some((update, records)) = update {
            write_update(update, records, &mut out.buffer);
        }
        message.encode_raw(&mut out.buffer);
        let length = out.buffer.len() - start;
        out.counters.sent_messages += 1;
        out.counters.sent_bytes += length as u64;
        out.lengths.push(length);
        out.actions.push(Action::Write { connection: id, bytes: Bytes::new() });
    }

    pub fn close(
        mut self,
        now: Micros,
        id: ConnectionId,
        Farewell(close): Farewell,
        out: &mut Output,
    ) {
        let reason = close.reason();
        if reason == CloseReason::Timeout {
            self.notices.clear();
        }
        self.notify(notice::Kind::Close(close));
        self.send(now, id, None, out);
        out.actions.push(Action::Close { connection: id, reason });
    }
}

impl Output {
    pub fn drain_into(&mut self, out: &mut Vec<Action>) {
        let mut buffer = Bytes::copy_from_slice(&self.buffer);
        let writes = self.actions.iter_mut().filter_map(|action| match action {
            Action::Write { bytes, .. } => Some(bytes),
            _ => None,
        });
        for (bytes, length) in writes.zip(self.lengths.drain(..)) {
            *bytes = buffer.split_to(length);
        }
        self.buffer.clear();
        out.append(&mut self.actions);
    }
}

/// Writes the field `update` of a message, with `records` as its `entities`. The generated code
/// would need them in a buffer of their own.
fn write_update(update: &v1::Update, records: &[u8], out: &mut Vec<u8>) {
    let open = |field, length: usize, out: &mut Vec<u8>| {
        encode_key(field, WireType::LengthDelimited, out);
        encode_varint(length as u64, out);
    };
    let entities = match records.len() {
        0 => 0,
        length => 1 + encoded_len_varint(length as u64) + length,
    };
    open(UPDATE, update.encoded_len() + entities, out);
    update.encode_raw(out);
    if entities > 0 {
        open(ENTITIES, records.len(), out);
        out.extend_from_slice(records);
    }
}

impl Farewell {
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
}

//! One open connection: what waits to go out on it, and how fast its client may talk.

use bytes::{Bytes, BytesMut};
use gamegrid_contract::Micros;
use gamegrid_proto::client::v1::{self, notice};
use prost::Message;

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

/// Collects actions. Messages are cut from one buffer, so that most cost no allocation.
#[derive(Debug, Default)]
pub struct Output {
    pub actions: Vec<Action>,
    pub counters: Counters,
    buffer: BytesMut,
}

/// Why a connection is closed.
#[derive(Debug)]
pub struct Farewell(pub v1::Close);

/// A client is sent nothing while this many times `acknowledge_every` messages are under way.
const WINDOW_ACKNOWLEDGEMENTS: u64 = 2;
const BUFFER_BYTES: usize = 64 * 1024;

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

    /// Sends the waiting notices and pong, with `update` if there is one.
    pub fn send(
        &mut self,
        now: Micros,
        id: ConnectionId,
        update: Option<v1::Update>,
        out: &mut Output,
    ) {
        let pong = self.ping.take().map(|(ping, at)| v1::Pong {
            ping,
            held_micros: (now - at).try_into().unwrap_or(u32::MAX),
        });
        let message =
            v1::ServerMessage { update, notices: std::mem::take(&mut self.notices), pong };
        if self.sent == self.acknowledged {
            self.progress_at = now;
        }
        (self.sent, self.sent_at, self.notice_bytes) = (self.sent + 1, now, 0);
        let bytes = out.cut(message.encoded_len(), |buffer| message.encode_raw(buffer));
        out.counters.sent_messages += 1;
        out.counters.sent_bytes += bytes.len() as u64;
        out.actions.push(Action::Write { connection: id, bytes });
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
    pub fn cut(&mut self, length: usize, write: impl FnOnce(&mut BytesMut)) -> Bytes {
        if self.buffer.capacity() < length {
            self.buffer = BytesMut::with_capacity(length.max(BUFFER_BYTES));
        }
        write(&mut self.buffer);
        self.buffer.split().freeze()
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

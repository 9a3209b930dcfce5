//! What the machine has decided since the last poll.

use std::{collections::VecDeque, mem};

use bytes::Bytes;
use gamegrid_contract::{
    Micros,
    feed::FromGateway,
    layout::{GatewayId, ZoneId},
    peer::Parcel,
};

use super::{Action, ConnectionId};

/// Collects actions. Messages share one buffer, so that most cost no allocation.
#[derive(Debug)]
pub struct Output {
    pub counters: Counters,
    pub wake_at: Micros,
    /// When the next [batch](super::batches) to zones may leave.
    pub batch_at: Micros,
    /// The connections that are due an echo of their last datagrams, and when.
    pub echoes: VecDeque<(Micros, ConnectionId)>,
    pub gateway: GatewayId,
    /// The writes among them have no bytes yet.
    actions: Vec<Action>,
    buffer: Vec<u8>,
    /// The buffer of the last poll, which is used again if its writes are done by the next.
    lent: Bytes,
    /// Of the message of each write.
    lengths: Vec<usize>,
}

/// Since the gateway started.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counters {
    pub logins: u64,
    pub resumes: u64,
    /// Moves to this region, and those away from it that were asked for in vain.
    pub moves: u64,
    pub failed_moves: u64,
    pub datagrams: u64,
    /// Datagrams that clients reported missing, the reports that did, and the tracks sent again for them.
    pub lost_datagrams: u64,
    pub nacks: u64,
    pub repaired_tracks: u64,
    pub inputs: u64,
    pub updates: u64,
    pub sent_messages: u64,
    pub sent_bytes: u64,
    pub received_bytes: u64,
    /// Times that a byte budget put a record off to a later update.
    pub deferred_records: u64,
    /// Feeds that came out of order.
    pub missed_feeds: u64,
    /// Times that a client was told that it may have missed publications.
    pub publication_gaps: u64,
}

impl Output {
    pub fn new(gateway: GatewayId) -> Self {
        Self {
            counters: Counters::default(),
            wake_at: 0,
            batch_at: 0,
            echoes: VecDeque::new(),
            gateway,
            actions: Vec::new(),
            buffer: Vec::new(),
            lent: Bytes::new(),
            lengths: Vec::new(),
        }
    }

    pub fn wake_by(&mut self, time: Micros) {
        self.wake_at = self.wake_at.min(time);
    }

    /// For every action but a [write](Self::write) and a [datagram](Self::datagram).
    pub fn push(&mut self, action: Action) {
        debug_assert!(!matches!(action, Action::Write { .. } | Action::Datagram { .. }));
        self.actions.push(action);
    }

    pub fn send(&mut self, to: ZoneId, message: FromGateway) {
        self.push(Action::Send(Parcel::Gateway { from: self.gateway, to, message }));
    }

    /// Sends a client the message that `encode` appends.
    #[inline]
    pub fn write(&mut self, connection: ConnectionId, encode: impl FnOnce(&mut Vec<u8>)) {
        self.fill(Action::Write { connection, bytes: Bytes::new() }, encode);
    }

    pub fn datagram(&mut self, connection: ConnectionId, encode: impl FnOnce(&mut Vec<u8>)) {
        self.counters.datagrams += 1;
        self.fill(Action::Datagram { connection, bytes: Bytes::new() }, encode);
    }

    #[inline]
    fn fill(&mut self, action: Action, encode: impl FnOnce(&mut Vec<u8>)) {
        let start = self.buffer.len();
        encode(&mut self.buffer);
        let length = self.buffer.len() - start;
        self.counters.sent_messages += 1;
        self.counters.sent_bytes += length as u64;
        self.lengths.push(length);
        self.actions.push(action);
    }

    pub fn drain_into(&mut self, out: &mut Vec<Action>) {
        if self.lengths.is_empty() {
            return out.append(&mut self.actions);
        }
        let spare = mem::take(&mut self.lent).try_into_mut().map(Vec::from).unwrap_or_default();
        self.lent = mem::replace(&mut self.buffer, spare).into();
        let mut buffer = self.lent.clone();
        let writes = self.actions.iter_mut().filter_map(|action| match action {
            Action::Write { bytes, .. } | Action::Datagram { bytes, .. } => Some(bytes),
            _ => None,
        });
        for (bytes, length) in writes.zip(self.lengths.drain(..)) {
            *bytes = buffer.split_to(length);
        }
        self.buffer.clear();
        out.append(&mut self.actions);
    }
}

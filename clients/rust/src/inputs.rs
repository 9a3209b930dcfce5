//! Keeps each input until the world has both applied and committed it.

use std::collections::VecDeque;

use bytes::Bytes;
use gamegrid_proto::client::v1::{Input, Limits};
use prost::Message;

use crate::Error;

/// The ticks that an input names. The default names none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Timing {
    /// The tick that it is meant for, or 0 for as soon as possible.
    pub tick: u64,
    /// The tick that the player was looking at, or 0.
    pub seen_tick: u64,
}

#[derive(Debug, Default)]
pub(crate) struct Inputs {
    /// Consecutive, and ending with `last`.
    kept: VecDeque<Input>,
    pub last: u64,
    pub committed: u64,
    pub applied: u64,
    /// The last one of earlier logins. On the wire, each login counts from 1.
    base: u64,
    /// The last one that went out on this connection's stream, or need not.
    sent: u64,
    /// The last one that the gateway has said that it has, on a connection with datagrams.
    arrived: Option<u64>,
}

/// What an input's numbers and framing can add to its payload.
const OVERHEAD_BYTES: usize = 64;
const STAMP_AND_FRAME_BYTES: usize = 9;

impl Inputs {
    pub fn push(
        &mut self,
        kind: u32,
        payload: Bytes,
        timing: Timing,
        limits: &Limits,
    ) -> Result<u64, Error> {
        if payload.len() > limits.max_input_bytes as usize {
            return Err(Error::InputTooLarge(limits.max_input_bytes as usize));
        }
        if self.kept.len() >= limits.max_pending_inputs as usize {
            return Err(Error::Backlog);
        }
        self.last += 1;
        let Timing { tick, seen_tick } = timing;
        self.kept.push_back(Input {
            seq: self.last,
            payload,
            tick,
            seen_tick,
            kind,
            sent_millis: 0,
        });
        Ok(self.last)
    }

    pub fn acknowledge(&mut self, applied: Option<u64>, committed: u64) {
        self.committed = self.committed.max(self.base.saturating_add(committed).min(self.last));
        self.applied = applied.map_or(self.applied, |seq| self.base.saturating_add(seq));
        let done = self.committed.min(self.applied);
        while self.kept.pop_front_if(|input| input.seq <= done).is_some() {}
    }

    /// The login has ended. Drops all inputs, and returns how many were not committed.
    pub fn expire(&mut self) -> u64 {
        let (last, lost) = (self.last, self.last - self.committed);
        let kept = VecDeque::new();
        *self = Self {
            kept,
            last,
            committed: last,
            applied: last,
            base: last,
            sent: last,
            arrived: None,
        };
        lost
    }

    /// Makes every uncommitted input go out again.
    pub fn rewind(&mut self) {
        (self.sent, self.arrived) = (self.committed, None);
    }

    /// Takes a datagram's `last_input`, after its `committed`. Returns the last that it is known to have.
    pub fn note_arrival(&mut self, last_input: u64) -> u64 {
        if last_input != 0 {
            self.arrived = Some(self.base.saturating_add(last_input).min(self.last));
        }
        let acknowledged = self.arrived.unwrap_or(0).max(self.committed);
        self.sent = self.sent.max(acknowledged);
        acknowledged
    }

    /// Whether the unsent ones can go in a datagram with so many bytes for them. The first input that
    /// a gateway gets sets where it counts from, so none may overtake the stream before that.
    pub fn fit_datagram(&self, room: usize) -> bool {
        let unsent = self.kept.iter().filter(|input| input.seq > self.sent);
        let bytes: usize = unsent.map(|input| input.encoded_len() + STAMP_AND_FRAME_BYTES).sum();
        bytes <= room && (self.arrived.is_some() || self.sent <= self.committed)
    }

    /// All that are unsent, which stay so until the gateway says that it has them.
    pub fn copy_unsent(&mut self, stamp: u32) -> Vec<Input> {
        let unsent = self.kept.iter_mut().filter(|input| input.seq > self.sent);
        unsent.map(|input| on_wire(input, self.base, stamp)).collect()
    }

    pub fn all_sent(&self) -> bool {
        self.sent == self.last
    }

    /// The next inputs to send: as many as fit in a message, and at least one if there is one.
    pub fn take_unsent(&mut self, limits: &Limits, stamp: u32) -> Vec<Input> {
        let mut batch = Vec::new();
        let mut bytes = OVERHEAD_BYTES;
        for input in self.kept.iter_mut().filter(|input| input.seq > self.sent) {
            bytes += input.payload.len() + OVERHEAD_BYTES;
            if bytes > limits.max_message_bytes as usize && !batch.is_empty() {
                break;
            }
            batch.push(on_wire(input, self.base, stamp));
        }
        self.sent = batch.last().map_or(self.last, |input| self.base + input.seq);
        batch
    }

    pub fn unapplied(&self) -> impl Iterator<Item = &Input> {
        self.kept.iter().filter(|input| input.seq > self.applied)
    }
}

/// One that names no tick keeps the first `stamp` that it is given.
fn on_wire(input: &mut Input, base: u64, stamp: u32) -> Input {
    if input.tick == 0 && input.sent_millis == 0 {
        input.sent_millis = stamp;
    }
    Input { seq: input.seq - base, ..input.clone() }
}

//! The datagrams of one connection: which tracks they carry, and what is sent again.
//!
//! No datagram is kept. Each handle has only its newest track, and the numbers of the last two
//! datagrams that carried it. A NACK for both makes the track due again. So a track that has been
//! replaced, or whose entity has left, cannot be sent again.
//!
//! A NACK takes a round trip. So on a path that has just lost a datagram, each update is followed
//! by an *echo* with the same tracks.

use std::collections::VecDeque;

use gamegrid_contract::Micros;
use gamegrid_proto::client::{
    datagrams::{Chain, Entry, MAX_BYTES, Receipt},
    v1,
};
use prost::Message;

use super::{ConnectionId, close::Close, output::Output};
use crate::sight::{ENTRY_BYTES, NEAREST, OWN_HANDLE, TrackChange};

#[derive(Debug)]
pub struct Datagrams {
    /// When the client last reported a datagram that it had not reported before.
    pub heard_at: Micros,
    /// All of the last one but its tracks.
    head: v1::ServerDatagram,
    sent_at: Micros,
    /// The client has reported on the datagrams through this one.
    reported: u64,
    /// Updates have an echo until then.
    lossy_until: Micros,
    /// By handle.
    held: Vec<Held>,
    /// The handles for the next datagram: those that an update has changed, and then those of its echo.
    due: Vec<u16>,
    lost: VecDeque<u16>,
    /// For the tracks of one datagram.
    buffer: Vec<u8>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Held {
    entry: Entry,
    is_in_view: bool,
    /// The later one first. 0 is none.
    sent_in: [u64; 2],
    /// Its last datagrams are lost.
    is_lost: bool,
    /// It is in `lost`, which thus has no handle twice.
    is_listed: bool,
}

/// The rest of a datagram is for its head.
const MAX_TRACK_BYTES: usize = MAX_BYTES - 80;
const MAX_ENTRY_BYTES: usize = 52;
/// About a datagram's worth. It bounds the repairs of an update, and its echo.
const MAX_EXTRAS: usize = MAX_TRACK_BYTES / ENTRY_BYTES;
const LOSSY_MICROS: Micros = 10_000_000;
/// A client takes 800 ms of silence for a dead path.
const HEARTBEAT_MICROS: Micros = 100_000;

impl Datagrams {
    pub fn new(now: Micros) -> Self {
        Self {
            heard_at: now,
            head: v1::ServerDatagram::default(),
            sent_at: now,
            reported: 0,
            lossy_until: 0,
            held: Vec::new(),
            due: Vec::new(),
            lost: VecDeque::new(),
            buffer: Vec::new(),
        }
    }

    /// Returns the `applied` for the stream, which has it only with a track of the player's own.
    pub fn note_update(
        &mut self,
        update: &v1::Update,
        tracks: &[(u16, TrackChange)],
    ) -> Option<u64> {
        self.due.clear();
        self.head.tick = update.tick;
        self.head.applied = update.applied.unwrap_or(self.head.applied);
        self.head.committed = update.committed.max(self.head.committed);
        for &(handle, change) in tracks {
            self.held.resize(self.held.len().max(usize::from(handle) + 1), Held::default());
            let held = &mut self.held[usize::from(handle)];
            (held.sent_in, held.is_lost) = ([0; 2], false);
            held.is_in_view = !matches!(change, TrackChange::Left);
            if let TrackChange::InRecord(track, heading) | TrackChange::Loose(track, heading) =
                change
            {
                let is_loose = matches!(change, TrackChange::Loose(..));
                let generation = held.entry.generation.wrapping_add((!is_loose).into());
                held.entry = Entry { handle: handle.into(), generation, track, heading };
                self.due.extend((is_loose && handle != OWN_HANDLE).then_some(handle));
            }
        }
        let is_own =
            |it: &(u16, TrackChange)| matches!(it, (OWN_HANDLE, TrackChange::InRecord(..)));
        tracks.iter().any(is_own).then_some(self.head.applied)
    }

    pub fn note_last_input(&mut self, seq: u64) {
        self.head.last_input = seq;
    }

    pub fn note_receipt(
        &mut self,
        now: Micros,
        receipt: Receipt,
        out: &mut Output,
    ) -> Result<(), Close> {
        if receipt.latest > self.head.number {
            return Err(Close::malformed("`latest` names a datagram that was never sent"));
        } else if receipt.latest <= self.reported {
            return Ok(());
        }
        let news = std::mem::replace(&mut self.reported, receipt.latest) + 1..receipt.latest;
        self.heard_at = now;
        if news.clone().all(|number| receipt.has(number)) {
            return Ok(());
        }
        // The first ones can overtake the welcome, and the client then ignores them.
        let counted = news.clone().skip_while(|number| news.start == 1 && !receipt.has(*number));
        let losses = counted.filter(|number| !receipt.has(*number)).count() as u64;
        if losses > 0 {
            self.lossy_until = now + LOSSY_MICROS;
            out.counters.nacks += 1;
            out.counters.lost_datagrams += losses;
        }
        for (handle, held) in (0..).zip(&mut self.held) {
            let has_come = held.sent_in.iter().any(|&number| number != 0 && receipt.has(number));
            if news.contains(&held.sent_in[0]) && !has_come {
                held.is_lost = true;
                self.lost.extend((!std::mem::replace(&mut held.is_listed, true)).then_some(handle));
            }
        }
        Ok(())
    }

    pub fn is_heartbeat_due(&self, now: Micros) -> bool {
        self.sent_at + HEARTBEAT_MICROS <= now
    }

    /// Sends what is due, and some of what is lost. Returns about the bytes of the latter.
    pub fn send(
        &mut self,
        now: Micros,
        to: ConnectionId,
        pong: Option<v1::Pong>,
        out: &mut Output,
    ) -> usize {
        (self.sent_at, self.head.pong) = (now, pong);
        let mut chain = self.begin();
        for index in 0..self.due.len() {
            self.add(self.due[index], &mut chain, to, out);
        }
        let mut repairs = 0;
        while repairs < MAX_EXTRAS
            && let Some(handle) = self.lost.pop_front()
        {
            let held = &mut self.held[usize::from(handle)];
            held.is_listed = false;
            if held.is_lost {
                self.add(handle, &mut chain, to, out);
                self.due.push(handle);
                repairs += 1;
            }
        }
        self.finish(to, out);
        out.counters.repaired_tracks += repairs as u64;
        repairs * ENTRY_BYTES
    }

    /// Keeps the tracks that were just sent for an echo, if the path needs one, and returns about its
    /// bytes. When bytes are short the nearest entities go first, and those are always in it.
    pub fn plan_echo(&mut self, now: Micros, spare_bytes: usize) -> Option<usize> {
        self.due.truncate((spare_bytes / ENTRY_BYTES).clamp(NEAREST, MAX_EXTRAS));
        let bytes = (now < self.lossy_until).then_some(self.due.len() * ENTRY_BYTES);
        if bytes.is_none() {
            self.forget_due();
        }
        bytes
    }

    pub fn forget_due(&mut self) {
        self.due.clear();
    }

    /// The player's own track is in every datagram, as prediction needs the one that fits `applied`.
    fn begin(&mut self) -> Chain {
        self.head.number += 1;
        let mut chain = Chain::new(self.head.tick);
        if let Some(own) = self.held.get(usize::from(OWN_HANDLE)).filter(|own| own.is_in_view) {
            chain.write(&own.entry, &mut self.buffer);
        }
        chain
    }

    fn add(&mut self, handle: u16, chain: &mut Chain, to: ConnectionId, out: &mut Output) {
        if self.buffer.len() + MAX_ENTRY_BYTES > MAX_TRACK_BYTES {
            self.finish(to, out);
            *chain = self.begin();
        }
        let held = &mut self.held[usize::from(handle)];
        chain.write(&held.entry, &mut self.buffer);
        (held.sent_in, held.is_lost) = ([self.head.number, held.sent_in[0]], false);
    }

    fn finish(&mut self, to: ConnectionId, out: &mut Output) {
        out.datagram(to, |bytes| {
            self.head.encode_raw(bytes);
            super::channel::write_field(TRACKS, &self.buffer, bytes);
        });
        self.head.pong = None;
        self.buffer.clear();
    }
}

/// The field number of `ServerDatagram.tracks`.
const TRACKS: u32 = 6;

//! The exchange of frames with each neighbor, over a network that may lose or reorder anything.
//!
//! A frame is *final* once the receiver holds it and a commit mark that names its hash. A
//! receiver that is stuck says what it holds, and the sender makes up the difference. That one
//! rule also feeds a zone that was restored on another node.

use std::{collections::BTreeMap, ops::Range};

use bytes::Bytes;
use gamegrid_contract::{
    Micros,
    layout::ZoneId,
    peer::{Parcel, PeerMessage},
};
use gamegrid_world::{Tick, digest};

use crate::Action;

pub struct Links {
    me: ZoneId,
    /// The incarnation, and a count of the frames that it has sent.
    revision: (u64, u64),
    links: BTreeMap<ZoneId, Link>,
    /// Committed ticks of which the neighbors have not been told.
    unmarked: Option<Range<Tick>>,
}

#[derive(Default)]
struct Link {
    /// From the floor on.
    sent: BTreeMap<Tick, Sent>,
    /// From the committed tick on.
    received: BTreeMap<Tick, Received>,
    /// An unanswered request of the neighbor's. A newer one replaces it.
    asked: Option<(Tick, Vec<u64>)>,
}

struct Sent {
    hash: u64,
    revision: (u64, u64),
    bytes: Bytes,
}

#[derive(Default)]
struct Received {
    /// 0 if no frame is held.
    hash: u64,
    revision: (u64, u64),
    mark: Option<u64>,
    /// The frame, until the timeline takes it.
    unread: Option<Bytes>,
}

/// How far past its committed tick a zone keeps what it gets, and how much one request fetches.
const MAX_TICKS_AHEAD: Tick = 1_024;

impl Links {
    pub fn new(me: ZoneId, incarnation: u64) -> Self {
        Self { me, revision: (incarnation, 0), links: BTreeMap::new(), unmarked: None }
    }

    /// Takes a message in. The sender may be a zone of which this one has not heard yet.
    pub fn receive(&mut self, from: ZoneId, message: PeerMessage, committed: Tick) {
        let link = self.links.entry(from).or_default();
        let wanted = committed..committed + MAX_TICKS_AHEAD;
        match message {
            PeerMessage::Frame { tick, revision, bytes } if wanted.contains(&tick) => {
                let (received, hash) = (link.received.entry(tick).or_default(), hash_of(&bytes));
                if !received.is_final()
                    && (revision > received.revision || received.mark == Some(hash))
                {
                    received.revision = revision;
                    if received.hash != hash {
                        (received.hash, received.unread) = (hash, Some(bytes));
                    }
                }
            }
            PeerMessage::Frame { .. } => {}
            PeerMessage::Commit { first, hashes } => {
                for (tick, hash) in (first..).zip(hashes).filter(|(tick, _)| wanted.contains(tick))
                {
                    let received = link.received.entry(tick).or_default();
                    if !received.is_final() {
                        received.mark = Some(hash);
                    }
                }
            }
            PeerMessage::Resend { first, held } => link.asked = Some((first, held)),
        }
    }

    /// Takes the frames from `zone` for `ticks` that are new or revised.
    pub fn unread(&mut self, zone: ZoneId, ticks: Range<Tick>) -> Vec<(Tick, Bytes)> {
        let Some(link) = self.links.get_mut(&zone).filter(|_| !ticks.is_empty()) else {
            return Vec::new();
        };
        link.received
            .range_mut(ticks)
            .filter_map(|(&tick, each)| Some((tick, each.unread.take()?)))
            .collect()
    }

    /// Forgets a frame that could not be used.
    pub fn reject(&mut self, zone: ZoneId, tick: Tick) {
        self.links.entry(zone).or_default().received.remove(&tick);
    }

    pub fn is_final(&self, zone: ZoneId, tick: Tick) -> bool {
        self.links
            .get(&zone)
            .and_then(|link| link.received.get(&tick))
            .is_some_and(Received::is_final)
    }

    /// Sends a frame unless it equals the one that was sent. Returns `None` if it does, and
    /// otherwise whether it cancels an earlier one.
    pub fn send(
        &mut self,
        to: ZoneId,
        tick: Tick,
        bytes: Bytes,
        out: &mut Vec<Action>,
    ) -> Option<bool> {
        let (link, hash) = (self.links.entry(to).or_default(), hash_of(&bytes));
        if link.sent.get(&tick).is_some_and(|sent| sent.hash == hash) {
            return None;
        }
        self.revision.1 += 1;
        let sent = Sent { hash, revision: self.revision, bytes };
        out.push(parcel(self.me, to, sent.message(tick)));
        Some(link.sent.insert(tick, sent).is_some())
    }

    /// Notes that `ticks` are committed.
    pub fn mark(&mut self, ticks: Range<Tick>) {
        let unmarked = self.unmarked.get_or_insert(ticks.start..ticks.start);
        assert_eq!(unmarked.end, ticks.start, "ticks commit in order");
        unmarked.end = ticks.end;
    }

    /// Tells the neighbors of the ticks through `last` that are newly committed.
    pub fn send_marks(&mut self, last: Tick, out: &mut Vec<Action>) {
        let Some(unmarked) = self.unmarked.take_if(|ticks| ticks.start <= last) else { return };
        let ticks = unmarked.start..unmarked.end.min(last + 1);
        self.unmarked = Some(ticks.end..unmarked.end).filter(|rest| !rest.is_empty());
        for (&to, link) in &self.links {
            out.extend(link.marks(ticks.clone()).map(|marks| parcel(self.me, to, marks)));
        }
    }

    /// Asks `zone` for whatever is missing of its frames for `ticks`, if any is not final.
    pub fn ask(&self, zone: ZoneId, ticks: Range<Tick>, out: &mut Vec<Action>) {
        let Some(first) = ticks.into_iter().find(|&tick| !self.is_final(zone, tick)) else {
            return;
        };
        let mut held = Vec::new();
        for (&tick, received) in
            self.links.get(&zone).into_iter().flat_map(|link| link.received.range(first..))
        {
            held.resize((tick - first) as usize, 0);
            held.push(received.hash);
        }
        out.push(parcel(self.me, zone, PeerMessage::Resend { first, held }));
    }

    /// Answers the neighbors' requests, with marks through `last`.
    pub fn answer(&mut self, last: Tick, out: &mut Vec<Action>) {
        for (&to, link) in &mut self.links {
            let Some((first, held)) = link.asked.take() else { continue };
            let end = first.saturating_add(MAX_TICKS_AHEAD);
            out.extend(
                link.marks(first..end.min(last + 1)).map(|marks| parcel(self.me, to, marks)),
            );
            for (&tick, sent) in link.sent.range(first..end) {
                if held.get((tick - first) as usize) != Some(&sent.hash) {
                    out.push(parcel(self.me, to, sent.message(tick)));
                }
            }
        }
    }

    pub fn prune(&mut self, committed: Tick, floor: Tick) {
        self.links.retain(|_, link| {
            drop_before(&mut link.sent, floor);
            drop_before(&mut link.received, committed);
            !link.sent.is_empty() || !link.received.is_empty() || link.asked.is_some()
        });
    }
}

/// When a zone that is not committing asks its neighbors again: soon at first, then more slowly,
/// so that a large frame that is still on its way is not sent many times.
#[derive(Default)]
pub struct Retry {
    pub at: Micros,
    pause: Micros,
}

const FIRST_RETRY_MICROS: Micros = 100_000;
const SLOWEST_RETRY_MICROS: Micros = 500_000;

impl Retry {
    /// The zone made progress, and expects more by `expected`.
    pub fn reset(&mut self, expected: Micros) {
        *self = Self { at: expected + FIRST_RETRY_MICROS, pause: 0 };
    }

    pub fn is_due(&mut self, now: Micros) -> bool {
        if now < self.at {
            return false;
        }
        self.pause = (self.pause * 3 / 2).clamp(FIRST_RETRY_MICROS, SLOWEST_RETRY_MICROS);
        self.at = now + self.pause;
        true
    }
}

impl Link {
    fn marks(&self, ticks: Range<Tick>) -> Option<PeerMessage> {
        if ticks.is_empty() {
            return None;
        }
        let (&first, _) = self.sent.range(ticks.clone()).next()?;
        Some(PeerMessage::Commit {
            first,
            hashes: self.sent.range(ticks).map(|(_, sent)| sent.hash).collect(),
        })
    }
}

impl Sent {
    fn message(&self, tick: Tick) -> PeerMessage {
        PeerMessage::Frame { tick, revision: self.revision, bytes: self.bytes.clone() }
    }
}

impl Received {
    fn is_final(&self) -> bool {
        self.mark == Some(self.hash)
    }
}

fn hash_of(frame: &[u8]) -> u64 {
    digest::bytes(frame).max(1)
}

fn parcel(from: ZoneId, to: ZoneId, message: PeerMessage) -> Action {
    Action::Send(Parcel::Peer { from, to, message })
}

fn drop_before<T>(map: &mut BTreeMap<Tick, T>, tick: Tick) {
    while let Some(entry) = map.first_entry().filter(|entry| *entry.key() < tick) {
        entry.remove();
    }
}

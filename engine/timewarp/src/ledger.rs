//! The zone's appends: one in flight, and what waits for the next.

use std::mem;

use gamegrid_contract::{
    Micros,
    append::{Append, Birth, Checkpoint, Committed, Cursors, Passenger, Restore},
    layout::{Vote, ZoneId},
    login::Verdict,
};
use gamegrid_world::{Pos, Tick, journal::TickJournal, telemetry::Telemetry};

use crate::interim::Interims;

pub struct Ledger {
    /// The journal through this tick can no longer change.
    pub sealed: Tick,
    /// The store holds the journal through this tick, and the zone has its arrivals.
    pub durable: Tick,
    /// The store holds, or will get, the hashes and outputs through this tick.
    pub written: Tick,
    /// The store has them through this tick.
    pub stored: Tick,
    pub floor: Tick,
    pub released: Tick,
    pub in_flight: bool,
    pub checkpoints: Vec<Checkpoint>,
    pub interims: Interims,
    pub births: Vec<Birth>,
    pub verdicts: Vec<Verdict>,
    pub cursors: Cursors,
    /// Of the ticks in the appends so far, until the driver takes it.
    pub appended_telemetry: Telemetry,
    telemetry: Telemetry,
    committed: Vec<Committed>,
    zone: ZoneId,
    pub incarnation: u64,
    seq: u64,
    last_vote: Option<Vote>,
    /// When to append even with nothing to seal: answers are how a zone hears from the store.
    idle_at: Micros,
}

/// What the zone has for an append.
pub struct Due {
    pub sealable: Tick,
    pub berths: Vec<(Passenger, Pos)>,
    pub progress: Tick,
    pub vote: Option<Vote>,
    pub known_change: u64,
    pub known_globals: Tick,
    /// The tick that is due, if the world's clock goes by this zone.
    pub clock: Option<Tick>,
    /// Neighbors wait for what is committed to be stored.
    pub is_awaited: bool,
    /// It waits for the decision on an update, which holds up all commits.
    pub is_deciding: bool,
}

impl Ledger {
    pub fn new(restore: &Restore) -> Self {
        Self {
            sealed: restore.sealed,
            durable: restore.sealed,
            written: restore.written,
            stored: restore.written,
            floor: restore.floor,
            released: restore.written,
            in_flight: false,
            checkpoints: Vec::new(),
            interims: Interims::default(),
            births: Vec::new(),
            verdicts: Vec::new(),
            cursors: Cursors::default(),
            appended_telemetry: Telemetry::default(),
            telemetry: Telemetry::default(),
            committed: Vec::new(),
            zone: restore.span.id,
            incarnation: restore.incarnation,
            seq: 0,
            last_vote: None,
            idle_at: 0,
        }
    }

    /// Queues a committed tick.
    pub fn write(&mut self, committed: Committed, telemetry: Telemetry) {
        assert_eq!(committed.tick, self.written + 1, "ticks are written in order");
        assert!(committed.tick <= self.durable, "a tick commits after its journal is durable");
        self.written = committed.tick;
        self.committed.push(committed);
        self.telemetry.append(telemetry);
    }

    /// The next append, if it is time for one.
    pub fn append(
        &mut self,
        now: Micros,
        tick_micros: u64,
        due: Due,
        journal_of: impl Fn(Tick) -> TickJournal,
    ) -> Option<Append> {
        let new_vote = due.vote.is_some() && due.vote != self.last_vote;
        let has_news = due.sealable > self.sealed || new_vote || due.is_awaited;
        if self.in_flight || (!has_news && now < self.idle_at) {
            return None;
        }
        let journal = (self.sealed + 1..=due.sealable).map(|tick| (tick, journal_of(tick)));
        let journal = journal.filter(|(_, journal)| !journal.is_empty()).collect();
        self.sealed = self.sealed.max(due.sealable);
        let pause = if due.is_deciding { tick_micros / 4 } else { tick_micros * 3 / 2 };
        (self.in_flight, self.last_vote, self.idle_at) = (true, due.vote, now + pause);
        self.seq += 1;
        self.appended_telemetry.append(mem::take(&mut self.telemetry));
        Some(Append {
            zone: self.zone,
            incarnation: self.incarnation,
            seq: self.seq,
            sealed: self.sealed,
            journal,
            progress: due.progress,
            committed: mem::take(&mut self.committed),
            checkpoints: mem::take(&mut self.checkpoints),
            interim: self.interims.take(),
            births: mem::take(&mut self.births),
            berths: due.berths,
            vote: due.vote,
            known_change: due.known_change,
            verdicts: mem::take(&mut self.verdicts),
            known_globals: due.known_globals,
            due: due.clock,
            cursors: self.cursors,
            mail_read: Vec::new(),
        })
    }

    pub fn answered(&mut self, floor: Tick, released: Tick) {
        assert!(self.in_flight, "each append is answered once");
        (self.in_flight, self.durable, self.released) = (false, self.sealed, released);
        self.stored = self.written - self.committed.len() as Tick;
        self.floor = self.floor.max(floor);
    }

    pub fn deadline(&self) -> Option<Micros> {
        (!self.in_flight).then_some(self.idle_at)
    }
}

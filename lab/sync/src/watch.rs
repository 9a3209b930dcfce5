//! Watches the zones of a run: what they send, append and count.

use std::{collections::BTreeMap, ops::Range};

use gamegrid_contract::{
    Micros,
    control::Counters,
    encode,
    feed::Feed,
    layout::ZoneId,
    peer::{Parcel, PeerMessage},
};
use gamegrid_lab_report::mean;
use gamegrid_sim::{cluster::Polled, plan::MILLI};
use gamegrid_timewarp::Action;
use gamegrid_world::{EntityId, Pos, Tick, collections::Map, journal::Item};

use crate::{
    game::{Meadow, TICK_MICROS},
    measure::{Measure, Score, percent},
    story::Showing,
};

/// A tick is on time if it starts no later than this after it is due.
const ON_TIME: Micros = 10 * MILLI;
/// The history is measured at every tick that is a multiple of this, as that takes a while.
const HISTORY_EVERY_TICKS: Tick = 7;

#[derive(Default)]
pub struct Watch {
    /// The time in which things count.
    pub measured: Range<Micros>,
    /// By player, number and tick, whether an input was journaled as dropped.
    pub journaled: Map<(EntityId, u64, Tick), bool>,
    pub showings: Vec<Showing>,
    /// When the zones first ran each tick.
    started: Map<Tick, Vec<Micros>>,
    zones: BTreeMap<ZoneId, Progress>,
    totals: Totals,
}

#[derive(Default)]
struct Progress {
    executed: Tick,
    committed: Tick,
    counters: Counters,
    /// What the zone has shown the gateway, by the number that its feeds use.
    shown: Map<u32, (EntityId, Pos)>,
}

#[derive(Default)]
struct Totals {
    ticks: usize,
    ticks_on_time: usize,
    rollbacks: u64,
    steps_redone: u64,
    border_bytes: usize,
    journal_bytes: usize,
    /// Samples of one zone's history: as it is, and as a copy of the zone for each tick would be.
    history_bytes: Vec<(f64, f64)>,
}

impl Watch {
    pub fn see(&mut self, Polled { now, id, zone, actions, anchor, .. }: Polled<'_, Meadow>) {
        let progress = self.zones.entry(id).or_default();
        let (counts, executed) = (self.measured.contains(&now), progress.executed);
        let mut uncounted = Totals::default();
        let totals = if counts { &mut self.totals } else { &mut uncounted };
        for action in actions {
            match action {
                Action::Send(Parcel::Peer { message, .. }) => {
                    totals.border_bytes += encode(message).len();
                    progress.follow(message);
                }
                Action::Send(Parcel::Feed { feed, .. }) => {
                    let showings = progress.read(feed);
                    self.showings.extend(showings.into_iter().filter(|_| counts));
                }
                Action::Append(append) => {
                    totals.journal_bytes += encode(&append.journal).len();
                    for (tick, journal) in &append.journal {
                        for offer in &journal.offers {
                            let (seq, dropped) = match offer.item {
                                Item::Input { seq, .. } => (seq, false),
                                Item::Dropped { seq, .. } => (seq, true),
                                Item::Mail(_) | Item::SetAside(_) | Item::Skip => continue,
                            };
                            self.journaled.entry((offer.to, seq, *tick)).or_insert(dropped);
                        }
                    }
                }
                _ => {}
            }
        }

        let before = std::mem::replace(&mut progress.counters, zone.counters());
        totals.rollbacks += progress.counters.rollbacks - before.rollbacks;
        totals.steps_redone += progress.counters.steps_redone - before.steps_redone;
        let tick = progress.executed;
        if tick > executed {
            self.started.entry(tick).or_default().push(now);
            let on_time = anchor.is_some_and(|it| now <= it.due(tick, TICK_MICROS) + ON_TIME);
            totals.ticks += 1;
            totals.ticks_on_time += usize::from(on_time);
            if counts && tick.is_multiple_of(HISTORY_EVERY_TICKS) {
                let size = zone.history_size();
                let copy = size.bytes as f64 / size.versions as f64 * size.entities as f64;
                let copies = (tick - progress.committed + 1) as f64;
                totals.history_bytes.push((size.bytes as f64, copy * copies));
            }
        }
    }

    /// When a tick was first run, on average over the zones.
    pub fn start_of(&self, tick: Tick) -> f64 {
        mean(self.started[&tick].iter().map(|&at| at as f64))
    }

    /// Whether a tick was first run in the measured time.
    pub fn counts(&self, tick: Tick) -> bool {
        self.started.get(&tick).is_some_and(|times| self.measured.contains(&times[0]))
    }

    pub fn score(&self) -> Score {
        let totals = &self.totals;
        let ticks_due = (self.measured.end - self.measured.start) / TICK_MICROS;
        Score::from([
            (Measure::WorldSpeed, totals.ticks as f64 / ZONES / ticks_due as f64),
            (Measure::TicksOnTime, percent(totals.ticks_on_time, totals.ticks)),
            (Measure::Rollbacks, totals.rollbacks as f64),
            (Measure::StepsRerun, totals.steps_redone as f64),
            (Measure::Bytes, totals.border_bytes as f64),
            (Measure::JournalBytes, totals.journal_bytes as f64),
            (Measure::HistoryBytes, ZONES * mean(totals.history_bytes.iter().map(|it| it.0))),
        ])
    }

    /// What the history would take if each zone kept a whole copy for each uncommitted tick.
    pub fn copied_history_bytes(&self) -> f64 {
        ZONES * mean(self.totals.history_bytes.iter().map(|it| it.1))
    }
}

const ZONES: f64 = 4.0;

impl Progress {
    fn read(&mut self, feed: &Feed) -> Vec<Showing> {
        let mut showings = Vec::new();
        for shown in &feed.shown {
            self.shown.insert(shown.number, (shown.id, shown.pos));
            showings.push((feed.tick, shown.id, shown.pos));
        }
        for moved in &feed.moved {
            let (id, pos) = self.shown.get_mut(&moved.number).expect("it was shown before");
            *pos = pos.offset(moved.dx, moved.dy);
            showings.push((feed.tick, *id, *pos));
        }
        showings
    }

    /// A zone sends a frame for each tick that it runs, and a mark for each that it commits.
    fn follow(&mut self, message: &PeerMessage) {
        match message {
            PeerMessage::Frame { tick, .. } => self.executed = self.executed.max(*tick),
            PeerMessage::Commit { first, hashes } => {
                self.committed = self.committed.max(first + hashes.len() as Tick - 1);
            }
            PeerMessage::Resend { .. } => {}
        }
    }
}

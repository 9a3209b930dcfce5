//! Zones that run no game: a test says what they append.

use bytes::Bytes;
use gamegrid_contract::{
    append::{Answer, Append, Checkpoint, Committed, Cursors},
    control::{Build, Order},
    layout::{Change, MemberId, Proposal, Span, Vote, ZoneId},
};
use gamegrid_store::{Appended, Store};
use gamegrid_world::{EntityId, Pos, Rect, Stored, Tick, entity::EntityRecord, output::Output};

use crate::game::build;

pub const WHOLE: Rect = Rect { x0: 0, y0: 0, x1: 32_768, y1: 32_768 };
pub const WEST: Rect = Rect { x1: 16_384, ..WHOLE };
pub const EAST: Rect = Rect { x0: 16_384, ..WHOLE };
pub const NOW: u64 = 1_000;

#[derive(Clone)]
pub struct Puppet<'a> {
    pub store: &'a dyn Store,
    /// The last append.
    pub last: Append,
    /// From the last answer.
    pub cursors: Cursors,
    written: Tick,
}

impl<'a> Puppet<'a> {
    pub fn restore(store: &'a dyn Store, id: u64, incarnation: u64) -> Self {
        let restore = store.restore(ZoneId(id), incarnation).unwrap();
        let last = Append {
            zone: ZoneId(id),
            incarnation,
            seq: 0,
            sealed: restore.sealed,
            journal: Vec::new(),
            progress: restore.floor.max(restore.span.born) - 1,
            committed: Vec::new(),
            checkpoints: Vec::new(),
            births: Vec::new(),
            berths: Vec::new(),
            vote: None,
            known_change: restore.known_change,
            verdicts: Vec::new(),
            known_globals: 0,
            due: None,
            cursors: Default::default(),
            mail_read: Vec::new(),
            interim: Default::default(),
        };
        Self { store, last, cursors: Cursors::default(), written: restore.written }
    }

    /// Goes on after this append, with its cursors, on a store that was opened anew.
    pub fn resume(store: &'a dyn Store, last: Append) -> Self {
        Self { store, cursors: last.cursors, written: last.progress, last }
    }

    /// The next append, with an empty record of each newly committed tick.
    pub fn draft(&self, sealed: Tick, progress: Tick) -> Append {
        let blank = |tick| Committed { tick, hash: 0, outputs: Vec::new() };
        let committed = (self.written + 1..=progress).map(blank).collect();
        let (journal, checkpoints, births, berths, vote, verdicts) = Default::default();
        let seq = self.last.seq + 1;
        Append {
            seq,
            sealed,
            progress,
            committed,
            journal,
            checkpoints,
            births,
            berths,
            vote,
            verdicts,
            cursors: self.cursors,
            mail_read: Vec::new(),
            interim: Default::default(),
            ..self.last
        }
    }

    pub fn send(&mut self, append: Append, unix_ms: u64) -> Answer {
        let answer = self.store.append(&append, unix_ms).unwrap();
        self.accept(append);
        self.cursors = answer.cursors;
        answer
    }

    pub fn accept(&mut self, append: Append) {
        self.written = self.written.max(append.progress);
        self.last = append;
    }

    pub fn append(&mut self, sealed: Tick, progress: Tick) -> Answer {
        self.send(self.draft(sealed, progress), NOW)
    }

    /// Seals one more tick, and commits the one before it with these outputs.
    pub fn step(&mut self, outputs: Vec<Output>) -> Answer {
        self.send(self.draft_step(outputs), NOW)
    }

    pub fn draft_step(&self, outputs: Vec<Output>) -> Append {
        let mut append = self.draft(self.last.sealed + 1, self.last.sealed);
        if !outputs.is_empty() {
            append.committed.last_mut().unwrap().outputs = outputs;
        }
        append
    }

    /// Commits through the tick before the checkpoint.
    pub fn checkpoint(&mut self, checkpoint: Checkpoint) -> Answer {
        let tick = checkpoint.tick - 1;
        let draft = self.draft(tick.max(self.last.sealed), tick);
        self.send(Append { checkpoints: vec![checkpoint], ..draft }, NOW)
    }

    pub fn vote(&mut self, vote: Vote) -> Answer {
        let draft = self.draft(self.last.sealed, self.last.progress);
        self.send(Append { vote: Some(vote), ..draft }, NOW)
    }
}

/// Writes an append of each zone in one call, which releases nothing.
pub fn send_together(zones: &mut [Puppet<'_>], appends: Vec<Append>) -> Vec<Appended> {
    let results = zones[0].store.append_each(&appends.iter().collect::<Vec<_>>(), NOW);
    let results: Vec<_> = results.into_iter().map(Result::unwrap).collect();
    for ((zone, append), appended) in zones.iter_mut().zip(appends).zip(&results) {
        zone.accept(append);
        zone.cursors = appended.answer.cursors;
    }
    results
}

/// Becomes the leader, and starts the world with one zone for each rectangle.
pub fn start<'a, const N: usize>(store: &'a dyn Store, rects: [Rect; N]) -> [Puppet<'a>; N] {
    start_build(store, rects, build())
}

pub fn start_build<'a, const N: usize>(
    store: &'a dyn Store,
    rects: [Rect; N],
    build: Build,
) -> [Puppet<'a>; N] {
    store.lead().unwrap();
    let proposal = proposal(store, store.overview().unwrap().floor, &[], &rects);
    let first = proposal.change.created[0].id.0;
    order(store, Order::Start { proposal, build, relocations: Vec::new() });
    std::array::from_fn(|index| Puppet::restore(store, first + index as u64, 1))
}

/// The next change. Its participants are the zones that it retires and creates.
pub fn proposal(store: &dyn Store, tick: Tick, retired: &[u64], rects: &[Rect]) -> Proposal {
    let overview = store.overview().unwrap();
    let id = overview.latest_change.map_or(1, |change| change.id + 1);
    let span = |(id, &rect)| Span { id: ZoneId(id), rect, born: tick, until: None };
    let created: Vec<_> = (overview.next_zone.0..).zip(rects).map(span).collect();
    let retired: Vec<_> = retired.iter().copied().map(ZoneId).collect();
    let participants = retired.iter().copied().chain(created.iter().map(|span| span.id)).collect();
    Proposal {
        nodes: vec![MemberId(7); created.len()],
        tree: Bytes::from(format!("tree {id}")),
        splits: u64::from(retired.len() == 1 && created.len() == 2),
        merges: 0,
        change: Change { id, tick, retired, created, participants, decision: None },
    }
}

pub fn order(store: &dyn Store, order: Order) {
    store.order(store.overview().unwrap().term, &order, NOW).unwrap();
}

pub fn assign(store: &dyn Store, zone: u64, incarnation: u64) {
    order(store, Order::Assign { zone: ZoneId(zone), incarnation, node: MemberId(8) });
}

pub fn stored(value: u32) -> Stored {
    Stored::encode(1, &value).unwrap()
}

pub fn id(number: u8) -> EntityId {
    EntityId::from_bytes([number; 16])
}

/// A checkpoint of entities given by number and x.
pub fn checkpoint(tick: Tick, full: bool, entities: &[(u8, i32)], removed: &[u8]) -> Checkpoint {
    let record = |&(number, x): &(u8, i32)| EntityRecord {
        id: id(number),
        pos: Pos::new(x, 0),
        state: stored(0),
        wake: 0,
        fresh: false,
        keyed: None,
        messages: Vec::new(),
        mail: Vec::new(),
        transform: None,
    };
    let (entities, removed) = (entities.iter().map(record), removed.iter().copied().map(id));
    Checkpoint {
        tick,
        full,
        entities: entities.collect(),
        removed: removed.collect(),
        messages: vec![],
    }
}

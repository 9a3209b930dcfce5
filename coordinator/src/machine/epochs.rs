//! Whether the store is still the one that the world has run on, and what to do if it is not.
//!
//! A store on another server takes no writes until the leader begins a new epoch, which is safe
//! whatever was lost. What is left to decide is whether logins may stand: a client that was told
//! of a commit which the store has lost could never go on. They end if any role has known more than
//! the store has. They also end if the database is another, and a member that would know is gone.

use std::collections::{BTreeMap, BTreeSet};

use gamegrid_contract::{
    Micros,
    control::{NextEpoch, Overview},
    epoch::{Epoch, Marks, Server, StoreId, Witness},
    layout::MemberId,
};
use gamegrid_world::Tick;

use super::{
    Halt,
    events::{EventKind, Events},
    members::Members,
};

pub(super) struct Epochs {
    term: u64,
    /// The term's.
    epoch: Epoch,
    /// What this leader has read itself.
    own: Witness,
    latest_change: u64,
    /// The members' word since the last refresh began. It may be newer than that one's overview.
    heard: BTreeMap<MemberId, Witness>,
    /// Their word from before.
    due: BTreeMap<MemberId, Witness>,
    inquiry: Option<Inquiry>,
}

/// The store is not the epoch's.
struct Inquiry {
    since: Micros,
    /// As it would be ordered, but for `ends_logins`.
    next: NextEpoch,
    is_same_database: bool,
    /// The members that hold zones, or else logins.
    needed: BTreeSet<MemberId>,
    /// Those that have read this server.
    heard: BTreeSet<MemberId>,
    is_ordered: bool,
}

/// How long members may take to read a new server.
const INQUIRY_MICROS: Micros = 5_000_000;

impl Epochs {
    pub fn new(term: u64, epoch: Epoch) -> Self {
        let marks = Marks { epoch: epoch.number, term, ..Marks::default() };
        let own = Witness { store: epoch.store, marks, sealed: Vec::new() };
        let (heard, due) = Default::default();
        Self { term, epoch, own, latest_change: 0, heard, due, inquiry: None }
    }

    pub fn current(&self) -> Epoch {
        self.epoch
    }

    /// The store as this leader last read it.
    pub fn store(&self) -> StoreId {
        self.own.store
    }

    pub fn is_in_doubt(&self) -> bool {
        self.inquiry.is_some()
    }

    pub fn hear(&mut self, member: MemberId, witness: Witness) {
        self.heard.insert(member, witness);
    }

    pub fn begin_refresh(&mut self) {
        self.due.append(&mut self.heard);
    }

    /// Says why the term ends, if it does.
    pub fn judge(
        &mut self,
        now: Micros,
        overview: &Overview,
        events: &mut Events,
    ) -> Result<(), Halt> {
        let (world, server) = (overview.epoch.store.world, overview.server);
        if world != self.epoch.store.world {
            return Err(Halt::Refused(format!(
                "the store held the world {}, and now holds another\n\
                 help: check where --store leads, and start the roles again",
                self.epoch.store.world
            )));
        }
        let has_ordered = self.inquiry.as_ref().is_some_and(|it| it.is_ordered);
        if overview.epoch.number > self.epoch.number && has_ordered {
            return Err(Halt::NewEpoch);
        } else if overview.term > self.term {
            return Err(Halt::Deposed);
        }

        self.own.store.server = server;
        let mut due = std::mem::take(&mut self.due);
        due.retain(|_, witness| witness.store == self.own.store);
        let ahead = || due.values().chain([&self.own]).filter(|it| has_lost(overview, it));
        let has_lost_change = overview.latest_change_id() < self.latest_change;
        let lost_through =
            ahead().chain(has_lost_change.then_some(&self.own)).map(furthest_tick).max();
        let above = ahead().map(|it| it.marks.term.max(it.marks.epoch)).max().unwrap_or(0);
        if lost_through.is_none() && server == overview.epoch.store.server && !self.is_in_doubt() {
            self.own.marks = overview.marks();
            self.latest_change = overview.latest_change_id();
            let begun = overview.zones.iter().filter(|row| row.sealed >= row.placement.span.born);
            self.own.sealed = begun.map(|row| (row.placement.span.id, row.sealed)).collect();
            return Ok(());
        }

        let earlier = self.inquiry.take();
        if earlier.is_none() {
            let text = "the store was restarted, replaced or restored: checking what it has";
            events.push(EventKind::Warning, text.into());
        }
        let next = NextEpoch {
            after: overview.epoch.number,
            server,
            above: earlier.as_ref().map_or(0, |it| it.next.above).max(above),
            ends_logins: false,
            lost_through: earlier.as_ref().and_then(|it| it.next.lost_through).max(lost_through),
        };
        let mut inquiry = match earlier.filter(|it| it.next.server == server) {
            Some(inquiry) => Inquiry { next, ..inquiry },
            None => Inquiry::new(now, next, overview, has_ordered),
        };
        inquiry.heard.extend(due.keys());
        self.inquiry = Some(inquiry);
        Ok(())
    }

    /// The next epoch, once there is nothing more to learn.
    pub fn conclude(&mut self, now: Micros, members: &Members) -> Option<NextEpoch> {
        let inquiry = self.inquiry.as_mut()?;
        // A gateway may hold only logins that the store has lost, and then the store cannot name it.
        let has_all = !members.in_roll_call()
            && members.alive().all(|(member, _)| inquiry.heard.contains(&member));
        let has_lost = inquiry.next.lost_through.is_some();
        let waits = !has_lost && now < inquiry.since + INQUIRY_MICROS;
        if waits && !has_all {
            return None;
        }
        inquiry.is_ordered = true;
        let is_unsure = !inquiry.is_same_database && !inquiry.needed.is_subset(&inquiry.heard);
        Some(NextEpoch { ends_logins: has_lost || is_unsure, ..inquiry.next })
    }
}

impl Inquiry {
    fn new(since: Micros, next: NextEpoch, overview: &Overview, is_ordered: bool) -> Self {
        let Server { database, .. } = overview.epoch.store.server;
        let mut needed: BTreeSet<_> = overview.zones.iter().map(|it| it.placement.node).collect();
        if needed.is_empty() {
            needed.extend(&overview.gateways);
        }
        let is_same_database = database == next.server.database;
        Self { since, next, is_same_database, needed, heard: BTreeSet::new(), is_ordered }
    }
}

/// The overview must have been read after the witness spoke.
fn has_lost(overview: &Overview, witness: &Witness) -> bool {
    let lacks = |&(zone, sealed): &(_, Tick)| {
        let row = overview.zones.binary_search_by_key(&zone, |row| row.placement.span.id);
        zone >= overview.next_zone || row.is_ok_and(|row| overview.zones[row].sealed < sealed)
    };
    overview.marks().are_behind(witness.marks)
        || witness.marks.epoch == overview.epoch.number && witness.sealed.iter().any(lacks)
}

fn furthest_tick(witness: &Witness) -> Tick {
    witness.sealed.iter().map(|&(_, sealed)| sealed).fold(witness.marks.released, Tick::max)
}

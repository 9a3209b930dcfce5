//! What the store holds outside the world at one instant, as a few words for each item.

use std::collections::{BTreeMap, BTreeSet};

use gamegrid_world::{
    CallId, EntityId, Game, Key, Pos, Tick, digest,
    journal::{Letter, Mail},
    step::Model,
};

use super::{Audited, counters::Counters};
use crate::{
    DamageRecord, Entry, Holding, Origin, SetAside, TimedPost, Undeliverable, table::Table,
};

#[derive(Default)]
pub(super) struct Stock {
    pub audited: Audited,
    pub faults: u64,
    pub first_fault: Option<(Option<EntityId>, String)>,
    pub states: BTreeMap<EntityId, State>,
    /// The hash of each unread letter that is a post.
    pub letters: BTreeMap<(EntityId, u64), Option<u64>>,
    pub timed: BTreeMap<Origin, Post>,
    pub calls: BTreeMap<CallId, u64>,
    damaged: Vec<DamageRecord>,
}

pub(super) struct State {
    pub hash: u64,
    pub pos: Pos,
    /// `None` for an entity that is set aside.
    pub counters: Option<Counters>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Post {
    pub to: EntityId,
    pub letter_hash: u64,
    pub at_unix_ms: Option<u64>,
}

/// What was set aside as damaged during the replayed ticks, and so is not what left the world.
#[derive(Default)]
pub(super) struct Excused {
    pub entities: BTreeSet<EntityId>,
    pub letters: BTreeSet<(EntityId, u64)>,
    /// The times at which timed posts were due.
    pub timed: BTreeSet<u64>,
}

impl Stock {
    pub fn add<G: Game>(&mut self, model: &Model<G>, entry: Entry) {
        match entry {
            Entry::Key => self.audited.keys += 1,
            Entry::Held(Holding::Parked { keyed, pos, state }) => {
                self.audited.parked += 1;
                self.decodes(&keyed.key, "parked state", model.read_state(&state));
                let counters = Some(Counters::of(Some(&keyed)));
                self.states
                    .insert(keyed.key.id(), State { hash: digest::of(&state), pos, counters });
            }
            // Its state need not decode: that can be why it is here.
            Entry::Held(Holding::SetAside(SetAside {
                id, pos, state, is_lost, reason, ..
            })) => {
                self.audited.set_aside += 1;
                if is_lost {
                    self.fault(Some(id), format!("{reason}; `admin failures` lists it"));
                }
                self.states.insert(id, State { hash: digest::of(&state), pos, counters: None });
            }
            Entry::Held(Holding::Mail { to, mail: Mail { seq, letter, .. } }) => {
                self.audited.mail += 1;
                let mut hash = None;
                if let Letter::Post { msg, .. } = &letter {
                    self.decodes(&to, "letter", model.read_msg(msg));
                    hash = Some(digest::of(&letter));
                }
                self.letters.insert((to.id(), seq), hash);
            }
            Entry::Held(Holding::Undeliverable(Undeliverable { key, mail, reason, .. })) => {
                self.audited.undeliverable += 1;
                if mail.is_none() {
                    let what = format!("{reason}; `admin failures` lists it");
                    self.fault(key.as_ref().map(Key::id), what);
                }
            }
            Entry::Held(Holding::Timed { .. }) => {}
            Entry::Timed(TimedPost { to, from, msg, at_unix_ms, origin }) => {
                self.audited.timed_posts += 1;
                self.decodes(&to, "timed post", model.read_msg(&msg));
                let letter_hash = digest::of(&Letter::Post { from, msg });
                let post = Post { to: to.id(), letter_hash, at_unix_ms: Some(at_unix_ms) };
                self.timed.insert(origin, post);
            }
            Entry::Call(call) => {
                self.audited.calls += 1;
                self.calls.insert(call.call, digest::of(&(call.key, call.service, call.payload)));
            }
            Entry::Damaged(record) => self.damaged.push(record),
            Entry::Fault { key, what } => self.fault(key.as_ref().map(Key::id), what),
        }
    }

    pub fn keep_only_damage(&mut self) {
        *self = Self { damaged: std::mem::take(&mut self.damaged), ..Self::default() };
    }

    pub fn excused(&self, first_tick: Tick) -> Excused {
        let mut excused = Excused::default();
        for record in self.damaged.iter().filter(|record| record.tick + 1 >= first_tick) {
            match record.key.as_ref().map(Key::id) {
                Some(id) if record.table == Table::Mail.name() => {
                    excused.letters.insert((id, record.minor))
                }
                Some(id) => excused.entities.insert(id),
                None => record.table == Table::Timed.name() && excused.timed.insert(record.major),
            };
        }
        excused
    }

    fn decodes<T>(&mut self, key: &Key, what: &str, read: Result<T, String>) {
        if let Err(cause) = read {
            self.fault(
                Some(key.id()),
                format!("a {what} of {:?} cannot be read: {cause}", key.as_str()),
            );
        }
    }

    fn fault(&mut self, entity: Option<EntityId>, what: String) {
        self.faults += 1;
        self.first_fault.get_or_insert((entity, what));
    }
}

//! A short history, for the log and the console.

use std::collections::VecDeque;

use gamegrid_contract::Micros;
use serde::Serialize;

/// Something that an operator may want to know.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Event {
    /// Counts from 1 in each term.
    pub serial: u64,
    pub at: Micros,
    pub kind: EventKind,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum EventKind {
    /// The world started or stopped.
    World,
    /// A member came, drains or left.
    Member,
    Split,
    Merge,
    /// Zones moved, or a cut did.
    Move,
    Failover,
    Warning,
}

#[derive(Default)]
pub(super) struct Events {
    /// The machine's time, which each new event gets.
    pub now: Micros,
    list: VecDeque<Event>,
}

impl Events {
    pub fn push(&mut self, kind: EventKind, text: String) {
        let serial = self.list.back().map_or(1, |last| last.serial + 1);
        if self.list.len() == MAX_EVENTS {
            self.list.pop_front();
        }
        self.list.push_back(Event { serial, at: self.now, kind, text });
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &Event> {
        self.list.iter()
    }
}

/// Beyond this the oldest event is dropped.
const MAX_EVENTS: usize = 256;

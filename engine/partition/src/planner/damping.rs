//! Remembers how long each reason to act has held, so that a brief swing changes nothing.

use std::collections::BTreeMap;

use super::draft::Draft;
use super::{merge, repack};
use crate::{CellRect, Settings};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Condition {
    /// A leaf is over `split_above`.
    Overloaded,
    /// All the leaves under an inner node sum to less than `merge_below`.
    Mergeable,
    /// A leaf is under `retire_below`, and its sibling has room for its load.
    Retirable,
    /// The load under an inner node would fit in fewer leaves.
    Loose,
}

/// Clocks are kept by rectangle, so they survive a zone's move and an aborted plan.
#[derive(Clone, Debug, Default)]
pub(super) struct Damping {
    clocks: BTreeMap<(Condition, CellRect), Clock>,
}

impl Damping {
    /// Starts a clock for each condition that holds in an unchanged draft, and drops all others.
    pub fn observe(&mut self, now_ms: u64, draft: &Draft, settings: &Settings) {
        let mut holding = Vec::new();
        // Every inner node has its own clock, so a whole light subtree merges after one wait.
        let mut regions = BTreeMap::<CellRect, (usize, f64)>::new();
        for leaf in draft.tree().leaves() {
            let load = draft.load(leaf.id).map(|load| load.total());
            for region in draft.tree().regions_around(leaf.id) {
                let (leaves, sum) = regions.entry(region).or_default();
                *leaves += 1;
                *sum += load.unwrap_or(f64::INFINITY);
            }
            let overloaded = (Condition::Overloaded, leaf.rect);
            match load {
                Some(load) if load > settings.split_above => holding.push(overloaded),
                // An overloaded zone is the likeliest to report late.
                None if self.clocks.contains_key(&overloaded) => holding.push(overloaded),
                _ if merge::can_retire(draft, leaf.id, settings) => {
                    holding.push((Condition::Retirable, leaf.rect));
                }
                _ => {}
            }
        }
        for (region, (leaves, load)) in regions {
            if load < settings.merge_below {
                holding.push((Condition::Mergeable, region));
            }
            if repack::fewer_leaves(leaves, load, settings).is_some() {
                holding.push((Condition::Loose, region));
            }
        }

        let advance = |key: (Condition, CellRect)| {
            let since_ms = self.clocks.get(&key).map_or(now_ms, |clock| clock.since_ms.min(now_ms));
            let wait_ms = match key.0 {
                Condition::Overloaded => settings.split_after_ms,
                Condition::Mergeable | Condition::Retirable => settings.merge_after_ms,
                Condition::Loose => settings.repack_after_ms,
            };
            (key, Clock { since_ms, is_due: now_ms - since_ms >= wait_ms })
        };
        self.clocks = holding.into_iter().map(advance).collect();
    }

    pub fn is_due(&self, condition: Condition, rect: CellRect) -> bool {
        self.clocks.get(&(condition, rect)).is_some_and(|clock| clock.is_due)
    }

    pub fn due(&self, condition: Condition) -> impl Iterator<Item = CellRect> {
        let due = self.clocks.iter().filter(move |(key, clock)| key.0 == condition && clock.is_due);
        due.map(|(key, _)| key.1)
    }

    pub fn restart(&mut self, condition: Condition, rect: CellRect) {
        self.clocks.remove(&(condition, rect));
    }
}

#[derive(Clone, Copy, Debug)]
struct Clock {
    since_ms: u64,
    is_due: bool,
}

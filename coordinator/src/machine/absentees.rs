//! The nodes that a new leader need not wait out its roll call for.
//!
//! A zone appends every tick and a half, with or without a leader. So a node that has not reported,
//! and none of whose zones the store has heard from either, died before this term or with the last.

use std::collections::{BTreeMap, BTreeSet};

use gamegrid_contract::{
    Micros,
    layout::{MemberId, ZoneId},
};
use gamegrid_world::RulesExt;

use super::world::World;

#[derive(Default)]
pub(super) struct Absentees {
    /// The number of each zone's last append, and when the leader first read it.
    appends: BTreeMap<ZoneId, (u64, Micros)>,
    nodes: BTreeSet<MemberId>,
}

/// A zone is silent once it has not appended for the longer of these.
const SILENT_MICROS: Micros = 300_000;
const SILENT_TICKS: u64 = 4;

impl Absentees {
    /// `heard` has the nodes that have reported, with their slots.
    pub fn observe(&mut self, world: &World, heard: &BTreeMap<MemberId, usize>) {
        let (zones, read_at) = (&world.overview.zones, world.overview_at);
        let tick_micros = world.overview.build.as_ref().map_or(0, |it| it.rules.tick_micros());
        let mut are_silent = BTreeMap::new();
        for row in zones.iter().filter(|row| !heard.contains_key(&row.placement.node)) {
            let last = self.appends.entry(row.placement.span.id).or_insert((row.appends, read_at));
            if last.0 != row.appends {
                *last = (row.appends, read_at);
            }
            *are_silent.entry(row.placement.node).or_insert(true) &=
                read_at >= last.1 + SILENT_MICROS.max(SILENT_TICKS * tick_micros);
        }
        // If every node is new, more may be about to report, and the first must not be overfilled.
        let goes_on = zones.iter().any(|row| heard.contains_key(&row.placement.node));
        if goes_on || heard.values().sum::<usize>() >= zones.len() {
            self.nodes.extend(are_silent.into_iter().filter(|it| it.1).map(|(node, _)| node));
        }
    }

    pub fn contains(&self, node: MemberId) -> bool {
        self.nodes.contains(&node)
    }
}

//! What the metrics say of the world, beyond its status.

use gamegrid_contract::{control::CellReport, layout::MemberId};
use gamegrid_partition::CellRect;
use gamegrid_world::Rect;

use super::{
    Coordinator,
    world::{World, Zone, rect_of},
};

/// The cost of the partition, and what waits in the store. Counts begin with the leader's term.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Measures {
    /// Nodes that hold a zone.
    pub nodes_in_use: u64,
    /// Players in cells within reach of another node's zones, once for each such node.
    pub border_players: u64,
    /// Committed changes that replaced zones by others.
    pub rebalances: u64,
    /// Players whom those changes gave to another node.
    pub moved_players: u64,
    pub aborted_changes: u64,
    pub unread_letters: u64,
}

impl Coordinator {
    /// `None` until the first overview.
    pub fn measures(&self) -> Option<Measures> {
        let world = self.world.as_ref()?;
        Some(Measures {
            nodes_in_use: distinct(world.settled().map(|zone| zone.placement.node)),
            border_players: world.settled().map(|zone| self.border_players(world, zone)).sum(),
            ..self.counted
        })
    }

    /// Takes the store's count of the letters in all mailboxes.
    pub fn handle_unread_letters(&mut self, letters: u64) {
        self.counted.unread_letters = letters;
    }

    /// Call it once for each change, when it is decided.
    pub(super) fn count_decision(&mut self) {
        let Some(world) = &self.world else { return };
        let Some(change) = world.committed_change() else {
            self.counted.aborted_changes += 1;
            return;
        };
        if change.is_stop() || change.retired.is_empty() {
            return;
        }
        let mut moved = 0;
        for old in change.retired.iter().filter_map(|&id| world.zone(id)) {
            let heirs = change.created.iter().filter_map(|span| world.zone(span.id));
            for heir in heirs.filter(|heir| heir.placement.node != old.placement.node) {
                let taken = self.crowds(old).filter(|it| it.0.overlaps(heir.placement.span.rect));
                moved += taken.map(|(_, players)| players).sum::<u64>();
            }
        }
        self.counted.rebalances += 1;
        self.counted.moved_players += moved;
    }

    fn border_players(&self, world: &World, zone: &Zone) -> u64 {
        let (reach, own) = (self.build.rules.reach, zone.placement);
        let foreign: Vec<_> = (world.settled().map(|other| other.placement))
            .filter(|it| it.node != own.node && it.span.rect.grown(reach).overlaps(own.span.rect))
            .collect();
        let watchers = |cell: Rect| {
            let near = foreign.iter().filter(|it| it.span.rect.grown(reach).overlaps(cell));
            distinct(near.map(|it| it.node))
        };
        self.crowds(zone).map(|(cell, players)| players * watchers(cell)).sum()
    }

    /// The zone's cells that have players, and how many.
    fn crowds(&self, zone: &Zone) -> impl Iterator<Item = (Rect, u64)> {
        let cells = zone.cells.iter().flatten().filter(|cell| cell.players > 0);
        cells.map(|&CellReport { x, y, players, .. }| {
            let cell = CellRect { x0: x, y0: y, x1: x + 1, y1: y + 1 };
            (rect_of(cell, &self.build.rules), players.into())
        })
    }
}

fn distinct(nodes: impl Iterator<Item = MemberId>) -> u64 {
    nodes.collect::<std::collections::BTreeSet<_>>().len() as u64
}

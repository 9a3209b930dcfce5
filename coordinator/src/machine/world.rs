//! The latest overview, joined with the latest report of each zone.

use std::collections::BTreeMap;

use gamegrid_contract::{
    Micros,
    control::{CellReport, Counters, Holdup, Overview, Placement, ZoneReport},
    decode,
    layout::{Change, Decision, MemberId, ZoneGeometry, ZoneId},
};
use gamegrid_partition::{CellRect, Shape, Tree};
use gamegrid_world::{Rect, Rules, Tick};

use super::events::{EventKind, Events};

pub(super) struct World {
    pub overview: Overview,
    /// The tree of the latest committed change. Never `None` while there are zones.
    pub tree: Option<Tree>,
    /// The tree before that, if this leader saw it.
    pub previous_tree: Option<Tree>,
    pub resumed_from: Tick,
    /// When `released` last rose, if it has since the world started.
    pub released_at: Option<Micros>,
    pub overview_at: Micros,
    first_overview_at: Micros,
    pub failovers: u64,
    zones: BTreeMap<ZoneId, Zone>,
    /// The last counters of the incarnations that are gone.
    past: Tally,
    /// The incarnations that ran before this leader came, until they report. `before` is what they
    /// had counted by then.
    inherited: Vec<Placement>,
    before: Tally,
}

/// The current incarnation of a zone.
pub(super) struct Zone {
    pub placement: Placement,
    /// When it last reported, and what.
    pub seen: Option<(Micros, ZoneReport)>,
    /// Its latest load by cell, once it steps.
    pub cells: Option<Vec<CellReport>>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Tally {
    pub crossings: u64,
    pub rollbacks: u64,
    pub skipped_ticks: u64,
}

impl Zone {
    pub fn report(&self) -> Option<&ZoneReport> {
        self.seen.as_ref().map(|(_, report)| report)
    }

    pub fn holdup(&self) -> Option<&Holdup> {
        self.report()?.holdup.as_ref()
    }

    pub fn load(&self) -> f64 {
        self.report().map_or(0.0, |report| report.load)
    }

    /// `None` until it has executed a tick of its own: before that its marks lie in the future.
    pub fn executed(&self) -> Option<Tick> {
        self.report().map(|report| report.executed).filter(|&it| it >= self.placement.span.born)
    }

    fn hear(&mut self, now: Micros, mut report: ZoneReport) {
        let span = self.placement.span;
        if let Some((_, last)) = self.seen.take() {
            // Reports can be reordered.
            let (new, old) = (&mut report.counters, last.counters);
            new.crossings = new.crossings.max(old.crossings);
            new.rollbacks = new.rollbacks.max(old.rollbacks);
            new.skipped_ticks = new.skipped_ticks.max(old.skipped_ticks);
            // An ended zone has given its entities away, but stands for them until its heirs report.
            if !span.executes(report.executed + 1) && report.executed >= span.born {
                (report.players, report.entities) = (last.players, last.entities);
                report.dots = last.dots;
            }
        }
        let is_stepping = report.executed >= span.born && report.holdup != Some(Holdup::Restoring);
        if let Some(cells) = report.cells.take().filter(|_| is_stepping) {
            self.cells = Some(cells);
        }
        self.seen = Some((now, report));
    }
}

impl World {
    pub fn new(now: Micros, overview: Overview) -> Result<Self, String> {
        let mut world = Self {
            tree: tree_of(&overview)?,
            previous_tree: None,
            resumed_from: overview.released,
            released_at: None,
            overview_at: now,
            first_overview_at: now,
            failovers: 0,
            zones: BTreeMap::new(),
            past: Tally::default(),
            inherited: overview.zones.iter().map(|row| row.placement).collect(),
            before: Tally::default(),
            overview,
        };
        world.match_zones(&mut Events::default());
        Ok(world)
    }

    /// Returns the decision of the latest change, if it is news.
    pub fn update(
        &mut self,
        now: Micros,
        overview: Overview,
        events: &mut Events,
    ) -> Result<Option<Decision>, String> {
        if overview.tree != self.overview.tree {
            self.previous_tree = std::mem::replace(&mut self.tree, tree_of(&overview)?);
        }
        let before = std::mem::replace(&mut self.overview, overview);
        self.overview_at = now;
        self.match_zones(events);
        if self.is_empty() {
            self.released_at = None;
            if !before.zones.is_empty() {
                let text = format!("the world is saved at tick {}", self.overview.released);
                events.push(EventKind::World, text);
            }
        } else if self.overview.released > before.released {
            self.released_at = Some(now);
        }
        let change = self.overview.latest_change.as_ref();
        let news =
            change.filter(|&it| it.decision.is_some() && before.latest_change.as_ref() != Some(it));
        Ok(news.and_then(|change| {
            let (kind, text) = describe(change, &before, &self.overview);
            events.push(kind, text);
            change.decision
        }))
    }

    /// Takes the reports of current incarnations, and ignores those of zombies.
    pub fn hear(&mut self, now: Micros, node: MemberId, reports: Vec<ZoneReport>) {
        for report in reports {
            if let Some(zone) = self.zones.get_mut(&report.zone)
                && (zone.placement.node, zone.placement.incarnation) == (node, report.incarnation)
            {
                zone.hear(now, report);
                let name = |it: &Placement| (it.span.id, it.incarnation);
                for _ in self.inherited.extract_if(.., |it| name(it) == name(&zone.placement)) {
                    self.before = self.before.plus(zone);
                }
            }
        }
    }

    /// Since when this leader has seen the released tick as it is.
    pub fn gvt_since(&self) -> Micros {
        self.released_at.unwrap_or(self.first_overview_at)
    }

    /// The world is new or stopped.
    pub fn is_empty(&self) -> bool {
        self.zones.is_empty()
    }

    pub fn zone(&self, id: ZoneId) -> Option<&Zone> {
        self.zones.get(&id)
    }

    /// With the proposed and the retired ones.
    pub fn zones(&self) -> impl Iterator<Item = &Zone> {
        self.zones.values()
    }

    pub fn placements(&self) -> impl Iterator<Item = Placement> {
        self.zones().map(|zone| zone.placement)
    }

    /// The zones of the latest committed layout.
    pub fn settled(&self) -> impl Iterator<Item = &Zone> {
        let is_settled =
            |Placement { span, .. }| span.until.is_none() && !self.is_proposed(span.id);
        self.zones().filter(move |zone| is_settled(zone.placement))
    }

    pub fn is_proposed(&self, id: ZoneId) -> bool {
        self.open_change().is_some_and(|change| change.created.iter().any(|span| span.id == id))
    }

    pub fn open_change(&self) -> Option<&Change> {
        self.overview.latest_change.as_ref().filter(|change| change.decision.is_none())
    }

    /// The latest change, if it is committed.
    pub fn committed_change(&self) -> Option<&Change> {
        self.overview.latest_change.as_ref().filter(|it| it.decision == Some(Decision::Commit))
    }

    /// The latest change is a stop that has not been aborted.
    pub fn is_stopping(&self) -> bool {
        let change = self.overview.latest_change.as_ref();
        change.is_some_and(|it| it.is_stop() && it.decision != Some(Decision::Abort))
    }

    /// The furthest tick that the store knows a zone to have reached.
    pub fn furthest_sealed(&self) -> Tick {
        let Overview { zones, floor, released, .. } = &self.overview;
        let begun = zones.iter().filter(|row| row.sealed >= row.placement.span.born);
        begun.map(|row| row.sealed).fold(floor.saturating_sub(1).max(*released), Tick::max)
    }

    pub fn furthest_executed(&self) -> Tick {
        self.zones().filter_map(Zone::executed).fold(self.furthest_sealed(), Tick::max)
    }

    pub fn tally(&self) -> Tally {
        let (all, before) = (self.zones().fold(self.past, Tally::plus), self.before);
        Tally {
            crossings: all.crossings.saturating_sub(before.crossings),
            rollbacks: all.rollbacks.saturating_sub(before.rollbacks),
            skipped_ticks: all.skipped_ticks.saturating_sub(before.skipped_ticks),
        }
    }

    fn match_zones(&mut self, events: &mut Events) {
        let mut old = std::mem::take(&mut self.zones);
        for placement in self.overview.zones.iter().map(|row| row.placement) {
            let id = placement.span.id;
            let zone = match old.remove(&id) {
                Some(zone) if zone.placement.incarnation == placement.incarnation => {
                    Zone { placement, ..zone }
                }
                replaced => {
                    if let Some(replaced) = replaced {
                        self.past = self.past.plus(&replaced);
                        self.failovers += 1;
                        events.push(EventKind::Failover, format!("zone {id} fails over"));
                    }
                    Zone { placement, seen: None, cells: None }
                }
            };
            self.zones.insert(id, zone);
        }
        self.past = old.values().fold(self.past, Tally::plus);
    }
}

impl Tally {
    fn plus(self, zone: &Zone) -> Self {
        let counters = zone.report().map_or(Counters::default(), |report| report.counters);
        Self {
            crossings: self.crossings + counters.crossings,
            rollbacks: self.rollbacks + counters.rollbacks,
            skipped_ticks: self.skipped_ticks + counters.skipped_ticks,
        }
    }
}

/// The cells that zones cover.
pub(super) fn cell_extent(rules: &Rules) -> CellRect {
    let (extent, size) = (rules.extent(), rules.cell_size as i32);
    CellRect { x0: 0, y0: 0, x1: extent.x1 / size, y1: extent.y1 / size }
}

pub(super) fn rect_of(CellRect { x0, y0, x1, y1 }: CellRect, rules: &Rules) -> Rect {
    let size = rules.cell_size as i32;
    Rect { x0: x0 * size, y0: y0 * size, x1: x1 * size, y1: y1 * size }
}

/// A stopped world does not depend on its tree, so there a bad one is merely dropped.
fn tree_of(overview: &Overview) -> Result<Option<Tree>, String> {
    let tree = decode::<Shape>(&overview.tree)
        .map_err(|error| error.to_string())
        .and_then(|shape| Tree::from_shape(&shape).map_err(|error| error.to_string()));
    match tree {
        Err(cause) if !overview.zones.is_empty() => Err(format!(
            "the stored partition tree is damaged: {cause}\nhelp: restore the store from a backup"
        )),
        tree => Ok(tree.ok()),
    }
}

fn describe(change: &Change, before: &Overview, after: &Overview) -> (EventKind, String) {
    let tick = change.tick;
    if change.decision == Some(Decision::Abort) {
        return (EventKind::Warning, format!("the layout change for tick {tick} is aborted"));
    } else if change.is_stop() {
        return (EventKind::World, format!("the world stops before tick {tick}"));
    } else if change.retired.is_empty() {
        return (EventKind::World, format!("the world starts at tick {tick}"));
    }
    let (kind, verb) = match (after.splits > before.splits, after.merges > before.merges) {
        (true, false) => (EventKind::Split, "split into"),
        (false, true) => (EventKind::Merge, "merged into"),
        _ => (EventKind::Move, "became"),
    };
    let created: Vec<_> = change.created.iter().map(|span| span.id).collect();
    let noun = if change.retired.len() == 1 { "zone" } else { "zones" };
    (kind, format!("{noun} {} {verb} {} at tick {tick}", list(&change.retired), list(&created)))
}

fn list(zones: &[ZoneId]) -> String {
    zones.iter().map(ZoneId::to_string).collect::<Vec<_>>().join(", ")
}

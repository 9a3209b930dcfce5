//! What operators see of the machine.

use gamegrid_contract::{
    control::{Holdup, ZoneReport},
    layout::ZoneId,
};
use gamegrid_partition::{CellRect, Shape, Tree};
use gamegrid_proto::admin::v1 as admin;
use gamegrid_world::{EntityId, Pos, Rect, Rules, Tick};
use serde::Serialize;

use super::{
    Coordinator,
    members::Role,
    world::{World, Zone, rect_of},
};

/// The answer to `admin status`. It serialises to the JSON of `--json`.
pub type Status = admin::StatusResponse;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WorldState {
    /// No tick has been committed yet.
    Starting,
    Running,
    /// Commit has stood still for a while.
    Paused,
    Stopping,
    Stopped,
}

impl WorldState {
    /// The word in [`Status`].
    pub fn name(self) -> &'static str {
        match self {
            Self::Starting => "starting",
            Self::Running => "running",
            Self::Paused => "paused",
            Self::Stopping => "stopping",
            Self::Stopped => "stopped",
        }
    }
}

/// A sample of one zone's entities, as x and y.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Dots {
    pub zone: u64,
    pub players: Vec<[i32; 2]>,
    pub others: Vec<[i32; 2]>,
}

impl Coordinator {
    pub fn state(&self) -> WorldState {
        let Some(world) = &self.world else { return WorldState::Starting };
        let is_stopping = world.is_stopping();
        if self.is_stopped() {
            WorldState::Stopped
        } else if self.intent.wants_stop() || (is_stopping && !self.intent.may_start(world)) {
            WorldState::Stopping
        } else {
            match world.released_at.filter(|_| !is_stopping) {
                None => WorldState::Starting,
                Some(at) if self.now < at + self.settings.paused_micros => WorldState::Running,
                Some(_) => WorldState::Paused,
            }
        }
    }

    pub fn status(&self) -> Status {
        let (rules, store) = (&self.build.rules, self.epochs.store());
        let rewind = self.epochs.current().rewind;
        let mut status = Status {
            game: rules.name.clone(),
            version: rules.version,
            build: self.members.build.to_string(),
            state: self.state().name().into(),
            nodes_wanted: 1,
            totals: Some(admin::Totals::default()),
            holdups: self.holdups(),
            logins_refused: self.balancer.login_refusal(self.now),
            set_aside: self.failures.0,
            undeliverable: self.failures.1,
            max_players: self.settings.max_players,
            world_id: store.world.to_string(),
            store_id: format!("{:016x}", store.server.database),
            rewind: rewind.map(|it| admin::Rewind {
                unix_ms: it.unix_ms,
                from_tick: it.from,
                to_tick: it.to,
            }),
            ..Status::default()
        };
        let mut members: Vec<_> = self.members.alive().collect();
        members.sort_by_key(|(_, member)| (member.name.len(), &member.name));
        for (id, member) in members {
            let (name, draining) = (member.name.clone(), member.is_draining());
            match member.role {
                Role::Node { build, .. } if build != self.members.build => {
                    status.waiting_nodes += 1
                }
                Role::Node { slots, .. } => status.nodes.push(admin::Node {
                    name,
                    slots,
                    draining,
                    drained: member.is_drained,
                }),
                Role::Gateway { clients } => {
                    let homes = self.regions.homes.iter().filter(|home| home.gateway.member == id);
                    let regions = homes.map(|home| rect_status(home.region)).collect();
                    status.gateways.push(admin::Gateway { name, clients, regions });
                }
            }
        }
        let Some(world) = &self.world else { return status };

        let tree = tree_in_effect(world);
        let reports = || zones_in_effect(world).filter_map(Zone::report);
        let leaves = tree.into_iter().flat_map(Tree::leaves);
        let zones = leaves.filter_map(|leaf| world.zone(ZoneId(leaf.id.0)));
        let tally = world.tally();
        let common = reports().map(|report| report.committed).min().unwrap_or(0);
        Status {
            tick: world.furthest_executed(),
            gvt: world.overview.released,
            resumed_from: world.resumed_from,
            updated_at: super::update::updated_at(&world.overview),
            queued: world.overview.queued,
            players: reports().map(|report| population(report, common).0).sum(),
            entities: reports().map(|report| population(report, common).1).sum(),
            nodes_wanted: self
                .balancer
                .nodes_wanted(world, &self.members)
                .try_into()
                .unwrap_or(u32::MAX),
            zones: zones.map(|zone| self.zone_status(zone, common)).collect(),
            kinds: super::kinds::add_up(reports()),
            tree: tree.map(|tree| tree_status(&tree.shape(), tree.bounds(), rules)),
            totals: Some(admin::Totals {
                splits: world.overview.splits,
                merges: world.overview.merges,
                crossings: tally.crossings,
                rollbacks: tally.rollbacks,
                failovers: world.failovers,
                skipped_ticks: tally.skipped_ticks,
            }),
            ..status
        }
    }

    /// Zones send positions only for a while after [`watch`](Self::watch).
    pub fn dots(&self) -> Vec<Dots> {
        let reports = self.world.iter().flat_map(zones_in_effect).filter_map(Zone::report);
        let dots = reports.map(|report| {
            let of_kind = |wanted| {
                let dots = report.dots.iter().filter(|(_, player)| player.is_some() == wanted);
                dots.map(|(pos, _)| [pos.x, pos.y]).collect()
            };
            Dots { zone: report.zone.0, players: of_kind(true), others: of_kind(false) }
        });
        dots.collect()
    }

    /// The nearest player among the [dots](Self::dots), on any layer.
    pub fn player_near(&self, point: Pos, radius: u32) -> Option<EntityId> {
        let reports = self.world.iter().flat_map(zones_in_effect).filter_map(Zone::report);
        let players = reports.flat_map(|report| &report.dots).filter_map(|&(pos, player)| {
            let square = |a: i32, b: i32| u128::from(a.abs_diff(b)).pow(2);
            Some((square(pos.x, point.x) + square(pos.y, point.y), player?))
        });
        players.min().filter(|it| it.0 <= u128::from(radius).pow(2)).map(|it| it.1)
    }

    fn zone_status(&self, zone: &Zone, tick: Tick) -> admin::Zone {
        let (players, entities) = zone.report().map_or((0, 0), |report| population(report, tick));
        admin::Zone {
            id: zone.placement.span.id.0,
            node: self.members.name(zone.placement.node).unwrap_or_default().into(),
            rect: Some(rect_status(zone.placement.span.rect)),
            players,
            entities,
            load: zone.load(),
        }
    }

    fn holdups(&self) -> Vec<String> {
        if self.epochs.is_in_doubt() {
            return vec!["the store was restarted or replaced, and is being checked".into()];
        }
        let Some(world) = &self.world else {
            return vec!["the coordinator waits for the store".into()];
        };
        let mut holdups = Vec::new();
        let store_silence = self.now.saturating_sub(world.overview_at);
        if store_silence >= self.settings.paused_micros + self.settings.refresh_micros {
            let seconds = store_silence / 1_000_000;
            holdups.push(format!("the store has not answered the coordinator for {seconds} s"));
        }
        if self.members.nodes().next().is_none() && !self.is_stopped() {
            let others = self.members.alive().any(|(_, it)| matches!(it.role, Role::Node { .. }));
            let which = if others { " that has the world's build" } else { "" };
            holdups.push(format!("no zone node is connected{which}"));
        }
        let mut zones: Vec<_> = world.zones().collect();
        zones.retain(|zone| !world.is_proposed(zone.placement.span.id));
        zones.sort_by_key(|zone| matches!(zone.holdup(), Some(Holdup::Neighbor(_))));
        holdups.extend(zones.into_iter().filter_map(|zone| self.zone_holdup(world, zone)));
        holdups
    }

    fn zone_holdup(&self, world: &World, zone: &Zone) -> Option<String> {
        let (span, node) = (zone.placement.span, zone.placement.node);
        let is_needed = span.born <= world.overview.released + 1;
        let why = match zone.holdup() {
            _ if self.members.is_dead(node) => "has lost its node, and waits for another".into(),
            None if zone.seen.is_none() && is_needed => "has not reported yet".into(),
            None => return None,
            Some(Holdup::Store) => "waits for the store to answer".into(),
            Some(Holdup::Neighbor(other)) => format!("waits for a frame from zone {other}"),
            Some(Holdup::Decision) => "waits for a layout change to be decided".into(),
            Some(Holdup::Restoring) => "is replaying its journal".into(),
            Some(Holdup::Overload) => {
                format!("is overloaded: a tick takes {:.0}% of its time", zone.load() * 100.0)
            }
            Some(Holdup::Diverged(tick)) => format!(
                "replays tick {tick} differently from the stored past: see `recover --help`"
            ),
            Some(Holdup::Step { entity, millis }) => {
                format!("hangs in game code: the step of entity {entity} has run for {millis} ms")
            }
        };
        Some(match self.members.name(node) {
            Some(name) => format!("zone {} on node {name:?} {why}", span.id),
            None => format!("zone {} {why}", span.id),
        })
    }
}

/// A zone's players and entities at `tick`, or its latest count if it has none for that tick.
fn population(report: &ZoneReport, tick: Tick) -> (u64, u64) {
    let age = report.committed.checked_sub(tick);
    let recent = age.and_then(|age| report.recent.iter().rev().nth(age as usize));
    recent.copied().unwrap_or((report.players, report.entities))
}

/// The latest change is committed, but its zones have not all begun to step.
fn is_handing_over(world: &World) -> bool {
    let has_begun = |id| world.zone(id).is_some_and(|zone| zone.executed().is_some());
    world.committed_change().is_some_and(|change| {
        !change.retired.is_empty()
            && change.retired.iter().all(|&id| world.zone(id).is_some())
            && (change.is_stop() || !change.created.iter().all(|span| has_begun(span.id)))
    })
}

/// Zones that tile the world once, so that no entity is counted twice during a change.
fn zones_in_effect(world: &World) -> impl Iterator<Item = &Zone> {
    let pending = world.committed_change().filter(|_| is_handing_over(world));
    let retiring = pending.into_iter().flat_map(|change| &change.retired);
    let has_begun = move |zone: &&Zone| pending.is_none_or(|it| zone.placement.span.born < it.tick);
    world.settled().filter(has_begun).chain(retiring.filter_map(|&id| world.zone(id)))
}

fn tree_in_effect(world: &World) -> Option<&Tree> {
    let is_replaced = is_handing_over(world) && world.settled().next().is_some();
    let previous = world.previous_tree.as_ref().filter(|_| is_replaced);
    previous.or(world.tree.as_ref()).filter(|_| !world.is_empty())
}

fn tree_status(shape: &Shape, region: CellRect, rules: &Rules) -> admin::Tree {
    let rect = Some(rect_status(rect_of(region, rules)));
    match shape {
        Shape::Leaf(leaf) => admin::Tree { rect, zone: Some(leaf.id.0), children: Vec::new() },
        Shape::Cut { axis, at, low, high } => {
            let (below, above) = region.cut(*axis, *at);
            let children = vec![tree_status(low, below, rules), tree_status(high, above, rules)];
            admin::Tree { rect, zone: None, children }
        }
    }
}

fn rect_status(Rect { x0, y0, x1, y1 }: Rect) -> admin::Rect {
    admin::Rect { x0, y0, x1, y1 }
}

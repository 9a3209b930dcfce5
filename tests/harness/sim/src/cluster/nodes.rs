//! Zone nodes and their zones.

use std::{collections::BTreeMap, sync::Arc};

use gamegrid_contract::{
    Micros,
    append::Restore,
    control::{Anchor, BuildId, Counters, Directive, HEARTBEAT_MICROS, Report, RoleReport},
    layout::{MemberId, ZoneId},
};
use gamegrid_store::ZoneStore;
use gamegrid_timewarp::{Action, Probe, Zone};
use gamegrid_world::Game;
use gamegrid_zone_node::{Inbox, Roster, RosterAction};

use super::{Cluster, appends::Appends};
use crate::threads::Threads;

pub struct Node<G: Game> {
    pub build: BuildId,
    /// It exits once it has no zone.
    pub draining: bool,
    /// How long a step takes while the node is overloaded, and until when that is.
    pub overload: (Micros, Micros),
    pub(super) appends: Appends,
    widest_window: u64,
    roster: Roster,
    anchor: Option<Anchor>,
    zones: BTreeMap<ZoneId, Hosted<G>>,
}

/// A zone that has just been polled.
pub struct Polled<'a, G: Game> {
    pub now: Micros,
    pub id: ZoneId,
    pub zone: &'a mut Zone<G>,
    pub actions: &'a [Action],
    /// Its node's schedule, on the cluster's clock.
    pub anchor: Option<Anchor>,
}

struct Hosted<G: Game> {
    incarnation: u64,
    /// `None` while it loads, and once a step has run away.
    zone: Option<Zone<G>>,
    probe: Arc<Probe>,
    inbox: Inbox,
    /// When its thread is next awake, and until when it is busy.
    wake: Micros,
    busy_until: Micros,
    counted: Counters,
}

impl<G: Game> Cluster<G> {
    /// Of the world's build.
    pub fn start_node(&mut self) {
        self.start_node_of(self.worlds_binary());
    }

    pub(super) fn start_node_of(&mut self, binary: u64) {
        let id = self.boot();
        let node = Node {
            build: self.build_of(binary).id(),
            draining: false,
            overload: (0, 0),
            appends: Appends::default(),
            widest_window: 0,
            roster: Roster::new(id),
            anchor: None,
            zones: BTreeMap::new(),
        };
        self.nodes.insert(id, node);
        self.keep_reading_store(id);
        self.node_heartbeat(id);
    }

    /// The furthest that a zone has run past its committed tick, as last reported.
    pub fn widest_window(&self) -> u64 {
        self.nodes.values().map(|node| node.widest_window).max().unwrap_or(0)
    }

    pub(super) fn direct_node(&mut self, id: MemberId, directive: &Directive) {
        let (now, mut actions) = (self.clock(id), Vec::new());
        self.node(id).roster.handle_directive(now, directive, &mut actions);
        for action in actions {
            match action {
                RosterAction::Start { zone, incarnation } => self.start_zone(id, zone, incarnation),
                RosterAction::Stop { zone } => drop(self.node(id).zones.remove(&zone)),
                RosterAction::Anchor(anchor) => {
                    self.node(id).anchor = Some(anchor);
                    for zone in self.node(id).zones.keys().copied().collect::<Vec<_>>() {
                        self.hand_zone(id, zone, |inbox, _| inbox.put_anchor(anchor));
                    }
                }
            }
        }
    }

    /// Puts something in a zone's inbox, if the node has the zone, and wakes it if need be.
    pub(super) fn hand_zone(
        &mut self,
        node: MemberId,
        id: ZoneId,
        put: impl FnOnce(&mut Inbox, Micros),
    ) {
        let now = self.clock(node);
        let Some(hosted) = self.nodes.get_mut(&node).and_then(|node| node.zones.get_mut(&id))
        else {
            return;
        };
        put(&mut hosted.inbox, now);
        if !hosted.inbox.wakes_zone() {
            self.tally.add("parcels that let a zone sleep", 1);
        } else if hosted.zone.is_some() {
            self.wake_zone(node, id, self.now);
        }
    }

    pub(super) fn node(&mut self, id: MemberId) -> &mut Node<G> {
        self.nodes.get_mut(&id).expect("it is alive")
    }

    pub(super) fn hosts(&mut self, node: MemberId, id: ZoneId, incarnation: u64) -> bool {
        self.hosted(node, id, incarnation).is_some()
    }

    fn hosted(&mut self, node: MemberId, id: ZoneId, incarnation: u64) -> Option<&mut Hosted<G>> {
        self.node(node).zones.get_mut(&id).filter(|hosted| hosted.incarnation == incarnation)
    }

    fn node_heartbeat(&mut self, id: MemberId) {
        let (now, slots) = (self.clock(id), self.plan.slots);
        let node = self.node(id);
        if node.draining && node.zones.is_empty() {
            return self.kill(id);
        }
        let zones = node
            .zones
            .values_mut()
            .filter_map(|hosted| Some(hosted.zone.as_mut()?.report(now, false)));
        let zones: Vec<_> = zones.collect();
        node.widest_window =
            zones.iter().map(|zone| zone.executed - zone.committed).max().unwrap_or(0);
        let role = RoleReport::Node { build: node.build, slots, zones };
        let (name, draining) = (format!("node-{}", id.0), node.draining);
        self.report(Report { member: id, address: name.clone(), name, draining, role });
        self.on(id, self.now + HEARTBEAT_MICROS, move |cluster| cluster.node_heartbeat(id));
    }

    fn start_zone(&mut self, node: MemberId, id: ZoneId, incarnation: u64) {
        let hosted = Hosted {
            incarnation,
            zone: None,
            probe: Arc::default(),
            inbox: Inbox::default(),
            wake: Micros::MAX,
            busy_until: 0,
            counted: Counters::default(),
        };
        self.node(node).zones.insert(id, hosted);
        let binary = self.node(node).build.binary;
        let call = move |cluster: &mut Self| {
            let restore = cluster.store.restore(id, incarnation)?;
            cluster.oracle.revised(restore.floor - 1, &restore.revisions);
            let overview = cluster.overview();
            let is_interim = restore.floor > overview.floor && restore.span.born < restore.floor;
            cluster.tally.add("restores from an interim checkpoint", is_interim.into());
            let build = match restore.update.filter(|update| update.is_on_trial(restore.span)) {
                Some(_) => overview.candidate.map(|candidate| candidate.build),
                None => overview.build,
            };
            if cluster.is_in_epoch(incarnation) && build.is_none_or(|it| it.binary != binary) {
                cluster.fail(format!("zone {id} runs on a build that did not write its journal"));
            }
            Ok(restore)
        };
        self.call_store(node, call, move |cluster, restore| match restore {
            Some(restore) => cluster.restore_zone(node, restore),
            None => cluster.end_zone(node, id, incarnation),
        });
    }

    fn restore_zone(&mut self, node: MemberId, restore: Restore) {
        let (span, incarnation, anchor) =
            (restore.span, restore.incarnation, self.node(node).anchor);
        let amended = self.oracle.restored(&restore);
        self.tally.add("journals amended for a runaway", amended);
        let probe = Arc::<Probe>::default();
        let model = self.model_of(self.nodes[&node].build.binary).clone();
        self.tally.add("restores", u64::from(restore.sealed >= span.born));
        let mut zone = match Zone::restore(model, self.plan.zone.clone(), restore, probe.clone()) {
            Ok(zone) => zone,
            Err(reason) => return self.fail(reason),
        };
        anchor.into_iter().for_each(|anchor| zone.set_anchor(anchor));
        zone.set_threads(Arc::new(Threads(self.plan.step_threads)));
        zone.time_steps(readings);
        if let Some(hosted) = self.hosted(node, span.id, incarnation) {
            (hosted.zone, hosted.probe) = (Some(zone), probe);
            self.wake_zone(node, span.id, self.now);
        }
    }

    pub(super) fn end_zone(&mut self, node: MemberId, id: ZoneId, incarnation: u64) {
        if self.hosted(node, id, incarnation).is_some() {
            self.node(node).zones.remove(&id);
        }
        self.node(node).roster.zone_ended(id, incarnation);
    }

    fn wake_zone(&mut self, node: MemberId, id: ZoneId, time: Micros) {
        let Some(hosted) = self.node(node).zones.get_mut(&id) else { return };
        let (time, incarnation) = (time.max(hosted.busy_until), hosted.incarnation);
        if time < hosted.wake {
            hosted.wake = time;
            self.on(node, time, move |cluster| {
                if cluster.hosted(node, id, incarnation).is_some_and(|hosted| hosted.wake == time) {
                    cluster.poll_zone(node, id);
                }
            });
        }
    }

    fn poll_zone(&mut self, node: MemberId, id: ZoneId) {
        let (start, reading, mut actions) = (self.now, self.clock(node), Vec::new());
        let (slow, until) = self.node(node).overload;
        let step_micros = if until > start { slow } else { self.step_micros };
        let Node { zones, anchor, .. } = self.nodes.get_mut(&node).expect("it is alive");
        let hosted = zones.get_mut(&id).expect("it was woken");
        let zone = hosted.zone.as_mut().expect("it has loaded");
        std::mem::take(&mut hosted.inbox).deliver(zone);
        let wake = zone.poll(reading, &mut actions);
        if let Some(running) = self.trap.take() {
            let probe = hosted.probe.clone();
            (hosted.zone, hosted.wake) = (None, Micros::MAX);
            return self.run_away(node, probe, running);
        }
        if let Some(observer) = &mut self.observer {
            let anchor =
                anchor.map(|it| Anchor { at: (it.at + start).saturating_sub(reading), ..it });
            observer(Polled { now: start, id, zone, actions: &actions, anchor });
        }

        let mut telemetry = zone.take_telemetry();
        let (counters, incarnation) = (zone.counters(), hosted.incarnation);
        let before = std::mem::replace(&mut hosted.counted, counters);
        let busy = 1
            + step_micros * (counters.steps - before.steps)
            + (counters.steps_redone - before.steps_redone);
        zone.note_busy(busy);
        hosted.inbox.rest(zone.rests_after(reading + busy));
        (hosted.wake, hosted.busy_until) = (Micros::MAX, start + busy);
        self.wake_zone(node, id, self.when(node, wake));
        if counters != before {
            self.count(before, counters);
        }
        for action in actions {
            match action {
                Action::Send(parcel) => self.post(start + busy, node, parcel),
                Action::Append(append) => {
                    let telemetry = std::mem::take(&mut telemetry);
                    self.on(node, start + busy, move |it| it.append(node, append, telemetry))
                }
                // A planted fault must be left for the comparison with `Reference` to catch.
                Action::Advise(_) => {}
                Action::NotDeterministic(_) if self.plan.zone.fault.is_some() => {}
                Action::Warn(warning) | Action::NotDeterministic(warning) => self.fail(warning),
                Action::Rejected(_) => self.tally.add("votes against an update", 1),
                Action::Diverged(tick) => {
                    self.fail(format!("zone {id} replays tick {tick} differently"))
                }
                Action::Finished => self.end_zone(node, id, incarnation),
            }
        }
    }

    fn count(&mut self, before: Counters, after: Counters) {
        self.tally.add("steps", after.steps - before.steps);
        self.tally.add("steps redone", after.steps_redone - before.steps_redone);
        self.tally.add("rollbacks", after.rollbacks - before.rollbacks);
        self.tally.add("crossings", after.crossings - before.crossings);
        self.tally.add("skipped ticks", after.skipped_ticks - before.skipped_ticks);
        self.tally.add("guessed frames", after.guessed_frames - before.guessed_frames);
        self.tally.add("frame bytes", after.frame_bytes - before.frame_bytes);
        self.tally.add("revised frames", after.revised_frames - before.revised_frames);
        let mut add = |name, of: fn(Counters) -> u64| self.tally.add(name, of(after) - of(before));
        add("late inputs applied", |it| it.late_inputs_applied);
        add("late inputs rolled back", |it| it.late_inputs_rolled_back);
        add("late inputs dropped", |it| it.late_inputs_dropped);
        add("ticks replayed and compared", |it| it.ticks_replayed);
        add("sleepers encoded ahead of a checkpoint", |it| it.sleepers_prepared);
        add("steps checked", |it| it.steps_checked);
        add("superseded inputs", |it| it.superseded_inputs);
        add("revisions that came after their tick", |it| it.late_revisions);
        add("failed inputs", |it| it.failed_inputs);
        add("malformed inputs", |it| it.malformed_inputs);
        add("dropped messages", |it| it.dropped_messages);
        add("failed views", |it| it.failed_views);
    }
}

/// A clock on which each reading takes a microsecond.
fn readings() -> u64 {
    thread_local!(static NANOS: std::cell::Cell<u64> = const { std::cell::Cell::new(0) });
    NANOS.replace(NANOS.get() + 1_000)
}

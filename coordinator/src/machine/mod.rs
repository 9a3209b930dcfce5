//! The leader's decisions, as a state machine.
//!
//! It keeps nothing that it could not rebuild from an overview and the members' reports, so a
//! standby takes over by starting a new one.

mod absentees;
mod balance;
mod changes;
pub(crate) mod compatibility;
mod epochs;
mod events;
mod failover;
mod intent;
mod kinds;
mod logins;
mod lookups;
mod measures;
mod members;
mod pace;
mod placement;
mod regions;
mod status;
mod update;
mod world;

use std::collections::BTreeMap;

use gamegrid_contract::{
    Micros,
    control::{Build, Directive, Found, Order, Overview, Report, RoleReport, ZoneReport},
    epoch::{Epoch, Witness},
    layout::MemberId,
};
use gamegrid_world::{EntityId, Rules};

use crate::settings::Settings;
use balance::Balancer;
use changes::Backoff;
use epochs::Epochs;
use events::Events;
use intent::Intent;
use lookups::Lookups;
use members::Members;
use pace::Pace;
use regions::Regions;
use world::World;

pub use events::{Event, EventKind};
pub use intent::ANNOUNCEMENT_MICROS;
pub use lookups::{LOOKUP_MICROS, LookupId, MAX_LOOKUPS};
pub use measures::Measures;
pub use status::{Dots, Status, WorldState};

/// What the driver must do.
#[derive(Clone, Debug, PartialEq)]
#[expect(clippy::large_enum_variant, reason = "few are made, and none is kept")]
pub enum Action {
    /// Send this to every member.
    Direct(Directive),
    /// Run these orders, retrying, then read an overview and pass it to
    /// [`Coordinator::handle_overview`]. No other refresh is asked for until then.
    Refresh(Vec<Order>),
}

/// Why a coordinator does nothing more.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Halt {
    /// Another coordinator leads.
    Deposed,
    /// It has begun a new epoch, which takes a new term.
    NewEpoch,
    /// This build must not run the stored world. With the cause and the way out.
    Refused(String),
}

/// One term of leadership.
pub struct Coordinator {
    settings: Settings,
    /// The world's.
    build: Build,
    /// The build that the world is to go to.
    successor: Option<Build>,
    directed_rules: Rules,
    term: u64,
    leads_since: Micros,
    now: Micros,
    next_round_at: Micros,
    halt: Option<Halt>,
    members: Members,
    /// `None` until the first overview.
    world: Option<World>,
    /// Zone reports that came before the first overview.
    early_reports: BTreeMap<MemberId, (Micros, Vec<ZoneReport>)>,
    pace: Pace,
    balancer: Balancer,
    regions: Regions,
    backoff: Backoff,
    epochs: Epochs,
    intent: Intent,
    dots_until: Micros,
    lookups: Lookups,
    /// The set-aside entities and undeliverable letters, as last counted.
    failures: (u64, u64),
    counted: Measures,
    refresh: Option<Refresh>,
    directive: Option<Directive>,
    events: Events,
}

impl Coordinator {
    pub fn new(settings: Settings, build: Build, term: u64, epoch: Epoch, now: Micros) -> Self {
        Self {
            directed_rules: update::directed(&build.rules),
            successor: None,
            members: Members::new(&settings, build.id(), now),
            pace: Pace::new(&settings, &build.rules, now),
            balancer: Balancer::new(&settings, &build.rules),
            settings,
            build,
            term,
            leads_since: now,
            now,
            next_round_at: 0,
            halt: None,
            world: None,
            early_reports: BTreeMap::new(),
            regions: Regions::default(),
            backoff: Backoff::default(),
            epochs: Epochs::new(term, epoch),
            intent: Intent::default(),
            dots_until: 0,
            lookups: Lookups::default(),
            failures: (0, 0),
            counted: Measures::default(),
            refresh: None,
            directive: None,
            events: Events::default(),
        }
    }

    /// Tells a former standby the latest change that its process found when it started (0 for
    /// none). A world that a later change stopped stays stopped until [`start`](Self::start).
    /// Without this call, the first overview counts as what the process found.
    pub fn running_since_change(&mut self, change: u64) {
        self.intent.start_through_change = Some(change);
    }

    pub fn handle_report(&mut self, now: Micros, report: Report, witness: Witness) {
        self.advance(now);
        if !self.members.hear(now, &report, (witness.store, self.epochs.store()), &mut self.events)
        {
            return;
        }
        self.epochs.hear(report.member, witness);
        if let RoleReport::Node { zones, .. } = report.role {
            self.lookups.hear(&zones);
            match &mut self.world {
                Some(world) => world.hear(now, report.member, zones),
                None => drop(self.early_reports.insert(report.member, (now, zones))),
            }
        }
    }

    pub fn handle_disconnect(&mut self, now: Micros, member: MemberId) {
        self.advance(now);
        self.members.disconnect(member);
    }

    /// Ends the refresh that is in flight.
    pub fn handle_overview(&mut self, now: Micros, overview: Overview) {
        self.advance(now);
        if let Some(refresh) = &mut self.refresh {
            refresh.in_flight = false;
        }
        if let Err(halt) = self.epochs.judge(now, &overview, &mut self.events) {
            self.halt = Some(halt);
        } else if !self.epochs.is_in_doubt() {
            self.halt = self.adopt(overview).err().map(Halt::Refused);
        }
    }

    /// Takes the store's counts, for the status.
    pub fn handle_failures(&mut self, set_aside: u64, undeliverable: u64) {
        self.failures = (set_aside, undeliverable);
    }

    /// The live nodes of this name.
    pub fn nodes_named(&self, name: &str) -> Vec<MemberId> {
        let nodes = self.members.nodes().map(|(id, _)| id);
        nodes.filter(|&id| self.members.name(id) == Some(name)).collect()
    }

    /// The serial of the latest operator's command that it has read in the store.
    pub fn commands_read(&self) -> u64 {
        self.world.as_ref().map_or(0, |world| world.overview.commands)
    }

    /// Stops the world, and keeps it stopped. It is saved once [`is_stopped`](Self::is_stopped).
    pub fn stop(&mut self) {
        self.intent.stop();
    }

    /// Lets a stopped world start again.
    pub fn start(&mut self) {
        self.intent.start();
    }

    /// Asks the zones for a live entity. `None` if too many lookups are under way.
    pub fn look_up(&mut self, now: Micros, entity: EntityId) -> Option<LookupId> {
        let least_tick = self.world.as_ref().map_or(0, |world| world.overview.released);
        self.lookups.begin(now, entity, least_tick)
    }

    /// The answer, if it has come. That ends the lookup.
    pub fn take_found(&mut self, id: LookupId) -> Option<Found> {
        self.lookups.take_found(id)
    }

    /// Asks the zones for their entities' positions, for a while.
    pub fn watch(&mut self, now: Micros) {
        self.dots_until = now + self.settings.dots_micros;
    }

    /// Call it after every batch of other calls. Returns when to call it again.
    pub fn poll(&mut self, now: Micros, out: &mut Vec<Action>) -> Micros {
        self.advance(now);
        let mut wake = now + self.settings.heartbeat_micros;
        if self.halt.is_some() {
            return wake;
        }
        let is_large = self.world.as_ref().is_some_and(|it| it.overview.zones.len() > FEW_ZONES);
        if is_large && now < self.next_round_at {
            return self.next_round_at;
        }
        self.next_round_at = now + self.settings.heartbeat_micros / ROUNDS_PER_HEARTBEAT;
        self.members.sweep(now, self.world.as_ref(), &mut self.events);
        if let Some(world) = &self.world {
            let may_set_back = !self.members.is_thawing(now);
            self.pace.follow(now, world, &self.members, self.directive.is_some(), may_set_back);
            self.balancer.track_overload(now, world, &self.members);
        }
        self.lookups.expire(now);
        self.poll_refresh(out);
        self.poll_directive(out);

        if let Some(refresh) = self.refresh.as_ref().filter(|refresh| !refresh.in_flight) {
            wake = wake.min(refresh.at + self.settings.refresh_micros);
        }
        if let Some(directive) = &self.directive {
            wake = wake.min(directive.sent + self.settings.heartbeat_micros);
        }
        wake
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn rules(&self) -> &Rules {
        &self.build.rules
    }

    pub fn leads_since(&self) -> Micros {
        self.leads_since
    }

    pub fn has_nodes(&self) -> bool {
        self.members.nodes().next().is_some()
    }

    pub fn halt(&self) -> Option<&Halt> {
        self.halt.as_ref()
    }

    /// The world is saved whole, has no zones, and is not about to start.
    pub fn is_stopped(&self) -> bool {
        let ordering = self.refresh.as_ref().is_some_and(|it| it.in_flight && it.starts_world());
        let stays_empty = |world: &World| world.is_empty() && !self.intent.may_start(world);
        let is_settled = !ordering && !self.intent.has_pending_stop() && !self.epochs.is_in_doubt();
        is_settled && self.world.as_ref().is_some_and(stays_empty)
    }

    /// The latest events, oldest first.
    pub fn events(&self) -> impl DoubleEndedIterator<Item = &Event> {
        self.events.iter()
    }

    fn advance(&mut self, now: Micros) {
        if now.saturating_sub(self.now) >= self.settings.frozen_micros {
            self.members.thaw(now);
            self.balancer.thaw();
        }
        self.now = self.now.max(now);
        self.events.now = self.now;
    }

    fn adopt(&mut self, overview: Overview) -> Result<(), String> {
        self.follow_update(&overview);
        let warning = compatibility::check(&self.settings, &self.build, &overview)?;
        self.balancer.note_overview();
        self.intent.start_through_change.get_or_insert(overview.latest_change_id());
        self.intent.adopt(&overview.instructions);
        self.members.set_drains(self.intent.drains(), &mut self.events);
        if let Some(world) = &mut self.world {
            let decision = world.update(self.now, overview, &mut self.events)?;
            self.backoff.note(self.now, decision, &self.settings);
            if decision.is_some() {
                self.count_decision();
            }
            return Ok(());
        }
        if let Some(warning) = warning {
            self.events.push(EventKind::Warning, warning);
        }
        // Only the first term of the epoch has this number.
        if let Some(rewind) = overview.epoch.rewind.filter(|it| it.epoch + 1 == self.term) {
            self.events.push(EventKind::Warning, rewind.to_string());
        }
        let mut world = World::new(self.now, overview)?;
        for (node, (heard, zones)) in std::mem::take(&mut self.early_reports) {
            world.hear(heard, node, zones);
        }
        self.world = Some(world);
        Ok(())
    }

    /// Orders come only from an overview that was read after all earlier orders had run.
    fn poll_refresh(&mut self, out: &mut Vec<Action>) {
        if self.refresh.as_ref().is_some_and(|refresh| refresh.in_flight) {
            return;
        }
        let mut orders = Vec::new();
        if self.epochs.is_in_doubt() {
            orders.extend(self.epochs.conclude(self.now, &self.members).map(Order::BeginEpoch));
        } else if let Some(world) = &self.world {
            let plan = self.balancer.plan(self.now, world, &self.members);
            self.order_failover(world, &mut orders);
            orders.extend(self.order_rejection(world));
            if orders.is_empty() {
                orders.extend(self.order_change(world, plan));
            }
            if !world.is_empty() {
                // Otherwise the earlier build would later open, unchecked, what this one stores.
                let binary = self.build.binary;
                if world.overview.build.as_ref().is_some_and(|stored| stored.binary != binary) {
                    orders.push(Order::Adopt { binary });
                }
                let gateways = self.members.to_reap(self.now);
                orders.extend(gateways.map(|gateway| Order::Reap { gateway }));
            }
            orders.extend(self.order_login_policy(world));
            self.intent.order_done(self.now, world, &self.members, &mut orders);
        }
        // Orders that the store has just ignored wait their turn, or they would spin.
        let is_due = self.refresh.as_ref().is_none_or(|last| {
            let is_news = !orders.is_empty() && orders != last.orders;
            is_news || self.now >= last.at + self.settings.refresh_micros
        });
        if is_due {
            self.epochs.begin_refresh();
            self.refresh = Some(Refresh { at: self.now, orders: orders.clone(), in_flight: true });
            out.push(Action::Refresh(orders));
        }
    }

    fn poll_directive(&mut self, out: &mut Vec<Action>) {
        let Some(world) = &self.world else { return };
        // A directive says everything, so one that lacked a running member would cut it off.
        if self.directive.is_none() && !self.members.knows_all(world) {
            return;
        }
        self.regions.follow(self.now, world, &self.members, &self.build.rules);
        let last = self.directive.as_ref();
        let mut directive = Directive {
            serial: last.map_or((self.term, 0), |last| last.serial),
            sent: last.map_or(0, |last| last.sent),
            epoch: self.epochs.current(),
            store_answers: !self.epochs.is_in_doubt()
                && self.now < world.overview_at + self.settings.paused_micros,
            anchor: last.filter(|_| self.pace.is_held()).map_or(self.pace.anchor(), |it| it.anchor),
            build: self.members.build,
            rules: self.directed_rules.clone(),
            next_rules: update::next_rules(&world.overview),
            zones: world.placements().collect(),
            members: self.members.addresses(world),
            gateways: self.members.gateways(),
            homes: self.regions.homes.clone(),
            drain: self.members.asked_to_drain(),
            refuse_logins: self.login_refusal(world),
            stopped: self.is_stopped(),
            want_dots: self.now < self.dots_until,
            lookups: self.lookups.wanted(),
            announcements: self.intent.announce(self.now, &self.members),
        };
        if last == Some(&directive) && self.now < directive.sent + self.settings.heartbeat_micros {
            return;
        }
        directive.serial.1 += 1;
        directive.sent = self.now;
        directive.anchor = self.pace.anchor();
        self.directive = Some(directive.clone());
        out.push(Action::Direct(directive));
    }
}

/// A round of decisions looks at every zone, and every member's report asks for one. In a world of
/// more than a few zones the rounds are rationed, or their cost would grow with its square.
const FEW_ZONES: usize = 16;
const ROUNDS_PER_HEARTBEAT: u64 = 5;

/// The latest exchange with the store.
struct Refresh {
    at: Micros,
    orders: Vec<Order>,
    in_flight: bool,
}

impl Refresh {
    fn starts_world(&self) -> bool {
        self.orders.iter().any(|order| matches!(order, Order::Start { .. }))
    }
}

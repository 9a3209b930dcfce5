//! A cluster on a virtual clock, whose zones do nothing but keep time and count players.

use std::collections::BTreeMap;

use gamegrid_contract::{
    Micros,
    control::*,
    epoch::{Epoch, Witness},
    layout::{Decision, MemberId, Proposal, ZoneId},
    region::HomeReport,
};
use gamegrid_coordinator::{Action, Coordinator, Settings, WorldState};
use gamegrid_world::{Cell, Pos, Rules, Tick};

pub const SECOND: Micros = 1_000_000;
pub const TICK: Micros = 50_000;
pub const GATEWAY: MemberId = MemberId(100);

pub struct Cluster {
    pub now: Micros,
    pub machine: Coordinator,
    pub settings: Settings,
    pub build: Build,
    pub store: Overview,
    /// The last tick that every zone executed.
    pub executed: Tick,
    /// The members that report, with the slots of those that are nodes.
    pub members: BTreeMap<MemberId, Option<u32>>,
    /// The gateways that have a public address, with their clients.
    pub homes: BTreeMap<MemberId, u32>,
    /// Where players stand, and how many.
    pub crowds: Vec<(Pos, u32)>,
    pub load_per_player: f64,
    pub holdup: Option<Holdup>,
    pub commit_stands: bool,
    pub counters: Counters,
    pub zones_promise: bool,
    /// Nothing reaches the store, so the zones stand still too.
    pub store_away: bool,
    /// Their zones append no more. Those of a node that only does not report still do.
    killed: Vec<MemberId>,
    pub orders: Vec<Order>,
    pub directives: Vec<Directive>,
    proposal: Option<Proposal>,
    in_flight: Option<Vec<Order>>,
}

impl Cluster {
    /// A new world that splits above 100 players, with a gateway and `nodes` nodes of one slot.
    pub fn new(nodes: u64) -> Self {
        Self::with(nodes, Settings { split_at: Some(100), ..Settings::default() })
    }

    pub fn with(nodes: u64, settings: Settings) -> Self {
        let build = Build { binary: 1, assets: 1, rules: Rules::new("test", 65_000, 65_000) };
        let nodes = (1..=nodes).map(|id| (MemberId(id), Some(1)));
        Self {
            now: 1_000 * SECOND,
            machine: Coordinator::new(
                settings.clone(),
                build.clone(),
                1,
                Epoch::default(),
                1_000 * SECOND,
            ),
            settings,
            build,
            store: Overview {
                term: 1,
                build: None,
                update: None,
                candidate: None,
                floor: 1,
                released: 0,
                zones: Vec::new(),
                latest_change: None,
                tree: Default::default(),
                next_zone: ZoneId(1),
                splits: 0,
                merges: 0,
                gateways: vec![GATEWAY],
                epoch: Epoch::default(),
                server: Default::default(),
                lease: Lease::default(),
                commands: 0,
                logins: 0,
                instructions: Vec::new(),
                login_policy: Default::default(),
                queued: 0,
            },
            executed: 0,
            members: nodes.chain([(GATEWAY, None)]).collect(),
            homes: BTreeMap::new(),
            crowds: Vec::new(),
            load_per_player: 0.001,
            holdup: None,
            commit_stands: false,
            counters: Counters::default(),
            zones_promise: true,
            store_away: false,
            orders: Vec::new(),
            directives: Vec::new(),
            killed: Vec::new(),
            proposal: None,
            in_flight: None,
        }
    }

    /// A world at rest, whose `zones` crowds stand in a row and have a zone each.
    pub fn settled(nodes: u64, zones: usize) -> Self {
        let mut cluster = Self::new(nodes);
        cluster.crowds = row(zones);
        cluster.run(12 * SECOND);
        assert_eq!(cluster.machine.state(), WorldState::Running);
        assert_eq!(cluster.store.zones.len(), zones);
        cluster.orders.clear();
        cluster
    }

    /// Replaces the coordinator by a new process.
    pub fn take_over(&mut self) {
        self.store.term += 1;
        let (settings, build) = (self.settings.clone(), self.build.clone());
        self.machine =
            Coordinator::new(settings, build, self.store.term, self.store.epoch, self.now);
        self.in_flight = None;
    }

    /// Puts an operator's command into the store, and waits until the leader has read it.
    pub fn instruct(&mut self, instruction: Instruction) {
        self.store.commands += 1;
        self.store.instructions.push((self.store.commands, instruction));
        self.run_until(|it| it.machine.commands_read() == it.store.commands);
    }

    /// Returns whether a live node has this name.
    pub fn drain(&mut self, name: &str) -> bool {
        let nodes = self.machine.nodes_named(name);
        let is_known = !nodes.is_empty();
        if is_known {
            self.instruct(Instruction::Drain(nodes));
        }
        is_known
    }

    pub fn kill(&mut self, member: MemberId) {
        self.members.remove(&member);
        self.killed.push(member);
        self.machine.handle_disconnect(self.now, member);
    }

    pub fn run(&mut self, micros: Micros) {
        (0..micros / STEP).for_each(|_| self.step());
    }

    /// Returns how long it took.
    #[track_caller]
    pub fn run_until(&mut self, is_done: impl Fn(&Self) -> bool) -> Micros {
        let start = self.now;
        while !is_done(self) {
            assert!(self.now < start + 60 * SECOND, "stuck at {:#?}", self.machine.status());
            self.step();
        }
        self.now - start
    }

    /// Lets time pass for all but the coordinator.
    pub fn freeze_coordinator(&mut self, micros: Micros) {
        for _ in 0..micros / STEP {
            self.now += STEP;
            self.run_zones();
        }
    }

    pub fn directive(&self) -> &Directive {
        self.directives.last().expect("there is a directive")
    }

    pub fn proposals(&self) -> Vec<&Proposal> {
        let proposals = self.orders.iter().filter_map(|order| match order {
            Order::Propose(proposal) => Some(proposal),
            _ => None,
        });
        proposals.collect()
    }

    /// The node of each zone in the store.
    pub fn holders(&self) -> Vec<MemberId> {
        self.store.zones.iter().map(|row| row.placement.node).collect()
    }

    pub fn report(&self, member: MemberId) -> Report {
        let placements = self.directives.last().into_iter().flat_map(|it| &it.zones);
        let zones = placements.filter(|it| it.node == member).map(|it| self.zone_report(it));
        let role = match self.members[&member] {
            Some(slots) => {
                RoleReport::Node { build: self.build.id(), slots, zones: zones.collect() }
            }
            None => {
                let homes = (0..).zip(self.directives.last().into_iter().flat_map(|it| &it.homes));
                let own = homes.filter(|(_, home)| home.gateway.member == member).last();
                let held = own.map(|(place, home)| (place, home.region));
                let home = |&clients| HomeReport { thread: 0, url: String::new(), clients, held };
                RoleReport::Gateway {
                    clients: 0,
                    homes: self.homes.get(&member).map(home).into_iter().collect(),
                }
            }
        };
        let (name, address) = (format!("m{}", member.0), format!("address of {}", member.0));
        Report { member, name, address, draining: false, role }
    }

    pub fn step(&mut self) {
        self.now += STEP;
        self.run_zones();
        if self.now.is_multiple_of(HEARTBEAT_MICROS) {
            for &member in self.members.keys() {
                self.machine.handle_report(self.now, self.report(member), Witness::default());
            }
        }
        if let Some(orders) = self.in_flight.take_if(|_| !self.store_away) {
            orders.into_iter().for_each(|order| self.obey(order));
            self.machine.handle_overview(self.now, self.store.clone());
        }
        let mut actions = Vec::new();
        assert!(self.machine.poll(self.now, &mut actions) > self.now, "it would spin");
        for action in actions {
            match action {
                Action::Direct(directive) => self.directives.push(directive),
                Action::Refresh(orders) => {
                    self.orders.extend(orders.iter().cloned());
                    assert_eq!(self.in_flight.replace(orders), None, "two refreshes at once");
                }
            }
        }
    }

    fn run_zones(&mut self) {
        for row in &mut self.store.zones {
            row.appends += u64::from(!self.killed.contains(&row.placement.node));
        }
        let Some(directive) = self.directives.last().filter(|_| !self.store_away) else { return };
        let due = directive.anchor.tick_at(self.now, TICK);
        let runs = |row: &ZoneRow| {
            self.members.contains_key(&row.placement.node)
                && directive.zones.contains(&row.placement)
        };
        if self.zones_promise && self.store.zones.iter().all(runs) && self.proposal.is_some() {
            return self.commit();
        }
        let next = self.executed + 1;
        let mut needed = self.store.zones.iter().filter(|row| row.placement.span.executes(next));
        let has_begun = needed.clone().next().is_some();
        if has_begun && needed.all(runs) && next <= due {
            self.executed = next;
        }
        if self.commit_stands {
            return;
        }
        let store = &mut self.store;
        store.released = if has_begun {
            store.released.max(self.executed.saturating_sub(3))
        } else {
            self.executed
        };
        store.floor = store.floor.max(store.released / 20 * 20);
        if !has_begun {
            store.floor = self.executed + 1;
        }
        store.zones.retain(|row| row.placement.span.until.is_none_or(|until| until > store.floor));
        store.zones.iter_mut().for_each(|row| row.sealed = row.sealed.max(store.released));
    }

    fn zone_report(&self, &Placement { span, incarnation, .. }: &Placement) -> ZoneReport {
        let executed =
            self.executed.clamp(span.born - 1, span.until.map_or(Tick::MAX, |it| it - 1));
        let inside =
            self.crowds.iter().filter(|it| executed >= span.born && span.rect.contains(it.0));
        let cells = inside.map(|&(pos, players)| {
            let Cell { x, y, .. } = Cell::of(pos, self.build.rules.cell_size);
            CellReport {
                x,
                y,
                players,
                load: (f64::from(players) * self.load_per_player) as f32,
                in_instances: false,
            }
        });
        let cells: Vec<_> = cells.collect();
        let players = cells.iter().map(|cell| u64::from(cell.players)).sum();
        ZoneReport {
            zone: span.id,
            incarnation,
            executed,
            committed: executed.min(self.store.released),
            holdup: self.holdup.clone(),
            players,
            entities: 2 * players,
            load: players as f64 * self.load_per_player,
            cells: Some(cells),
            recent: Vec::new(),
            dots: Vec::new(),
            found: Vec::new(),
            kinds: Vec::new(),
            counters: self.counters,
        }
    }

    /// It is stricter than the store, which would ignore what this fails on.
    fn obey(&mut self, order: Order) {
        match order {
            Order::Start { proposal, build, .. } => {
                assert!(self.store.zones.is_empty());
                self.store.build = Some(build);
                self.obey(Order::Propose(proposal));
                self.commit();
            }
            Order::Propose(proposal) => {
                let latest = self.store.latest_change.replace(proposal.change.clone());
                assert_eq!(proposal.change.id, latest.map_or(1, |latest| latest.id + 1));
                for (&span, &node) in proposal.change.created.iter().zip(&proposal.nodes) {
                    assert!(span.id >= self.store.next_zone);
                    self.store.next_zone = ZoneId(span.id.0 + 1);
                    let (placement, mark) =
                        (Placement { span, node, incarnation: 1 }, span.born - 1);
                    self.store.zones.push(ZoneRow {
                        placement,
                        sealed: mark,
                        written: mark,
                        appends: 0,
                    });
                }
                assert_eq!(self.proposal.replace(proposal), None);
            }
            Order::Abort { change } => {
                if let Some(mut open) = self.proposal.take_if(|it| it.change.id == change) {
                    self.store
                        .zones
                        .retain(|row| !open.change.created.contains(&row.placement.span));
                    open.change.decision = Some(Decision::Abort);
                    self.store.latest_change = Some(open.change);
                }
            }
            Order::Assign { zone, incarnation, node } => {
                let row = self.store.zones.iter_mut().find(|row| row.placement.span.id == zone);
                let placement = &mut row.expect("the zone exists").placement;
                assert_eq!(placement.incarnation, incarnation);
                (placement.incarnation, placement.node) = (incarnation + 1, node);
            }
            Order::Adopt { binary } => self.store.build.as_mut().unwrap().binary = binary,
            Order::Reap { gateway } => self.store.gateways.retain(|&it| it != gateway),
            Order::SetLoginPolicy(policy) => self.store.login_policy = policy,
            Order::Done { serial } => self.store.instructions.retain(|it| it.0 != serial),
            Order::Renew { .. } | Order::BeginEpoch(_) | Order::Update { .. } => {
                panic!("{order:?} is out of place")
            }
        }
    }

    fn commit(&mut self) {
        let Proposal { mut change, tree, splits, merges, .. } = self.proposal.take().unwrap();
        for span in self.store.zones.iter_mut().map(|row| &mut row.placement.span) {
            if change.retired.contains(&span.id) {
                span.until = Some(change.tick);
            }
        }
        change.decision = Some(Decision::Commit);
        (self.store.latest_change, self.store.tree) = (Some(change), tree);
        self.store.splits += splits;
        self.store.merges += merges;
    }
}

/// Crowds of 80, too big to share a zone, far apart along the x axis.
pub fn row(crowds: usize) -> Vec<(Pos, u32)> {
    (0..crowds as i32).map(|index| (Pos::new(5_000 + 16_000 * index, 30_000), 80)).collect()
}

const STEP: Micros = 10_000;

//! Who is in the cluster, and who is dead.

use std::collections::{BTreeMap, BTreeSet};

use gamegrid_contract::{
    Micros,
    control::{BuildId, MemberAddress, Report, RoleReport},
    epoch::StoreId,
    layout::{GatewayId, MemberId},
    region::HomeReport,
};

use super::{
    absentees::Absentees,
    events::{EventKind, Events},
    world::World,
};
use crate::settings::Settings;

const STRANGER_MICROS: Micros = 2_000_000;

pub(super) struct Members {
    /// The world's. Nodes of any other are members, and take none of its zones.
    pub build: BuildId,
    known: BTreeMap<MemberId, Member>,
    /// Those that operators have asked to drain.
    drains: BTreeSet<MemberId>,
    /// When each member with another store first reported, until that has been logged.
    strangers: BTreeMap<MemberId, Option<Micros>>,
    /// Since when each gateway that holds logins has been dead or unknown.
    missing_gateways: BTreeMap<MemberId, Micros>,
    /// When a new leader stops waiting for members that it has never heard. `None` once it has.
    roll_call_until: Option<Micros>,
    absentees: Absentees,
    /// Nobody is declared dead before this, as the silence was the coordinator's own.
    thawing_until: Micros,
    settings: Settings,
}

pub(super) struct Member {
    pub name: String,
    pub role: Role,
    address: String,
    homes: Vec<HomeReport>,
    wants_to_exit: bool,
    asked_to_drain: bool,
    /// It is a node that drains, and has no zone left.
    pub is_drained: bool,
    heard: Micros,
    disconnected: bool,
    dead: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Role {
    Node { build: BuildId, slots: u32 },
    Gateway { clients: u32 },
}

impl Member {
    pub fn is_draining(&self) -> bool {
        self.wants_to_exit || self.asked_to_drain
    }

    fn title(&self) -> String {
        match self.role {
            Role::Node { .. } => format!("node {:?}", self.name),
            Role::Gateway { .. } => format!("gateway {:?}", self.name),
        }
    }
}

impl Members {
    pub fn new(settings: &Settings, build: BuildId, now: Micros) -> Self {
        Self {
            build,
            known: BTreeMap::new(),
            drains: BTreeSet::new(),
            strangers: BTreeMap::new(),
            missing_gateways: BTreeMap::new(),
            roll_call_until: Some(now + settings.roll_call_micros),
            absentees: Absentees::default(),
            thawing_until: 0,
            settings: settings.clone(),
        }
    }

    /// Returns whether the member is one of this cluster's: it has reported the leader's store.
    pub fn hear(
        &mut self,
        now: Micros,
        report: &Report,
        (store, leaders): (StoreId, StoreId),
        events: &mut Events,
    ) -> bool {
        let before = self.known.remove(&report.member);
        let (role, homes) = match report.role {
            RoleReport::Node { build, slots, .. } => {
                (Role::Node { build, slots: slots.max(1) }, Vec::new())
            }
            RoleReport::Gateway { clients, ref homes } => {
                (Role::Gateway { clients }, homes.clone())
            }
        };
        let member = Member {
            name: report.name.clone(),
            role,
            homes,
            address: report.address.clone(),
            wants_to_exit: report.draining,
            asked_to_drain: self.drains.contains(&report.member),
            is_drained: before.as_ref().is_some_and(|before| before.is_drained),
            heard: now,
            disconnected: false,
            dead: false,
        };
        if before.is_none() && store != leaders {
            // It may only have read its store before the leader named the world, or failed over.
            let since = self.strangers.entry(report.member).or_insert(Some(now));
            if since.take_if(|since| now >= *since + STRANGER_MICROS).is_some() {
                let difference = store.difference(leaders);
                let text = format!("{} is refused: its store {difference}", member.title());
                events.push(EventKind::Warning, text);
            }
            return false;
        }
        let news = match before {
            None => Some("joined"),
            Some(before) if before.dead => Some("is back"),
            Some(before) => (member.is_draining() && !before.is_draining()).then_some("drains"),
        };
        if let Some(news) = news {
            events.push(EventKind::Member, format!("{} {news}", member.title()));
        }
        self.known.insert(report.member, member);
        true
    }

    pub fn disconnect(&mut self, id: MemberId) {
        self.strangers.remove(&id);
        if let Some(member) = self.known.get_mut(&id) {
            member.disconnected = true;
        }
    }

    pub fn set_drains(&mut self, drains: BTreeSet<MemberId>, events: &mut Events) {
        for (id, member) in &mut self.known {
            let was_draining = member.is_draining();
            member.asked_to_drain = drains.contains(id);
            if member.is_draining() && !was_draining {
                events.push(EventKind::Member, format!("{} drains", member.title()));
            }
        }
        self.drains = drains;
    }

    /// Starts all timers again, after the coordinator itself was frozen.
    pub fn thaw(&mut self, now: Micros) {
        self.thawing_until = now + self.settings.roll_call_micros.max(self.settings.silence_micros);
        self.roll_call_until = self.roll_call_until.map(|_| now + self.settings.roll_call_micros);
        self.missing_gateways.clear();
    }

    pub fn is_thawing(&self, now: Micros) -> bool {
        now < self.thawing_until
    }

    /// Declares members dead, and forgets those that nothing refers to any more.
    pub fn sweep(&mut self, now: Micros, world: Option<&World>, events: &mut Events) {
        let all_here = self.settings.expected_nodes.is_some_and(|all| self.nodes().count() >= all);
        self.roll_call_until = self.roll_call_until.filter(|&until| now < until && !all_here);
        if self.is_thawing(now) {
            return;
        }
        for member in self.known.values_mut().filter(|member| !member.dead) {
            let is_silent = now.saturating_sub(member.heard) >= self.settings.silence_micros;
            member.dead = member.disconnected || is_silent;
            if member.dead {
                let (kind, news) = match (member.is_draining(), member.disconnected) {
                    (true, true) => (EventKind::Member, "left"),
                    (false, true) => (EventKind::Warning, "is lost: its stream broke"),
                    (_, false) => (EventKind::Warning, "is lost: it is silent"),
                };
                events.push(kind, format!("{} {news}", member.title()));
            }
        }
        let Some(world) = world else { return };
        if self.in_roll_call() {
            let heard = self.nodes().collect();
            self.absentees.observe(world, &heard);
        }
        for (&id, member) in self.known.iter_mut().filter(|(_, it)| !it.dead) {
            let is_drained = member.is_draining()
                && matches!(member.role, Role::Node { .. })
                && world.placements().all(|placement| placement.node != id);
            if is_drained && !member.is_drained {
                events.push(EventKind::Member, format!("{} is drained", member.title()));
            }
            member.is_drained = is_drained;
        }
        self.known.retain(|&id, member| {
            let is_recent = now.saturating_sub(member.heard) < self.settings.reap_micros;
            !member.dead || is_recent || world.placements().any(|it| it.node == id)
        });
        let missing = world.overview.gateways.iter().filter(|&&id| !self.is_alive(id));
        let since = |id| self.missing_gateways.get(id).copied().unwrap_or(now);
        self.missing_gateways = missing.map(|id| (*id, since(id))).collect();
    }

    pub fn is_alive(&self, id: MemberId) -> bool {
        self.known.get(&id).is_some_and(|member| !member.dead)
    }

    /// A member that has not reported during the roll call is neither alive nor dead, unless the
    /// store shows that it is gone.
    pub fn is_dead(&self, id: MemberId) -> bool {
        self.known
            .get(&id)
            .map_or(!self.in_roll_call() || self.absentees.contains(id), |it| it.dead)
    }

    /// A gateway is lost and may yet come back.
    pub fn lacks_gateway(&self) -> bool {
        let mut gateways = self.known.values().filter(|it| matches!(it.role, Role::Gateway { .. }));
        gateways.any(|gateway| gateway.dead && !gateway.is_draining())
    }

    pub fn dead_gateways(&self) -> impl Iterator<Item = MemberId> {
        let is_dead_gateway = |it: &Member| it.dead && matches!(it.role, Role::Gateway { .. });
        self.known.iter().filter(move |(_, member)| is_dead_gateway(member)).map(|(&id, _)| id)
    }

    /// It has been dead for long, or has never reported to this leader.
    pub fn is_forgotten(&self, id: MemberId) -> bool {
        !self.in_roll_call() && !self.known.contains_key(&id)
    }

    pub fn in_roll_call(&self) -> bool {
        self.roll_call_until.is_some()
    }

    /// Whether every member that the world needs has reported, or has had its time.
    pub fn knows_all(&self, world: &World) -> bool {
        let nodes = world.placements().map(|placement| placement.node);
        let mut needed = nodes.chain(world.overview.gateways.iter().copied());
        !self.in_roll_call()
            || world.is_empty()
            || needed.all(|id| self.is_alive(id) || self.is_dead(id))
    }

    pub fn name(&self, id: MemberId) -> Option<&str> {
        self.known.get(&id).map(|member| member.name.as_str())
    }

    pub fn is_draining(&self, id: MemberId) -> bool {
        self.known.get(&id).is_some_and(Member::is_draining)
    }

    pub fn alive(&self) -> impl Iterator<Item = (MemberId, &Member)> {
        self.known.iter().filter(|(_, member)| !member.dead).map(|(&id, member)| (id, member))
    }

    /// The live nodes of the world's build, and their slots.
    pub fn nodes(&self) -> impl Iterator<Item = (MemberId, usize)> {
        self.nodes_of(self.build)
    }

    /// Those of them that are not draining.
    pub fn staying_nodes(&self) -> impl Iterator<Item = (MemberId, usize)> {
        self.staying_nodes_of(self.build)
    }

    pub fn staying_nodes_of(&self, build: BuildId) -> impl Iterator<Item = (MemberId, usize)> {
        self.nodes_of(build).filter(|&(id, _)| !self.is_draining(id))
    }

    fn nodes_of(&self, wanted: BuildId) -> impl Iterator<Item = (MemberId, usize)> {
        self.alive().filter_map(move |(id, member)| match member.role {
            Role::Node { build, slots } if build == wanted => Some((id, slots as usize)),
            Role::Node { .. } | Role::Gateway { .. } => None,
        })
    }

    /// With dead gateways and dead holders of zones: they may be cut off from the coordinator alone.
    pub fn addresses(&self, world: &World) -> Vec<MemberAddress> {
        let holders: BTreeSet<_> = world.placements().map(|placement| placement.node).collect();
        let listed = self.known.iter().filter(|(id, member)| {
            !member.dead || matches!(member.role, Role::Gateway { .. }) || holders.contains(id)
        });
        listed.map(|(&member, it)| MemberAddress { member, address: it.address.clone() }).collect()
    }

    /// The live ones, with those that drain last.
    pub fn gateways(&self) -> Vec<MemberId> {
        let gateways = self.alive().filter(|(_, it)| matches!(it.role, Role::Gateway { .. }));
        let mut gateways: Vec<_> = gateways.map(|(id, _)| id).collect();
        gateways.sort_by_key(|&id| self.is_draining(id));
        gateways
    }

    pub fn homes(&self) -> impl Iterator<Item = (GatewayId, &HomeReport)> {
        self.alive().flat_map(|(member, it)| {
            it.homes.iter().map(move |home| (GatewayId { member, thread: home.thread }, home))
        })
    }

    pub fn asked_to_drain(&self) -> Vec<MemberId> {
        self.alive().filter(|(_, member)| member.asked_to_drain).map(|(id, _)| id).collect()
    }

    pub fn to_reap(&self, now: Micros) -> impl Iterator<Item = MemberId> {
        let overdue = move |since: Micros| now >= since + self.settings.reap_micros;
        let missing = self.missing_gateways.iter();
        missing.filter(move |&(&id, &since)| overdue(since) && self.is_dead(id)).map(|(&id, _)| id)
    }
}

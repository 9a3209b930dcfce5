//! Coordinators. The newest one is the one that members talk to; an older one may still act.

use std::{collections::BTreeMap, sync::Arc, time::Instant};

use gamegrid_contract::{
    Micros,
    control::{Directive, Report},
    encode,
    epoch::WorldId,
    layout::{Decision, MemberId},
};
use gamegrid_coordinator::{
    Call, Coordinator, Lifecycle, NodeNotice, Phase, Settings, Status, Step,
};
use gamegrid_link::Edition;
use gamegrid_store::{CoordinatorStore, Error, ReadStore};
use gamegrid_world::Game;

use super::{Cluster, nodes::Node};
use crate::plan::MILLI;

pub struct Leader {
    machine: Lifecycle,
    /// The cluster whose registry elects it. One of another cluster has no members.
    cluster: u64,
    wake: Micros,
    campaigns_at: Micros,
    last_aborted: u64,
    /// Its last directive, and the last that each member was sent.
    edition: Option<Edition>,
    sent: BTreeMap<MemberId, Option<u64>>,
}

const OUR_CLUSTER: u64 = 1;

impl<G: Game> Cluster<G> {
    /// The leader's `admin status`.
    pub fn status(&self) -> Option<Status> {
        self.coordinators[&self.leader()?].machine.leader().map(Coordinator::status)
    }

    /// Stops the world, as `dev` does, and waits until it is saved.
    pub fn stop_world(&mut self) -> Result<(), String> {
        self.run_until("the world to stop", |cluster| {
            let Some(leader) = cluster.leader() else { return false };
            let machine = &mut cluster.coordinators.get_mut(&leader).expect("it is alive").machine;
            machine.stop_world();
            machine.leader().is_some_and(Coordinator::is_stopped)
        })
    }

    /// The coordinator that is elected, or will be once it has accepted the world.
    pub fn leader(&self) -> Option<MemberId> {
        self.coordinators.iter().rfind(|(_, it)| it.cluster == OUR_CLUSTER).map(|(&id, _)| id)
    }

    /// Starts a coordinator that has this store, and another registry.
    pub fn start_rival(&mut self) {
        self.start_coordinator_in(OUR_CLUSTER + 1);
    }

    pub(super) fn describe(&self) -> String {
        let holdups = self
            .status()
            .into_iter()
            .flat_map(|status| status.holdups)
            .map(|holdup| format!("{holdup}\n"));
        let rows = self.overview().zones.into_iter().map(|row| format!("{row:?}\n"));
        holdups.chain(rows).chain(self.describe_clients()).collect()
    }

    pub fn start_coordinator(&mut self) {
        self.start_coordinator_in(OUR_CLUSTER);
    }

    pub(super) fn report(&mut self, report: Report) {
        let witness = self.membership(report.member).witness();
        let (Some(leader), Some(witness)) = (self.leader(), witness) else { return };
        self.send(self.now, report.member, leader, move |cluster| {
            cluster.hand_leader(leader, |machine, now| machine.handle_report(now, report, witness));
        });
    }

    /// Tells the leader that a member's stream has broken.
    pub(super) fn break_stream(&mut self, member: MemberId) {
        let Some(leader) = self.leader() else { return };
        self.send(self.now, member, leader, move |cluster| {
            cluster.hand_leader(leader, |machine, now| machine.handle_disconnect(now, member));
        });
    }

    fn start_coordinator_in(&mut self, cluster: u64) {
        let id = self.boot();
        let settings = Settings { handover: true, ..self.plan.coordinator.clone() };
        let machine = Lifecycle::new(settings, self.build(), WorldId(id.0));
        let leader = Leader {
            machine,
            cluster,
            wake: Micros::MAX,
            campaigns_at: 0,
            last_aborted: 0,
            edition: None,
            sent: BTreeMap::new(),
        };
        self.coordinators.insert(id, leader);
        self.poll_coordinator(id);
    }

    fn hand_leader(&mut self, id: MemberId, event: impl FnOnce(&mut Coordinator, Micros)) {
        self.hand_coordinator(id, |machine, now| {
            if let Some(leader) = machine.leader_mut() {
                event(leader, now);
            }
        });
    }

    fn hand_coordinator(&mut self, id: MemberId, event: impl FnOnce(&mut Lifecycle, Micros)) {
        let (now, began) = (self.clock(id), Instant::now());
        event(&mut self.coordinators.get_mut(&id).expect("it is alive").machine, now);
        self.coordinator_time += began.elapsed();
        self.poll_coordinator(id);
    }

    fn poll_coordinator(&mut self, id: MemberId) {
        let (now, mut steps, is_newest) = (self.clock(id), Vec::new(), self.leader() == Some(id));
        if self.coordinators[&id].machine.wants_nodes() {
            // Each claims more slots than any world here has zones.
            let notice = |node: &Node<G>| NodeNotice::new(&self.build_of(node.build.binary), 1_000);
            let nodes = self.nodes.values().map(notice).collect();
            self.coordinators.get_mut(&id).expect("it is alive").machine.handle_nodes(nodes);
        }
        let leader = self.coordinators.get_mut(&id).expect("it is alive");
        let is_rival = leader.cluster != OUR_CLUSTER;
        if leader.machine.phase() == Phase::Standby && now >= leader.campaigns_at {
            if !is_newest && !is_rival {
                return self.kill(id);
            }
            leader.campaigns_at = now + 500 * MILLI;
            leader.machine.handle_elected(leader.cluster);
        }
        let began = Instant::now();
        let wake = leader.machine.poll(now, &mut steps);
        self.coordinator_time += began.elapsed();
        match leader.machine.phase() {
            Phase::Refused(reason) if is_rival && reason.contains("another cluster") => {
                self.tally.add("rival clusters refused", 1);
                return self.kill(id);
            }
            Phase::Refused(reason) => return self.fail(reason),
            // Ours was away for too long. It waits in its turn.
            Phase::Leading(_) if is_rival => return self.kill(id),
            _ if wake < leader.wake || leader.wake <= now => {
                leader.wake = wake;
                self.on(id, self.when(id, wake) + 1, move |cluster| {
                    if cluster.coordinators[&id].wake == wake {
                        cluster.poll_coordinator(id);
                    }
                });
            }
            _ => {}
        }
        for step in steps {
            match step {
                Step::Call(call) => self.call_for(id, call),
                Step::Check(_) => self.on(id, self.now + 50 * MILLI, move |cluster| {
                    cluster.hand_coordinator(id, |machine, _| machine.handle_check(Ok(Vec::new())));
                }),
                Step::Direct(directive) => self.direct(id, Arc::new(directive)),
                Step::Admit(..) | Step::Expect(_) | Step::Log(..) => {}
            }
        }
    }

    fn direct(&mut self, leader: MemberId, directive: Arc<Directive>) {
        let Leader { edition, sent, .. } = self.coordinators.get_mut(&leader).expect("it is alive");
        let edition = edition.insert(Edition::after(edition.as_ref(), &directive));
        for &member in self.nodes.keys().chain(self.gateways.keys()) {
            let delivery = edition.deliver(sent.entry(member).or_default());
            self.tally.add("directive bytes", encode(&delivery).len() as u64);
        }
        for member in self.nodes.keys().chain(self.gateways.keys()).copied().collect::<Vec<_>>() {
            let directive = directive.clone();
            self.send(self.now, leader, member, move |it| it.hand_directive(member, directive));
        }
    }

    fn call_for(&mut self, id: MemberId, call: Call) {
        let Call::Refresh { term, orders } = call else {
            let lead = |cluster: &mut Self| cluster.store.lead();
            return self.call_store(id, lead, move |cluster, term| {
                let term = term.expect("taking the lead is never fenced");
                cluster.hand_coordinator(id, |machine, _| machine.handle_term(term));
            });
        };
        let call = move |cluster: &mut Self| {
            let before = (!orders.is_empty()).then(|| cluster.overview());
            let order = |order| cluster.store.order(term, order, cluster.unix_ms());
            match orders.iter().try_for_each(order) {
                Ok(()) | Err(Error::Fenced) => {}
                Err(error) => return Err(error),
            }
            let overview = cluster.store.overview()?;
            before.iter().for_each(|before| cluster.note_epoch(before.epoch, &overview));
            cluster.count_updates(before.as_ref(), &overview);
            Ok(overview)
        };
        self.call_store(id, call, move |cluster, overview| {
            let overview = overview.expect("an overview is never fenced");
            let leader = cluster.coordinators.get_mut(&id).expect("it is alive");
            if let Some(change) = &overview.latest_change
                && change.decision == Some(Decision::Abort)
                && std::mem::replace(&mut leader.last_aborted, change.id) != change.id
            {
                cluster.tally.add("aborted changes", 1);
            }
            cluster.hand_coordinator(id, |machine, now| machine.handle_overview(now, overview));
        });
    }
}

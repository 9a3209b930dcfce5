//! Coordinators. The newest one is the one that members talk to; an older one may still act.

use std::{sync::Arc, time::Instant};

use gamegrid_contract::{
    Micros,
    control::{Directive, Order, Report},
    encode,
    layout::{Decision, MemberId},
};
use gamegrid_coordinator::{Action, Coordinator, Halt, Status};
use gamegrid_store::{CoordinatorStore, ReadStore};
use gamegrid_world::Game;

use super::Cluster;

pub struct Leader {
    machine: Coordinator,
    term: u64,
    wake: Micros,
    last_aborted: u64,
}

impl<G: Game> Cluster<G> {
    /// The leader's `admin status`.
    pub fn status(&self) -> Option<Status> {
        self.coordinators.values().next_back().map(|leader| leader.machine.status())
    }

    /// Stops the world, as `admin stop` does, and waits until it is saved.
    pub fn stop_world(&mut self) -> Result<(), String> {
        self.run_until("the world to stop", |cluster| {
            cluster.command(Coordinator::stop);
            cluster
                .coordinators
                .values()
                .next_back()
                .is_some_and(|leader| leader.machine.is_stopped())
        })
    }

    /// Gives the leader an operator's command.
    pub fn command(&mut self, command: impl FnOnce(&mut Coordinator)) {
        if let Some(leader) = self.coordinators.values_mut().next_back() {
            command(&mut leader.machine);
        }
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

    pub(super) fn start_coordinator(&mut self) {
        let id = self.boot();
        let term = self.store.lead().expect("the memory store is always there");
        let machine =
            Coordinator::new(self.plan.coordinator.clone(), self.build(), term, self.clock(id));
        self.coordinators.insert(id, Leader { machine, term, wake: Micros::MAX, last_aborted: 0 });
        self.poll_coordinator(id);
    }

    pub(super) fn report(&mut self, report: Report) {
        let Some(&leader) = self.coordinators.keys().next_back() else { return };
        self.send(self.now, report.member, leader, move |cluster| {
            cluster.hand_coordinator(leader, |machine, now| machine.handle_report(now, report));
        });
    }

    /// Tells the leader that a member's stream has broken.
    pub(super) fn break_stream(&mut self, member: MemberId) {
        let Some(&leader) = self.coordinators.keys().next_back() else { return };
        self.send(self.now, member, leader, move |cluster| {
            cluster.hand_coordinator(leader, |machine, now| machine.handle_disconnect(now, member));
        });
    }

    fn hand_coordinator(&mut self, id: MemberId, event: impl FnOnce(&mut Coordinator, Micros)) {
        let (now, began) = (self.clock(id), Instant::now());
        event(&mut self.coordinators.get_mut(&id).expect("it is alive").machine, now);
        self.coordinator_time += began.elapsed();
        self.poll_coordinator(id);
    }

    fn poll_coordinator(&mut self, id: MemberId) {
        let (now, mut actions) = (self.clock(id), Vec::new());
        let leader = self.coordinators.get_mut(&id).expect("it is alive");
        let began = Instant::now();
        let (wake, term) = (leader.machine.poll(now, &mut actions), leader.term);
        self.coordinator_time += began.elapsed();
        match leader.machine.halt().cloned() {
            Some(Halt::Deposed) => return self.kill(id),
            Some(Halt::Refused(reason)) => return self.fail(reason),
            None if wake < leader.wake || leader.wake <= now => {
                leader.wake = wake;
                self.on(id, self.when(id, wake) + 1, move |cluster| {
                    if cluster.coordinators[&id].wake == wake {
                        cluster.poll_coordinator(id);
                    }
                });
            }
            None => {}
        }
        for action in actions {
            match action {
                Action::Direct(directive) => self.direct(id, Arc::new(directive)),
                Action::Refresh(orders) => self.refresh(id, term, orders),
            }
        }
    }

    fn direct(&mut self, leader: MemberId, directive: Arc<Directive>) {
        let members = self.nodes.len() + self.gateways.len();
        self.tally.add("directive bytes", (encode(&*directive).len() * members) as u64);
        for member in self.nodes.keys().chain(self.gateways.keys()).copied().collect::<Vec<_>>() {
            let directive = directive.clone();
            self.send(self.now, leader, member, move |cluster| {
                let known = &mut cluster.hosts.get_mut(&member).expect("it is alive").directive;
                if known.as_ref().is_none_or(|known| known.serial < directive.serial) {
                    *known = Some(directive.clone());
                }
                if cluster.nodes.contains_key(&member) {
                    cluster.direct_node(member, &directive);
                } else {
                    cluster.direct_gateway(member, &directive);
                }
            });
        }
    }

    fn refresh(&mut self, id: MemberId, term: u64, orders: Vec<Order>) {
        let call = move |cluster: &mut Self| {
            orders
                .iter()
                .try_for_each(|order| cluster.store.order(term, order, cluster.unix_ms()))?;
            cluster.store.overview()
        };
        self.call_store(id, call, move |cluster, overview| {
            let Some(overview) = overview else { return cluster.kill(id) };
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

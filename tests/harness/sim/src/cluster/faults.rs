//! What can be done to a cluster. Every fault ends by itself.

use gamegrid_contract::{Micros, layout::MemberId};
use gamegrid_store::Command;
use gamegrid_world::Game;

use super::Cluster;
use crate::plan::{MILLI, SECOND, Weather};

impl<G: Game> Cluster<G> {
    /// The nodes that hold a zone.
    pub fn busy_nodes(&self) -> Vec<MemberId> {
        let mut nodes: Vec<_> =
            self.overview().zones.iter().map(|row| row.placement.node).collect();
        nodes.retain(|node| self.nodes.contains_key(node));
        nodes.sort();
        nodes.dedup();
        nodes
    }

    /// Whether a layout change is proposed, or committed and not yet behind every zone.
    pub fn is_changing(&self) -> bool {
        let overview = self.overview();
        let aborted = Some(gamegrid_contract::layout::Decision::Abort);
        overview
            .latest_change
            .is_some_and(|change| change.decision != aborted && change.tick > overview.released)
    }

    /// Ends a process. Its peers notice at once, as after `kill -9`, or only by its silence.
    pub fn kill(&mut self, id: MemberId) {
        let noticed = !self.random.one_in(3);
        self.hosts.remove(&id);
        self.coordinators.remove(&id);
        let was_member = self.nodes.remove(&id).is_some() | self.gateways.remove(&id).is_some();
        if was_member && noticed {
            self.break_stream(id);
            self.break_sockets(id);
        }
    }

    /// The same, and its peers always notice at once.
    pub fn kill_noticed(&mut self, id: MemberId) {
        self.kill(id);
        self.break_stream(id);
    }

    pub fn freeze(&mut self, id: MemberId, duration: Micros) {
        if let Some(host) = self.hosts.get_mut(&id) {
            host.frozen_until = host.frozen_until.max(self.now + duration);
        }
        self.tally.add("freezes", 1);
    }

    /// As when the machine that runs every role is paused.
    pub fn freeze_everything(&mut self, duration: Micros) {
        self.tally.add("pauses of everything", 1);
        self.hosts
            .keys()
            .copied()
            .collect::<Vec<_>>()
            .into_iter()
            .for_each(|it| self.freeze(it, duration));
    }

    /// Drops what `from` sends to `to`, without closing anything.
    pub fn cut(&mut self, from: MemberId, to: MemberId, duration: Micros) {
        self.network.cut(from, to, self.now + duration);
        self.tally.add("cut links", 1);
    }

    /// Delays what `from` sends to `to`.
    pub fn hold(&mut self, from: MemberId, to: MemberId, duration: Micros) {
        self.network.hold(from, to, self.now + duration);
    }

    pub fn stall_store(&mut self, duration: Micros) {
        self.store_stalled_until = self.now + duration;
        self.tally.add("store stalls", 1);
    }

    /// Makes a node's steps take `factor` times as long as they do now.
    pub fn overload(&mut self, node: MemberId, factor: u64, duration: Micros) {
        if let Some(node) = self.nodes.get_mut(&node) {
            node.overload = (factor * self.step_micros, self.now + duration);
        }
    }

    /// Ends the losses and timeouts of the plan's weather, and waits for the last fault to end.
    pub fn heal(&mut self) -> Result<(), String> {
        self.builds.is_aiming = false;
        self.network.weather =
            Weather { loss_one_in: 0, store_timeout_one_in: 0, ..self.network.weather };
        self.run_for(self.faults_end.saturating_sub(self.now))?;
        self.start_world()
    }

    /// Does something bad, for a while.
    pub fn random_fault(&mut self) {
        self.tally.add("faults during a layout change", self.is_changing().into());
        let duration = self.random.range(100 * MILLI..3 * SECOND);
        let back = self.now + duration;
        self.faults_end = self.faults_end.max(back);
        let hosts: Vec<_> = self.hosts.keys().copied().collect();
        let (Some(node), Some(host)) = (self.any(&self.busy_nodes()), self.any(&hosts)) else {
            return;
        };
        if self.random.one_in(5) {
            return self.random_cluster_fault(duration);
        }
        match self.random.range(0..20) {
            0..4 => {
                self.tally.add("node crashes", 1);
                self.kill(node);
                self.at(back, Self::start_node);
            }
            4..6 => {
                if let Some(gateway) = self.any(&self.gateways.keys().copied().collect::<Vec<_>>())
                {
                    if self.random.one_in(3) {
                        self.drain_gateway(gateway);
                    } else {
                        self.tally.add("gateway crashes", 1);
                        self.kill(gateway);
                    }
                    self.at(back, Self::start_gateway);
                }
            }
            6..8 => {
                self.tally.add("coordinator crashes", 1);
                // A leader that only lost its lease goes on beside its successor, and is fenced.
                let leader = self.leader();
                leader
                    .filter(|_| !self.random.one_in(3))
                    .into_iter()
                    .for_each(|leader| self.kill(leader));
                self.at(back, Self::start_coordinator);
            }
            8..10 => self.freeze(node, duration),
            10 => self.freeze(host, duration),
            11..13 => {
                self.cut(node, host, duration);
                if self.random.one_in(2) {
                    self.cut(host, node, duration);
                }
            }
            13 => hosts.iter().for_each(|&other| {
                self.cut(node, other, duration);
                self.cut(other, node, duration);
            }),
            14 | 15 => self.stall_store(duration),
            16 => self.overload(node, 1 + 20 * MILLI / self.step_micros, duration),
            17 => {
                self.tally.add("drains", 1);
                self.start_node();
                self.nodes.entry(node).and_modify(|node| node.draining = true);
            }
            18 => {
                self.tally.add("restarts of everything", 1);
                hosts.into_iter().for_each(|host| self.kill(host));
                self.at(back, Self::start_everything);
            }
            _ => {
                self.tally.add("stops", 1);
                self.operate(Command::Stop);
                self.at(back, |cluster| cluster.operate(Command::Start));
            }
        }
    }

    /// What happens to the cluster as a whole.
    fn random_cluster_fault(&mut self, duration: Micros) {
        match self.random.range(0..8) {
            0 => self.restart_store(),
            1 => self.promote_replica(0),
            2 => self.promote_replica(duration / 30),
            3 | 4 => self.promote_replica(duration),
            5 => {
                let takes_a_stop = !self.random.one_in(4);
                self.update(takes_a_stop);
            }
            6 => self.start_rival(),
            _ => self.freeze_everything(duration),
        }
    }

    fn any(&mut self, ids: &[MemberId]) -> Option<MemberId> {
        (!ids.is_empty()).then(|| self.random.pick(ids))
    }
}

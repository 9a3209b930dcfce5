//! What a node does about a step that never returns.

use std::sync::Arc;

use gamegrid_contract::{Micros, layout::MemberId, runaway::RunawayReport};
use gamegrid_store::ZoneStore;
use gamegrid_timewarp::{Probe, Running};
use gamegrid_world::{Game, journal::Runaway};
use gamegrid_zone_node::Watchdog;

use super::{Cluster, clients::key_of};
use crate::plan::{MILLI, SECOND};

/// Longer than a zone's window, so that the whole world comes to a stand.
const STEP_LIMIT: Micros = 5 * SECOND / 2;

impl<G: Game> Cluster<G> {
    /// The step either hangs or overflows the stack.
    pub(super) fn run_away(&mut self, node: MemberId, probe: Arc<Probe>, running: Running) {
        if probe.blame(running, Runaway::Stack).is_none() {
            return self.fail(format!("a step of a written tick ran away: {running:?}"));
        }
        // A player whose entity is set aside cannot log in until an operator has retried it.
        let mut players = (0..self.clients.len()).map(|client| key_of(client).id());
        self.allows_refusals |= players.any(|id| id == running.entity);
        if self.random.one_in(2) {
            return self.watch(node, probe, running, Watchdog::new(STEP_LIMIT));
        }
        self.tally.add("steps that crashed", 1);
        self.restart_node(node, probe.blame(running, Runaway::Stack).expect("it is to blame"));
    }

    fn watch(
        &mut self,
        node: MemberId,
        probe: Arc<Probe>,
        running: Running,
        mut watchdog: Watchdog,
    ) {
        let verdict =
            watchdog.observe(self.clock(node), Some(running), probe.follows_runaway(), || 0);
        let Some(report) = verdict.and_then(|verdict| probe.blame(running, verdict.runaway?))
        else {
            let next = self.now + gamegrid_contract::control::HEARTBEAT_MICROS;
            return self
                .on(node, next, move |cluster| cluster.watch(node, probe, running, watchdog));
        };
        self.tally.add("steps that hung", 1);
        let file = move |cluster: &mut Self| cluster.store.report_runaway(&report);
        self.call_store(node, file, move |cluster, _| cluster.restart_node(node, report));
    }

    /// The new process files the report before it joins.
    fn restart_node(&mut self, node: MemberId, report: RunawayReport) {
        self.kill(node);
        let back = self.now + self.random.range(10 * MILLI..400 * MILLI);
        self.at(back, move |cluster| {
            // As in the real process, a report that the store does not take is lost.
            let _ = cluster.store.report_runaway(&report);
            cluster.start_node();
        });
    }
}

//! The figures that an autoscaler is given.

use crate::machine::{Status, WorldState};

/// `nodes_wanted`, raised if need be so that the HorizontalPodAutoscaler acts on it: that ignores
/// any change of a tenth or less. The surplus is then within its tolerance too, and stays.
///
/// `None` while the leader cannot tell, which makes an autoscaler leave things as they are.
pub(crate) fn nodes_requested(status: &Status) -> Option<u64> {
    let running = status.nodes.iter().filter(|node| !node.draining).count() as u64;
    let wanted = u64::from(status.nodes_wanted);
    let least_noticed = running + running / 10 + 1;
    is_whole(status).then_some(if wanted > running { wanted.max(least_noticed) } else { wanted })
}

pub(crate) fn connections(status: &Status) -> Option<u64> {
    is_whole(status).then(|| status.gateways.iter().map(|it| u64::from(it.clients)).sum())
}

/// A stopped world has no load, and a new leader has not heard every member.
fn is_whole(status: &Status) -> bool {
    [WorldState::Running.name(), WorldState::Paused.name()].contains(&status.state.as_str())
        && !status.nodes.is_empty()
        && status.zones.iter().all(|zone| !zone.node.is_empty())
}

#[cfg(test)]
mod tests {
    use gamegrid_proto::admin::v1::{Node, Zone};

    use super::*;

    fn status(running: usize, nodes_wanted: u32) -> Status {
        let nodes = vec![Node::default(); running];
        Status { state: "running".into(), nodes, nodes_wanted, ..Status::default() }
    }

    /// Kubernetes' rule for an external metric with an average target of 1.
    fn autoscaled(replicas: usize, metric: u64) -> usize {
        let ratio = metric as f64 / replicas as f64;
        if (1.0 - 0.1..=1.0 + 0.1).contains(&ratio) { replicas } else { metric as usize }
    }

    #[test]
    fn one_more_node_gets_through_the_tolerance_at_any_size_and_then_all_is_at_rest() {
        assert_eq!(autoscaled(10, 11), 10, "the bare wish is swallowed");
        for running in 1..=2_000 {
            let step = |replicas| {
                let metric = nodes_requested(&status(replicas, running as u32 + 1));
                autoscaled(replicas, metric.unwrap())
            };
            let grown = step(running);
            assert!(grown > running && grown <= running + running / 10 + 1, "{running}: {grown}");
            assert_eq!(step(grown), grown, "from {running}");
        }
    }

    #[test]
    fn a_large_step_and_a_step_down_are_passed_on_as_they_are() {
        assert_eq!(nodes_requested(&status(20, 40)), Some(40));
        assert_eq!(nodes_requested(&status(20, 3)), Some(3));
    }

    #[test]
    fn nothing_is_asked_for_while_the_world_is_stopped_or_not_all_heard() {
        let stopped = Status { state: "stopped".into(), ..status(4, 1) };
        let unheard = Status { zones: vec![Zone::default()], ..status(4, 9) };
        for status in [stopped, unheard, status(0, 9)] {
            assert_eq!((nodes_requested(&status), connections(&status)), (None, None));
        }
    }
}

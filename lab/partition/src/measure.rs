//! Plays a trace to an arm and keeps the score. Arms see only the players in each cell.

use crate::arms::Balancer;
use crate::fleet::Fleet;
use crate::grid::{self, CAPACITY, CELLS, Cell, Layout, THRESHOLD};
use crate::workload::Frame;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Measure {
    Messages,
    PlayersMoved,
    Rebalances,
    PeakServers,
    ServerSeconds,
    /// The heaviest server at any time, as a share of its capacity.
    MaxLoad,
    /// Summed over servers.
    OverloadSeconds,
    /// The same for the threshold, which is not yet an overload. Only the docs show it.
    SecondsOverThreshold,
}

impl Measure {
    pub const PUBLISHED: [Self; 7] = [
        Self::Messages,
        Self::PlayersMoved,
        Self::Rebalances,
        Self::PeakServers,
        Self::ServerSeconds,
        Self::MaxLoad,
        Self::OverloadSeconds,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Messages => "messages",
            Self::PlayersMoved => "players_moved",
            Self::Rebalances => "rebalances",
            Self::PeakServers => "peak_servers",
            Self::ServerSeconds => "server_seconds",
            Self::MaxLoad => "max_load",
            Self::OverloadSeconds => "overload_seconds",
            Self::SecondsOverThreshold => "seconds_over_threshold",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Score([f64; Measure::SecondsOverThreshold as usize + 1]);

impl Score {
    pub fn of(&self, measure: Measure) -> f64 {
        self.0[measure as usize]
    }

    fn add(&mut self, measure: Measure, amount: f64) {
        self.0[measure as usize] += amount;
    }

    fn raise(&mut self, measure: Measure, value: f64) {
        self.0[measure as usize] = self.of(measure).max(value);
    }
}

/// A decision takes effect a second later, as the coordinator's do. Without `start_seconds`, servers
/// are there as soon as they are wanted, and only those in use count.
pub fn play(trace: &[Frame], balancer: &mut dyn Balancer, start_seconds: Option<usize>) -> Score {
    let mut score = Score::default();
    let mut layout = balancer.initial_layout();
    let mut servers = grid::servers(&layout).len() as f64;
    let mut fleet = start_seconds.map(|seconds| Fleet::new(servers as usize, seconds));
    let mut mirrors = vec![None; CELLS];
    let mut decided: Option<Layout> = None;
    for (second, frame) in trace.iter().enumerate() {
        let mut handovers =
            frame.walks.iter().filter(|&&(from, to)| layout[from] != layout[to]).count() as u32;
        if let Some(next) = decided.take().filter(|next| *next != layout) {
            let changed = (0..CELLS).filter(|&cell| layout[cell] != next[cell]);
            let moved: u32 = changed.map(|cell| frame.players[cell]).sum();
            handovers += moved;
            score.add(Measure::PlayersMoved, moved.into());
            score.add(Measure::Rebalances, 1.0);
            layout = next;
            servers = grid::servers(&layout).len() as f64;
            mirrors.fill(None);
        }

        let mut messages = HANDOVER_WEIGHT * handovers;
        for (cell, &players) in frame.players.iter().enumerate().filter(|(_, count)| **count > 0) {
            let remote = *mirrors[cell].get_or_insert_with(|| servers_beside(&layout, cell));
            messages += players * (LOCAL_WEIGHT + REMOTE_WEIGHT * remote);
        }
        score.add(Measure::Messages, messages.into());
        let paid = fleet.as_ref().map_or(servers, |fleet| fleet.size() as f64);
        score.add(Measure::ServerSeconds, paid);
        score.raise(Measure::PeakServers, paid);
        for load in grid::loads(&layout, &frame.players) {
            score.raise(Measure::MaxLoad, f64::from(load) / f64::from(CAPACITY));
            score.add(Measure::OverloadSeconds, (load > CAPACITY).into());
            score.add(Measure::SecondsOverThreshold, (load > THRESHOLD).into());
        }
        let ready = fleet.as_mut().map_or(usize::MAX, |fleet| fleet.ready(second));
        decided = balancer.decide(second as u64 * 1_000, &layout, &frame.players, ready);
        if let Some(fleet) = &mut fleet {
            let next = decided.as_ref().map_or(0, |next| grid::servers(next).len());
            assert!(next <= ready, "an arm uses {next} servers of {ready}");
            fleet.resize(second, balancer.servers_wanted().max(next).max(servers as usize));
        }
    }
    score
}

/// Each player acts once a second, and its own server handles that.
const LOCAL_WEIGHT: u32 = 1;
/// So does every other server that owns a cell beside the player's.
const REMOTE_WEIGHT: u32 = 2;
/// A player changes server, on foot or by a rebalance.
const HANDOVER_WEIGHT: u32 = 10;

fn servers_beside(layout: &Layout, cell: Cell) -> u32 {
    let mut seen = [layout[cell]; 9];
    let mut count = 0;
    for &other in &grid::neighbors()[cell] {
        if !seen.contains(&layout[other]) {
            count += 1;
            seen[count] = layout[other];
        }
    }
    count as u32
}

#[cfg(test)]
mod tests {
    use super::*;

    struct GivesAwayTheCorner;

    impl Balancer for GivesAwayTheCorner {
        fn decide(&mut self, _: u64, _: &Layout, _: &[u32], _: usize) -> Option<Layout> {
            Some((0..CELLS).map(|cell| usize::from(cell == 0)).collect())
        }

        fn servers_wanted(&self) -> usize {
            2
        }
    }

    #[test]
    fn in_a_flash_crowd_the_planner_halves_the_papers_overload_on_no_more_server_time() {
        use crate::{arms::Arm, workload::Workload};
        let flash = Workload::Flash;
        let mut sums = [Score::default(), Score::default()];
        for &players in flash.player_counts() {
            for seed in 100..105 {
                let trace = flash.trace(players, seed);
                for (arm, sum) in [Arm::Gamegrid, Arm::Paper].into_iter().zip(&mut sums) {
                    let mut balancer = arm.balancer(players, seed);
                    let score = play(&trace, &mut *balancer, flash.start_seconds());
                    for measure in [Measure::OverloadSeconds, Measure::ServerSeconds] {
                        sum.add(measure, score.of(measure));
                    }
                }
            }
        }
        let [ours, theirs] = &sums;
        let ratio = |measure| ours.of(measure) / theirs.of(measure);
        assert!(ratio(Measure::OverloadSeconds) <= 0.5, "{ours:?}, {theirs:?}");
        assert!(ratio(Measure::ServerSeconds) <= 1.0, "{ours:?}, {theirs:?}");
    }

    #[test]
    fn a_small_trace_scores_as_worked_out_on_paper() {
        let frame = |corner, beside, walks: &[(Cell, Cell)]| {
            let mut players = vec![0; CELLS];
            (players[0], players[1]) = (corner, beside);
            Frame { players, walks: walks.to_vec() }
        };
        let trace = [frame(200, 100, &[]), frame(200, 100, &[]), frame(199, 101, &[(0, 1)])];
        let messages = 300 + (900 + 200 * 10) + (900 + 10);
        let expected = [messages.into(), 200.0, 1.0, 2.0, 5.0, 1.2, 1.0, 3.0];
        assert_eq!(play(&trace, &mut GivesAwayTheCorner, None), Score(expected));
    }
}

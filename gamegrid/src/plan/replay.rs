//! Plays a trace to the planner.

use std::{collections::BTreeMap, fmt};

use gamegrid_partition::{CellLoad, CellRect, DryRun, Settings};
use serde::Serialize;

use super::Options;
use super::trace::{Sample, Trace};

#[derive(Debug, Default, PartialEq, Serialize)]
pub struct Summary {
    pub rows: usize,
    pub players: usize,
    pub peak_players: usize,
    pub peak_servers: usize,
    pub players_moved: u64,
    pub rebalances: u64,
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "rows           {}", self.rows)?;
        writeln!(f, "players        {}", self.players)?;
        writeln!(f, "peak players   {}", self.peak_players)?;
        writeln!(f, "peak servers   {}", self.peak_servers)?;
        writeln!(f, "players moved  {}", self.players_moved)?;
        write!(f, "rebalances     {}", self.rebalances)
    }
}

pub struct Replay {
    pub summary: Summary,
    pub bounds: CellRect,
    pub seconds: f64,
    /// The second and the number of servers, at the start and after each rebalance.
    pub servers: Vec<(f64, usize)>,
    pub snapshots: Vec<Snapshot>,
}

pub struct Snapshot {
    pub second: f64,
    pub zones: Vec<(CellRect, usize)>,
    pub crowd: Crowd,
}

/// The players in each cell that has any.
pub type Crowd = BTreeMap<(i32, i32), u32>;

pub const SNAPSHOTS: usize = 12;

pub fn replay(trace: &Trace, options: &Options, time_unit: f64) -> Replay {
    let fit = Fit::new(&trace.samples, options.cells);
    let start = trace.samples[0].time;
    let second_of = |time: f64| ((time - start) * time_unit).min(MAX_SECONDS);
    let seconds = second_of(trace.samples[trace.samples.len() - 1].time);
    let defaults =
        gamegrid_coordinator::Settings { split_at: Some(options.split_at), ..Default::default() };
    let settings = defaults.planner_settings(&gamegrid_world::Rules::new("trace", 1, 1));
    let mut playback = Playback::new(fit.bounds, settings, seconds);
    (playback.replay.summary.rows, playback.replay.summary.players) =
        (trace.samples.len(), trace.ids.len());

    let stays = continues(trace, options.absent_after.map(|seconds| seconds / time_unit));
    let mut cells = vec![None; trace.ids.len()];
    let mut crowd = Crowd::new();
    let (mut present, mut done) = (0, 0);
    for moment in trace.samples.chunk_by(|a, b| a.time == b.time) {
        for sample in moment {
            let cell = fit.cell(sample);
            *crowd.entry(cell).or_default() += 1;
            match cells[sample.player].replace(cell) {
                Some(old) => leave(&mut crowd, old),
                None => present += 1,
            }
        }
        let peak = &mut playback.replay.summary.peak_players;
        *peak = present.max(*peak);
        let next = trace.samples.get(done + moment.len()).map(|next| second_of(next.time));
        playback.hold(&crowd, second_of(moment[0].time), next.unwrap_or(f64::INFINITY));
        for (sample, _) in moment.iter().zip(&stays[done..]).filter(|(_, stays)| !**stays) {
            if let Some(cell) = cells[sample.player].take() {
                leave(&mut crowd, cell);
                present -= 1;
            }
        }
        done += moment.len();
    }
    playback.replay
}

/// Later times count as this one, which keeps milliseconds exact.
const MAX_SECONDS: f64 = 1e12;
/// A long trace is planned less often than a live world, to stay near this many plans.
const MAX_PLANS: f64 = 50_000.0;
/// By default a player is absent during a gap of more than this many usual ones.
const ABSENT_AFTER_GAPS: f64 = 10.0;

struct Playback {
    run: DryRun,
    replay: Replay,
    next_plan_second: f64,
    /// How long an unchanging crowd can still cause a change.
    settle_seconds: f64,
}

impl Playback {
    fn new(bounds: CellRect, settings: Settings, seconds: f64) -> Self {
        let summary = Summary { peak_servers: 1, ..Summary::default() };
        let (servers, snapshots) = (vec![(0.0, 1)], Vec::new());
        Self {
            settle_seconds: settings.repack_after_ms.max(settings.merge_after_ms) as f64 / 1e3,
            run: DryRun::new(bounds, settings),
            replay: Replay { summary, bounds, seconds, servers, snapshots },
            next_plan_second: 0.0,
        }
    }

    /// Plans while the crowd stands still, from one moment of the trace until the next.
    fn hold(&mut self, crowd: &Crowd, from: f64, until: f64) {
        let heartbeat = gamegrid_contract::control::HEARTBEAT_MICROS as f64 / 1e6;
        let interval = heartbeat.max(self.replay.seconds / MAX_PLANS);
        let mut second = from.max(self.next_plan_second);
        while second < until && second <= from + self.settle_seconds.max(interval) {
            self.plan(crowd, second);
            self.next_plan_second = second + interval;
            second += interval.max(1.0);
        }
        while self.replay.snapshots.len() < SNAPSHOTS {
            let second =
                self.replay.seconds * (self.replay.snapshots.len() as f64 + 0.5) / SNAPSHOTS as f64;
            if second >= until {
                break;
            }
            let zones = self.run.zones().collect();
            self.replay.snapshots.push(Snapshot { second, zones, crowd: crowd.clone() });
        }
    }

    fn plan(&mut self, crowd: &Crowd, second: f64) {
        let cells = crowd.iter().map(|(&(x, y), &players)| CellLoad::new(x, y, players.into()));
        if let Some(moved) = self.run.step((second * 1e3).round() as u64, cells) {
            let (summary, servers) = (&mut self.replay.summary, self.run.zones().count());
            summary.rebalances += 1;
            summary.players_moved += moved as u64;
            summary.peak_servers = summary.peak_servers.max(servers);
            self.replay.servers.push((second, servers));
        }
    }
}

/// Square cells, laid over the smallest rectangle that holds the trace.
struct Fit {
    origin: (f64, f64),
    longer_side: f64,
    cells: i32,
    bounds: CellRect,
}

impl Fit {
    fn new(samples: &[Sample], cells: u16) -> Self {
        let range = |of: fn(&Sample) -> f64| {
            let values = || samples.iter().map(of);
            (values().fold(f64::MAX, f64::min), values().fold(f64::MIN, f64::max))
        };
        let ((x0, x1), (y0, y1)) = (range(|sample| sample.x), range(|sample| sample.y));
        let longer_side = (x1 - x0).max(y1 - y0);
        let bounds = CellRect { x0: 0, y0: 0, x1: 1, y1: 1 };
        let fit = Self { origin: (x0, y0), longer_side, cells: cells.into(), bounds };
        let (x, y) = fit.cell(&Sample { x: x1, y: y1, ..samples[0] });
        Self { bounds: CellRect { x1: x + 1, y1: y + 1, ..bounds }, ..fit }
    }

    fn cell(&self, sample: &Sample) -> (i32, i32) {
        // If everyone stands on one point this divides zero by zero, and the cast gives cell 0.
        let index = |offset: f64| {
            ((offset / self.longer_side * f64::from(self.cells)) as i32).min(self.cells - 1)
        };
        (index(sample.x - self.origin.0), index(sample.y - self.origin.1))
    }
}

/// For each sample, whether its player stays until its next one.
fn continues(trace: &Trace, longest_gap: Option<f64>) -> Vec<bool> {
    let mut next_time = vec![None; trace.ids.len()];
    let gap = |sample: &Sample| Some(next_time[sample.player].replace(sample.time)? - sample.time);
    let gaps: Vec<Option<f64>> = trace.samples.iter().rev().map(gap).collect();
    let longest_gap = longest_gap.unwrap_or_else(|| {
        let mut known: Vec<f64> = gaps.iter().flatten().copied().filter(|&gap| gap > 0.0).collect();
        known.sort_unstable_by(f64::total_cmp);
        ABSENT_AFTER_GAPS * known.get(known.len() / 2).unwrap_or(&0.0)
    });
    gaps.into_iter().rev().map(|gap| gap.is_some_and(|gap| gap <= longest_gap)).collect()
}

fn leave(crowd: &mut Crowd, cell: (i32, i32)) {
    if let Some(players @ 2..) = crowd.remove(&cell) {
        crowd.insert(cell, players - 1);
    }
}

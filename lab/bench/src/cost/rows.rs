//! The rows of the table: what each draws on, and its target.

use super::{
    Results,
    peers::Peer,
    runs::{Run, SLEEPERS},
    series::Series,
};

pub struct Row {
    pub name: &'static str,
    pub what: &'static str,
    pub target: &'static str,
    pub runs: &'static [Run],
    /// It runs only if it is named, since its peer must be compiled first.
    pub is_optional: bool,
    pub judge: fn(&Results) -> Finding,
}

pub struct Finding {
    pub measured: String,
    pub peer: String,
    /// `None` without a target, or without the runs to judge it by.
    pub met: Option<bool>,
    pub figures: Vec<(&'static str, Series)>,
}

const THOUSAND: Run = Run::Players(1_000);
const COLYSEUS: Run = Run::Peer(Peer::Colyseus, 1_000);
const COLYSEUS_16: Run = Run::Peer(Peer::Colyseus16, 1_000);
const COLYSEUS_FEW: Run = Run::Peer(Peer::Colyseus, 300);
const FLOOR: Run = Run::Peer(Peer::Floor, 1_000);
const BESIDE_COLYSEUS: &[Run] = &[THOUSAND, COLYSEUS, COLYSEUS_16];

const CPU: &str = "cpu_micros_per_player_tick";
const PAYLOAD: &str = "payload_bytes_per_second";
const CORE: &str = "core_percent";
const MEMORY: &str = "memory_mib";
const ON_TIME: &str = "ticks_on_time_percent";

pub const ROWS: &[Row] = &[
    row("cpu", "CPU per player-tick, 1,000 players", "At most 1/3", BESIDE_COLYSEUS, |all| {
        beside_colyseus(all, CPU, "µs", 1.0 / 3.0)
    }),
    row(
        "payload",
        "Payload per client",
        "At most 1/5, all right to 1 cm",
        BESIDE_COLYSEUS,
        |all| {
            let finding = beside_colyseus(all, PAYLOAD, "B/s", 1.0 / 5.0);
            let wrong = all.series(THOUSAND, "positions_wrong").sum();
            Finding { met: finding.met.map(|met| met && wrong == 0.0), ..finding }
        },
    ),
    row("memory", "Memory, 1,000 players", "At most 1/3", BESIDE_COLYSEUS, |all| {
        beside_colyseus(all, MEMORY, "MiB", 1.0 / 3.0)
    }),
    row(
        "players",
        "3,000 players on one core",
        "99% of ticks on time",
        &[Run::Players(3_000), COLYSEUS],
        |all| {
            let [on_time, core] = [ON_TIME, CORE].map(|it| all.series(Run::Players(3_000), it));
            let [rate, busy] = ["updates_per_second", CORE].map(|it| all.series(COLYSEUS, it));
            Finding {
                measured: format!("{on_time}% of ticks on time, at {core}% of the core"),
                peer: format!("Colyseus with 1,000: {rate} ticks a second, at {busy}%"),
                met: on_time.median().map(|share| share >= 99.0),
                figures: vec![(ON_TIME, on_time), (CORE, core)],
            }
        },
    ),
    row(
        "growth",
        "CPU per player at 3,000 players against 300",
        "At most 1.2 times",
        &[Run::Players(300), Run::Players(3_000), COLYSEUS_FEW, COLYSEUS],
        |all| {
            let [many, few] = [3_000, 300].map(|players| all.series(Run::Players(players), CPU));
            let peer = all.series(COLYSEUS, CPU).over(&all.series(COLYSEUS_FEW, CPU));
            let peer = format!("Colyseus at 1,000 against 300: {peer} times");
            Finding { peer, ..ratio(many, few, " µs", 1.2) }
        },
    ),
    row(
        "zones",
        "CPU of the same world on four zones against one",
        "At most 1.25 times",
        &[THOUSAND, Run::FourZones],
        |all| ratio(all.series(Run::FourZones, CPU), all.series(THOUSAND, CPU), " µs", 1.25),
    ),
    row("npcs", "Moving NPCs on one core", "100,000 at 20 Hz", &[Run::Npcs], |all| {
        npcs(all, Run::Npcs, 100_000.0)
    }),
    row("two-nodes", "Moving NPCs on two nodes", "170,000 at 20 Hz", &[Run::TwoNodes], |all| {
        npcs(all, Run::TwoNodes, 170_000.0)
    }),
    row(
        "sleepers",
        "What a million sleepers add",
        "Under 5% of a core, and 300 bytes each",
        &[Run::NoSleepers, Run::Sleepers],
        |all| {
            let added = |with, without| {
                let without = all.series(Run::NoSleepers, without);
                all.series(Run::Sleepers, with).with(&without, |with, without| with - without)
            };
            let each = |name| added(name, MEMORY).map(|mib| mib * MIB / f64::from(SLEEPERS));
            let (core, bytes, sown) = (added(CORE, CORE), each(MEMORY), each("sown_memory_mib"));
            Finding {
                measured: format!(
                    "{core}% of a core; {bytes} bytes each after a restart, {sown} when just spawned"
                ),
                peer: String::new(),
                met: core.median().zip(bytes.median()).map(|it| it.0 < 5.0 && it.1 < 300.0),
                figures: vec![(CORE, core), ("bytes_each", bytes), ("sown_bytes_each", sown)],
            }
        },
    ),
    row(
        "rollback",
        "The zone's CPU with 5% of inputs 1–3 ticks late, against none",
        "At most 1.3 times",
        &[Run::Rollback],
        |all| {
            let half = |name, first| {
                let both = all.series(Run::Rollback, name).0;
                Series(both.into_iter().skip(first).step_by(2).collect())
            };
            let zone = "zone_core_percent";
            let mut finding = ratio(half(zone, 1), half(zone, 0), "% of a core", 1.3);
            finding.measured +=
                &format!(", at {} rollbacks a second", half("rollbacks_per_second", 1));
            finding
        },
    ),
    row(
        "big-split",
        "Splitting a zone of 50,000 NPCs",
        "No gap over 250 ms",
        &[Run::Split],
        |all| {
            let gap = all.series(Run::Split, "longest_gap_ms");
            Finding {
                measured: format!("Longest gap {gap} ms"),
                peer: String::new(),
                met: gap.median().map(|_| gap.0.iter().all(|&millis| millis <= 250.0)),
                figures: vec![("longest_gap_ms", gap)],
            }
        },
    ),
    Row {
        is_optional: true,
        ..row("floor", "CPU against a bare WebSocket write", "", &[THOUSAND, FLOOR], |all| {
            beside(
                all.series(THOUSAND, CPU),
                "One write of 300 bytes",
                all.series(FLOOR, CPU),
                "µs",
            )
        })
    },
];

const MIB: f64 = 1_024.0 * 1_024.0;

const fn row(
    name: &'static str,
    what: &'static str,
    target: &'static str,
    runs: &'static [Run],
    judge: fn(&Results) -> Finding,
) -> Row {
    Row { name, what, target, runs, is_optional: false, judge }
}

/// Against whichever form of Colyseus does better on this figure.
fn beside_colyseus(all: &Results, figure: &str, unit: &str, most: f64) -> Finding {
    let peer = all.series(COLYSEUS, figure).or_lower(all.series(COLYSEUS_16, figure));
    let ours = all.series(THOUSAND, figure);
    let met = ours.over(&peer).median().map(|ratio| ratio <= most);
    Finding { met, ..beside(ours, "Colyseus", peer, unit) }
}

fn beside(ours: Series, name: &str, peer: Series, unit: &str) -> Finding {
    let ratio = ours.over(&peer);
    Finding {
        measured: format!("{ours} {unit}: {ratio} times the peer's"),
        peer: format!("{name}: {peer} {unit}"),
        met: None,
        figures: vec![("gamegrid", ours), ("peer", peer), ("ratio", ratio)],
    }
}

fn ratio(with: Series, without: Series, unit: &str, most: f64) -> Finding {
    let ratio = with.over(&without);
    Finding {
        measured: format!("{ratio} times: {with} against {without}{unit}"),
        peer: String::new(),
        met: ratio.median().map(|ratio| ratio <= most),
        figures: vec![("ratio", ratio), ("measured", with), ("baseline", without)],
    }
}

fn npcs(all: &Results, run: Run, least: f64) -> Finding {
    let [count, rate, core] = ["npcs", "updates_per_second", CORE].map(|it| all.series(run, it));
    Finding {
        measured: format!("{count} at {rate} ticks a second, and {core}% of a core"),
        peer: String::new(),
        met: count.median().zip(rate.median()).map(|(count, rate)| count >= least && rate >= 19.5),
        figures: vec![("npcs", count), ("updates_per_second", rate), (CORE, core)],
    }
}

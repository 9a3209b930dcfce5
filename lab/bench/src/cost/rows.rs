//! The rows of the table: what each draws on, and its target.

use gamegrid_bazaar::Form;

use super::{
    Results,
    gateways::Gateways,
    peers::Peer,
    runs::{BAZAAR, Run, SLEEPERS},
    series::Series,
    square::Workload::{self, Bazaar, Plaza},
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

const THOUSAND: Run = Run::Players(Plaza, 1_000);
const COLYSEUS: Run = Run::Peer(Peer::Colyseus, Plaza, 1_000);
const COLYSEUS_FEW: Run = Run::Peer(Peer::Colyseus, Plaza, 300);
const FLOOR: Run = Run::Peer(Peer::Floor, Plaza, 1_000);

const ONE_GATEWAY: Run = Run::Gateways(Gateways::One);
const AT_RANDOM: Run = Run::Gateways(Gateways::EightAtRandom);
const WITH_REGIONS: Run = Run::Gateways(Gateways::EightWithRegions);
const CHANGING: Run = Run::Gateways(Gateways::Changing);
const TWO_THREADS: Run = Run::Gateways(Gateways::TwoThreads);

const PLAZA: &[Run; 3] = &beside_peers(Plaza, 1_000);
const SHARED: &[Run; 3] = &beside_peers(BAZAAR, 500);
const SHARED_MANY: &[Run; 3] = &beside_peers(BAZAAR, 1_000);
const PACKED: &[Run; 3] = &beside_peers(Bazaar(Form::Packed), 500);
const PLAIN: &[Run; 3] = &beside_peers(Bazaar(Form::Plain), 500);

const CPU: &str = "cpu_micros_per_player_tick";
const PAYLOAD: &str = "payload_bytes_per_second";
const RATE: &str = "updates_per_second";
const CORE: &str = "core_percent";
const MEMORY: &str = "memory_mib";
const ON_TIME: &str = "ticks_on_time_percent";

pub const ROWS: &[Row] = &[
    row("bazaar", "Bazaar's CPU per player-tick, 500 players", "At most 1/3", SHARED, |all| {
        beside_colyseus(all, SHARED, CPU, "µs", 1.0 / 3.0)
    }),
    row("bazaar-1000", "The same with 1,000", "At most 1/3", SHARED_MANY, |all| {
        beside_colyseus(all, SHARED_MANY, CPU, "µs", 1.0 / 3.0)
    }),
    row("bazaar-packed", "The same with 500, and packed `Bytes`", "At most 1/3", PACKED, |all| {
        beside_colyseus(all, PACKED, CPU, "µs", 1.0 / 3.0)
    }),
    row("bazaar-plain", "The same with plain structs and JSON", "At most 3/4", PLAIN, |all| {
        beside_colyseus(all, PLAIN, CPU, "µs", 3.0 / 4.0)
    }),
    row(
        "bazaar-payload",
        "Bazaar's payload per client, 500 players",
        "At most 1/3, all right to 1 cm",
        SHARED,
        |all| payload(all, SHARED, 1.0 / 3.0),
    ),
    row(
        "packed-payload",
        "The same with packed `Bytes`",
        "At most 1/2, all right to 1 cm",
        PACKED,
        |all| payload(all, PACKED, 1.0 / 2.0),
    ),
    row("bazaar-memory", "Bazaar's memory, 1,000 players", "", SHARED_MANY, |all| Finding {
        met: None,
        ..beside_colyseus(all, SHARED_MANY, MEMORY, "MiB", 1.0)
    }),
    row(
        "slot",
        "What one changed slot adds to its owner's message",
        "At most 64 bytes",
        &[Run::Slot],
        |all| {
            let [largest, usual] = ["largest", "smallest"]
                .map(|it| all.series(Run::Slot, &format!("{it}_message_bytes")));
            let added = largest.with(&usual, |largest, usual| largest - usual);
            Finding {
                measured: format!("{added} bytes, in a message of {largest}"),
                peer: String::new(),
                met: added.median().map(|bytes| bytes <= 64.0),
                figures: vec![("added_bytes", added), ("message_bytes", largest)],
            }
        },
    ),
    row("cpu", "Plaza's CPU per player-tick, 1,000 players", "At most 1/4", PLAZA, |all| {
        beside_colyseus(all, PLAZA, CPU, "µs", 1.0 / 4.0)
    }),
    row("payload", "Plaza's payload per client", "At most 1/5, all right to 1 cm", PLAZA, |all| {
        payload(all, PLAZA, 1.0 / 5.0)
    }),
    row("memory", "Plaza's memory, 1,000 players", "At most 1/3", PLAZA, |all| {
        beside_colyseus(all, PLAZA, MEMORY, "MiB", 1.0 / 3.0)
    }),
    row(
        "crowd",
        "CPU per player of 2,000 who all see each other, against 500",
        "20 Hz, and at most 1.25 times",
        &[Run::Crowd(500), Run::Crowd(2_000)],
        |all| {
            let [many, few] = [2_000, 500].map(|players| all.series(Run::Crowd(players), CPU));
            let (mut finding, rate) =
                (ratio(many, few, " µs", 1.25), all.series(Run::Crowd(2_000), RATE));
            finding.measured += &format!(", at {rate} updates a second");
            finding.met = finding.met.zip(rate.median()).map(|(met, rate)| met && rate >= 19.5);
            finding
        },
    ),
    row(
        "crowd-5000",
        "5,000 who all see each other, of whom a view holds 4,096",
        "",
        &[Run::Crowd(5_000)],
        |all| {
            let [rate, cpu] = [RATE, CPU].map(|it| all.series(Run::Crowd(5_000), it));
            Finding {
                measured: format!("{rate} updates a second, at {cpu} µs each"),
                peer: String::new(),
                met: None,
                figures: vec![(RATE, rate), (CPU, cpu)],
            }
        },
    ),
    row(
        "landmarks",
        "CPU with landmarks seen from 800 m against 100 m, among 100,000 entities",
        "At most 1.1 times",
        &[Run::Landmarks(100), Run::Landmarks(800)],
        |all| {
            let [far, near] = [800, 100].map(|metres| all.series(Run::Landmarks(metres), CPU));
            ratio(far, near, " µs", 1.1)
        },
    ),
    row(
        "players",
        "3,000 players on one core",
        "99% of ticks on time",
        &[Run::Players(Plaza, 3_000), COLYSEUS],
        |all| {
            let [on_time, core] =
                [ON_TIME, CORE].map(|it| all.series(Run::Players(Plaza, 3_000), it));
            let [rate, busy] = [RATE, CORE].map(|it| all.series(COLYSEUS, it));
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
        &[Run::Players(Plaza, 300), Run::Players(Plaza, 3_000), COLYSEUS_FEW, COLYSEUS],
        |all| {
            let [many, few] =
                [3_000, 300].map(|players| all.series(Run::Players(Plaza, players), CPU));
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
    row(
        "gateways",
        "CPU of 2,400 players who log in at 8 gateways with regions, against one gateway",
        "At most 1.25 times",
        &[ONE_GATEWAY, AT_RANDOM, WITH_REGIONS],
        |all| {
            let [one, random, regions] =
                [ONE_GATEWAY, AT_RANDOM, WITH_REGIONS].map(|it| all.series(it, CPU));
            let peer = format!("Without regions: {} times", random.over(&one));
            Finding { peer, ..ratio(regions, one, " µs", 1.25) }
        },
    ),
    row(
        "moves",
        "1,200 players, while a fourth gateway joins and another stops",
        "No gap over 100 ms",
        &[CHANGING],
        |all| {
            let [gap, moves] = ["longest_gap_ms", "moves"].map(|it| all.series(CHANGING, it));
            Finding {
                measured: format!("Longest gap {gap} ms, in {moves} moves"),
                peer: String::new(),
                met: gap.median().map(|_| gap.0.iter().all(|&millis| millis <= 100.0)),
                figures: vec![("longest_gap_ms", gap), ("moves", moves)],
            }
        },
    ),
    row(
        "threads",
        "The busiest thread of a gateway with 2,400 players on two cores, against one thread",
        "",
        &[ONE_GATEWAY, TWO_THREADS],
        |all| {
            let busiest = |run| all.series(run, "busiest_thread_percent");
            let mut finding = ratio(busiest(TWO_THREADS), busiest(ONE_GATEWAY), "% of a core", 1.0);
            let cost = all.series(TWO_THREADS, CPU).over(&all.series(ONE_GATEWAY, CPU));
            finding.measured += &format!(", for {cost} times the CPU");
            Finding { met: None, ..finding }
        },
    ),
    row(
        "npcs",
        "Moving NPCs on one core",
        "100,000 at 20 Hz, under 80% of the core",
        &[Run::Npcs],
        |all| {
            let (finding, core) = (npcs(all, Run::Npcs, 100_000.0), all.series(Run::Npcs, CORE));
            Finding { met: finding.met.zip(core.median()).map(|it| it.0 && it.1 < 80.0), ..finding }
        },
    ),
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
        "The zone's CPU in bazaar with 5% of inputs 1–3 ticks late, against none",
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

const fn beside_peers(game: Workload, players: u32) -> [Run; 3] {
    // The peer has one bazaar, whatever form ours has.
    let theirs = if matches!(game, Plaza) { Plaza } else { BAZAAR };
    [
        Run::Players(game, players),
        Run::Peer(Peer::Colyseus, theirs, players),
        Run::Peer(Peer::Colyseus16, theirs, players),
    ]
}

/// Against whichever form of Colyseus does better on this figure.
fn beside_colyseus(all: &Results, runs: &[Run; 3], figure: &str, unit: &str, most: f64) -> Finding {
    let [ours, plain, short] = runs.map(|run| all.series(run, figure));
    let peer = plain.or_lower(short);
    let met = ours.over(&peer).median().map(|ratio| ratio <= most);
    Finding { met, ..beside(ours, "Colyseus", peer, unit) }
}

fn payload(all: &Results, runs: &[Run; 3], most: f64) -> Finding {
    let finding = beside_colyseus(all, runs, PAYLOAD, "B/s", most);
    let wrong = all.series(runs[0], "positions_wrong").sum();
    Finding { met: finding.met.map(|met| met && wrong == 0.0), ..finding }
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
    let [count, rate, core] = ["npcs", RATE, CORE].map(|it| all.series(run, it));
    Finding {
        measured: format!("{count} at {rate} ticks a second, and {core}% of a core"),
        peer: String::new(),
        met: count.median().zip(rate.median()).map(|(count, rate)| count >= least && rate >= 19.5),
        figures: vec![("npcs", count), (RATE, rate), (CORE, core)],
    }
}

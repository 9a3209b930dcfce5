//! Appends to a real PostgreSQL as fast as it takes them, as zones in step would.

use std::{
    fs,
    ops::Range,
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use gamegrid_contract::{
    append::{Append, Committed},
    control::{Build, Order},
    layout::{Change, MemberId, Proposal, Span, ZoneId},
};
use gamegrid_servers::Postgres;
use gamegrid_store::{Mode, Store, open};
use gamegrid_world::{
    Input, Key, Pos, Rect, Rules, Stored, Tick, digest,
    entity::Keyed,
    journal::{Item, Offer, TickJournal},
    output::{Output, OutputKind},
};

use crate::Column;

/// As many as a process has connections.
const WRITERS: u32 = 8;
const DURATION: Duration = Duration::from_secs(4);
const ZONE_SIDE: i32 = 65_536;
/// A plaza player sends an input once a second, and strays from its stored address once in 45.
const TICKS_PER_INPUT: u32 = 20;
const TICKS_PER_MOVE: u32 = 900;
/// The players of a zone take turns at this many rows, so that a run is soon prepared.
const KEYS_PER_ZONE: u32 = 200;
/// In these, the keys are parked and arrive.
const FIRST_TICKS: Range<Tick> = 1..5;

pub fn run(zones: u32, players: u32) -> Result<Column> {
    let server = Postgres::start();
    let store = open(&server.url(), Mode::Shared)?;
    store.order(store.lead()?, &start(zones), 0)?;
    let run_tick = |tick| append_all(&*store, zones, players, tick);
    FIRST_TICKS.into_iter().try_for_each(run_tick)?;
    let live = store.replayable()?.live.len() as u32;
    ensure!(live == zones * KEYS_PER_ZONE.min(players), "only {live} keys have arrived");

    let (before, began, mut tick) = (usage(&server)?, Instant::now(), FIRST_TICKS.end);
    while began.elapsed() < DURATION {
        run_tick(tick)?;
        tick += 1;
    }
    let (seconds, after) = (began.elapsed().as_secs_f64(), usage(&server)?);
    let released = store.overview()?.released;
    ensure!(released + 4 >= tick, "outputs are released through tick {released} of {tick}");

    let appends = f64::from(zones) * (tick - FIRST_TICKS.end) as f64;
    let measures = vec![
        ("appends_per_second", "Appends a second", appends / seconds),
        ("zones_at_20_hz", "Zones at 20 Hz", appends / seconds / 20.0),
        ("cpu_micros", "PostgreSQL's CPU for each, µs", (after.0 - before.0) / 1e3 / appends),
        ("log_bytes", "Bytes of its log for each", (after.1 - before.1) / appends),
    ];
    let arm = match players {
        0 => format!("{zones} idle zones"),
        _ => format!("{zones} zones of {players} players"),
    };
    eprintln!("PostgreSQL: {arm}");
    Ok(Column { workload: "postgres", arm, measures })
}

fn append_all(store: &dyn Store, zones: u32, players: u32, tick: Tick) -> Result<()> {
    let write = |first| {
        let mut own = (first..zones).step_by(WRITERS as usize);
        own.try_for_each(|zone| store.append(&append(zone, players, tick), 0).map(drop))
    };
    thread::scope(|scope| {
        let writers: Vec<_> = (0..WRITERS).map(|first| scope.spawn(move || write(first))).collect();
        writers.into_iter().try_for_each(|writer| Ok(writer.join().expect("no writer panics")?))
    })
}

fn append(zone: u32, players: u32, tick: Tick) -> Append {
    let key = |number: u32| Key::new(format!("player:{zone}:{number}")).expect("it is a key");
    let luck = |number: u32| digest::words(&[zone.into(), tick, number.into()]);
    let pos = |number| Pos::new(zone as i32 * ZONE_SIDE + i32::from(luck(number) as u16), 0);
    let offers = (0..players / TICKS_PER_INPUT).map(|number| {
        let input = Input::new(luck(number).to_le_bytes()[6..].to_vec().into(), 0);
        let to = key(luck(number) as u32 % players).id();
        Offer { to, item: Item::Input { login: 1, seq: tick, input } }
    });
    let journal = TickJournal { offers: offers.collect(), ..TickJournal::default() };
    let output = |number, kind| Output { from: key(number).id(), n: 0, kind };
    let outputs = if tick == FIRST_TICKS.start {
        let state = Stored::encode(1, &0).expect("a number encodes");
        let park = |number| {
            let (keyed, pos, state) = (Keyed::new(key(number)), pos(number), state.clone());
            output(number, OutputKind::Parked { keyed, pos, state, teleport: true })
        };
        (0..KEYS_PER_ZONE.min(players)).map(park).collect()
    } else {
        let count = players.div_ceil(TICKS_PER_MOVE);
        let numbers = (0..count).map(|index| (tick as u32 * count + index) % KEYS_PER_ZONE);
        numbers.map(|it| output(it, OutputKind::Moved { key: key(it), pos: pos(it) })).collect()
    };
    Append {
        zone: ZoneId(u64::from(zone) + 1),
        incarnation: 1,
        seq: tick,
        sealed: tick + 1,
        journal: (!journal.is_empty()).then_some((tick + 1, journal)).into_iter().collect(),
        progress: tick,
        committed: vec![Committed { tick, hash: luck(0), outputs }],
        checkpoints: Vec::new(),
        births: Vec::new(),
        berths: Vec::new(),
        vote: None,
        known_change: 1,
        verdicts: Vec::new(),
        known_globals: 0,
        due: None,
    }
}

/// The zones lie in one row.
fn start(zones: u32) -> Order {
    let rules = Rules::new("appends", zones * ZONE_SIDE as u32, ZONE_SIDE as u32);
    let span = |zone: u32| {
        let x0 = zone as i32 * ZONE_SIDE;
        let rect = Rect { x0, y0: 0, x1: x0 + ZONE_SIDE, y1: ZONE_SIDE };
        Span { id: ZoneId(u64::from(zone) + 1), rect, born: 1, until: None }
    };
    let (retired, participants, tree) = Default::default();
    let created = (0..zones).map(span).collect();
    let change = Change { id: 1, tick: 1, retired, created, participants, decision: None };
    let nodes = vec![MemberId(1); zones as usize];
    let proposal = Proposal { change, nodes, tree, splits: 0, merges: 0 };
    Order::Start { proposal, build: Build { binary: 0, assets: 0, rules }, relocations: Vec::new() }
}

/// The nanoseconds that the server's processes have run, and the bytes of its write-ahead log.
fn usage(server: &Postgres) -> Result<(f64, f64)> {
    let pids = server.sql("SELECT pid FROM pg_stat_activity WHERE pid <> pg_backend_pid()");
    let nanos = pids.lines().filter_map(|pid| {
        let stat = fs::read_to_string(format!("/proc/{pid}/schedstat")).ok()?;
        stat.split(' ').next()?.parse::<f64>().ok()
    });
    let nanos = nanos.reduce(|sum, each| sum + each).context("this needs Linux's /proc")?;
    Ok((nanos, server.sql("SELECT pg_current_wal_lsn() - '0/0'").parse()?))
}

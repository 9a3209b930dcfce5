//! Appends to a real PostgreSQL as fast as it takes them, as zones in step would.

use std::{
    fs,
    ops::Range,
    sync::{Arc, Barrier},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use gamegrid_contract::{
    append::{Append, Committed, Cursors},
    control::{Build, Order},
    layout::{Change, MemberId, Proposal, Span, ZoneId},
};
use gamegrid_servers::Postgres;
use gamegrid_store::{Appender, Mode, open};
use gamegrid_world::{
    Input, Key, Pos, Rect, Rules, Stored, Tick, digest,
    entity::Keyed,
    journal::{Item, Offer, TickJournal},
    output::{Output, OutputKind},
};

use crate::Column;

const DURATION: Duration = Duration::from_secs(4);
/// As a real zone's is, the head is kept near the released tick.
const MAX_LEAD_TICKS: Tick = 8;
pub const ZONE_SIDE: i32 = 65_536;
/// A plaza player sends an input once a second, and strays from its stored address once in 45.
const TICKS_PER_INPUT: u32 = 20;
const TICKS_PER_MOVE: u32 = 900;
/// The players of a zone take turns at this many rows, so that a run is soon prepared.
const KEYS_PER_ZONE: u32 = 200;
/// In these, the keys are parked and arrive.
const FIRST_TICKS: Range<Tick> = 1..25;
/// The clock is read after so many.
const TICKS_PER_ROUND: Tick = 20;

pub fn run(zones: u32, players: u32) -> Result<Column> {
    let server = Postgres::start();
    let store = open(&server.url(), Mode::Shared)?;
    store.order(
        store.lead()?,
        &start(zones, Rules::new("appends", zones * ZONE_SIDE as u32, ZONE_SIDE as u32)),
        0,
    )?;
    let (appender, mut cursors) =
        (Appender::new(store.clone(), || 0)?, vec![Cursors::default(); zones as usize]);
    let mut run_ticks = |ticks| {
        append_all(&appender, &mut cursors, players, ticks, || Ok(store.reading()?.marks.released))
    };
    run_ticks(FIRST_TICKS)?;
    let live = store.replayable()?.live.len() as u32;
    ensure!(live == zones * KEYS_PER_ZONE.min(players), "only {live} keys have arrived");

    let (before, began, mut tick) = (usage(&server)?, Instant::now(), FIRST_TICKS.end);
    while began.elapsed() < DURATION {
        run_ticks(tick..tick + TICKS_PER_ROUND)?;
        tick += TICKS_PER_ROUND;
    }
    let (seconds, after) = (began.elapsed().as_secs_f64(), usage(&server)?);
    let released = store.overview()?.released;
    ensure!(
        released + 2 * MAX_LEAD_TICKS >= tick,
        "outputs are released through tick {released} of {tick}"
    );

    let appends = f64::from(zones) * (tick - FIRST_TICKS.end) as f64;
    let outputs = appends * f64::from(players.div_ceil(TICKS_PER_MOVE));
    let measures = vec![
        ("appends_per_second", "Appends a second", appends / seconds),
        ("zones_at_20_hz", "Zones at 20 Hz", appends / seconds / 20.0),
        ("outputs_per_second", "Outputs released a second", outputs / seconds),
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

/// Each zone has a thread, as on a node. None starts a tick before all have ended the last.
fn append_all(
    appender: &Appender,
    cursors: &mut [Cursors],
    players: u32,
    ticks: Range<Tick>,
    read_released: impl Fn() -> Result<Tick> + Sync,
) -> Result<()> {
    let all_zones = Barrier::new(cursors.len());
    let write = |zone, cursors: &mut Cursors, tick| {
        let answer = appender.append(&Arc::new(append(zone, players, tick, *cursors)))?;
        let mut released = answer.released;
        while zone == 0 && released + MAX_LEAD_TICKS < tick {
            thread::sleep(Duration::from_millis(5));
            // A repeat writes nothing, and asks for another release.
            appender.append(&Arc::new(append(zone, players, tick, *cursors)))?;
            released = read_released()?;
        }
        *cursors = answer.cursors;
        Ok(())
    };
    let run = |zone, cursors: &mut Cursors| {
        // After a failure it still meets the others, who would wait for ever.
        let mut result = Ok(());
        for tick in ticks.clone() {
            all_zones.wait();
            result = result.and_then(|()| write(zone, cursors, tick));
        }
        result
    };
    thread::scope(|scope| {
        let (run, zones) = (&run, (0..).zip(cursors));
        let writers: Vec<_> =
            zones.map(|(zone, cursors)| scope.spawn(move || run(zone, cursors))).collect();
        writers.into_iter().try_for_each(|writer| writer.join().expect("no writer panics"))
    })
}

fn append(zone: u32, players: u32, tick: Tick, cursors: Cursors) -> Append {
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
        journal: (!journal.is_empty()).then_some((tick + 1, journal)).into_iter().collect(),
        committed: vec![Committed { tick, hash: luck(0), outputs }],
        ..empty_append(zone, tick, cursors)
    }
}

/// The append that commits `tick`, without its records.
pub fn empty_append(zone: u32, tick: Tick, cursors: Cursors) -> Append {
    Append {
        zone: ZoneId(u64::from(zone) + 1),
        incarnation: 1,
        seq: tick,
        sealed: tick + 1,
        journal: Vec::new(),
        progress: tick,
        committed: Vec::new(),
        checkpoints: Vec::new(),
        births: Vec::new(),
        berths: Vec::new(),
        vote: None,
        known_change: 1,
        verdicts: Vec::new(),
        known_globals: 0,
        due: None,
        cursors,
        mail_read: Vec::new(),
        interim: Default::default(),
    }
}

/// The zones lie in one row.
pub fn start(zones: u32, rules: Rules) -> Order {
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

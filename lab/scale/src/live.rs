//! What a running zone meets in PostgreSQL: distance, mail in bulk, a held snapshot, and its
//! first checkpoint.

use std::{
    sync::atomic::Ordering::Relaxed,
    thread::sleep,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use gamegrid_servers::{Postgres, Relay};

use crate::{
    Column,
    postal::{BANK, World},
};

/// So many keys each get a letter twice a second, arrive to read it, and park again.
const BUSY_KEYS: u64 = 200;
const STEADY_LETTERS_PER_TICK: u64 = 20;
/// Nearly as many as one step may post.
const BULK_LETTERS_PER_TICK: u64 = 4_000;
const WARM_UP: Duration = Duration::from_secs(3);
const WINDOW: Duration = Duration::from_secs(5);
const BETWEEN_LOGINS: Duration = Duration::from_millis(300);

pub fn latency(round_trip_ms: u64) -> Result<Column> {
    let server = Postgres::start();
    let relay = Relay::start(server.port(), Duration::from_millis(round_trip_ms));
    let (ticks_per_second, mut times) = World::run(&relay.url(&server), |world| {
        world.post(u64::MAX, STEADY_LETTERS_PER_TICK, Some(BUSY_KEYS))?;
        // Each connection prepares each statement in a round trip of its own.
        sleep(WARM_UP + 200 * Duration::from_millis(round_trip_ms));
        let take_times =
            || std::mem::take(&mut *world.append_times.lock().expect("no holder panics"));
        let (_, first, began) = (take_times(), world.released()?, Instant::now());
        sleep(WINDOW);
        Ok(((world.released()? - first) as f64 / began.elapsed().as_secs_f64(), take_times()))
    })?;
    times.sort_unstable();
    let millis = |percent: usize| times[times.len() * percent / 100].as_secs_f64() * 1e3;
    let measures = vec![
        ("append_ms", "An append, median, ms", millis(50)),
        ("append_p90_ms", "An append, 90th percentile, ms", millis(90)),
        ("ticks_per_second", "Ticks released a second", ticks_per_second),
        ("connections", "Connections opened", relay.connections() as f64),
    ];
    Ok(column("latency", format!("{round_trip_ms} ms away"), measures))
}

/// The first gift creates its keys, and the second finds them parked.
pub fn mail(letters: u64) -> Result<Vec<Column>> {
    let server = Postgres::start();
    World::run(&server.url(), |world| {
        let mut players = (0..).map(|number| format!("player:{number}"));
        let arms = [
            (format!("A gift to {letters} new keys"), Some(letters)),
            (format!("A gift to {letters} parked keys"), Some(letters)),
            (format!("{letters} letters to one key"), None),
        ];
        let run = |(arm, keys): (String, Option<u64>)| {
            let (began, mut logins) = (Instant::now(), Vec::new());
            let unread = || world.store.unread_letters(usize::MAX);
            let (mut most, mut has_begun) = (0, false);
            world.post(letters, BULK_LETTERS_PER_TICK, keys)?;
            loop {
                // The letters of the logins and of the order do not count.
                let now = unread()?;
                (most, has_begun) = (most.max(now), has_begun || now > 2);
                if has_begun && now <= 2 {
                    break;
                }
                ensure!(has_begun || began.elapsed() < 10 * WINDOW, "no letter is posted");
                if has_begun {
                    let key = keys.and_then(|_| players.next()).unwrap_or(BANK.into());
                    logins.push(world.log_in(&key)?.as_secs_f64() * 1e3);
                }
                sleep(if has_begun { BETWEEN_LOGINS } else { BETWEEN_LOGINS / 10 });
            }
            logins.sort_by(f64::total_cmp);
            let per_second = letters as f64 / began.elapsed().as_secs_f64();
            let measures = vec![
                ("letters_per_second", "Letters read a second", per_second),
                ("most_unread", "Most letters unread", most as f64),
                ("login_ms", "A login meanwhile, median, ms", logins[logins.len() / 2]),
                ("slowest_login_ms", "The slowest, ms", logins[logins.len() - 1]),
            ];
            Ok(column("mail", arm, measures))
        };
        arms.into_iter().map(run).collect()
    })
}

pub fn snapshot(hold_seconds: u64) -> Result<Vec<Column>> {
    let server = Postgres::start();
    World::run(&server.url(), |world| {
        world.post(u64::MAX, STEADY_LETTERS_PER_TICK, Some(BUSY_KEYS))?;
        sleep(WARM_UP);
        let (_snapshot, third) = (server.hold_snapshot(), hold_seconds / 3);
        let run = |number: u64| {
            let (pages, tick) = (server.pages_read(), world.released()?);
            sleep(Duration::from_secs(third));
            let per_tick = (server.pages_read() - pages) as f64 / (world.released()? - tick) as f64;
            let arm = format!("{} to {} s", number * third, (number + 1) * third);
            Ok(column("snapshot", arm, vec![("pages", "Pages read for a tick", per_tick)]))
        };
        (0..3).map(run).collect()
    })
}

pub fn checkpoint(entities: u64) -> Result<Column> {
    let server = Postgres::start();
    World::run(&server.url(), |world| {
        let run_to = |tick| {
            let began = Instant::now();
            while world.released()? < tick {
                ensure!(began.elapsed() < 20 * WINDOW, "tick {tick} never comes");
                sleep(Duration::from_millis(20));
            }
            Ok(())
        };
        world.spawn(entities)?;
        run_to(60)?;
        world.longest_poll_micros.store(0, Relaxed);
        run_to(110)?;
        let measures = vec![
            ("entities", "Entities in it", world.entities.load(Relaxed) as f64),
            (
                "gap_ms",
                "The zone's longest stop, ms",
                world.longest_poll_micros.load(Relaxed) as f64 / 1e3,
            ),
        ];
        Ok(column("checkpoint", "The first checkpoint".into(), measures))
    })
}

fn column(
    workload: &'static str,
    arm: String,
    measures: Vec<(&'static str, &'static str, f64)>,
) -> Column {
    eprintln!("{workload}: {arm}");
    Column { workload, arm, measures }
}

//! How many outputs take effect in a second, as the world gets more zones.
//!
//! Each zone is alone on a node, and the store is far, so that a zone mostly waits. Two cores can
//! then show whether the zones' outputs pass each other or queue.

use std::{
    collections::BTreeMap,
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use gamegrid_contract::append::{Answer, Append, Committed};
use gamegrid_servers::{Postgres, Relay};
use gamegrid_store::{Appender, Mode, open};
use gamegrid_world::{
    EntityId, Key, Pos, Rules, Stored, Tick,
    entity::Keyed,
    output::{Output, OutputKind},
};

use crate::{
    Column,
    database::{ZONE_SIDE, empty_append, start},
};

const ROUND_TRIP: Duration = Duration::from_millis(20);
const OUTPUTS_PER_TICK: u64 = 100;
/// A zone runs this far past the released tick. Its keys take as many ticks to have their turns, so
/// no release can save work by meeting one twice.
const LEAD_TICKS: Tick = 20;
const KEYS_PER_ZONE: u64 = LEAD_TICKS * OUTPUTS_PER_TICK;
/// Before it, the keys are parked and arrive.
const FIRST_LOADED_TICK: Tick = 3 * LEAD_TICKS;
const LAST_TICK: Tick = 8 * LEAD_TICKS;
const PATIENCE: Duration = Duration::from_secs(120);

#[derive(Clone, Copy)]
enum Load {
    Addresses,
    /// To the keys of the next zone. Each is two outputs, its post and its reading.
    Letters,
}

pub fn run(zones: u32) -> Result<Column> {
    let outputs = |load| Ok::<_, anyhow::Error>(ticks_per_second(zones, load)? * f64::from(zones));
    let per_tick = OUTPUTS_PER_TICK as f64;
    let measures = vec![
        ("addresses_per_second", "Addresses moved a second", outputs(Load::Addresses)? * per_tick),
        ("letters_per_second", "Letters a second", outputs(Load::Letters)? * per_tick / 2.0),
    ];
    let arm = format!("{zones} zone{}", if zones == 1 { "" } else { "s" });
    eprintln!("release: {arm}");
    Ok(Column { workload: "release", arm, measures })
}

fn ticks_per_second(zones: u32, load: Load) -> Result<f64> {
    let server = Postgres::start();
    let relay = Relay::start(server.port(), ROUND_TRIP);
    let (store, url) = (open(&server.url(), Mode::Shared)?, &relay.url(&server));
    let rules = Rules::new("release", zones * ZONE_SIDE as u32, ZONE_SIDE as u32);
    store.order(store.lead()?, &start(zones, rules), 0)?;
    let marks = thread::scope(|scope| {
        let node = |number| {
            let (read, answer) = Default::default();
            scope.spawn(move || Zone { number, zones, load, read, answer }.run(url))
        };
        let nodes: Vec<_> = (0..zones).map(node).collect();
        nodes.into_iter().map(|it| it.join().expect("no node panics")).collect::<Result<Vec<_>>>()
    })?;
    let steady = marks[0].iter().find(|(_, released)| *released >= FIRST_LOADED_TICK + LEAD_TICKS);
    let (first, last) = steady.zip(marks[0].last()).context("nothing was released")?;
    Ok((last.1 - first.1) as f64 / (last.0 - first.0).as_secs_f64())
}

struct Zone {
    number: u32,
    zones: u32,
    load: Load,
    /// The keys that have arrived, each with the last letter that it has read.
    read: BTreeMap<EntityId, (Key, u64)>,
    answer: Answer,
}

impl Zone {
    /// Returns when it first heard of each released tick.
    fn run(mut self, url: &str) -> Result<Vec<(Instant, Tick)>> {
        let appender = Appender::new(open(url, Mode::Shared)?, || 0)?;
        let (began, mut tick, mut marks) = (Instant::now(), 0, Vec::new());
        for seq in (1..).take_while(|_| began.elapsed() < PATIENCE) {
            let mut committed = Vec::new();
            if tick < self.answer.released + LEAD_TICKS {
                tick += 1;
                committed.push(Committed { tick, hash: 0, outputs: self.outputs(tick)? });
            }
            let marked = self.answer.mail.iter().filter_map(|(id, _)| self.read.get_key_value(id));
            let mail_read = marked.map(|(id, (_, through))| (*id, *through)).collect();
            let empty = empty_append(self.number, tick, self.answer.cursors);
            self.answer =
                appender.append(&Arc::new(Append { seq, committed, mail_read, ..empty }))?;
            let arrived = self.answer.arrivals.iter().filter_map(|it| it.keyed.as_ref());
            self.read.extend(arrived.map(|keyed| (keyed.key.id(), (keyed.key.clone(), 0))));
            if marks.last().is_none_or(|(_, released)| *released < self.answer.released) {
                marks.push((Instant::now(), self.answer.released));
            }
            if tick == LAST_TICK {
                break;
            }
        }
        ensure!(tick == LAST_TICK, "zone {} is stuck at tick {tick}", self.number);
        Ok(marks)
    }

    fn outputs(&mut self, tick: Tick) -> Result<Vec<Output>> {
        let (zone, state) = (self.number, Stored::encode(1, &0).expect("a number encodes"));
        let key = |zone, turn: u64| {
            Key::new(format!("player:{zone}:{}", turn % KEYS_PER_ZONE)).expect("it is a key")
        };
        let output = |turn, kind| Output { from: key(zone, turn).id(), n: 0, kind };
        let turns = |count: u64| tick * count..(tick + 1) * count;
        let pos = Pos::new(zone as i32 * ZONE_SIDE + ZONE_SIDE / 2, tick as i32);
        if tick < FIRST_LOADED_TICK {
            let park = |turn| {
                let (keyed, state) = (Keyed::new(key(zone, turn)), state.clone());
                output(turn, OutputKind::Parked { keyed, pos, state, teleport: true })
            };
            return Ok(turns(OUTPUTS_PER_TICK).filter(|_| tick <= LEAD_TICKS).map(park).collect());
        }
        ensure!(self.read.len() as u64 == KEYS_PER_ZONE, "{} keys have arrived", self.read.len());
        if let Load::Addresses = self.load {
            let moved = |turn| output(turn, OutputKind::Moved { key: key(zone, turn), pos });
            return Ok(turns(OUTPUTS_PER_TICK).map(moved).collect());
        }
        let post = |turn| {
            let (to, msg) = (key((zone + 1) % self.zones, turn), state.clone());
            output(turn, OutputKind::Post { to, from: None, msg, at_unix_ms: None })
        };
        let mut outputs: Vec<_> = turns(OUTPUTS_PER_TICK / 2).map(post).collect();
        for (from, mail) in &self.answer.mail {
            if let Some(((key, read), last)) = self.read.get_mut(from).zip(mail.last())
                && last.seq > *read
            {
                *read = last.seq;
                let kind = OutputKind::Read { key: key.clone(), through: last.seq };
                outputs.push(Output { from: *from, n: 1, kind });
            }
        }
        Ok(outputs)
    }
}

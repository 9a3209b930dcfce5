//! Makes committed outputs take effect, and raises the floor.

use std::collections::BTreeSet;

use gamegrid_contract::{append::Committed, login::LoginEnd, publication::Publication};
use gamegrid_world::{
    Key, Tick,
    globals::Assignment,
    journal::Letter,
    output::{Output, OutputKind},
};

use super::{edits, epoch, erasure, globals, instances, interims, retained, writer::WorldWriter};
use crate::{
    Call, KeyStatus, Origin, ReleaseTurn, SetAside, TimedPost,
    error::Result,
    rows::{CallLease, NEVER, World, Zone},
    table::Table,
    tx::{Lock, NO_LIMIT, Read, Then, Tx},
};

/// Does what the zones' marks allow, up to a limit, so that a login never waits long for the world.
/// If another transaction holds that, a later turn will, unless this one waits.
///
/// Returns the world, and the entities that were set aside, to be logged after the commit.
pub(super) fn settle(
    tx: &mut dyn Tx,
    ReleaseTurn { floor, waits }: ReleaseTurn,
    unix_ms: u64,
) -> Result<(World, Vec<SetAside>)> {
    tx.read_ahead(&[Read::World(Lock::None), Read::Zones(floor)], Then::Continue)?;
    let (world, zones) = (tx.world(Lock::None)?, decided_zones(tx, floor)?);
    epoch::check(tx, &world)?;
    let idle = least_written(&world, &zones) == world.released
        && highest_floor(&world, &zones) == world.floor
        && world.next_timed_ms.is_none_or(|due| due > unix_ms);
    if idle {
        return Ok((world, Vec::new()));
    }
    let lock = if waits { Lock::Wait } else { Lock::Skip };
    tx.read_ahead(&[Read::World(lock), Read::Zones(world.floor)], Then::Continue)?;
    let Some(locked) = tx.read_world(lock)? else { return Ok((world, Vec::new())) };
    let mut writer = WorldWriter::new(tx, locked, unix_ms);
    let set_aside = release_at_most(&mut writer, MAX_OUTPUTS)?;
    Ok((writer.close()?, set_aside))
}

/// Settles in full, under the world's lock. Returns the entities that were set aside.
pub(super) fn catch_up(writer: &mut WorldWriter<'_>) -> Result<Vec<SetAside>> {
    release_at_most(writer, usize::MAX)
}

fn release_at_most(writer: &mut WorldWriter<'_>, mut room: usize) -> Result<Vec<SetAside>> {
    // Read under the lock, since an assignment may have set a zone's progress back.
    let zones = decided_zones(writer.tx, writer.world.floor)?;
    let through = least_written(&writer.world, &zones);
    let mut set_aside = Vec::new();
    while writer.world.released < through && room > 0 {
        let last = through.min(writer.world.released + TICKS_PER_READ);
        let (outputs, read_through) = read_outputs(writer, &zones, last, &mut room)?;
        release(writer, outputs, read_through, &mut set_aside)?;
    }
    writer.world.is_behind = writer.world.released < through;
    deliver_timed(writer)?;
    writer.world.floor = highest_floor(&writer.world, &zones);
    interims::settle(&mut writer.world, &zones);
    Ok(set_aside)
}

/// The most outputs that one transaction releases, unless one tick has more.
const MAX_OUTPUTS: usize = 4_096;
const TICKS_PER_READ: u64 = 32;
/// The most timed posts that one release delivers. The rest wait for the next.
const MAX_TIMED_POSTS: usize = 1_024;

fn decided_zones(tx: &mut dyn Tx, floor: Tick) -> Result<Vec<Zone>> {
    let mut zones = tx.zones(floor)?;
    zones.retain(|zone| zone.decided);
    Ok(zones)
}

fn least_written(world: &World, zones: &[Zone]) -> Tick {
    let writing = zones.iter().filter(|zone| zone.written + 1 < zone.until());
    let after_stop = || zones.iter().map(|zone| zone.until() - 1).max();
    let least = writing.map(|zone| zone.written).min().or_else(after_stop);
    least.unwrap_or(0).max(world.released)
}

fn highest_floor(world: &World, zones: &[Zone]) -> Tick {
    let past = |zone: &Zone, tick: Tick| {
        let span = zone.placement.span;
        let stored = !span.executes(tick - 1) || zone.checkpoints.contains(&tick);
        span.born > tick || (stored && zone.progress >= tick.min(zone.until() - 1))
    };
    let candidates: BTreeSet<_> = zones.iter().flat_map(|zone| &zone.checkpoints).collect();
    candidates.into_iter().fold(world.floor, |floor, &tick| {
        let is_released = tick <= world.released + 1;
        if tick > floor && is_released && zones.iter().all(|zone| past(zone, tick)) {
            tick
        } else {
            floor
        }
    })
}

/// The outputs of as many of the ticks through `last` as fit `room`, and at least of the first.
/// Also returns the last of those ticks. The moves that appends have made are left out, and take room
/// only from later reads, as they cost nothing more once they are read.
fn read_outputs(
    writer: &mut WorldWriter<'_>,
    zones: &[Zone],
    last: Tick,
    room: &mut usize,
) -> Result<(Vec<(Tick, Output)>, Tick)> {
    let records =
        writer.tx.scan(Table::Commits.majors(writer.world.released + 1..=last), NO_LIMIT)?;
    let (mut outputs, mut read) = (Vec::new(), 0);
    for of_tick in records.chunk_by(|a, b| a.place.major == b.place.major) {
        let earlier = outputs.len();
        for record in of_tick {
            let Committed { tick, outputs: each, .. } = record.read()?;
            let zone = zones.binary_search_by_key(&record.place.minor, |zone| zone.id().0);
            let has_moves = zone.map_or(true, |index| zones[index].moves_left.contains(&tick));
            let is_left = |it: &Output| has_moves || !matches!(it.kind, OutputKind::Moved { .. });
            read += each.len();
            outputs.extend(each.into_iter().filter(is_left).map(|output| (tick, output)));
        }
        if earlier > 0 && outputs.len() > *room {
            *room = 0;
            outputs.truncate(earlier);
            return Ok((outputs, of_tick[0].place.major - 1));
        }
    }
    *room = room.saturating_sub(read);
    Ok((outputs, last))
}

fn release(
    writer: &mut WorldWriter<'_>,
    mut outputs: Vec<(Tick, Output)>,
    last: Tick,
    set_aside: &mut Vec<SetAside>,
) -> Result<()> {
    outputs.sort_by_key(|(tick, output)| (*tick, output.from, output.n));
    for of_tick in outputs.chunk_by(|a, b| a.0 == b.0) {
        let set = Assignment::among(of_tick.iter().map(|(_, output)| output));
        if !set.is_empty() {
            globals::release(writer, of_tick[0].0, set)?;
        }
    }
    let kept = outputs.iter().filter(|(_, it)| matches!(it.kind, OutputKind::Retain { .. }));
    let kept = kept.flat_map(|(tick, it)| Publication::among(*tick, std::slice::from_ref(it)));
    retained::keep(writer, kept)?;
    writer.load(outputs.iter().filter_map(|(_, output)| key_of(&output.kind)))?;
    for (tick, Output { from, n, kind }) in outputs {
        let origin = Origin { tick, from, n };
        if origin.tick != writer.world.released {
            writer.file_deliveries()?;
            writer.world.released = origin.tick;
        }
        let departed = departing(&kind).cloned();
        apply(writer, origin, kind, set_aside)?;
        departed.map_or(Ok(()), |key| erasure::finish(writer, &key))?;
    }
    writer.file_deliveries()?;
    writer.world.released = last;
    Ok(())
}

fn apply(
    writer: &mut WorldWriter<'_>,
    origin: Origin,
    kind: OutputKind,
    set_aside: &mut Vec<SetAside>,
) -> Result<()> {
    match kind {
        OutputKind::Post { ref to, .. } if erasure::drops(writer, to, origin)? => {}
        OutputKind::Post { to, from, msg, at_unix_ms: None } => {
            writer.post(&to, Letter::Post { from, msg }, Some(origin))?;
        }
        OutputKind::Post { to, from, msg, at_unix_ms: Some(at_unix_ms) } => {
            let (due, world) = (at_unix_ms.min(NEVER), &mut writer.world);
            world.next_timed_ms = Some(world.next_timed_ms.map_or(due, |next| next.min(due)));
            let post = TimedPost { to, from, msg, at_unix_ms, origin };
            let place = Table::Timed.at(due, world.next_serial());
            writer.insert(place, &post)?;
        }
        OutputKind::Call { key, call, service, payload } => {
            let ticket = writer.world.next_serial();
            let call = Call { ticket, call, key, service, payload, attempts: 0 };
            writer.insert(Table::Calls.at(ticket, 0), &call)?;
            writer
                .tx
                .put(Table::Leases.at(writer.world.leases_from, ticket), &CallLease::of(&call))?;
        }
        OutputKind::Publish { .. } | OutputKind::Retain { .. } | OutputKind::SetValue { .. } => {}
        OutputKind::Kick { key, login, reason } => {
            let held = writer.peek(&key)?.and_then(|row| row.login.as_ref());
            if held.is_some_and(|held| held.login == login) {
                writer.end_login(&key, LoginEnd::Kicked(reason))?;
            }
        }
        OutputKind::Answer { seq, result } => {
            edits::file_answer(writer, (origin.from, seq), &result)?
        }
        OutputKind::Read { key, through } => writer.mark_read(&key, through)?,
        OutputKind::Moved { key, pos } => writer.set_address(&key, origin.tick, pos)?,
        OutputKind::Parked { keyed, pos, state, teleport } => {
            let status = if teleport { KeyStatus::Teleporting } else { KeyStatus::Parked };
            writer.park(&keyed.key, status, &state)?;
            let row = writer.row(&keyed.key)?;
            (row.pos, row.keyed) = (pos, keyed);
        }
        OutputKind::CloseInstance { layer } => instances::close(writer, layer)?,
        OutputKind::Despawned { keyed } => {
            let row = writer.row(&keyed.key)?;
            (row.status, row.keyed) = (KeyStatus::Stateless, keyed);
            row.generation += 1;
        }
        OutputKind::SetAside { keyed, pos, state, reason, letter } => {
            let key = keyed.as_ref().map(|keyed| keyed.key.clone());
            if let Some((key, keyed)) = key.as_ref().zip(keyed) {
                writer.row(key)?.keyed = keyed;
            }
            let (id, tick) = (origin.from, origin.tick);
            let record = SetAside { id, key, tick, pos, state, is_lost: false, reason, letter };
            writer.set_aside(&record)?;
            set_aside.push(record);
        }
        OutputKind::Undeliverable { key, mail, reason } => {
            writer.file_undeliverable(&key, mail, &reason)?;
        }
    }
    Ok(())
}

fn deliver_timed(writer: &mut WorldWriter<'_>) -> Result<()> {
    let now = writer.unix_ms;
    let Some(first) = writer.world.next_timed_ms.filter(|due| *due <= now) else { return Ok(()) };
    let records = writer.tx.scan(Table::Timed.majors(first..=now), MAX_TIMED_POSTS)?;
    let posts = records.iter().map(|record| record.read()).collect::<Result<Vec<TimedPost>>>()?;
    writer.load(posts.iter().map(|post| &post.to))?;
    for (record, TimedPost { to, from, msg, origin, .. }) in records.iter().zip(posts) {
        if !erasure::drops(writer, &to, origin)? {
            writer.post(&to, Letter::Post { from, msg }, Some(origin))?;
        }
        writer.remove_record(record.clone())?;
    }
    let next = writer.tx.scan(Table::Timed.majors(first..=NEVER), 1)?.pop();
    writer.world.next_timed_ms = next.map(|record| record.place.major);
    Ok(())
}

/// The key whose row the output changes.
fn key_of(kind: &OutputKind) -> Option<&Key> {
    match kind {
        OutputKind::Post { to: key, at_unix_ms: None, .. }
        | OutputKind::Read { key, .. }
        | OutputKind::Kick { key, .. }
        | OutputKind::Moved { key, .. } => Some(key),
        kind => departing(kind),
    }
}

/// The key whose entity leaves the world with this output.
fn departing(kind: &OutputKind) -> Option<&Key> {
    match kind {
        OutputKind::Parked { keyed, .. }
        | OutputKind::Despawned { keyed }
        | OutputKind::SetAside { keyed: Some(keyed), .. } => Some(&keyed.key),
        _ => None,
    }
}

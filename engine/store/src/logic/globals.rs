//! The journal of the globals: revisions of the world's clock and of its values.
//!
//! With the world released through tick *t*, the revisions through *t* + the delay are final, and
//! zones are told of no other. A value that an entity sets in *t* is released with *t*, and so gets
//! that last tick. An operator's, and a correction of the clock, get the one after it.

use gamegrid_contract::append::Revisions;
use gamegrid_world::{
    Rules, RulesExt, Tick,
    globals::{Assignment, Clock, Globals, Revision, revision_delay},
};

use super::writer::WorldWriter;
use crate::{
    error::{Error, Result},
    rows::{NEVER, RevisionRow, World},
    table::{Region, Table},
    tx::{NO_LIMIT, Tx},
};

/// One of every so many revisions has a base, so no more are read to find the globals of a tick.
const MAX_CHAIN: u32 = 32;
/// With two ticks more, how far the clock may be off before it is set.
const TOLERANCE_MS: u64 = 150;
/// A clock that is further ahead is set back, as it would stand still for too long.
const MAX_STANDSTILL_MS: u64 = 60_000;

/// The globals of the tick before `tick`.
pub(super) fn before(tx: &mut dyn Tx, tick: Tick) -> Result<Globals> {
    chain_before(tx, tick).map(|(globals, _)| globals)
}

/// What the world's clock reads in `tick`.
pub(crate) fn unix_ms_at(tx: &mut dyn Tx, tick: Tick) -> Result<u64> {
    Ok(last_before(tx, tick + 1)?.map_or(0, |(_, row)| row.revision.clock.read(tick)))
}

/// The final revisions after the tick `known`.
pub(super) fn after(tx: &mut dyn Tx, world: &World, known: Tick) -> Result<Revisions> {
    let (through, mut list) = (final_through(world), Vec::new());
    if let Some(region) = unknown_revisions(world, known) {
        for record in tx.scan(region, NO_LIMIT)? {
            list.push((record.place.major, record.read::<RevisionRow>()?.revision));
        }
    }
    Ok(Revisions { list, through })
}

pub(super) fn unknown_revisions(world: &World, known: Tick) -> Option<Region> {
    let through = final_through(world);
    (known < world.schedule.latest.min(through))
        .then(|| Table::Revisions.majors(known + 1..=through))
}

/// The oldest revision that the globals from `tick` on are built from.
pub(super) fn base(tx: &mut dyn Tx, tick: Tick) -> Result<Tick> {
    Ok(last_before(tx, tick)?.map_or(0, |(_, row)| row.base))
}

/// Gives the first tick of a start all values that are on their way, and the present time.
pub(super) fn start(writer: &mut WorldWriter<'_>, rules: &Rules) -> Result<()> {
    let (tick, values) = (writer.world.floor, before(writer.tx, NEVER)?.to_vec());
    for pending in writer.tx.scan(Table::Revisions.majors(tick..=NEVER), NO_LIMIT)? {
        writer.delete(pending)?;
    }
    writer.undo.note_record(writer.world.released, Table::Revisions.at(tick, 0), None);
    let earlier = before(writer.tx, tick)?.clock;
    let clock =
        Clock { tick, unix_ms: writer.unix_ms, tick_micros: rules.tick_micros(), ..earlier };
    let clock = going_on_from(earlier, clock, tick);
    let revision = Revision { base: Some(values), clock, assignments: Vec::new() };
    writer.world.schedule.delay_ticks = revision_delay(rules);
    put(writer, tick, &RevisionRow { base: tick, length: 1, revision })
}

/// Whether the clock is off, given that `due` is the tick that is due at `unix_ms`.
pub(super) fn has_drifted(world: &World, due: Tick, unix_ms: u64) -> bool {
    let clock = world.schedule.clock;
    clock.due(due).abs_diff(unix_ms) > TOLERANCE_MS + 2 * clock.tick_micros / 1_000
}

pub(super) fn set_clock(writer: &mut WorldWriter<'_>, due: Tick) -> Result<()> {
    let tick = final_through(&writer.world) + 1;
    let (earlier, mut row) = open(writer.tx, tick)?;
    let clock = Clock { tick: due, unix_ms: writer.unix_ms, ..earlier.clock };
    row.revision.clock = going_on_from(earlier.clock, clock, tick);
    put(writer, tick, &row)
}

/// Journals what the entities of a tick have set, as that tick is released.
pub(super) fn release(
    writer: &mut WorldWriter<'_>,
    tick: Tick,
    set: Vec<Assignment>,
) -> Result<()> {
    let tick = tick + writer.world.schedule.delay_ticks;
    let (mut globals, mut row) = open(writer.tx, tick)?;
    globals.revise(&row.revision);
    for assignment in set {
        match globals.try_assign(&assignment) {
            Ok(()) => row.revision.assignments.push(assignment),
            // Its step found room, which others have taken since.
            Err(cause) => tracing::error!(tick, "a value was not set: {cause}"),
        }
    }
    put(writer, tick, &row)
}

pub(super) fn set_by_operator(writer: &mut WorldWriter<'_>, name: &str, json: &str) -> Result<()> {
    let tick = final_through(&writer.world) + 1;
    let (mut globals, mut row) = open(writer.tx, tick)?;
    globals.revise(&row.revision);
    let help = "remove others, by setting them to null";
    globals.check_room(name, json).map_err(|cause| Error::refused(cause, help))?;
    row.revision.assignments.retain(|earlier| earlier.name != name);
    row.revision.assignments.push(Assignment { name: name.into(), json: json.into(), by: None });
    put(writer, tick, &row)
}

fn final_through(world: &World) -> Tick {
    world.released + world.schedule.delay_ticks
}

/// `clock`, made to read no less in `tick` than `earlier` does in the tick before.
fn going_on_from(earlier: Clock, clock: Clock, tick: Tick) -> Clock {
    let last = earlier.read(tick - 1);
    let stands = last <= clock.due(tick).saturating_add(MAX_STANDSTILL_MS);
    Clock { not_before_ms: if stands { last } else { 0 }, ..clock }
}

/// The globals before `tick`, and its row, which is new unless an earlier call has begun it.
fn open(tx: &mut dyn Tx, tick: Tick) -> Result<(Globals, RevisionRow)> {
    let (globals, last) = chain_before(tx, tick)?;
    let row = tx.find(Table::Revisions.at(tick, 0))?.unwrap_or_else(|| {
        let revision = Revision { clock: globals.clock, ..Revision::default() };
        match last.filter(|last| last.length < MAX_CHAIN) {
            Some(last) => RevisionRow { base: last.base, length: last.length + 1, revision },
            None => {
                let revision = Revision { base: Some(globals.to_vec()), ..revision };
                RevisionRow { base: tick, length: 1, revision }
            }
        }
    });
    Ok((globals, row))
}

fn put(writer: &mut WorldWriter<'_>, tick: Tick, row: &RevisionRow) -> Result<()> {
    (writer.world.schedule.latest, writer.world.schedule.clock) = (tick, row.revision.clock);
    writer.tx.put(Table::Revisions.at(tick, 0), row)
}

fn last_before(tx: &mut dyn Tx, tick: Tick) -> Result<Option<(Tick, RevisionRow)>> {
    let last = tx.last_major(Table::Revisions, tick.saturating_sub(1))?;
    last.map(|last| Ok((last, tx.require(Table::Revisions.at(last, 0))?))).transpose()
}

fn chain_before(tx: &mut dyn Tx, tick: Tick) -> Result<(Globals, Option<RevisionRow>)> {
    let mut globals = Globals::default();
    let Some((end, last)) = last_before(tx, tick)? else { return Ok((globals, None)) };
    let chain: Vec<RevisionRow> = tx.read_all(Table::Revisions.majors(last.base..=end))?;
    if chain.len() != last.length as usize {
        let (name, base) = (Table::Revisions.name(), last.base);
        return Err(Error::Damaged(format!(
            "gamegrid_{name} lacks a row from tick {base} to {end}"
        )));
    }
    chain.iter().for_each(|row| globals.revise(&row.revision));
    Ok((globals, Some(last)))
}

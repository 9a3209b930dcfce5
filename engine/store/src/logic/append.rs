//! A zone's fenced write, and its answer.

use gamegrid_contract::append::{Answer, Append};
use gamegrid_world::{Pos, Tick, journal::TickJournal};

use super::{
    epoch, globals, instances, layout,
    lobby::{self, Lobby},
    mailbox, passengers,
    release::Settled,
    runaways,
    writer::WorldWriter,
};
use crate::{
    error::{Error, Result},
    rows::{World, Zone},
    table::{Record, Table},
    tx::{Lock, Tx},
};

pub(super) struct Written {
    /// The floor before the append.
    pub floor: Tick,
    /// What the store has added to the journal of the sealed tick.
    added: TickJournal,
    /// The world and the zone as the append found and left them, if it leaves settling to others.
    pub unsettled: Option<Settled>,
}

/// Settling reads the row of every zone, so only about this many appends a tick do it.
const SETTLES_PER_TICK: u64 = 8;

/// Compresses the append's records, before any lock is taken.
pub(super) fn pack(append: &Append) -> Vec<Record> {
    let zone = append.zone.0;
    let journal =
        append.journal.iter().map(|(tick, each)| Table::Journal.at(*tick, zone).holding(each));
    let commits =
        append.committed.iter().map(|each| Table::Commits.at(each.tick, zone).holding(each));
    let checkpoints = append.checkpoints.iter().flat_map(|each| {
        let link = Table::Links.at(each.tick, zone).holding(&each.full);
        [Table::Checkpoints.at(each.tick, zone).holding(each), link]
    });
    journal.chain(commits).chain(checkpoints).collect()
}

pub(super) fn write(
    tx: &mut dyn Tx,
    append: &Append,
    records: &[Record],
    unix_ms: u64,
) -> Result<Written> {
    let mut world = tx.world(Lock::None)?;
    let due = append.due.filter(|&due| globals::has_drifted(&world, due, unix_ms));
    let locked = append.vote.is_some()
        || !append.births.is_empty()
        || !append.verdicts.is_empty()
        || due.is_some()
        || !world.retried.is_empty()
        || !world.instances.closing.is_empty();
    if locked {
        world = tx.world(Lock::Wait)?;
    }
    epoch::check(tx, &world)?;
    let floor = world.floor;
    let zone = tx.zone(append.zone, Lock::Wait)?;
    let zone = zone.filter(|zone| zone.placement.incarnation == append.incarnation);
    let mut zone = zone.ok_or(Error::Fenced)?;
    let sealed_at = Table::Journal.at(append.sealed, append.zone.0);
    if append.seq <= zone.seq {
        // An older append's answer has been had, or the zone would not have sent a later one.
        let took = append.seq == zone.seq && zone.took_arrivals;
        let added = if took { tx.require(sealed_at)? } else { TickJournal::default() };
        return Ok(Written { floor, added, unsettled: None });
    }
    if append.seq > zone.seq + 1 {
        // Its rows were put back under a running server. The leader will see that too.
        let lost = zone.seq + 1;
        return Err(Error::Unavailable(format!(
            "it has gone back in time, and lost append {lost}"
        )));
    }
    check(append, &zone).map_err(|what| {
        Error::Invalid(format!("append {} of zone {} {what}", append.seq, append.zone))
    })?;

    for record in records {
        let settled = match record.place.table {
            Table::Commits => zone.written,
            Table::Journal => zone.sealed,
            _ => floor,
        };
        if record.place.major > settled {
            tx.put_record(record.clone())?;
        }
    }
    // An arrival changes its tick, which therefore must be neither sealed before nor committed.
    let admits = zone.decided && append.sealed > zone.sealed.max(append.progress);
    advance(&mut zone, append, floor);

    let mut added = TickJournal::default();
    let (rect, geometry) = (zone.placement.span.rect, world.geometry);
    if locked {
        let mut writer = WorldWriter::new(tx, world, unix_ms);
        writer.load(append.births.iter().map(|birth| &birth.unborn.key))?;
        append.births.iter().try_for_each(|birth| writer.give_birth(birth))?;
        if !append.verdicts.is_empty() {
            Lobby::run(&mut writer, |lobby| lobby.take_verdicts(&append.verdicts))?;
        }
        due.map_or(Ok(()), |due| globals::set_clock(&mut writer, due))?;
        if admits {
            added.arrivals = mailbox::take_retried(&mut writer, rect, append.sealed)?;
            added.closings = instances::take_closings(&mut writer.world, zone.placement.span);
        }
        world = writer.close()?;
    }
    if admits {
        added.arrivals.extend(mailbox::take_due(tx, geometry, rect, append)?);
        added.arrivals.extend(passengers::take(tx, &world, rect, append)?);
    }
    zone.took_arrivals = !added.is_empty();
    if zone.took_arrivals {
        let sent = append.journal.last().filter(|(tick, _)| *tick == append.sealed);
        let sent = sent.map(|(_, journal)| journal.clone()).unwrap_or_default();
        added = TickJournal { arrivals: added.arrivals, closings: added.closings, ..sent };
        tx.put(sealed_at, &added)?;
    }
    tx.put_zone(&zone)?;

    if !locked && !is_turn_to_settle(&world, &zone) {
        let unsettled = Some(Settled { world, zones: vec![zone], set_aside: Vec::new() });
        return Ok(Written { floor, added, unsettled });
    }

    // Last, because a decision rewrites or deletes this zone's row too.
    if let Some(vote) = append.vote {
        let mut writer = WorldWriter::new(tx, world, unix_ms);
        layout::vote(&mut writer, &zone, vote)?;
        writer.close()?;
    }
    Ok(Written { floor, added, unsettled: None })
}

pub(super) fn answer(
    tx: &mut dyn Tx,
    append: &Append,
    written: Written,
    Settled { world, zones, .. }: &Settled,
) -> Result<Answer> {
    let mut answer = Answer {
        arrivals: written.added.arrivals,
        closings: written.added.closings,
        passengers: passengers::waiting(tx, world, append.seq)?,
        changes: layout::changes_after(tx, world, append.known_change)?,
        update: world.update,
        floor: world.floor,
        released: world.released,
        revisions: globals::after(tx, world, append.known_globals)?,
        ..Answer::default()
    };
    if let Some(zone) = zones.iter().find(|zone| zone.id() == append.zone) {
        answer.mail = mailbox::unread(tx, world.geometry, zone.placement.span.rect, append.seq)?;
    }
    // Nothing records who was given a key, so none is lost with a zone that retires or crashes.
    let still_seals_origin = |zone: &&Zone| {
        zone.placement.span.rect.contains(Pos::default()) && zone.sealed + 1 < zone.until()
    };
    let creator = zones.iter().filter(still_seals_origin).min_by_key(|zone| zone.until());
    let creates_keys = creator.is_some_and(|zone| zone.id() == append.zone);
    if creates_keys {
        answer.unborn = mailbox::unborn(tx, append.seq)?;
    }
    answer.screenings = lobby::screenings_for_zone(tx, world, creates_keys)?;
    Ok(answer)
}

/// Zones tile the world, so turns in proportion to area add up to the same in any layout.
///
/// A zone that is not yet decided or has an end takes every turn, so that no change waits for one.
/// So does the zone at the origin, which needs the others' rows to know whether it creates keys.
fn is_turn_to_settle(world: &World, zone: &Zone) -> bool {
    let span = zone.placement.span;
    let period = world.geometry.bounds.area() / SETTLES_PER_TICK / span.rect.area().max(1);
    !zone.decided
        || span.until.is_some()
        || span.rect.contains(Pos::default())
        || (zone.seq + span.id.0).is_multiple_of(period.max(1))
}

fn check(append: &Append, zone: &Zone) -> Result<(), String> {
    let Append { sealed, progress, .. } = *append;
    let journal = append.journal.iter().map(|(tick, _)| *tick);
    let committed = append.committed.iter().map(|each| each.tick);
    if sealed < zone.sealed {
        Err(format!("lowers the sealed tick from {} to {sealed}", zone.sealed))
    } else if sealed >= zone.until() {
        Err(format!("seals tick {sealed}, and the zone ends before tick {}", zone.until()))
    } else if progress > sealed {
        Err(format!("commits tick {progress}, and seals only tick {sealed}"))
    } else if ![zone.sealed].into_iter().chain(journal).chain([sealed + 1]).is_sorted_by(u64::lt) {
        Err(format!("journals ticks that are not in order after {} through {sealed}", zone.sealed))
    } else if append
        .journal
        .iter()
        .any(|(_, it)| !it.arrivals.is_empty() || !it.closings.is_empty())
    {
        Err("journals arrivals or closings of its own".into())
    } else if !committed.skip_while(|tick| *tick <= zone.written).eq(zone.written + 1..=progress) {
        Err(format!("does not carry each tick after {} through {progress}", zone.written))
    } else if append.checkpoints.iter().any(|checkpoint| checkpoint.tick > progress + 1) {
        Err(format!("carries a checkpoint of a tick after {progress}"))
    } else {
        Ok(())
    }
}

fn advance(zone: &mut Zone, append: &Append, floor: Tick) {
    (zone.seq, zone.sealed) = (append.seq, append.sealed);
    zone.written = zone.written.max(append.progress);
    zone.progress = zone.progress.max(append.progress);
    zone.known_change = zone.known_change.max(append.known_change);
    zone.checkpoints.extend(append.checkpoints.iter().map(|checkpoint| checkpoint.tick));
    zone.checkpoints.retain(|tick| *tick > floor);
    zone.checkpoints.sort_unstable();
    zone.checkpoints.dedup();
    runaways::expire(zone, append);
}

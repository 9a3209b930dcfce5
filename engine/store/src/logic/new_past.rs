//! Writes what [`recover`](crate::recover) computed: the zones end after the released tick, and
//! one zone of the whole world has the rest, up to a stop.

use gamegrid_contract::{
    control::{Overview, Placement},
    layout::{Change, MemberId, Proposal, Span},
};
use gamegrid_world::{
    Key, Tick,
    journal::{Letter, Mail},
};

use super::{layout, logins, release, retained, writer::WorldWriter};
use crate::{
    SetAside,
    error::{Error, Result},
    recover::NewPast,
    rows::{NEVER, Zone},
    table::{Record, Table},
    tx::Lock,
};

/// Compresses the records, before any lock is taken.
pub(super) fn pack(past: &NewPast) -> Vec<Record> {
    let (zone, tick) = (past.basis.next_zone.0, past.checkpoint.tick);
    let commits = past.committed.iter().map(|it| Table::Commits.at(it.tick, zone).holding(it));
    let checkpoint = Table::Checkpoints.at(tick, zone).holding(&past.checkpoint);
    commits.chain([checkpoint, Table::Links.at(tick, zone).holding(&true)]).collect()
}

/// Returns the entities that the new past sets aside.
pub(super) fn write(
    writer: &mut WorldWriter<'_>,
    past: &NewPast,
    records: &[Record],
) -> Result<Vec<SetAside>> {
    check_unchanged(writer, &past.basis)?;
    // A leader that is still there must order nothing for the zones that it knew.
    writer.world.term += 1;
    end_zones(writer)?;
    let (released, floor) = (writer.world.released, writer.world.floor);
    for (table, kept) in [
        (Table::Journal, released),
        (Table::Commits, released),
        (Table::Checkpoints, floor),
        (Table::Links, floor),
        (Table::Interims, 0),
    ] {
        writer.tx.delete(table.majors(kept + 1..=NEVER))?;
    }
    for (key, letters) in &past.unread {
        return_letters(writer, key, letters)?;
    }
    records.iter().try_for_each(|record| writer.tx.put_record(record.clone()))?;
    add_last_zone(writer, past)?;
    retained::drop_retyped(writer, &past.build.rules)?;
    let set_aside = release::catch_up(writer)?;

    writer.load(past.addresses.iter().map(|(key, _)| key))?;
    for (key, address) in &past.addresses {
        let row = writer.row(key)?;
        (row.pos, row.addressed) = (*address, 0);
    }
    // What their players were told of their inputs is of the old past.
    for gateway in logins::gateways(writer.tx)? {
        logins::reap(writer, gateway)?;
    }
    (writer.world.started, writer.world.update) = (past.checkpoint.tick, None);
    writer.tx.put(Table::Build.at(0, 0), &past.build)?;
    Ok(set_aside)
}

fn check_unchanged(writer: &mut WorldWriter<'_>, basis: &Overview) -> Result<()> {
    let world = &writer.world;
    let mut is_unchanged = (world.floor, world.released, world.next_zone)
        == (basis.floor, basis.released, basis.next_zone);
    for row in &basis.zones {
        let zone = writer.tx.zone(row.placement.span.id, Lock::Wait)?;
        is_unchanged &= zone.is_none_or(|zone| zone.sealed == row.sealed);
    }
    if is_unchanged {
        return Ok(());
    }
    Err(Error::refused(
        "the world has gone on while its journal was replayed",
        "a world that runs needs no recovery; if `admin status` still names a replay that differs, \
         try again",
    ))
}

fn end_zones(writer: &mut WorldWriter<'_>) -> Result<()> {
    if let Some(open) = layout::open_change(writer.tx, &writer.world)? {
        layout::abort(writer, open)?;
    }
    let released = writer.world.released;
    for mut zone in writer.tx.zones(writer.world.floor)? {
        if zone.placement.span.born > released {
            writer.tx.delete_zone(zone.id())?;
            continue;
        }
        let last = released.min(zone.until() - 1);
        zone.placement.span.until = Some(last + 1);
        zone.placement.incarnation += 1;
        (zone.sealed, zone.written, zone.progress) = (last, last, last);
        zone.checkpoints.clear();
        zone.interims.clear();
        writer.tx.put_zone(&zone)?;
    }
    Ok(())
}

fn add_last_zone(writer: &mut WorldWriter<'_>, past: &NewPast) -> Result<()> {
    let (id, end) = (past.basis.next_zone, past.checkpoint.tick);
    let (rect, born) = (writer.world.geometry.bounds, writer.world.released + 1);
    let span = Span { id, rect, born, until: None };
    let mut zone = Zone::new(Placement { span, node: MemberId(0), incarnation: 1 }, 0);
    (zone.sealed, zone.written, zone.progress) = (end - 1, end - 1, end - 1);
    zone.checkpoints.push(end);
    writer.tx.put_zone(&zone)?;
    writer.world.next_zone.0 += 1;
    stop(writer, &[zone], end)
}

/// Commits the change that retires these zones, which are all that run, before the tick `end`.
pub(super) fn stop(writer: &mut WorldWriter<'_>, zones: &[Zone], end: Tick) -> Result<()> {
    let change = Change {
        id: writer.world.latest_change + 1,
        tick: end,
        retired: zones.iter().map(Zone::id).collect(),
        created: Vec::new(),
        participants: Vec::new(),
        decision: None,
    };
    let stop =
        Proposal { change, nodes: Vec::new(), tree: Default::default(), splits: 0, merges: 0 };
    let stop = layout::create(writer, stop, zones)?;
    layout::commit(writer, stop)
}

/// Puts the letters back, so that the entity finds no gap. All but those of logins have had their
/// effect once, so they go to the operator, and an empty letter takes their place.
fn return_letters(writer: &mut WorldWriter<'_>, key: &Key, letters: &[Mail]) -> Result<()> {
    for mail in letters {
        let row = writer.row(key)?;
        row.keyed.mail_seq = row.keyed.mail_seq.min(mail.seq - 1);
        let (place, mut mail) = (Table::Mail.at(row.number, mail.seq), mail.clone());
        if matches!(mail.letter, Letter::Post { .. } | Letter::Reply { .. } | Letter::Admin { .. })
        {
            writer.file_undeliverable(
                key,
                mail.clone(),
                "only the past before `recover` read it",
            )?;
            mail.letter = Letter::Boot;
        }
        writer.tx.put(place, &mail)?;
    }
    Ok(())
}

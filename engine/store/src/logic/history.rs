//! Reads of the journal: for a zone that starts, and for a replay.

use std::ops::RangeInclusive;

use gamegrid_contract::{
    append::{Committed, Restore},
    layout::{Span, ZoneId},
};
use gamegrid_world::{
    Tick,
    collections::Set,
    entity::{EntityRecord, Snapshot},
    journal::TickJournal,
    spatial::ROUNDING,
};

use super::{checkpoints::Chains, globals, layout, update};
use crate::{
    Delivery, FORMAT_VERSION, Replayable, TickRecord, ZoneTick,
    error::{Error, Result},
    rows::{Geometry, NEVER, Queue, RevisionRow, World, Zone},
    table::{Record, Table},
    tx::{Lock, NO_LIMIT, Turn, Tx},
};

/// A restore whose large parts are still packed.
pub(super) struct Restoring {
    restore: Restore,
    geometry: Geometry,
    chains: Chains,
    journal: Vec<Record>,
    commits: Vec<Record>,
}

impl Restoring {
    pub fn read(tx: &mut dyn Tx, id: ZoneId, incarnation: u64) -> Result<Self> {
        let world = tx.world(Lock::None)?;
        let (floor, geometry, secret) = (world.restore_tick(), world.geometry, world.secret);
        let zones = tx.zones(floor)?;
        let current = |zone: &&Zone| zone.id() == id && zone.placement.incarnation == incarnation;
        let zone = zones.iter().find(current).ok_or(Error::Fenced)?;
        let span = zone.placement.span;
        // The floor does not wait for an undecided zone. If it has passed the zone's birth, so have
        // the zones that it should replace, and their next vote aborts the change.
        if !zone.decided && span.born <= floor {
            return Err(Error::Fenced);
        }

        // The checkpoint of a start was written under other rules, so any zone's may matter.
        let near = span.rect.grown(geometry.neighbor_distance);
        let wanted = |other: &Span| world.floor == world.started || near.overlaps(other.rect);
        let chains = match span.born <= floor {
            true => Chains::for_restore(tx, &world, wanted)?,
            false => Chains::default(),
        };
        let journal = Table::Journal.majors(floor..=zone.sealed).minors(id.0..=id.0);
        let open_change = layout::open_change(tx, &world)?.map(|row| row.proposal.change);
        let restore = Restore {
            span,
            incarnation,
            secret,
            floor,
            snapshot: Snapshot { globals: globals::before(tx, floor)?, ..Snapshot::default() },
            revisions: globals::after(tx, &world, floor - 1)?,
            journal: Vec::new(),
            sealed: zone.sealed,
            written: zone.written,
            hashes: Vec::new(),
            runaways: zone.runaways.clone(),
            layout: decided_spans(&zones),
            known_change: world.latest_change - u64::from(open_change.is_some()),
            open_change,
            update: world.update,
        };
        let written = floor.max(span.born)..=zone.written;
        let commits =
            tx.scan(Table::Commits.majors(written.clone()).minors(id.0..=id.0), NO_LIMIT)?;
        let found = commits.iter().map(|record| record.place.major).chain([0]);
        if let Some((tick, _)) = written.zip(found).find(|(tick, found)| tick != found) {
            return Err(Table::Commits.at(tick, id.0).missing());
        }
        Ok(Self { restore, geometry, chains, journal: tx.scan(journal, NO_LIMIT)?, commits })
    }

    pub fn unpack(self) -> Result<Restore> {
        let Self { mut restore, geometry, chains, journal, commits } = self;
        let within = |margin| geometry.catchment(restore.span.rect.grown(margin));
        // Only the game knows which entities are wide carriers, so the zone sorts those out.
        let (read, addressed) = (within(geometry.range + ROUNDING), within(geometry.max_step));
        let site = |entity: &EntityRecord| geometry.sites().of(entity.pos);
        let globals = std::mem::take(&mut restore.snapshot.globals);
        let mut snapshot = Snapshot { globals, ..chains.unpack()? };
        snapshot.entities.retain(|entity| read.contains(site(entity)));
        // After a change of the rules, a receiver can be further from where its sender saw it.
        let own = snapshot.entities.iter().filter(|entity| within(0).contains(site(entity)));
        let own: Set<_> = own.map(|entity| entity.id).collect();
        (snapshot.messages).retain(|it| {
            it.route.is_some() || addressed.contains(it.head.at) || own.contains(&it.head.to)
        });
        let journal = journal.iter().map(|record| Ok((record.place.major, record.read()?)));
        let hashes = commits.iter().map(|record| Ok(record.read::<Committed>()?.hash));
        let (journal, hashes) = (journal.collect::<Result<_>>()?, hashes.collect::<Result<_>>()?);
        Ok(Restore { snapshot, journal, hashes, ..restore })
    }
}

/// The history of some ticks, still packed.
pub(super) struct PackedHistory {
    ticks: RangeInclusive<Tick>,
    spans: Vec<Span>,
    records: Vec<Record>,
}

impl PackedHistory {
    pub fn read(tx: &mut dyn Tx, ticks: RangeInclusive<Tick>) -> Result<Self> {
        let (first, last) = (*ticks.start(), *ticks.end());
        check_kept(&tx.world(Lock::None)?, first)?;
        let regions = [
            Table::Journal.majors(first..=last),
            Table::Commits.majors(first..=last),
            Table::Deliveries.majors(first..=last),
            Table::Revisions.majors(first..=last),
            Table::Links.majors(first + 1..=last + 1),
        ];
        let records = tx.scan_each(&regions, NO_LIMIT)?.into_iter().flatten().collect();
        Ok(Self { ticks, spans: decided_spans(&tx.zones(first)?), records })
    }

    pub fn unpack(self) -> Result<Vec<TickRecord>> {
        let first = *self.ticks.start();
        let blank = |&span| ZoneTick { span, journal: TickJournal::default(), committed: None };
        let blank = |tick| TickRecord {
            tick,
            zones: self.spans.iter().filter(|span| span.executes(tick)).map(blank).collect(),
            checkpointed: false,
            revision: None,
            deliveries: Vec::new(),
        };
        let mut ticks: Vec<_> = self.ticks.map(blank).collect();
        for record in &self.records {
            let (table, minor) = (record.place.table, record.place.minor);
            let index = record.place.major - first - u64::from(table == Table::Links);
            let tick = &mut ticks[index as usize];
            match (table, tick.zones.iter_mut().find(|zone| zone.span.id.0 == minor)) {
                (Table::Deliveries, _) => tick.deliveries.extend(record.read::<Vec<Delivery>>()?),
                (Table::Revisions, _) => {
                    tick.revision = Some(record.read::<RevisionRow>()?.revision)
                }
                (Table::Journal, Some(zone)) => zone.journal = record.read()?,
                (Table::Commits, Some(zone)) => zone.committed = Some(record.read()?),
                (Table::Links, Some(_)) => tick.checkpointed = true,
                // Left by a zone whose change is not committed.
                _ => {}
            }
        }
        Ok(ticks)
    }
}

pub(super) fn replayable(tx: &mut dyn Tx) -> Result<Replayable> {
    let world = tx.world(Lock::None)?;
    let mut live = Vec::new();
    for queue in [Queue::LiveWithMail, Queue::LiveWithoutMail] {
        let all = Turn::all(queue);
        match tx.queued(all, Lock::None) {
            // The inventory tells of it.
            Err(Error::DamagedRow(_)) => {}
            rows => live.extend(rows?.into_iter().map(|row| row.keyed.key)),
        }
    }
    // The journal of an earlier format cannot be replayed, and its migration deletes it.
    let is_current = tx.format() == FORMAT_VERSION;
    let ahead = Table::Journal.majors(world.released + 1..=NEVER);
    let ahead: Vec<TickJournal> = if is_current { tx.read_all(ahead)? } else { Vec::new() };
    let last = Table::Deliveries.majors(world.released..=world.released);
    let last: Vec<Vec<Delivery>> = if is_current { tx.read_all(last)? } else { Vec::new() };
    let arrivals = ahead.iter().flat_map(|journal| &journal.arrivals);
    Ok(Replayable {
        format: tx.format(),
        build: tx.find(Table::Build.at(0, 0))?,
        first: if is_current { world.kept_from.max(world.started) } else { world.floor },
        released: world.released,
        earlier: update::earlier(tx, &world)?,
        live,
        last_deliveries: last.iter().map(Vec::len).sum(),
        arriving: arrivals.filter(|each| each.keyed.is_some()).map(|each| each.id).collect(),
    })
}

pub(super) fn check_kept(&World { kept_from, .. }: &World, tick: Tick) -> Result<()> {
    if tick < kept_from { Err(Error::Pruned { kept_from }) } else { Ok(()) }
}

fn decided_spans(zones: &[Zone]) -> Vec<Span> {
    zones.iter().filter(|zone| zone.decided).map(|zone| zone.placement.span).collect()
}

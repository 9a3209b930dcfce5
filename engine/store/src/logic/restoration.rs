//! Writes a world, as it was after an earlier tick, into an empty store.
//!
//! The result is a stopped world. It has the original's history from the last checkpoint through
//! that tick, so `verify` holds it to the original's hashes. All of it is one transaction.

use std::collections::{BTreeMap, BTreeSet};

use bytes::Bytes;
use gamegrid_contract::{
    append::Checkpoint,
    control::Build,
    epoch::{Epoch, Rewind},
    login::LoginEnd,
    publication::Publication,
};
use gamegrid_world::{
    EntityId, Key, Secret, Tick,
    entity::{EntityRecord, Snapshot},
    globals::revision_delay,
    journal::{Item, Mail, TickJournal},
    sites::NEW_INSTANCE,
};

use super::{
    checkpoints::Chains, globals, history::check_kept, new_past, rewound::Rewound, stays,
    writer::WorldWriter,
};
use crate::{
    Call, DamageRecord, FORMAT_VERSION, KeyStatus, ReadStore,
    error::{Error, Result},
    past::read,
    rows::{CallLease, Erased, Geometry, KeyRow, NEVER, Queue, RevisionRow, Stay, World, Zone},
    table::{Place, Record, Region, Table},
    tx::{Lock, NO_LIMIT, Tx},
};

/// The world after `tick`, as a replay from the checkpoint `first` has it.
pub(crate) struct Replayed {
    pub first: Tick,
    pub tick: Tick,
    pub snapshot: Snapshot,
    pub build: Build,
}

const TICKS_PER_READ: u64 = 32;
const LETTERS_PER_READ: u64 = 1_024;

/// `progress` gets the number of keys that are written.
pub(crate) fn write(
    source: &dyn ReadStore,
    target: &mut dyn Tx,
    replayed: &Replayed,
    unix_ms: u64,
    progress: &mut dyn FnMut(u64),
) -> Result<()> {
    let found = target.world(Lock::Wait)?;
    let is_empty =
        found.secret == Secret::KNOWN && found.serial + found.latest_change + found.term == 0;
    if !is_empty || target.format() != FORMAT_VERSION {
        let help = "restore into a new folder, or an empty database that no role has opened";
        return Err(Error::refused("the store to restore into holds a world already", help));
    }
    // As in a migration, the transaction may then stand idle for longer than a zone's.
    target.raise_format()?;

    let world = restored_world(&read(source, |tx| tx.world(Lock::None))?, replayed, unix_ms);
    let rewound = Rewound::to(replayed.tick);
    let (unsettled, unfound) = Default::default();
    let mut copy = Copy { source, target, replayed, world, rewound, unsettled, unfound };
    let zones = copy.history()?;
    copy.revisions()?;
    copy.keys(progress)?;
    copy.read_letters()?;
    copy.records()?;
    copy.damage()?;

    let Copy { mut world, unsettled, .. } = copy;
    // Above every number that was copied.
    world.serial = read(source, |tx| tx.world(Lock::None))?.serial;
    let mut writer = WorldWriter::new(target, world, unix_ms);
    save(&mut writer, &zones, replayed)?;
    writer.load(&unsettled)?;
    for key in &unsettled {
        writer.row(key)?.boards_by = None;
        writer.end_login(key, LoginEnd::Left)?;
    }
    writer.close().map(drop)
}

/// It has no id, so its first coordinator draws one, and no role of the original takes it.
fn restored_world(original: &World, replayed: &Replayed, unix_ms: u64) -> World {
    let Replayed { first, tick, build: Build { rules, .. }, .. } = replayed;
    let geometry = Geometry::of(rules);
    let address_slack = geometry.address_slack.max(original.geometry.address_slack);
    let rewind = Rewind { epoch: 0, unix_ms, from: original.released, to: *tick };
    let mut world = World {
        secret: original.secret,
        floor: tick + 1,
        released: *tick,
        started: *first,
        kept_from: *first,
        geometry: Geometry { address_slack, ..geometry },
        next_zone: original.next_zone,
        erased: Erased { latest: None, ..original.erased },
        seen_since_ms: original.seen_since_ms,
        epoch: Epoch { rewind: Some(rewind), ..Epoch::default() },
        ..World::new()
    };
    world.instances.passed = original.instances.passed;
    world.schedule.delay_ticks = revision_delay(rules);
    world
}

/// Ends the zones that execute the last tick in a checkpoint, as a stop does.
fn save(writer: &mut WorldWriter<'_>, zones: &[Zone], replayed: &Replayed) -> Result<()> {
    let (end, snapshot) = (replayed.tick + 1, &replayed.snapshot);
    let sites = writer.world.geometry.sites();
    let holder = |entity: &EntityRecord| {
        zones
            .iter()
            .position(|it| it.placement.span.rect.contains(sites.of(entity.pos)))
            .unwrap_or(0)
    };
    for (index, zone) in zones.iter().enumerate() {
        let entities = snapshot.entities.iter().filter(|it| holder(it) == index).cloned().collect();
        let messages = if index == 0 { snapshot.messages.clone() } else { Vec::new() };
        let checkpoint =
            Checkpoint { tick: end, full: true, entities, removed: Vec::new(), messages };
        writer.tx.put(Table::Checkpoints.at(end, zone.id().0), &checkpoint)?;
        writer.tx.put(Table::Links.at(end, zone.id().0), &true)?;
    }
    if writer.world.erased.mail_seq > 0 {
        // The checkpoints that were copied may hold a key that was erased before them.
        writer.tx.put(Table::Erasures.at(replayed.tick, 0), &true)?;
    }
    writer.tx.put(Table::Build.at(0, 0), &replayed.build)?;
    new_past::stop(writer, zones, end)
}

struct Copy<'a> {
    source: &'a dyn ReadStore,
    target: &'a mut dyn Tx,
    replayed: &'a Replayed,
    world: World,
    rewound: Rewound,
    /// The keys that have a login to end, a carrier to seek or an instance to open.
    unsettled: Vec<Key>,
    /// The places of the letters that were unread at the tick, and have been read since.
    unfound: BTreeMap<(EntityId, u64), Place>,
}

impl Copy<'_> {
    /// Returns the zones that execute the last tick.
    fn history(&mut self) -> Result<Vec<Zone>> {
        let Replayed { first, tick, .. } = *self.replayed;
        let (records, mut zones) = read(self.source, |tx| {
            check_kept(&tx.world(Lock::None)?, first)?;
            let mut records = Chains::read(tx, first, |_| true)?.into_records();
            let link = |it: &Record| Table::Links.at(it.place.major, it.place.minor);
            records.extend(tx.require_each(&records.iter().map(link).collect::<Vec<_>>())?);
            let ticks = [Table::Journal, Table::Commits, Table::Deliveries, Table::Undo];
            let regions = ticks.map(|table| table.majors(first..=tick));
            records.extend(tx.scan_each(&regions, NO_LIMIT)?.into_iter().flatten());
            let stays = Table::Stays.majors(stays::major(first)..=stays::major(tick));
            for record in tx.scan(stays, NO_LIMIT)? {
                records.extend((record.read::<Stay>()?.until <= tick).then_some(record));
            }
            Ok((records, tx.zones(first - 1)?))
        })?;
        self.put(records)?;
        zones.retain(|zone| zone.decided && zone.placement.span.born <= tick);
        for zone in &mut zones {
            let (last, span) = (tick.min(zone.until() - 1), &mut zone.placement.span);
            span.until = span.until.filter(|until| *until <= tick);
            *zone = Zone { decided: true, ..Zone::new(zone.placement, 0) };
            (zone.sealed, zone.written, zone.progress) = (last, last, last);
            self.target.put_zone(zone)?;
        }
        zones.retain(|zone| zone.placement.span.executes(tick));
        Ok(zones)
    }

    /// With the values that were set by the tick, and were still on their way.
    fn revisions(&mut self) -> Result<()> {
        let Replayed { first, tick, .. } = *self.replayed;
        let last = tick + self.world.schedule.delay_ticks + 1;
        let records = read(self.source, |tx| {
            let region = Table::Revisions.majors(globals::base(tx, first)?..=last);
            self.rewound.records(tx, &[region])
        })?;
        for record in records {
            let mut row: RevisionRow = record.read()?;
            // An entity's value gets there a tick sooner than an operator's.
            row.revision.assignments.retain(|it| record.place.major < last || it.by.is_none());
            self.world.schedule.latest = record.place.major;
            self.world.schedule.clock = row.revision.clock;
            self.target.put(record.place, &row)?;
        }
        Ok(())
    }

    fn keys(&mut self, progress: &mut dyn FnMut(u64)) -> Result<()> {
        let (mut next, mut count) = (Some(Bytes::new()), 0);
        while let Some(after) = next {
            let page = read(self.source, |tx| self.rewound.keys(tx, &after))?;
            let rows = page.rows.into_iter().map(|(row, stay)| self.key(row, stay));
            let rows = rows.collect::<Result<Vec<_>>>()?;
            self.mailboxes(&rows)?;
            count += rows.len() as u64;
            progress(count);
            next = page.next;
        }
        Ok(())
    }

    /// A state that the original had lost stays lost, and `verify` names it.
    fn key(&mut self, mut row: KeyRow, stay: Option<Stay>) -> Result<KeyRow> {
        if let Some(keyed) = self.entity(row.id).and_then(|entity| entity.keyed.clone()) {
            (row.status, row.pos, row.keyed) = (KeyStatus::Live, keyed.address, keyed);
        } else if let Some(stay) = stay.filter(|_| row.is_parked()) {
            self.target.put(Table::States.at(row.number, 0), &stay.state)?;
        }
        (row.site, row.addressed) = (self.world.geometry.site(row.pos), 0);
        let is_aboard = row.queue() == Some(Queue::DueAboard);
        if row.gateway().is_some() || is_aboard || row.pos.layer == NEW_INSTANCE {
            self.unsettled.push(row.key().clone());
        }
        self.target.put_key(&row).map(|()| row)
    }

    fn mailboxes(&mut self, rows: &[KeyRow]) -> Result<()> {
        let mut wanted: BTreeMap<Place, EntityId> = BTreeMap::new();
        let mut regions: Vec<Region> = Vec::new();
        for row in rows {
            for first in (row.keyed.mail_seq + 1..=row.posted).step_by(LETTERS_PER_READ as usize) {
                let seqs = first..=row.posted.min(first + LETTERS_PER_READ - 1);
                wanted.extend(seqs.clone().map(|seq| (Table::Mail.at(row.number, seq), row.id)));
                regions.push(Table::Mail.majors(row.number..=row.number).minors(seqs));
                if wanted.len() as u64 >= LETTERS_PER_READ {
                    self.letters(&std::mem::take(&mut regions), std::mem::take(&mut wanted))?;
                }
            }
        }
        self.letters(&regions, wanted)
    }

    fn letters(&mut self, regions: &[Region], mut wanted: BTreeMap<Place, EntityId>) -> Result<()> {
        let found = read(self.source, |tx| self.rewound.records(tx, regions))?;
        for record in &found {
            wanted.remove(&record.place);
        }
        self.unfound.extend(wanted.into_iter().map(|(place, id)| ((id, place.minor), place)));
        self.put(found)
    }

    /// A letter that has been read is with its entity at the tick, or in the journal after it.
    fn read_letters(&mut self) -> Result<()> {
        for entity in &self.replayed.snapshot.entities {
            entity.mail.iter().try_for_each(|mail| self.offer(entity.id, mail))?;
        }
        let released = read(self.source, |tx| tx.world(Lock::None))?.released;
        for first in (self.replayed.tick + 1..=released).step_by(TICKS_PER_READ as usize) {
            if self.unfound.is_empty() {
                break;
            }
            let journals: Vec<TickJournal> = read(self.source, |tx| {
                check_kept(&tx.world(Lock::None)?, first)?;
                tx.read_all(Table::Journal.majors(first..=first + TICKS_PER_READ - 1))
            })?;
            for TickJournal { offers, arrivals, .. } in &journals {
                for offer in offers {
                    if let Item::Mail(mail) = &offer.item {
                        self.offer(offer.to, mail)?;
                    }
                }
                for arrival in arrivals {
                    arrival.mail.iter().try_for_each(|mail| self.offer(arrival.id, mail))?;
                }
            }
            self.put(Vec::new())?;
        }
        Ok(())
    }

    fn offer(&mut self, to: EntityId, mail: &Mail) -> Result<()> {
        self.unfound.remove(&(to, mail.seq)).map_or(Ok(()), |place| self.target.put(place, mail))
    }

    fn records(&mut self) -> Result<()> {
        let (sites, entities) = (self.world.geometry.sites(), &self.replayed.snapshot.entities);
        let layers = entities.iter().map(|entity| entity.pos.layer);
        let mut closing: BTreeSet<_> = layers.filter(|layer| sites.is_instance(*layer)).collect();
        for table in Table::COUNTED.into_iter().chain([Table::Instances, Table::Tombstones]) {
            let mut next = Some(table.at(0, 0));
            while let Some(after) = next {
                let mut records;
                (records, next) = read(self.source, |tx| self.rewound.records_after(tx, after))?;
                for record in &mut records {
                    if table == Table::Instances {
                        closing.remove(&(record.place.major as u32));
                        self.world.instances.open += 1;
                    } else if table == Table::Tombstones {
                        // The restored world finishes the erasures that were under way.
                        self.world.erased.latest = Some(self.replayed.tick);
                    } else {
                        self.count(record)?;
                    }
                }
                self.put(records)?;
            }
        }
        self.world.instances.closing = closing.into_iter().collect();
        Ok(())
    }

    /// Notes a record in the world's row. One that is damaged is copied as it is.
    fn count(&mut self, record: &mut Record) -> Result<()> {
        let (world, place) = (&mut self.world, record.place);
        *world.counts.of(place.table) += 1;
        match place.table {
            Table::Timed => world.next_timed_ms = world.next_timed_ms.or(Some(place.major)),
            Table::Retained => {
                world.retained_bytes += record.read().map_or(0, |it: Publication| it.size() as u64);
            }
            Table::Calls => {
                let Ok(call) = record.read::<Call>() else { return Ok(()) };
                self.target.put(Table::Leases.at(0, call.ticket), &CallLease::of(&call))?;
                *record = place.holding(&Call { attempts: 0, ..call });
            }
            _ => {}
        }
        Ok(())
    }

    fn damage(&mut self) -> Result<()> {
        let all = read(self.source, |tx| tx.scan(Table::Damaged.majors(0..=NEVER), NO_LIMIT))?;
        for rows in all.chunk_by(|a, b| a.place.major == b.place.major) {
            if rows[0].read().is_ok_and(|it: DamageRecord| it.tick <= self.replayed.tick) {
                self.put(rows.to_vec())?;
            }
        }
        Ok(())
    }

    fn entity(&self, id: EntityId) -> Option<&EntityRecord> {
        let entities = &self.replayed.snapshot.entities;
        entities.binary_search_by_key(&id, |entity| entity.id).ok().map(|index| &entities[index])
    }

    /// It ends with a read, which sends what is queued and shows the server that the transaction lives.
    fn put(&mut self, records: Vec<Record>) -> Result<()> {
        records.into_iter().try_for_each(|record| self.target.put_record(record))?;
        self.target.world(Lock::None).map(drop)
    }
}

//! The store in memory.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Bound,
    sync::{Mutex, PoisonError},
};

use bytes::Bytes;
use gamegrid_contract::layout::ZoneId;
use gamegrid_world::{Key, Tick};

use crate::{
    FORMAT_VERSION,
    error::Result,
    rows::{KeyRow, NEVER, Queue, World, Zone},
    table::{Place, Record, Region, Table},
    tx::{Access, Backend, Lock, Turn, Tx},
};

/// A deterministic [`Store`](crate::Store) that keeps nothing, for simulations and tests.
pub struct MemoryStore(Mutex<Tables>);

#[derive(Clone, Copy, Debug, Default)]
pub struct RowsTouched {
    pub read: usize,
    pub written: usize,
}

impl MemoryStore {
    pub fn new() -> Self {
        Self(Mutex::new(Tables {
            world: World::new(),
            zones: BTreeMap::new(),
            zones_by_end: BTreeSet::new(),
            keys: BTreeMap::new(),
            queues: BTreeSet::new(),
            records: Default::default(),
            touched: RowsTouched::default(),
        }))
    }

    /// What a database would have had to do for all calls so far.
    pub fn rows_touched(&self) -> RowsTouched {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).touched
    }
}

impl Default for MemoryStore {
    fn default() -> Self {
        Self::new()
    }
}

impl Backend for MemoryStore {
    fn transact<T>(&self, _: Access, body: impl FnOnce(&mut dyn Tx) -> Result<T>) -> Result<T> {
        body(&mut *self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

struct Tables {
    world: World,
    zones: BTreeMap<ZoneId, Zone>,
    zones_by_end: BTreeSet<(Tick, ZoneId)>,
    keys: BTreeMap<Key, KeyRow>,
    /// Each key with its slot.
    queues: BTreeSet<(Queue, u64, Option<Key>)>,
    records: [BTreeMap<(u64, u64), Bytes>; Table::ALL.len()],
    touched: RowsTouched,
}

impl Tables {
    fn counted<T>(&mut self, rows: Vec<T>) -> Vec<T> {
        self.touched.read += rows.len();
        rows
    }

    fn within(&self, region: &Region) -> impl Iterator<Item = (Place, &Bytes)> {
        let Region { table, majors, minors } = region;
        let last = (*majors.end(), *minors.end());
        self.records[*table as usize]
            .range((*majors.start(), *minors.start())..)
            .take_while(move |(numbers, _)| **numbers <= last)
            .filter(|((_, minor), _)| minors.contains(minor))
            .map(|(&(major, minor), blob)| (table.at(major, minor), blob))
    }
}

impl Tx for Tables {
    fn format(&self) -> u32 {
        FORMAT_VERSION
    }

    fn raise_format(&mut self) -> Result<()> {
        Ok(())
    }

    fn read_world(&mut self, _: Lock) -> Result<Option<World>> {
        self.touched.read += 1;
        Ok(Some(self.world.clone()))
    }

    fn put_world(&mut self, world: &World) -> Result<()> {
        self.touched.written += 1;
        self.world.clone_from(world);
        Ok(())
    }

    fn zones(&mut self, tick: Tick) -> Result<Vec<Zone>> {
        let ids = self.zones_by_end.range((tick.saturating_add(1), ZoneId(0))..);
        let mut zones: Vec<_> = ids.map(|(_, id)| self.zones[id].clone()).collect();
        zones.sort_by_key(Zone::id);
        Ok(self.counted(zones))
    }

    fn zone(&mut self, id: ZoneId, _: Lock) -> Result<Option<Zone>> {
        self.touched.read += 1;
        Ok(self.zones.get(&id).cloned())
    }

    fn put_zone(&mut self, zone: &Zone) -> Result<()> {
        self.touched.written += 1;
        if let Some(old) = self.zones.insert(zone.id(), zone.clone()) {
            self.zones_by_end.remove(&(old.until(), old.id()));
        }
        self.zones_by_end.insert((zone.until(), zone.id()));
        Ok(())
    }

    fn delete_zone(&mut self, id: ZoneId) -> Result<()> {
        if let Some(old) = self.zones.remove(&id) {
            self.zones_by_end.remove(&(old.until(), id));
        }
        Ok(())
    }

    fn delete_zones_ended_before(&mut self, tick: Tick) -> Result<()> {
        while let Some(&(_, id)) = self.zones_by_end.first().filter(|(until, _)| *until < tick) {
            self.delete_zone(id)?;
        }
        Ok(())
    }

    fn keys(&mut self, keys: &[&Key], _: Lock) -> Result<Vec<KeyRow>> {
        Ok(self.counted(keys.iter().filter_map(|&key| self.keys.get(key).cloned()).collect()))
    }

    fn keys_after(&mut self, after: Option<&Key>, limit: usize) -> Result<Vec<KeyRow>> {
        let range = (after.map_or(Bound::Unbounded, Bound::Excluded), Bound::Unbounded);
        let rows = self.keys.range::<Key, _>(range).take(limit).map(|(_, row)| row.clone());
        Ok(self.counted(rows.collect()))
    }

    fn queued(&mut self, turn: Turn, _: Lock) -> Result<Vec<KeyRow>> {
        let slots = |from, to| self.queues.range((turn.queue, from, None)..(turn.queue, to, None));
        let circle = slots(turn.start, NEVER + 1).chain(slots(0, turn.start));
        let rows = circle.filter_map(|(_, _, key)| self.keys.get(key.as_ref()?));
        let rows = rows.filter(|row| turn.area.contains(row.pos)).take(turn.limit).cloned();
        Ok(self.counted(rows.collect()))
    }

    fn put_key(&mut self, row: &KeyRow) -> Result<()> {
        self.touched.written += 1;
        let entry = |queue| (queue, row.slot(), Some(row.key().clone()));
        let old = self.keys.insert(row.key().clone(), row.clone());
        if let Some(queue) = old.and_then(|old| old.queue()) {
            self.queues.remove(&entry(queue));
        }
        self.queues.extend(row.queue().map(entry));
        Ok(())
    }

    fn scan_each(&mut self, regions: &[Region], limit: usize) -> Result<Vec<Vec<Record>>> {
        let record = |(place, blob): (Place, &Bytes)| Record { place, blob: blob.clone() };
        let scan = |region| self.within(region).take(limit).map(record).collect();
        let found: Vec<Vec<_>> = regions.iter().map(scan).collect();
        self.touched.read += found.iter().map(Vec::len).sum::<usize>();
        Ok(found)
    }

    fn count(&mut self, table: Table, limit: usize) -> Result<u64> {
        Ok(self.records[table as usize].len().min(limit) as u64)
    }

    fn last_major(&mut self, table: Table, major: u64) -> Result<Option<u64>> {
        let last = self.records[table as usize].range(..=(major, NEVER)).next_back();
        Ok(last.map(|(&(major, _), _)| major))
    }

    fn put_record(&mut self, Record { place, blob }: Record) -> Result<()> {
        self.touched.written += 1;
        self.records[place.table as usize].insert((place.major, place.minor), blob);
        Ok(())
    }

    fn delete(&mut self, region: Region) -> Result<()> {
        let places: Vec<_> = self.within(&region).map(|(place, _)| place).collect();
        self.touched.written += places.len();
        for place in places {
            self.records[place.table as usize].remove(&(place.major, place.minor));
        }
        Ok(())
    }

    fn yield_locks(&mut self) -> Result<()> {
        Ok(())
    }
}

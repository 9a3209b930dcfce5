//! The store in memory.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Bound,
    sync::{Mutex, PoisonError},
};

use bytes::Bytes;
use gamegrid_contract::{epoch::Server, layout::ZoneId};
use gamegrid_world::{Key, Tick};

use crate::{
    FORMAT_VERSION,
    error::Result,
    rows::{KeyRow, NEVER, Queue, World, Zone},
    table::{Place, Record, Region, Table},
    tx::{Access, Backend, KeyColumns, Lock, Turn, Tx},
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
            server: Server::default(),
            world: World::new(),
            zones: BTreeMap::new(),
            zones_by_end: BTreeSet::new(),
            keys: BTreeMap::new(),
            queues: BTreeSet::new(),
            records: std::array::from_fn(|_| BTreeMap::new()),
            damaged_keys: BTreeSet::new(),
            undo: Vec::new(),
            touched: RowsTouched::default(),
        }))
    }

    /// What it holds now, as a backup or a replica on that server would.
    pub fn copy(&self, server: Server) -> Self {
        let tables = self.0.lock().unwrap_or_else(PoisonError::into_inner).clone();
        Self(Mutex::new(Tables { server, ..tables }))
    }

    /// What a database would have had to do for all calls so far.
    pub fn rows_touched(&self) -> RowsTouched {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).touched
    }
}

#[cfg(feature = "faults")]
impl MemoryStore {
    /// Makes the key's row unreadable.
    pub fn damage_key(&self, key: &Key) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).damaged_keys.insert(key.clone());
    }
}

impl Default for MemoryStore {
    fn default() -> Self {
        Self::new()
    }
}

impl Backend for MemoryStore {
    fn transact<T>(&self, _: Access, body: impl FnOnce(&mut dyn Tx) -> Result<T>) -> Result<T> {
        let mut tables = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        tables.undo.clear();
        body(&mut *tables).inspect_err(|_| tables.roll_back())
    }
}

#[derive(Clone)]
struct Tables {
    server: Server,
    world: World,
    zones: BTreeMap<ZoneId, Zone>,
    zones_by_end: BTreeSet<(Tick, ZoneId)>,
    keys: BTreeMap<Key, KeyRow>,
    /// Each key with its slot.
    queues: BTreeSet<(Queue, u64, Option<Key>)>,
    records: [BTreeMap<(u64, u64), Bytes>; Table::ALL.len()],
    /// Their rows cannot be read until they are written again. Only a planted fault adds one.
    damaged_keys: BTreeSet<Key>,
    /// What the open transaction has replaced.
    undo: Vec<Replaced>,
    touched: RowsTouched,
}

#[derive(Clone)]
enum Replaced {
    World(Box<World>),
    Zone(ZoneId, Option<Zone>),
    Key(Key, Option<Box<KeyRow>>),
    Record(Place, Option<Bytes>),
}

impl Tables {
    fn roll_back(&mut self) {
        for replaced in std::mem::take(&mut self.undo).into_iter().rev() {
            match replaced {
                Replaced::World(world) => self.world = *world,
                Replaced::Zone(id, zone) => self.set_zone(id, zone),
                Replaced::Key(key, row) => self.set_key(key, row.map(|row| *row)),
                Replaced::Record(place, blob) => self.set_record(place, blob),
            }
        }
    }

    fn set_zone(&mut self, id: ZoneId, zone: Option<Zone>) {
        let old = self.zones.remove(&id);
        if let Some(old) = &old {
            self.zones_by_end.remove(&(old.until(), id));
        }
        self.zones_by_end.extend(zone.as_ref().map(|zone| (zone.until(), id)));
        self.zones.extend(zone.map(|zone| (id, zone)));
        self.undo.push(Replaced::Zone(id, old));
    }

    fn set_key(&mut self, key: Key, row: Option<KeyRow>) {
        let entry = |row: &KeyRow| Some((row.queue()?, row.slot(), Some(key.clone())));
        let old = self.keys.remove(&key);
        if let Some(entry) = old.as_ref().and_then(entry) {
            self.queues.remove(&entry);
        }
        self.queues.extend(row.as_ref().and_then(entry));
        self.keys.extend(row.map(|row| (key.clone(), row)));
        self.undo.push(Replaced::Key(key, old.map(Box::new)));
    }

    fn set_record(&mut self, place: Place, blob: Option<Bytes>) {
        let (table, numbers) =
            (&mut self.records[place.table as usize], (place.major, place.minor));
        let old = match blob {
            Some(blob) => table.insert(numbers, blob),
            None => table.remove(&numbers),
        };
        self.undo.push(Replaced::Record(place, old));
    }

    fn read_key(&self, row: &KeyRow) -> Result<KeyRow> {
        if !self.damaged_keys.contains(row.key()) {
            return Ok(row.clone());
        }
        let queue = row.queue().map_or(0, |queue| queue as i64);
        let columns = KeyColumns { name: name_of(row), queue, body: Bytes::from_static(b"?") };
        Err(columns.damaged(Some("it is cut short".into())))
    }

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

    fn server(&self) -> Server {
        self.server
    }

    fn put_world(&mut self, world: &World) -> Result<()> {
        self.touched.written += 1;
        let old = std::mem::replace(&mut self.world, world.clone());
        self.undo.push(Replaced::World(Box::new(old)));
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
        self.set_zone(zone.id(), Some(zone.clone()));
        Ok(())
    }

    fn delete_zone(&mut self, id: ZoneId) -> Result<()> {
        self.set_zone(id, None);
        Ok(())
    }

    fn delete_zones_ended_before(&mut self, tick: Tick) -> Result<()> {
        while let Some(&(_, id)) = self.zones_by_end.first().filter(|(until, _)| *until < tick) {
            self.delete_zone(id)?;
        }
        Ok(())
    }

    fn key_rows(&mut self, keys: &[&Key], _: Lock) -> Result<Vec<KeyRow>> {
        let rows = keys.iter().filter_map(|&key| self.keys.get(key));
        let rows = rows.map(|row| self.read_key(row)).collect::<Result<_>>()?;
        Ok(self.counted(rows))
    }

    fn keys_after(&mut self, name: &[u8], limit: usize) -> Result<Vec<(Bytes, Result<KeyRow>)>> {
        let range = (key_of(name).map_or(Bound::Unbounded, Bound::Excluded), Bound::Unbounded);
        let rows = self.keys.range(range).take(limit);
        let rows = rows.map(|(_, row)| (name_of(row), self.read_key(row))).collect();
        Ok(self.counted(rows))
    }

    fn queued(&mut self, turn: Turn, _: Lock) -> Result<Vec<KeyRow>> {
        let slots = (turn.queue, turn.start, None)..(turn.queue, turn.end + 1, None);
        let rows = self.queues.range(slots).filter_map(|(_, _, key)| self.keys.get(key.as_ref()?));
        let rows = rows.filter(|row| turn.area.contains(row.place())).take(turn.limit);
        let rows = rows.map(|row| self.read_key(row)).collect::<Result<_>>()?;
        Ok(self.counted(rows))
    }

    fn put_key_row(&mut self, row: &KeyRow) -> Result<()> {
        self.touched.written += 1;
        self.damaged_keys.remove(row.key());
        self.set_key(row.key().clone(), Some(row.clone()));
        Ok(())
    }

    fn delete_key(&mut self, name: &[u8]) -> Result<()> {
        key_of(name).into_iter().for_each(|key| self.set_key(key, None));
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
        self.set_record(place, Some(blob));
        Ok(())
    }

    fn delete(&mut self, region: Region) -> Result<()> {
        let places: Vec<_> = self.within(&region).map(|(place, _)| place).collect();
        self.touched.written += places.len();
        for place in places {
            self.set_record(place, None);
        }
        Ok(())
    }

    fn yield_locks(&mut self) -> Result<()> {
        Ok(())
    }
}

fn name_of(row: &KeyRow) -> Bytes {
    Bytes::copy_from_slice(row.key().as_str().as_bytes())
}

fn key_of(name: &[u8]) -> Option<Key> {
    Key::new(str::from_utf8(name).ok()?).ok()
}

//! Walks all that the store holds outside the world, and checks its rows against each other.
//!
//! A key's row says which state and which letters must be there. The world's row counts the rest.

use std::collections::BTreeSet;

use bytes::Bytes;
use gamegrid_contract::{login::Ban, publication::Publication};
use gamegrid_world::{Key, journal::Mail};

use super::{checkpoints::Chains, operator::check_state};
use crate::{
    Call, Entry, FORMAT_VERSION, Holding, KeyStatus, SetAside, Undeliverable,
    error::{Error, Result},
    format::Decode,
    rows::{CallLease, CheckpointRow, KeyRow, NEVER, state_hash},
    table::{Place, Record, Region, Table},
    tx::{Access, Backend, Lock, NO_LIMIT, Tx},
};

/// Takes a transaction for each page, so that it holds up no other caller.
pub(super) fn holdings(backend: &impl Backend, visit: &mut dyn FnMut(Holding)) -> Result<()> {
    let mut visit = |entry| match entry {
        Entry::Held(holding) => visit(holding),
        Entry::Timed(post) => {
            visit(Holding::Timed { to: post.to, at_unix_ms: post.at_unix_ms, msg: post.msg });
        }
        _ => {}
    };
    Walk { reader: backend, visit: &mut visit }.holdings(false).map(drop)
}

/// Returns the checkpoints that are still to be [checked](check_chains), after the transaction.
pub(super) fn all(tx: &mut dyn Tx, visit: &mut dyn FnMut(Entry)) -> Result<Chains> {
    let (mut world, is_current) = (tx.world(Lock::None)?, tx.format() == FORMAT_VERSION);
    let mut walk = Walk { reader: &mut *tx, visit };
    let owned = walk.holdings(true)?;
    walk.calls()?;
    walk.readable::<Ban>(Table::Bans)?;
    walk.readable::<Publication>(Table::Retained)?;
    walk.each(Table::Damaged.majors(0..=NEVER).minors(0..=0), Entry::Damaged)?;

    let mut fault = |what| visit(Entry::Fault { key: None, what });
    if is_current && tx.count(Table::KeyCopies, NO_LIMIT)? != owned.keys {
        // A read of a key that has only its copy fails.
        tx.each_record(Table::KeyCopies, |tx, copy| {
            match copy.read().and_then(|row: KeyRow| tx.keys(&[row.key()], Lock::None)) {
                Err(Error::DamagedRow(damage)) => fault(damage.to_string()),
                read => drop(read?),
            }
            Ok(())
        })?;
    }
    let counted = Table::COUNTED.map(|table| (table, *world.counts.of(table)));
    let owned = [
        (Table::States, owned.states),
        (Table::Mail, owned.letters),
        (Table::Logins, owned.logins),
    ];
    for (table, expected) in counted.into_iter().filter(|_| is_current) {
        let found = tx.count(table, NO_LIMIT)?;
        if found != expected {
            fault(table.miscount(found, expected));
        }
    }
    for (table, owned) in owned {
        if let stray @ 1.. = tx.count(table, NO_LIMIT)?.saturating_sub(owned) {
            fault(format!("gamegrid_{} has {stray} rows that belong to no key", table.name()));
        }
    }
    // No replay reads an interim checkpoint, and the next restore would.
    if world.interim <= world.floor {
        return Ok(Chains::default());
    }
    report_damage(Chains::for_restore(tx, &world, |_| true), visit)
}

pub(super) fn check_chains(chains: Chains, visit: &mut dyn FnMut(Entry)) -> Result<()> {
    let check = |record: Record| record.read::<CheckpointRow>().map(drop);
    report_damage(chains.into_records().into_iter().try_for_each(check), visit)
}

fn report_damage<T: Default>(read: Result<T>, visit: &mut dyn FnMut(Entry)) -> Result<T> {
    let Err(Error::Damaged(what)) = read else { return read };
    visit(Entry::Fault { key: None, what });
    Ok(T::default())
}

const ROWS_PER_READ: usize = 256;

trait Reader {
    fn read<T>(&mut self, page: impl FnOnce(&mut dyn Tx) -> Result<T>) -> Result<T>;
}

impl<B: Backend> Reader for &B {
    fn read<T>(&mut self, page: impl FnOnce(&mut dyn Tx) -> Result<T>) -> Result<T> {
        self.transact(Access::Read, page)
    }
}

impl Reader for &mut (dyn Tx + '_) {
    fn read<T>(&mut self, page: impl FnOnce(&mut dyn Tx) -> Result<T>) -> Result<T> {
        page(*self)
    }
}

struct Walk<'a, R> {
    reader: R,
    visit: &'a mut dyn FnMut(Entry),
}

/// The rows that were found where a key's row said that they would be.
#[derive(Default)]
struct Owned {
    keys: u64,
    states: u64,
    letters: u64,
    logins: u64,
}

/// A key's row, and what is at each of its [`places`].
type KeyRows = (KeyRow, [Option<Record>; 4]);

impl<R: Reader> Walk<'_, R> {
    /// Only an audit reads the rows that hold nothing of the game's.
    fn holdings(&mut self, is_audit: bool) -> Result<Owned> {
        let (mut owned, mut after) = (Owned::default(), Some(Bytes::new()));
        while let Some(name) = after {
            let (format, page, last) = self.reader.read(|tx| keys_page(tx, &name, is_audit))?;
            for rows in page {
                owned.keys += 1;
                let Some(rows) = self.whole(rows)? else { continue };
                if is_audit {
                    self.audit(&rows, format == FORMAT_VERSION, &mut owned)?;
                }
                let (row, [_, state, ..]) = rows;
                if row.is_parked() {
                    self.parked(row.clone(), state.as_ref())?;
                }
                self.mailbox(&row, &mut owned)?;
            }
            after = last;
        }
        let all = |table: Table| table.majors(0..=NEVER);
        self.each(all(Table::Timed), Entry::Timed)?;
        self.each(all(Table::SetAside), |it: SetAside| Entry::Held(Holding::SetAside(it)))?;
        let held = |it: Undeliverable| Entry::Held(Holding::Undeliverable(it));
        self.each(all(Table::Undeliverable), held)?;
        Ok(owned)
    }

    fn parked(&mut self, row: KeyRow, found: Option<&Record>) -> Result<()> {
        if let Some(state) =
            self.whole(check_state(&row, Table::States.at(row.number, 0), found))?
        {
            (self.visit)(Entry::Held(Holding::Parked { keyed: row.keyed, pos: row.pos, state }));
        }
        Ok(())
    }

    /// Checks what must agree with a key's row, besides its parked state and its letters.
    fn audit(&mut self, (row, found): &KeyRows, is_current: bool, owned: &mut Owned) -> Result<()> {
        (self.visit)(Entry::Key);
        let [copy, state, set_aside, login] = found.clone();
        // A state that was set aside as damaged keeps its row.
        owned.states += u64::from(state.is_some());
        let [copy_place, _, set_aside_place, login_place] = places(row);
        let own = |error: Error| error.of(row.key());
        if is_current {
            let copy = copy.ok_or_else(|| copy_place.missing()).and_then(|it| it.read::<KeyRow>());
            let differs = || copy_place.damaged("it is not the same as the key's row".into());
            self.whole(
                copy.and_then(|it| (it == *row).then_some(()).ok_or_else(differs)).map_err(own),
            )?;
        }
        if row.gateway().is_some() {
            owned.logins += u64::from(login.is_some());
            let key = login.ok_or_else(|| login_place.missing());
            self.whole(key.and_then(|it| it.read::<Key>()).map_err(own))?;
        }
        if row.status == KeyStatus::SetAside {
            let record = set_aside.ok_or_else(|| set_aside_place.missing());
            let record = record.and_then(|it| it.read::<SetAside>()).and_then(|record| {
                let is_stale = row.state_hash.is_some_and(|it| it != state_hash(&record.state));
                let stale =
                    || set_aside_place.damaged("it is not the state that was set aside".into());
                if is_stale && !record.is_lost { Err(stale()) } else { Ok(()) }
            });
            self.whole(record.map_err(own))?;
        }
        Ok(())
    }

    fn mailbox(&mut self, row: &KeyRow, owned: &mut Owned) -> Result<()> {
        for first in (row.keyed.mail_seq + 1..=row.posted).step_by(ROWS_PER_READ) {
            let seqs = first..=row.posted.min(first + ROWS_PER_READ as u64 - 1);
            let region = Table::Mail.majors(row.number..=row.number).minors(seqs.clone());
            let records = self.reader.read(|tx| tx.scan(region, NO_LIMIT))?;
            owned.letters += records.len() as u64;
            let mut records = records.into_iter().peekable();
            for place in seqs.map(|seq| Table::Mail.at(row.number, seq)) {
                let record = records.next_if(|it| it.place == place).ok_or_else(|| place.missing());
                let mail = record.and_then(|it| it.read::<Mail>());
                if let Some(mail) = self.whole(mail.map_err(|error| error.of(row.key())))? {
                    (self.visit)(Entry::Held(Holding::Mail { to: row.key().clone(), mail }));
                }
            }
        }
        Ok(())
    }

    fn calls(&mut self) -> Result<()> {
        let mut leased = BTreeSet::new();
        self.pages(Table::Leases.majors(0..=NEVER), |walk, lease| {
            leased.insert(lease.place.minor);
            walk.whole(lease.read::<CallLease>()).map(drop)
        })?;
        self.pages(Table::Calls.majors(0..=NEVER), |walk, record| {
            let Some(call) = walk.whole(record.read::<Call>())? else { return Ok(()) };
            (walk.visit)(if leased.contains(&call.ticket) {
                Entry::Call(call)
            } else {
                let what = format!(
                    "{} has no row in gamegrid_leases, so nobody makes that call",
                    record.place
                );
                Entry::Fault { key: Some(call.key), what }
            });
            Ok(())
        })
    }

    fn readable<T: Decode>(&mut self, table: Table) -> Result<()> {
        self.pages(table.majors(0..=NEVER), |walk, record| walk.whole(record.read::<T>()).map(drop))
    }

    fn each<T: Decode>(&mut self, region: Region, entry: impl Fn(T) -> Entry) -> Result<()> {
        self.pages(region, |walk, record| {
            if let Some(value) = walk.whole(record.read())? {
                (walk.visit)(entry(value));
            }
            Ok(())
        })
    }

    /// `region` spans all the major numbers of its table.
    fn pages(
        &mut self,
        region: Region,
        mut visit: impl FnMut(&mut Self, Record) -> Result<()>,
    ) -> Result<()> {
        let mut after = region.table.at(0, 0);
        loop {
            let page = self.reader.read(|tx| tx.page_after(after, ROWS_PER_READ))?;
            let Some(last) = page.last() else { return Ok(()) };
            after = last.place;
            let mut wanted = page.into_iter().filter(|it| region.minors.contains(&it.place.minor));
            wanted.try_for_each(|record| visit(self, record))?;
        }
    }

    /// Tells the visitor of a damaged row, and goes on.
    fn whole<T>(&mut self, read: Result<T>) -> Result<Option<T>> {
        let Err(Error::DamagedRow(damage)) = read else { return read.map(Some) };
        (self.visit)(Entry::Fault { what: damage.to_string(), key: damage.owner });
        Ok(None)
    }
}

/// The world's format, some keys, and the name of the last.
fn keys_page(
    tx: &mut dyn Tx,
    after: &[u8],
    is_audit: bool,
) -> Result<(u32, Vec<Result<KeyRows>>, Option<Bytes>)> {
    let page = tx.keys_after(after, ROWS_PER_READ)?;
    let last = page.last().map(|(name, _)| name.clone());
    let wanted = |row: &KeyRow| {
        let is_set_aside = is_audit && row.status == KeyStatus::SetAside;
        let has_login = is_audit && row.gateway().is_some();
        let mut wanted =
            [is_audit, row.is_parked() || is_set_aside, is_set_aside, has_login].into_iter();
        places(row).map(|place| wanted.next()?.then_some(place))
    };
    let rows = page.iter().filter_map(|(_, row)| row.as_ref().ok());
    let regions: Vec<_> = rows.flat_map(wanted).flatten().map(Place::region).collect();
    let mut found = tx.scan_each(&regions, 1)?.into_iter();
    let mut with_records = |row| {
        let records = wanted(&row).map(|place| place.and_then(|_| found.next()?.pop()));
        (row, records)
    };
    Ok((tx.format(), page.into_iter().map(|(_, row)| row.map(&mut with_records)).collect(), last))
}

/// Of its copy, its parked state, its set-aside state and its login.
fn places(row: &KeyRow) -> [Place; 4] {
    [
        Table::KeyCopies.of(row.id),
        Table::States.at(row.number, 0),
        Table::SetAside.of(row.id),
        Table::Logins.at(row.gateway().map_or(0, |gateway| gateway.0), row.number),
    ]
}

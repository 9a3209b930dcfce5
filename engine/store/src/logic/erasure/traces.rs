//! Removes what names an erased key in rows that are not its own.
//!
//! Tables are searched a page at a time and with no lock, so that the world does not wait.

use gamegrid_contract::publication::Publication;
use gamegrid_world::{
    EntityId, Key, Tick,
    collections::{Map, Set},
    journal::{Letter, Mail},
};

use super::{ERASURE_GRACE_TICKS, drops, outdates};
use crate::{
    Call, DamageRecord, Delivery, KeyStatus, SetAside, TimedPost, Undeliverable,
    error::Result,
    format::Decode,
    logic::{Chains, WorldWriter, edits, retained, stays, under_world_lock},
    rows::{CallLease, CheckpointRow, NEVER, Tombstone},
    table::{Place, Record, Table},
    tx::{Access, Backend, Lock, NO_LIMIT},
};

/// Of one sweep. The others wait for the next.
const MAX_TOMBSTONES: usize = 200_000;
const ROWS_PER_READ: usize = 512;

/// Sweeps for the keys that have tombstones, and deletes those whose grace is over.
pub(in crate::logic) fn sweep(backend: &impl Backend, unix_ms: u64) -> Result<()> {
    let (world, records) = backend.transact(Access::Read, |tx| {
        let world = tx.world(Lock::None)?;
        let limit = world.erased.latest.map_or(0, |_| MAX_TOMBSTONES);
        Ok((world, tx.scan(Table::Tombstones.majors(0..=NEVER), limit)?))
    })?;
    if world.erased.latest.is_none() {
        return Ok(());
    }
    let tombstones = records.iter().flat_map(Record::read::<Tombstone>);
    let sweep = Sweep { backend, unix_ms, erased: tombstones.map(|it| (it.id, it)).collect() };
    sweep.timed_posts()?;
    sweep.calls()?;
    sweep.undeliverable()?;
    sweep.stuck_mail()?;
    sweep.retained()?;
    let excused = sweep.damaged(world.kept_from)?;

    let is_over =
        |it: Tombstone| it.tick + ERASURE_GRACE_TICKS < world.released && !excused.contains(&it.id);
    let over: Vec<_> = records.iter().filter(|it| it.read().map_or(true, is_over)).collect();
    for batch in over.chunks(ROWS_PER_READ) {
        under_world_lock(backend, unix_ms, |writer| {
            let regions: Vec<_> = batch.iter().map(|record| record.place.region()).collect();
            for (old, now) in batch.iter().zip(writer.tx.scan_each(&regions, 1)?) {
                // Otherwise its key has been erased once more.
                if now.first().is_some_and(|now| now.blob == old.blob) {
                    writer.delete(Record::clone(old))?;
                }
            }
            if writer.tx.count(Table::Tombstones, 1)? == 0 {
                writer.world.erased.latest = None;
            }
            writer.tx.put(Table::Erasures.at(writer.world.released, 0), &true)
        })?;
    }
    Ok(())
}

/// Once the journal of an erasure is pruned, this clears the older checkpoints, from which the
/// oldest kept one is built, of all that it does not use. Then the database forgets its old pages.
pub(in crate::logic) fn compact(backend: &impl Backend, kept_from: Tick) -> Result<()> {
    let (past, older) = (Table::Erasures.majors(0..=kept_from - 1), 0..=kept_from - 1);
    let places = backend.transact(Access::Read, |tx| {
        if tx.scan(past.clone(), 1)?.is_empty() || tx.world(Lock::None)?.kept_from != kept_from {
            return Ok(None);
        }
        let links = tx.scan(Table::Links.majors(older), NO_LIMIT)?;
        Ok(Some((Chains::places(tx, kept_from)?, links)))
    })?;
    let Some((used, links)) = places else { return Ok(()) };
    let stored = links.iter().map(|link| Table::Checkpoints.at(link.place.major, link.place.minor));
    for place in stored.filter(|place| !used.contains(place)) {
        backend.transact(Access::Write, |tx| tx.delete(place.region()))?;
    }
    for chain in used.chunk_by(|a, b| a.minor == b.minor) {
        let mut mentioned = Set::default();
        for &place in chain.iter().rev() {
            let record = backend.transact(Access::Read, |tx| tx.require_each(&[place]))?.remove(0);
            let mut row: CheckpointRow = record.read()?;
            let size = (row.entities.0.len(), row.messages.len());
            row.entities.0.retain(|entity| mentioned.insert(entity.id));
            mentioned.extend(row.removed.iter().copied());
            row.messages.retain(|_| place.major == kept_from);
            if size == (row.entities.0.len(), row.messages.len()) {
                continue;
            }
            let compacted = place.holding(&row);
            backend.transact(Access::Write, |tx| {
                // A start can rewrite a checkpoint, and another leader can prune it.
                tx.world(Lock::Wait)?;
                let now = tx.scan(place.region(), 1)?.pop();
                let is_unchanged = now.is_some_and(|now| now.blob == record.blob);
                if is_unchanged { tx.put_record(compacted) } else { Ok(()) }
            })?;
        }
    }
    backend.transact(Access::Write, |tx| stays::delete_before(tx, kept_from))?;
    if backend.forget_old_pages()? {
        backend.transact(Access::Write, |tx| tx.delete(past))?;
    }
    Ok(())
}

struct Sweep<'a, B> {
    backend: &'a B,
    unix_ms: u64,
    erased: Map<EntityId, Tombstone>,
}

impl<B: Backend> Sweep<'_, B> {
    fn timed_posts(&self) -> Result<()> {
        let concerns = |it: &TimedPost| self.names(Some(&it.to)) || self.names(it.from.as_ref());
        self.each(Table::Timed, concerns, |writer, place, post| {
            if drops(writer, &post.to, post.origin)? {
                writer.remove(place)?;
            } else if self.is_gone(writer, post.from.as_ref())? {
                writer.note(Delivery::Anonymized { origin: post.origin });
                writer.rewrite(place, &TimedPost { from: None, ..post })?;
            }
            Ok(())
        })
    }

    fn calls(&self) -> Result<()> {
        let concerns = |call: &Call| self.names(Some(&call.key));
        self.each(Table::Calls, concerns, |writer, place, call| {
            if outdates(writer, &call.key, call.ticket)? { writer.remove(place) } else { Ok(()) }
        })?;
        let concerns = |lease: &CallLease| self.names(lease.caller.as_ref().map(|(key, _)| key));
        self.each(Table::Leases, concerns, |writer, place, _| {
            let is_open = writer.tx.find::<Call>(Table::Calls.at(place.minor, 0))?.is_some();
            if is_open { Ok(()) } else { writer.tx.delete(place.region()) }
        })
    }

    fn undeliverable(&self) -> Result<()> {
        let concerns = |it: &Undeliverable| {
            self.names(it.key.as_ref()) || self.names(it.mail.as_ref().and_then(sender))
        };
        self.each(Table::Undeliverable, concerns, |writer, place, mut letter| {
            if let Some(key) = &letter.key
                && outdates(writer, key, letter.id)?
            {
                writer.remove(place)?;
            } else if let Some(mail) = &mut letter.mail
                && self.is_gone(writer, sender(mail))?
            {
                mail.letter = anonymous(mail.letter.clone());
                writer.rewrite(place, &letter)?;
            }
            Ok(())
        })
    }

    /// Any other mailbox is about to be read, and its letters may be journaled already.
    fn stuck_mail(&self) -> Result<()> {
        let has_mailbox = |entity: &SetAside| entity.key.is_some();
        self.each(Table::SetAside, has_mailbox, |writer, _, entity| {
            let row =
                entity.key.map(|key| writer.peek(&key).map(|row| row.cloned())).transpose()?;
            let Some(row) = row.flatten().filter(|row| row.status == KeyStatus::SetAside) else {
                return Ok(());
            };
            let mailbox = writer.tx.scan(Table::Mail.majors(row.number..=row.number), NO_LIMIT)?;
            for mail in mailbox.iter().flat_map(Record::read::<Mail>) {
                if self.is_gone(writer, sender(&mail))? {
                    edits::rewrite_letter(writer, &row, mail.seq, anonymous)?;
                }
            }
            Ok(())
        })
    }

    fn retained(&self) -> Result<()> {
        let concerns =
            |it: &Publication| self.erased.get(&it.from).is_some_and(|dead| it.tick <= dead.tick);
        self.each(Table::Retained, concerns, |writer, place, publication| {
            retained::remove(writer, writer.world.released, place.holding(&publication))
        })
    }

    /// Returns the entities of the records that must stay, as `verify` still needs them.
    fn damaged(&self, kept_from: Tick) -> Result<Set<EntityId>> {
        let mut needed = Set::default();
        let concerns = |record: &DamageRecord| self.names(record.key.as_ref());
        self.each(Table::Damaged, concerns, |writer, place, record| {
            let is_needed = record.tick + 1 >= kept_from;
            needed.extend(record.key.filter(|_| is_needed).map(|key| key.id()));
            let rows = Table::Damaged.majors(place.major..=place.major);
            writer.tx.delete(rows.minors(is_needed.into()..=1))
        })?;
        Ok(needed)
    }

    fn names(&self, key: Option<&Key>) -> bool {
        key.is_some_and(|key| self.erased.contains_key(&key.id()))
    }

    /// It is erased, and has not been made again.
    fn is_gone(&self, writer: &mut WorldWriter<'_>, key: Option<&Key>) -> Result<bool> {
        let Some(key) = key.filter(|_| self.names(key)) else { return Ok(false) };
        Ok(writer.peek(key)?.is_none())
    }

    /// Has `mend` see, under the world's lock, each whole row that `concerns` picks.
    fn each<T: Decode>(
        &self,
        table: Table,
        concerns: impl Fn(&T) -> bool,
        mut mend: impl FnMut(&mut WorldWriter<'_>, Place, T) -> Result<()>,
    ) -> Result<()> {
        let (pick, mut after) = (|it: &Record| it.read().ok().filter(&concerns), table.at(0, 0));
        loop {
            let page =
                self.backend.transact(Access::Read, |tx| tx.page_after(after, ROWS_PER_READ))?;
            let Some(last) = page.last() else { return Ok(()) };
            after = last.place;
            let picked = page.iter().filter(|record| pick(record).is_some());
            let picked: Vec<_> = picked.map(|record| record.place.region()).collect();
            if picked.is_empty() {
                continue;
            }
            under_world_lock(self.backend, self.unix_ms, |writer| {
                let records = writer.tx.scan_each(&picked, 1)?.into_iter().flatten();
                let mut rows = records.filter_map(|record| Some((record.place, pick(&record)?)));
                rows.try_for_each(|(place, row)| mend(writer, place, row))
            })?;
        }
    }
}

fn sender(mail: &Mail) -> Option<&Key> {
    if let Letter::Post { from, .. } = &mail.letter { from.as_ref() } else { None }
}

fn anonymous(letter: Letter) -> Letter {
    if let Letter::Post { msg, .. } = letter { Letter::Post { from: None, msg } } else { letter }
}

//! What a zone fetches: arrivals, mail and keys to create.
//!
//! Each is bounded, and what does not fit waits for a later answer. Every append starts at another
//! place in the queue, so keys that stay in it cannot starve the rest.

use gamegrid_contract::append::{Append, Unborn};
use gamegrid_world::{
    EntityId, Pos, Rect, Tick,
    entity::Keyed,
    journal::{Arrival, Mail},
};

use super::{instances, operator::check_state, writer::WorldWriter};
use crate::{
    KeyStatus, SetAside,
    error::Result,
    rows::{Geometry, KeyRow, NEVER, Queue, Stay},
    table::{Record, Table},
    tx::{EVERYWHERE, Lock, Turn, Tx},
};

/// The most arrivals of keys in one answer.
pub const MAX_ARRIVALS: usize = 256;
/// The most keys to create in one answer.
pub const MAX_UNBORN: usize = 256;
/// The most keys with mail in one answer.
pub const MAX_MAILBOXES: usize = 1_024;
/// The most letters of one key in one answer.
pub const MAX_LETTERS: usize = 256;
/// The arrivals of an answer take no further mailbox after this many stored bytes, nor does its mail.
const MAX_MAIL_BYTES: usize = 4 << 20;
/// The letters that are read between looks at the byte count.
const LETTERS_PER_READ: u64 = 512;

/// Makes the due keys in `rect` live.
pub(super) fn take_due(
    tx: &mut dyn Tx,
    geometry: Geometry,
    rect: Rect,
    &Append { seq, sealed, .. }: &Append,
) -> Result<Vec<Arrival>> {
    let rows =
        tx.queued(turn(Queue::Due, geometry.catchment(rect), seq, MAX_ARRIVALS), Lock::Skip)?;
    make_live(tx, geometry, rows, sealed, &[])
}

/// Makes as many of the first of these locked rows live in `tick` as fit an answer. `parked_at` has the
/// earlier positions of those that have been given a berth.
pub(super) fn make_live(
    tx: &mut dyn Tx,
    geometry: Geometry,
    rows: Vec<KeyRow>,
    tick: Tick,
    parked_at: &[(EntityId, Pos)],
) -> Result<Vec<Arrival>> {
    let mailboxes = read_mailboxes(tx, &rows)?;
    let closed = instances::closed_among(tx, geometry, &rows)?;
    let place = |row: &KeyRow| Table::States.at(row.number, 0);
    let regions: Vec<_> = rows[..mailboxes.len()].iter().map(|row| place(row).region()).collect();
    let states = tx.scan_each(&regions, 1)?;
    let mut arrivals = Vec::new();
    for ((mut row, mail), found) in rows.into_iter().zip(mailboxes).zip(states) {
        let state = check_state(&row, place(&row), found.first())?;
        let pos = parked_at.iter().find(|(id, _)| *id == row.id).map_or(row.pos, |(_, pos)| *pos);
        Stay { pos, ..Stay::parked(&row, state.clone()) }.end(tx, tick)?;
        let pos = geometry.bounds.clamp(row.pos);
        (row.status, row.pos, row.keyed.address) = (KeyStatus::Live, pos, pos);
        (row.site, row.boards_by) = (geometry.site(pos), None);
        tx.put_key(&row)?;
        tx.delete(place(&row).region())?;
        let keyed = Keyed { is_evicted: closed.contains(&pos.layer), ..row.keyed };
        arrivals.push(Arrival { id: row.id, pos, state, keyed: Some(keyed), mail });
    }
    Ok(arrivals)
}

/// Takes the retried entities in `rect` that have no key.
pub(super) fn take_retried(
    writer: &mut WorldWriter<'_>,
    rect: Rect,
    tick: Tick,
) -> Result<Vec<Arrival>> {
    let (bounds, sites) = (writer.world.geometry.bounds, writer.world.geometry.sites());
    let is_here = |(_, pos): &mut (EntityId, Pos)| rect.contains(sites.of(bounds.clamp(*pos)));
    let mut arrivals = Vec::new();
    for (id, pos) in writer.world.retried.extract_if(.., is_here).collect::<Vec<_>>() {
        let record = writer.tx.require_each(&[Table::SetAside.of(id)])?.remove(0);
        let SetAside { state, .. } = record.read()?;
        writer.remove_at(tick, record)?;
        arrivals.push(Arrival { id, pos: bounds.clamp(pos), state, keyed: None, mail: Vec::new() });
    }
    Ok(arrivals)
}

pub(super) fn unread(
    tx: &mut dyn Tx,
    geometry: Geometry,
    rect: Rect,
    seq: u64,
) -> Result<Vec<(EntityId, Vec<Mail>)>> {
    let area = geometry.catchment(rect.grown(geometry.address_slack.saturating_mul(2)));
    let rows = tx.queued(turn(Queue::LiveWithMail, area, seq, MAX_MAILBOXES), Lock::None)?;
    let mailboxes = rows.iter().map(|row| row.id).zip(read_mailboxes(tx, &rows)?);
    // A release may have emptied one since its row was read.
    Ok(mailboxes.filter(|(_, mail)| !mail.is_empty()).collect())
}

pub(super) fn unborn(tx: &mut dyn Tx, seq: u64) -> Result<Vec<Unborn>> {
    let rows = tx.queued(turn(Queue::Unborn, EVERYWHERE, seq, MAX_UNBORN), Lock::None)?;
    Ok(rows
        .into_iter()
        .map(|row| Unborn { key: row.keyed.key, generation: row.generation })
        .collect())
}

/// Steps of the golden ratio leave no arc of the circle unvisited for long.
pub(super) fn turn(queue: Queue, area: Rect, seq: u64, limit: usize) -> Turn {
    Turn { queue, area, start: seq.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 1, limit }
}

/// The unread mail of as many of the first rows as fit, which is at least one.
fn read_mailboxes(tx: &mut dyn Tx, rows: &[KeyRow]) -> Result<Vec<Vec<Mail>>> {
    let (mut mailboxes, mut size_bytes) = (Vec::new(), 0);
    while mailboxes.len() < rows.len() && size_bytes < MAX_MAIL_BYTES {
        let (mut regions, mut letters) = (Vec::new(), 0);
        for row in &rows[mailboxes.len()..] {
            let mailbox = Table::Mail.majors(row.number..=row.number);
            regions.push(mailbox.minors(row.keyed.mail_seq + 1..=NEVER));
            letters += row.unread().min(MAX_LETTERS as u64);
            if letters >= LETTERS_PER_READ {
                break;
            }
        }
        for records in tx.scan_each(&regions, MAX_LETTERS)? {
            if size_bytes < MAX_MAIL_BYTES {
                size_bytes += records.iter().map(|record| record.blob.len()).sum::<usize>();
                let row = &rows[mailboxes.len()];
                mailboxes.push(letters_of(tx, row, &records).map_err(|error| error.of(row.key()))?);
            }
        }
    }
    Ok(mailboxes)
}

/// Fails if a letter is missing, as its entity would read none after it.
fn letters_of(tx: &mut dyn Tx, row: &KeyRow, records: &[Record]) -> Result<Vec<Mail>> {
    let mut seqs = records.iter().map(|record| record.place.minor);
    let mut expected = (row.keyed.mail_seq + 1..=row.posted).take(MAX_LETTERS);
    if let Some(gap) = expected.find(|seq| seqs.next() != Some(*seq)) {
        // A release may have deleted it since the key's row was read.
        let now = tx.keys(&[row.key()], Lock::None)?.pop();
        if now.is_some_and(|now| now.keyed.mail_seq < gap) {
            return Err(Table::Mail.at(row.number, gap).missing());
        }
    }
    records.iter().map(Record::read).collect()
}

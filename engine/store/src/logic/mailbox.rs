//! The letters that an answer takes from some mailboxes. What does not fit waits for a later one.

use std::{collections::BTreeMap, ops::RangeInclusive};

use gamegrid_contract::append::LETTERS_PER_TICK;
use gamegrid_world::{EntityId, journal::Mail};

use super::queues::MAX_MAILBOXES;
use crate::{
    error::Result,
    rows::KeyRow,
    table::{Record, Region, Table},
    tx::{Lock, NO_LIMIT, Read, Tx},
};

/// The most letters in a row of one key in one answer: enough for the ticks until the next.
pub const MAX_LETTERS: usize = 4 * LETTERS_PER_TICK;
/// The most stored bytes of mail among the arrivals of an answer, and again in its mail.
const MAX_MAIL_BYTES: u64 = 4 << 20;

/// The letters to read, for each of the first of some keys.
pub(super) struct Selection(Vec<Vec<Region>>);

impl Selection {
    /// `read` says how far some entities have read ahead of their rows. Only those get more than a
    /// tick's letters, since they then get none of them twice.
    pub fn new(rows: &[KeyRow], read: &[(EntityId, u64)]) -> Self {
        let read = BTreeMap::from_iter(read.iter().copied());
        let (mut mailboxes, mut room_bytes) = (Vec::new(), MAX_MAIL_BYTES);
        for row in rows.iter().take(MAX_MAILBOXES) {
            let (after, most) = match read.get(&row.id) {
                Some(&seq) => (seq.max(row.keyed.mail_seq), MAX_LETTERS),
                None => (row.keyed.mail_seq, LETTERS_PER_TICK),
            };
            let wanted = row.posted.saturating_sub(after).min(most as u64);
            let count = wanted.min(room_bytes / row.largest_letter_bytes());
            if count == 0 && wanted > 0 {
                break;
            }
            room_bytes -= count * row.largest_letter_bytes();
            let last = after + count;
            let early = row.login_letters().filter(|seq| *seq > last).map(|seq| seq..=seq);
            let region = |seqs: RangeInclusive<u64>| {
                Table::Mail.majors(row.number..=row.number).minors(seqs)
            };
            let seqs = [after + 1..=last].into_iter().chain(early).filter(|it| !it.is_empty());
            mailboxes.push(seqs.map(region).collect());
        }
        Self(mailboxes)
    }

    /// What [`read`](Self::read) takes, if the rows are not locked.
    pub fn reads(&self, rows: &[KeyRow]) -> Vec<Read> {
        let letters = self.0.iter().flatten().map(|region| Read::Scan(region.clone(), NO_LIMIT));
        let keys = rows.iter().zip(&self.0).filter(|(_, regions)| !regions.is_empty());
        letters.chain(keys.map(|(row, _)| Read::Key(row.key().clone(), Lock::None))).collect()
    }

    pub fn read(&self, tx: &mut dyn Tx, rows: &[KeyRow]) -> Result<Vec<Vec<Mail>>> {
        let mut found = tx.scan_each(&self.0.concat(), NO_LIMIT)?.into_iter();
        let mailbox = |(row, regions): (&KeyRow, &Vec<Region>)| {
            let records: Vec<_> = found.by_ref().take(regions.len()).flatten().collect();
            letters_of(tx, row, regions, &records).map_err(|error| error.of(row.key()))
        };
        rows.iter().zip(&self.0).map(mailbox).collect()
    }
}

/// Fails if a letter is missing, as its entity would read none after it.
fn letters_of(
    tx: &mut dyn Tx,
    row: &KeyRow,
    regions: &[Region],
    records: &[Record],
) -> Result<Vec<Mail>> {
    let mut seqs = records.iter().map(|record| record.place.minor);
    let mut expected = regions.iter().flat_map(|region| region.minors.clone());
    if let Some(gap) = expected.find(|seq| seqs.next() != Some(*seq)) {
        // A release may have deleted it since the key's row was read.
        let now = tx.keys(&[row.key()], Lock::None)?.pop();
        if now.is_some_and(|now| now.number == row.number && now.keyed.mail_seq < gap) {
            return Err(Table::Mail.at(row.number, gap).missing());
        }
    }
    records.iter().map(Record::read).collect()
}

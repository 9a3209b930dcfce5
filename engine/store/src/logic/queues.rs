//! The queues in which keys wait for a zone, and each zone's way through them.
//!
//! A key is *stamped* with the world's next serial as it joins a queue. That happens under the
//! world's lock, so stamps become visible in order, and a zone that has seen all of its keys up to
//! one need never look before it again. A search thus costs nothing for the keys that wait further
//! back, nor for those that have gone, which PostgreSQL keeps in the index while a snapshot is held.
//!
//! Each queue has two [lanes](Lane), so that no player waits behind mail.

use std::collections::BTreeMap;

use gamegrid_contract::append::{Append, Areas, Cursor, Cursors};
use gamegrid_world::{EntityId, Key, Pos, Rect};

use crate::{
    error::Result,
    rows::{KeyRow, Lane, Queue, World, Zone},
    tx::{EVERYWHERE, Lock, Read, Turn, Tx},
};

/// The most arrivals of keys in one answer.
pub const MAX_ARRIVALS: usize = 256;
/// The most keys to create in one answer.
pub const MAX_UNBORN: usize = 256;
/// The most keys with mail in one answer.
pub const MAX_MAILBOXES: usize = 1_024;
/// A mailbox with this many unread letters is full. It still takes every letter, and zones slow
/// down whoever keeps posting to it.
pub const MAILBOX_CAPACITY: u64 = 16_384;
/// Further mailboxes count as full once there is room in the list.
const MAX_FULL_MAILBOXES: usize = 256;
/// Each key that mail brings into the world leaves outputs. While release is behind, only so many
/// arrive or are created for one append.
const MAX_BULK_WHILE_BEHIND: usize = 16;

/// Where one append looks for keys.
#[derive(Clone, Copy)]
pub(super) struct Search {
    pub areas: Areas,
    pub cursors: Cursors,
}

impl Search {
    pub fn new(world: &World, zone: &Zone, append: &Append) -> Self {
        let (geometry, rect) = (world.geometry, zone.placement.span.rect);
        let areas = Areas {
            own: geometry.catchment(rect),
            near: geometry.catchment(rect.grown(geometry.address_slack.saturating_mul(2))),
            has_passengers: world.has_passengers,
        };
        Self { areas, cursors: append.cursors }
    }

    /// What [`new`](Self::new) gave for the last append, and so most likely will for this one.
    pub fn echoed(append: &Append) -> Option<Self> {
        Some(Self { areas: append.cursors.areas?, cursors: append.cursors })
    }

    /// What the arrivals take.
    pub fn reads(self) -> impl Iterator<Item = Read> {
        let due = Lane::BOTH.map(|lane| self.due(lane));
        let aboard = self.unclaimed().map(|turn| Read::Queued(turn, Lock::None));
        let locked = due.map(|turn| Read::Queued(turn, Lock::Skip));
        locked.into_iter().chain(due.map(Read::Belongings)).chain(aboard)
    }

    pub fn due(&self, lane: Lane) -> Turn {
        let (from, limit) = (self.cursors.due[lane as usize], self.limit(lane, MAX_ARRIVALS));
        Turn::of_lane(Queue::Due, lane, self.areas.own, from, limit)
    }

    /// The first key that is still due, unless nothing has been stamped since there was none.
    pub fn first_due(&self, lane: Lane, world: &World) -> Option<Turn> {
        let may_have_one = self.cursors.due[lane as usize] <= world.serial;
        may_have_one.then(|| Turn { limit: 1, ..self.due(lane) })
    }

    pub fn mailboxes(&self) -> [Turn; 2] {
        let cursor = |lane| self.cursors.mailboxes[lane as usize];
        let (queue, area) = (Queue::LiveWithMail, self.areas.near);
        Lane::BOTH.map(|lane| next_page(queue, lane, area, cursor(lane), MAX_MAILBOXES))
    }

    pub fn unborn(&self) -> [Turn; 2] {
        Lane::BOTH.map(|lane| {
            let (cursor, limit) =
                (self.cursors.unborn[lane as usize], self.limit(lane, MAX_UNBORN));
            next_page(Queue::Unborn, lane, EVERYWHERE, cursor, limit)
        })
    }

    /// The passengers that wait, anywhere.
    pub fn passengers(&self) -> Option<Turn> {
        let (queue, cursor) = (Queue::DueAboard, self.cursors.passengers);
        let turn = next_page(queue, Lane::Urgent, EVERYWHERE, cursor, MAX_ARRIVALS);
        self.areas.has_passengers.then_some(turn)
    }

    /// Those of them that left the world in the zone, oldest first.
    pub fn unclaimed(&self) -> Option<Turn> {
        let (queue, from) = (Queue::DueAboard, self.cursors.passengers.first);
        let turn = Turn::of_lane(queue, Lane::Urgent, self.areas.own, from, MAX_ARRIVALS);
        self.areas.has_passengers.then_some(turn)
    }

    fn limit(&self, lane: Lane, usual: usize) -> usize {
        if lane == Lane::Bulk && self.cursors.is_behind { MAX_BULK_WHILE_BEHIND } else { usual }
    }
}

/// What some turns found, of which an answer may serve only the first.
#[derive(Default)]
pub(super) struct Page {
    pub rows: Vec<KeyRow>,
    /// For each turn: how many of the rows it found, and whether there may be more.
    turns: Vec<(usize, bool)>,
}

impl Page {
    pub fn read(tx: &mut dyn Tx, turns: &[Turn]) -> Result<Self> {
        let mut page = Self::default();
        for &turn in turns {
            let rows = tx.queued(turn, Lock::None)?;
            page.turns.push((rows.len(), rows.len() == turn.limit));
            page.rows.extend(rows);
        }
        Ok(page)
    }

    /// Moves each turn's cursor past what was served. `world` was read before the page.
    pub fn advance(&self, cursors: &mut [Cursor], mut served: usize, world: &World) {
        let mut rest = &self.rows[..];
        for (cursor, &(count, has_more)) in cursors.iter_mut().zip(&self.turns) {
            let rows;
            (rows, rest) = rest.split_at(count);
            if cursor.next == 0 {
                (cursor.first, cursor.lap_end) = (first_stamp(rows, world), world.serial);
            }
            let after_last = rows.last().filter(|_| has_more).map(|last| last.stamp + 1);
            let next = rows.get(served).map(|row| row.stamp).or(after_last);
            cursor.next = next.filter(|next| *next <= cursor.lap_end).unwrap_or(0);
            served = served.saturating_sub(count);
        }
    }
}

/// The stamp before which nothing waits, or ever will. `world` was read before the rows.
pub(super) fn first_stamp(rows: &[KeyRow], world: &World) -> u64 {
    rows.first().map_or(u64::MAX, |row| row.stamp).min(world.serial + 1)
}

fn next_page(queue: Queue, lane: Lane, area: Rect, cursor: Cursor, limit: usize) -> Turn {
    Turn::of_lane(queue, lane, area, cursor.first.max(cursor.next), limit)
}

/// How the keys of one transaction stood when they were read.
#[derive(Default)]
pub(super) struct Before {
    unread_letters: u64,
    waiting: BTreeMap<EntityId, (Queue, Lane, Pos)>,
}

impl Before {
    pub fn note(&mut self, row: &KeyRow) {
        self.unread_letters += row.unread();
        self.waiting.extend(waits(row).map(|waits| (row.id, waits)));
    }

    /// A key that is still due or unborn keeps its turn. One with mail goes to the end each time,
    /// as a mailbox that never empties would hold back every cursor.
    pub fn stamp(&self, world: &mut World, row: &mut KeyRow) {
        let Some(now @ (queue, ..)) = waits(row) else { return };
        if queue == Queue::LiveWithMail || self.waiting.get(&row.id) != Some(&now) {
            row.stamp = world.next_serial();
        }
    }

    /// Takes all of the transaction's keys, as it leaves them.
    pub fn count_mail(&self, world: &mut World, rows: &BTreeMap<Key, Option<KeyRow>>) {
        let unread: u64 = rows.values().flatten().map(KeyRow::unread).sum();
        world.unread_letters = (world.unread_letters + unread).saturating_sub(self.unread_letters);
        let full = &mut world.full_mailboxes;
        for (key, row) in rows {
            let is_full = row.as_ref().is_some_and(|row| row.unread() >= MAILBOX_CAPACITY);
            if !is_full && full.is_empty() {
                continue;
            }
            let id = row.as_ref().map_or_else(|| key.id(), |row| row.id);
            match full.binary_search(&id) {
                Ok(index) if !is_full => drop(full.remove(index)),
                Err(index) if is_full && full.len() < MAX_FULL_MAILBOXES => full.insert(index, id),
                _ => {}
            }
        }
    }
}

fn waits(row: &KeyRow) -> Option<(Queue, Lane, Pos)> {
    let queue = row.queue().filter(|queue| *queue != Queue::LiveWithoutMail)?;
    Some((queue, row.lane(), row.place()))
}

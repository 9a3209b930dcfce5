//! What operators have published, on its way to one client.
//!
//! It belongs to no tick and is in no log, so it waits here. The bookmark has the serial of the last
//! one, so that a client that changes gateways does not get it from both.

use std::collections::VecDeque;

use gamegrid_contract::control::Announcement;
use gamegrid_proto::client::v1;

use super::size;

pub type Serial = (u64, u64);

#[derive(Debug, Default)]
pub struct Announcements {
    /// Of the last that the client was given.
    pub last: Serial,
    waiting: VecDeque<Announcement>,
    bytes: usize,
}

impl Announcements {
    /// Returns whether older ones had to go, to stay within `max_bytes`.
    pub fn push(&mut self, announcement: &Announcement, max_bytes: usize) -> bool {
        self.bytes += size(&announcement.topic, &announcement.payload);
        self.waiting.push_back(announcement.clone());
        let overflows = self.bytes > max_bytes;
        while self.bytes > max_bytes {
            self.pop();
        }
        overflows
    }

    /// Adds them to `out`. If all have fitted, it returns the budget that is left.
    pub fn take(&mut self, mut budget: usize, out: &mut Vec<v1::Publication>) -> Option<usize> {
        while let Some(Announcement { serial, topic, payload }) = self.pop() {
            if self.last < serial {
                self.last = serial;
                let left = budget.checked_sub(size(&topic, &payload));
                out.push(v1::Publication { topic, payload, retained: false });
                budget = left?;
            }
        }
        Some(budget)
    }

    fn pop(&mut self) -> Option<Announcement> {
        let first = self.waiting.pop_front()?;
        self.bytes -= size(&first.topic, &first.payload);
        Some(first)
    }
}

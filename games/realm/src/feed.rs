//! The latest lines of a speaker, as a part of a view.
//!
//! A client gets only the newest value of a part, and gets it again whenever the entity comes back
//! into view. So a feed keeps each line for a while, and numbers it: a client misses none, and can
//! tell which it has shown.

use gamegrid::Tick;
use serde::{Deserialize, Serialize};

use crate::{SECOND, wire::Line};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Feed {
    /// Oldest first.
    pub lines: Vec<Line>,
    count: u32,
}

const LINE_TICKS: Tick = 6 * SECOND;
/// Older lines make way.
const MAX_LINES: usize = 8;

impl Feed {
    pub fn push(&mut self, text: String, now: Tick) {
        self.count = self.count.wrapping_add(1);
        if self.lines.len() == MAX_LINES {
            self.lines.remove(0);
        }
        self.lines.push(Line { number: self.count, text, fades_at: now + LINE_TICKS });
    }

    pub fn expire(&mut self, now: Tick) {
        self.lines.retain(|line| now < line.fades_at);
    }

    pub fn next_expiry(&self) -> Option<Tick> {
        self.lines.first().map(|line| line.fades_at)
    }
}

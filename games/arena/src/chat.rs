//! What a player says, and what the game answers.

use std::sync::Arc;

use gamegrid::{Audience, Tick, View};
use serde::{Deserialize, Serialize};

use crate::wire::{Line, NOTICE, Notice, Reason, SPEECH};

/// A client gets only the newest value of a part, so each line stays until it fades. Lines are
/// numbered, as a client gets them again whenever the speaker comes back into view.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Chat {
    /// Oldest first.
    lines: Vec<Line>,
    notice: Option<Notice>,
    count: u32,
}

const LINE_TICKS: Tick = 100;
/// A line is refused while this many have not faded.
const MAX_LINES: usize = 12;
const EARSHOT: u32 = 2_000;

impl Chat {
    pub fn say(&mut self, text: Arc<str>, now: Tick) {
        if self.lines.len() >= MAX_LINES {
            return self.notify(Reason::TooFast { unsaid: text }, now);
        }
        self.count = self.count.wrapping_add(1);
        self.lines.push(Line { number: self.count, text, fades_at: now + LINE_TICKS });
    }

    pub fn notify(&mut self, reason: Reason, now: Tick) {
        self.count = self.count.wrapping_add(1);
        self.notice = Some(Notice { number: self.count, reason, fades_at: now + LINE_TICKS });
    }

    pub fn expire(&mut self, now: Tick) {
        self.lines.retain(|line| now < line.fades_at);
        self.notice.take_if(|notice| notice.fades_at <= now);
    }

    pub fn next_expiry(&self) -> Option<Tick> {
        let line = self.lines.first().map(|line| line.fades_at);
        line.into_iter().chain(self.notice.as_ref().map(|notice| notice.fades_at)).min()
    }

    pub fn view(&self, out: &mut View) {
        if !self.lines.is_empty() {
            out.put(SPEECH, Audience::Within(EARSHOT), &self.lines);
        }
        if let Some(notice) = &self.notice {
            out.put(NOTICE, Audience::Owner, notice);
        }
    }
}

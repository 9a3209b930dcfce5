//! What steps log and count. It is no part of the world's hash, so a new log line changes no past.

use std::collections::BTreeMap;

use crate::{EntityId, Game, Key, Tick, entity::Entity};

/// How much a [log line](crate::Ctx::log) matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Level {
    /// Shown only if the operator asks for it.
    Debug,
    /// The usual course of things.
    Info,
    /// Something to look into.
    Warn,
    /// Something has gone wrong.
    Error,
}

/// What an entity [logged](crate::Ctx::log).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LogLine {
    /// When.
    pub tick: Tick,
    /// The entity.
    pub entity: EntityId,
    /// Its key, if it has one.
    pub key: Option<Key>,
    /// How much it matters.
    pub level: Level,
    /// The game's text.
    pub text: String,
}

/// One call of `log` or `count`.
#[derive(Clone, Debug)]
pub enum Note {
    Line(Level, String),
    Count(Series, u64),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Series {
    pub name: &'static str,
    /// In the order of their names.
    pub labels: Vec<(&'static str, String)>,
}

/// The notes of some committed steps.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Telemetry {
    pub lines: Vec<LogLine>,
    pub counts: BTreeMap<Series, u64>,
}

impl Telemetry {
    /// Takes in the notes of the step of `entity` in `tick`.
    pub fn add<G: Game>(&mut self, tick: Tick, entity: &Entity<G>, notes: &[Note]) {
        for note in notes.iter().cloned() {
            match note {
                Note::Line(level, text) => {
                    let key = entity.keyed.as_ref().map(|keyed| keyed.key.clone());
                    self.lines.push(LogLine { tick, entity: entity.id, key, level, text });
                }
                Note::Count(series, count) => self.count(series, count),
            }
        }
    }

    pub fn append(&mut self, Self { mut lines, counts }: Self) {
        self.lines.append(&mut lines);
        counts.into_iter().for_each(|(series, count)| self.count(series, count));
    }

    fn count(&mut self, series: Series, count: u64) {
        let total = self.counts.entry(series).or_default();
        *total = total.saturating_add(count);
    }
}

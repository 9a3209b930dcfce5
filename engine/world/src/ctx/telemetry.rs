use std::fmt::Display;

use super::{Ctx, MAX_ACTIONS};
use crate::{
    Game, Level,
    login::shortened,
    telemetry::{Note, Series},
};

const MAX_LINE_BYTES: usize = 4_096;
const MAX_LABELS: usize = 4;
const MAX_LABEL_BYTES: usize = 64;

/// Logs and metrics. They leave once the tick is committed and stored, and so never for a step that
/// is rolled back, replayed or verified. They change nothing in the world.
impl<G: Game> Ctx<'_, G> {
    /// Writes a line to the node's log, under the target `game`, with the tick, the entity and its
    /// key. It is cut to 4 KiB.
    #[track_caller]
    pub fn log(&mut self, level: Level, text: impl Display) {
        self.note(Note::Line(level, shortened(text.to_string(), MAX_LINE_BYTES)));
    }

    /// Adds to the Prometheus counter `game_NAME_total`, with up to 4 labels.
    ///
    /// A label's value is cut to 64 bytes. Once a node has 100 series of one counter, it counts
    /// further ones with `other` for every value.
    ///
    /// # Panics
    /// Unless the names are made of `a` to `z`, digits and `_`, and start with a letter. No two labels
    /// may have one name, and none may be `zone_node`.
    #[track_caller]
    pub fn count(&mut self, name: &'static str, labels: &[(&'static str, &str)], by: u64) {
        assert!(labels.len() <= MAX_LABELS, "a counter has at most {MAX_LABELS} labels");
        for name in labels.iter().map(|(label, _)| *label).chain([name]) {
            assert!(is_name(name), "{name:?} cannot name a counter or a label");
        }
        let label = |&(name, value): &(_, &str)| (name, shortened(value.into(), MAX_LABEL_BYTES));
        let mut labels: Vec<_> = labels.iter().map(label).collect();
        labels.sort_unstable();
        assert!(labels.is_sorted_by(|a, b| a.0 < b.0), "two labels of {name:?} have one name");
        self.note(Note::Count(Series { name, labels }, by));
    }

    /// Notes are no actions, so adding one changes no spawn's id.
    #[track_caller]
    fn note(&mut self, note: Note) {
        let notes = &mut self.effects.get_or_insert_default().notes;
        assert!(notes.len() < MAX_ACTIONS as usize, "a step may log and count {MAX_ACTIONS} times");
        notes.push(note);
    }
}

fn is_name(name: &str) -> bool {
    let is_plain = |byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_');
    name.starts_with(|first: char| first.is_ascii_lowercase())
        && name.bytes().all(is_plain)
        && name != "zone_node"
}

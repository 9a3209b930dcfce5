//! A new zone's vote on the [update](gamegrid_contract::update) that gave it to this build.

use std::collections::BTreeMap;

use bytes::Bytes;
use gamegrid_contract::{
    decode,
    layout::{Vote, ZoneId},
};
use gamegrid_world::{Game, Stored, dropped::DroppedFields, step::Model};

use crate::frame::{Entry, WireFrame};

#[derive(Default)]
pub struct Trial {
    /// The latest frame of each old zone, or why it cannot be read. A revision may yet mend that.
    frames: BTreeMap<ZoneId, Result<Bytes, String>>,
    pub vote: Option<Vote>,
}

impl Trial {
    pub fn note_frame(&mut self, from: ZoneId, read: Result<Bytes, String>) {
        self.frames.insert(from, read);
    }

    pub fn has_unreadable_frame(&self) -> bool {
        self.frames.values().any(Result::is_err)
    }

    /// Call it once the frames are final. The error says what this build would lose of them.
    pub fn judge<G: Game>(&mut self, model: &Model<G>, change: u64) -> Result<(), String> {
        let mut frames = std::mem::take(&mut self.frames).into_values();
        let verdict = frames.try_for_each(|frame| check_fields(model, &frame?));
        self.vote =
            Some(if verdict.is_ok() { Vote::Accept { change } } else { Vote::Reject { change } });
        verdict
    }
}

/// A value of an earlier version is the business of the game's own upgrade.
fn check_fields<G: Game>(model: &Model<G>, frame: &[u8]) -> Result<(), String> {
    let WireFrame { entries, messages } = decode(frame).map_err(|error| error.to_string())?;
    let is_current = |value: &Stored| value.version() == model.rules().version;
    let (mut states, mut msgs) = (DroppedFields::default(), DroppedFields::default());
    let records = entries.iter().filter_map(|(_, entry)| match entry {
        Entry::Whole(record) => Some(record),
        _ => None,
    });
    for record in records.clone().filter(|it| is_current(&it.state)) {
        states.scan::<G::State>("state", &record.id, &record.state);
    }
    let waiting = records.flat_map(|record| &record.messages);
    for message in messages.iter().chain(waiting).filter(|it| is_current(&it.msg)) {
        msgs.scan::<G::Msg>("msg", &message.head.from, &message.msg);
    }
    let dropped = states.found().chain(msgs.found()).next();
    dropped.map_or(Ok(()), |it| Err(format!("it would drop `{}` of entity {}", it.path, it.owner)))
}

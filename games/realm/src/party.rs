//! A group with a name. Its members share a chat and a dungeon, and see through their stealth.

use std::collections::BTreeMap;

use gamegrid::{Event, Key, Pos};
use serde::{Deserialize, Serialize};

use crate::{Ctx, Msg};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Party {
    members: BTreeMap<Key, Member>,
}

/// What a party knows of a player.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "StoredMember")]
pub struct Member {
    pub name: String,
    /// Who it is and where it was, once it has reported.
    pub report: Option<(Key, Pos)>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum StoredMember {
    Whole {
        name: String,
        report: Option<(Key, Pos)>,
    },
    /// Version 1 of the game stored only this.
    Name(String),
}

impl From<StoredMember> for Member {
    fn from(stored: StoredMember) -> Self {
        match stored {
            StoredMember::Whole { name, report } => Self { name, report },
            StoredMember::Name(name) => Self { name, report: None },
        }
    }
}

impl Party {
    /// Further players are refused.
    pub const MAX_MEMBERS: usize = 5;

    pub(crate) fn step(&mut self, events: &[Event<Msg>], cx: &mut Ctx<'_>) {
        let mut changed = false;
        for event in events {
            let Event::Mail { from: Some(from), msg, .. } = event else { continue };
            match msg {
                Msg::Join { .. } if self.members.len() >= Self::MAX_MEMBERS => {
                    cx.post(from, Msg::Refused);
                }
                Msg::Join { name } => {
                    self.members.insert(from.clone(), Member { name: name.clone(), report: None });
                    changed = true;
                }
                Msg::Report(member) if self.members.contains_key(from) => {
                    self.members.insert(from.clone(), member.clone());
                    changed = true;
                }
                Msg::Leave => changed |= self.members.remove(from).is_some(),
                _ => {}
            }
        }
        if changed {
            for member in self.members.keys() {
                cx.post(member, Msg::Roster(self.members.values().cloned().collect()));
            }
        }
        if self.members.is_empty() { cx.despawn() } else { cx.sleep() }
    }
}

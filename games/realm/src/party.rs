//! A group with a name. Its members share a chat and a dungeon, and see through their stealth.

use std::collections::BTreeMap;

use gamegrid::{Event, Key};
use serde::{Deserialize, Serialize};

use crate::{Ctx, Msg};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Party {
    /// With their names.
    members: BTreeMap<Key, String>,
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
                    self.members.insert(from.clone(), name.clone());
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

use gamegrid::{Ctx, Event, Key, Pos};
use serde::{Deserialize, Serialize};

use crate::{Arena, Msg};

pub(crate) const KEY: &str = "arena/beacon";
/// Nobody else is on this layer, so nobody sees it.
pub(crate) const HOME: Pos = Pos::new(0, 0).on_layer(1);

/// Knows who is playing, for players who find themselves alone. There is one, which the first mail
/// to its key creates.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Beacon {
    /// Players who are logged in. Whoever fell last comes first, as that is where the fighting is.
    #[serde(default)]
    players: Vec<Key>,
}

/// Any one of them will do, so it need not know them all.
const MAX_PLAYERS: usize = 128;

impl Beacon {
    pub(crate) fn post(msg: Msg, cx: &mut Ctx<'_, Arena>) {
        cx.post(&Key::new(KEY).expect("the key is short and plain"), msg);
    }

    pub(crate) fn step(&mut self, events: &[Event<Msg>], cx: &mut Ctx<'_, Arena>) {
        for event in events {
            let Event::Mail { msg, from: Some(from), .. } = event else { continue };
            match msg {
                Msg::Here if !self.players.contains(from) => self.players.push(from.clone()),
                Msg::Fell => {
                    self.players.retain(|player| player != from);
                    self.players.insert(0, from.clone());
                }
                Msg::Gone { seeker } => {
                    self.players.retain(|player| player != from);
                    seeker.iter().for_each(|seeker| self.guide(seeker, cx));
                }
                Msg::Seek => self.guide(from, cx),
                _ => {}
            }
            self.players.truncate(MAX_PLAYERS);
        }
        cx.sleep();
    }

    /// Only a player knows where it is now, so the beacon passes the question on.
    fn guide(&self, seeker: &Key, cx: &mut Ctx<'_, Arena>) {
        match self.players.iter().find(|player| *player != seeker) {
            Some(player) => cx.post(player, Msg::Sought(seeker.clone())),
            None => cx.post(seeker, Msg::Nobody),
        }
    }
}

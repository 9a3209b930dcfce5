use gamegrid::{Ctx, Event, Key, Pos};
use serde::{Deserialize, Serialize};

use crate::{Arena, Msg};

pub(crate) const KEY: &str = "arena/beacon";
/// Nobody else is on this layer, so nobody sees it.
pub(crate) const HOME: Pos = Pos::new(0, 0).on_layer(1);

/// Knows where the fighting is, for players who find themselves alone. There is one, which the
/// first mail to its key creates.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Beacon {
    last_fight: Option<Pos>,
}

impl Beacon {
    pub(crate) fn post(msg: Msg, cx: &mut Ctx<'_, Arena>) {
        cx.post(&Key::new(KEY).expect("the key is short and plain"), msg);
    }

    pub(crate) fn step(&mut self, events: &[Event<Msg>], cx: &mut Ctx<'_, Arena>) {
        for event in events {
            match (event, self.last_fight) {
                (Event::Mail { msg: Msg::Fight(pos), .. }, _) => self.last_fight = Some(*pos),
                (Event::Mail { msg: Msg::Seek, from: Some(player), .. }, Some(pos)) => {
                    cx.post(player, Msg::Fight(pos));
                }
                _ => {}
            }
        }
        cx.sleep();
    }
}

//! Raises the boss by the wall clock.

use gamegrid::Event;
use serde::{Deserialize, Serialize};

use crate::{Books, Breed, Ctx, Deed, Monster, Msg, State, values, wire::Chat};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Lair {
    wound: bool,
    risen: bool,
}

impl Lair {
    /// A boss that is dead rises at the next multiple of this.
    pub const PERIOD_MS: u64 = 30_000;

    pub(crate) fn step(&mut self, events: &[Event<Msg>], cx: &mut Ctx<'_>) {
        if !std::mem::replace(&mut self.wound, true) {
            Self::wind(cx.unix_ms(), cx);
        }
        for event in events {
            match event {
                Event::Mail { msg: Msg::Toll, unix_ms, .. } => {
                    Self::wind(*unix_ms, cx);
                    self.rise(cx);
                }
                Event::Admin { text, .. } if text == "rise" => self.rise(cx),
                Event::Mail { msg: Msg::Slain, .. } => {
                    self.risen = false;
                    Chat::announce("The dragon is slain.", cx);
                    values::begin_feast(cx);
                }
                _ => {}
            }
        }
        cx.sleep();
    }

    fn wind(now_ms: u64, cx: &mut Ctx<'_>) {
        if let Some(me) = cx.key() {
            cx.post_at(me, (now_ms + 1).next_multiple_of(Self::PERIOD_MS), Msg::Toll);
        }
    }

    fn rise(&mut self, cx: &mut Ctx<'_>) {
        if !std::mem::replace(&mut self.risen, true) {
            let dragon = Monster::new(Breed::Dragon, cx.pos(), cx.key().cloned());
            cx.spawn(cx.pos(), State::Monster(dragon));
            Chat::announce("The dragon has risen.", cx);
            Books::of(Deed::BossRisen).file(cx);
        }
    }
}

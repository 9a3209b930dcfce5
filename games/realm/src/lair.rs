//! Raises the boss by the wall clock.

use gamegrid::Event;
use serde::{Deserialize, Serialize};

use crate::{Books, Breed, Ctx, Deed, Monster, Msg, State, wire::Chat};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Lair {
    wound: bool,
    risen: bool,
}

impl Lair {
    /// A boss that is dead rises at the next multiple of this.
    pub const PERIOD_MS: u64 = 30_000;

    pub(crate) fn step(&mut self, events: &[Event<Msg>], cx: &mut Ctx<'_>) {
        let Some(me) = cx.key() else { return };
        // A step has no clock, but every letter has a postmark.
        if !std::mem::replace(&mut self.wound, true) {
            cx.post(me, Msg::Wind);
        }
        for event in events {
            match event {
                Event::Mail { msg: msg @ (Msg::Wind | Msg::Toll), unix_ms, .. } => {
                    cx.post_at(me, (unix_ms + 1).next_multiple_of(Self::PERIOD_MS), Msg::Toll);
                    if *msg == Msg::Toll {
                        self.rise(cx);
                    }
                }
                Event::Admin { text, .. } if text == "rise" => self.rise(cx),
                Event::Mail { msg: Msg::Slain, .. } => {
                    self.risen = false;
                    Chat::announce("The dragon is slain.", cx);
                }
                _ => {}
            }
        }
        cx.sleep();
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

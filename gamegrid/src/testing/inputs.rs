//! What a zone does with inputs: it holds them for the game's delay, and drops the superseded.

use std::collections::VecDeque;

use gamegrid_world::{
    Game, Input, Tick,
    journal::{Item, Offer},
};
use serde::Serialize;

use super::TestWorld;

/// One login's, which are offered in every tick until the entity is seen to have applied them.
#[derive(Default)]
pub(super) struct Inputs {
    sent: u64,
    waiting: VecDeque<Waiting>,
}

struct Waiting {
    seq: u64,
    kind: u32,
    due: Tick,
    input: Input,
}

/// Inputs. None is ever late.
impl<G: Game> TestWorld<G> {
    /// Sends an input. It applies in the next tick, or [as many ticks
    /// later](crate::Rules::input_delay_ticks) as the rules say, once the player's entity is live.
    #[track_caller]
    pub fn input(&mut self, key: &str, payload: impl Into<Vec<u8>>) {
        self.input_seen_at(key, payload, 0);
    }

    /// Sends an input that [`Input::json`] reads.
    #[track_caller]
    pub fn input_json<T: Serialize + ?Sized>(&mut self, key: &str, value: &T) {
        self.input(key, serde_json::to_vec(value).expect("the input cannot be written as JSON"));
    }

    /// Sends an input whose [`Input::seen_tick`] is `seen`.
    #[track_caller]
    pub fn input_seen_at(&mut self, key: &str, payload: impl Into<Vec<u8>>, seen: Tick) {
        self.send(key, 0, Input::new(payload.into().into(), seen));
    }

    /// Sends an input that supersedes the earlier ones of its `kind` that would apply in the same
    /// tick, back to the last ordinary input. Kind 0 is ordinary.
    #[track_caller]
    pub fn superseding_input(&mut self, key: &str, kind: u32, payload: impl Into<Vec<u8>>) {
        self.send(key, kind, Input::new(payload.into().into(), 0));
    }
}

impl<G: Game> TestWorld<G> {
    /// What is offered in the next tick.
    pub(super) fn due_inputs(&mut self) -> Vec<Offer> {
        let (tick, mut offers) = (self.tick() + 1, Vec::new());
        for (key, login) in self.logins.held.iter_mut().filter(|(_, it)| !it.inputs.is_empty()) {
            let (to, waiting) = (key.id(), &mut login.inputs.waiting);
            let Some(keyed) = self.zone.world.entity(to).and_then(|each| each.keyed.as_deref())
            else {
                continue;
            };
            if keyed.login == login.number {
                waiting.retain(|each| keyed.joined && each.seq > keyed.input_seq);
            }
            let due: Vec<_> = waiting.iter().take_while(|each| each.due <= tick).collect();
            for (index, &&Waiting { seq, kind, ref input, .. }) in due.iter().enumerate() {
                let mut later = due[index..].iter().take_while(|each| each.kind != 0).skip(1);
                let item = match later.any(|each| each.kind == kind) {
                    true => Item::Dropped { login: login.number, seq },
                    false => Item::Input { login: login.number, seq, input: input.clone() },
                };
                offers.push(Offer { to, item });
            }
        }
        offers
    }

    #[track_caller]
    fn send(&mut self, key: &str, kind: u32, input: Input) {
        let due = self.tick() + 1 + Tick::from(self.rules().input_delay_ticks);
        let login = self.login_of(key);
        assert!(!login.is_disconnected, "{key:?} has no connection to send an input on");
        login.inputs.sent += 1;
        login.inputs.waiting.push_back(Waiting { seq: login.inputs.sent, kind, due, input });
    }
}

impl Inputs {
    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty()
    }

    pub fn are_due_by(&self, tick: Tick) -> bool {
        self.waiting.back().is_none_or(|last| last.due <= tick)
    }
}

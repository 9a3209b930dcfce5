//! Inputs and mail, held until the zone owns their entity and they are its next.
//!
//! What is held is journaled when it seems to apply. If a repair makes it miss, it seems to apply
//! again in the next tick. Whatever expires here, the gateway or the store offers again.
//!
//! The game's policies choose only the tick of an input, or a tombstone in its place. So they may
//! go by guesses and by the time of arrival, and the journal still replays exactly.

mod backpressure;
mod bucket;
mod held;
mod mail;
mod perception;

use gamegrid_contract::{
    Micros,
    feed::{InputsCommitted, OFFER_TICKS, PlayerInput},
    layout::GatewayId,
};
use gamegrid_world::{EntityId, Game, Tick, collections::Map, entity::Keyed, step::Model};

use self::{backpressure::Backpressure, held::Held, mail::Mailboxes};
use crate::{Sample, timeline::Timeline};

#[derive(Default)]
pub struct Offers {
    players: Map<EntityId, Held>,
    pub mail: Mailboxes,
    pub backpressure: Backpressure,
}

impl Offers {
    /// Holds an input, or returns how far the player's inputs are committed if it is among them.
    pub fn hold<G: Game>(
        &mut self,
        gateway: GatewayId,
        input: PlayerInput,
        age: Option<Micros>,
        model: &Model<G>,
        timeline: &mut Timeline<G>,
    ) -> Option<InputsCommitted> {
        let PlayerInput { player, login, seq, .. } = input;
        let held = self.players.get(&player).filter(|held| held.login == login);
        // Looking back to the committed tick is slow. If another zone has committed an input that is
        // new to this one, its gateway offers it again.
        if held.is_none_or(|held| seq <= held.highest_seq)
            && let Some(keyed) = keyed_at(timeline, player, timeline.committed())
            && keyed.login == login
            && keyed.input_seq >= seq
        {
            return Some(InputsCommitted { player, login, through: keyed.input_seq });
        }
        let held = self.players.entry(player).or_insert_with(|| Held::new(player, login, gateway));
        if login < held.login {
            return None;
        }
        if login > held.login {
            *held = Held::new(player, login, gateway);
        }
        (held.gateway, held.expires) = (gateway, timeline.head() + OFFER_TICKS);
        if held.insert(input, timeline.head(), model.rules())
            && let Some(micros) = age
            && owned_keyed(timeline, player, timeline.head()).is_some()
        {
            timeline.samples.push(Sample::InputAge { micros });
        }
        None
    }

    /// Lets go of committed inputs, and returns the gateway that offered them.
    pub fn commit(&mut self, committed: InputsCommitted) -> Option<GatewayId> {
        let held =
            self.players.get_mut(&committed.player).filter(|held| held.login == committed.login)?;
        held.forget_through(committed.through);
        Some(held.gateway)
    }

    /// Journals the late inputs that are worth a rollback, as near to their ticks as `sealed` allows.
    pub fn place_late<G: Game>(
        &mut self,
        model: &Model<G>,
        timeline: &mut Timeline<G>,
        sealed: Tick,
    ) {
        for held in self.players.values_mut() {
            held.place_late(model, timeline, sealed);
        }
    }

    /// Journals at the repaired head all that applies there.
    pub fn place<G: Game>(&mut self, timeline: &mut Timeline<G>) {
        let head = timeline.head();
        self.players.retain(|_, held| {
            held.place(timeline);
            held.expires > head
        });
        self.mail.place(timeline);
        self.backpressure.place(timeline);
    }
}

fn keyed_at<G: Game>(timeline: &Timeline<G>, id: EntityId, tick: Tick) -> Option<&Keyed> {
    let history = timeline.history();
    history.at(history.find(id)?, tick)?.outcome.body.whole()?.keyed.as_deref()
}

fn owned_keyed<G: Game>(timeline: &Timeline<G>, id: EntityId, tick: Tick) -> Option<&Keyed> {
    let history = timeline.history();
    history.owned(history.find(id)?, tick)?.keyed.as_deref()
}

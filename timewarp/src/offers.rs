//! Inputs and mail, held until the zone owns their entity and they are its next.
//!
//! What is held is journaled when it seems to apply. If a repair makes it miss, it seems to apply
//! again in the next tick. Whatever expires here, the gateway or the store offers again.

use gamegrid_contract::{
    feed::{InputsCommitted, MAX_HELD_INPUTS, OFFER_TICKS, PlayerInput},
    layout::MemberId,
};
use gamegrid_world::{
    EntityId, Game, Tick,
    collections::Map,
    entity::Keyed,
    journal::{Item, Mail, Offer},
};

use crate::timeline::Timeline;

#[derive(Default)]
pub struct Offers {
    players: Map<EntityId, Held>,
    /// From the store's last answer.
    pub mail: Vec<(EntityId, Vec<Mail>)>,
}

struct Held {
    gateway: MemberId,
    login: u64,
    expires: Tick,
    /// In the order of `seq`. The `tick` of one that has been journaled is 0.
    inputs: Vec<PlayerInput>,
}

impl Offers {
    /// Holds an input, or returns how far the player's inputs are committed if it is among them.
    pub fn hold<G: Game>(
        &mut self,
        gateway: MemberId,
        mut input: PlayerInput,
        timeline: &Timeline<G>,
    ) -> Option<InputsCommitted> {
        let PlayerInput { player, login, seq, .. } = input;
        if let Some(keyed) = keyed_at(timeline, player, timeline.committed())
            && keyed.login == login
            && keyed.input_seq >= seq
        {
            return Some(InputsCommitted { player, login, through: keyed.input_seq });
        }
        let held = self.players.entry(player).or_insert(Held {
            gateway,
            login,
            expires: 0,
            inputs: Vec::new(),
        });
        if login < held.login {
            return None;
        }
        if login > held.login {
            held.inputs.clear();
        }
        (held.gateway, held.login, held.expires) = (gateway, login, timeline.head() + OFFER_TICKS);
        if let Err(index) = held.inputs.binary_search_by_key(&seq, |each| each.seq) {
            input.tick = input.tick.min(timeline.head() + OFFER_TICKS / 2);
            held.inputs.insert(index, input);
            held.inputs.truncate(MAX_HELD_INPUTS);
        }
        None
    }

    /// Lets go of committed inputs, and returns the gateway that offered them.
    pub fn commit(&mut self, committed: InputsCommitted) -> Option<MemberId> {
        let held =
            self.players.get_mut(&committed.player).filter(|held| held.login == committed.login)?;
        held.inputs.retain(|input| input.seq > committed.through);
        Some(held.gateway)
    }

    /// Journals inputs that are meant for executed ticks, as near to those as `sealed` allows.
    pub fn place_late<G: Game>(&mut self, timeline: &mut Timeline<G>, sealed: Tick) {
        let head = timeline.head();
        for (&player, held) in &mut self.players {
            // Where the input before went: it shows in the history only after the repair.
            let mut previous: Option<(Tick, u64)> = None;
            for input in held.inputs.iter_mut().filter(|input| (1..head).contains(&input.tick)) {
                let follows =
                    previous.filter(|&(_, seq)| seq + 1 == input.seq).map(|(tick, _)| tick);
                let fits = |&tick: &Tick| {
                    let after = keyed_at(timeline, player, tick + 1)
                        .filter(|after| after.login == input.login);
                    !timeline.is_skipped(tick)
                        && owned_keyed(timeline, player, tick).is_some()
                        && after.is_some_and(|after| {
                            follows.is_some() || after.input_seq + 1 == input.seq
                        })
                };
                if let Some(tick) =
                    (input.tick.max(sealed + 1).max(follows.unwrap_or(0))..head).find(fits)
                {
                    timeline.offer(tick, offer_of(input));
                    previous = Some((tick, input.seq));
                }
                input.tick = 0;
            }
        }
    }

    /// Journals at the repaired head all that applies there.
    pub fn place<G: Game>(&mut self, timeline: &mut Timeline<G>) {
        let head = timeline.head();
        self.players.retain(|&player, held| {
            if !held.inputs.is_empty()
                && let Some(keyed) = owned_keyed(timeline, player, head)
                && keyed.joined
                && keyed.login == held.login
            {
                let next = keyed.input_seq + 1;
                let waiting =
                    held.inputs.iter_mut().skip_while(|input| input.seq < next).zip(next..);
                for (input, _) in
                    waiting.take_while(|(input, seq)| input.seq == *seq && input.tick <= head)
                {
                    timeline.offer(head, offer_of(input));
                    input.tick = 0;
                }
            }
            held.expires > head
        });
        for (to, mail) in &self.mail {
            let Some(read) = owned_keyed(timeline, *to, head).map(|keyed| keyed.mail_seq) else {
                continue;
            };
            for mail in mail.iter().filter(|mail| mail.seq > read) {
                timeline.offer(head, Offer { to: *to, item: Item::Mail(mail.clone()) });
            }
        }
    }
}

fn offer_of(input: &PlayerInput) -> Offer {
    Offer {
        to: input.player,
        item: Item::Input { login: input.login, seq: input.seq, input: input.input.clone() },
    }
}

fn keyed_at<G: Game>(timeline: &Timeline<G>, id: EntityId, tick: Tick) -> Option<&Keyed> {
    let history = &timeline.history;
    history.at(history.find(id)?, tick)?.outcome.body.whole()?.keyed.as_deref()
}

fn owned_keyed<G: Game>(timeline: &Timeline<G>, id: EntityId, tick: Tick) -> Option<&Keyed> {
    let history = &timeline.history;
    history.owned(history.find(id)?, tick)?.keyed.as_deref()
}

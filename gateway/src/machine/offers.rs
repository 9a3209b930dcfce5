//! Offers each input to the zones around its player, in batches, until one has committed it.

use std::collections::BTreeMap;

use gamegrid_contract::{
    Micros,
    feed::{FromGateway, OFFER_TICKS, PlayerInput},
};
use gamegrid_world::{Input, RulesExt, Tick};

use super::{
    clients::{Clients, Slot},
    output::Output,
    player::Player,
};
use crate::{Settings, mirror::Mirror};

#[derive(Default)]
pub struct Offers {
    /// The clients of the next batch.
    waiting: Vec<Slot>,
    /// Zones that are born at this tick have other types, and are offered nothing yet.
    pub withheld_from: Option<Tick>,
}

/// A larger batch is split over several parcels.
const MAX_PARCEL_INPUTS: usize = 1024;

impl Offers {
    /// Puts the player in the next batch, if it has anything to offer.
    pub fn schedule(&mut self, slot: Slot, player: &mut Player, out: &mut Output) {
        if player.inputs.has_unoffered() && !std::mem::replace(&mut player.offering, true) {
            self.waiting.push(slot);
            out.wake_by(out.batch_at);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty()
    }

    pub fn send_batch(
        &mut self,
        now: Micros,
        clients: &mut Clients,
        mirror: &Mirror,
        settings: &Settings,
        out: &mut Output,
    ) {
        let margin = mirror.rules.max_step * (OFFER_TICKS / 2) as u32;
        let backdate = settings.max_backdate_micros / mirror.rules.tick_micros();
        let mut batches = BTreeMap::<_, Vec<_>>::new();
        for slot in self.waiting.drain(..) {
            let Some(player) = clients.player_mut(slot) else { continue };
            player.offering = false;
            let Some((pos, tick)) = player.last_seen else { continue };
            let bounded = |named: Tick, latest: Tick| match named {
                0 => 0,
                _ => named.min(latest).max(tick.saturating_sub(backdate)),
            };
            let inputs =
                player.inputs.take_unoffered(now, settings).map(|(input, payload)| PlayerInput {
                    player: player.entity,
                    login: player.login,
                    seq: input.seq,
                    tick: bounded(input.tick, tick.saturating_add(OFFER_TICKS)),
                    kind: input.kind,
                    sent_millis: input.sent_millis,
                    input: Input::from_small(payload, bounded(input.seen_tick, tick)),
                });
            for zone in mirror.zones.all.values() {
                if !zone.ended
                    && self.withheld_from != Some(zone.span.born)
                    && mirror.rules.sites().territory(zone.span.rect).grown(margin).contains(pos)
                {
                    batches.entry(zone.span.id).or_default().extend(inputs.clone());
                }
            }
        }
        for (to, batch) in batches {
            for inputs in batch.chunks(MAX_PARCEL_INPUTS) {
                out.send(to, FromGateway::Inputs(inputs.to_vec()));
            }
        }
    }
}

//! Offers each input to the zones around its player, in batches, until one has committed it.

use std::collections::BTreeMap;

use gamegrid_contract::{
    Micros,
    control::Anchor,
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
    next_at: Micros,
    /// Zones that are born at this tick have other types, and are offered nothing yet.
    pub withheld_from: Option<Tick>,
}

/// Inputs wait at most this long for others to travel with.
const BATCH_MICROS: Micros = 4_000;
/// A larger batch is split over several parcels.
const MAX_PARCEL_INPUTS: usize = 1024;

impl Offers {
    /// Puts the player in the next batch, if it has anything to offer.
    pub fn schedule(&mut self, slot: Slot, player: &mut Player, out: &mut Output) {
        if player.inputs.has_unoffered() && !std::mem::replace(&mut player.offering, true) {
            self.waiting.push(slot);
            out.wake_by(self.next_at);
        }
    }

    pub fn due_at(&self) -> Micros {
        if self.waiting.is_empty() { Micros::MAX } else { self.next_at }
    }

    /// Zones apply inputs only when they tick, and each message to one has its price. So batches go
    /// when a half, a quarter, an eighth of a tick is left, which needs no guess of the delay.
    pub fn hold(&mut self, now: Micros, mirror: &Mirror, anchor: Anchor) {
        let tick_micros = mirror.rules.tick_micros();
        let due = anchor.due(mirror.zones.next_tick(), tick_micros);
        let mut times = [2, 4, 8].into_iter().map(|part| due.saturating_sub(tick_micros / part));
        if let Some(time) = times.find(|time| *time > now) {
            self.next_at = self.next_at.max(time.min(now + tick_micros / 2));
        }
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
        self.next_at = now + BATCH_MICROS;
    }
}

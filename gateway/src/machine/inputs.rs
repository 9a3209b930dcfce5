//! Offers each input to the zones around its player until one has committed it.

use std::collections::{BTreeMap, VecDeque};

use bytes::Bytes;
use gamegrid_contract::{
    Micros,
    feed::{FromGateway, InputsCommitted, MAX_HELD_INPUTS, OFFER_TICKS, PlayerInput},
    peer::Parcel,
};
use gamegrid_proto::client::v1;
use gamegrid_world::{Input, RulesExt, Tick};

use super::{Action, Gateway, socket::Farewell};
use crate::Settings;

/// One player's inputs that are not committed.
#[derive(Debug, Default)]
pub struct Inputs {
    pending: VecDeque<v1::Input>,
    /// The last seq that came. A resumed connection starts wherever its client does.
    last: Option<u64>,
    /// How many of `pending` have been offered since the last resend.
    offered: usize,
    /// When the oldest was offered, or the last commit came.
    progress_at: Micros,
    pub committed: u64,
}

/// Inputs wait at most this long for others to travel with.
const BATCH_MICROS: Micros = 4_000;
/// A larger batch is split over several parcels.
const MAX_PARCEL_INPUTS: usize = 1024;

impl Inputs {
    pub fn new(resumed: bool) -> Self {
        Self { last: (!resumed).then_some(0), ..Self::default() }
    }

    pub fn push(
        &mut self,
        now: Micros,
        input: v1::Input,
        settings: &Settings,
    ) -> Result<(), Farewell> {
        if input.seq == 0 || self.last.is_some_and(|last| last != input.seq - 1) {
            return Err(Farewell::malformed("inputs must count from 1 without gaps"));
        }
        if input.payload.len() > settings.max_input_bytes as usize {
            return Err(Farewell::limit("the bytes of an input", settings.max_input_bytes));
        }
        if self.pending.len() >= settings.max_pending_inputs as usize {
            return Err(Farewell::limit("uncommitted inputs", settings.max_pending_inputs));
        }
        self.last = Some(input.seq);
        if input.seq > self.committed {
            // A copy, so that a small payload does not keep a large message alive.
            let payload = Bytes::copy_from_slice(&input.payload);
            let sent_millis = match input.sent_millis {
                0 => (now / 1_000) as u32,
                stamp => stamp,
            };
            self.pending.push_back(v1::Input { payload, sent_millis, ..input });
        }
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.pending.is_empty()
    }

    pub fn has_unoffered(&self) -> bool {
        self.offered < self.pending.len().min(MAX_HELD_INPUTS)
    }

    /// Starts over if nothing has been committed for half the time that a zone holds an offer.
    pub fn resend_if_overdue(&mut self, now: Micros, tick_micros: u64) {
        if self.offered > 0 && now >= self.progress_at + OFFER_TICKS / 2 * tick_micros {
            self.offered = 0;
        }
    }

    fn commit(&mut self, now: Micros, through: u64) {
        self.committed = self.committed.max(through);
        while self.pending.pop_front_if(|input| input.seq <= through).is_some() {
            (self.offered, self.progress_at) = (self.offered.saturating_sub(1), now);
        }
    }

    fn take_unoffered(&mut self, now: Micros) -> impl Iterator<Item = &v1::Input> + Clone {
        if self.offered == 0 {
            self.progress_at = now;
        }
        let end = self.pending.len().min(MAX_HELD_INPUTS);
        self.pending.range(std::mem::replace(&mut self.offered, end)..end)
    }
}

impl Gateway {
    /// Puts the client in the next batch, if it has anything to offer.
    pub(super) fn schedule_offer(&mut self, slot: u32) {
        let Some(player) = self.clients.get_mut(slot).and_then(|client| client.player.as_mut())
        else {
            return;
        };
        if player.inputs.has_unoffered() && !std::mem::replace(&mut player.offering, true) {
            self.offering.push(slot);
            self.wake_by(self.next_offer_at);
        }
    }

    pub(super) fn handle_committed(&mut self, now: Micros, committed: InputsCommitted) {
        let Some(&slot) = self.players.get(&committed.player) else { return };
        let player = self.clients[slot].player.as_mut();
        if let Some(player) = player.filter(|player| player.login == committed.login) {
            player.inputs.commit(now, committed.through);
            self.schedule_offer(slot);
            self.log_out_if_ready(now, slot);
        }
    }

    pub(super) fn offer_inputs(&mut self, now: Micros) {
        let Some(mirror) = &self.mirror else { return };
        let margin = mirror.rules.max_step * (OFFER_TICKS / 2) as u32;
        let backdate = self.settings.max_backdate_micros / mirror.rules.tick_micros();
        let mut batches = BTreeMap::<_, Vec<_>>::new();
        for slot in self.offering.drain(..) {
            let player = self.clients.get_mut(slot).and_then(|client| client.player.as_mut());
            let Some(player) = player else { continue };
            player.offering = false;
            let Some((pos, tick)) = player.last_seen else { continue };
            let bounded = |named: Tick, latest: Tick| match named {
                0 => 0,
                _ => named.min(latest).max(tick.saturating_sub(backdate)),
            };
            let inputs = player.inputs.take_unoffered(now).map(|input| PlayerInput {
                player: player.entity,
                login: player.login,
                seq: input.seq,
                tick: bounded(input.tick, tick.saturating_add(OFFER_TICKS)),
                kind: input.kind,
                sent_millis: input.sent_millis,
                input: Input::new(input.payload.clone(), bounded(input.seen_tick, tick)),
            });
            for zone in mirror.zones.all.values() {
                if !zone.ended && zone.span.rect.grown(margin).contains(pos) {
                    batches.entry(zone.span.id).or_default().extend(inputs.clone());
                }
            }
        }
        for (to, batch) in batches {
            for inputs in batch.chunks(MAX_PARCEL_INPUTS) {
                let message = FromGateway::Inputs(inputs.to_vec());
                self.out.actions.push(Action::Send(Parcel::Gateway { from: self.id, to, message }));
            }
        }
        self.next_offer_at = now + BATCH_MICROS;
    }
}

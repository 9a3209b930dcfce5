//! Follows each player's entity, and sends its client an update for each tick of its zone.

use std::{hint::black_box, ops::Range};

use bytes::Bytes;
use gamegrid_contract::{Micros, login::LoginEnd};
use gamegrid_proto::client::v1::{self, notice};

use super::{
    CloseReason, Gateway,
    logins::ended,
    player::{Leaving, Lost, Whereabouts},
    socket::Farewell,
};
use crate::{mirror::Entity, sight::Eye};

/// So many clients are fetched at once.
const GROUP: u32 = 16;

impl Gateway {
    pub(super) fn update_clients(&mut self, now: Micros) {
        let slots = self.clients.slots();
        for first in slots.clone().step_by(GROUP as usize) {
            let group = first..slots.end.min(first + GROUP);
            self.fetch(group.clone());
            for slot in group {
                if let Some(applied) = self.follow(now, slot) {
                    self.note_topics(slot);
                    self.send_update(now, slot, applied);
                }
            }
        }
    }

    /// Reads what the clients' updates start from. It has left the cache since the last tick, and a
    /// loop with no other work waits for all of it at once.
    fn fetch(&self, slots: Range<u32>) {
        let Some(mirror) = &self.mirror else { return };
        let players = slots.filter_map(|slot| self.clients.get(slot)?.player.as_ref());
        black_box(players.fold(0, |sum, player| {
            sum ^ player.sight.touch() ^ mirror.entities.get(player.slot).map_or(0, Entity::touch)
        }));
    }

    pub(super) fn publish(&mut self, now: Micros, topic: String, payload: Bytes) {
        let Some(subscribers) = self.topics.get(&topic) else { return };
        let mut overflowing = Vec::new();
        for &slot in subscribers {
            let Some(socket) = &mut self.clients[slot].socket else { continue };
            if socket.notice_bytes > self.settings.max_notice_bytes {
                overflowing.push(slot);
                continue;
            }
            let publication = v1::Publication { topic: topic.clone(), payload: payload.clone() };
            socket.notify(notice::Kind::Publication(publication));
        }
        for slot in overflowing {
            let why = "the client reads its topics too slowly";
            self.close(now, slot, Farewell::retry(CloseReason::Timeout, why));
        }
    }

    /// Gives up a player's cells and topics.
    pub(super) fn stop_following(&mut self, slot: u32) {
        self.set_topics(slot, Vec::new());
        let player = self.clients.get_mut(slot).and_then(|client| client.player.as_mut());
        if let (Some(player), Some(mirror)) = (player, &mut self.mirror) {
            mirror.grid.unwatch(&mut player.interest);
            player.topics_from = None;
        }
    }

    /// Moves the player's interest along. If its zone has a new tick ready, this returns the
    /// last input that it has applied.
    pub(super) fn follow(&mut self, now: Micros, slot: u32) -> Option<u64> {
        let player = self.clients.get_mut(slot)?.player.as_mut()?;
        let (mirror, entity) = (self.mirror.as_mut()?, player.entity);
        let (tick, applied) = match player.locate(mirror) {
            Whereabouts::Found(zone, _) if zone.gathering_until.is_some() => return None,
            Whereabouts::Found(zone, applied) => (zone.tick, applied),
            newer @ (Whereabouts::NewerLogin | Whereabouts::NewerConnection) => {
                let may_stand = matches!(newer, Whereabouts::NewerConnection);
                self.end(now, slot, ended(LoginEnd::Replaced, may_stand));
                return None;
            }
            missing @ (Whereabouts::Lost | Whereabouts::Left) => {
                if player.lost.is_none() && player.leaving != Leaving::Asked {
                    let lost = player.lost.insert(Lost::new(now));
                    if matches!(missing, Whereabouts::Left) {
                        lost.check_at = now;
                    }
                    self.seek(now, entity, true);
                }
                return None;
            }
        };
        let (pos, radius) = (mirror.entities[player.slot].pos, mirror.interest_radius());
        mirror.grid.watch(&mut player.interest, pos, radius);
        player.last_seen = Some((pos, tick));
        let is_new = tick > player.told.tick;
        if player.lost.take().is_some() {
            self.seek(now, entity, false);
            self.schedule_offer(slot);
        }
        is_new.then_some(applied)
    }

    fn send_update(&mut self, now: Micros, slot: u32, applied: u64) {
        let client = &mut self.clients[slot];
        let (Some(socket), Some(player), Some(mirror)) =
            (&mut client.socket, &mut client.player, &self.mirror)
        else {
            return;
        };
        let Some((pos, tick)) =
            player.last_seen.filter(|_| socket.can_send(self.acknowledge_every))
        else {
            return;
        };
        let eye = Eye {
            mirror,
            settings: &self.settings,
            own_slot: player.slot,
            centre: pos,
            since: player.sight.round,
            interest: &player.interest,
            topics: &player.topics,
            tick,
        };
        let (scratch, told) = (&mut self.scratch, &mut player.told);
        player.sight.look(eye, scratch);
        let committed = player.inputs.committed;
        let update = v1::Update {
            tick,
            entities: Bytes::new(),
            applied: Some(applied).filter(|applied| told.applied != Some(*applied)),
            committed: if committed > told.committed { committed } else { 0 },
            layer: Some(pos.layer).filter(|layer| told.layer != *layer),
            emits: std::mem::take(&mut scratch.emits),
            complete: scratch.complete,
        };
        (told.tick, told.applied, told.committed) = (tick, Some(applied), committed);
        (told.layer, told.pause) = (pos.layer, None);
        self.out.counters.updates += 1;
        self.out.counters.deferred_records += scratch.deferred as u64;
        socket.send(now, client.id, Some((&update, &scratch.records)), &mut self.out);
    }

    fn note_topics(&mut self, slot: u32) {
        let (Some(player), Some(mirror)) = (&mut self.clients[slot].player, &self.mirror) else {
            return;
        };
        let parts = &mirror.entities[player.slot].parts;
        let source = (player.slot, mirror.glances[player.slot as usize].generation, parts.version);
        if player.topics_from.replace(source) != Some(source)
            && !parts.subscriptions().eq(&player.topics)
        {
            self.set_topics(slot, parts.subscriptions().map(String::from).collect());
        }
    }

    fn set_topics(&mut self, slot: u32, topics: Vec<String>) {
        let Some(player) = self.clients.get_mut(slot).and_then(|client| client.player.as_mut())
        else {
            return;
        };
        for topic in std::mem::replace(&mut player.topics, topics) {
            if let Some(subscribers) = self.topics.get_mut(&topic)
                && subscribers.remove(&slot)
                && subscribers.is_empty()
            {
                self.topics.remove(&topic);
            }
        }
        for topic in &player.topics {
            self.topics.entry(topic.clone()).or_default().insert(slot);
        }
    }
}

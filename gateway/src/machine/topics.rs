//! Which clients are subscribed to which topics.

use std::collections::{BTreeMap, BTreeSet};

use bytes::Bytes;
use gamegrid_proto::client::v1::{self, notice};

use super::{
    clients::{Clients, Slot},
    player::Player,
};
use crate::{Settings, mirror::Mirror};

#[derive(Default)]
pub struct Topics {
    subscribers: BTreeMap<String, BTreeSet<Slot>>,
}

impl Topics {
    /// Takes the player's topics from its entity's view, if that has changed.
    #[inline]
    pub fn follow(&mut self, slot: Slot, player: &mut Player, mirror: &Mirror) {
        let parts = &mirror.entities[player.slot as usize].parts;
        let source = (player.slot, mirror.glances[player.slot as usize].generation, parts.version);
        if player.topics_from.replace(source) != Some(source)
            && !parts.subscriptions().eq(&player.topics)
        {
            self.set(slot, player, parts.subscriptions().map(String::from).collect());
        }
    }

    pub fn unsubscribe(&mut self, slot: Slot, player: &mut Player) {
        self.set(slot, player, Vec::new());
        player.topics_from = None;
    }

    /// Returns the subscribers that have no room for it.
    pub fn publish(
        &self,
        topic: &str,
        payload: &Bytes,
        clients: &mut Clients,
        settings: &Settings,
    ) -> Vec<Slot> {
        let mut overflowing = Vec::new();
        for &slot in self.subscribers.get(topic).into_iter().flatten() {
            let Some(channel) = &mut clients[slot].channel else { continue };
            if channel.has_room(settings) {
                let publication = v1::Publication { topic: topic.into(), payload: payload.clone() };
                channel.notify(notice::Kind::Publication(publication));
            } else {
                overflowing.push(slot);
            }
        }
        overflowing
    }

    fn set(&mut self, slot: Slot, player: &mut Player, topics: Vec<String>) {
        for topic in std::mem::replace(&mut player.topics, topics) {
            if let Some(subscribers) = self.subscribers.get_mut(&topic)
                && subscribers.remove(&slot)
                && subscribers.is_empty()
            {
                self.subscribers.remove(&topic);
            }
        }
        for topic in &player.topics {
            self.subscribers.entry(topic.clone()).or_default().insert(slot);
        }
    }
}

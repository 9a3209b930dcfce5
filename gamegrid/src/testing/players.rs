//! What a gateway shows its clients.

use std::collections::BTreeMap;

use gamegrid_contract::publication::BacklogRequest;
use gamegrid_store::GatewayStore;
use gamegrid_world::{
    Audience, EntityId, Game, Key, View,
    entity::Entity,
    spatial::Transform,
    view::{self, ViewItem},
};

use super::{Seen, TestWorld, key_of, stored};

/// What clients get.
impl<G: Game> TestWorld<G> {
    /// The message that a topic [retains](crate::Ctx::publish_retained) for new subscribers.
    pub fn retained(&self, topic: &str) -> Option<Vec<u8>> {
        let backlog = stored(self.zone.store.backlog(BacklogRequest { from: 0, max_age_ticks: 0 }));
        Some(backlog.retained?.into_iter().find(|kept| kept.topic == topic)?.payload.into())
    }

    /// What a player's client holds, with ranges and audiences applied. It is empty
    /// while the player is logged out or its entity is not live.
    #[track_caller]
    pub fn view(&self, key: &str) -> BTreeMap<EntityId, Seen> {
        let Some(me) = self.player(&key_of(key)) else { return BTreeMap::new() };
        let own = self.view_of(me);
        let mut all = BTreeMap::new();
        let range = |other: &Entity<G>| other.visibility().range(self.rules());
        let world = &self.zone.world;
        let mut candidates: Vec<_> =
            world.entities().filter(|it| me.pos.within(range(it), it.pos)).collect();
        while let Some(other) = candidates.pop() {
            let mut parts = BTreeMap::new();
            for item in view::items(view::encoded(&self.view_of(other))) {
                let ViewItem::Part { id, audience, bytes } = item else { continue };
                let admitted = match audience {
                    Audience::Everyone => true,
                    Audience::Within(distance) => me.pos.within(distance, other.pos),
                    Audience::Owner => other.id == me.id,
                    Audience::Topic(topic) => subscribes(&own, topic),
                    _ => false,
                };
                if admitted {
                    parts.entry(id).or_insert_with(|| bytes.to_vec());
                }
            }
            if !parts.is_empty() || other.id == me.id {
                let Transform { heading, attachment, .. } = other.transform();
                let seen = Seen { pos: other.pos, heading, attachment, parts };
                let is_new = all.insert(other.id, seen).is_none();
                candidates
                    .extend(attachment.filter(|_| is_new).and_then(|it| world.entity(it.carrier)));
            }
        }
        let ids: Vec<_> = all.keys().copied().collect();
        for seen in all.values_mut() {
            seen.attachment.take_if(|it| ids.binary_search(&it.carrier).is_err());
        }
        all
    }
}

impl<G: Game> TestWorld<G> {
    pub(super) fn subscribers(&self, topic: &str) -> Vec<Key> {
        let hears =
            |key: &&Key| self.player(key).is_some_and(|me| subscribes(&self.view_of(me), topic));
        self.logins.held.keys().filter(hears).cloned().collect()
    }

    /// The live entity of a login that stands.
    pub(super) fn player(&self, key: &Key) -> Option<&Entity<G>> {
        let login = self.logins.held.get(key).filter(|login| !login.logged_out)?;
        let entity = self.zone.world.entity(key.id())?;
        entity
            .keyed
            .as_ref()
            .is_some_and(|it| it.login == login.number && it.joined)
            .then_some(entity)
    }

    #[track_caller]
    fn view_of(&self, entity: &Entity<G>) -> View {
        let mut view = View::default();
        if let Err(reason) = self.zone.model.view(&entity.state, &mut view) {
            assert!(self.failures_allowed, "the view of {} failed: {reason}", entity.id);
        }
        view
    }
}

fn subscribes(view: &View, topic: &str) -> bool {
    view::items(view::encoded(view)).any(|item| item == ViewItem::Subscription(topic))
}

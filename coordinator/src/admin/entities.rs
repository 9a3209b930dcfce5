//! Finding entities for `admin get` and `admin export`: in their zones, or else in the store.

use std::time::Duration;

use gamegrid_contract::control::Found;
use gamegrid_link::now;
use gamegrid_proto::admin::v1::{Attachment, GetEntityResponse, Offset, Position};
use gamegrid_store::{Holding, KeyInfo, KeyStatus};
use gamegrid_world::{
    EntityId, Key, Pos, Stored, Tick, collections::Map, difference::stored_json, spatial::Transform,
};
use tokio::time::{Instant, sleep};
use tonic::Status;

use super::access::{Access, parse_id};
use crate::machine::{LOOKUP_MICROS, MAX_LOOKUPS, WorldState};

pub(super) const STATUSES: [(KeyStatus, &str); 5] = [
    (KeyStatus::Live, "live"),
    (KeyStatus::Parked, "parked"),
    (KeyStatus::Teleporting, "teleporting"),
    (KeyStatus::SetAside, "set-aside"),
    (KeyStatus::Stateless, "stateless"),
];

pub(super) fn status_name(status: KeyStatus) -> String {
    STATUSES.iter().filter(|it| it.0 == status).map(|it| it.1).collect()
}

pub(super) fn position(Pos { layer, x, y, z }: Pos) -> Position {
    Position { layer, x, y, z }
}

impl Access {
    /// `name` is an id only if no key is written so.
    pub(super) async fn entity(&self, name: Key) -> Result<GetEntityResponse, Status> {
        match parse_id(name.as_str()) {
            Some(id) if self.key(&name).await?.is_none() => self.entity_by_id(id).await,
            _ => self.entity_by_key(&name).await,
        }
    }

    /// The entities of a page of keys with their states, in its order. Keys with none are left out.
    pub(super) async fn entities(
        &self,
        tick: Tick,
        keys: &[(Key, KeyInfo)],
    ) -> Result<Vec<GetEntityResponse>, Status> {
        let live = keys.iter().filter(|(_, info)| info.status == KeyStatus::Live);
        let mut live = self.live(live.map(|(key, _)| key.id()).collect()).await?;
        let mut entities = Vec::new();
        for (key, info) in keys.iter().filter(|(_, info)| info.status != KeyStatus::Stateless) {
            match stored(key, info, tick).or_else(|| live.remove(&key.id())) {
                Some(entity) => entities.push(entity),
                None => match self.entity_by_key(key).await {
                    Err(gone) if gone.code() == tonic::Code::NotFound => {}
                    entity => entities.push(entity?),
                },
            }
        }
        Ok(entities)
    }

    async fn entity_by_key(&self, key: &Key) -> Result<GetEntityResponse, Status> {
        let name = key.as_str();
        // It may park or arrive while the zones are asked, so they get a second chance.
        for _ in 0..2 {
            let asked = key.clone();
            let (tick, info) = self
                .store(move |store| Ok((store.overview()?.released, store.key(&asked)?)))
                .await?;
            let info = info.ok_or_else(|| {
                Status::not_found(format!(
                    "the key {name:?} has never had a login or a letter, or was erased"
                ))
            })?;
            if info.status == KeyStatus::Stateless {
                return Err(Status::not_found(format!(
                    "the key {name:?} has no entity: it despawned, or was never created"
                )));
            } else if let Some(entity) = stored(key, &info, tick) {
                return Ok(entity);
            } else if let Some(live) = self.live(vec![key.id()]).await?.remove(&key.id()) {
                return Ok(live);
            }
        }
        Err(Status::failed_precondition(format!(
            "the entity of {name:?} is live, and its zone does not answer"
        )))
    }

    async fn entity_by_id(&self, id: EntityId) -> Result<GetEntityResponse, Status> {
        if let Some(live) = self.live(vec![id]).await?.remove(&id) {
            return Ok(live);
        }
        // The store has no index of ids.
        let found = self.store(move |store| {
            let (tick, mut key, mut keyless) = (store.overview()?.released, None, None);
            store.holdings(&mut |holding| match holding {
                Holding::Parked { keyed, .. } if keyed.key.id() == id => key = Some(keyed.key),
                Holding::SetAside(it) if it.id == id => {
                    let place = (it.pos, Transform::default());
                    keyless = Some(describe(id, None, KeyStatus::SetAside, tick, place, &it.state));
                    key = it.key;
                }
                _ => {}
            })?;
            Ok((key, keyless))
        });
        let missing = format!("no zone that answers has the entity {id}, nor has the store");
        match found.await? {
            (Some(key), _) => self.entity_by_key(&key).await,
            (None, keyless) => keyless.ok_or_else(|| Status::not_found(missing)),
        }
    }

    async fn live(&self, ids: Vec<EntityId>) -> Result<Map<EntityId, GetEntityResponse>, Status> {
        let mut found = Vec::new();
        if !ids.is_empty() && self.lead(|machine| machine.state())? == WorldState::Stopped {
            found = self.saved(ids).await?;
        } else {
            for batch in ids.chunks(MAX_LOOKUPS / 2) {
                found.extend(self.ask_zones(batch).await?);
            }
        }
        let entities = found.into_iter().map(|Found { tick, entity }| {
            let key = entity.keyed.as_ref().map(|keyed| &keyed.key);
            let place = (entity.pos, entity.transform.as_deref().copied().unwrap_or_default());
            (entity.id, describe(entity.id, key, KeyStatus::Live, tick, place, &entity.state))
        });
        Ok(entities.collect())
    }

    async fn saved(&self, ids: Vec<EntityId>) -> Result<Vec<Found>, Status> {
        self.store(move |store| {
            let floor = store.overview()?.floor;
            let entities = store.world_at(floor)?.entities;
            let find = |id| entities.binary_search_by_key(&id, |entity| entity.id).ok();
            let found = |index: usize| Found { tick: floor - 1, entity: entities[index].clone() };
            Ok(ids.into_iter().filter_map(find).map(found).collect())
        })
        .await
    }

    /// Waits its turn while others look up many.
    async fn ask_zones(&self, ids: &[EntityId]) -> Result<Vec<Found>, Status> {
        let patience = Duration::from_micros(LOOKUP_MICROS);
        let (mut waiting, mut open, mut found) = (ids.to_vec(), Vec::new(), Vec::new());
        let (mut deadline, turn_by) = (Instant::now(), Instant::now() + 3 * patience);
        while !waiting.is_empty() || (!open.is_empty() && Instant::now() < deadline) {
            self.lead(|machine| {
                while let Some(lookup) = waiting.last().and_then(|&id| machine.look_up(now(), id)) {
                    waiting.pop();
                    open.push(lookup);
                    deadline = Instant::now() + patience;
                    self.shared.wake.notify_one();
                }
            })?;
            if !waiting.is_empty() && Instant::now() > turn_by {
                return Err(Status::resource_exhausted("too many entities are being looked up"));
            }
            sleep(ANSWER_POLL).await;
            self.lead(|machine| {
                open.retain(|&it| machine.take_found(it).map(|it| found.push(it)).is_none());
            })?;
        }
        Ok(found)
    }
}

const ANSWER_POLL: Duration = Duration::from_millis(20);

fn stored(key: &Key, info: &KeyInfo, tick: Tick) -> Option<GetEntityResponse> {
    let place = (info.pos, info.transform);
    Some(describe(key.id(), Some(key), info.status, tick, place, info.state.as_ref()?))
}

fn describe(
    id: EntityId,
    key: Option<&Key>,
    status: KeyStatus,
    tick: Tick,
    (pos, transform): (Pos, Transform),
    state: &Stored,
) -> GetEntityResponse {
    GetEntityResponse {
        id: id.to_string(),
        key: key.map(Key::to_string),
        status: status_name(status),
        tick,
        pos: Some(position(pos)),
        version: state.version(),
        state_json: stored_json(state).to_string(),
        heading: transform.heading.0.into(),
        attachment: transform.attachment.map(|it| Attachment {
            carrier: it.carrier.to_string(),
            offset: Some(Offset { x: it.offset.x, y: it.offset.y, z: it.offset.z }),
            turn: it.turn.0.into(),
        }),
    }
}

//! Finding an entity for `admin get`: in its zone, or else in the store.

use std::time::Duration;

use gamegrid_contract::control::Found;
use gamegrid_link::now;
use gamegrid_proto::admin::v1::{GetEntityResponse, Position};
use gamegrid_store::{Holding, KeyStatus};
use gamegrid_world::{EntityId, Key, Pos, Stored, Tick, difference::stored_json};
use tokio::time::{Instant, sleep};
use tonic::Status;

use super::access::Access;
use crate::machine::{LOOKUP_MICROS, WorldState};

impl Access {
    pub(super) async fn entity_by_key(&self, key: Key) -> Result<GetEntityResponse, Status> {
        // It may park or arrive while the zones are asked, so they get a second chance.
        for _ in 0..2 {
            let asked = key.clone();
            let (tick, info) = self
                .store(move |store| Ok((store.overview()?.released, store.key(&asked)?)))
                .await?;
            let name = key.as_str();
            let info = info.ok_or_else(|| {
                Status::not_found(format!("the key {name:?} has never had a login or a letter"))
            })?;
            let status = match info.status {
                KeyStatus::Live => "live",
                KeyStatus::Parked => "parked",
                KeyStatus::Teleporting => "teleporting",
                KeyStatus::SetAside => "set-aside",
                KeyStatus::Stateless => {
                    return Err(Status::not_found(format!(
                        "the key {name:?} has no entity: it despawned, or was never created"
                    )));
                }
            };
            if let Some(state) = &info.state {
                return Ok(describe(key.id(), Some(&key), status, tick, info.pos, state));
            }
            if let Some(live) = self.live(key.id()).await? {
                return Ok(live);
            }
        }
        Err(Status::failed_precondition(format!(
            "the entity of {:?} is live, and its zone does not answer",
            key.as_str()
        )))
    }

    pub(super) async fn entity_by_id(&self, id: EntityId) -> Result<GetEntityResponse, Status> {
        if let Some(live) = self.live(id).await? {
            return Ok(live);
        }
        // The store has no index of ids.
        let stored = self.store(move |store| {
            let (tick, mut found) = (store.overview()?.released, None);
            store.holdings(&mut |holding| match holding {
                Holding::Parked { keyed, pos, state } if keyed.key.id() == id => {
                    found = Some(describe(id, Some(&keyed.key), "parked", tick, pos, &state));
                }
                Holding::SetAside(it) if it.id == id => {
                    found =
                        Some(describe(id, it.key.as_ref(), "set-aside", tick, it.pos, &it.state));
                }
                _ => {}
            })?;
            Ok(found)
        });
        let missing = format!("no zone that answers has the entity {id}, nor has the store");
        stored.await?.ok_or_else(|| Status::not_found(missing))
    }

    async fn live(&self, id: EntityId) -> Result<Option<GetEntityResponse>, Status> {
        let found = match self.lead(|machine| machine.state())? {
            WorldState::Stopped => self.saved(id).await?,
            _ => self.ask_zones(id).await?,
        };
        Ok(found.map(|Found { tick, entity }| {
            let key = entity.keyed.as_ref().map(|keyed| &keyed.key);
            describe(id, key, "live", tick, entity.pos, &entity.state)
        }))
    }

    async fn saved(&self, id: EntityId) -> Result<Option<Found>, Status> {
        self.store(move |store| {
            let floor = store.overview()?.floor;
            let entity = store.world_at(floor)?.entities.into_iter().find(|it| it.id == id);
            Ok(entity.map(|entity| Found { tick: floor - 1, entity }))
        })
        .await
    }

    async fn ask_zones(&self, id: EntityId) -> Result<Option<Found>, Status> {
        let lookup = self.lead(|machine| machine.look_up(now(), id))?;
        self.shared.wake.notify_one();
        let busy = || Status::resource_exhausted("too many entities are being looked up at once");
        let lookup = lookup.ok_or_else(busy)?;
        let deadline = Instant::now() + Duration::from_micros(LOOKUP_MICROS);
        while Instant::now() < deadline {
            sleep(ANSWER_POLL).await;
            if let Some(found) = self.lead(|machine| machine.take_found(lookup))? {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }
}

const ANSWER_POLL: Duration = Duration::from_millis(20);

fn describe(
    id: EntityId,
    key: Option<&Key>,
    status: &str,
    tick: Tick,
    Pos { layer, x, y, z }: Pos,
    state: &Stored,
) -> GetEntityResponse {
    GetEntityResponse {
        id: id.to_string(),
        key: key.map(Key::to_string),
        status: status.into(),
        tick,
        pos: Some(Position { layer, x, y, z }),
        version: state.version(),
        state_json: stored_json(state).to_string(),
    }
}

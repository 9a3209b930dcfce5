//! Reading entities and mail, in the world and in the store.

use gamegrid_store::{Holding, KeyStatus, OperatorStore, ReadStore, Undeliverable};
use gamegrid_world::{
    EntityId, Game, Key, Pos, Stored, entity, journal::Letter, spatial::Transform,
};

use super::{Entity, Failure, TestWorld, key_of, stored};

/// Reading.
impl<G: Game> TestWorld<G> {
    /// A key's entity, live or parked. `None` if it has none, or if that is set aside.
    #[track_caller]
    pub fn entity(&self, key: &str) -> Option<Entity<G::State>> {
        let key = key_of(key);
        self.live(key.id()).or_else(|| {
            let info = stored(self.zone.store.key(&key))?;
            let state = info.state.filter(|_| info.status != KeyStatus::SetAside)?;
            Some(self.parked(key, info.pos, info.transform, &state))
        })
    }

    /// The live entity with this id, with or without a key.
    pub fn live(&self, id: EntityId) -> Option<Entity<G::State>> {
        self.zone.world.entity(id).map(copy_of)
    }

    /// The state of a key's [`entity`](Self::entity), which must exist.
    #[track_caller]
    pub fn state(&self, key: &str) -> G::State {
        self.existing(key).state
    }

    /// The position of a key's [`entity`](Self::entity), which must exist.
    #[track_caller]
    pub fn pos(&self, key: &str) -> Pos {
        self.existing(key).pos
    }

    /// All live and parked entities, in the order of their ids.
    pub fn entities(&self) -> Vec<Entity<G::State>> {
        let mut all: Vec<_> = self.zone.world.entities().map(copy_of).collect();
        self.each_holding(|holding| {
            if let Holding::Parked { keyed, pos, state } = holding {
                let transform = keyed.transform.as_deref().copied().unwrap_or_default();
                all.push(self.parked(keyed.key, pos, transform, &state));
            }
        });
        all.sort_by_key(|entity| entity.id);
        all
    }

    /// The posted messages that have not been read, timed ones included, with their receivers.
    /// With [`entities`](Self::entities), that is all that a world without failures holds.
    pub fn mail(&self) -> Vec<(Key, G::Msg)> {
        let mut all = Vec::new();
        self.each_holding(|holding| {
            let (to, msg) = match holding {
                Holding::Timed { to, msg, .. } => (to, msg),
                Holding::Mail { to, mail } => match mail.letter {
                    Letter::Post { msg, .. } => (to, msg),
                    _ => return,
                },
                _ => return,
            };
            all.push((to, readable(self.zone.model.read_msg(&msg))));
        });
        all
    }

    /// The latest 65,536 inputs that a step failed on, the entities that are set aside, and the
    /// letters that could not be delivered.
    pub fn failures(&self) -> Vec<Failure> {
        let mut all = Vec::from(self.dropped_inputs.clone());
        self.each_holding(|holding| match holding {
            Holding::SetAside(each) => {
                all.push(Failure::SetAside { id: each.id, key: each.key, reason: each.reason });
            }
            Holding::Undeliverable(Undeliverable { key: Some(key), reason, .. }) => {
                all.push(Failure::Undeliverable { key, reason });
            }
            _ => {}
        });
        all
    }

    #[track_caller]
    fn existing(&self, key: &str) -> Entity<G::State> {
        match self.entity(key) {
            Some(entity) => entity,
            None => panic!("{key:?} has no entity"),
        }
    }

    fn parked(&self, key: Key, pos: Pos, transform: Transform, state: &Stored) -> Entity<G::State> {
        let Transform { heading, attachment, .. } = transform;
        let state = readable(self.zone.model.read_state(state));
        Entity { id: key.id(), key: Some(key), pos, heading, attachment, state, live: false }
    }

    fn each_holding(&self, mut visit: impl FnMut(Holding)) {
        stored(self.zone.store.holdings(&mut visit));
    }
}

fn copy_of<G: Game>(entity: &entity::Entity<G>) -> Entity<G::State> {
    let key = entity.keyed.as_ref().map(|keyed| keyed.key.clone());
    let Transform { heading, attachment, .. } = entity.transform();
    Entity {
        id: entity.id,
        key,
        pos: entity.pos,
        heading,
        attachment,
        state: entity.state.clone(),
        live: true,
    }
}

fn readable<T>(result: Result<T, String>) -> T {
    result.unwrap_or_else(|reason| panic!("{reason}"))
}

//! How the admin API reaches the machine and the store.

use std::sync::Arc;

use gamegrid_store::{Error, KeyInfo, OperatorStore, past::Past};
use gamegrid_world::{EntityId, Key, edit::Editor};
use tokio::sync::Semaphore;
use tonic::Status;

use super::values::ValueCheck;
use crate::{client::NOT_LEADING, machine::Coordinator, shared::Shared};

/// Further commands wait, so that operators cannot take the threads that the leader needs.
const MAX_STORE_CALLS: usize = 2;

/// What needs the game's code, which a coordinator does not have.
pub(crate) struct GameCode {
    pub check_value: Option<ValueCheck>,
    pub editor: Option<Arc<dyn Editor>>,
    pub past: Option<Arc<dyn Past>>,
}

pub(super) struct Access {
    pub game: GameCode,
    /// One replay runs at a time, as each holds a copy of the world.
    pub replay_turn: Arc<Semaphore>,
    pub shared: Arc<Shared>,
    store: Arc<dyn OperatorStore>,
    store_turns: Arc<Semaphore>,
}

impl Access {
    pub fn new(shared: Arc<Shared>, store: Arc<dyn OperatorStore>, game: GameCode) -> Self {
        let [store_turns, replay_turn] = [MAX_STORE_CALLS, 1].map(Semaphore::new).map(Arc::new);
        Self { game, replay_turn, shared, store, store_turns }
    }

    pub async fn key(&self, key: &Key) -> Result<Option<KeyInfo>, Status> {
        let key = key.clone();
        self.store(move |store| store.key(&key)).await
    }

    pub fn lead<T>(&self, read: impl FnOnce(&mut Coordinator) -> T) -> Result<T, Status> {
        self.shared.with_leader(read).ok_or_else(|| Status::unavailable(NOT_LEADING))
    }

    pub async fn store<T: Send + 'static>(
        &self,
        call: impl FnOnce(&dyn OperatorStore) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Status> {
        self.try_store(call).await?.map_err(store_status)
    }

    /// Leaves the store's own error to the caller.
    pub async fn try_store<T: Send + 'static>(
        &self,
        call: impl FnOnce(&dyn OperatorStore) -> Result<T, Error> + Send + 'static,
    ) -> Result<Result<T, Error>, Status> {
        let (store, turn) = (self.store.clone(), self.store_turns.clone().acquire_owned().await);
        let result = tokio::task::spawn_blocking(move || (call(&*store), turn)).await;
        result.map(|(result, _)| result).map_err(|error| Status::internal(error.to_string()))
    }
}

pub(super) fn store_status(error: Error) -> Status {
    match error {
        Error::Unavailable(_) => Status::aborted(error.to_string()),
        _ => Status::failed_precondition(error.to_string()),
    }
}

pub(super) fn parse_key(name: &str) -> Result<Key, Status> {
    Key::new(name).map_err(|error| Status::invalid_argument(error.to_string()))
}

/// An id is written with all of its 32 digits.
pub(super) fn parse_id(text: &str) -> Option<EntityId> {
    text.parse().ok().filter(|id: &EntityId| id.to_string().eq_ignore_ascii_case(text))
}

//! Notices that a process keeps up for the others, for as long as it lives.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use tokio_util::sync::CancellationToken;

use super::{Backend, Registry};

impl Registry {
    /// Keeps `text` up under `name`, in place of any other, until `stop`. The notice of a process
    /// that has died lingers for some seconds.
    pub fn post(&self, name: &str, text: String, stop: &CancellationToken) {
        let (name, stop) = (name.to_owned(), stop.clone());
        match &self.backend {
            Backend::Memory(board) => {
                let (board, text) = (board.clone(), Arc::<str>::from(text));
                board.lock().insert(name.clone(), text.clone());
                tokio::spawn(async move {
                    stop.cancelled().await;
                    board.lock().retain(|_, posted| !Arc::ptr_eq(posted, &text));
                });
            }
            #[cfg(feature = "etcd")]
            Backend::Etcd { etcd, .. } => drop(tokio::spawn(etcd.clone().post(name, text, stop))),
        }
    }

    /// The notices whose names start with `prefix`. `None` while etcd is away.
    pub async fn notices(&self, prefix: &str) -> Option<Vec<String>> {
        match &self.backend {
            Backend::Memory(board) => {
                let board = board.lock();
                let wanted = board.iter().filter(|(name, _)| name.starts_with(prefix));
                Some(wanted.map(|(_, text)| text.to_string()).collect())
            }
            #[cfg(feature = "etcd")]
            Backend::Etcd { etcd, .. } => etcd.notices(prefix).await,
        }
    }
}

#[derive(Clone, Default)]
pub(super) struct Board(Arc<Mutex<BTreeMap<String, Arc<str>>>>);

impl Board {
    fn lock(&self) -> MutexGuard<'_, BTreeMap<String, Arc<str>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

//! The machine's calls to the store, each made until it is answered.

use std::{sync::Arc, time::Duration};

use gamegrid_contract::{
    incident::Incident,
    login::{LoginAnswer, LoginEnd, LoginRequest, Waiting},
    publication::{Backlog, BacklogRequest},
};
use gamegrid_link::{Member, unix_ms};
use gamegrid_store::GatewayStore;
use tokio::{task::spawn_blocking, time::sleep};

use super::Error;

pub enum StoreAnswer {
    Logins(Vec<LoginAnswer>),
    Backlog(Backlog),
    Waiting(Waiting),
}

const RETRY: Duration = Duration::from_millis(200);

pub async fn logins(
    store: Arc<dyn GatewayStore>,
    member: Member,
    requests: Vec<LoginRequest>,
) -> Result<StoreAnswer, Error> {
    let call = move || {
        let answers = store.logins(member.id(), &requests, unix_ms())?;
        if !requests.iter().all(|request| matches!(request, LoginRequest::Check { .. })) {
            member.note_marks(store.reading()?.marks);
        }
        for (key, answer) in requests.iter().map(LoginRequest::key).zip(&answers) {
            if let LoginAnswer::Ended(LoginEnd::Refused(cause)) = answer
                && let Some(incident) = Incident::of(key, cause)
            {
                tracing::warn!(%incident, key = key.as_str(), cause, "a failure ended a login");
            }
        }
        Ok(answers)
    };
    persist("logins", call).await.map(StoreAnswer::Logins)
}

pub async fn backlog(
    store: Arc<dyn GatewayStore>,
    request: BacklogRequest,
) -> Result<StoreAnswer, Error> {
    persist("missed publications", move || store.backlog(request)).await.map(StoreAnswer::Backlog)
}

pub async fn waiting(store: Arc<dyn GatewayStore>) -> Result<StoreAnswer, Error> {
    persist("queued logins", move || store.waiting(unix_ms())).await.map(StoreAnswer::Waiting)
}

async fn persist<T: Send + 'static>(
    what: &str,
    call: impl Fn() -> Result<T, gamegrid_store::Error> + Send + Sync + 'static,
) -> Result<T, Error> {
    let (call, mut last_cause) = (Arc::new(call), None);
    loop {
        let call = call.clone();
        match spawn_blocking(move || call()).await.map_err(|_| Error::Panicked)? {
            Err(gamegrid_store::Error::Unavailable(cause)) => {
                if last_cause.replace(cause.clone()).as_ref() != Some(&cause) {
                    tracing::warn!(%cause, "{what} wait for the store");
                }
                sleep(RETRY).await;
            }
            result => return result.map_err(|error| Error::Store(error.to_string())),
        }
    }
}

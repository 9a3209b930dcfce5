//! Commands that change something. Each applies once, since the store keeps a receipt for its id.

use std::time::Duration;

use gamegrid_link::{random_id, unix_ms};
use gamegrid_store::{Command, Error, OperatorStore, Outcome, Receipt, RequestId};
use tokio::time::{Instant, sleep};
use tonic::Status;

use super::access::{Access, store_status};
use crate::machine::Coordinator;

const MAX_ID_BYTES: usize = 128;
/// How long a command waits for a store that does not answer.
const STORE_PATIENCE: Duration = Duration::from_secs(10);
/// How long it waits for the leader to read it, so that the next `admin status` shows its effect.
const UPTAKE_PATIENCE: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(50);

/// `words` say all that the request asks for. One without an id gets a fresh one.
pub(super) fn request_id(id: &str, words: &[&str]) -> Result<RequestId, Status> {
    if id.len() > MAX_ID_BYTES {
        return Err(Status::invalid_argument(format!(
            "the request id has {} bytes, and the limit is {MAX_ID_BYTES}\nhelp: shorten it",
            id.len()
        )));
    }
    let fresh = || format!("{:x}-{:x}", random_id(), random_id());
    Ok(RequestId::new(&if id.is_empty() { fresh() } else { id.into() }, words))
}

/// Applies the command that `decide` makes, unless the request has been applied before.
pub(super) async fn apply(
    access: &Access,
    id: RequestId,
    decide: impl FnOnce(&mut Coordinator) -> Result<Command, Status>,
) -> Result<Outcome, Status> {
    let receipt = match access.lead(decide)? {
        Ok(command) => persist(access, move |store| store.command(id, &command, unix_ms())).await?,
        // What forbids it now may have come after its first effect.
        Err(declined) => receipt(access, id).await?.ok_or(declined)?,
    };
    let deadline = Instant::now() + UPTAKE_PATIENCE;
    let is_unread = |machine: &mut Coordinator| machine.commands_read() < receipt.serial;
    while receipt.outcome == Outcome::Pending
        && access.shared.with_leader(is_unread) == Some(true)
        && Instant::now() < deadline
    {
        sleep(POLL).await;
    }
    Ok(receipt.outcome)
}

/// Waits until the instruction of this request is done, and returns the committed tick of that time.
pub(super) async fn until_done(access: &Access, id: RequestId) -> Result<u64, Status> {
    loop {
        match receipt(access, id).await?.map(|receipt| receipt.outcome) {
            Some(Outcome::Done { released }) => return Ok(released),
            // The store has gone back, and a repeat of the request applies it.
            None => return Err(Status::unavailable("the store has lost the command")),
            Some(_) if access.lead(|_| ()).is_err() => {
                return Err(Status::unavailable("this coordinator ceased to lead meanwhile"));
            }
            Some(_) => sleep(POLL).await,
        }
    }
}

pub(super) async fn receipt(access: &Access, id: RequestId) -> Result<Option<Receipt>, Status> {
    persist(access, move |store| store.receipt(id)).await
}

async fn persist<T: Send + 'static>(
    access: &Access,
    call: impl FnOnce(&dyn OperatorStore) -> Result<T, Error> + Clone + Send + 'static,
) -> Result<T, Status> {
    let deadline = Instant::now() + STORE_PATIENCE;
    loop {
        match access.try_store(call.clone()).await? {
            Err(Error::Unavailable(_)) if Instant::now() < deadline => sleep(4 * POLL).await,
            result => return result.map_err(store_status),
        }
    }
}

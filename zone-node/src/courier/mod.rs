//! Carries games' calls from the store to their services, and the replies back.

mod machine;
mod service;
#[cfg(test)]
mod tests;

use std::{
    collections::BTreeMap,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use gamegrid_link::{now, unix_ms, web::Trust};
use gamegrid_store::{Call, CourierStore, Error};
use metrics::counter;
use tokio::{
    sync::Semaphore,
    task::{JoinSet, spawn_blocking},
    time::{sleep, timeout},
};
use tokio_util::sync::CancellationToken;

use self::machine::{ATTEMPT_MICROS, Action, Courier, LEASE_MICROS, Outcome};
pub use self::service::Service;

/// Takes calls while `ready`. After `stop` it gives those that it holds a moment to finish.
///
/// Of several services with one name, the last counts.
pub(crate) async fn run(
    store: Arc<dyn CourierStore>,
    services: Vec<Service>,
    ready: Arc<AtomicBool>,
    stop: CancellationToken,
) {
    metrics::describe_counter!(CALLS, "Calls to services that got their reply, by result.");
    for result in ["ok", "error"] {
        counter!(CALLS, "result" => result).increment(0);
    }
    let services: BTreeMap<_, _> = services.into_iter().map(|it| (it.name().into(), it)).collect();
    let mut courier = Courier::new(services.keys().cloned().collect());
    let hands = Arc::new(Hands { store, services, store_turn: Semaphore::new(1) });

    let (mut work, mut actions) = (JoinSet::new(), Vec::new());
    let serve = async {
        while !(stop.is_cancelled() && courier.is_idle()) {
            let wake =
                courier.poll(now(), ready.load(Relaxed) && !stop.is_cancelled(), &mut actions);
            for action in actions.drain(..) {
                work.spawn(hands.clone().perform(action));
            }
            tokio::select! {
                Some(Ok(done)) = work.join_next() => match done {
                    Done::Taken(calls) => courier.handle_calls(now(), calls),
                    Done::Posted(ticket, outcome) => courier.handle_outcome(now(), ticket, outcome),
                    Done::Replied(ticket) => courier.handle_replied(ticket),
                },
                () = sleep(Duration::from_micros(wake.saturating_sub(now()))) => {}
            }
        }
    };
    tokio::select! {
        () = serve => {}
        () = async { stop.cancelled().await; sleep(EXIT_PATIENCE).await } => {}
    }
}

const EXIT_PATIENCE: Duration = Duration::from_secs(1);
const CALLS: &str = "gamegrid_node_calls_total";

struct Hands {
    store: Arc<dyn CourierStore>,
    services: BTreeMap<String, Service>,
    /// Replies take turns at the world's lock anyway, and must not hold every blocking thread.
    store_turn: Semaphore,
}

enum Done {
    Taken(Vec<Call>),
    Posted(u64, Outcome),
    Replied(u64),
}

impl Hands {
    async fn perform(self: Arc<Self>, action: Action) -> Done {
        match action {
            Action::Take(limit) => {
                let calls =
                    self.store(move |it| it.take_calls(limit, LEASE_MICROS / 1_000, unix_ms()));
                Done::Taken(calls.await.unwrap_or_default())
            }
            Action::Post(call) => {
                let patience = Duration::from_micros(ATTEMPT_MICROS);
                let post =
                    timeout(patience, self.services[&call.service].post(&Trust::System, &call));
                let late = || Outcome::Failed(format!("did not answer within {patience:?}"));
                Done::Posted(call.ticket, post.await.unwrap_or_else(|_| late()))
            }
            Action::Reply(Call { ticket, key, call, .. }, result) => {
                if let Err(cause) = &result {
                    tracing::warn!(key = key.as_str(), %call, "a call failed: {cause}");
                }
                let label = if result.is_ok() { "ok" } else { "error" };
                if self.store(move |it| it.reply(ticket, &result, unix_ms())).await == Some(true) {
                    counter!(CALLS, "result" => label).increment(1);
                }
                Done::Replied(ticket)
            }
        }
    }

    /// A failure needs no retry: the lease ends, and the call is taken again.
    async fn store<T: Send + 'static>(
        &self,
        call: impl FnOnce(&dyn CourierStore) -> Result<T, Error> + Send + 'static,
    ) -> Option<T> {
        let (_turn, store) = (self.store_turn.acquire().await, self.store.clone());
        let result = spawn_blocking(move || call(&*store)).await.ok()?;
        result.inspect_err(|error| tracing::debug!("the courier's store call failed: {error}")).ok()
    }
}

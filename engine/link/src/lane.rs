//! A one-way stream of parcels to one member, which connects when it has something to send.

use std::{
    convert::Infallible,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use bytes::Bytes;
use gamegrid_contract::layout::MemberId;
use gamegrid_proto::cluster::{Envelope, envelope::Body};
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use crate::{
    handshake::Credentials,
    queue::Queue,
    stream::{Backoff, Failure, Sender},
};

/// Dropping it closes the stream.
pub(crate) struct Lane {
    shared: Arc<Shared>,
    stop: CancellationToken,
}

impl Lane {
    pub(crate) fn open(
        credentials: Arc<Credentials>,
        to: MemberId,
        address: String,
        limit_bytes: usize,
        stop: &CancellationToken,
    ) -> Self {
        let queue = Mutex::new(Queue::new(limit_bytes));
        let shared = Arc::new(Shared { queue, filled: Notify::new() });
        let stop = stop.child_token();
        let run = shared.clone().run(credentials, to, address);
        tokio::spawn(stop.clone().run_until_cancelled_owned(run));
        Self { shared, stop }
    }

    /// Queues a parcel, which may wait for [`wake`](Self::wake).
    pub(crate) fn push(&self, parcel: Bytes) {
        let dropped = self.shared.queue().push(parcel);
        if dropped > 0 {
            count_dropped("overflow", dropped);
        }
    }

    pub(crate) fn wake(&self) {
        if !self.shared.queue().is_empty() {
            self.shared.filled.notify_one();
        }
    }
}

impl Drop for Lane {
    fn drop(&mut self) {
        self.stop.cancel();
    }
}

pub(crate) fn count_dropped(reason: &'static str, parcels: u64) {
    metrics::counter!("gamegrid_link_dropped_parcels_total", "reason" => reason).increment(parcels);
}

/// The lanes to a member that has left are dropped before this is over.
const QUIET: Duration = Duration::from_secs(6);

struct Shared {
    queue: Mutex<Queue>,
    filled: Notify,
}

impl Shared {
    async fn run(self: Arc<Self>, credentials: Arc<Credentials>, to: MemberId, address: String) {
        let mut backoff = Backoff::new();
        loop {
            self.wait_for_parcels().await;
            match credentials.dial(&address, Some(to)).await {
                Ok(mut stream) => {
                    backoff = Backoff::new();
                    let cause = tokio::select! {
                        Err(cause) = self.write(&stream.sender) => cause,
                        // Nothing comes back, so this ends only when the stream does.
                        read = stream.receiver.next() => read.err().unwrap_or(Failure::out_of_turn()),
                    };
                    self.queue().abandon_rest();
                    metrics::counter!("gamegrid_link_breaks_total").increment(1);
                    tracing::debug!("the stream to the member at {address} ended: {cause}");
                    Backoff::new().pause().await;
                }
                Err(cause) => {
                    if backoff.is_worth_logging(QUIET) {
                        tracing::warn!("cannot reach the member at {address}: {cause}");
                    }
                    backoff.pause().await;
                }
            }
        }
    }

    async fn write(&self, sender: &Sender) -> Result<Infallible, Failure> {
        let sent_bytes = metrics::counter!("gamegrid_link_sent_bytes_total");
        loop {
            self.wait_for_parcels().await;
            // The batch is cut only once there is room, so it holds all that has gathered by then.
            let permit = sender.0.reserve().await.map_err(|_| Failure::closed())?;
            let batch = self.queue().take_batch();
            sent_bytes.increment(batch.pieces.iter().map(|piece| piece.len() as u64).sum());
            permit.send(Envelope { body: Some(Body::Batch(batch)) });
        }
    }

    async fn wait_for_parcels(&self) {
        while self.queue().is_empty() {
            self.filled.notified().await;
        }
    }

    fn queue(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

//! The election in etcd: the leader is whoever created the key `leader`, under its own lease.

use std::{sync::Arc, time::Duration};

use etcd_client::{
    Compare, CompareOp, KeyValue, PutOptions, Txn, TxnOp, WatchOptions, WatchStream,
};
use tokio::{
    sync::watch,
    time::{Instant, sleep, timeout},
};
use tokio_util::sync::CancellationToken;

use super::{
    Seat,
    etcd::{Etcd, Lease, RETRY_PAUSE},
};

pub(super) struct Candidate {
    etcd: Arc<Etcd>,
    address: String,
    lease: Lease,
}

/// Keeps `seat` up to date. A watch only hastens the next read, so a lost event does no harm.
pub(super) async fn observe(etcd: Arc<Etcd>, seat: watch::Sender<Seat>) {
    let mut events: Option<WatchStream> = None;
    let mut has_seen_leader = false;
    let mut reserved_until = Instant::now();
    let publish = |news: Seat| seat.send_if_modified(|seat| std::mem::replace(seat, news) != *seat);
    loop {
        let Some((leader, revision)) = read_leader(&etcd).await else {
            if has_seen_leader {
                reserved_until = Instant::now() + RETURN_GRACE;
            }
            events = None;
            publish(Seat::Unknown);
            sleep(RETRY_PAUSE).await;
            continue;
        };
        has_seen_leader |= leader.is_some();
        publish(match leader {
            Some(leader) => Seat::Held(String::from_utf8_lossy(leader.value()).into_owned()),
            None if Instant::now() < reserved_until => Seat::Unknown,
            None => Seat::Vacant,
        });
        if events.is_none() {
            let key = etcd.key("leader");
            let options = Some(WatchOptions::new().with_start_revision(revision + 1));
            events = etcd.call(|mut etcd| async move { etcd.watch(key, options).await }).await;
        }
        let is_watching = match &mut events {
            Some(events) => match timeout(READ_INTERVAL, events.message()).await {
                Ok(event) => event.ok().flatten().is_some_and(|event| !event.canceled()),
                Err(_) => true,
            },
            None => false,
        };
        if !is_watching {
            events = None;
            sleep(RETRY_PAUSE).await;
        }
    }
}

impl Candidate {
    pub(super) fn new(etcd: Arc<Etcd>, address: &str) -> Self {
        Self { etcd, address: address.to_owned(), lease: Lease::new(LEASE_SECONDS) }
    }

    pub(super) async fn win(&mut self, mut seat: watch::Receiver<Seat>) {
        loop {
            // A claim of unknown outcome may have won, and then shows as a seat with our address.
            let (address, has_claimed) = (&self.address, self.lease.id.is_some());
            let is_worth_a_claim = |seat: &Seat| match seat {
                Seat::Held(holder) => has_claimed && holder == address,
                other => *other == Seat::Vacant,
            };
            let _ = seat.wait_for(is_worth_a_claim).await;
            if self.claim().await == Some(true) {
                return;
            }
            sleep(RETRY_PAUSE).await;
        }
    }

    /// Keeps the seat, and takes it back if the lease expired while etcd was away.
    pub(super) async fn hold(
        mut self,
        mut layout: watch::Receiver<Option<Arc<str>>>,
        lost: CancellationToken,
        resigned: CancellationToken,
    ) {
        let keep = async {
            loop {
                let lease = self.lease.id;
                match self.claim().await {
                    Some(false) => return lost.cancel(),
                    Some(true) => {
                        let is_stale =
                            lease != self.lease.id || layout.has_changed().is_ok_and(|is| is);
                        let json = layout.borrow_and_update().clone().filter(|_| is_stale);
                        if let Some(json) = json
                            && self.publish(&json).await.is_none()
                        {
                            layout.mark_changed();
                        }
                        sleep(RENEWAL).await;
                    }
                    None => sleep(RETRY_PAUSE).await,
                }
            }
        };
        resigned.run_until_cancelled(keep).await;
        self.lease.revoke(&self.etcd).await;
    }

    /// Renews the lease and takes the seat if it is vacant. Says whether the seat is ours, if
    /// that is known.
    async fn claim(&mut self) -> Option<bool> {
        let lease = self.lease.renew(&self.etcd).await?;
        if let (Some(leader), _) = read_leader(&self.etcd).await? {
            return Some(leader.lease() == lease);
        }
        let key = self.etcd.key("leader");
        let options = Some(PutOptions::new().with_lease(lease));
        let txn = Txn::new()
            .when([Compare::create_revision(key.as_str(), CompareOp::Equal, 0)])
            .and_then([TxnOp::put(key, self.address.as_str(), options)]);
        let response = self.etcd.call(|mut etcd| async move { etcd.txn(txn).await }).await?;
        // The winner may be an earlier attempt of ours, so a loss is left for the next read.
        response.succeeded().then_some(true)
    }

    async fn publish(&self, json: &str) -> Option<()> {
        if json.len() > MAX_LAYOUT_BYTES {
            tracing::warn!("the layout has {} bytes, too many to publish in etcd", json.len());
            return Some(());
        }
        let txn = Txn::new()
            .when([Compare::lease(self.etcd.key("leader"), CompareOp::Equal, self.lease.id?)])
            .and_then([TxnOp::put(self.etcd.key("layout"), json, None)]);
        let response = self.etcd.call(|mut etcd| async move { etcd.txn(txn).await }).await?;
        response.succeeded().then_some(())
    }
}

const LEASE_SECONDS: i64 = 3;
const RENEWAL: Duration = Duration::from_millis(500);
const READ_INTERVAL: Duration = Duration::from_secs(1);
/// After etcd was away, standbys leave a vacant seat to its last holder for this long.
const RETURN_GRACE: Duration = Duration::from_secs(4);
const MAX_LAYOUT_BYTES: usize = 1 << 20;

/// The leader's key, and the revision at which it was read.
async fn read_leader(etcd: &Etcd) -> Option<(Option<KeyValue>, i64)> {
    let key = etcd.key("leader");
    let response = etcd.call(|mut etcd| async move { etcd.get(key, None).await }).await?;
    Some((response.kvs().first().cloned(), response.header()?.revision()))
}

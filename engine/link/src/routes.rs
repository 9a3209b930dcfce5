//! Which member a parcel goes to, and the lanes to each.

use std::{collections::BTreeMap, sync::Arc};

use gamegrid_contract::{
    Micros,
    control::{Directive, MemberAddress},
    encode,
    layout::{MemberId, ZoneId},
    peer::Parcel,
};
use tokio_util::sync::CancellationToken;

use crate::{
    handshake::Credentials,
    lane::{Lane, count_dropped},
    queue::{BATCH_BYTES, MAX_PARCEL_BYTES},
};

#[derive(Default)]
pub(crate) struct Routes {
    /// Each parcel travels with it, and is dropped by a member that is in another.
    pub(crate) epoch: u64,
    zones: BTreeMap<ZoneId, MemberId>,
    peers: BTreeMap<MemberId, Entry>,
}

/// The lanes to one member.
pub(crate) struct Peer {
    address: String,
    tick: Lane,
    bulk: Lane,
}

impl Routes {
    pub(crate) fn update(
        &mut self,
        now: Micros,
        directive: &Directive,
        credentials: &Arc<Credentials>,
        stop: &CancellationToken,
    ) {
        self.epoch = directive.epoch.number;
        self.zones = directive.zones.iter().map(|zone| (zone.span.id, zone.node)).collect();
        for entry in self.peers.values_mut() {
            entry.unlisted_since.get_or_insert(now);
        }
        for MemberAddress { member, address } in &directive.members {
            if Some(*member) == credentials.introduction.member {
                continue;
            }
            let lane =
                |limit| Lane::open(credentials.clone(), *member, address.clone(), limit, stop);
            let known = self.peer(*member).filter(|peer| peer.address == *address);
            let peer = known.unwrap_or_else(|| {
                let (tick, bulk) = (lane(TICK_QUEUE_BYTES), lane(BULK_QUEUE_BYTES));
                Arc::new(Peer { address: address.clone(), tick, bulk })
            });
            self.peers.insert(*member, Entry { peer, unlisted_since: None });
        }
        self.peers.retain(|member, entry| {
            entry.unlisted_since.is_none_or(|since| now - since < LINGER_MICROS)
                || self.zones.values().any(|node| node == member)
        });
    }

    pub(crate) fn destination(&self, parcel: &Parcel) -> Option<MemberId> {
        match parcel {
            Parcel::Peer { to, .. } | Parcel::Gateway { to, .. } => self.zones.get(to).copied(),
            Parcel::Feed { to, .. } => Some(to.member),
            Parcel::Relay { to, .. } => Some(*to),
        }
    }

    pub(crate) fn peer(&self, member: MemberId) -> Option<Arc<Peer>> {
        self.peers.get(&member).map(|entry| entry.peer.clone())
    }
}

impl Peer {
    pub(crate) fn wake(&self) {
        self.tick.wake();
        self.bulk.wake();
    }

    pub(crate) fn push(&self, epoch: u64, parcel: &Parcel) {
        let bytes = encode(&(epoch, parcel));
        if bytes.len() > MAX_PARCEL_BYTES {
            let size = bytes.len();
            tracing::error!("dropped a parcel of {size} bytes: the limit is {MAX_PARCEL_BYTES}");
            return count_dropped("too_large", 1);
        }
        // Feeds keep to one lane whatever their size. If small ones overtook a large one, the
        // gateway would see a gap and ask for the large one again, without end.
        let is_bulk = bytes.len() > BATCH_BYTES && matches!(parcel, Parcel::Peer { .. });
        if is_bulk { &self.bulk } else { &self.tick }.push(bytes.into());
    }
}

const TICK_QUEUE_BYTES: usize = 16 << 20;
const BULK_QUEUE_BYTES: usize = 128 << 20;
/// A new leader lists a member only once it has heard from it, so lanes outlast a short absence.
const LINGER_MICROS: Micros = 5_000_000;

struct Entry {
    peer: Arc<Peer>,
    unlisted_since: Option<Micros>,
}

//! What zones send each other, and the envelope in which messages reach a zone.

use bytes::Bytes;
use gamegrid_world::Tick;
use serde::{Deserialize, Serialize};

use crate::{
    feed::{Feed, FromGateway},
    layout::{GatewayId, MemberId, ZoneId},
    publication::Relay,
};

/// What travels to a zone node or a gateway on its data streams.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Parcel {
    /// From a zone, to the node of the zone `to`.
    Peer { from: ZoneId, to: ZoneId, message: PeerMessage },
    /// From a gateway, to the node of the zone `to`.
    Gateway { from: GatewayId, to: ZoneId, message: FromGateway },
    /// From a zone, to the gateway `to`.
    Feed { to: GatewayId, feed: Feed },
    /// From the herald, to every thread of the gateway `to`.
    Relay { to: MemberId, relay: Relay },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum PeerMessage {
    /// What the sender's `tick` means to the receiver. A later `revision` (incarnation, count)
    /// cancels an earlier one.
    Frame { tick: Tick, revision: (u64, u64), bytes: Bytes },
    /// The sender has committed the ticks from `first` on, with frames of these hashes.
    Commit { first: Tick, hashes: Vec<u64> },
    /// The sender lacks final frames from `first` on, and holds frames of these hashes (0 for none).
    Resend { first: Tick, held: Vec<u64> },
}

//! How publications reach gateways: in feeds, through the herald, and from the store when those are
//! lost.

use std::ops::Range;

use bytes::Bytes;
use gamegrid_world::{
    EntityId, Tick,
    output::{Output, OutputKind},
};
use serde::{Deserialize, Serialize};

/// All publications are in the order of `(tick, from, n)`, which also names each.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Publication {
    pub tick: Tick,
    pub from: EntityId,
    pub n: u32,
    pub topic: String,
    pub payload: Bytes,
    /// Its topic keeps it in place of its last, or keeps none if it is empty.
    pub is_retained: bool,
}

/// All that a zone, or the whole world, published in some committed ticks.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Published {
    pub ticks: Range<Tick>,
    /// In the order of their ticks.
    pub publications: Vec<Publication>,
}

/// Whole ticks of the world. One gateway, the herald, hears every zone and passes these on, so that
/// the others need hear only the zones near their players.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Relay {
    /// Of the herald's epoch. It changes when the store may have lost ticks.
    pub logins_since: u64,
    pub published: Published,
}

/// Asks the store for the world's publications from the tick `from` on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BacklogRequest {
    pub from: Tick,
    /// Only so many of the latest released ticks are wanted.
    pub max_age_ticks: u64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Backlog {
    /// It starts later than was asked if those ticks are too old or pruned. It ends before
    /// `released` if it would be too large.
    pub published: Published,
    pub released: Tick,
    /// If it starts later than was asked: every retained message, as of `released`.
    pub retained: Option<Vec<Publication>>,
}

/// The most that a world's retained messages count for. One that does not fit is only published.
pub const MAX_RETAINED_BYTES: usize = 64 << 20;

impl Publication {
    /// Those among the outputs of a tick.
    pub fn among(tick: Tick, outputs: &[Output]) -> impl Iterator<Item = Self> {
        outputs.iter().filter_map(move |&Output { from, n, ref kind }| match kind {
            OutputKind::Publish { topic, payload } | OutputKind::Retain { topic, payload } => {
                let is_retained = matches!(kind, OutputKind::Retain { .. });
                Some(Self {
                    tick,
                    from,
                    n,
                    topic: topic.clone(),
                    payload: payload.clone(),
                    is_retained,
                })
            }
            _ => None,
        })
    }

    /// The bytes that it counts for in a limit.
    pub fn size(&self) -> usize {
        size_of::<Self>() + self.topic.len() + self.payload.len()
    }
}

//! What leaders and nodes post in the registry, for processes that have no stream to them.
//!
//! Other releases of gamegrid read these during an update, so they are JSON and only ever grow.

use gamegrid_contract::{PROTOCOL_VERSION, control::Build, encode, epoch::StoreId};
use gamegrid_link::Registry;
use gamegrid_world::digest;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use tokio_util::sync::CancellationToken;

/// A node that runs its build, or waits to.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NodeNotice {
    pub(crate) build: u64,
    pub(crate) protocol: u32,
    pub(crate) slots: u32,
}

impl NodeNotice {
    pub fn new(build: &Build, slots: u32) -> Self {
        Self { build: mark(build), protocol: PROTOCOL_VERSION, slots }
    }

    /// Tells coordinators of this node, until `stop`.
    pub fn post(&self, registry: &Registry, stop: &CancellationToken) {
        let name = format!("{NODES}{:016x}", gamegrid_link::random_member().0);
        post(registry, &name, self, stop);
    }

    pub(crate) async fn read_all(registry: &Registry) -> Option<Vec<Self>> {
        read(registry, NODES).await
    }
}

/// The leading coordinator.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct LeaderNotice {
    /// That of its world.
    pub build: u64,
    /// The `host:port` of its admin API.
    pub admin: Option<String>,
    pub store: Option<StoreId>,
}

impl LeaderNotice {
    pub fn post(&self, registry: &Registry, stop: &CancellationToken) {
        post(registry, LEADER, self, stop);
    }

    pub async fn read(registry: &Registry) -> Option<Self> {
        read(registry, LEADER).await?.pop()
    }
}

/// Equal for builds that can run together.
pub(crate) fn mark(build: &Build) -> u64 {
    digest::bytes(&encode(build))
}

const NODES: &str = "nodes/";
/// Not `leader`, which is the election's own key.
const LEADER: &str = "office";

fn post(registry: &Registry, name: &str, notice: &impl Serialize, stop: &CancellationToken) {
    registry.post(name, serde_json::to_string(notice).expect("a notice is plain data"), stop);
}

async fn read<T: DeserializeOwned>(registry: &Registry, prefix: &str) -> Option<Vec<T>> {
    let texts = registry.notices(prefix).await?;
    Some(texts.iter().filter_map(|text| serde_json::from_str(text).ok()).collect())
}

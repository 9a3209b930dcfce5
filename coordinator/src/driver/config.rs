//! What a coordinator runs with, and how it can fail.

use std::sync::Arc;

use gamegrid_contract::control::{Build, Relocation};
use gamegrid_link::{Registry, Security};
use gamegrid_store::{CoordinatorStore, past::Past};
use gamegrid_world::edit::Editor;
use secrecy::SecretString;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use crate::{admin::ValueCheck, settings::Settings};

/// What a coordinator runs with.
pub struct Config {
    pub settings: Settings,
    pub build: Build,
    pub store: Arc<dyn CoordinatorStore>,
    pub registry: Registry,
    pub security: Security,
    /// Takes the members' streams.
    pub listener: TcpListener,
    /// The address at which members reach `listener`.
    pub advertise: String,
    /// The address at which other coordinators reach its admin API. With TLS they use `advertise`.
    pub admin_advertise: Option<String>,
    /// Guards the admin API and the console's data. Without one they answer whoever can connect,
    /// except another site's page in a browser.
    pub admin_token: Option<SecretString>,
    /// The game's page, for the console to link to.
    pub game_url: Option<String>,
    /// Reads the states that `admin put` is given.
    pub editor: Option<Arc<dyn Editor>>,
    pub check_upgrade: Option<UpgradeCheck>,
    pub check_value: Option<ValueCheck>,
    /// Replays the journal with the game's code, for the console.
    pub past: Option<Arc<dyn Past>>,
    /// Makes the coordinator resign and finish. It does not stop the world.
    pub stop: CancellationToken,
}

/// Runs before this build takes over a world that the given other build wrote. It gives the
/// entities to move, or refuses with a reason. It may block. If the reason is the text of the
/// store's `Unavailable`, it is run again.
pub type UpgradeCheck = Arc<dyn Fn(&Build) -> Result<Vec<Relocation>, String> + Send + Sync>;

/// Why a coordinator finished early, or did not do what was asked.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// This coordinator must not run the stored world.
    #[error("{0}")]
    Refused(String),
    /// The store failed in a way that retrying does not cure.
    #[error("{0}")]
    Store(String),
    #[error("the coordinator has ended")]
    Ended,
    #[error("cannot listen for nodes and gateways: {0}")]
    Listener(String),
}

impl Error {
    pub(super) fn listener(cause: std::io::Error) -> Self {
        Self::Listener(cause.to_string())
    }
}

use gamegrid_contract::Micros;

use crate::TokenKeys;

/// Who may log in, and the limits on clients. `docs/protocol.md` lists the defaults.
#[derive(Clone, Debug)]
pub struct Settings {
    pub allow_guests: bool,
    pub token_keys: TokenKeys,
    /// Where a draining gateway sends its clients. Without it they try the addresses they know.
    pub redirect_url: Option<String>,
    /// The gateway is not ready until the world has run this executable, whose page it serves.
    pub awaited_binary: Option<u64>,
    pub max_connections: usize,
    /// Logins and resumes. Four seconds' worth can come at once.
    pub logins_per_second: u32,
    /// From accepting a connection to its login.
    pub login_timeout_micros: Micros,
    /// How long a client may neither read nor acknowledge.
    pub stall_timeout_micros: Micros,
    /// How long a login outlives a broken connection.
    pub grace_micros: Micros,
    pub max_message_bytes: u32,
    pub max_input_bytes: u32,
    pub inputs_per_second: u32,
    pub max_pending_inputs: u32,
    /// How far back the ticks that an input names may lie.
    pub max_backdate_micros: Micros,
    /// Of entities and emits, for each client.
    pub bytes_per_second: u32,
    /// Of the notices in one message. Further publications wait for the next.
    pub max_notice_bytes: usize,
    /// How far, in the world's time and in bytes, a client can be behind in its topics.
    pub keep_publications_micros: Micros,
    pub max_publication_bytes: usize,
    /// Signs clients' bookmarks. It is secret, and the same for all gateways of a world.
    /// [`run`](crate::run) derives it from the cluster's secret.
    pub bookmark_key: [u8; 32],
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            allow_guests: false,
            token_keys: TokenKeys::default(),
            redirect_url: None,
            awaited_binary: None,
            max_connections: 10_000,
            logins_per_second: 1_000,
            login_timeout_micros: 10_000_000,
            stall_timeout_micros: 10_000_000,
            grace_micros: 10_000_000,
            max_message_bytes: 16 * 1024,
            max_input_bytes: 1024,
            inputs_per_second: 240,
            max_pending_inputs: 256,
            max_backdate_micros: 1_000_000,
            bytes_per_second: 32 * 1024,
            max_notice_bytes: 256 * 1024,
            keep_publications_micros: 30_000_000,
            max_publication_bytes: 16 << 20,
            bookmark_key: [0; 32],
        }
    }
}

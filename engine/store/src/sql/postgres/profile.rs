//! What a new connection learns of its server, and the settings that it then needs.

use std::{collections::BTreeMap, sync::Once, time::Duration};

use tokio_postgres::{Client, Error, SimpleQueryMessage};

use super::{backend_key::announced_process, settings::Settings};

pub(super) struct Profile {
    pub is_standby: bool,
    pub is_read_only: bool,
    /// A pooler may give each transaction another session, so nothing can be left in one.
    pub is_pooled: bool,
    /// Each is `NAME = VALUE`.
    pub assignments: Vec<String>,
    /// How long the server may be silent. A live one cancels a statement first, and says why.
    pub patience: Duration,
}

impl Profile {
    /// It prepares no statement and sets nothing, as the session may be shared.
    pub async fn read(client: &Client, settings: &Settings) -> Result<Self, Error> {
        let mut found = BTreeMap::new();
        for message in client.simple_query(SELECT_SETTINGS).await? {
            if let SimpleQueryMessage::Row(row) = message {
                let text = |column| row.try_get(column).map(|it| it.unwrap_or_default().to_owned());
                found.insert(text(0)?, (text(1)?, text(2)?));
            }
        }
        let value = |name: &str| found.get(name).map_or("", |(value, _)| value);
        let stands = |name: &str| match found.get(name).map(|(_, scope)| scope.as_str()) {
            Some("own") | None => true,
            // What is meant for all of a server's clients must not cost a world ticks or its failover.
            Some("server") if name == "synchronous_commit" => value(name) != "off",
            Some("server") if name == IDLE => value(name).parse().is_ok_and(|ms: u32| ms < IDLE_MS),
            Some(scope) => scope == "server",
        };
        if stands("synchronous_commit") && value("synchronous_commit") == "off" {
            static WARNING: Once = Once::new();
            let name = &settings.name;
            WARNING.call_once(|| tracing::warn!("a crash of {name} can lose committed ticks, because synchronous_commit is off for this user or database"));
        }
        let theirs =
            value("statement_timeout").parse().ok().filter(|_| stands("statement_timeout"));
        let statement_ms = settings.statement_timeout_ms.or(theirs).unwrap_or(STATEMENT_MS);
        let idle_ms = IDLE_MS.to_string();
        let wishes = [(IDLE, &*idle_ms), ("synchronous_commit", "on")].into_iter().chain(PLANNING);
        let wishes = wishes.filter(|(name, wish)| !stands(name) && value(name) != *wish);
        let mut assignments = Vec::from_iter(wishes.map(|(name, wish)| format!("{name} = {wish}")));
        assignments.push(format!("statement_timeout = {statement_ms}"));
        let is_standby = value("standby") == "true";
        Ok(Self {
            is_standby,
            is_read_only: is_standby || value("default_transaction_read_only") == "on",
            is_pooled: value("pid").parse().ok() != announced_process(client).await,
            assignments,
            patience: match statement_ms {
                0 => LONGEST_PATIENCE,
                ms => Duration::from_millis(u64::from(ms) + 1_000),
            },
        })
    }
}

const STATEMENT_MS: u32 = 5_000;
const LONGEST_PATIENCE: Duration = Duration::from_secs(3_600);
const IDLE: &str = "idle_in_transaction_session_timeout";
/// A frozen process holds its locks, and so delays its own takeover, for this long.
const IDLE_MS: u32 = 2_000;
/// Each query has an index made for it. A plan made while the tables were still empty would scan
/// them instead, and be kept.
const PLANNING: [(&str, &str); 4] = [
    ("plan_cache_mode", "force_generic_plan"),
    ("enable_seqscan", "off"),
    ("enable_bitmapscan", "off"),
    ("jit", "off"),
];
/// Each setting, and whether it was set for this connection, user or database, or for the server.
const SELECT_SETTINGS: &str = "SELECT name, setting, CASE
        WHEN source IN ('client', 'user', 'database', 'database user') THEN 'own'
        WHEN setting <> boot_val THEN 'server' END
    FROM pg_settings WHERE name IN ('statement_timeout', 'idle_in_transaction_session_timeout',
        'synchronous_commit', 'default_transaction_read_only', 'plan_cache_mode', 'enable_seqscan',
        'enable_bitmapscan', 'jit')
    UNION ALL VALUES ('pid', pg_backend_pid()::TEXT, ''), ('standby', pg_is_in_recovery()::TEXT, '')";

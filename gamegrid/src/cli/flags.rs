//! The commands and their flags. `layers` gives each flag its variable and its key.

use std::{
    path::PathBuf,
    time::{Duration, SystemTime},
};

use axum::http::Uri;
use clap::{Args, Parser, Subcommand, ValueEnum, value_parser};
use gamegrid_gateway::Issuer;
use gamegrid_world::Key;
use gamegrid_zone_node::Service;
use ipnet::IpNet;
use secrecy::SecretString;

use super::{
    commands::desk,
    network::parse_address,
    values::{
        parse_admin_url, parse_etcd_url, parse_filter, parse_folder, parse_gateway_url,
        parse_network, parse_origin, parse_page_url, parse_public_url, parse_store,
        parse_webtransport_url,
    },
};
use crate::bots::Pattern;

/// A seamless multiplayer world, served by gamegrid.
#[derive(Parser)]
pub(crate) struct Flags {
    #[command(subcommand)]
    pub command: Command,
    /// A TOML file with a key for each flag. Flags and variables override it
    #[arg(long, global = true, value_name = "FILE", help_heading = COMMON)]
    pub config: Option<PathBuf>,
    /// What to log: a level, or a filter such as "warn,gamegrid_link=debug"
    #[arg(long, global = true, value_name = "FILTER", help_heading = COMMON)]
    #[arg(default_value = "info", value_parser = parse_filter)]
    pub log: String,
    /// The form of the log, on standard error
    #[arg(long, global = true, value_name = "FORMAT", help_heading = COMMON)]
    #[arg(default_value = "text")]
    pub log_format: LogFormat,
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum LogFormat {
    Text,
    Json,
}

#[derive(Subcommand)]
#[expect(clippy::large_enum_variant, reason = "a process makes one")]
pub(crate) enum Command {
    /// Run the whole world in this process, with guest logins
    Dev(Dev),
    /// Run a cluster's coordinator. Several may run, and one leads
    Coordinator(Coordinator),
    /// Run zones for a cluster
    ZoneNode(ZoneNode),
    /// Hold clients for a cluster
    Gateway(Gateway),
    /// Play with many real clients, and report what they saw
    Bots(Bots),
    /// Inspect or command a running world
    Admin(Admin),
    /// Replay the journal in one process, and compare it with what was committed
    Verify(Verify),
    /// Print an entity as it was after any kept tick
    Inspect(super::commands::past::Inspect),
    /// Print an entity's steps: its events, what changed, and what it sent
    Replay(super::commands::past::Replay),
    /// Print every key's entity from a store or a backup, as `admin export` does from a running world
    Export(super::commands::past::Export),
    /// Copy the whole world, as it was after a kept tick, into a new store
    Restore(super::commands::past::Restore),
    /// Say whether this build can take a world over, and with what pause. It only reads
    CheckUpgrade(super::commands::check_upgrade::Flags),
    /// Go on from a crash whose journal this build replays differently
    ///
    /// It takes this build's replay as the world's past, and leaves the world stopped. Posts and
    /// calls that have taken effect stand, and are not repeated. Every player logs in again. It
    /// cannot be undone, so back the store up first.
    Recover(Recover),
    /// Run the planner over recorded movement, to see how many servers it needs
    Plan(crate::plan::Options),
    /// Write client code for the game's typed parts, inputs, emits and topics
    Schema(super::commands::schema::Flags),
    /// Print a login token, signed with GAMEGRID_TOKEN_SECRET
    Token(Token),
}

#[derive(Args)]
pub(crate) struct Dev {
    /// The folder that holds the world
    #[arg(long, value_name = "DIR", default_value = "./gamegrid-data", value_parser = parse_folder)]
    pub data: String,
    /// Where players and the game's page are served. Port 0 picks a free one
    #[arg(long, value_name = "ADDR", default_value = GAME_ADDRESS, value_parser = parse_address)]
    pub listen: String,
    /// Where the console, the admin API and metrics are served
    #[arg(long, value_name = "ADDR", default_value = ADMIN_ADDRESS, value_parser = parse_address)]
    pub admin: String,
    /// Zone nodes in this process, with one slot each
    #[arg(long, value_name = "N", default_value_t = 8)]
    #[arg(value_parser = value_parser!(u32).range(1..=64))]
    pub nodes: u32,
    /// Bots that play along. Unless --split-at is given, it becomes 30% of them
    #[arg(long, value_name = "N", default_value_t = 0)]
    #[arg(value_parser = value_parser!(u32).range(..=MAX_BOTS))]
    pub bots: u32,
    /// Where the bots go: roam, crowd or march
    #[arg(long, default_value = "march")]
    pub pattern: Pattern,
    /// Run every step twice, and not only a sample, to find one that is not deterministic
    #[arg(long)]
    pub check: bool,
    #[command(flatten)]
    pub services: Services,
    #[command(flatten)]
    pub steps: Steps,
    #[command(flatten)]
    pub content: Content,
    #[command(flatten)]
    pub world: World,
    #[command(flatten)]
    pub limits: Limits,
}

#[derive(Args)]
pub(crate) struct Coordinator {
    /// Where nodes and gateways connect
    #[arg(long, value_name = "ADDR", default_value = FREE_ADDRESS, value_parser = parse_address)]
    pub listen: String,
    /// Where the console, the admin API and metrics are served
    #[arg(long, value_name = "ADDR", default_value = ADMIN_ADDRESS, value_parser = parse_address)]
    pub admin: String,
    /// The game's page, for the console to link to
    #[arg(long, value_name = "URL", value_parser = parse_page_url)]
    pub game_url: Option<String>,
    /// When elected, take over a world that another build runs
    #[arg(long)]
    pub handover: bool,
    /// While standing by, pass admin requests on to the leader
    #[arg(long)]
    pub forward_admin: bool,
    /// Where Kubernetes' external metrics API is served, for the HorizontalPodAutoscaler
    #[arg(long, value_name = "ADDR", value_parser = parse_address)]
    pub autoscaler: Option<String>,
    /// The certificate chain of --autoscaler, in PEM
    #[arg(long, value_name = "FILE")]
    pub autoscaler_cert: Option<PathBuf>,
    /// The private key of --autoscaler-cert
    #[arg(long, value_name = "FILE")]
    pub autoscaler_key: Option<PathBuf>,
    #[command(flatten)]
    pub content: Content,
    #[command(flatten)]
    pub world: World,
    #[command(flatten)]
    pub cluster: Cluster,
}

#[derive(Args)]
pub(crate) struct ZoneNode {
    /// Where other nodes and gateways connect
    #[arg(long, value_name = "ADDR", default_value = FREE_ADDRESS, value_parser = parse_address)]
    pub listen: String,
    /// Where metrics and health are served
    #[arg(long, value_name = "ADDR", default_value = FREE_ADDRESS, value_parser = parse_address)]
    pub admin: String,
    /// How many zones it takes [default: one for each core]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=1_024))]
    pub slots: Option<u32>,
    /// What operators call it [default: its advertised address]
    #[arg(long, value_parser = parse_name)]
    pub name: Option<String>,
    /// The longest that it waits, after SIGTERM, for its zones to move
    #[arg(long, value_name = "SECONDS", default_value_t = 25)]
    pub drain_seconds: u32,
    /// While the world runs another build, wait instead of exiting
    #[arg(long)]
    pub handover: bool,
    #[command(flatten)]
    pub services: Services,
    #[command(flatten)]
    pub steps: Steps,
    #[command(flatten)]
    pub content: Content,
    #[command(flatten)]
    pub cluster: Cluster,
}

#[derive(Args)]
pub(crate) struct Gateway {
    /// Where players and the game's page are served
    #[arg(long, value_name = "ADDR", default_value = GAME_ADDRESS, value_parser = parse_address)]
    pub listen: String,
    /// Where nodes connect [default: a free port on the host of --listen]
    #[arg(long, value_name = "ADDR", value_parser = parse_address)]
    pub link: Option<String>,
    /// Where metrics and health are served
    #[arg(long, value_name = "ADDR", default_value = FREE_ADDRESS, value_parser = parse_address)]
    pub admin: String,
    /// What operators call it [default: its advertised address]
    #[arg(long, value_parser = parse_name)]
    pub name: Option<String>,
    /// Be ready only once the world runs this executable, whose page this gateway serves
    #[arg(long)]
    pub handover: bool,
    /// Let anyone log in without a token
    #[arg(long)]
    pub allow_guests: bool,
    /// Also accept tokens signed for the public keys in this file: PEM, or a JWKS
    #[arg(long, value_name = "FILE")]
    pub token_public_key: Vec<PathBuf>,
    /// Accept a login provider's tokens: 'ISS prefix=TEXT [keys=URL|FILE|secret] [aud=NAME]'
    #[arg(long, value_name = "ISSUER")]
    pub token_issuer: Vec<Issuer>,
    /// Accept only tokens with this `aud`
    #[arg(long, value_name = "NAME")]
    pub token_audience: Option<String>,
    /// Where clients reach this very gateway. It then gets a region, and the players in it
    #[arg(long, value_name = "URL", value_parser = parse_public_url)]
    pub public_url: Option<Uri>,
    /// Where clients are sent when this gateway drains
    #[arg(long, value_name = "URL", value_parser = parse_gateway_url)]
    pub redirect_url: Option<String>,
    /// Serve clients over TLS, with this certificate chain in PEM
    #[arg(long, value_name = "FILE")]
    pub tls_cert: Option<PathBuf>,
    /// The private key of --tls-cert
    #[arg(long, value_name = "FILE")]
    pub tls_key: Option<PathBuf>,
    #[command(flatten)]
    pub limits: Limits,
    #[command(flatten)]
    pub cluster: Cluster,
}

#[derive(Args)]
pub(crate) struct Bots {
    /// The gateways
    #[arg(long, value_name = "URLS", default_value = "ws://127.0.0.1:7777")]
    #[arg(value_parser = parse_gateway_url)]
    pub url: Vec<String>,
    /// The `aud` of their tokens, for gateways that require one
    #[arg(long, value_name = "NAME")]
    pub token_audience: Option<String>,
    /// How many bots
    #[arg(long, value_name = "N", default_value_t = 100)]
    #[arg(value_parser = value_parser!(u32).range(1..=MAX_BOTS))]
    pub count: u32,
    /// How long to play once all are in [default: until Ctrl-C]
    #[arg(long, value_name = "S")]
    pub seconds: Option<u32>,
    /// Where they go: roam, crowd or march
    #[arg(long, default_value = "roam")]
    pub pattern: Pattern,
    /// Print the report as one JSON object
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub(crate) struct Admin {
    #[command(subcommand)]
    pub command: AdminCommand,
    /// The admin address of `dev`, or those of the coordinators
    #[arg(long, global = true, value_name = "URLS")]
    #[arg(default_value = "http://127.0.0.1:7778", value_parser = parse_admin_url)]
    pub admin: Vec<String>,
    /// Names the command, so that it applies once however often it is given [default: a fresh id]
    #[arg(long, global = true, value_name = "ID")]
    pub request_id: Option<String>,
    /// Print the answer as one JSON object
    #[arg(long, global = true)]
    pub json: bool,
}

#[derive(Subcommand)]
pub(crate) enum AdminCommand {
    /// Show the ticks, nodes and zones, and what holds up commit
    Status,
    /// Show step time, count, state size and client bytes by kind of entity
    Top,
    /// Move all zones off a node, which stays up
    Drain {
        /// The node's name
        node: String,
    },
    /// Save the whole world at one tick, and keep it stopped
    Stop,
    /// Let a stopped world go on
    Start,
    /// End a player's login
    Kick {
        /// The player's key
        key: Key,
        /// What the player is told
        #[arg(default_value = "an operator ended the login")]
        reason: String,
    },
    /// End a player's login, and refuse further ones
    Ban {
        /// The player's key
        key: Key,
        /// What the player is told
        #[arg(default_value = "an operator has banned this player")]
        reason: String,
        /// How long it lasts, such as 90min or 7d [default: for good]
        #[arg(long = "for", value_name = "TIME", value_parser = humantime::parse_duration)]
        length: Option<Duration>,
        /// When it ends, such as 2031-01-31T18:00:00Z
        #[arg(long, value_name = "TIME", value_parser = parse_time, conflicts_with = "length")]
        until: Option<SystemTime>,
    },
    /// Let a banned player log in again
    Unban {
        /// The player's key
        key: Key,
    },
    /// List the bans that are in force
    Bans,
    /// Set a world-wide value, for all steps from one tick on
    Set {
        /// The value's name
        name: String,
        /// JSON, or a plain text. null removes the value
        #[arg(allow_hyphen_values = true)]
        value: String,
    },
    /// List the world-wide values
    Values,
    /// Mail a text to a key, whose entity gets it as Event::Admin, and print its answer
    Send(desk::SendText),
    /// List the keys, a page at a time
    List(desk::List),
    /// Print every key's entity as `get` does, one on each line
    Export(desk::Export),
    /// Change the state or the position of a key's entity, live or parked
    Put(desk::Put),
    /// Delete a key's state, mail, ban and row for good
    Erase(desk::Erase),
    /// Print an entity's committed state as JSON, live or parked
    Get {
        /// Its key or its id
        #[arg(value_name = "KEY|ID")]
        name: String,
    },
    /// Send a text to the clients that are subscribed to a topic
    Publish {
        /// The topic
        topic: String,
        /// The text
        #[arg(allow_hyphen_values = true)]
        text: String,
    },
    /// List the set-aside entities and the undeliverable mail
    Failures {
        /// Go on from the end of an earlier page
        #[arg(long, value_name = "ID")]
        after: Option<String>,
    },
    /// Return set-aside entities to the world, or mail undeliverable letters again
    Retry(desk::Retry),
    /// Delete a set-aside entity or an undeliverable letter
    Discard {
        /// As `failures` lists it
        id: String,
    },
}

#[derive(Args)]
pub(crate) struct Verify {
    /// A postgres:// URL, or the folder that was given to `dev --data`
    #[arg(long, value_name = "URL", default_value = "./gamegrid-data", value_parser = parse_store)]
    pub store: SecretString,
    /// Print the verdict as one JSON object
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub content: Content,
}

#[derive(Args)]
pub(crate) struct Recover {
    /// A postgres:// URL, or the folder that was given to `dev --data`
    #[arg(long, value_name = "URL", default_value = "./gamegrid-data", value_parser = parse_store)]
    pub store: SecretString,
    /// Print what was done as one JSON object
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub content: Content,
}

#[derive(Args)]
pub(crate) struct Steps {
    /// How long a step may run before its entity is set aside
    #[arg(long, value_name = "SECONDS", default_value_t = 10)]
    #[arg(value_parser = value_parser!(u32).range(1..))]
    pub step_seconds: u32,
}

#[derive(Args)]
pub(crate) struct Token {
    /// The key of the player
    pub key: Key,
    /// How long the token is good for
    #[arg(long, value_name = "SECONDS", default_value_t = 3_600)]
    #[arg(value_parser = value_parser!(u32).range(1..))]
    pub valid_seconds: u32,
    /// Its `aud`, for gateways that require one
    #[arg(long, value_name = "NAME")]
    pub token_audience: Option<String>,
}

#[derive(Args)]
pub(crate) struct Content {
    /// A folder of files for the game to load
    #[arg(long, value_name = "DIR")]
    pub assets: Option<PathBuf>,
}

#[derive(Args)]
pub(crate) struct Services {
    /// An http:// or https:// service that the game can call
    #[arg(long, value_name = "NAME=URL")]
    pub service: Vec<Service>,
}

#[derive(Args)]
pub(crate) struct World {
    /// Split a zone that has more players than this, in place of measuring its load
    #[arg(long, value_name = "PLAYERS", value_parser = value_parser!(u32).range(1..))]
    pub split_at: Option<u32>,
    /// How many can be logged in, over all gateways. Others wait in a queue [default: no limit]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    pub max_players: Option<u32>,
    /// How much of the past is kept for `inspect`, `replay`, `restore` and `verify`
    #[arg(long, value_name = "SECONDS", default_value_t = 3_600)]
    pub retention_seconds: u32,
}

#[derive(Args)]
#[command(next_help_heading = "Limits on clients")]
pub(crate) struct Limits {
    /// Further connections are refused
    #[arg(long, value_name = "N", default_value_t = defaults().max_connections as u32)]
    #[arg(value_parser = value_parser!(u32).range(1..))]
    pub max_connections: u32,
    /// The same for each address but loopback. Behind a proxy it needs --trusted-proxies
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    pub max_connections_per_address: Option<u32>,
    /// The proxies whose X-Forwarded-For or PROXY header names the client, such as 10.0.0.0/8
    #[arg(long, value_name = "NETWORKS", value_parser = parse_network)]
    pub trusted_proxies: Vec<IpNet>,
    /// The most threads that hold clients [default: one for each core]
    #[arg(long, value_name = "N", value_parser = value_parser!(u8).range(1..))]
    pub threads: Option<u8>,
    /// Logins and resumes, for each of those threads
    #[arg(long, value_name = "N", default_value_t = defaults().logins_per_second)]
    #[arg(value_parser = value_parser!(u32).range(1..))]
    pub logins_per_second: u32,
    /// From each client
    #[arg(long, value_name = "N", default_value_t = defaults().inputs_per_second)]
    #[arg(value_parser = value_parser!(u32).range(1..))]
    pub inputs_per_second: u32,
    /// The largest input
    #[arg(long, value_name = "BYTES", default_value_t = defaults().max_input_bytes)]
    #[arg(value_parser = value_parser!(u32).range(1..=65_536))]
    pub max_input_bytes: u32,
    /// The budget for each client's updates
    #[arg(long, value_name = "BYTES", default_value_t = defaults().bytes_per_second)]
    #[arg(value_parser = value_parser!(u32).range(1_024..))]
    pub client_bytes_per_second: u32,
    /// How long a login outlives a broken connection
    #[arg(long, value_name = "SECONDS")]
    #[arg(default_value_t = (defaults().grace_micros / 1_000_000) as u32)]
    pub grace_seconds: u32,
    /// The origins whose pages may connect, such as https://play.example.com [default: all]
    #[arg(long, value_name = "ORIGINS", value_parser = parse_origin)]
    pub allowed_origins: Vec<String>,
    /// Offer WebTransport, on UDP at the address of --listen. It needs the feature `webtransport`
    #[arg(long)]
    pub webtransport: bool,
    /// The same, where clients reach that port at this https:// address
    #[arg(long, value_name = "URL", value_parser = parse_webtransport_url)]
    pub webtransport_url: Option<Uri>,
}

#[derive(Args)]
#[command(next_help_heading = "Cluster")]
pub(crate) struct Cluster {
    /// A postgres:// URL, or a local folder if all roles run on this machine
    #[arg(long, value_name = "URL", value_parser = parse_store)]
    pub store: SecretString,
    /// The URLs of etcd
    #[arg(long, value_name = "URLS", required = true, value_parser = parse_etcd_url)]
    pub etcd: Vec<String>,
    /// What this world's keys in etcd start with
    #[arg(long, value_name = "PREFIX", default_value = "/gamegrid")]
    pub etcd_prefix: String,
    /// Log in to etcd as this user, with GAMEGRID_ETCD_PASSWORD
    #[arg(long, value_name = "NAME")]
    pub etcd_user: Option<String>,
    /// The authority that signed etcd's certificate, in PEM. Needed for https://
    #[arg(long, value_name = "FILE")]
    pub etcd_ca: Option<PathBuf>,
    /// A certificate to show to etcd
    #[arg(long, value_name = "FILE")]
    pub etcd_cert: Option<PathBuf>,
    /// The private key of --etcd-cert
    #[arg(long, value_name = "FILE")]
    pub etcd_key: Option<PathBuf>,
    /// The HOST or HOST:PORT at which other roles reach this one [default: where it listens]
    #[arg(long, value_name = "HOST")]
    pub advertise: Option<String>,
    /// Use TLS between roles, and trust this authority, in PEM
    #[arg(long, value_name = "FILE")]
    pub link_ca: Option<PathBuf>,
    /// This role's certificate, as a server and as a client
    #[arg(long, value_name = "FILE")]
    pub link_cert: Option<PathBuf>,
    /// The private key of --link-cert
    #[arg(long, value_name = "FILE")]
    pub link_key: Option<PathBuf>,
    /// The name in other roles' certificates [default: their advertised host]
    #[arg(long, value_name = "NAME")]
    pub link_server_name: Option<String>,
}

const COMMON: &str = "Every command";
const GAME_ADDRESS: &str = "127.0.0.1:7777";
const ADMIN_ADDRESS: &str = "127.0.0.1:7778";
const FREE_ADDRESS: &str = "127.0.0.1:0";
const MAX_BOTS: i64 = 100_000;
const MAX_NAME_BYTES: usize = 253;

fn defaults() -> gamegrid_gateway::Settings {
    gamegrid_gateway::Settings::default()
}

fn parse_time(text: &str) -> Result<SystemTime, &'static str> {
    humantime::parse_rfc3339(text).map_err(|_| "write a time in UTC, as 2031-01-31T18:00:00Z")
}

fn parse_name(text: &str) -> Result<String, String> {
    if (1..=MAX_NAME_BYTES).contains(&text.len()) && !text.contains(char::is_control) {
        return Ok(text.to_owned());
    }
    Err(format!("a name has 1 to {MAX_NAME_BYTES} bytes, and no control character"))
}

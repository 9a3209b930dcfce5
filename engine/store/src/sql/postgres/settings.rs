//! What the options of a connection mean. One that libpq honours and gamegrid cannot is refused.

use std::{
    fmt::{self, Display},
    net::IpAddr,
    path::{Path, PathBuf},
    sync::OnceLock,
    time::Duration,
};

use secrecy::SecretString;
use tokio_postgres::{
    Config,
    config::{ChannelBinding, SslNegotiation},
};

use super::{
    conninfo::{Conninfo, Variables},
    passfile,
    tls::Tls,
};
use crate::error::{Error, Result};

pub(super) struct Settings {
    /// All but the host, the password and `sslmode`, which can differ between attempts.
    pub config: Config,
    pub hosts: Vec<Host>,
    pub shuffles_hosts: bool,
    pub target: Target,
    pub read_only: bool,
    pub tls: Tls,
    /// The servers and the database, for messages.
    pub name: String,
    /// For each address.
    pub connect_timeout: Duration,
    pub statement_timeout_ms: Option<u32>,
    password: Option<SecretString>,
    passfile: Option<PathBuf>,
    opened: OnceLock<()>,
}

pub(super) struct Host {
    /// A name, an address, or the folder of a Unix socket.
    pub name: String,
    /// Spares the look-up of the name.
    pub address: Option<IpAddr>,
    pub port: u16,
}

/// Which kind of server will do: `target_session_attrs`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Target {
    Any,
    ReadWrite,
    ReadOnly,
    Primary,
    Standby,
    PreferStandby,
}

impl Settings {
    pub fn parse(url: &str, variables: Variables, read_only: bool) -> Result<Self> {
        let options = Conninfo::parse(url).map_err(|cause| {
            Error::refused(
                format!("the store's URL is malformed: {cause}"),
                "write postgres://USER:PASSWORD@HOST:PORT/DATABASE?sslmode=MODE, and \
                 percent-encode any @, /, & or % in the password",
            )
        })?;
        let home = variables("HOME").map(PathBuf::from);
        Self::read(&options.or_variables(variables), home.as_deref(), read_only).map_err(|cause| {
            Error::refused(
                format!("the store's settings cannot be used: {cause}"),
                "correct the store's URL or that variable; docs/storage.md lists the options",
            )
        })
    }

    /// The file is read for each connection, so a new password there needs no restart.
    pub fn password(&self, host: &Host) -> Option<SecretString> {
        self.password.clone().or_else(|| {
            let name = if host.name == socket_folder() { "localhost" } else { &host.name };
            let (database, user) = (self.config.get_dbname()?, self.config.get_user()?);
            passfile::find(self.passfile.as_ref()?, [name, &host.port.to_string(), database, user])
        })
    }

    /// Says that a world has been opened with these settings.
    pub fn note_opened(&self) {
        self.opened.get_or_init(|| ());
    }

    pub fn unavailable(&self, cause: impl Display) -> Error {
        Error::Unavailable(format!("{}: {cause}", self.name))
    }

    /// A fault that at first is taken for a mistake in the settings. Once they have worked, it is
    /// that of a failover, a restore or a rotation, and can pass.
    pub fn refused(&self, cause: impl Display, help: &str) -> Error {
        match self.opened.get() {
            Some(()) => self.unavailable(cause),
            None => Error::refused(format!("{} cannot be used: {cause}", self.name), help),
        }
    }

    fn read(options: &Conninfo, home: Option<&Path>, read_only: bool) -> Result<Self, String> {
        if let Some(keyword) = UNSUPPORTED.into_iter().find(|it| options.get(it).is_some()) {
            return Err(format!("{} is not supported", options.name(keyword)));
        }
        options.choice("gssencmode", &[("disable", ()), ("prefer", ())])?;
        let (config, hosts) = (config(options)?, hosts(options)?);
        let target = match options.choice("target_session_attrs", &TARGETS)? {
            target if read_only => target.unwrap_or(Target::Any),
            Some(Target::ReadOnly | Target::Standby) => {
                let name = options.name("target_session_attrs");
                return Err(format!("{name} asks for a server that takes no writes"));
            }
            // A standby's rows may lag, and a role would think that the store had gone back.
            _ => Target::ReadWrite,
        };
        let places: Vec<_> = hosts.iter().map(Host::to_string).collect();
        let database = config.get_dbname().unwrap_or_default();
        let seconds = options.positive("connect_timeout")?.unwrap_or(CONNECT_SECONDS);
        let passfile = options.get("passfile").map(PathBuf::from);
        let shuffles =
            options.choice("load_balance_hosts", &[("disable", false), ("random", true)]);
        Ok(Self {
            name: format!("PostgreSQL at {}/{database}", places.join(",")),
            config,
            hosts,
            shuffles_hosts: shuffles?.unwrap_or(false),
            target,
            read_only,
            tls: Tls::new(options, home)?,
            connect_timeout: Duration::from_secs(seconds.into()),
            statement_timeout_ms: options.positive("statement_timeout")?,
            password: options.get("password").map(Into::into),
            passfile: passfile.or_else(|| Some(home?.join(".pgpass"))),
            opened: OnceLock::new(),
        })
    }
}

impl Host {
    pub fn is_socket(&self) -> bool {
        self.name.starts_with('/') && self.address.is_none()
    }
}

impl Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.name.contains(':') {
            true => write!(f, "[{}]:{}", self.name, self.port),
            false => write!(f, "{}:{}", self.name, self.port),
        }
    }
}

/// To pass over any of these could make a connection less safe than it was asked to be.
const UNSUPPORTED: [&str; 7] =
    ["replication", "require_auth", "requirepeer", "service", "sslcrl", "sslcrldir", "sslpassword"];
const TARGETS: [(&str, Target); 6] = [
    ("any", Target::Any),
    ("read-write", Target::ReadWrite),
    ("read-only", Target::ReadOnly),
    ("primary", Target::Primary),
    ("standby", Target::Standby),
    ("prefer-standby", Target::PreferStandby),
];
const CONNECT_SECONDS: u32 = 5;
const DEFAULT_PORT: u16 = 5432;
/// With these a machine that has vanished is noticed, however long a statement may take.
const KEEPALIVE_SECONDS: u32 = 5;
const UNACKNOWLEDGED_MS: u32 = 15_000;

fn config(options: &Conninfo) -> Result<Config, String> {
    let mut config = Config::new();
    let user = match options.get("user") {
        Some(user) => user.to_owned(),
        None => whoami::username().map_err(|_| "no user is given")?,
    };
    config.dbname(options.get("dbname").unwrap_or(&user)).user(user);
    let application = options.get("application_name").or(options.get("fallback_application_name"));
    config.application_name(application.unwrap_or("gamegrid"));
    if let Some(arguments) = options.get("options") {
        config.options(arguments);
    }
    let bindings = [
        ("disable", ChannelBinding::Disable),
        ("prefer", ChannelBinding::Prefer),
        ("require", ChannelBinding::Require),
    ];
    if let Some(binding) = options.choice("channel_binding", &bindings)? {
        config.channel_binding(binding);
    }
    let negotiations = [("postgres", SslNegotiation::Postgres), ("direct", SslNegotiation::Direct)];
    if let Some(negotiation) = options.choice("sslnegotiation", &negotiations)? {
        config.ssl_negotiation(negotiation);
    }
    let seconds = |keyword| {
        let given = options.positive(keyword);
        given.map(|it| Duration::from_secs(it.unwrap_or(KEEPALIVE_SECONDS).into()))
    };
    let unacknowledged_ms = options.positive("tcp_user_timeout")?.unwrap_or(UNACKNOWLEDGED_MS);
    config
        .keepalives(
            options.positive("keepalives")?.is_some() || options.get("keepalives").is_none(),
        )
        .keepalives_idle(seconds("keepalives_idle")?)
        .keepalives_interval(seconds("keepalives_interval")?)
        .tcp_user_timeout(Duration::from_millis(unacknowledged_ms.into()));
    if let Some(count) = options.positive("keepalives_count")? {
        config.keepalives_retries(count);
    }
    Ok(config)
}

fn hosts(options: &Conninfo) -> Result<Vec<Host>, String> {
    let list = |keyword| options.get(keyword).map_or(Vec::new(), |it| it.split(',').collect());
    let (names, addresses, ports) = (list("host"), list("hostaddr"), list("port"));
    let count = names.len().max(addresses.len()).max(1);
    if [names.len(), addresses.len()].iter().any(|given| ![0, count].contains(given))
        || ![0, 1, count].contains(&ports.len())
    {
        return Err("the lists of host, hostaddr and port differ in length".into());
    }
    let host = |index: usize| {
        let [name, address, port] =
            [names.get(index), addresses.get(index), ports.get(index).or(ports.first())]
                .map(|item| item.copied().filter(|item| !item.is_empty()));
        let wrong = |keyword, what| format!("{} is not {what}", options.name(keyword));
        Ok(Host {
            name: name.or(address).unwrap_or(socket_folder()).to_owned(),
            address: address
                .map(str::parse)
                .transpose()
                .map_err(|_| wrong("hostaddr", "an address"))?,
            port: port
                .map_or(Ok(DEFAULT_PORT), str::parse)
                .map_err(|_| wrong("port", "a port's number"))?,
        })
    };
    (0..count).map(host).collect()
}

/// Where distributions put the server's socket, and else where PostgreSQL itself does.
fn socket_folder() -> &'static str {
    Some("/var/run/postgresql").filter(|folder| Path::new(folder).is_dir()).unwrap_or("/tmp")
}

use std::{
    fs::{self, Permissions},
    os::unix::{
        fs::{PermissionsExt, chown},
        process::CommandExt,
    },
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    thread,
    time::Duration,
};

use rustix::process::{Signal, geteuid};
use tempfile::TempDir;

use crate::{
    Certificates, free_port,
    process::{Process, entries, run},
};

/// A PostgreSQL server with one empty database. It asks for a password.
pub struct Postgres {
    /// Dropped before its folder.
    process: Option<Process>,
    folder: TempDir,
    port: u16,
    tls: bool,
    /// The user and group to run as, since PostgreSQL refuses root.
    owner: Option<(u32, u32)>,
}

pub struct HeldSnapshot(Child);

impl Drop for HeldSnapshot {
    fn drop(&mut self) {
        // That closes its input, at which it ends.
        self.0.wait().ok();
    }
}

impl Postgres {
    pub const PASSWORD: &str = "only-for-tests";

    pub fn start() -> Self {
        Self::create(None)
    }

    /// A server that refuses connections without TLS.
    pub fn start_tls(certificates: &Certificates) -> Self {
        Self::create(Some(certificates))
    }

    pub fn url(&self) -> String {
        self.url_of("postgres")
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    pub fn socket_folder(&self) -> &Path {
        self.folder.path()
    }

    /// A `psql` of this user's that prints whether it has reached a standby.
    pub fn psql(url: &str, home: &Path) -> Command {
        let mut command = Command::new(program("psql"));
        command.args(["-XAtqw", "-d", url, "-c", "SELECT pg_is_in_recovery()"]).env("HOME", home);
        command
    }

    /// Runs SQL, and returns the rows as lines.
    pub fn sql(&self, sql: &str) -> String {
        self.sql_in("postgres", sql)
    }

    /// The same in another database of the server.
    pub fn sql_in(&self, database: &str, sql: &str) -> String {
        run(self.command("psql").args(["-XAtq", "-d", &self.url_of(database), "-c", sql]), PACKAGE)
    }

    /// Holds a snapshot, as `pg_dump` does, until the value is dropped.
    pub fn hold_snapshot(&self) -> HeldSnapshot {
        let begin = "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 'held'";
        let mut psql = self.command("psql");
        psql.args(["-XAtq", "-d", &self.url(), "-c", begin, "-f", "-"]);
        let psql = psql.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().expect("psql starts");
        let held = HeldSnapshot(psql);
        self.await_sessions("backend_xmin IS NOT NULL AND state = 'idle in transaction'", 1);
        held
    }

    /// Waits for the end of every session but a held snapshot's.
    pub fn await_no_clients(&self) {
        self.await_sessions("backend_type = 'client backend' AND application_name <> 'psql'", 0);
    }

    /// How many pages of tables and indexes have been read so far. A session reports its own about
    /// once a second, and as it ends.
    pub fn pages_read(&self) -> u64 {
        let pages = "SELECT sum(heap_blks_read + heap_blks_hit + idx_blks_read + idx_blks_hit)
            FROM pg_statio_user_tables";
        self.sql(pages).parse().expect("it is a number")
    }

    fn await_sessions(&self, state: &str, count: usize) {
        let query = format!("SELECT count(*) FROM pg_stat_activity WHERE {state}");
        for _ in 0..1_000 {
            if self.sql(&query) == count.to_string() {
                return;
            }
            thread::sleep(Duration::from_millis(20));
        }
        panic!("there are never {count} sessions with {state}");
    }

    /// What `pg_dump` makes of the database, without its comments, settings and commands to `psql`,
    /// which differ between versions.
    pub fn dump(&self) -> String {
        let flags = ["--no-owner", "--no-privileges", "--inserts", "-d", &self.url()];
        let dump = run(self.command("pg_dump").args(flags), PACKAGE);
        let is_noise = |line: &str| {
            line.is_empty() || ["--", "\\", "SET ", "SELECT "].iter().any(|it| line.starts_with(it))
        };
        dump.lines().filter(|line| !is_noise(line)).flat_map(|line| [line, "\n"]).collect()
    }

    /// Loads a [`dump`](Self::dump) into a database of the server.
    pub fn restore(&self, database: &str, dump: &Path) {
        let dump = fs::File::open(dump).expect("the dump can be read");
        let flags = ["-Xq1", "-v", "ON_ERROR_STOP=1", "-f", "-", "-d", &self.url_of(database)];
        run(self.command("psql").args(flags).stdin(dump), PACKAGE);
    }

    /// Restores a dump of the database into the empty one at `url`.
    pub fn dump_into(&self, url: &str) {
        run(self.command("pg_dump").args(["-Fc", "-f", "dump", &self.url()]), PACKAGE);
        run(self.command("pg_restore").args(["-1", "-d", url, "dump"]), PACKAGE);
    }

    /// Makes a replica that holds what the server holds now, and gets no more.
    pub fn copy_to_replica(&self) {
        let arguments = ["-D", "replica", "-N", "-c", "fast", "-d", &self.url()];
        run(self.command("pg_basebackup").args(arguments), PACKAGE);
        self.write("replica/standby.signal", b"");
    }

    /// Ends the server, and starts that replica on its port, as a standby.
    pub fn switch_to_replica(&mut self) {
        self.stop();
        let at = |name| self.folder.path().join(name);
        fs::rename(at("data"), at("primary")).expect("the folder is writable");
        fs::rename(at("replica"), at("data")).expect("there is a replica");
        self.restart();
    }

    /// Freezes the server. Its connections stay open.
    pub fn pause(&self) {
        self.process.as_ref().expect("the server is running").signal_all(Signal::STOP);
    }

    pub fn resume(&self) {
        self.process.as_ref().expect("the server is running").signal_all(Signal::CONT);
    }

    /// Ends the server as a crash would.
    pub fn stop(&mut self) {
        self.process = None;
    }

    /// Starts the server again, on the same port and data.
    pub fn restart(&mut self) {
        self.stop();
        let port = self.port.to_string();
        let mut command = self.command("postgres");
        command.args(["-D", "data", "-h", "127.0.0.1", "-p", &port, "-k"]).arg(self.folder.path());
        if self.tls {
            command.args(["-c", "ssl=on"]);
        }
        let ready = || {
            let mut probe = self.command("pg_isready");
            let status =
                probe.args(["-q", "-h", "127.0.0.1", "-U", "gamegrid", "-p", &port]).status();
            status.is_ok_and(|status| status.success())
        };
        let log = self.folder.path().join("log");
        self.process = Some(Process::start(&mut command, PACKAGE, &log, Signal::QUIT, ready));
    }

    fn url_of(&self, database: &str) -> String {
        format!("postgres://gamegrid:{}@127.0.0.1:{}/{database}", Self::PASSWORD, self.port)
    }

    fn create(certificates: Option<&Certificates>) -> Self {
        // A missing program is the better error, so it comes before the missing user.
        run(Command::new(program("initdb")).arg("--version"), PACKAGE);
        let owner = owner();
        let folder = TempDir::new().expect("a temporary folder can be made");
        let tls = certificates.is_some();
        let mut server = Self { process: None, folder, port: free_port(), tls, owner };

        server.hand_over("");
        server.write("password", Self::PASSWORD.as_bytes());
        let arguments =
            "-D data -U gamegrid -A scram-sha-256 --pwfile password -E UTF8 --no-locale -N";
        run(server.command("initdb").args(arguments.split(' ')), PACKAGE);
        if let Some(certificates) = certificates {
            let read = |path| fs::read(path).expect("the certificates can be read");
            server.write("data/server.crt", &read(certificates.certificate()));
            server.write("data/server.key", &read(certificates.key()));
            server.write("data/pg_hba.conf", b"hostssl all all 127.0.0.1/32 scram-sha-256\n");
        }
        server.restart();
        server
    }

    fn command(&self, name: &str) -> Command {
        let mut command = Command::new(program(name));
        command.current_dir(&self.folder).env("HOME", self.folder.path());
        if let Some((user, group)) = self.owner {
            command.uid(user).gid(group);
        }
        command
    }

    /// Writes a file that only the server can read. Its own are in `data/`.
    pub fn write(&self, name: &str, contents: &[u8]) {
        fs::write(self.folder.path().join(name), contents).expect("the folder is writable");
        self.hand_over(name);
    }

    fn hand_over(&self, name: &str) {
        let path = self.folder.path().join(name);
        let mode = if path.is_dir() { 0o700 } else { 0o600 };
        fs::set_permissions(&path, Permissions::from_mode(mode)).expect("the file is ours");
        if let Some((user, group)) = self.owner {
            chown(path, Some(user), Some(group)).expect("root can give a file away");
        }
    }
}

const PACKAGE: &str = "postgresql";

/// The user and group to run a server as, if this process is root's.
pub(crate) fn owner() -> Option<(u32, u32)> {
    let id = |flag| run(Command::new("id").args([flag, "postgres"]), "coreutils").parse().ok();
    geteuid().is_root().then(|| id("-u").zip(id("-g"))).flatten()
}

/// Debian keeps the server's programs off the path.
pub(crate) fn program(name: &str) -> PathBuf {
    let installed = entries("/usr/lib/postgresql").filter(|each| each.join("bin/initdb").exists());
    installed.max().map_or_else(|| name.into(), |version| version.join("bin").join(name))
}

use std::{fs, net::TcpStream, os::unix::process::CommandExt, process::Command};

use rustix::process::Signal;
use tempfile::TempDir;

use crate::{
    Postgres, free_port,
    postgres::owner,
    process::{Process, daemon},
};

/// A pooler with so few sessions that its clients keep changing theirs.
pub struct PgBouncer {
    /// Dropped before its folder.
    _process: Process,
    _folder: TempDir,
    url: String,
}

impl PgBouncer {
    /// `mode` is `session`, `transaction` or `statement`.
    pub fn start(server: &Postgres, mode: &str) -> Self {
        let (folder, port) = (TempDir::new().expect("a temporary folder can be made"), free_port());
        let config = format!(
            "[databases]\npostgres = host=127.0.0.1 port={}\n[pgbouncer]\nlisten_addr = 127.0.0.1\n\
             listen_port = {port}\nunix_socket_dir =\nauth_type = scram-sha-256\nauth_file = users\n\
             pool_mode = {mode}\ndefault_pool_size = 4\nserver_round_robin = 1\n\
             server_login_retry = 1\n",
            server.port()
        );
        let users = format!("\"gamegrid\" \"{}\"\n", Postgres::PASSWORD);
        for (name, text) in [("pgbouncer.ini", config), ("users", users)] {
            fs::write(folder.path().join(name), text).expect("the folder is writable");
        }
        let mut command = Command::new(daemon("pgbouncer"));
        command.arg("pgbouncer.ini").current_dir(&folder);
        if let Some((user, group)) = owner() {
            std::os::unix::fs::chown(&folder, Some(user), Some(group)).expect("root can");
            command.uid(user).gid(group);
        }
        let (log, ready) =
            (folder.path().join("log"), || TcpStream::connect(("127.0.0.1", port)).is_ok());
        let _process = Process::start(&mut command, "pgbouncer", &log, Signal::KILL, ready);
        let url = server.url().replace(&format!(":{}/", server.port()), &format!(":{port}/"));
        Self { _process, _folder: folder, url }
    }

    pub fn url(&self) -> String {
        self.url.clone()
    }
}

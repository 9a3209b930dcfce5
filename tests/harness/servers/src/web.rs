use std::{fs, net::TcpStream, process::Command};

use rustix::process::Signal;
use tempfile::TempDir;

use crate::process::{Process, daemon};

/// nginx or HAProxy. Each is started with a configuration, and the port on which that listens.
pub struct WebServer {
    /// Dropped before its folder.
    process: Process,
    _folder: TempDir,
    reload: Signal,
}

impl WebServer {
    /// `http` is the inside of that block. A reload cuts the old connections at once.
    pub fn nginx(http: &str, port: u16) -> Self {
        let kinds = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"];
        let folders = kinds.map(|kind| format!("{kind}_temp_path {kind};")).concat();
        let config = format!(
            "daemon off; pid pid; error_log stderr; worker_shutdown_timeout 100ms; events {{}}\n\
             http {{ access_log off; {folders}\n{http}\n}}"
        );
        Self::start("nginx", "-e stderr -p . -c config", &config, port, Signal::HUP)
    }

    /// A reload cuts the old connections at once.
    pub fn haproxy(sections: &str, port: u16) -> Self {
        let config = format!("global\n  hard-stop-after 100ms\n  maxconn 200\n{sections}\n");
        Self::start("haproxy", "-W -db -f config", &config, port, Signal::USR2)
    }

    /// Does what `systemctl reload` does.
    pub fn reload(&self) {
        self.process.signal(self.reload);
    }

    fn start(name: &str, arguments: &str, config: &str, port: u16, reload: Signal) -> Self {
        let folder = TempDir::new().expect("a temporary folder can be made");
        fs::write(folder.path().join("config"), config).expect("the folder is writable");
        let mut command = Command::new(daemon(name));
        command.args(arguments.split(' ')).current_dir(&folder);
        let (log, ready) =
            (folder.path().join("log"), || TcpStream::connect(("127.0.0.1", port)).is_ok());
        let process = Process::start(&mut command, name, &log, Signal::TERM, ready);
        Self { process, _folder: folder, reload }
    }
}

use std::{ffi::OsString, fs, process::Command};

use rustix::process::Signal;
use tempfile::TempDir;

use crate::{Certificates, free_port, process::Process};

/// An etcd cluster of one member.
pub struct Etcd {
    /// Dropped before its folder.
    process: Option<Process>,
    folder: TempDir,
    url: String,
    arguments: Vec<OsString>,
}

impl Etcd {
    pub fn start() -> Self {
        Self::create("http", Vec::new())
    }

    /// A server that speaks only TLS to clients. The certificates must outlive it.
    pub fn start_tls(certificates: &Certificates) -> Self {
        let (certificate, key) = (certificates.certificate().into(), certificates.key().into());
        Self::create("https", vec!["--cert-file".into(), certificate, "--key-file".into(), key])
    }

    pub fn url(&self) -> String {
        self.url.clone()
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
        let mut command = Command::new("etcd");
        command.current_dir(&self.folder).args(&self.arguments);
        let log = self.folder.path().join("log");
        let ready =
            || fs::read_to_string(&log).is_ok_and(|log| log.contains("ready to serve client"));
        self.process = Some(Process::start(&mut command, "etcd-server", &log, Signal::KILL, ready));
    }

    fn create(scheme: &str, mut arguments: Vec<OsString>) -> Self {
        let url = format!("{scheme}://127.0.0.1:{}", free_port());
        let peer = format!("http://127.0.0.1:{}", free_port());
        let common = format!(
            "--name test --data-dir data --listen-client-urls {url} --advertise-client-urls {url} \
             --listen-peer-urls {peer} --initial-advertise-peer-urls {peer} \
             --initial-cluster test={peer}"
        );
        arguments.extend(common.split(' ').map(OsString::from));
        let folder = TempDir::new().expect("a temporary folder can be made");
        let mut server = Self { process: None, folder, url, arguments };
        server.restart();
        server
    }
}

#[cfg(test)]
mod tests {
    use std::net::TcpStream;

    use super::*;

    #[test]
    fn a_stopped_server_comes_back_on_its_port() {
        let mut etcd = Etcd::start();
        let address = etcd.url().replace("http://", "");
        assert!(TcpStream::connect(&address).is_ok());
        etcd.pause();
        etcd.stop();
        assert!(TcpStream::connect(&address).is_err());
        etcd.restart();
        assert!(TcpStream::connect(&address).is_ok());
    }
}

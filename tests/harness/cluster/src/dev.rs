use serde_json::Value;

use crate::{Process, Program};

/// A running `dev`, on ports of its own choice.
pub struct Dev {
    pub process: Process,
    /// The `host:port` of the game.
    pub listen: String,
    /// The `host:port` of the console.
    pub admin: String,
    program: Program,
}

impl Dev {
    /// Returns once the world runs.
    #[track_caller]
    pub fn start(program: &Program, data: &str, flags: &str) -> Self {
        let mut process = program.start(&Self::line(data, flags));
        let (listen, admin) = process.wait_for("it printed its addresses", |process| {
            let output = process.output();
            let mut addresses = output.lines().filter_map(|line| line.split_once("://"));
            let mut next = || addresses.next().map(|(_, address)| address.to_owned());
            next().zip(next())
        });
        Self { process, listen, admin, program: program.clone() }
    }

    /// The arguments that [`start`](Self::start) uses.
    pub fn line(data: &str, flags: &str) -> String {
        format!("dev --data {data} --listen 127.0.0.1:0 --admin 127.0.0.1:0 {flags}")
    }

    /// Starts `bots --json`.
    pub fn bots(&self, flags: &str) -> Process {
        self.program.start(&format!("bots --json --url ws://{} {flags}", self.listen))
    }

    /// Waits for a status that is `wanted`.
    #[track_caller]
    pub fn status_when(&mut self, what: &str, wanted: impl Fn(&Value) -> bool) -> Value {
        self.process.wait_for(what, |_| self.program.status(&self.admin).filter(&wanted))
    }
}

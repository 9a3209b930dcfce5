use std::{collections::BTreeMap, env, path::PathBuf, process::Command};

use serde_json::Value;

use crate::{Ended, Process, number};

/// A game's executable, with the variables to run it with.
#[derive(Clone)]
pub struct Program {
    path: PathBuf,
    variables: BTreeMap<String, String>,
}

impl Program {
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), variables: BTreeMap::new() }
    }

    #[must_use]
    pub fn with(mut self, variable: &str, value: &str) -> Self {
        self.variables.insert(variable.into(), value.into());
        self
    }

    /// Another executable, with the same variables.
    #[must_use]
    pub fn at(self, path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), ..self }
    }

    /// `line` is split at its spaces. The developer's own `GAMEGRID_*` variables are left out.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(&self.path);
        for (name, _) in env::vars_os() {
            if name.to_string_lossy().starts_with("GAMEGRID_") {
                command.env_remove(name);
            }
        }
        command.args(line.split_whitespace()).envs(&self.variables);
        command
    }

    pub fn start(&self, line: &str) -> Process {
        Process::start(&mut self.command(line))
    }

    #[track_caller]
    pub fn run(&self, line: &str) -> Ended {
        self.start(line).wait()
    }

    /// What `admin status` says, if a leader answers at one of the `host:port,…` in `admin`.
    pub fn status(&self, admin: &str) -> Option<Value> {
        let ended = self.run(&format!("admin status --json --admin {admin}"));
        (ended.code == Some(0)).then(|| ended.json())
    }

    /// Asserts that `verify` passes, and that it had ticks to replay.
    #[track_caller]
    pub fn verify(&self, store: &str) -> Value {
        let verdict = self.run(&format!("verify --json --store {store}")).json();
        assert!(verdict["ok"] == true && verdict["first_mismatch"].is_null(), "{verdict}");
        assert!(number(&verdict, "/ticks") > 0, "{verdict}");
        verdict
    }
}

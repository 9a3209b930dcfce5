//! Running programs, and waiting.

use std::{
    fmt::Display,
    io::Write,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::LazyLock,
    thread::sleep,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};

/// A path in the repository.
pub fn path(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(relative)
}

/// `line` is split at its spaces.
pub fn command(line: &str) -> Command {
    let mut words = line.split_whitespace();
    let mut command = Command::new(words.next().unwrap_or_default());
    command.args(words);
    command
}

/// Helm, run in the repository's root. `cargo xtask` puts it in `target/tools` if there is none.
pub fn helm(line: &str) -> Command {
    let installed = path("target/tools/helm/bin/helm");
    let mut command = Command::new(if installed.exists() { installed } else { "helm".into() });
    command.args(line.split_whitespace()).current_dir(path(""));
    command
}

/// What the program prints. If it fails, the error has that and its complaint.
pub fn output(command: &mut Command) -> Result<String> {
    feed(command, "")
}

pub fn feed(command: &mut Command, input: &str) -> Result<String> {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let program = command.get_program().to_owned();
    let mut child = command.spawn().with_context(|| format!("cannot run {program:?}"))?;
    // A program that stops reading says why when it exits.
    let _ = child.stdin.take().expect("it is piped").write_all(input.as_bytes());
    let output = child.wait_with_output()?;
    let [printed, complaint] =
        [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    ensure!(
        output.status.success(),
        Failed { command: format!("{command:?}"), said: format!("{printed}{complaint}") }
    );
    Ok(printed.into_owned())
}

#[derive(Debug)]
pub struct Failed {
    command: String,
    pub said: String,
}

impl Display for Failed {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} failed: {}", self.command, self.said.trim())
    }
}

/// Tries until `attempt` succeeds. Its last error explains a timeout.
pub fn until<T>(what: &str, mut attempt: impl FnMut() -> Result<T>) -> Result<T> {
    let began = Instant::now();
    loop {
        match attempt() {
            Err(_) if began.elapsed() < PATIENCE => sleep(PAUSE),
            result => return result.with_context(|| format!("waited in vain until {what}")),
        }
    }
}

pub fn say(text: impl Display) {
    static BEGAN: LazyLock<Instant> = LazyLock::new(Instant::now);
    eprintln!("[{:4} s] {text}", BEGAN.elapsed().as_secs());
}

/// By default Kubernetes waits five minutes before it scales down.
const PATIENCE: Duration = Duration::from_secs(480);
const PAUSE: Duration = Duration::from_secs(2);

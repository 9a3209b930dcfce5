//! Runs programs in the workspace's root.

use std::{
    env,
    os::unix::process::CommandExt,
    path::Path,
    process::{Command, Stdio},
    time::Instant,
};

/// The error is a message for the developer.
pub(crate) type Outcome = Result<(), String>;

pub(crate) fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask lies in the workspace")
}

/// `line` is split at its spaces.
pub(crate) fn command(line: &str) -> Command {
    let mut words = line.split(' ');
    let mut command = Command::new(words.next().unwrap_or_default());
    command.args(words).current_dir(root());
    // `cargo run` sets these for xtask itself. Some build scripts watch them, and would run again.
    for (name, _) in env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") {
            command.env_remove(&name);
        }
    }
    command
}

pub(crate) fn cargo(arguments: &str) -> Command {
    command(&format!("cargo {arguments}"))
}

pub(crate) fn run(command: &mut Command) -> Outcome {
    let (line, started) = (line(command), Instant::now());
    eprintln!("$ {line}");
    let status = command.status().map_err(|error| format!("cannot run `{line}`: {error}"))?;
    if !status.success() {
        return Err(format!("`{line}` failed ({status})"));
    }
    eprintln!("  took {} s", started.elapsed().as_secs());
    Ok(())
}

/// Becomes the program, so that it alone answers Ctrl-C.
pub(crate) fn replace_with(command: &mut Command) -> Outcome {
    let error = command.exec();
    Err(format!("cannot run `{}`: {error}", line(command)))
}

/// What the program prints, if it succeeds.
pub(crate) fn output(line: &str) -> Option<String> {
    let output = command(line).stdin(Stdio::null()).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

fn line(command: &Command) -> String {
    let words = [command.get_program()].into_iter().chain(command.get_args());
    words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ")
}

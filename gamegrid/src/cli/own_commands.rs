//! The commands that a game adds to its program.

use std::{error::Error, ffi::OsString, process::ExitCode};

use clap::{Arg, Command, CommandFactory};

use super::{failure::Failure, flags::Flags};

pub(crate) struct OwnCommand {
    pub(crate) name: &'static str,
    pub(crate) about: &'static str,
    pub(crate) run: Box<dyn Fn(Vec<String>) -> Outcome + Send + Sync>,
}

type Outcome = Result<ExitCode, Box<dyn Error>>;

/// Runs the one that the first argument names, if any does.
pub(super) fn run(own: &[OwnCommand], arguments: &[OsString]) -> Result<Option<ExitCode>, Failure> {
    for (index, &OwnCommand { name, .. }) in own.iter().enumerate() {
        let is_built_in = name == "help" || Flags::command().find_subcommand(name).is_some();
        if is_built_in || own[..index].iter().any(|earlier| earlier.name == name) {
            let help = "give the one in `App::command` another name";
            return Err(Failure::new(format!("the program has two commands named `{name}`"), help));
        }
    }
    let [_, first, rest @ ..] = arguments else { return Ok(None) };
    let Some(command) = own.iter().find(|command| first == command.name) else { return Ok(None) };
    let rest = rest.iter().map(|argument| argument.to_str().map(String::from));
    let not_text = || Failure::usage("an argument is not UTF-8", "write it in that encoding");
    let outcome = (command.run)(rest.collect::<Option<_>>().ok_or_else(not_text)?);
    outcome.map(Some).map_err(|error| Failure::from(&*error))
}

impl OwnCommand {
    /// Its entry in `--help`.
    pub(super) fn listing(&self) -> Command {
        let rest = Arg::new("ARGUMENTS").num_args(..).allow_hyphen_values(true);
        Command::new(self.name).about(self.about).arg(rest)
    }

    pub(super) fn misplaced(&self) -> Failure {
        let cause = format!("`{}` is the game's own command, and has its own flags", self.name);
        Failure::usage(cause, "put it before all other arguments")
    }
}

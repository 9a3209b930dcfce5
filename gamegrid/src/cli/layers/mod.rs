//! Where a setting comes from: its flag, else its variable, else the configuration file.
//!
//! Each is tidied and checked by itself, so that an error can name its source. Variables and keys
//! then become the flags' defaults.

mod file;
#[cfg(test)]
mod tests;
mod text;

use std::{ffi::OsString, path::PathBuf};

use clap::{
    Arg, ArgAction, ArgMatches, Command, CommandFactory, FromArgMatches,
    builder::BoolishValueParser,
    error::{ContextKind, ContextValue, ErrorKind},
    parser::ValueSource,
};

use self::file::File;
use super::{OwnCommand, failure::Failure, flags::Flags};

pub(crate) type Variables<'a> = &'a dyn Fn(&str) -> Option<OsString>;

/// Exits the process if the arguments ask for help.
pub(crate) fn parse(
    arguments: Vec<OsString>,
    variables: Variables,
    own: &[OwnCommand],
) -> Result<Flags, Failure> {
    let mut command = command().subcommands(own.iter().map(OwnCommand::listing));
    let arguments = tidy(arguments, &command, variables)?;
    if let Ok(given) = command.clone().ignore_errors(true).try_get_matches_from(&arguments) {
        let name = given.subcommand_name().unwrap_or_default();
        if let Some(own) = own.iter().find(|own| own.name == name) {
            return Err(own.misplaced());
        }
        let mut layers = Layers { variables, file: None, name };
        let mut path = given.get_one::<PathBuf>("config").cloned();
        if path.is_none()
            && let Some(flag) = find_flag(&command, "config")
        {
            path = layers.values(flag)?.and_then(|mut paths| paths.pop()).map(PathBuf::from);
        }
        layers.file = path.map(|path| File::read(path, &command)).transpose()?;
        command = layers.apply(command, &given)?;
    }
    let matches = command.try_get_matches_from(arguments).map_err(usage)?;
    Flags::from_arg_matches(&matches).map_err(usage)
}

/// A tool that works on a world goes by the settings of the commands that run it, unless it has its
/// own. Each is some tools, their flag, those settings, and what is put before their values.
const INHERITED: [(&[&str], &str, &[Setting], &str); 5] = [
    (STORE_TOOLS, "store", &[("dev", "data"), ("coordinator", "store")], ""),
    (STORE_TOOLS, "assets", &[("dev", "assets"), ("coordinator", "assets")], ""),
    (&["admin"], "admin", &[("dev", "admin"), ("coordinator", "admin")], ""),
    (&["bots"], "url", &[("dev", "listen"), ("gateway", "listen")], "ws://"),
    (&["bots", "token"], "token-audience", &[("gateway", "token-audience")], ""),
];

const STORE_TOOLS: &[&str] =
    &["verify", "check-upgrade", "recover", "inspect", "replay", "export", "restore"];

/// A command, and the long name of its flag.
type Setting<'a> = (&'a str, &'a str);
/// Where a setting was given, and its texts or what is wrong with it.
type Given = (String, Result<Vec<OsString>, String>);

struct Layers<'a> {
    variables: Variables<'a>,
    file: Option<File>,
    /// The command that is run.
    name: &'a str,
}

impl Layers<'_> {
    fn apply(&self, mut command: Command, given: &ArgMatches) -> Result<Command, Failure> {
        for flag in command.get_arguments().cloned().collect::<Vec<_>>() {
            if given.value_source(flag.get_id().as_str()) != Some(ValueSource::CommandLine)
                && let Some(values) = self.values(&flag)?
            {
                let fill = |flag: Arg| flag.required(false).default_values(values);
                command = command.mut_arg(flag.get_id(), fill);
            }
        }
        if let Some((name, given)) = given.subcommand()
            && let Some(inner) = command.find_subcommand_mut(name)
        {
            *inner = self.apply(inner.clone(), given)?;
        }
        Ok(command)
    }

    fn values(&self, flag: &Arg) -> Result<Option<Vec<OsString>>, Failure> {
        let Some(long) = flag.get_long() else { return Ok(None) };
        let own = self.given((self.name, long), flag);
        let given = if own.is_some() { own } else { self.inherited(long, flag)? };
        let Some((source, texts)) = given else { return Ok(None) };
        let values = texts.and_then(|texts| {
            let each = texts.iter().map(|text| text::values(flag, text, self.variables));
            each.collect::<Result<Vec<_>, _>>()
        });
        values.map(|values| Some(values.concat())).map_err(|cause| {
            let help = format!("it stands for --{long}, which `{} --help` describes", self.name);
            Failure::usage(format!("{source} has an invalid value: {cause}"), help)
        })
    }

    fn given(&self, (command, long): Setting, flag: &Arg) -> Option<Given> {
        // An empty variable counts as unset, as templates often leave one so.
        let variable = (self.variables)(&variable_name(long));
        if let Some(text) = variable.filter(|text| !text.as_encoded_bytes().trim_ascii().is_empty())
        {
            return Some((format!("the variable {}", variable_name(long)), Ok(vec![text])));
        }
        let file = self.file.as_ref()?;
        let (key, value) = file.find(command, long)?;
        let texts =
            file::texts(value, flag).map(|texts| texts.into_iter().map(Into::into).collect());
        Some((format!("the key `{key}` in {}", file.path.display()), texts))
    }

    fn inherited(&self, long: &str, flag: &Arg) -> Result<Option<Given>, Failure> {
        let rule = INHERITED.iter().find(|it| it.0.contains(&self.name) && it.1 == long);
        let Some(&(_, _, origins, prefix)) = rule else { return Ok(None) };
        let mut found = origins.iter().filter_map(|&origin| {
            let (source, texts) = self.given(origin, flag)?;
            let prefixed = |text: OsString| OsString::from_iter([prefix.into(), text]);
            Some((source, texts.map(|texts| texts.into_iter().map(prefixed).collect())))
        });
        let first: Option<Given> = found.next();
        match (&first, found.next()) {
            (Some((one, texts)), Some((other, others))) if *texts != others => Err(Failure::usage(
                format!("both {one} and {other} could be meant for `{}`", self.name),
                format!("choose one with --{long}"),
            )),
            _ => Ok(first),
        }
    }
}

/// Gives the command line's values the same care as those of variables and keys.
fn tidy(
    arguments: Vec<OsString>,
    root: &Command,
    variables: Variables,
) -> Result<Vec<OsString>, Failure> {
    let mut arguments = arguments.into_iter().peekable();
    let (mut tidied, mut commands) = (Vec::from_iter(arguments.next()), vec![root]);
    while let Some(argument) = arguments.next_if(|argument| argument != "--") {
        let word = argument.to_str().unwrap_or_default();
        commands.extend(commands.last().and_then(|&command| command.find_subcommand(word)));
        let (name, attached) = word.split_once('=').map_or((word, None), |it| (it.0, Some(it.1)));
        let long = name.strip_prefix("--").unwrap_or_default();
        let flag = commands.iter().rev().find_map(|command| find_flag(command, long));
        let given = flag.filter(|flag| flag.get_action().takes_values()).and_then(|flag| {
            let is_value = |next: &OsString| !next.as_encoded_bytes().starts_with(b"-");
            Some((flag, attached.map(OsString::from).or_else(|| arguments.next_if(is_value))?))
        });
        let Some((flag, text)) = given else {
            tidied.push(argument);
            continue;
        };
        let values = text::values(flag, &text, variables).map_err(|cause| {
            Failure::usage(format!("{name} has an invalid value: {cause}"), HELP)
        })?;
        let attach = |value| OsString::from_iter([format!("{name}=").into(), value]);
        tidied.extend(values.into_iter().map(attach));
    }
    tidied.extend(arguments);
    Ok(tidied)
}

const HELP: &str = "add --help to see the commands and their flags";

fn command() -> Command {
    fn describe(command: Command) -> Command {
        let command = command.mut_args(|flag| {
            let Some(long) = flag.get_long() else { return flag };
            let help = flag.get_help().map(ToString::to_string).unwrap_or_default();
            let help = format!("{help} [env: {}]", variable_name(long));
            match flag.get_action() {
                ArgAction::SetTrue => flag.help(help).value_parser(BoolishValueParser::new()),
                _ => flag.help(help),
            }
        });
        command.mut_subcommands(describe)
    }
    describe(Flags::command()).version(concat!("(gamegrid ", env!("CARGO_PKG_VERSION"), ")"))
}

fn find_flag<'a>(command: &'a Command, long: &str) -> Option<&'a Arg> {
    command.get_arguments().find(|flag| flag.get_long() == Some(long))
}

fn variable_name(long: &str) -> String {
    format!("GAMEGRID_{}", long.to_uppercase().replace('-', "_"))
}

fn usage(mut error: clap::Error) -> Failure {
    if !error.use_stderr() || error.kind() == ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand {
        error.exit();
    }
    // A stray argument may be a URL whose flag was forgotten.
    let stray = match error.kind() {
        ErrorKind::UnknownArgument => ContextKind::InvalidArg,
        ErrorKind::InvalidSubcommand => ContextKind::InvalidSubcommand,
        _ => ContextKind::InvalidValue,
    };
    if error.get(stray).is_some_and(|text| !text::is_harmless(&text.to_string())) {
        error.insert(stray, ContextValue::String("…".into()));
        error.remove(ContextKind::Suggested);
    }
    let text = error.to_string();
    let cause = text.trim_start_matches("error: ").split("\n\n").next().unwrap_or_default();
    let tip = text.lines().find_map(|line| line.trim().strip_prefix("tip: "));
    Failure::usage(cause, tip.unwrap_or(HELP))
}

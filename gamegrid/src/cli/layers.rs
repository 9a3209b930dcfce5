//! Where a setting comes from: its flag, else its variable, else the configuration file.
//!
//! Variables and keys are checked one by one, so that an error can name its source, and then become
//! the flags' defaults.

use std::{error::Error, ffi::OsString, fs, path::PathBuf};

use clap::{
    Arg, ArgAction, ArgMatches, Command, CommandFactory, FromArgMatches,
    builder::BoolishValueParser,
    error::{ContextKind, ErrorKind},
    parser::ValueSource,
};
use toml::{Table, Value};

use super::{failure::Failure, flags::Flags};

pub(crate) type Variables<'a> = &'a dyn Fn(&str) -> Option<OsString>;

/// Exits the process if the arguments ask for help.
pub(crate) fn parse(arguments: Vec<OsString>, variables: Variables) -> Result<Flags, Failure> {
    let mut command = command();
    if let Ok(given) = command.clone().ignore_errors(true).try_get_matches_from(&arguments) {
        let path = given.get_one::<PathBuf>("config").cloned();
        let path = path.or_else(|| variable(variables, "config").map(PathBuf::from));
        let file = path.map(|path| File::read(path, &command)).transpose()?;
        let name = given.subcommand_name().unwrap_or_default();
        command = Layers { variables, file, name }.apply(command, &given)?;
    }
    let matches = command.try_get_matches_from(arguments).map_err(usage)?;
    Flags::from_arg_matches(&matches).map_err(usage)
}

struct Layers<'a> {
    variables: Variables<'a>,
    file: Option<File>,
    /// The command that is run.
    name: &'a str,
}

/// Keys at the top serve every command that has the flag. Those in a table such as `[gateway]`
/// serve that command alone, and come first.
struct File {
    path: PathBuf,
    table: Table,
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
        let (source, values) = if let Some(value) = variable(self.variables, long) {
            (format!("the variable {}", variable_name(long)), Ok(vec![value]))
        } else if let Some(file) = &self.file
            && let Some((key, value)) = file.find(self.name, long)
        {
            (format!("the key `{key}` in {}", file.path.display()), texts(value, flag))
        } else {
            return Ok(None);
        };
        let checked = values.and_then(|values| {
            values.iter().try_for_each(|value| check(flag, value)).map(|()| Some(values))
        });
        checked.map_err(|cause| {
            let help = format!("it stands for --{long}, which `{} --help` describes", self.name);
            Failure::usage(format!("{source} has an invalid value: {cause}"), help)
        })
    }
}

impl File {
    fn read(path: PathBuf, root: &Command) -> Result<Self, Failure> {
        let unusable = |cause: &dyn Error| {
            let cause = format!("cannot read {}: {}", path.display(), cause.to_string().trim_end());
            Failure::usage(cause, "give --config a TOML file, with lines such as `nodes = 4`")
        };
        let text = fs::read_to_string(&path).map_err(|error| unusable(&error))?;
        let table: Table = text.parse().map_err(|error| unusable(&error))?;
        let unknown = |key: &str| {
            Failure::usage(
                format!("{} has the unknown key `{}`", path.display(), key.escape_debug()),
                "a key is the name of a flag, such as `split-at`, and a table that of a command",
            )
        };
        for (key, value) in &table {
            match (value, root.find_subcommand(key)) {
                (Value::Table(inner), Some(command)) => {
                    let is_known = |key| has_flag(command, key) || own_flag(root, key);
                    if let Some(inner) = inner.keys().find(|key| !is_known(key)) {
                        return Err(unknown(&format!("{key}.{inner}")));
                    }
                }
                _ if has_flag(root, key) => {}
                _ => return Err(unknown(key)),
            }
        }
        Ok(Self { path, table })
    }

    fn find(&self, command: &str, long: &str) -> Option<(&String, &Value)> {
        let own = self.table.get(command).and_then(Value::as_table).into_iter().flatten();
        // `[admin]` is a command's table, and `admin = …` a flag.
        let shared = self.table.iter().filter(|(key, value)| *key != "admin" || !value.is_table());
        own.chain(shared).find(|(key, _)| names(key, long))
    }
}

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

/// An empty variable counts as unset, as templates often leave one so.
fn variable(variables: Variables, long: &str) -> Option<OsString> {
    variables(&variable_name(long)).filter(|value| !value.is_empty())
}

fn variable_name(long: &str) -> String {
    format!("GAMEGRID_{}", long.to_uppercase().replace('-', "_"))
}

fn names(key: &str, long: &str) -> bool {
    key.replace('_', "-") == long && long != "config"
}

fn own_flag(command: &Command, key: &str) -> bool {
    command.get_arguments().filter_map(Arg::get_long).any(|long| names(key, long))
}

fn has_flag(command: &Command, key: &str) -> bool {
    own_flag(command, key) || command.get_subcommands().any(|inner| has_flag(inner, key))
}

fn texts(value: &Value, flag: &Arg) -> Result<Vec<OsString>, String> {
    let text = |value: &Value| match value {
        Value::String(text) => Ok(text.into()),
        Value::Integer(number) => Ok(number.to_string().into()),
        Value::Boolean(truth) => Ok(truth.to_string().into()),
        other => Err(format!("it cannot be of the type {}", other.type_str())),
    };
    match value {
        Value::Array(values) if flag.get_value_delimiter().is_some() => {
            values.iter().map(text).collect()
        }
        value => Ok(vec![text(value)?]),
    }
}

fn check(flag: &Arg, value: &OsString) -> Result<(), String> {
    let alone = Arg::new("value").value_parser(flag.get_value_parser().clone());
    let command = Command::new("check").no_binary_name(true).arg(alone);
    let Err(error) = command.try_get_matches_from([&"--".into(), value]) else { return Ok(()) };
    let choices = error.get(ContextKind::ValidValue).map(|all| format!("it must be one of {all}"));
    let cause = error.source().map(ToString::to_string).or(choices);
    Err(format!("{value:?}: {}", cause.unwrap_or_else(|| error.kind().to_string())))
}

fn usage(error: clap::Error) -> Failure {
    if !error.use_stderr() || error.kind() == ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand {
        error.exit();
    }
    let text = error.to_string();
    let cause = text.trim_start_matches("error: ").split("\n\n").next().unwrap_or_default();
    let tip = text.lines().find_map(|line| line.trim().strip_prefix("tip: "));
    Failure::usage(cause, tip.unwrap_or("add --help to see the commands and their flags"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cli::flags::{Command as Chosen, Dev};

    fn parse_with(line: &str, variables: &[(&str, &str)], file: &str) -> Result<Chosen, String> {
        let config = tempfile::NamedTempFile::new().unwrap();
        fs::write(&config, file).unwrap();
        let mut arguments: Vec<OsString> = line.split(' ').map(Into::into).collect();
        arguments.extend(["--config".into(), config.path().into()]);
        let find = |name: &str| variables.iter().find(|it| it.0 == name).map(|it| it.1.into());
        parse(arguments, &find).map(|flags| flags.command).map_err(|failure| failure.text)
    }

    fn dev(line: &str, variables: &[(&str, &str)], file: &str) -> Dev {
        match parse_with(line, variables, file) {
            Ok(Chosen::Dev(dev)) => dev,
            other => panic!("{:?}", other.err()),
        }
    }

    #[test]
    fn a_flag_beats_a_variable_which_beats_a_table_which_beats_a_shared_key() {
        let (variables, file) = ([("GAMEGRID_NODES", "7")], "nodes = 5\n[dev]\nnodes = 6");
        assert_eq!(dev("game dev --nodes 8", &variables, file).nodes, 8);
        assert_eq!(dev("game dev", &variables, file).nodes, 7);
        assert_eq!(dev("game dev", &[], file).nodes, 6);
        assert_eq!(dev("game dev", &[], "nodes = 5\nslots = 2").nodes, 5);
        assert_eq!(dev("game dev", &[], "split_at = 9").world.split_at, Some(9));
    }

    #[test]
    fn required_flags_lists_and_switches_can_come_from_any_layer() {
        let variables = [("GAMEGRID_ALLOW_GUESTS", "1"), ("GAMEGRID_ALLOWED_ORIGINS", "a,b")];
        let file = "store = 'here'\netcd = ['http://a:1', 'http://b:1']";
        let Ok(Chosen::Gateway(gateway)) = parse_with("game gateway", &variables, file) else {
            panic!("it does not parse");
        };
        assert!(gateway.allow_guests);
        assert_eq!(gateway.limits.allowed_origins, ["a", "b"]);
        assert_eq!(gateway.cluster.store, "here");
        assert_eq!(gateway.cluster.etcd, ["http://a:1", "http://b:1"]);
    }

    #[test]
    fn the_flags_of_admin_reach_its_subcommands() {
        let Ok(Chosen::Admin(admin)) =
            parse_with("game admin status", &[("GAMEGRID_JSON", "true")], "[admin]\nadmin = 'a:1'")
        else {
            panic!("it does not parse");
        };
        assert!(admin.json);
        assert_eq!(admin.admin, ["a:1"]);
    }

    #[test]
    fn an_error_names_the_flag_variable_or_key() {
        let error = |line, variables: &[_], file| parse_with(line, variables, file).err().unwrap();
        for (error, name) in [
            (error("game dev --nodes 0", &[], ""), "--nodes"),
            (error("game dev --node 1", &[], ""), "--node"),
            (error("game gateway", &[], ""), "--store"),
            (error("game dev", &[("GAMEGRID_SPLIT_AT", "many")], ""), "GAMEGRID_SPLIT_AT"),
            (error("game dev", &[], "nodes = -1"), "`nodes`"),
            (error("game dev", &[], "nodes = [1]"), "`nodes`"),
            (error("game dev", &[], "log-format = 'xml'"), "text, json"),
            (error("game dev", &[], "nodse = 1"), "`nodse`"),
            (error("game dev", &[], "[gateway]\nnodes = 1"), "`gateway.nodes`"),
            (error("game dev", &[], "nodes ="), "line 1"),
        ] {
            assert!(error.contains(name) && error.contains("\nhelp: "), "{name} in {error}");
        }
    }

    #[test]
    fn the_manual_lists_every_flag() {
        fn check(command: &Command, manual: &str) {
            for long in command.get_arguments().filter_map(Arg::get_long) {
                assert!(manual.contains(&format!("`--{long}")), "--{long} is not in the manual");
            }
            command.get_subcommands().for_each(|inner| check(inner, manual));
        }
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/commands.md");
        check(&command(), &fs::read_to_string(path).unwrap());
    }
}

//! The configuration file.

use std::{
    any::TypeId,
    collections::BTreeMap,
    fmt::Display,
    fs,
    io::Read,
    path::{Path, PathBuf},
};

use clap::{Arg, Command};
use encoding_rs_io::DecodeReaderBytes;
use toml::{Table, Value};

use super::text;
use crate::cli::failure::Failure;

/// Keys at the top serve every command that has the flag. Those in a table such as `[gateway]`
/// serve that command, and come first.
pub(super) struct File {
    pub path: PathBuf,
    /// By command, which is empty at the top, and flag: the key as it is written, and its value.
    keys: BTreeMap<(String, String), (String, Value)>,
}

impl File {
    pub fn read(path: PathBuf, root: &Command) -> Result<Self, Failure> {
        let table = parse(&path)?;
        let mut file = Self { path, keys: BTreeMap::new() };
        for (key, value) in table {
            match (value, root.find_subcommand(key.replace('_', "-"))) {
                (Value::Table(inner), Some(command)) => {
                    for (inner, value) in inner {
                        let is_known = has_flag(command, &inner) || own_flag(root, &inner);
                        let written = format!("{key}.{inner}");
                        file.add((command.get_name(), &inner), is_known, written, value)?;
                    }
                }
                (value, _) => file.add(("", &key), has_flag(root, &key), key.clone(), value)?,
            }
        }
        Ok(file)
    }

    pub fn find(&self, command: &str, long: &str) -> Option<&(String, Value)> {
        [command, ""].iter().find_map(|&table| self.keys.get(&(table.into(), long.into())))
    }

    fn add(
        &mut self,
        (command, key): (&str, &str),
        is_known: bool,
        written: String,
        value: Value,
    ) -> Result<(), Failure> {
        let path = self.path.display();
        if !is_known {
            let shown = if text::is_harmless(&written) { &written } else { "…" };
            return Err(Failure::usage(
                format!("{path} has the unknown key `{}`", shown.escape_debug()),
                "a key is the name of a flag, such as `split-at`, and a table that of a command",
            ));
        }
        match self.keys.insert((command.into(), key.replace('_', "-")), (written.clone(), value)) {
            Some((other, _)) => Err(Failure::usage(
                format!("{path} has both `{other}` and `{written}`"),
                "keep one",
            )),
            None => Ok(()),
        }
    }
}

/// A key's value as it would follow the flag. The error is the cause.
pub(super) fn texts(value: &Value, flag: &Arg) -> Result<Vec<String>, String> {
    let takes = flag.get_value_parser().type_id();
    let takes_text = takes == TypeId::of::<String>() || takes == TypeId::of::<PathBuf>();
    let text = |value: &Value| match value {
        Value::String(text) => Ok(text.clone()),
        Value::Integer(number) => Ok(number.to_string()),
        // As text, 1.10 would become 1.1.
        Value::Float(_) if takes_text => Err("it must be in quotes".to_owned()),
        Value::Float(number) => Ok(number.to_string()),
        Value::Boolean(truth) => Ok(truth.to_string()),
        other => Err(format!("it cannot be of the type {}", other.type_str())),
    };
    match value {
        Value::Array(values) if text::is_list(flag) => values.iter().map(text).collect(),
        value => Ok(vec![text(value)?]),
    }
}

const MAX_FILE_BYTES: usize = 1 << 20;

fn parse(path: &Path) -> Result<Table, Failure> {
    let unusable = |cause: &dyn Display| {
        let cause = format!("cannot read {}: {cause}", path.display());
        Failure::usage(cause, "give --config a TOML file in UTF-8, with lines such as `nodes = 4`")
    };
    let (mut text, limit) = (String::new(), MAX_FILE_BYTES as u64 + 1);
    fs::File::open(path)
        .and_then(|file| DecodeReaderBytes::new(file).take(limit).read_to_string(&mut text))
        .map_err(|error| unusable(&error))?;
    if text.len() > MAX_FILE_BYTES {
        return Err(unusable(&format_args!("it has over {MAX_FILE_BYTES} bytes")));
    }
    // The library's own report quotes the line, with any password on it.
    text.parse().map_err(|error: toml::de::Error| {
        let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        let line = 1 + before.matches('\n').count();
        let column = 1 + before.rsplit('\n').next().unwrap_or_default().chars().count();
        unusable(&format_args!("line {line}, column {column}: {}", error.message()))
    })
}

fn own_flag(command: &Command, key: &str) -> bool {
    let long = key.replace('_', "-");
    long != "config" && command.get_arguments().any(|flag| flag.get_long() == Some(&long))
}

fn has_flag(command: &Command, key: &str) -> bool {
    own_flag(command, key) || command.get_subcommands().any(|inner| has_flag(inner, key))
}

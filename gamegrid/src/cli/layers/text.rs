//! From the text of a setting, wherever it was given, to the values of its flag.

use std::{
    error::Error,
    ffi::{OsStr, OsString},
    path::Path,
};

use clap::{Arg, ArgAction, Command, error::ContextKind};

use super::Variables;

/// Trims the text, splits a list, expands `~`, and checks each value. The error is the cause.
pub(super) fn values(
    flag: &Arg,
    text: &OsStr,
    variables: Variables,
) -> Result<Vec<OsString>, String> {
    let values = match text.to_str() {
        Some(text) => {
            let items = items(flag, text.trim()).into_iter();
            items.map(|item| expand(flag, item, variables)).collect::<Result<_, _>>()?
        }
        None => vec![text.to_owned()],
    };
    values.iter().try_for_each(|value| check(flag, value))?;
    if values.is_empty() { Err("it is empty".into()) } else { Ok(values) }
}

pub(super) fn is_list(flag: &Arg) -> bool {
    matches!(flag.get_action(), ArgAction::Append)
}

/// Whether a message may repeat this. A URL or a connection string can hold a password.
pub(super) fn is_harmless(text: &str) -> bool {
    !text.contains(['@', '=', '?']) && !text.contains("://")
}

/// The flags whose every part may be secret, as where a comma has cut a password in two.
const CONFIDENTIAL: [&str; 3] = ["store", "service", "etcd"];

fn items<'a>(flag: &Arg, text: &'a str) -> Vec<&'a str> {
    if !is_list(flag) {
        return vec![text];
    }
    let (mut items, mut start) = (Vec::new(), 0);
    for (at, mark) in text.match_indices([',', '\n']) {
        let (item, rest) = (&text[start..at], &text[at + 1..]);
        if mark == "\n" || flag.get_long() != Some("service") || ends_service(item, rest) {
            items.push(item);
            start = at + 1;
        }
    }
    items.into_iter().chain([&text[start..]]).map(str::trim).filter(|it| !it.is_empty()).collect()
}

/// A service's URL may hold commas, so one ends it only before `NAME=`. Within a query, where that
/// could be a parameter, a URL must follow.
fn ends_service(item: &str, rest: &str) -> bool {
    let next = rest.split([',', '&', '?']).next().unwrap_or_default();
    let starts_service = |(_, url): (&str, &str)| !item.contains('?') || url.contains("://");
    rest.trim().is_empty() || next.split_once('=').is_some_and(starts_service)
}

/// No shell has seen a variable's or a key's path, nor one after `--flag=`.
fn expand(flag: &Arg, text: &str, variables: Variables) -> Result<OsString, String> {
    let kind = flag.get_value_names().and_then(<[_]>::first).map(|name| name.as_str());
    if !matches!(kind, Some("FILE" | "DIR")) && flag.get_long() != Some("store") {
        return Ok(text.into());
    }
    match (Path::new(text).strip_prefix("~"), variables("HOME").filter(|home| !home.is_empty())) {
        (Ok(rest), Some(home)) => Ok(Path::new(&home).join(rest).into()),
        _ if text.starts_with(['~', '$', '%', '"', '\'']) => Err(format!(
            "it starts with {}, which no shell has expanded: write the path in full",
            &text[..1]
        )),
        _ => Ok(text.into()),
    }
}

fn check(flag: &Arg, value: &OsStr) -> Result<(), String> {
    let text = value.to_string_lossy();
    let alone = Arg::new("value").value_parser(flag.get_value_parser().clone());
    let command = Command::new("check").no_binary_name(true).arg(alone);
    let cause = match command.try_get_matches_from([OsStr::new("--"), value]) {
        Ok(_) if text.contains(char::is_control) => "it holds a control character".to_owned(),
        Ok(_) => return Ok(()),
        Err(error) => {
            let choices =
                error.get(ContextKind::ValidValue).map(|all| format!("it must be one of {all}"));
            let cause = error.source().map(ToString::to_string).or(choices);
            cause.unwrap_or_else(|| error.kind().to_string())
        }
    };
    let may_show =
        is_harmless(&text) && !flag.get_long().is_some_and(|it| CONFIDENTIAL.contains(&it));
    Err(if may_show { format!("{value:?}: {cause}") } else { cause })
}

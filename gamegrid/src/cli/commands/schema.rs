//! Writes client code for the game's declared types.

use std::{fs, path::PathBuf};

use clap::{Args, ValueEnum};
use gamegrid_schema::{Declarations, Schema, generate};

use crate::cli::{failure::Failure, process::print, values::parse_folder};

#[derive(Args)]
pub(crate) struct Flags {
    /// The client's language
    #[arg(long, value_name = "LANGUAGE")]
    lang: Language,
    /// The folder for schema.ts or Schema.cs. It is made if need be
    #[arg(long, value_name = "DIR", value_parser = parse_folder)]
    out: String,
    /// The namespace of C# code
    #[arg(long, value_name = "NAME", default_value = "Gamegrid.Generated")]
    #[arg(value_parser = parse_namespace)]
    namespace: String,
    /// Write nothing, and fail unless the file is up to date
    #[arg(long)]
    frozen: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Language {
    Typescript,
    Csharp,
}

pub(crate) fn run(declarations: Declarations, flags: &Flags) -> Result<(), Failure> {
    let schema = Schema::trace(declarations)?;
    if schema.is_empty() {
        let help = "list its parts, inputs, emits and topics in `Game::SCHEMA`";
        return Err(Failure::new("the game declares no types", help));
    }
    let (name, text) = match flags.lang {
        Language::Typescript => ("schema.ts", generate::typescript(&schema)),
        Language::Csharp => ("Schema.cs", generate::csharp(&schema, &flags.namespace)),
    };
    let path = PathBuf::from(&flags.out).join(name);
    // Git may have changed the ends of lines. Writing the same again would make watchers rebuild.
    if fs::read_to_string(&path).is_ok_and(|old| old.lines().eq(text.lines())) {
        return print(format_args!("{} is up to date", path.display()));
    } else if flags.frozen {
        let cause = format!("{} is missing or out of date", path.display());
        return Err(Failure::new(cause, "run this command without --frozen"));
    }
    fs::create_dir_all(&flags.out).and_then(|()| fs::write(&path, text)).map_err(|error| {
        let cause = format!("cannot write {}: {error}", path.display());
        Failure::new(cause, "give --out a folder that this user may write")
    })?;
    print(format_args!("wrote {}", path.display()))
}

fn parse_namespace(text: &str) -> Result<String, String> {
    let is_identifier = |word: &str| {
        word.starts_with(|it: char| it.is_alphabetic() || it == '_')
            && word.chars().all(|it| it.is_alphanumeric() || it == '_')
    };
    let is_namespace = text.split('.').all(is_identifier);
    is_namespace
        .then(|| text.into())
        .ok_or("write names joined by dots, such as Studio.Game".into())
}

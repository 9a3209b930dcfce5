//! The public Rust API, read from the source, since stable Rust has no other way to list it.
//!
//! Each line is one thing that users can rely on. What cannot grow without breaking them, such as
//! the variants of an exhaustive enum, is on a single line, so that growing it loses that line.

mod describe;
mod modules;

use std::{collections::BTreeSet, fs};

use syn::Item;

use self::modules::{Modules, Target, is_public};

/// Gives the text of a file, by its path in the repository.
pub type Source<'a> = &'a dyn Fn(&str) -> Option<String>;

pub fn read_source(path: &str) -> Option<String> {
    fs::read_to_string(crate::repository().join(path)).ok()
}

pub fn record(source: Source) -> String {
    promises(source).into_iter().map(|line| line + "\n").collect()
}

pub fn check(recorded: &str, source: Source) {
    crate::assert_kept("api", &recorded.lines().map(String::from).collect(), &promises(source));
}

const PUBLIC_CRATES: [&str; 2] = ["gamegrid", "gamegrid_client"];
/// With those that they re-export from.
const CRATES: [(&str, &str); 4] = [
    ("gamegrid", "gamegrid"),
    ("gamegrid_client", "clients/rust"),
    ("gamegrid_schema", "engine/schema"),
    ("gamegrid_world", "engine/world"),
];

fn promises(source: Source) -> BTreeSet<String> {
    let (modules, mut lines) = (Modules::read(&CRATES, source), BTreeSet::new());
    for name in PUBLIC_CRATES {
        add_module(&modules, name, name, &mut lines);
    }
    lines
}

fn add_module(modules: &Modules, module: &str, shown_as: &str, lines: &mut BTreeSet<String>) {
    for name in modules.public_names(module) {
        let path = format!("{shown_as}::{name}");
        let target = modules.resolve(module, std::slice::from_ref(&name));
        match target
            .unwrap_or_else(|| panic!("{path} comes from a crate that this guard does not read"))
        {
            Target::Module(other) if PUBLIC_CRATES.contains(&other.as_str()) => {
                lines.insert(format!("{path}: crate {other}"));
            }
            Target::Module(inner) => add_module(modules, &inner, &path, lines),
            Target::Item(item) => {
                let mut found = describe::item(item);
                found.extend(modules.impls_of(item).flat_map(describe::implementation));
                lines.extend(found.into_iter().map(|line| format!("{path}: {line}")));
            }
        }
    }
}

/// The name of an item that defines one, and whether users can see it.
fn defined(item: &Item) -> Option<(String, bool)> {
    let (name, visibility, attributes) = match item {
        Item::Const(it) => (&it.ident, &it.vis, &it.attrs),
        Item::Enum(it) => (&it.ident, &it.vis, &it.attrs),
        Item::Fn(it) => (&it.sig.ident, &it.vis, &it.attrs),
        Item::Mod(it) => (&it.ident, &it.vis, &it.attrs),
        Item::Static(it) => (&it.ident, &it.vis, &it.attrs),
        Item::Struct(it) => (&it.ident, &it.vis, &it.attrs),
        Item::Trait(it) => (&it.ident, &it.vis, &it.attrs),
        Item::Type(it) => (&it.ident, &it.vis, &it.attrs),
        _ => return None,
    };
    Some((name.to_string(), is_public(visibility, attributes)))
}

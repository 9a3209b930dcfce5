//! Guards that every later build must pass. Each module records one file, and checks against it.
//!
//! A check panics with what differs.

pub mod api;
pub mod exchange;
pub mod frozen;
pub mod golden;
pub mod protos;
pub mod world;

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

pub fn recorded(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("recorded").join(name)
}

/// Each line states one thing that users can rely on.
fn assert_kept(guard: &str, recorded: &BTreeSet<String>, present: &BTreeSet<String>) {
    let list = |these: &BTreeSet<String>, others| -> String {
        these.difference(others).map(|line| format!("\n  {line}")).collect()
    };
    let (lost, new) = (list(recorded, present), list(present, recorded));
    assert!(lost.is_empty(), "this breaks users, who rely on:{lost}\nIn its place is:{new}");
    assert!(
        new.is_empty(),
        "this is not recorded yet:{new}\nhelp: if it is meant to be public for ever, run \
         `cargo run -p gamegrid-compat -- record {guard}`"
    );
}

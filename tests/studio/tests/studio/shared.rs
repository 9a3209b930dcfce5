//! `Shared`, from a studio's first use of it to its misuse.

use gamegrid_cluster::{Signal, alone, wait_for};
use serde_json::json;
use tempfile::TempDir;

use crate::rig::{build, finish, path, start};

#[test]
fn wrapping_a_field_needs_no_migration_even_after_a_crash_and_nor_does_unwrapping_it() {
    let (_alone, data) = (alone(), TempDir::new().unwrap());
    for (coins, name) in [(1, "first"), (2, "wrapped")] {
        let (mut dev, admin) = start(&build(name), &data, "");
        admin.run("send ada earn:1");
        assert_eq!(admin.until("get ada", "/state", json!({ "coins": coins }))["version"], 1);
        dev.process.end_with(Signal::KILL);
    }
    let (dev, admin) = start(&build("first"), &data, "");
    admin.until("get ada", "/state", json!({ "coins": 2 }));
    finish((dev, admin), &data);
}

#[test]
fn verify_catches_a_value_that_changed_behind_its_kept_hash() {
    let (_alone, data) = (alone(), TempDir::new().unwrap());
    let (mut dev, admin) = start(&build("wrapped"), &data, "--check");
    admin.run("send ada tally");
    admin.until("get ada", "/state/tally", 1);
    admin.0.verify(path(&data));
    admin.attempt("send ada tally");
    dev.process.wait().failure("is not deterministic").failure("Mutexes");
    let verdict = admin.0.run(&format!("verify --json --store {}", path(&data)));
    assert_eq!(
        (verdict.code, verdict.output.contains(r#""ok":false"#)),
        (Some(1), true),
        "{}",
        verdict.output
    );
}

#[test]
fn dev_names_the_cure_for_a_costly_state_once() {
    let (_alone, data) = (alone(), TempDir::new().unwrap());
    let (dev, admin) = start(&build("wrapped"), &data, "--check");
    admin.run("send ada stock");
    let advice = "the state of `ada` has 1000 plain values";
    wait_for("the advice", || dev.process.log().contains(advice).then_some(()));
    admin.run("send bob stock");
    admin.until("get bob", "/state/bag/999", 999);
    assert_eq!(dev.process.log().matches("`gamegrid::Shared`").count(), 1);
    finish((dev, admin), &data);
}

//! Each guard passes on this build, and fails when what it guards is broken.

use std::{
    collections::BTreeMap,
    ffi::OsString,
    fs, panic,
    path::{Path, PathBuf},
};

use gamegrid_cluster::{Dev, Program, alone, http_get};
use gamegrid_compat::{
    api, exchange, golden, protos, recorded, repository,
    world::{self, Home},
};
use gamegrid_store::{FORMAT_VERSION, Mode};
use tempfile::TempDir;

#[test]
fn the_recorded_folders_open_and_go_on() {
    let _alone = alone();
    for recording in stopped_worlds() {
        world::check(&program(), &mut Home::folder(&recording));
    }
}

#[test]
fn the_recorded_databases_open_and_go_on() {
    let _alone = alone();
    for recording in stopped_worlds() {
        world::check(&program(), &mut Home::cluster(&program(), &recording));
    }
}

#[test]
fn a_crashed_world_of_this_format_goes_on() {
    let (_alone, recording) = (alone(), recorded(&format!("format-{FORMAT_VERSION}/crashed")));
    world::check_crashed(&program(), &mut Home::folder(&recording));
    world::check_crashed(&program(), &mut Home::cluster(&program(), &recording));
}

#[test]
#[should_panic(expected = "the undeliverable letter is lost")]
fn a_world_that_lost_a_letter_fails() {
    let (_alone, mut home) = (alone(), Home::folder(&recorded("format-1/stopped")));
    let store = gamegrid_store::open(&home.store(), Mode::Exclusive).unwrap();
    store.lead().unwrap();
    assert!(store.discard_undeliverable(store.undeliverable(0, 1).unwrap()[0].id).unwrap());
    drop(store);
    world::check(&program(), &mut home);
}

#[test]
fn a_refused_start_leaves_a_recorded_world_as_it_was() {
    let (_alone, assets) = (alone(), TempDir::new().unwrap());
    fs::write(assets.path().join("older"), "").unwrap();
    let older = program().with("GAMEGRID_ASSETS", assets.path().to_str().unwrap());
    for (name, program, words) in
        [("stopped", older, "saved by game version 1"), ("crashed", program(), "is not stopped")]
    {
        let recording = recorded("format-1").join(name);
        let home = Home::folder(&recording);
        program.run(&Dev::line(&home.store(), "")).failure(words);
        assert!(files(Path::new(&home.store())) == files(&recording), "{name} has changed");

        let Home::Cluster(mut cluster) = Home::cluster(&program, &recording) else { panic!() };
        let before = cluster.postgres.dump();
        let mut node = cluster.role("zone-node --handover");
        cluster.role("coordinator").process.wait().failure(words);
        if name == "crashed" {
            // In a rolling update it waits, unready, for the old release to stop the world.
            node.process.wait_for("it said so", |it| it.log().contains(words).then_some(()));
            assert_eq!(http_get(&node.admin, "/readyz").unwrap().0, 503);
        }
        assert!(node.process.is_running());
        assert!(cluster.postgres.dump() == before, "the {name} database has changed");
    }
}

#[test]
fn the_recorded_exchange_works_in_both_directions() {
    let _alone = alone();
    exchange::check_client(&text("exchange.txt"));
    exchange::check_server(&program(), &text("exchange.txt"));
}

#[test]
fn an_exchange_that_either_end_takes_differently_fails() {
    let _alone = alone();
    // The emit "bang" becomes "gang", and then the protocol's version 1 becomes 0.
    let misread = replaced(&text("exchange.txt"), "62616e67", "67616e67");
    assert_fails("reads a message differently", || exchange::check_client(&misread));
    let hello = text("exchange.txt").lines().next().unwrap().to_owned();
    let refused = text("exchange.txt").replace(&hello, &replaced(&hello, "0801", "0800"));
    assert_fails("UnsupportedVersion", || exchange::check_server(&program(), &refused));
}

#[test]
fn the_golden_values_hold() {
    golden::check(&text("golden.txt"), golden::SEED);
}

#[test]
#[should_panic(expected = "a golden value has changed")]
fn other_random_numbers_fail() {
    golden::check(&text("golden.txt"), golden::SEED + 1);
}

#[test]
fn the_rust_api_is_the_recorded_one() {
    api::check(&text("api.txt"), &api::read_source);
}

#[test]
fn a_change_to_the_rust_api_fails_unless_it_is_private() {
    let baseline = api::record(&api::read_source);
    let check = |file: &str, old: &str, new: &str| {
        let edit =
            |path: &str, text: String| if path == file { replaced(&text, old, new) } else { text };
        api::check(&baseline, &|path| api::read_source(path).map(|text| edit(path, text)));
    };
    check("engine/world/src/ctx.rs", "radius: u32", "distance: u32");
    check("engine/world/src/ctx.rs", "draws: u64", "draws: u32");
    for (file, old, new, words) in [
        ("engine/world/src/ctx.rs", "radius: u32", "radius: u64", BREAKS),
        ("engine/world/src/ctx.rs", "pub fn park", "pub(crate) fn park", BREAKS),
        ("engine/world/src/game.rs", "type Msg: Data;", "type Msg: Data; fn more();", BREAKS),
        ("engine/world/src/geometry.rs", "pub z: i32,", "pub z: i32, pub w: i32,", BREAKS),
        ("engine/world/src/event.rs", "#[derive(Clone, Debug)]", "#[derive(Debug)]", BREAKS),
        ("gamegrid/src/lib.rs", "pub mod testing", "mod testing", BREAKS),
        ("clients/rust/src/session/mod.rs", "pub fn logout", "pub fn leave", BREAKS),
        ("engine/world/src/event.rs", "    Left,", "Left, Fell,", ADDS),
    ] {
        assert_fails(words, || check(file, old, new));
    }
}

#[test]
fn the_protos_are_the_recorded_ones() {
    protos::check(&fs::read(recorded("protos.binpb")).unwrap(), &repository().join("proto"));
}

#[test]
fn a_change_to_the_protos_fails() {
    let baseline = protos::record(&repository().join("proto"));
    for (old, new, words) in [
        ("bool logout = 5;", "", BREAKS),
        ("bool logout = 5;", "bool logout = 55;", BREAKS),
        ("sint32 x = 1;", "int32 x = 1;", BREAKS),
        ("optional uint64 applied", "uint64 applied", BREAKS),
        ("repeated Node nodes", "Node nodes", BREAKS),
        ("CLOSE_REASON_KICKED = 3", "CLOSE_REASON_KICKED = 33", BREAKS),
        ("returns (StopResponse)", "returns (stream StopResponse)", BREAKS),
        ("bool logout = 5;", "bool logout = 5; bool wave = 55;", ADDS),
    ] {
        let root = TempDir::new().unwrap();
        for file in protos::FILES {
            let source = fs::read_to_string(repository().join("proto").join(file)).unwrap();
            fs::create_dir_all(root.path().join(file).parent().unwrap()).unwrap();
            fs::write(root.path().join(file), source.replace(old, new)).unwrap();
        }
        assert_fails(words, || protos::check(&baseline, root.path()));
    }
}

const BREAKS: &str = "this breaks users";
const ADDS: &str = "this is not recorded yet";

fn program() -> Program {
    Program::new(env!("CARGO_BIN_EXE_compat"))
}

/// One of each format, so a new format fails until it is recorded.
fn stopped_worlds() -> impl Iterator<Item = PathBuf> {
    (1..=FORMAT_VERSION).map(|format| recorded(&format!("format-{format}/stopped")))
}

fn text(name: &str) -> String {
    fs::read_to_string(recorded(name)).unwrap()
}

fn files(folder: &Path) -> BTreeMap<OsString, Vec<u8>> {
    let files = fs::read_dir(folder).unwrap().map(Result::unwrap);
    files.map(|file| (file.file_name(), fs::read(file.path()).unwrap())).collect()
}

fn replaced(text: &str, old: &str, new: &str) -> String {
    assert!(text.contains(old), "the test's edit of {old:?} no longer applies");
    text.replacen(old, new, 1)
}

#[track_caller]
fn assert_fails(words: &str, check: impl FnOnce()) {
    let panic = panic::catch_unwind(panic::AssertUnwindSafe(check)).expect_err("the guard passed");
    let message = panic.downcast_ref::<String>().expect("the panic has a text");
    assert!(message.contains(words), "{words:?} is not in: {message}");
}

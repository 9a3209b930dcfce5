//! The manual's recipes for a folder, run as they are written.

use std::{fs, os::unix::fs::MetadataExt};

use gamegrid_cluster::{Dev, Signal, alone, number, recipe};

use crate::{arena, assert_nothing_lost, scratch};

#[test]
fn a_busy_world_and_a_stopped_one_are_backed_up_and_restored() {
    let (_alone, (folder, _)) = (alone(), scratch());
    let path = |name: &str| folder.path().join(name).display().to_string();
    let run = |script: &str| arena().run_script(script, folder.path()).success();
    let restore = |ticks: std::ops::RangeInclusive<u64>| {
        run(&recipe("storage.md", "mkdir restored"));
        let mut dev = Dev::start(&arena(), &path("restored"), "--nodes 1");
        let resumed_from = number(&dev.status_when("a status", |_| true), "/resumed_from");
        assert!(ticks.contains(&resumed_from), "{resumed_from} is not in {ticks:?}");
        assert_nothing_lost(&dev.bots("--count 2 --seconds 1").wait().json(), 2);
        drop(dev);
        run("rm -r restored backup.db");
    };

    let mut dev = Dev::start(&arena(), &path("gamegrid-data"), "--nodes 1 --bots 4");
    // A copy that starts again at each write would never get through this much.
    run("sqlite3 -cmd '.timeout 60000' gamegrid-data/world.db \
         'CREATE TABLE ballast AS SELECT zeroblob(65536) FROM generate_series(1, 1024)'");
    let before = number(&dev.status_when("players", |it| number(it, "/players") > 0), "/gvt");
    let back_up = recipe("storage.md", "VACUUM INTO");
    run(&back_up);
    let backup = fs::metadata(path("backup.db")).unwrap();
    assert!(backup.len() >= 64 << 20 && backup.mode() & 0o077 == 0, "{backup:?}");
    // A hangup saves the world as Ctrl-C does, and no role is taken for lost on the way.
    let log = dev.process.end_with(Signal::HUP).success().log;
    assert!(log.contains("saving the world") && !log.contains("lost"), "{log}");
    let saved = number(&arena().verify(&path("gamegrid-data")), "/ticks");
    restore(before..=saved);

    run("sqlite3 gamegrid-data/world.db 'DROP TABLE ballast'");
    run(&back_up);
    restore(saved..=saved);
}

use gamegrid_cluster::alone;
use tempfile::TempDir;

use crate::rig::{build, finish, start};

#[test]
fn dev_saves_the_world_and_stops_at_a_step_that_reads_the_clock_or_iterates_a_hash_set() {
    let _alone = alone();
    for (flaw, flags) in [("clock", "--check"), ("shuffle", "--check"), ("shuffle", "")] {
        let data = TempDir::new().unwrap();
        let (mut dev, admin) = start(&build("first"), &data, flags);
        admin.run("send ada earn:1");
        let ada = admin.until("get ada", "/state/coins", 1);
        admin.attempt(&format!("send ada {flaw}"));
        let entity =
            format!("`ada` (id {}) is not deterministic at tick ", ada["id"].as_str().unwrap());
        dev.process.wait().failure(&entity).failure("`state.coins` changes from");
        let (dev, admin) = start(&build("first"), &data, "");
        admin.run("send bob earn:1");
        admin.until("get bob", "/state/coins", 1);
        finish((dev, admin), &data);
    }
}

#[test]
fn check_lets_an_honest_game_run() {
    let (_alone, data) = (alone(), TempDir::new().unwrap());
    let (dev, admin) = start(&build("first"), &data, "--check");
    for command in ["earn:2", "spawn", "flood:1", "park"] {
        admin.run(&format!("send ada {command}"));
    }
    admin.run("send bob break");
    admin.until("get ada", "/status", "parked");
    admin.until("get bob", "/status", "set-aside");
    finish((dev, admin), &data);
}

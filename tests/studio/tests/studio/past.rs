//! An operator looks into the past of a running world and of its backup, and goes back to it.

use std::{fs, os::unix::fs::PermissionsExt, process::Command};

use gamegrid_cluster::{alone, number, wait_for};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::rig::{Player, build, finish, path, start};

#[test]
fn the_past_is_read_beside_the_world_and_from_a_backup_and_is_restored_as_another_world() {
    let (_alone, data, restored) = (alone(), TempDir::new().unwrap(), TempDir::new().unwrap());
    let program = build("first");
    let (dev, admin) = start(&program, &data, "");
    let ada = Player::join(&program, &dev.listen, "ada");
    ada.say("earn:5");
    admin.run("send bob earn:2");
    admin.until("get bob", "/state/coins", 2);
    admin.run("send bob park");
    admin.until("get bob", "/status", "parked");
    let then = admin.until("get ada", "/state/coins", 5);
    let tick = number(&then, "/tick");
    let released = |tick| {
        wait_for("a later tick", || (number(&admin.run("status"), "/gvt") > tick).then_some(()))
    };
    released(tick);
    for command in ["send ada earn:1", "send bob earn:40", "ban eve", "set wage 3"] {
        admin.run(command);
    }
    admin.until("get bob", "/state/coins", 42);
    released(number(&admin.until("get ada", "/state/coins", 6), "/tick"));

    let backups = TempDir::new().unwrap();
    let row = format!("{}/ada.json", path(&backups));
    fs::write(&row, then.to_string()).unwrap();
    admin.run(&format!("put ada --state {row}"));
    released(number(&admin.until("get ada", "/state/coins", 5), "/tick"));
    fs::remove_file(row).unwrap();

    let top = wait_for("a sample of the player's steps and bytes", || {
        ada.say("earn:10");
        let kinds = admin.run("top")["kinds"].as_array().unwrap().clone();
        let is_whole = |kind: &Value| {
            let costs = ["step_seconds_per_second", "state_bytes", "client_bytes_per_second"];
            kind["kind"] == "player" && costs.iter().all(|cost| kind[cost].as_f64() > Some(0.0))
        };
        kinds.into_iter().find(is_whole)
    });
    assert_eq!(top["entities"], 1);

    let backup = format!("{}/backup.db", path(&backups));
    let mut vacuum = Command::new("sqlite3");
    vacuum.args(["-cmd", ".timeout 60000", &format!("{}/world.db", path(&data))]);
    assert!(vacuum.arg(format!("VACUUM INTO '{backup}'")).status().unwrap().success());
    fs::set_permissions(&backup, fs::Permissions::from_mode(0o400)).unwrap();
    let before = fs::read(&backup).unwrap();
    for store in [path(&data), &backup] {
        let run = |line: &str| program.run(&format!("{line} --json --store {store}"));
        let lines = |line: &str| -> Vec<Value> {
            let output = run(line).success().output;
            output.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
        };
        assert_eq!(run(&format!("inspect ada --tick {tick}")).json(), then);
        let exported = lines(&format!("export --tick {tick}"));
        assert_eq!((exported.len(), &exported[0]), (2, &then));
        assert_eq!(
            (&exported[1]["status"], &exported[1]["state"]["coins"]),
            (&json!("parked"), &json!(2))
        );
        let steps = lines("replay ada --field coins");
        assert_eq!(steps[0]["events"], json!([{ "type": "input", "input": "earn:5" }]));
        assert_eq!(steps[1]["changes"], json!([{ "field": "state.coins", "from": 5, "to": 6 }]));
        assert_eq!(steps[2]["events"][0]["type"], "edit");
        assert_eq!(lines("replay ada --field coins --since 1h")[..3], steps[..3]);
        run("inspect ada --tick 999999").failure("it keeps the ticks");
        let future = run("inspect ada --at 2999-01-01T00:00:00Z");
        assert!(future.log.contains("still to come"), "{future:?}");
    }
    build("generous")
        .run(&format!("replay ada --store {backup}"))
        .failure("this build cannot replay tick");
    assert!(fs::read(&backup).unwrap() == before && fs::read_dir(&backups).unwrap().count() == 1);

    let restore =
        format!("restore --store {} --tick {tick} --into {}", path(&data), path(&restored));
    program.run(&restore).success();
    program.run(&restore).failure("holds a world already");
    let (second, operator) = start(&program, &restored, "");
    let status = operator.run("status");
    assert_ne!(status["world_id"], admin.run("status")["world_id"]);
    assert_eq!(status["rewind"]["to_tick"], tick);
    let _ada = Player::join(&program, &second.listen, "ada");
    assert_eq!(operator.run("get ada")["state"]["coins"], 5);
    assert_eq!(operator.run("get bob")["state"]["coins"], 2);
    assert_eq!(
        (operator.run("bans"), operator.run("values")),
        (json!({ "bans": [] }), json!({ "values": {} }))
    );
    finish((second, operator), &restored);
    finish((dev, admin), &data);
}

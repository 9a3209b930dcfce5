//! A stopped world, which every later build must open and carry on.

use std::{fs, path::Path};

use gamegrid_cluster::{Dev, Program, Signal, number, wait_for};
use gamegrid_store::{Holding, Mode};
use gamegrid_world::journal::{Letter, Mail};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::frozen::{FAR_FUTURE_UNIX_MS, Msg};

pub const FILE: &str = "world.db";

pub fn record(program: &Program) -> Vec<u8> {
    let data = TempDir::new().unwrap();
    let mut world = World::start(program, data.path(), "");
    for key in ["live", "parked", "broken"] {
        world.send(key, &["earn", "pack"]);
        world.until(key, |entity| entity["state"]["bag"]["rope"] == 2.5);
    }
    world.send("parked", &["walk", "park"]);
    world.send("broken", &["break", "earn"]);
    world.send("live", &["spawn", "write", "pay"]);
    world.until("parked", |entity| entity["status"] == "parked");
    world.until("broken", |entity| entity["status"] == "set-aside");
    world.until("bank", |entity| number(entity, "/state/gold") > 3);
    world.admin("stop");
    world.send("live", &["rest"]);
    world.dev.process.end_with(Signal::TERM).success();

    let is_post = |it: &Holding| {
        matches!(it, Holding::Mail { mail: Mail { letter: Letter::Post { .. }, .. }, .. })
    };
    assert!(holdings(data.path()).iter().any(is_post), "no post is in flight: record it again");
    let log = fs::read(data.path().join(format!("{FILE}-wal"))).unwrap_or_default();
    assert!(log.is_empty(), "the database file is not whole without its log");
    fs::read(data.path().join(FILE)).unwrap()
}

/// `data` holds a copy of the recording.
pub fn check(program: &Program, data: &Path) {
    let assets = TempDir::new().unwrap();
    fs::write(assets.path().join("mended"), "").unwrap();
    let program = program.clone().with("GAMEGRID_ASSETS", assets.path().to_str().unwrap());
    let mut world = World::start(&program, data, "--check");
    assert!(number(&world.admin("status"), "/resumed_from") > 0, "the world began anew");

    let parked = world.admin("get parked");
    let state = json!({
        "gold": 7, "paid": 0, "paying": false, "goal": { "layer": 0, "x": 1_300, "y": 90, "z": 0 },
        "child": null, "payer": null, "bag": { "rope": 2.5 },
    });
    assert_eq!((&parked["status"], &parked["state"]), (&json!("parked"), &state));
    let failures = world.admin("failures");
    assert_eq!(failures["set_aside"][0]["key"], "broken", "the set-aside entity is lost");
    let letter = json!({ "from": "live", "msg": { "Coins": { "count": 3 } } }).to_string();
    assert_eq!(
        failures["undeliverable"][0]["contents"], letter,
        "the undeliverable letter is lost"
    );

    // Each coin was posted to the bank and sent to the child, and some were on their way.
    let live = world.until("live", |entity| entity["state"]["paying"] == false);
    let paid = number(&live, "/state/paid");
    let child =
        format!("{:016x}{:016x}", number(&live, "/state/child/0"), number(&live, "/state/child/1"));
    assert_eq!((number(&live, "/state/gold"), &live["state"]["bag"]), (7, &state["bag"]));
    for name in ["bank", &child] {
        world.until(name, |entity| number(entity, "/state/gold") >= paid);
    }
    world.send("parked", &["earn"]);
    let woken = world.until("parked", |entity| entity["pos"] == state["goal"]);
    assert_eq!(woken["state"]["gold"], 14);
    world.admin(&format!("retry {}", failures["set_aside"][0]["id"].as_str().unwrap()));
    world.until("broken", |entity| entity["state"]["gold"] == 14);
    for name in ["bank", &child] {
        assert_eq!(world.admin(&format!("get {name}"))["state"]["gold"], paid, "a coin came twice");
    }
    world.dev.process.end_with(Signal::TERM).success();

    program.verify(data.to_str().unwrap());
    let is_alarm = |it: &Holding| matches!(it, Holding::Timed { at_unix_ms: FAR_FUTURE_UNIX_MS, msg, .. } if msg.decode() == Ok(Msg::Alarm));
    assert!(holdings(data).iter().any(is_alarm), "the timed post is lost");
}

struct World {
    dev: Dev,
    program: Program,
}

impl World {
    fn start(program: &Program, data: &Path, flags: &str) -> Self {
        let dev = Dev::start(program, data.to_str().unwrap(), flags);
        Self { program: program.clone().with("GAMEGRID_ADMIN", &dev.admin), dev }
    }

    #[track_caller]
    fn admin(&self, command: &str) -> Value {
        self.program.run(&format!("admin --json {command}")).json()
    }

    fn send(&self, key: &str, texts: &[&str]) {
        for text in texts {
            self.admin(&format!("send {key} {text}"));
        }
    }

    #[track_caller]
    fn until(&self, name: &str, wanted: impl Fn(&Value) -> bool) -> Value {
        wait_for(&format!("the entity {name}"), || {
            let ended = self.program.run(&format!("admin --json get {name}"));
            (ended.code == Some(0)).then(|| ended.json()).filter(&wanted)
        })
    }
}

fn holdings(data: &Path) -> Vec<Holding> {
    let store = gamegrid_store::open(data.to_str().unwrap(), Mode::ReadOnly).unwrap();
    let mut holdings = Vec::new();
    store.holdings(&mut |holding| holdings.push(holding)).unwrap();
    holdings
}

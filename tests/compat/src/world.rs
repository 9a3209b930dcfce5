//! Worlds that a release stored, which every later build must open and carry on.

use std::{
    fs,
    io::{Read, Write},
    net::TcpListener,
    path::Path,
    thread,
};

use gamegrid_cluster::{Cluster, Dev, Process, Program, Role, Signal, number, wait_for};
use gamegrid_store::{Holding, Mode};
use gamegrid_world::journal::{Letter, Mail};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::frozen::{FAR_FUTURE_UNIX_MS, Msg};

/// Where a world is stored, and what runs it there.
pub enum Home {
    /// On SQLite, with `dev`.
    Folder(TempDir),
    /// On PostgreSQL, with a process for each role.
    Cluster(Box<Cluster>),
}

impl Home {
    pub fn folder(recording: &Path) -> Self {
        let copy = TempDir::new().unwrap();
        copy_files(recording, copy.path());
        Self::Folder(copy)
    }

    pub fn cluster(program: &Program, recording: &Path) -> Self {
        let cluster = Cluster::start(program);
        cluster.postgres.restore("postgres", &recording.with_extension("sql"));
        Self::Cluster(cluster.into())
    }

    /// What to give `--store`.
    pub fn store(&self) -> String {
        match self {
            Self::Folder(folder) => folder.path().to_str().unwrap().into(),
            Self::Cluster(cluster) => cluster.postgres.url(),
        }
    }
}

/// Has `program` write a stopped and a crashed world into `folder`, on each database.
pub fn record(program: &Program, folder: &Path) {
    fs::create_dir(folder).expect("a recording is never replaced");
    for (name, play) in [("stopped", stop as fn(&Program, &mut Home)), ("crashed", crash)] {
        let recording = folder.join(name);
        fs::create_dir(&recording).unwrap();
        for mut home in
            [Home::Folder(TempDir::new().unwrap()), Home::Cluster(Cluster::start(program).into())]
        {
            play(program, &mut home);
            match &home {
                Home::Folder(data) => copy_files(data.path(), &recording),
                Home::Cluster(cluster) => {
                    fs::write(recording.with_extension("sql"), cluster.postgres.dump()).unwrap();
                }
            }
            let is_post = |it: &Holding| {
                matches!(it, Holding::Mail { mail: Mail { letter: Letter::Post { .. }, .. }, .. })
            };
            let has_post = name == "crashed" || holdings(&home.store()).iter().any(is_post);
            assert!(has_post, "no post is in flight: record it again");
        }
    }
}

fn stop(program: &Program, home: &mut Home) {
    // It takes calls and never answers.
    let shop = TcpListener::bind("127.0.0.1:0").unwrap();
    let flags = format!("--service shop=http://{}", shop.local_addr().unwrap());
    let world = World::start(program, home, &flags);
    let _player = world.program.start(&format!("bots --count 1 --url ws://{}", world.listen));
    wait_for("a player", || (world.admin("status")["players"] == 1).then_some(()));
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
    world.send("buyer", &["buy"]);
    let _call = shop.accept().unwrap();
    world.admin("stop");
    world.send("live", &["rest"]);
    world.end();
}

fn crash(program: &Program, home: &mut Home) {
    let world = World::start(program, home, "");
    world.send("live", &["earn"]);
    world.until("live", |entity| entity["state"]["gold"] == 7);
}

fn copy_files(from: &Path, to: &Path) {
    for file in fs::read_dir(from).unwrap().map(Result::unwrap) {
        fs::copy(file.path(), to.join(file.file_name())).unwrap();
    }
}

/// `home` holds a copy of a stopped world.
pub fn check(program: &Program, home: &mut Home) {
    let assets = TempDir::new().unwrap();
    fs::write(assets.path().join("mended"), "").unwrap();
    let program = program.clone().with("GAMEGRID_ASSETS", assets.path().to_str().unwrap());
    if let Home::Cluster(cluster) = home {
        let assets = assets.path().to_str().unwrap();
        cluster.program = cluster.program.clone().with("GAMEGRID_ASSETS", assets);
    }
    let world = World::start(&program, home, &format!("--service shop={}", shop()));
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
    // The reply to its call is worth 3, and its timed post 100.
    let buyer = world.until("buyer", |entity| number(entity, "/state/gold") >= 103);
    assert_eq!(buyer["state"]["gold"], 103, "a reply or a timed post came twice");
    world.end();

    let store = &home.store();
    program.verify(store);
    let is_alarm = |it: &Holding| matches!(it, Holding::Timed { at_unix_ms: FAR_FUTURE_UNIX_MS, msg, .. } if msg.decode() == Ok(Msg::Alarm));
    assert!(holdings(store).iter().any(is_alarm), "the timed post is lost");
}

/// `home` holds a copy of a crashed world.
pub fn check_crashed(program: &Program, home: &mut Home) {
    // A cluster replays only its own executable's journal, and the recording's was another.
    if matches!(home, Home::Cluster(_)) {
        let recovered = program.run(&format!("recover --json --store {}", home.store())).json();
        assert_eq!(recovered["first_difference"], Value::Null, "the journal replays differently");
        assert!(number(&recovered, "/released") > 0, "nothing was replayed");
    }
    let world = World::start(program, home, "");
    world.send("live", &["earn"]);
    world.until("live", |entity| entity["state"]["gold"] == 14);
    world.end();
    program.verify(&home.store());
}

/// The URL of a service that answers one call with three bytes.
fn shop() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        let (mut socket, mut request) = (listener.accept().unwrap().0, Vec::new());
        while !request.ends_with(b"sword") {
            let mut byte = [0];
            socket.read_exact(&mut byte).unwrap();
            request.extend(byte);
        }
        socket.write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 3\r\n\r\nyes").unwrap();
    });
    url
}

/// Its processes are killed when it is dropped.
struct World {
    processes: Vec<Process>,
    /// The `host:port` at which players connect.
    listen: String,
    program: Program,
}

impl World {
    /// `flags` are for the role that runs the game.
    fn start(program: &Program, home: &mut Home, flags: &str) -> Self {
        let Home::Cluster(cluster) = home else {
            let dev = Dev::start(program, &home.store(), &format!("--check {flags}"));
            let program = program.clone().with("GAMEGRID_ADMIN", &dev.admin);
            return Self { processes: vec![dev.process], listen: dev.listen, program };
        };
        let roles = ["coordinator", &format!("zone-node {flags}"), "gateway"];
        let mut roles = roles.map(|line| cluster.role(line));
        roles.iter_mut().for_each(Role::wait_until_ready);
        cluster.status_when("the world to run", |status| status["state"] == "running");
        let program = cluster.program.clone().with("GAMEGRID_ADMIN", &cluster.admin());
        let listen = roles[2].listen.clone();
        Self { processes: roles.map(|role| role.process).into(), listen, program }
    }

    /// Stops the world, and ends its processes.
    fn end(mut self) {
        self.admin("stop");
        self.processes[0].end_with(Signal::TERM).success();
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

fn holdings(store: &str) -> Vec<Holding> {
    let store = gamegrid_store::open(store, Mode::ReadOnly).unwrap();
    let mut holdings = Vec::new();
    store.holdings(&mut |holding| holdings.push(holding)).unwrap();
    holdings
}

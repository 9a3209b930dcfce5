use std::sync::mpsc;

use gamegrid::client::{Client, Credential, Event, Options};
use gamegrid_cluster::{Cluster, Dev, Ended, PATIENCE, Program, Signal, wait_for};
use serde_json::Value;
use tempfile::TempDir;
use tokio::{
    runtime::Runtime,
    sync::mpsc::{UnboundedSender, unbounded_channel},
};

pub fn build(name: &str) -> Program {
    let program = Program::new(env!("CARGO_BIN_EXE_studio")).with("STUDIO_BUILD", name);
    program.with("GAMEGRID_TOKEN_SECRET", Cluster::SECRET)
}

pub fn path(folder: &TempDir) -> &str {
    folder.path().to_str().unwrap()
}

/// Runs `dev`.
pub fn start(program: &Program, data: &TempDir, flags: &str) -> (Dev, Operator) {
    let dev = Dev::start(program, path(data), &format!("--nodes 1 {flags}"));
    let operator = Operator(program.clone().with("GAMEGRID_ADMIN", &dev.admin));
    (dev, operator)
}

/// Ends `dev`, and verifies its world.
#[track_caller]
pub fn finish((mut dev, operator): (Dev, Operator), data: &TempDir) {
    dev.process.end_with(Signal::TERM).success();
    operator.0.verify(path(data));
}

/// A program that knows the admin address.
pub struct Operator(pub Program);

impl Operator {
    pub fn attempt(&self, command: &str) -> Ended {
        self.0.run(&format!("admin {command}"))
    }

    #[track_caller]
    pub fn run(&self, command: &str) -> Value {
        self.attempt(&format!("--json {command}")).json()
    }

    /// Repeats the command until its answer has `wanted` at the JSON pointer.
    #[track_caller]
    pub fn until(&self, command: &str, pointer: &str, wanted: impl Into<Value>) -> Value {
        let wanted = wanted.into();
        wait_for(&format!("{wanted} at {pointer} of `{command}`"), || {
            let ended = self.attempt(&format!("--json {command}"));
            let answer = (ended.code == Some(0)).then(|| ended.json());
            answer.filter(|answer| answer.pointer(pointer) == Some(&wanted))
        })
    }
}

pub fn options_of(program: &Program, address: &str, key: &str) -> Options {
    let token = program.run(&format!("token {key}")).success().output.trim().to_owned();
    Options::new([format!("ws://{address}")], Credential::Token(token))
}

/// A client that reads in the background.
pub struct Player {
    news: mpsc::Receiver<String>,
    inputs: UnboundedSender<String>,
    _runtime: Runtime,
}

impl Player {
    /// Returns once the player's entity is in view, and so subscribed.
    pub fn join(program: &Program, address: &str, key: &str) -> Self {
        let options = options_of(program, address, key);
        let runtime = Runtime::new().unwrap();
        let (tell, news) = mpsc::sync_channel(1_024);
        let (inputs, mut to_send) = unbounded_channel::<String>();
        runtime.spawn(async move {
            let mut client = Client::connect(options).await.unwrap();
            while client.session().me().is_none() {
                client.next().await.unwrap();
            }
            tell.send("joined".into()).unwrap();
            loop {
                let event = tokio::select! {
                    event = client.next() => event,
                    Some(input) = to_send.recv() => {
                        client.input(input.into_bytes()).unwrap();
                        continue;
                    }
                };
                let Ok(event) = event else { break };
                match event {
                    Event::Published { payload, .. } => {
                        tell.send(String::from_utf8(payload).unwrap())
                    }
                    Event::Closed(closed) => tell.send(format!("closed: {}", closed.message)),
                    _ => continue,
                }
                .unwrap();
            }
        });
        let player = Self { news, inputs, _runtime: runtime };
        assert_eq!(player.hear(), "joined");
        player
    }

    pub fn say(&self, input: &str) {
        self.inputs.send(input.into()).unwrap();
    }

    /// The next publication, or the reason for a close.
    #[track_caller]
    pub fn hear(&self) -> String {
        self.news.recv_timeout(PATIENCE).expect("the player hears nothing")
    }
}

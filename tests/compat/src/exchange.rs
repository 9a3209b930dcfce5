//! One login's bytes, which later clients must read and later servers must accept.
//!
//! ```text
//! input TEXT     the player gave the client an input
//! sent HEX       a message from the client
//! got HEX        a message from the server
//! read TEXT      what the client made of that message
//! outcome TEXT   what the player had come to see, whatever the timing
//! ```

use std::{net::TcpStream, time::Instant};

use gamegrid::client::{CloseReason, Credential, Event, Session};
use gamegrid_cluster::{Dev, PATIENCE, Program, wait_for};
use tempfile::TempDir;
use tokio_tungstenite::tungstenite::{self, Message, WebSocket};

pub fn record(program: &Program) -> String {
    let program = program.clone().with("GAMEGRID_TOKEN_SECRET", SECRET);
    let token = program.run("token ada --valid-seconds 4000000000").success().output;
    let mut reader = Reader::new(token.trim());
    let (mut server, mut lines) = (Server::start(&program), Vec::new());
    let mut play = |reader: &mut Reader, lines: &mut Vec<_>, is_done: &dyn Fn(&Reader) -> bool| {
        while !is_done(reader) {
            while let Some(bytes) = reader.session.poll_transmit(reader.now_micros()) {
                lines.push(format!("sent {}", hex(&bytes)));
                server.send(bytes);
            }
            let bytes = server.receive();
            lines.extend([format!("got {}", hex(&bytes)), format!("read {}", reader.read(bytes))]);
        }
    };
    play(&mut reader, &mut lines, &|reader| reader.session.me().is_some());
    for input in ["earn", "pack", "spawn", "shout", "walk"] {
        reader.session.input(input).unwrap();
        lines.push(format!("input {input}"));
    }
    play(&mut reader, &mut lines, &|Reader { session, publications, .. }| {
        let has_arrived =
            session.me().is_some_and(|me| (me.position().x, me.position().y) == (1_300, 90));
        has_arrived && session.pending_inputs() == 0 && !publications.is_empty()
    });
    lines.push(format!("outcome {}", reader.outcome()));
    reader.session.logout();
    play(&mut reader, &mut lines, &|reader| reader.session.ended().is_some());
    lines.join("\n") + "\n"
}

/// Today's client reads the recorded server.
pub fn check_client(recording: &str) {
    let (mut reader, mut read) = (Reader::new("token"), String::new());
    for (kind, rest) in entries(recording) {
        match kind {
            "input" => drop(reader.session.input(rest.to_owned()).unwrap()),
            "sent" => drop(reader.session.poll_transmit(reader.now_micros())),
            "got" => read = reader.read(unhex(rest)),
            "read" => assert_eq!(read, rest, "the client reads a message differently"),
            _ => assert_eq!(reader.outcome(), rest, "the client comes to another outcome"),
        }
    }
    assert!(reader.session.ended().is_some(), "the recording ends before the logout");
}

/// Today's server hears the recorded client.
pub fn check_server(program: &Program, recording: &str) {
    let mut server = Server::start(&program.clone().with("GAMEGRID_TOKEN_SECRET", SECRET));
    let mut reader = Reader::new("token");
    for (kind, rest) in entries(recording) {
        match kind {
            "input" => {
                while reader.session.me().is_none() {
                    let ended = reader.session.ended();
                    assert!(ended.is_none(), "the server closed with {ended:?}");
                    reader.read(server.receive());
                }
                reader.session.input(rest.to_owned()).unwrap();
            }
            "sent" => {
                reader.session.poll_transmit(reader.now_micros());
                server.send(unhex(rest));
            }
            // As many as then, so that the recorded acknowledgements are true.
            "got" if reader.session.ended().is_none() => drop(reader.read(server.receive())),
            "outcome" => {
                // Each new world has ids of its own.
                let (_, from_id) = rest.split_once(") Some(").expect("the outcome has an id");
                let wanted = rest.replace(&from_id[..32], &server.id_of(program, "ada"));
                while reader.outcome() != wanted {
                    let (ended, outcome) = (reader.session.ended(), reader.outcome());
                    assert!(ended.is_none(), "the server closed with {ended:?} at: {outcome}");
                    reader.read(server.receive());
                    reader.acknowledge(&mut server);
                }
            }
            _ => {}
        }
    }
    while reader.session.ended().is_none() {
        reader.read(server.receive());
    }
    assert_eq!(reader.session.ended().map(|closed| closed.reason), Some(CloseReason::LoggedOut));
}

const SECRET: &str = "only-for-the-recorded-exchange-on-loopback";

struct Reader {
    session: Session,
    messages: u64,
    publications: Vec<String>,
}

impl Reader {
    fn new(token: &str) -> Self {
        let mut session = Session::new(Credential::Token(token.into()));
        session.handle_open();
        Self { session, messages: 0, publications: Vec::new() }
    }

    fn now_micros(&self) -> u64 {
        self.messages * 50_000
    }

    /// A server that is slower than the recorded one needs more acknowledgements.
    fn acknowledge(&mut self, server: &mut Server) {
        if let Some(bytes) = self.session.poll_transmit(self.now_micros()) {
            server.send(bytes);
        }
    }

    fn read(&mut self, bytes: Vec<u8>) -> String {
        self.messages += 1;
        let handled = self.session.handle_message(self.now_micros(), bytes.into());
        handled.expect("the client cannot read a message");
        let mut words = Vec::new();
        while let Some(event) = self.session.poll_event() {
            words.push(match event {
                Event::Joined => "joined".into(),
                Event::Entered(id) => format!("entered {id}"),
                Event::Left { id, gone, .. } => format!("left {id} {gone}"),
                Event::Tick(tick) => format!("tick {tick}"),
                Event::Emit { position: at, payload, .. } => {
                    format!("emit {} at {},{}", payload.escape_ascii(), at.x, at.y)
                }
                Event::Published { topic, payload, .. } => {
                    self.publications.push(format!("{topic}: {}", payload.escape_ascii()));
                    "published".into()
                }
                Event::Closed(closed) => format!("closed {:?}", closed.reason),
                _ => continue,
            });
        }
        let (applied, pending) = (self.session.applied_input(), self.session.pending_inputs());
        format!("{}; applied {applied}, pending {pending}; {}", words.join(", "), self.view())
    }

    fn outcome(&self) -> String {
        let Self { session, publications, .. } = self;
        let rules = session.rules().map(|it| (&it.name, it.width, it.tick_rate, it.view_radius));
        let (key, id, pending) = (session.key(), session.entity_id(), session.pending_inputs());
        format!("{key:?} {id:?} {rules:?} {publications:?} pending {pending}; {}", self.view())
    }

    /// Without ids, since a child's depends on the tick of its birth.
    fn view(&self) -> String {
        let entities = self.session.view().entities().map(|entity| {
            let (at, numbers) = (entity.position(), entity.numbers(0).collect::<Vec<_>>());
            format!(
                "{},{} {numbers:?} {}",
                at.x,
                at.y,
                entity.part(1).unwrap_or(b"-").escape_ascii()
            )
        });
        let mut entities: Vec<_> = entities.collect();
        entities.sort();
        entities.join(" | ")
    }
}

struct Server {
    socket: WebSocket<TcpStream>,
    deadline: Instant,
    dev: Dev,
    _data: TempDir,
}

impl Server {
    fn start(program: &Program) -> Self {
        let data = TempDir::new().unwrap();
        let dev = Dev::start(program, data.path().to_str().unwrap(), "--nodes 1");
        let stream = TcpStream::connect(&dev.listen).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        let (socket, _) = tungstenite::client(format!("ws://{}", dev.listen), stream).unwrap();
        Self { socket, deadline: Instant::now() + PATIENCE, dev, _data: data }
    }

    fn id_of(&self, program: &Program, key: &str) -> String {
        let line = format!("admin --json get {key} --admin {}", self.dev.admin);
        let found = wait_for("the player's entity", || {
            Some(program.run(&line)).filter(|it| it.code == Some(0))
        });
        found.json()["id"].as_str().expect("an entity has an id").into()
    }

    /// If the server has closed, its last message says why.
    fn send(&mut self, bytes: Vec<u8>) {
        self.socket.send(Message::binary(bytes)).ok();
    }

    fn receive(&mut self) -> Vec<u8> {
        loop {
            assert!(Instant::now() < self.deadline, "the server never comes to the outcome");
            if let Message::Binary(bytes) = self.socket.read().expect("the server hung up") {
                return bytes.into();
            }
        }
    }
}

fn entries(recording: &str) -> impl Iterator<Item = (&str, &str)> {
    recording.lines().map(|line| line.split_once(' ').unwrap_or((line, "")))
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

fn unhex(text: &str) -> Vec<u8> {
    (0..text.len())
        .step_by(2)
        .map(|at| u8::from_str_radix(&text[at..at + 2], 16).unwrap())
        .collect()
}

//! Measures what the gateway's machine spends on a client in a tick, without sockets.
//!
//! Each player walks at 25 units a tick, turns once a second and sees about 50 others.

use std::{
    collections::BTreeMap,
    f64::consts::{PI, TAU},
    time::{Duration, Instant},
};

use gamegrid_client::{Credential, Session};
use gamegrid_contract::{
    control::{Anchor, Directive, Placement},
    feed::{Feed, FromGateway, Move, PlayerState, Shown},
    layout::{MemberId, Span, ZoneGeometry, ZoneId},
    login::{LoginAnswer, LoginRequest},
    peer::Parcel,
};
use gamegrid_gateway::{Action, Gateway, Settings};
use gamegrid_world::{Audience, EntityId, Pos, Rules, SmallBytes, View, digest, view};

const VIEW_RADIUS: f64 = 5_000.0;
const WARM_UP_TICKS: u64 = 100;
const TICKS: u64 = 400;

pub fn run(players: u32) {
    let side = (f64::from(players) / 50.0 * PI).sqrt() * VIEW_RADIUS;
    let settings = Settings { allow_guests: true, ..Settings::default() };
    let mut gateway = Gateway::new(MemberId(0).into(), settings, [0; 32]);
    gateway.handle_directive(0, &directive(side as u32));
    let mut sessions = BTreeMap::new();
    for _ in 0..players {
        let mut session = Session::new(Credential::Guest(String::new()));
        session.set_entity_events(false);
        session.handle_open();
        sessions.insert(gateway.handle_open(0, 0), session);
    }
    let (mut walkers, mut actions, mut stream) = (Vec::<Walker>::new(), Vec::new(), None);
    let (mut in_gateway, mut in_clients, mut bytes_before) = (Duration::ZERO, Duration::ZERO, 0);
    for tick in 0..WARM_UP_TICKS + TICKS {
        if tick == WARM_UP_TICKS {
            (in_gateway, in_clients) = (Duration::ZERO, Duration::ZERO);
            bytes_before = gateway.counters().sent_bytes;
        }
        let now = tick * 50_000;
        let mut feed = stream.map(|stream| empty_feed(stream, tick));
        if let Some(feed) = &mut feed {
            (0..).zip(&mut walkers).for_each(|(number, walker)| walker.step(number, side, feed));
        }
        let sent = sessions
            .iter_mut()
            .filter_map(|(id, session)| Some((*id, session.poll_transmit(now)?)));
        let sent: Vec<_> = sent.collect();

        let started = Instant::now();
        sent.into_iter().for_each(|(id, bytes)| gateway.handle_message(now, id, bytes.into()));
        if let Some(feed) = feed {
            gateway.handle_feed(now, feed);
        }
        gateway.poll(now, &mut actions);
        in_gateway += started.elapsed();

        let started = Instant::now();
        for action in actions.drain(..) {
            match action {
                Action::Write { connection, bytes } => {
                    let session = sessions.get_mut(&connection).expect("it was opened");
                    session.handle_message(now, bytes).expect("the gateway keeps the protocol");
                    while session.poll_event().is_some() {}
                }
                Action::Send(Parcel::Gateway {
                    message: FromGateway::Subscribe(asked), ..
                }) => {
                    stream = Some(asked.stream);
                }
                Action::Logins(requests) => {
                    walkers
                        .extend(requests.iter().filter_map(|request| Walker::new(request, side)));
                    let held = LoginAnswer::Held { login: 1, connection: 1, address: None };
                    gateway.handle_login_answers(now, vec![held; requests.len()]);
                }
                Action::ReadBacklog(_) => {}
                other => panic!("unexpected {other:?}"),
            }
        }
        in_clients += started.elapsed();
    }
    let client_ticks = f64::from(players) * TICKS as f64;
    let in_view: usize = sessions.values().map(|session| session.view().len() - 1).sum();
    let bytes = (gateway.counters().sent_bytes - bytes_before) as f64;
    println!("{players} players, {:.1} in view", in_view as f64 / f64::from(players));
    println!("gateway: {:.2} µs per client-tick", in_gateway.as_secs_f64() * 1e6 / client_ticks);
    println!("session: {:.2} µs per client-tick", in_clients.as_secs_f64() * 1e6 / client_ticks);
    println!("payload: {:.0} B/s per client", bytes * 20.0 / client_ticks);
}

struct Walker {
    id: EntityId,
    at: [f64; 2],
    velocity: [f64; 2],
    /// Until it is first shown.
    view: Option<SmallBytes>,
}

impl Walker {
    fn new(request: &LoginRequest, side: f64) -> Option<Self> {
        let LoginRequest::Login { key, .. } = request else { return None };
        let mut built = View::default();
        built.bytes(0, Audience::Everyone, b"");
        let (id, view) = (key.id(), Some(view::encoded(&built).into()));
        Some(Self { id, at: [0, 1].map(|axis| side * chance(id, axis)), velocity: [0.0; 2], view })
    }

    fn step(&mut self, number: u32, side: f64, feed: &mut Feed) {
        let (tick, from) = (feed.tick, self.pos());
        if (tick + u64::from(self.id.to_bytes()[0])).is_multiple_of(20) {
            let heading = TAU * chance(self.id, tick + 2);
            self.velocity = [25.0 * heading.cos(), 25.0 * heading.sin()];
        }
        for (at, velocity) in self.at.iter_mut().zip(&mut self.velocity) {
            if !(0.0..side - 1.0).contains(&(*at + *velocity)) {
                *velocity = -*velocity;
            }
            *at += *velocity;
        }
        let pos = self.pos();
        let player = Some(PlayerState { login: 1, connection: 1, joined: true, input_seq: 0 });
        match self.view.take() {
            None => feed.moved.push(Move { number, dx: pos.x - from.x, dy: pos.y - from.y }),
            view => {
                let visibility = Default::default();
                feed.shown.push(Shown {
                    id: self.id,
                    number,
                    pos,
                    view,
                    visibility,
                    transform: None,
                    player,
                });
            }
        }
    }

    fn pos(&self) -> Pos {
        Pos::new(self.at[0].round() as i32, self.at[1].round() as i32)
    }
}

fn chance(id: EntityId, draw: u64) -> f64 {
    digest::of(&(id, draw)) as f64 / u64::MAX as f64
}

fn directive(side: u32) -> Directive {
    let mut rules = Rules::new("walkers", side, side);
    (rules.view_radius, rules.cell_size, rules.max_step) = (VIEW_RADIUS as u32, 2_048, 26);
    let span = Span { id: ZoneId(1), rect: rules.extent(), born: 1, until: None };
    Directive {
        serial: (1, 1),
        sent: 0,
        anchor: Anchor { tick: 0, at: 0 },
        rules,
        zones: vec![Placement { span, node: MemberId(1), incarnation: 1 }],
        members: Vec::new(),
        gateways: Vec::new(),
        homes: Vec::new(),
        drain: Vec::new(),
        refuse_logins: None,
        stopped: false,
        want_dots: false,
        lookups: Vec::new(),
        epoch: Default::default(),
        store_answers: true,
        build: Default::default(),
        next_rules: None,
        announcements: Vec::new(),
    }
}

fn empty_feed(stream: u64, tick: u64) -> Feed {
    Feed {
        zone: ZoneId(1),
        incarnation: 1,
        stream,
        seq: tick - 1,
        version: 0,
        tick,
        paused: false,
        ended: false,
        shown: Vec::new(),
        moved: Vec::new(),
        hidden: Vec::new(),
        emits: Vec::new(),
        committed: Vec::new(),
        published: Default::default(),
    }
}

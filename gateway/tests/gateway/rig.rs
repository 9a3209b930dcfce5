//! Two gateways, their clients and a scripted world, joined in memory on a virtual clock.

use std::collections::{BTreeMap, VecDeque};

use bytes::Bytes;
use gamegrid_client::{CloseReason, Closed, Credential, Event, Position, Session};
use gamegrid_contract::{
    Micros,
    feed::Feed,
    layout::{GatewayId, MemberId},
    login::LoginRequest,
    peer::Parcel,
    publication::BacklogRequest,
};
use gamegrid_gateway::{Action, ConnectionId, Gateway, Settings, sign_token};
use gamegrid_proto::client::{datagrams, v1};
use gamegrid_world::{EntityId, Key, Pos};
use prost::Message;

use crate::script::{TICK_MICROS, World};

pub const SECRET: &[u8] = b"a secret of thirty-two bytes or more";
pub const UNIX_SECONDS: u64 = 1_800_000_000;

pub struct Rig {
    pub now: Micros,
    pub world: World,
    pub gateways: [Gateway; 2],
    pub players: Vec<Player>,
    pub store_is_up: bool,
    /// How many of the next parcels to zones are lost.
    pub lose_parcels: u32,
    asked: [Option<Vec<LoginRequest>>; 2],
    reading: [Option<BacklogRequest>; 2],
    routes: BTreeMap<(usize, ConnectionId), usize>,
}

pub struct Player {
    pub session: Session,
    pub link: Option<(usize, ConnectionId)>,
    /// The second connection of a move, and what has come on it.
    pub next_link: Option<(usize, ConnectionId)>,
    pub next_unread: VecDeque<Bytes>,
    /// Its hellos name no additions, as those of the first release.
    pub is_plain: bool,
    pub reading: bool,
    pub unread: VecDeque<Bytes>,
    /// Every message that it was sent.
    pub raw: Vec<Bytes>,
    /// Every datagram that it was sent, and those that it has yet to read.
    pub datagrams: Vec<v1::ServerDatagram>,
    pub unread_datagrams: VecDeque<Bytes>,
    /// Datagrams to it are lost, and those from it.
    pub loses: [bool; 2],
    pub sent_datagrams: Vec<v1::ClientDatagram>,
    pub events: Vec<Event>,
}

pub fn settings() -> Settings {
    let mut settings = Settings { allow_guests: true, ..Settings::default() };
    settings.token_keys.add_secret(SECRET).unwrap();
    settings
}

pub fn token(key: &str) -> Credential {
    Credential::Token(sign_token(SECRET, &Key::new(key).unwrap(), u64::from(u32::MAX)).unwrap())
}

pub fn seen_as(id: EntityId) -> gamegrid_client::EntityId {
    gamegrid_client::EntityId::from_bytes(id.to_bytes())
}

impl Rig {
    pub fn new(cuts: &[i32]) -> Self {
        Self::with(World::new(cuts), settings())
    }

    pub fn with(world: World, settings: Settings) -> Self {
        let now = 1 << 50;
        let gateways = [0, 1].map(|index| {
            let mut gateway =
                Gateway::new(MemberId(index).into(), settings.clone(), [index as u8; 32]);
            gateway.set_wall_clock(now, UNIX_SECONDS * 1000);
            gateway.handle_directive(now, &world.directive());
            gateway
        });
        Self {
            now,
            world,
            gateways,
            players: Vec::new(),
            store_is_up: true,
            lose_parcels: 0,
            asked: [None, None],
            reading: [None, None],
            routes: BTreeMap::new(),
        }
    }

    /// Connects a player to a gateway, and returns its index.
    pub fn add(&mut self, gateway: usize, credential: Credential) -> usize {
        self.players.push(Player {
            session: Session::new(credential),
            link: None,
            next_link: None,
            next_unread: VecDeque::new(),
            datagrams: Vec::new(),
            unread_datagrams: VecDeque::new(),
            loses: [false; 2],
            sent_datagrams: Vec::new(),
            is_plain: false,
            reading: true,
            unread: VecDeque::new(),
            raw: Vec::new(),
            events: Vec::new(),
        });
        self.connect(self.players.len() - 1, gateway);
        self.players.len() - 1
    }

    /// Adds a player on the first gateway, lets its view fill, and returns its entity.
    pub fn join(&mut self, key: &str, pos: Pos) -> EntityId {
        self.world.spawn = Some(pos);
        let player = self.add(0, token(key));
        self.run(10);
        assert!(self.players[player].session.me().is_some());
        Key::new(key).unwrap().id()
    }

    /// Opens a new connection. The gateway of an old one is not told.
    pub fn connect(&mut self, player: usize, gateway: usize) {
        let connection = self.gateways[gateway].handle_open(self.now, self.now);
        self.attach(player, (gateway, connection));
    }

    pub fn attach(&mut self, player: usize, link: (usize, ConnectionId)) {
        self.routes.retain(|_, other| *other != player);
        self.routes.insert(link, player);
        let player = &mut self.players[player];
        player.link = Some(link);
        player.unread.clear();
        player.session.handle_disconnect();
        player.session.handle_open();
    }

    /// Whether a gateway of this rig holds a connection of the player.
    pub fn is_linked(&self, player: usize) -> bool {
        self.routes.values().any(|other| *other == player)
    }

    pub fn disconnect(&mut self, player: usize, clean: bool) {
        let link = self.players[player].link.take().unwrap();
        self.routes.remove(&link);
        self.gateways[link.0].handle_closed(self.now, link.1, clean);
        self.players[player].session.handle_disconnect();
    }

    /// Sends a message that the player's session would not.
    pub fn send(&mut self, player: usize, message: v1::ClientMessage) {
        self.send_bytes(player, message.encode_to_vec());
    }

    pub fn send_bytes(&mut self, player: usize, bytes: Vec<u8>) {
        if let Some((gateway, connection)) = self.players[player].link {
            self.gateways[gateway].handle_message(self.now, connection, bytes.into());
        }
    }

    pub fn run(&mut self, ticks: u64) {
        (0..ticks).for_each(|_| self.tick());
    }

    pub fn tick(&mut self) {
        self.tick_with(|_| {});
    }

    /// Runs a tick. Its feeds, which `meddle` can change, arrive a millisecond apart.
    pub fn tick_with(&mut self, meddle: impl FnOnce(&mut Vec<(GatewayId, Feed)>)) {
        let end = self.now + TICK_MICROS;
        let directive = self.world.directive();
        self.gateways.iter_mut().for_each(|gateway| gateway.handle_directive(self.now, &directive));
        self.pass(0);
        let mut feeds = self.world.step();
        meddle(&mut feeds);
        for (to, feed) in feeds {
            self.gateways[to.member.0 as usize].handle_feed(self.now, feed);
            self.pass(1_000);
        }
        self.pass(end - self.now);
    }

    /// Waits until what players have sent has left for the zones.
    pub fn await_batch(&mut self) {
        self.pass(TICK_MICROS * 3 / 4 + 1);
    }

    /// Lets time go by, polling each gateway only when it asks for it.
    pub fn pass(&mut self, micros: Micros) {
        let end = self.now + micros;
        loop {
            self.talk();
            let due = (0..2).min_by_key(|index| self.gateways[*index].wake_at()).unwrap();
            if self.gateways[due].wake_at() > end {
                self.now = end;
                return;
            }
            self.now = self.now.max(self.gateways[due].wake_at());
            let mut actions = Vec::new();
            self.gateways[due].poll(self.now, &mut actions);
            actions.into_iter().for_each(|action| self.perform(due, action));
        }
    }

    fn perform(&mut self, gateway: usize, action: Action) {
        match action {
            Action::Write { connection, bytes } => {
                if let Some(&player) = self.routes.get(&(gateway, connection)) {
                    let player = &mut self.players[player];
                    player.raw.push(bytes.clone());
                    match player.next_link == Some((gateway, connection)) {
                        true => player.next_unread.push_back(bytes),
                        false => player.unread.push_back(bytes),
                    }
                }
            }
            Action::Datagram { connection, bytes } => {
                if let Some(&player) = self.routes.get(&(gateway, connection)) {
                    assert!(bytes.len() <= datagrams::MAX_BYTES);
                    let player = &mut self.players[player];
                    player.datagrams.push(Message::decode(&bytes[..]).unwrap());
                    player.unread_datagrams.extend((!player.loses[0]).then_some(bytes));
                }
            }
            Action::Close { connection, .. } => {
                if let Some(player) = self.routes.remove(&(gateway, connection)) {
                    self.players[player].link.take_if(|link| *link == (gateway, connection));
                }
            }
            Action::Send(_) if self.lose_parcels > 0 => self.lose_parcels -= 1,
            Action::Send(Parcel::Gateway { from, to, message }) => {
                self.world.handle(from, to, message)
            }
            Action::Send(Parcel::Relay { to, relay }) => {
                self.gateways[to.0 as usize].handle_relay(self.now, relay);
            }
            Action::Send(parcel) => panic!("a gateway sent {parcel:?}"),
            Action::Logins(requests) => {
                assert!(self.asked[gateway].replace(requests).is_none(), "two batches at once");
            }
            Action::ReadWaiting => panic!("no login waits here"),
            Action::ReadBacklog(request) => {
                assert!(self.reading[gateway].replace(request).is_none(), "two reads at once");
            }
        }
    }

    fn talk(&mut self) {
        for (gateway, reading) in self.gateways.iter_mut().zip(&mut self.reading) {
            if let Some(request) = reading.take_if(|_| self.store_is_up) {
                gateway.handle_backlog(self.now, self.world.backlog(request));
            }
        }
        for (gateway, asked) in self.gateways.iter_mut().zip(&mut self.asked) {
            if let Some(requests) = asked.take_if(|_| self.store_is_up) {
                let answers = requests.into_iter().map(|request| self.world.answer(request));
                gateway.handle_login_answers(self.now, answers.collect());
            }
        }
        for index in 0..self.players.len() {
            let player = &mut self.players[index];
            while let Some(bytes) = player.unread.pop_front_if(|_| player.reading) {
                player.session.handle_message(self.now, bytes).unwrap();
            }
            self.follow_move(index);
        }
        for player in self.players.iter_mut().filter(|it| it.reading || it.session.has_datagrams())
        {
            for bytes in player.unread_datagrams.drain(..) {
                player.session.handle_datagram(self.now, bytes).unwrap();
            }
            player.events.extend(std::iter::from_fn(|| player.session.poll_event()));
            while let Some((gateway, connection)) = player.link
                && let Some(mut bytes) = player.session.poll_transmit(self.now)
            {
                if player.is_plain {
                    let mut message = v1::ClientMessage::decode(&bytes[..]).unwrap();
                    message.hello.iter_mut().for_each(|hello| hello.additions.clear());
                    bytes = message.encode_to_vec();
                }
                self.gateways[gateway].handle_message(self.now, connection, bytes.into());
            }
            if let Some(((gateway, connection), bytes)) =
                player.link.zip(player.session.poll_datagram(self.now))
            {
                assert!(bytes.len() <= datagrams::MAX_BYTES);
                player.sent_datagrams.push(Message::decode(&bytes[..]).unwrap());
                if !player.loses[1] {
                    self.gateways[gateway].handle_datagram(self.now, connection, bytes.into());
                }
            }
        }
    }

    /// The address of a gateway is its index, after `https://` for WebTransport. No other answers.
    fn follow_move(&mut self, index: usize) {
        let (now, player) = (self.now, &mut self.players[index]);
        let mut dropped = None;
        if let Some(url) = player.session.move_url().filter(|_| player.next_link.is_none()) {
            let Ok(number) = url.trim_start_matches("https://").parse::<usize>() else { return };
            let gateway = &mut self.gateways[number];
            let connection = match url.starts_with("https://") {
                true => gateway.handle_open_with_datagrams(now, now),
                false => gateway.handle_open(now, now),
            };
            gateway.handle_message(
                now,
                connection,
                player.session.handle_move_open().unwrap().into(),
            );
            player.next_link = Some((number, connection));
            self.routes.insert((number, connection), index);
        }
        while let Some(bytes) = player.next_unread.pop_front_if(|_| player.reading) {
            if player.session.handle_move_message(now, bytes).unwrap() {
                dropped = std::mem::replace(&mut player.link, player.next_link.take());
                player.unread = std::mem::take(&mut player.next_unread);
            }
        }
        let abandoned = player.next_link.take_if(|_| player.session.move_url().is_none());
        if let Some((gateway, connection)) = dropped.or(abandoned) {
            player.next_unread.clear();
            self.routes.remove(&(gateway, connection));
            self.gateways[gateway].handle_closed(now, connection, false);
        }
    }
}

impl Player {
    pub fn gateway(&self) -> Option<usize> {
        self.link.map(|(gateway, _)| gateway)
    }

    pub fn position_of(&self, id: EntityId) -> Option<Pos> {
        let view = self.session.view();
        let Position { x, y, z } = view.entity(seen_as(id))?.position();
        Some(Pos { layer: view.layer(), x, y, z })
    }

    pub fn part_of(&self, id: EntityId, number: u8) -> Option<&[u8]> {
        self.session.view().entity(seen_as(id))?.part(number)
    }

    pub fn closed(&self) -> Option<&Closed> {
        self.events.iter().rev().find_map(|event| match event {
            Event::Closed(closed) => Some(closed),
            _ => None,
        })
    }

    /// The last close's reason, and whether it said to retry.
    pub fn verdict(&self) -> Option<(CloseReason, bool)> {
        self.closed().map(|closed| (closed.reason, closed.retry_after.is_some()))
    }

    pub fn count(&self, matches: impl Fn(&Event) -> bool) -> usize {
        self.events.iter().filter(|event| matches(event)).count()
    }

    pub fn leaves(&self) -> usize {
        self.count(|event| matches!(event, Event::Left { .. }))
    }

    pub fn was_sent(&self, needle: &[u8]) -> bool {
        self.raw.iter().any(|message| message.windows(needle.len()).any(|window| window == needle))
    }
}

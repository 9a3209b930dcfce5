//! The clients' ends of their sockets.

use bytes::Bytes;
use gamegrid_contract::{Micros, layout::MemberId};
use gamegrid_world::Game;

use super::Cluster;
use crate::plan::MILLI;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Socket {
    pub gateway: MemberId,
    pub has_datagrams: bool,
    client: usize,
    serial: u64,
}

impl<G: Game> Cluster<G> {
    /// Breaks the socket. The gateway may or may not notice.
    pub fn disconnect(&mut self, client: usize) {
        self.clients[client].session.handle_disconnect();
        self.follow_move(client);
        if let Some(socket) = self.clients[client].socket.take().filter(|_| self.random.one_in(2)) {
            self.send_on(socket, None);
        }
    }

    pub(super) fn break_next_socket(&mut self, client: usize) {
        self.clients[client].session.abandon_move();
        self.transmit(client);
    }

    pub(super) fn break_sockets(&mut self, gateway: MemberId) {
        let sockets = self.clients.iter().flat_map(|player| [player.socket, player.next_socket]);
        let sockets: Vec<_> = sockets.flatten().filter(|each| each.gateway == gateway).collect();
        sockets.into_iter().for_each(|socket| self.write_socket(socket, None));
    }

    /// Sends a client a message, or with `None` the end of its socket.
    pub(super) fn write_socket(&mut self, socket: Socket, message: Option<Bytes>) {
        let client = socket.client;
        let address = self.clients[client].address;
        // A lost packet holds the stream up, while datagrams go on.
        if socket.has_datagrams
            && self.random.one_in(self.plan.datagram_trouble_one_in.unwrap_or(0))
        {
            self.network.hold(
                socket.gateway,
                address,
                self.now + self.random.range(0..400 * MILLI),
            );
        }
        let arrival = self.network.stream(self.now, socket.gateway, address);
        self.at(arrival, move |cluster| {
            let is_next = cluster.clients[client].next_socket == Some(socket);
            match message {
                _ if !is_next && cluster.clients[client].socket != Some(socket) => {}
                Some(message) => cluster.receive(client, message, is_next),
                None if is_next => cluster.break_next_socket(client),
                None => cluster.disconnect(client),
            }
        });
    }

    pub(super) fn connect(&mut self, client: usize) {
        let gateways: Vec<_> = self.gateways.keys().copied().collect();
        if gateways.is_empty() {
            return;
        }
        let gateway = self.random.pick(&gateways);
        let socket = self.open(client, gateway, false);
        let player = &mut self.clients[client];
        (player.socket, player.heard_at) = (Some(socket), self.now);
        player.session.handle_open();
        self.transmit(client);
    }

    pub(super) fn transmit(&mut self, client: usize) {
        self.follow_move(client);
        // A client need not acknowledge anything while it is queued.
        if client % 3 == 1 && self.clients[client].session.queue_position().is_some() {
            return;
        }
        while let Some(socket) = self.clients[client].socket
            && let Some(message) = self.clients[client].session.poll_transmit(self.now)
        {
            self.send_on(socket, Some(message));
        }
        let player = &mut self.clients[client];
        if let Some((socket, datagram)) = player.socket.zip(player.session.poll_datagram(self.now))
        {
            let (from, datagram) = (player.address, Bytes::from(datagram));
            for arrival in self.flights(from, socket.gateway) {
                let datagram = datagram.clone();
                self.on(socket.gateway, arrival, move |it| it.read_datagram(socket, datagram));
            }
        }
    }

    pub(super) fn write_datagram(&mut self, socket: Socket, datagram: Bytes) {
        let client = socket.client;
        for arrival in self.flights(socket.gateway, self.clients[client].address) {
            let datagram = datagram.clone();
            self.at(arrival, move |cluster| {
                let player = &mut cluster.clients[client];
                if player.socket == Some(socket) {
                    player.heard_at = cluster.now;
                    let read = player.session.handle_datagram(cluster.now, datagram);
                    cluster.after_reading(client, read);
                }
            });
        }
    }

    /// When a datagram arrives: never, once or twice. It does not wait for the stream.
    fn flights(&mut self, from: MemberId, to: MemberId) -> Vec<Micros> {
        let one_in = self.plan.datagram_trouble_one_in.unwrap_or(0);
        let (arrival, late) =
            (self.now + self.network.delay(from, to), self.random.range(0..300 * MILLI));
        let (trouble, arrivals) =
            match self.random.one_in(one_in.div_ceil(3)).then(|| self.random.range(0..3)) {
                None => return vec![arrival],
                Some(0) => ("datagrams lost", Vec::new()),
                Some(1) => ("datagrams doubled", vec![arrival, arrival + late]),
                Some(_) => ("datagrams late", vec![arrival + late]),
            };
        self.tally.add(trouble, 1);
        arrivals
    }

    fn open(&mut self, client: usize, gateway: MemberId, has_datagrams: bool) -> Socket {
        let socket = Socket { gateway, has_datagrams, client, serial: self.next_serial() };
        let arrival = self.network.stream(self.now, self.clients[client].address, gateway);
        self.on(gateway, arrival, move |cluster| cluster.accept(socket));
        socket
    }

    /// Sends the gateway a message, or with `None` the end of the socket.
    fn send_on(&mut self, socket: Socket, message: Option<Vec<u8>>) {
        let address = self.clients[socket.client].address;
        let arrival = self.network.stream(self.now, address, socket.gateway);
        self.on(socket.gateway, arrival, move |cluster| cluster.read_socket(socket, message));
    }

    /// Opens or closes the second socket, as the session wants.
    fn follow_move(&mut self, client: usize) {
        let player = &mut self.clients[client];
        match (player.session.move_url(), player.next_socket) {
            (Some(url), None) => {
                let (id, has_datagrams) =
                    url.strip_prefix("https://").map_or((url, false), |id| (id, true));
                let gateway = MemberId(id.parse().expect("a gateway's address is its id"));
                let hello = player.session.handle_move_open();
                let socket = self.open(client, gateway, has_datagrams);
                self.clients[client].next_socket = Some(socket);
                self.send_on(socket, hello);
            }
            (None, Some(socket)) => {
                player.next_socket = None;
                self.tally.add("moves given up", 1);
                if self.random.one_in(2) {
                    self.send_on(socket, None);
                }
            }
            _ => {}
        }
    }

    fn receive(&mut self, client: usize, message: Bytes, is_next: bool) {
        let player = &mut self.clients[client];
        let has_moved = match is_next {
            true => player.session.handle_move_message(self.now, message),
            false => player.session.handle_message(self.now, message).map(|()| false),
        };
        match has_moved {
            Ok(true) => self.change_over(client),
            _ if is_next => {}
            _ => player.heard_at = self.now,
        }
        self.after_reading(client, has_moved.map(drop));
    }

    fn after_reading(&mut self, client: usize, read: Result<(), gamegrid_client::Error>) {
        if let Err(error) = read {
            return self.fail(format!("client {client} cannot read its gateway: {error}"));
        }
        self.take_events(client);
        self.transmit(client);
    }

    fn change_over(&mut self, client: usize) {
        let player = &mut self.clients[client];
        let old = std::mem::replace(&mut player.socket, player.next_socket.take());
        let old = old.expect("a move starts from a connection");
        player.heard_at = self.now;
        let drains = self.gateways.get(&old.gateway).is_some_and(|it| it.drains_until.is_some());
        let has_datagrams = player.session.has_datagrams();
        self.tally.add(if has_datagrams { "moves to WebTransport" } else { "moves" }, 1);
        self.tally.add("moves with inputs under way", (player.session.pending_inputs() > 0).into());
        self.tally.add("moves off a draining gateway", drains.into());
        self.send_on(old, None);
    }
}

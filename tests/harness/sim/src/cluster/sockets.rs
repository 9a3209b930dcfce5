//! The clients' ends of their sockets.

use bytes::Bytes;
use gamegrid_contract::layout::MemberId;
use gamegrid_world::Game;

use super::Cluster;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Socket {
    pub gateway: MemberId,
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
        let arrival = self.network.stream(self.now, socket.gateway, self.clients[client].address);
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
        let socket = self.open(client, gateway);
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
    }

    fn open(&mut self, client: usize, gateway: MemberId) -> Socket {
        let socket = Socket { gateway, client, serial: self.next_serial() };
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
                let gateway = MemberId(url.parse().expect("a gateway's address is its id"));
                let hello = player.session.handle_move_open();
                let socket = self.open(client, gateway);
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
            Ok(false) if is_next => {}
            Ok(false) => player.heard_at = self.now,
            Err(error) => {
                return self.fail(format!("client {client} cannot read its gateway: {error}"));
            }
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
        self.tally.add("moves", 1);
        self.tally.add("moves with inputs under way", (player.session.pending_inputs() > 0).into());
        self.tally.add("moves off a draining gateway", drains.into());
        self.send_on(old, None);
    }
}

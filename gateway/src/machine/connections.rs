//! What happens on a connection, from its opening to its end.

use bytes::Bytes;
use gamegrid_contract::Micros;
use gamegrid_proto::client::v1;
use prost::Message;

use super::{
    Client, CloseReason, ConnectionId, Gateway, Violation,
    player::Leaving,
    socket::{Farewell, Socket},
};

impl Gateway {
    /// A WebSocket is open. Its TCP connection was accepted at `accepted_at`.
    pub fn handle_open(&mut self, now: Micros, accepted_at: Micros) -> ConnectionId {
        self.last_serial += 1;
        self.open_sockets += 1;
        let slot = self.clients.insert_with(|slot| Client {
            id: ConnectionId { serial: self.last_serial, slot },
            socket: Some(Socket::new(now)),
            login_deadline: accepted_at + self.settings.login_timeout_micros,
            greeted: false,
            request: None,
            asking: false,
            player: None,
        });
        let (id, limit) = (self.clients[slot].id, self.settings.max_connections);
        // Logins that wait for their players to come back count too, but only for half.
        if self.open_sockets > limit || self.clients.len() > limit.saturating_mul(2) {
            self.close(now, slot, Farewell::retry(CloseReason::Unavailable, "the gateway is full"));
        } else if self.draining {
            self.close(now, slot, self.redirect());
        }
        id
    }

    /// A binary message came.
    pub fn handle_message(&mut self, now: Micros, connection: ConnectionId, bytes: Bytes) {
        let Some(slot) = self.slot_of(connection) else { return };
        self.out.counters.received_bytes += bytes.len() as u64;
        if let Err(farewell) = self.read(now, slot, bytes) {
            self.close(now, slot, farewell);
        }
    }

    /// The client sent what no binary message can hold.
    pub fn handle_violation(&mut self, now: Micros, connection: ConnectionId, what: Violation) {
        let Some(slot) = self.slot_of(connection) else { return };
        let farewell = match what {
            Violation::TooLarge => self.too_large(),
            Violation::NotBinary => Farewell::malformed("only binary WebSocket messages are read"),
        };
        self.close(now, slot, farewell);
    }

    /// The connection has stopped or started taking writes. One that is stopped gets only its close.
    pub fn handle_writable(&mut self, now: Micros, connection: ConnectionId, writable: bool) {
        if let Some(socket) =
            self.slot_of(connection).and_then(|slot| self.clients[slot].socket.as_mut())
        {
            socket.set_writable(now, writable);
        }
    }

    /// The connection ended. If the client meant it (`clean`), its login ends too.
    pub fn handle_closed(&mut self, now: Micros, connection: ConnectionId, clean: bool) {
        let Some(slot) = self.slot_of(connection) else { return };
        if self.clients[slot].socket.take().is_some() {
            self.detach(now, slot, clean);
        }
    }

    /// Sends every client away to resume elsewhere, and takes no more. Their logins stand.
    pub fn drain(&mut self, now: Micros) {
        self.draining = true;
        for slot in self.clients.slots() {
            self.close(now, slot, self.redirect());
        }
    }

    /// Whether it is draining, and the logouts that players asked for are stored.
    pub fn is_drained(&self) -> bool {
        let busy = |client: &Client| {
            let leaving = client.player.as_ref().map(|player| player.leaving);
            client.asking || matches!(leaving, Some(Leaving::By(_) | Leaving::Asked))
        };
        self.draining && !self.clients.values().any(busy)
    }

    /// Closes the socket. The login stands for a while if the client is told to come back.
    pub(super) fn close(&mut self, now: Micros, slot: u32, farewell: Farewell) {
        let Some(client) = self.clients.get_mut(slot) else { return };
        let Some(socket) = client.socket.take() else { return };
        let for_good = !farewell.0.retry;
        socket.close(now, client.id, farewell, &mut self.out);
        self.detach(now, slot, for_good);
        self.wake_by(now);
    }

    /// Closes the socket and forgets a login that is no longer this connection's.
    pub(super) fn end(&mut self, now: Micros, slot: u32, farewell: Farewell) {
        self.stop_following(slot);
        let Some(client) = self.clients.remove(slot) else { return };
        if let Some(socket) = client.socket {
            self.open_sockets -= 1;
            socket.close(now, client.id, farewell, &mut self.out);
        }
        if let Some(player) = client.player {
            self.players.remove(&player.entity);
            self.seek(now, player.entity, false);
        }
    }

    fn detach(&mut self, now: Micros, slot: u32, log_out: bool) {
        self.open_sockets -= 1;
        let client = &mut self.clients[slot];
        let Some(player) = &mut client.player else {
            // An answer that is under way may bring a login, which must then be ended.
            if !client.asking {
                self.clients.remove(slot);
            }
            return;
        };
        player.sight = Default::default();
        if log_out {
            self.leave(now, slot);
        } else if player.leaving == Leaving::No {
            player.leaving = Leaving::UnlessResumedBy(now + self.settings.grace_micros);
        }
    }

    fn read(&mut self, now: Micros, slot: u32, bytes: Bytes) -> Result<(), Farewell> {
        if bytes.len() > self.settings.max_message_bytes as usize {
            return Err(self.too_large());
        }
        let (client, settings) = (&mut self.clients[slot], &self.settings);
        let Some(socket) = &mut client.socket else { return Ok(()) };
        let (rate, burst) = (settings.inputs_per_second, settings.max_pending_inputs * 2);
        if !socket.message_rate.allow(now, rate * 2, burst * 2) {
            return Err(Farewell::limit("messages a second", rate * 2));
        }
        let message = v1::ClientMessage::decode(bytes)
            .map_err(|_| Farewell::malformed("the message is no ClientMessage"))?;
        socket.acknowledge(now, message.received)?;
        if message.ping != 0 {
            socket.ping = Some((message.ping, now));
        }
        if message.hello.is_some() && client.greeted {
            return Err(Farewell::malformed("a connection has one hello"));
        }
        let Some(player) = &mut client.player else {
            if !message.inputs.is_empty() || message.logout {
                return Err(Farewell::malformed("inputs and logout must wait for the welcome"));
            }
            return message.hello.map_or(Ok(()), |hello| self.handle_hello(now, slot, hello));
        };
        for input in message.inputs {
            if !socket.input_rate.allow(now, rate, burst) {
                return Err(Farewell::limit("inputs a second", rate));
            }
            player.inputs.push(now, input, settings)?;
            self.out.counters.inputs += 1;
        }
        self.schedule_offer(slot);
        if message.logout {
            self.leave(now, slot);
        }
        Ok(())
    }

    fn too_large(&self) -> Farewell {
        Farewell::limit("the bytes of a message", self.settings.max_message_bytes)
    }

    fn redirect(&self) -> Farewell {
        let mut farewell = Farewell::retry(CloseReason::Reconnect, "the gateway is shutting down");
        farewell.0.redirect_url = self.settings.redirect_url.clone().unwrap_or_default();
        farewell
    }
}

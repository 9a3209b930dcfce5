//! A client's life: from its connection's opening, through its hello and its login, to the end of
//! both.

use bytes::Bytes;
use gamegrid_contract::{
    Micros,
    login::{LoginAnswer, LoginEnd, LoginRequest, ResumeSecret},
};
use gamegrid_proto::client::v1::{self, notice};
use gamegrid_world::Pos;

use super::{
    CloseReason, ConnectionId, Gateway, Violation,
    clients::{Client, Slot},
    close::Close,
    credentials::welcome,
    logins::LoginState,
    moves::{EVACUATION_MICROS, MAX_HOLD_MICROS, UNFINISHED_GRACE_MICROS},
    player::{Leaving, Player},
    resume::{Origin, ResumeToken},
};
use crate::{mirror::zones::Area, topics::Subscriber};

impl Gateway {
    /// A WebSocket is open. Its TCP connection was accepted at `accepted_at`.
    pub fn handle_open(&mut self, now: Micros, accepted_at: Micros) -> ConnectionId {
        self.open(now, accepted_at, false)
    }

    /// The same for a WebTransport session and its stream.
    pub fn handle_open_with_datagrams(&mut self, now: Micros, accepted_at: Micros) -> ConnectionId {
        self.open(now, accepted_at, true)
    }

    fn open(&mut self, now: Micros, accepted_at: Micros, has_datagrams: bool) -> ConnectionId {
        let login = LoginState::new(accepted_at + self.settings.login_timeout_micros);
        let (slot, id) = self.clients.open(now, login, has_datagrams);
        let limit = self.settings.max_connections.saturating_sub(self.other_connections);
        // Logins that wait for their players to come back count too, but only for half.
        if self.clients.open_channels() > limit || self.clients.len() > limit.saturating_mul(2) {
            self.close(now, slot, Close::retry(CloseReason::Unavailable, "the gateway is full"));
        } else if self.logins.draining {
            self.close(now, slot, Close::redirect(&self.settings));
        }
        id
    }

    /// A binary message came.
    pub fn handle_message(&mut self, now: Micros, connection: ConnectionId, bytes: Bytes) {
        let Some(slot) = self.clients.slot_of(connection) else { return };
        self.out.counters.received_bytes += bytes.len() as u64;
        if let Err(close) = self.read(now, slot, bytes) {
            self.close(now, slot, close);
        }
    }

    pub fn handle_datagram(&mut self, now: Micros, connection: ConnectionId, bytes: Bytes) {
        let Some(slot) = self.clients.slot_of(connection) else { return };
        let Some(channel) = &mut self.clients[slot].channel else { return };
        self.out.counters.received_bytes += bytes.len() as u64;
        let inputs = channel.receive_datagram(now, bytes, &self.settings, &mut self.out);
        if let Err(close) = inputs.and_then(|inputs| self.take_inputs(now, slot, inputs, true)) {
            self.close(now, slot, close);
        }
    }

    /// The client sent what no binary message can hold.
    pub fn handle_violation(&mut self, now: Micros, connection: ConnectionId, what: Violation) {
        let Some(slot) = self.clients.slot_of(connection) else { return };
        let close = match what {
            Violation::TooLarge => Close::too_large(&self.settings),
            Violation::NotBinary => Close::malformed("only binary WebSocket messages are read"),
        };
        self.close(now, slot, close);
    }

    /// The connection has stopped or started taking writes. One that is stopped gets only its close.
    pub fn handle_writable(&mut self, now: Micros, connection: ConnectionId, writable: bool) {
        if let Some(slot) = self.clients.slot_of(connection)
            && let Some(channel) = &mut self.clients[slot].channel
        {
            channel.set_writable(now, writable);
        }
    }

    /// The connection ended. If the client meant it (`clean`), its login ends too.
    pub fn handle_closed(&mut self, now: Micros, connection: ConnectionId, clean: bool) {
        let Some(slot) = self.clients.slot_of(connection) else { return };
        if self.clients.take_channel(slot).is_some() {
            self.detach(now, slot, clean);
        }
    }

    /// Takes the store's answers to the last [`Action::Logins`](super::Action::Logins), in the same
    /// order.
    pub fn handle_login_answers(&mut self, now: Micros, answers: Vec<LoginAnswer>) {
        use {LoginAnswer::*, LoginRequest::*};
        let batch = self.logins.finish_batch(&mut self.clients);
        for ((id, request), answer) in batch.into_iter().zip(answers) {
            let Some(slot) = self.clients.slot_of(id) else { continue };
            match (request, answer) {
                (Logout { key, .. } | Withdraw { key, .. }, _) => {
                    self.end(now, slot, Close::ended(&key, LoginEnd::Left))
                }
                (request, Waiting { ticket }) => self.wait(now, slot, ticket, request),
                (Login { .. }, Ended(LoginEnd::Banned(ban))) => {
                    self.end(now, slot, Close::banned(CloseReason::Refused, ban))
                }
                (Check { .. } | Presence { .. }, Held { .. }) => {}
                (Check { .. } | Presence { .. }, Ended(LoginEnd::Replaced)) => {
                    self.end(now, slot, Close::taken_over())
                }
                (Resume { key, .. }, Ended(LoginEnd::Replaced)) if self.is_forgotten(slot) => {
                    self.end(now, slot, Close::ended(&key, LoginEnd::Left))
                }
                (request, Ended(end)) => self.end(now, slot, Close::ended(request.key(), end)),
                (Login { key, secret, .. }, Held { login, connection, address }) => {
                    let player = Player::new(now, key, login, connection, false);
                    self.admit(now, slot, player, secret, address);
                }
                (Resume { key, secret, .. }, Held { login, connection, address }) => {
                    let player = Player::new(now, key, login, connection, true);
                    self.admit(now, slot, player, secret, address);
                }
            }
        }
        self.out.wake_by(now);
    }

    /// Sends every client away, and takes no more. Their logins stand. Those that can move get some
    /// time for it, and the others must resume.
    pub fn drain(&mut self, now: Micros) {
        self.logins.draining = true;
        let can_move = self.regions.evacuate(self.out.gateway, self.clients.players());
        self.evacuation_ends_at = can_move.then_some(now + EVACUATION_MICROS);
        for slot in self.clients.slots() {
            // The store may have moved the login of one that is arriving, so it must come in to go on.
            let is_arriving = |it: &Client| it.login.greeting.iter().any(|it| it.ticket.is_some());
            let client = self.clients.get(slot).filter(|it| it.player.is_some() || is_arriving(it));
            let channel = client.and_then(|client| client.channel.as_ref());
            if !(can_move && channel.is_some_and(|it| it.follows_moves)) {
                self.close(now, slot, Close::redirect(&self.settings));
            }
        }
    }

    /// Whether it is draining, all clients have gone, and the logouts that players asked for are stored.
    pub fn is_drained(&self) -> bool {
        let busy = |client: &Client| {
            let leaving = client.player.as_ref().map(|player| player.leaving);
            client.channel.is_some()
                || client.login.has_request()
                || matches!(leaving, Some(Leaving::Since(_) | Leaving::Asked))
        };
        self.logins.draining && !self.clients.iter().any(busy)
    }

    /// Closes the connection. The login stands for a while if the client is told to come back.
    pub(super) fn close(&mut self, now: Micros, slot: Slot, close: Close) {
        let Some(channel) = self.clients.take_channel(slot) else { return };
        let for_good = !close.0.retry;
        channel.close(now, close, &mut self.out);
        self.detach(now, slot, for_good);
        self.out.wake_by(now);
    }

    /// Closes the connection and forgets a login that is no longer its own.
    pub(super) fn end(&mut self, now: Micros, slot: Slot, close: Close) {
        self.stop_following(slot);
        let client = self.clients.remove(slot);
        if let Some(channel) = client.channel {
            channel.close(now, close, &mut self.out);
        }
        if let Some(player) =
            client.player.filter(|it| self.clients.slot_of_player(it.entity).is_none())
        {
            self.interest.seek(now, player.entity, None, &mut self.out);
        }
    }

    /// Gives up a player's cells.
    pub(super) fn stop_following(&mut self, slot: Slot) {
        if let (Some(player), Some(mirror)) = (self.clients.player_mut(slot), &mut self.mirror) {
            mirror.grid.unwatch(&mut player.cells);
        }
    }

    /// Whether the client resumes a login that the store may never have had.
    fn is_forgotten(&self, slot: Slot) -> bool {
        let origin = self.clients[slot].login.greeting.as_ref().and_then(|it| it.origin);
        origin.is_some_and(|it| it.is_lost(self.directives.world, self.directives.logins_since))
    }

    fn detach(&mut self, now: Micros, slot: Slot, log_out: bool) {
        let client = &mut self.clients[slot];
        if let Some(player) = &mut client.player {
            let least =
                if player.subscriber.awaits_bookmark() { UNFINISHED_GRACE_MICROS } else { 0 };
            player.detach(now + self.settings.grace_micros.max(least));
            if log_out {
                self.leave(now, slot);
            }
        } else if client.login.is_asking() {
            // The answer that is under way may bring a login, which must then be ended.
        } else if client.login.wait.is_some() {
            self.logins.withdraw(now, &mut client.login, &mut self.out);
        } else {
            self.clients.remove(slot);
        }
    }

    fn leave(&mut self, now: Micros, slot: Slot) {
        let client = &mut self.clients[slot];
        client.player.iter_mut().for_each(|player| player.leave(now));
        self.logins.log_out_if_ready(now, client, &mut self.out);
    }

    fn read(&mut self, now: Micros, slot: Slot, bytes: Bytes) -> Result<(), Close> {
        let (client, settings) = (&mut self.clients[slot], &self.settings);
        let Some(channel) = &mut client.channel else { return Ok(()) };
        let message = channel.receive(now, bytes, settings)?;
        if message.hello.is_some() && client.login.is_greeted() {
            return Err(Close::malformed("a connection has one hello"));
        }
        let Some(player) = &mut client.player else {
            if !message.inputs.is_empty() || message.logout {
                return Err(Close::malformed("inputs and logout must wait for the welcome"));
            }
            return message
                .hello
                .map_or(Ok(()), |hello| self.read_hello_with_keys(now, slot, hello));
        };
        if let Some(bookmark) = message.bookmark {
            // A move to another region always leads to a WebSocket.
            let has_moved = player.subscriber.take_bookmark(bookmark);
            self.out.counters.moves += u64::from(has_moved && channel.datagrams.is_none());
        }
        self.take_inputs(now, slot, message.inputs, false)?;
        if message.logout {
            self.leave(now, slot);
        }
        Ok(())
    }

    fn take_inputs(
        &mut self,
        now: Micros,
        slot: Slot,
        inputs: Vec<v1::Input>,
        by_datagram: bool,
    ) -> Result<(), Close> {
        let Client { channel: Some(channel), player: Some(player), .. } = &mut self.clients[slot]
        else {
            return Ok(());
        };
        for input in inputs {
            // Datagrams repeat inputs, and overtake the stream and each other.
            let is_repeat = channel.datagrams.is_some() && input.seq <= player.inputs.last();
            if is_repeat || by_datagram && !player.inputs.is_next(input.seq) {
                continue;
            }
            channel.count_input(now, &self.settings)?;
            player.inputs.push(now, input, &self.settings)?;
            self.out.counters.inputs += 1;
        }
        channel.datagrams.iter_mut().for_each(|it| it.note_last_input(player.inputs.last()));
        self.offers.schedule(slot, player, &mut self.out);
        Ok(())
    }

    pub(super) fn read_hello(
        &mut self,
        now: Micros,
        slot: Slot,
        mut hello: v1::Hello,
    ) -> Result<(), Close> {
        let rules = self.mirror.as_ref().map(|mirror| &mirror.rules);
        let refusal = self.directives.refuse_logins.as_deref();
        let bookmark = hello.bookmark.take();
        let read = self.authenticator.read_hello(now, hello, rules, refusal, &self.settings);
        let (request, greeting) = read.map_err(|close| self.soften_refusal(close))?;
        let login = &mut self.clients[slot].login;
        login.greeting = Some(Box::new(greeting));
        login.subscriber = Some(Box::new(match request {
            LoginRequest::Resume { is_move: true, .. } => Subscriber::moving(),
            LoginRequest::Resume { .. } => Subscriber::resuming(bookmark),
            _ => Subscriber::logging_in(&self.topics.log),
        }));
        self.logins.begin(now, login, request, &mut self.out);
        Ok(())
    }

    fn admit(
        &mut self,
        now: Micros,
        slot: Slot,
        mut player: Player,
        secret: ResumeSecret,
        address: Option<Pos>,
    ) {
        let greeting = self.clients[slot].login.greeting.take().expect("a hello made it");
        // The store answers in order, so whoever holds the key here came before.
        if let Some(earlier) = self.clients.slot_of_player(player.entity) {
            match self.clients.player_mut(earlier).filter(|it| it.login == player.login) {
                Some(it) if it.departure.is_asked() && greeting.ticket.is_some() => {}
                Some(_) => self.end(now, earlier, Close::taken_over()),
                None => self.end(now, earlier, Close::replaced()),
            }
        }
        let mirror = self.mirror.as_mut().expect("a hello needs a directive");
        let origin = Origin { world: self.directives.world, connection: player.connection };
        let token = ResumeToken { secret, origin, key: player.key.clone() };
        player.inputs.translate_anew(greeting.agreement.as_ref().map(|it| it.inputs.clone()));
        player.schema = greeting.schema.clone();
        let ticket = greeting.ticket;
        if let Some(pos) = ticket {
            player.expect_at(now, pos, mirror);
        } else if let Some(pos) = address {
            player.put_off_seeking(now, &mirror.rules);
            self.interest.seek(now, player.entity, Some(Area::Near(pos)), &mut self.out);
        }
        let rules = &mirror.rules;
        let welcome = welcome(&token, *greeting, rules, &self.settings);
        let is_new = player.login == player.connection;
        self.out.counters.logins += u64::from(is_new);
        self.out.counters.resumes += u64::from(!is_new && ticket.is_none());
        player.seek_if_due(now, &mut self.interest, &mut self.out);
        player.subscriber = *self.clients[slot].login.subscriber.take().expect("a hello made it");
        self.clients[slot].login.wait = None;
        self.clients.set_player(slot, player);
        // Without a connection, nobody has the resume token of a new login.
        let Some(channel) = &mut self.clients[slot].channel else {
            return self.detach(now, slot, is_new);
        };
        channel.excuse(now);
        channel.held_until = ticket.map(|_| now + MAX_HOLD_MICROS);
        channel.notify(notice::Kind::Welcome(welcome));
        if channel.can_send(rules) {
            channel.send(now, None, &mut self.out);
        }
    }
}

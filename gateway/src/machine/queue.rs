//! The clients whose logins wait in the store, for the game's word or for a place.

use gamegrid_contract::{
    Micros,
    login::{LoginRequest, Waiting},
};
use gamegrid_proto::client::v1::{self, notice};

use super::{Action, CloseReason, Gateway, clients::Slot, close::Close, output::Output};
use crate::topics::Subscriber;

/// When to ask the store which logins still wait.
#[derive(Default)]
pub struct QueueReads {
    /// `None` while no login of this gateway waits.
    due_at: Option<Micros>,
    is_under_way: bool,
}

/// One client's wait.
pub struct Wait {
    ticket: u64,
    /// Its repeat is answered with what became of it.
    request: LoginRequest,
    /// The position that the client was last told, and when.
    told: Option<(u32, Micros)>,
}

const READ_MICROS: Micros = 50_000;
/// Once every client has heard its position, which it does at most this often.
const QUEUED_READ_MICROS: Micros = 250_000;
/// The queue leaves one in so many of a gateway's connections to players who resume.
const SPARE_CONNECTIONS: usize = 10;

impl QueueReads {
    pub fn poll(&mut self, now: Micros, out: &mut Output) {
        if self.due_at() <= now {
            (self.due_at, self.is_under_way) = (None, true);
            out.push(Action::ReadWaiting);
        }
    }

    pub fn due_at(&self) -> Micros {
        self.due_at.filter(|_| !self.is_under_way).unwrap_or(Micros::MAX)
    }

    fn read_by(&mut self, time: Micros) {
        self.due_at = Some(self.due_at.map_or(time, |due| due.min(time)));
    }
}

impl Wait {
    pub fn withdrawal(&self) -> LoginRequest {
        let LoginRequest::Login { key, secret, .. } = &self.request else {
            unreachable!("only a login waits")
        };
        LoginRequest::Withdraw { key: key.clone(), secret: *secret }
    }
}

impl Gateway {
    /// Takes the store's answer to the last [`Action::ReadWaiting`].
    pub fn handle_waiting(&mut self, now: Micros, waiting: &Waiting) {
        self.queue.is_under_way = false;
        let limit = self.settings.max_connections;
        for slot in self.clients.slots() {
            let Some(wait) = self.clients.get(slot).and_then(|it| it.login.wait.as_ref()) else {
                continue;
            };
            let (position, is_new) = (waiting.position(wait.ticket), wait.told.is_none());
            if position.is_some_and(|position| position > 0)
                && is_new
                && self.clients.open_channels() + self.other_connections
                    > limit - limit / SPARE_CONNECTIONS
            {
                self.close(
                    now,
                    slot,
                    Close::retry(CloseReason::Unavailable, "the gateway is full"),
                );
            } else {
                self.follow_wait(now, slot, position);
            }
        }
        self.out.wake_by(now);
    }

    /// The store has answered a login with a ticket.
    pub(super) fn wait(&mut self, now: Micros, slot: Slot, ticket: u64, request: LoginRequest) {
        let client = &mut self.clients[slot];
        let told = client.login.wait.take().and_then(|wait| wait.told);
        client.login.wait = Some(Box::new(Wait { ticket, request, told }));
        match client.channel {
            Some(_) => self.queue.read_by(now + READ_MICROS),
            None => self.logins.withdraw(now, &mut client.login, &mut self.out),
        }
    }

    fn follow_wait(&mut self, now: Micros, slot: Slot, position: Option<u64>) {
        let client = &mut self.clients[slot];
        let is_asking = client.login.has_request();
        let (Some(channel), Some(wait)) = (&mut client.channel, &mut client.login.wait) else {
            return;
        };
        let Some(position) = position.map(|it| it.try_into().unwrap_or(u32::MAX)) else {
            if !is_asking {
                let request = wait.request.clone();
                self.logins.ask(now, &mut client.login, request, &mut self.out);
            }
            return;
        };
        self.queue.read_by(now + if position == 0 { READ_MICROS } else { QUEUED_READ_MICROS });
        // What is published from here on may be meant for it.
        if let Some(subscriber) = &mut client.login.subscriber {
            **subscriber = Subscriber::logging_in(&self.topics.log);
        }
        let is_news = |(told, at)| told != position && at + QUEUED_READ_MICROS <= now;
        channel.excuse(now);
        if position > 0
            && wait.told.is_none_or(is_news)
            && self.mirror.as_ref().is_some_and(|mirror| channel.can_send(&mirror.rules))
        {
            wait.told = Some((position, now));
            channel.notify(notice::Kind::Queued(v1::Queued { position }));
            channel.send(now, None, &mut self.out);
        }
    }
}

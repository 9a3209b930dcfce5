//! The gateway's state machine. It has no IO, no clock and no randomness but its seed.
//!
//! [`Gateway`] only passes events between its parts, each of which owns its state:
//!
//! | Part | Job |
//! |---|---|
//! | `clients` | The table of clients, each with a `channel` (its connection) and a `player` (its login) |
//! | `credentials`, `guests`, `resume`, `logins` | From a hello to a request, and from requests to the store |
//! | `datagrams` | What a channel on WebTransport sends beside its stream |
//! | `schemas` | Whether a client's types fit the game's |
//! | `upgrade` | Going on with another build of the game |
//! | `queue` | Logins that wait in the store |
//! | `regions`, `moves` | Which gateway a player belongs on, and getting it there |
//! | `directives` | What the coordinator has said |
//! | `interest` | What zones are asked to show |
//! | `key_fetches` | When the keys of tokens are read again |
//! | `offers`, `batches` | Inputs on their way to zones, and when all that is for zones leaves |
//! | `traffic` | A sample of the updates, for `admin top` |
//! | `crate::mirror`, `crate::topics` | What zones show, and what they have published |

mod batches;
mod channel;
mod clients;
mod close;
mod connections;
mod credentials;
mod datagrams;
mod directives;
mod guests;
mod inputs;
mod interest;
mod key_fetches;
mod logins;
mod moves;
mod offers;
mod output;
mod player;
mod queue;
mod regions;
mod resume;
mod rounds;
mod schemas;
mod traffic;
mod upgrade;

use bytes::Bytes;
use gamegrid_contract::{
    Micros,
    control::Directive,
    feed::{Feed, InputsCommitted},
    layout::GatewayId,
    login::LoginRequest,
    peer::Parcel,
    publication::{Backlog, BacklogRequest, Relay},
};
pub use gamegrid_proto::client::v1::CloseReason;
use gamegrid_world::{Rect, RulesExt};

use self::{
    clients::Clients, close::Close, credentials::Authenticator, directives::Directives,
    interest::Interest, logins::Logins, offers::Offers, output::Output, queue::QueueReads,
    regions::Regions, upgrade::Upgrade,
};
pub use self::{
    clients::ConnectionId, key_fetches::KeyFetch, moves::DatagramOffer, output::Counters,
};
use crate::{
    Settings,
    mirror::{Mirror, zones::Usable},
    sight::Scratch,
    topics::Topics,
};

/// Call [`poll`](Self::poll) after each batch of `handle_*` calls, and at the time that it returns.
pub struct Gateway {
    settings: Settings,
    directives: Directives,
    /// `None` before the first directive.
    mirror: Option<Mirror>,
    upgrade: Upgrade,
    clients: Clients,
    authenticator: Authenticator,
    key_fetches: key_fetches::KeyFetches,
    logins: Logins,
    queue: QueueReads,
    regions: Regions,
    datagram_offer: Option<DatagramOffer>,
    /// While it drains: when the clients that have not moved are closed.
    evacuation_ends_at: Option<Micros>,
    /// Those of the process's other threads.
    other_connections: usize,
    interest: Interest,
    offers: Offers,
    topics: Topics,
    scratch: Scratch,
    traffic: traffic::Traffic,
    out: Output,
    next_timers_at: Micros,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    /// Send one binary message.
    Write {
        connection: ConnectionId,
        bytes: Bytes,
    },
    /// Send one datagram, which may be lost.
    Datagram {
        connection: ConnectionId,
        bytes: Bytes,
    },
    /// Close the connection after what was written. The gateway needs to hear no more of it.
    Close {
        connection: ConnectionId,
        reason: CloseReason,
    },
    Send(Parcel),
    /// Call the store, again and again if need be, and then [`Gateway::handle_login_answers`].
    /// There is no second batch until then.
    Logins(Vec<LoginRequest>),
    /// The same, and then [`Gateway::handle_backlog`].
    ReadBacklog(BacklogRequest),
    /// The same, and then [`Gateway::handle_waiting`].
    ReadWaiting,
}

/// What the WebSocket layer refuses before it becomes a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Violation {
    TooLarge,
    NotBinary,
}

const TIMERS_MICROS: Micros = 100_000;

impl Gateway {
    /// `seed` must be secret, as resume tokens and guests' secrets are drawn from it.
    pub fn new(id: GatewayId, settings: Settings, seed: [u8; 32]) -> Self {
        Self {
            settings,
            directives: Directives::new(),
            mirror: None,
            upgrade: Upgrade::None,
            clients: Clients::default(),
            authenticator: Authenticator::new(seed),
            key_fetches: Default::default(),
            logins: Logins::default(),
            queue: QueueReads::default(),
            regions: Regions::default(),
            datagram_offer: None,
            evacuation_ends_at: None,
            other_connections: 0,
            interest: Interest::default(),
            offers: Offers::default(),
            topics: Topics::default(),
            scratch: Scratch::default(),
            traffic: Default::default(),
            out: Output::new(id),
            next_timers_at: 0,
        }
    }

    /// Says what the wall clock reads at `now`. Only the expiry of tokens depends on it.
    pub fn set_wall_clock(&mut self, now: Micros, unix_ms: u64) {
        self.authenticator.set_wall_clock(now, unix_ms);
    }

    /// Says how many connections the process's other threads have, as the limit is for all.
    pub fn set_other_connections(&mut self, count: usize) {
        self.other_connections = count;
    }

    /// Has clients that can use WebTransport move there.
    pub fn offer_datagrams(&mut self, offer: DatagramOffer) {
        self.datagram_offer = Some(offer);
    }

    pub fn handle_directive(&mut self, now: Micros, directive: &Directive) {
        let logins_since = self.directives.logins_since;
        if !self.directives.accept(now, directive) {
            return;
        }
        self.logins.stopped = directive.stopped;
        if self.directives.logins_since != logins_since {
            self.end_earlier_logins(now);
            self.start_over(now, &directive.rules);
        }
        self.follow_rules(now, directive);
        self.settings.awaited_binary.take_if(|binary| *binary == directive.build.binary);
        if let Some(mirror) = &mut self.mirror {
            mirror.place_zones(now, &directive.zones);
            // During a trial, the zones from before the update may have other types.
            if !matches!(self.upgrade, Upgrade::OnTrial(_)) {
                mirror.zones.revive(now);
            }
        }
        let me = self.out.gateway;
        self.regions.follow(me, &directive.homes, &directive.rules);
        let is_herald = directive.gateways.first().is_some_and(|first| me == (*first).into());
        self.interest.set_herald(is_herald);
        self.topics.to_relay = is_herald.then(|| self.topics.to_relay.take().unwrap_or_default());
        for announcement in directive.announcements.iter().filter(|it| self.directives.is_news(it))
        {
            for player in self.clients.iter_mut().filter_map(|(_, client)| client.player.as_mut()) {
                player.subscriber.announce(announcement, &self.settings);
            }
        }
        self.out.wake_by(now);
    }

    pub fn handle_feed(&mut self, now: Micros, mut feed: Feed) {
        let Some(mirror) = &mut self.mirror else { return };
        let Some(zone) = mirror.zones.all.get_mut(&feed.zone) else { return };
        let usable = zone.admit(now, &feed);
        if feed.incarnation == zone.incarnation {
            self.topics.handle_published(now, Some(zone.span), std::mem::take(&mut feed.published));
        }
        let committed = std::mem::take(&mut feed.committed);
        match usable {
            Usable::Everything => {
                let born = zone.span.born;
                self.follow_feed(now, born);
                self.mirror.as_mut().expect("it has the zone").apply(now, feed);
            }
            Usable::News => self.out.counters.missed_feeds += 1,
            Usable::Nothing => {}
        }
        for committed in committed {
            self.handle_committed(now, committed);
        }
        self.out.wake_by(now);
    }

    pub fn handle_relay(&mut self, now: Micros, relay: Relay) {
        if self.mirror.is_some() && relay.logins_since == self.directives.logins_since {
            self.topics.handle_published(now, None, relay.published);
            self.out.wake_by(self.topics.due_at());
        }
    }

    /// Takes the store's answer to the last [`Action::ReadBacklog`].
    pub fn handle_backlog(&mut self, now: Micros, backlog: Backlog) {
        self.topics.handle_backlog(now, backlog);
        self.out.wake_by(now);
    }

    /// Adds what there is to do to `out`, and returns when to call again.
    pub fn poll(&mut self, now: Micros, out: &mut Vec<Action>) -> Micros {
        if let Some(mirror) = &mut self.mirror
            && mirror.zones.release(now)
        {
            mirror.settle(now);
            self.update_clients(now);
        }
        self.send_echoes(now);
        if self.next_timers_at <= now {
            self.run_timers(now);
            self.next_timers_at = now + TIMERS_MICROS;
        }
        let zones_due_at = self.send_to_zones(now);
        self.logins.send_batch(&mut self.clients, &mut self.out);
        self.queue.poll(now, &mut self.out);
        self.relay_publications();
        if let Some(request) = self.topics.poll_read(now) {
            self.out.push(Action::ReadBacklog(request));
        }
        self.out.wake_at = zones_due_at
            .min(self.next_timers_at)
            .min(self.out.echoes.front().map_or(Micros::MAX, |(due, _)| *due))
            .min(self.queue.due_at())
            .min(self.topics.due_at());
        self.out.drain_into(out);
        self.out.wake_at
    }

    /// When `poll` is next due, after the `handle_*` calls since the last one.
    pub fn wake_at(&self) -> Micros {
        self.out.wake_at
    }

    /// Whether it can take logins: it knows a world of the build that it awaits, and is not draining.
    pub fn is_ready(&self) -> bool {
        self.mirror.is_some() && self.settings.awaited_binary.is_none() && !self.logins.draining
    }

    /// Its place among the last directive's homes, and its region.
    pub fn held_region(&self) -> Option<(u32, Rect)> {
        self.regions.held()
    }

    /// How long a client's message can lie unread without costing its input a tick, provided that
    /// all are read before each poll.
    pub fn reading_slack(&self) -> Micros {
        self.mirror.as_ref().map_or(0, |mirror| mirror.rules.tick_micros() / 4)
    }

    /// How many are open.
    pub fn connections(&self) -> usize {
        self.clients.open_channels()
    }

    /// How many logins it holds, with those that wait for a resume.
    pub fn players(&self) -> usize {
        self.clients.players()
    }

    /// How many entities it mirrors.
    pub fn entities(&self) -> usize {
        self.mirror.as_ref().map_or(0, |mirror| mirror.entities.len())
    }

    pub fn counters(&self) -> Counters {
        self.out.counters
    }

    /// Returns when zones next need attention.
    fn send_to_zones(&mut self, now: Micros) -> Micros {
        let Some(mirror) = &mut self.mirror else { return Micros::MAX };
        let is_batch = self.out.batch_at <= now;
        if is_batch {
            let (anchor, tick_micros) = (self.directives.anchor, mirror.rules.tick_micros());
            self.out.batch_at = batches::next_after(now, anchor, tick_micros);
            self.offers.send_batch(now, &mut self.clients, mirror, &self.settings, &mut self.out);
            self.traffic.send(&mut self.out);
        }
        self.interest.subscribe(now, is_batch, mirror, &mut self.out);
        let is_idle = self.offers.is_empty() && !self.interest.has_changed(mirror);
        let deadline = mirror.zones.next_deadline(self.out.batch_at);
        if is_idle { deadline } else { deadline.min(self.out.batch_at) }
    }

    /// The store has ended them, as it may have lost what their clients were told.
    fn end_earlier_logins(&mut self, now: Micros) {
        let since = self.directives.logins_since;
        for slot in self.clients.slots() {
            if self.clients.player_mut(slot).is_some_and(|player| player.connection < since) {
                let why = "the world goes on from an earlier state: log in again";
                self.end(now, slot, Close::fatal(CloseReason::LoggedOut, why));
            }
        }
    }

    fn handle_committed(&mut self, now: Micros, committed: InputsCommitted) {
        for slot in self.clients.slots_of_player(committed.player) {
            let client = &mut self.clients[slot];
            if let Some(player) = client.player.as_mut().filter(|it| it.login == committed.login) {
                player.inputs.commit(now, committed.through);
                self.offers.schedule(slot, player, &mut self.out);
                self.logins.log_out_if_ready(now, client, &mut self.out);
            }
        }
    }

    fn relay_publications(&mut self) {
        for published in self.topics.to_relay.iter_mut().flat_map(|all| all.drain(..)) {
            let relay = Relay { logins_since: self.directives.logins_since, published };
            for &to in &self.directives.gateways {
                self.out.push(Action::Send(Parcel::Relay { to, relay: relay.clone() }));
            }
        }
    }
}

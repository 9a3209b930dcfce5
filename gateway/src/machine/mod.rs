//! The gateway's state machine. It has no IO, no clock and no randomness but its seed.

mod chores;
mod connections;
mod inputs;
mod logins;
mod player;
mod socket;
mod updates;

use std::collections::{BTreeMap, BTreeSet};

use bytes::Bytes;
use gamegrid_contract::{
    Micros,
    control::{Anchor, Directive},
    feed::{Feed, FromGateway},
    layout::MemberId,
    login::LoginRequest,
    peer::Parcel,
};
use gamegrid_link::LeaderClock;
pub use gamegrid_proto::client::v1::CloseReason;
use gamegrid_world::{EntityId, Rules, RulesExt, collections::Map};

use self::{
    chores::CHORES_MICROS,
    player::Player,
    socket::{Farewell, Output, Socket},
};
use crate::{
    Settings,
    mirror::{Mirror, zones::Usable},
    rate::Rate,
    sight::Scratch,
    slab::Slab,
};

/// Call [`poll`](Self::poll) after each batch of `handle_*` calls, and at the time that it returns.
pub struct Gateway {
    id: MemberId,
    settings: Settings,
    seed: [u8; 32],
    draws: u64,
    /// The wall clock less the monotonic one, wrapping.
    unix_offset_ms: u64,
    out: Output,
    wake_at: Micros,
    next_chores_at: Micros,
    draining: bool,

    directive_serial: (u64, u64),
    clock: LeaderClock,
    anchor: Anchor,
    announced: (u64, u64),
    refuse_logins: Option<String>,
    stopped: bool,
    /// `None` before the first directive.
    mirror: Option<Mirror>,
    scratch: Scratch,
    /// The players that are lost. Zones show them wherever they are.
    sought: BTreeSet<EntityId>,
    sought_changed: bool,
    next_interest_at: Micros,
    next_trim_at: Micros,

    clients: Slab<Client>,
    last_serial: u64,
    open_sockets: usize,
    acknowledge_every: u32,
    /// These three hold slots of `clients`.
    players: Map<EntityId, u32>,
    topics: BTreeMap<String, BTreeSet<u32>>,
    offering: Vec<u32>,
    next_offer_at: Micros,

    login_rate: Rate,
    has_requests: bool,
    /// The batch that the store has not answered.
    asked: Vec<(ConnectionId, LoginRequest)>,
}

/// Never used twice by one gateway.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ConnectionId {
    serial: u64,
    slot: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    /// Send one binary message.
    Write {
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
}

/// What the WebSocket layer refuses before it becomes a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Violation {
    TooLarge,
    NotBinary,
}

/// Since the gateway started.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counters {
    pub logins: u64,
    pub resumes: u64,
    pub inputs: u64,
    pub updates: u64,
    pub sent_messages: u64,
    pub sent_bytes: u64,
    pub received_bytes: u64,
    /// Times that a byte budget put a record off to a later update.
    pub deferred_records: u64,
    /// Feeds that came out of order.
    pub missed_feeds: u64,
}

impl Gateway {
    /// `seed` must be secret, as resume tokens and guests' keys are drawn from it.
    pub fn new(id: MemberId, settings: Settings, seed: [u8; 32]) -> Self {
        Self {
            id,
            settings,
            seed,
            draws: 0,
            unix_offset_ms: 0,
            out: Output::default(),
            wake_at: 0,
            next_chores_at: 0,
            draining: false,
            directive_serial: (0, 0),
            clock: LeaderClock::default(),
            anchor: Anchor { tick: 0, at: 0 },
            announced: (0, 0),
            refuse_logins: None,
            stopped: false,
            mirror: None,
            scratch: Scratch::default(),
            sought: BTreeSet::new(),
            sought_changed: false,
            next_interest_at: 0,
            next_trim_at: 0,
            clients: Slab::default(),
            last_serial: 0,
            open_sockets: 0,
            acknowledge_every: 1,
            players: Map::default(),
            topics: BTreeMap::new(),
            offering: Vec::new(),
            next_offer_at: 0,
            login_rate: Rate::default(),
            has_requests: false,
            asked: Vec::new(),
        }
    }

    /// Says what the wall clock reads at `now`. Only the expiry of tokens depends on it.
    pub fn set_wall_clock(&mut self, now: Micros, unix_ms: u64) {
        self.unix_offset_ms = unix_ms.wrapping_sub(now / 1000);
    }

    pub fn handle_directive(&mut self, now: Micros, directive: &Directive) {
        if directive.serial < self.directive_serial {
            return;
        }
        self.directive_serial = directive.serial;
        self.anchor = self.clock.anchor(now, directive);
        self.refuse_logins.clone_from(&directive.refuse_logins);
        self.stopped = directive.stopped;
        if self.mirror.as_ref().is_none_or(|mirror| mirror.rules != directive.rules) {
            self.adopt_rules(now, &directive.rules);
        }
        if let Some(mirror) = &mut self.mirror {
            mirror.place_zones(now, &directive.zones);
        }
        for announcement in &directive.announcements {
            if self.announced < announcement.serial {
                self.announced = announcement.serial;
                self.publish(now, announcement.topic.clone(), announcement.payload.clone());
            }
        }
        self.wake_by(now);
    }

    pub fn handle_feed(&mut self, now: Micros, mut feed: Feed) {
        let Some(mirror) = &mut self.mirror else { return };
        let Some(zone) = mirror.zones.all.get_mut(&feed.zone) else { return };
        let usable = zone.admit(now, &feed);
        let news = (std::mem::take(&mut feed.committed), std::mem::take(&mut feed.published));
        match usable {
            Usable::Everything => mirror.apply(now, feed),
            Usable::News => self.out.counters.missed_feeds += 1,
            Usable::Nothing => {}
        }
        for committed in news.0 {
            self.handle_committed(now, committed);
        }
        for (topic, payload) in news.1.into_iter().filter(|_| usable != Usable::Nothing) {
            self.publish(now, topic, payload);
        }
        self.wake_by(now);
    }

    /// Adds what there is to do to `out`, and returns when to call again.
    pub fn poll(&mut self, now: Micros, out: &mut Vec<Action>) -> Micros {
        if let Some(mirror) = &mut self.mirror
            && mirror.zones.release(now)
        {
            mirror.settle(now);
            self.update_clients(now);
            self.hold_inputs(now);
        }
        if self.next_chores_at <= now {
            self.do_chores(now);
            self.next_chores_at = now + CHORES_MICROS;
        }
        if !self.offering.is_empty() && self.next_offer_at <= now {
            self.offer_inputs(now);
            self.hold_inputs(now);
        }
        self.send_requests();
        self.wake_at = self.subscribe(now).min(self.next_chores_at);
        if !self.offering.is_empty() {
            self.wake_by(self.next_offer_at);
        }
        self.out.drain_into(out);
        self.wake_at
    }

    /// When `poll` is next due, after the `handle_*` calls since the last one.
    pub fn wake_at(&self) -> Micros {
        self.wake_at
    }

    /// Whether it can take logins: it knows a world, and is not draining.
    pub fn is_ready(&self) -> bool {
        self.mirror.is_some() && !self.draining
    }

    /// How many WebSockets are open.
    pub fn connections(&self) -> usize {
        self.open_sockets
    }

    /// How many logins it holds, with those that wait for a resume.
    pub fn players(&self) -> usize {
        self.players.len()
    }

    /// How many entities it mirrors.
    pub fn entities(&self) -> usize {
        self.mirror.as_ref().map_or(0, |mirror| mirror.entities.len())
    }

    pub fn counters(&self) -> Counters {
        self.out.counters
    }

    fn wake_by(&mut self, time: Micros) {
        self.wake_at = self.wake_at.min(time);
    }

    /// Zones apply inputs only when they tick, and each message to one has its price. So batches go
    /// when a half, a quarter, an eighth of a tick is left, which needs no guess of the delay.
    fn hold_inputs(&mut self, now: Micros) {
        let Some(mirror) = &self.mirror else { return };
        let tick_micros = mirror.rules.tick_micros();
        let due = self.anchor.due(mirror.zones.next_tick(), tick_micros);
        let mut times = [2, 4, 8].into_iter().map(|part| due.saturating_sub(tick_micros / part));
        if let Some(time) = times.find(|time| *time > now) {
            self.next_offer_at = self.next_offer_at.max(time.min(now + tick_micros / 2));
        }
    }

    fn slot_of(&self, id: ConnectionId) -> Option<u32> {
        self.clients.get(id.slot).filter(|client| client.id == id).map(|_| id.slot)
    }

    /// Clients were welcomed with the old rules, so they must resume to hear the new.
    fn adopt_rules(&mut self, now: Micros, rules: &Rules) {
        for slot in self.clients.slots().filter(|_| self.mirror.is_some()).collect::<Vec<_>>() {
            self.stop_following(slot);
            self.close(
                now,
                slot,
                Farewell::retry(CloseReason::Reconnect, "the rules have changed"),
            );
        }
        self.mirror = Some(Mirror::new(rules.clone()));
        self.acknowledge_every = rules.tick_rate.max(4);
    }

    fn seek(&mut self, now: Micros, entity: EntityId, wanted: bool) {
        self.sought_changed |=
            if wanted { self.sought.insert(entity) } else { self.sought.remove(&entity) };
        self.wake_by(now);
    }

    /// Sends the subscriptions that are due, and returns the zones' next deadline.
    fn subscribe(&mut self, now: Micros) -> Micros {
        let Some(mirror) = &mut self.mirror else { return Micros::MAX };
        let changed = mirror.grid.changed || self.sought_changed;
        let renews = mirror.zones.all.values().any(|zone| zone.is_renewal_due(now));
        if renews || changed && self.next_interest_at <= now {
            let cells: Vec<_> = mirror.grid.subscribed().collect();
            let seek: Vec<_> = self.sought.iter().copied().collect();
            for (&to, zone) in &mut mirror.zones.all {
                if changed || zone.is_renewal_due(now) {
                    zone.want(now, &cells, &seek, &mirror.rules);
                }
                if zone.is_renewal_due(now) {
                    let message = FromGateway::Subscribe(zone.renew(now));
                    self.out.actions.push(Action::Send(Parcel::Gateway {
                        from: self.id,
                        to,
                        message,
                    }));
                }
            }
            if changed {
                self.next_interest_at = now + mirror.rules.tick_micros() / 2;
            }
            (mirror.grid.changed, self.sought_changed) = (false, false);
        } else if changed {
            return mirror.zones.next_deadline().min(self.next_interest_at);
        }
        mirror.zones.next_deadline()
    }
}

/// A connection, and after it the login that it leaves behind.
struct Client {
    id: ConnectionId,
    socket: Option<Socket>,
    login_deadline: Micros,
    /// Its hello was accepted.
    greeted: bool,
    /// For the next batch.
    request: Option<LoginRequest>,
    /// It has a request in the batch that is under way.
    asking: bool,
    /// Not boxed, so that a round reads the clients in the order of memory.
    player: Option<Player>,
}

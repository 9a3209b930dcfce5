//! Gateways, and their ends of the clients' sockets.

use std::collections::BTreeMap;

use bytes::Bytes;
use gamegrid_contract::{
    Micros,
    control::{Directive, HEARTBEAT_MICROS, Report, RoleReport},
    feed::Feed,
    layout::MemberId,
    login::{LoginAnswer, LoginEnd, LoginRequest},
    publication::Relay,
    region::HomeReport,
};
use gamegrid_gateway::{Action, ConnectionId, DatagramOffer, Gateway, Settings};
use gamegrid_store::{GatewayStore, StoreIdentity};
use gamegrid_world::Game;

use super::{Cluster, sockets::Socket};
use crate::{numbered, plan::SECOND};

pub const TOKEN_SECRET: &[u8] = b"the simulation's secret, which is long enough";

pub struct Front {
    pub machine: Gateway,
    wake: Micros,
    sockets: BTreeMap<ConnectionId, Socket>,
    connections: BTreeMap<Socket, ConnectionId>,
    /// When it ends, if it drains.
    pub drains_until: Option<Micros>,
}

impl<G: Game> Cluster<G> {
    pub fn start_gateway(&mut self) {
        let id = self.boot();
        let mut settings = Settings::default();
        settings.token_keys.add_secret(TOKEN_SECRET).expect("the secret is long enough");
        if self.plan.has_provider {
            let issuer = super::provider::PROVIDER.parse().expect("it is well formed");
            settings.token_keys.add_issuer(issuer).expect("it is the only one");
        }
        let mut machine =
            Gateway::new(id.into(), settings, std::array::from_fn(|_| self.random.draw() as u8));
        machine.set_wall_clock(self.clock(id), self.unix_ms());
        if self.plan.datagram_trouble_one_in.is_some() {
            let url = format!("https://{}", id.0);
            machine.offer_datagrams(DatagramOffer { url, certificate_hash: Default::default() });
        }
        let (sockets, connections) = Default::default();
        let front = Front { machine, wake: Micros::MAX, sockets, connections, drains_until: None };
        self.gateways.insert(id, front);
        self.keep_reading_store(id);
        self.gateway_heartbeat(id);
    }

    pub fn gateways(&self) -> impl Iterator<Item = (MemberId, &Gateway)> {
        self.gateways.iter().map(|(&id, front)| (id, &front.machine))
    }

    /// As SIGTERM does.
    pub fn drain_gateway(&mut self, id: MemberId) {
        self.tally.add("gateway drains", 1);
        let end = self.now + 9 * SECOND;
        self.on(id, self.now, move |cluster| {
            cluster.hand_gateway(id, |front, now| {
                front.drains_until.get_or_insert_with(|| {
                    front.machine.drain(now);
                    end
                });
            });
        });
    }

    pub(super) fn relay_to_gateway(&mut self, id: MemberId, relay: Relay) {
        self.tally.add("ticks relayed", 1);
        self.hand_gateway(id, |front, now| front.machine.handle_relay(now, relay));
    }

    pub(super) fn direct_gateway(&mut self, id: MemberId, directive: &Directive) {
        let renamed = numbered::with_renamed_types(directive);
        let directive = renamed.as_ref().unwrap_or(directive);
        self.hand_gateway(id, |front, now| front.machine.handle_directive(now, directive));
    }

    pub(super) fn feed_gateway(&mut self, id: MemberId, mut feed: Feed) {
        self.tamper.into_iter().for_each(|tamper| tamper.feed(&mut feed));
        self.hand_gateway(id, |front, now| front.machine.handle_feed(now, feed));
    }

    pub(super) fn accept(&mut self, socket: Socket) {
        self.hand_gateway(socket.gateway, |front, now| {
            let connection = match socket.has_datagrams {
                true => front.machine.handle_open_with_datagrams(now, now),
                false => front.machine.handle_open(now, now),
            };
            front.sockets.insert(connection, socket);
            front.connections.insert(socket, connection);
        });
    }

    /// Hands the gateway a client's message, or with `None` the end of its socket.
    pub(super) fn read_socket(&mut self, socket: Socket, message: Option<Vec<u8>>) {
        self.hand_gateway(socket.gateway, |front, now| {
            let Some(&connection) = front.connections.get(&socket) else { return };
            match message {
                Some(message) => front.machine.handle_message(now, connection, message.into()),
                None => {
                    front.sockets.remove(&connection);
                    front.connections.remove(&socket);
                    front.machine.handle_closed(now, connection, false);
                }
            }
        });
    }

    pub(super) fn read_datagram(&mut self, socket: Socket, datagram: Bytes) {
        self.hand_gateway(socket.gateway, |front, now| {
            if let Some(&connection) = front.connections.get(&socket) {
                front.machine.handle_datagram(now, connection, datagram);
            }
        });
    }

    fn gateway_heartbeat(&mut self, id: MemberId) {
        let Front { ref machine, drains_until, .. } = self.gateways[&id];
        if drains_until.is_some_and(|end| end <= self.now || machine.is_drained()) {
            self.break_sockets(id);
            return self.kill_noticed(id);
        }
        let clients = machine.connections() as u32;
        let home =
            HomeReport { thread: 0, url: id.0.to_string(), clients, held: machine.held_region() };
        let homes = Vec::from_iter((self.plan.has_regions && machine.is_ready()).then_some(home));
        let (name, draining) = (format!("gateway-{}", id.0), drains_until.is_some());
        let role = RoleReport::Gateway { clients, homes };
        self.report(Report { member: id, address: name.clone(), name, draining, role });
        let now = self.clock(id);
        if let Some(fetch) =
            self.gateways.get_mut(&id).and_then(|it| it.machine.poll_key_fetch(now))
        {
            self.fetch_keys(id, fetch);
        }
        self.on(id, self.now + HEARTBEAT_MICROS, move |cluster| cluster.gateway_heartbeat(id));
    }

    pub(super) fn hand_gateway(&mut self, id: MemberId, event: impl FnOnce(&mut Front, Micros)) {
        let now = self.clock(id);
        event(self.gateways.get_mut(&id).expect("it is alive"), now);
        self.poll_gateway(id);
    }

    fn poll_gateway(&mut self, id: MemberId) {
        let (now, mut actions) = (self.clock(id), Vec::new());
        let front = self.gateways.get_mut(&id).expect("it is alive");
        let repaired = front.machine.counters().repaired_tracks;
        let wake = front.machine.poll(now, &mut actions);
        let repaired = front.machine.counters().repaired_tracks - repaired;
        if repaired > 0 {
            self.tally.add("tracks repaired", repaired);
        }
        if wake < front.wake || front.wake <= now {
            front.wake = wake;
            self.on(id, self.when(id, wake) + 1, move |cluster| {
                if cluster.gateways[&id].wake == wake {
                    cluster.poll_gateway(id);
                }
            });
        }
        for action in actions {
            let Front { sockets, connections, .. } =
                self.gateways.get_mut(&id).expect("it is alive");
            match action {
                Action::Write { connection, bytes } => {
                    if let Some(&socket) = sockets.get(&connection) {
                        self.write_socket(socket, Some(bytes));
                    }
                }
                Action::Datagram { connection, bytes } => {
                    if let Some(&socket) = sockets.get(&connection) {
                        self.write_datagram(socket, bytes);
                    }
                }
                Action::Close { connection, .. } => {
                    if let Some(socket) = sockets.remove(&connection) {
                        connections.remove(&socket);
                        self.write_socket(socket, None);
                    }
                }
                Action::Send(parcel) => self.post(self.now, id, parcel),
                Action::ReadBacklog(request) => self.call_store(
                    id,
                    move |cluster| cluster.store.backlog(request),
                    move |cluster, backlog| {
                        let backlog = backlog.expect("reads are never fenced");
                        // A gateway's first read is for what came before it started.
                        let missed =
                            backlog.published.publications.iter().filter(|_| request.from > 0);
                        cluster
                            .tally
                            .add("publications read from the store", missed.count() as u64);
                        cluster.hand_gateway(id, |front, now| {
                            front.machine.handle_backlog(now, backlog)
                        });
                    },
                ),
                Action::ReadWaiting => self.call_store(
                    id,
                    |cluster| cluster.store.waiting(cluster.unix_ms()),
                    move |cluster, waiting| {
                        let waiting = waiting.expect("logins are never fenced");
                        cluster.hand_gateway(id, |front, now| {
                            front.machine.handle_waiting(now, &waiting)
                        });
                    },
                ),
                Action::Logins(requests) => self.call_store(
                    id,
                    move |cluster| {
                        let answers = cluster.store.logins(id, &requests, cluster.unix_ms())?;
                        let outdated = requests.iter().zip(&answers).filter(|pair| {
                            matches!(
                                pair,
                                (
                                    LoginRequest::Login { .. },
                                    LoginAnswer::Ended(LoginEnd::Replaced)
                                )
                            )
                        });
                        cluster.tally.add("outdated logins", outdated.count() as u64);
                        Ok((answers, cluster.store.reading()?.marks))
                    },
                    move |cluster, answers| {
                        let (answers, marks) = answers.expect("logins are never fenced");
                        cluster.membership(id).handle_marks(marks);
                        cluster.hand_gateway(id, |front, now| {
                            front.machine.handle_login_answers(now, answers)
                        });
                    },
                ),
            }
        }
    }
}

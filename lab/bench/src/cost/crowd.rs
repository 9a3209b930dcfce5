//! Thousands of players on one thread. Each runs the client library.

use std::{
    cmp::Reverse,
    collections::{BTreeSet, BinaryHeap},
    error::Error,
    f64::consts::TAU,
    ops::{Range, RangeInclusive},
    panic::resume_unwind,
    thread,
    time::{Duration, Instant},
};

use bytes::Bytes;
use gamegrid_bazaar::Thumb;
use gamegrid_client::{Credential, Event, Session, Timing};
use gamegrid_cluster::PATIENCE;
use gamegrid_plaza::Stroller;
use gamegrid_proto::client::v1::ServerMessage;
use mio::{Events, Poll, Token};
use prost::Message;

use super::{audit::Sighting, socket::Socket, square::Workload};

pub struct Crowd {
    /// The share of bazaar's inputs that come 1 to 3 ticks after the one that they name.
    pub late_share: f64,
    /// Only the witnesses decode entities. One core could not do that for a whole dense crowd.
    pub is_skimming: bool,
    /// Its players send no inputs.
    pub is_idle: bool,
    /// What the witnesses saw while the crowd was watching.
    pub sightings: Vec<Sighting>,
    game: Workload,
    /// Each player logs in at one of them, drawn at random.
    urls: Vec<String>,
    poll: Poll,
    events: Events,
    began: Instant,
    random: fastrand::Rng,
    players: Vec<Player>,
    /// When each player that is in the world turns next. The peers' clients also go by timers, so
    /// inputs do not come in a batch after each tick.
    turns: BinaryHeap<Reverse<(u64, usize)>>,
    watch: Option<Watch>,
}

/// What all clients got over some time.
#[derive(Default)]
pub struct Watch {
    pub micros: Range<u64>,
    /// The tick of each update, and when it came.
    pub arrivals: Vec<(u64, u64)>,
    pub payload_bytes: u64,
    /// The sizes of the messages.
    pub message_bytes: BTreeSet<usize>,
    /// The updates whose entities were decoded, and the sum over them of the others in view.
    pub decoded: u64,
    pub in_view: u64,
    pub inputs: u64,
    pub late_inputs: u64,
    pub longest_gap: Duration,
}

struct Player {
    socket: Socket,
    /// The second one of a move, and whether it has had its hello. Both have the player's token.
    next_socket: Option<(Socket, bool)>,
    session: Session,
    is_in: bool,
    thumb: Thumb,
    /// Its connection delivers nothing to the server for so many more turns.
    stalled_turns: u32,
}

const WITNESSES: usize = 20;
/// The clients nap between polls, as the peers' do. A server would otherwise pay to wake them,
/// which remote clients do not cost it.
const NAP: Duration = Duration::from_millis(2);
const LOGINS_PER_NAP: usize = 4;
const EVENTS_PER_POLL: usize = 4_096;

impl Crowd {
    pub fn new(addresses: &[&str], game: Workload) -> Self {
        Self {
            game,
            is_skimming: false,
            is_idle: false,
            late_share: 0.0,
            sightings: Vec::new(),
            urls: addresses.iter().map(|address| format!("ws://{address}")).collect(),
            poll: Poll::new().expect("a poll can be made"),
            events: Events::with_capacity(EVENTS_PER_POLL),
            began: Instant::now(),
            random: fastrand::Rng::with_seed(1),
            players: Vec::new(),
            turns: BinaryHeap::new(),
            watch: None,
        }
    }

    pub fn players(&self) -> usize {
        self.players.len()
    }

    pub fn moves(&self) -> u64 {
        self.players.iter().map(|player| player.session.stats(0).moves).sum()
    }

    /// Logs players in, and returns once `count` are in the world.
    pub fn grow_to(&mut self, count: usize) {
        self.play_until("all players are in", |crowd| {
            for index in (crowd.players.len()..count).take(LOGINS_PER_NAP) {
                let url = &crowd.urls[crowd.random.usize(..crowd.urls.len())];
                let socket = Socket::connect(url, crowd.poll.registry(), Token(index));
                let socket = socket.unwrap_or_else(|error| panic!("client {index}: {error}"));
                let mut session = Session::new(Credential::Guest(String::new()));
                session.set_entity_events(false);
                session.set_moves(true);
                session.handle_open();
                crowd.players.push(Player {
                    socket,
                    next_socket: None,
                    session,
                    is_in: false,
                    thumb: Thumb::default(),
                    stalled_turns: 0,
                });
            }
            crowd.turns.len() == count
        });
    }

    pub fn play_for(&mut self, time: Duration) {
        let began = Instant::now();
        while began.elapsed() < time {
            self.play();
        }
    }

    /// Plays on while another thread does `work`.
    pub fn during<T: Send>(&mut self, work: impl FnOnce() -> T + Send) -> T {
        thread::scope(|scope| {
            let worker = scope.spawn(work);
            while !worker.is_finished() {
                self.play();
            }
            worker.join().unwrap_or_else(|panic| resume_unwind(panic))
        })
    }

    /// Records what the clients get during `play`.
    pub fn watch(&mut self, play: impl FnOnce(&mut Self)) -> Watch {
        let began = self.now();
        self.players.iter_mut().for_each(|player| player.session.reset_longest_gap());
        self.watch = Some(Watch::default());
        play(self);
        let (watch, now) = (self.watch.take().unwrap_or_default(), self.now());
        let gaps = self.players.iter().map(|player| player.session.stats(now).longest_gap);
        Watch { micros: began..now, longest_gap: gaps.max().unwrap_or_default(), ..watch }
    }

    /// Sends no more inputs, and waits until all are committed.
    pub fn finish(&mut self) {
        self.turns.clear();
        self.players.iter_mut().for_each(|player| player.stalled_turns = 0);
        self.play_until("all inputs are committed", |crowd| {
            crowd.players.iter().all(|player| player.session.pending_inputs() == 0)
        });
    }

    fn play_until(&mut self, what: &str, mut is_done: impl FnMut(&mut Self) -> bool) {
        let began = Instant::now();
        while !is_done(self) {
            assert!(began.elapsed() < PATIENCE, "waited in vain until {what}");
            self.play();
        }
    }

    fn play(&mut self) {
        thread::sleep(NAP);
        self.poll.poll(&mut self.events, Some(Duration::ZERO)).expect("the sockets can be polled");
        let readable: Vec<_> = self.events.iter().map(|event| event.token().0).collect();
        for index in readable {
            self.read(index).unwrap_or_else(|error| panic!("client {index} was dropped: {error}"));
        }
        let now = self.now();
        while let Some(&Reverse((due, index))) = self.turns.peek().filter(|turn| turn.0.0 <= now) {
            self.turns.pop();
            self.turns.push(Reverse((due + self.random.u64(turn_micros(self.game)), index)));
            self.turn(index, now).unwrap_or_else(|error| panic!("client {index}: {error}"));
        }
    }

    fn read(&mut self, index: usize) -> Result<(), Box<dyn Error>> {
        let now = self.now();
        let player = &mut self.players[index];
        if player.read_next_socket(now).is_err() {
            player.session.abandon_move();
        }
        player.socket.handle_readable()?;
        let decodes = index < WITNESSES || !self.is_skimming;
        loop {
            let (session, bytes) = (&mut player.session, player.socket.receive()?);
            let is_last = bytes.is_none();
            if let Some(bytes) = bytes {
                if let Some(watch) = &mut self.watch {
                    watch.payload_bytes += bytes.len() as u64;
                    watch.message_bytes.insert(bytes.len());
                }
                session
                    .handle_message(now, if decodes { bytes } else { without_entities(bytes)? })?;
            }
            while let Some(event) = session.poll_event() {
                match (event, &mut self.watch) {
                    (Event::Closed(closed), _) => return Err(format!("{closed:?}").into()),
                    (Event::Tick(_), _) if !player.is_in => {
                        player.is_in = true;
                        let first = now + self.random.u64(..*turn_micros(self.game).end());
                        self.turns.push(Reverse((first, index)));
                    }
                    (Event::Tick(tick), Some(watch)) => {
                        watch.arrivals.push((tick, now));
                        watch.decoded += u64::from(decodes);
                        watch.in_view += session.view().len().saturating_sub(1) as u64;
                        if index < WITNESSES {
                            self.sightings.push(Sighting::of(session));
                        }
                    }
                    _ => {}
                }
            }
            if is_last {
                break;
            }
        }
        match (player.session.move_url(), &player.next_socket) {
            (Some(url), None) => {
                let socket = Socket::connect(url, self.poll.registry(), Token(index));
                match socket {
                    Ok(socket) => player.next_socket = Some((socket, false)),
                    Err(_) => player.session.abandon_move(),
                }
            }
            (None, Some(_)) => player.next_socket = None,
            _ => {}
        }
        player.transmit(now)
    }

    fn turn(&mut self, index: usize, now: u64) -> Result<(), Box<dyn Error>> {
        let (player, random, mut timing) =
            (&mut self.players[index], &mut self.random, Timing::default());
        if self.is_idle {
            return Ok(());
        }
        // A stall of two turns on average holds back that many inputs, as a lost segment does.
        player.stalled_turns = player.stalled_turns.saturating_sub(1);
        if player.stalled_turns == 0 && random.f64() < self.late_share / 2.0 {
            player.stalled_turns = random.u32(1..=3);
        }
        if player.stalled_turns > 0 {
            timing.tick = player.session.view().tick() + 1;
        }
        if let Some(watch) = &mut self.watch {
            watch.inputs += 1;
            watch.late_inputs += u64::from(player.stalled_turns > 0);
        }
        let input = match self.game {
            Workload::Plaza => Stroller::input(random.f64() * TAU),
            Workload::Bazaar(_) => player.thumb.input(50, |range| random.i32(range)),
        };
        player.session.timed_input(input.to_vec(), timing)?;
        player.transmit(now)
    }

    fn now(&self) -> u64 {
        self.began.elapsed().as_micros() as u64
    }
}

/// The time between a player's inputs.
fn turn_micros(game: Workload) -> RangeInclusive<u64> {
    if game == Workload::Plaza { 500_000..=1_500_000 } else { 50_000..=50_000 }
}

fn without_entities(bytes: Bytes) -> Result<Bytes, Box<dyn Error>> {
    let mut message = ServerMessage::decode(bytes)?;
    if let Some(update) = &mut message.update {
        (update.entities, update.nudges) = Default::default();
    }
    Ok(message.encode_to_vec().into())
}

impl Player {
    fn read_next_socket(&mut self, now: u64) -> Result<(), Box<dyn Error>> {
        let Some((socket, is_greeted)) = &mut self.next_socket else { return Ok(()) };
        socket.handle_readable()?;
        if socket.is_open() && !std::mem::replace(is_greeted, true) {
            self.session.handle_move_open().map_or(Ok(()), |hello| socket.send(hello))?;
        }
        while self.session.move_url().is_some()
            && let Some(bytes) = socket.receive()?
        {
            if self.session.handle_move_message(now, bytes)? {
                std::mem::swap(&mut self.socket, socket);
            }
        }
        Ok(())
    }

    fn transmit(&mut self, now: u64) -> Result<(), Box<dyn Error>> {
        while self.socket.is_open()
            && self.stalled_turns == 0
            && let Some(message) = self.session.poll_transmit(now)
        {
            self.socket.send(message)?;
        }
        Ok(())
    }
}

impl Watch {
    /// The share of ticks whose update reached all `clients` before the next tick was due.
    ///
    /// The schedule runs through the update that came earliest for its tick, so a world that falls
    /// behind stays late. The ticks at the edges, which were only partly watched, are left out.
    pub fn ticks_on_time(&self, clients: usize) -> f64 {
        let offset = |&(tick, at): &(u64, u64)| at as i64 - tick as i64 * TICK_MICROS;
        let Some(earliest) = self.arrivals.iter().map(offset).min() else { return 0.0 };
        let tick_at = |micros: u64| (micros as i64 - earliest).div_euclid(TICK_MICROS);
        let ticks = tick_at(self.micros.start) + 1..tick_at(self.micros.end);
        let mut punctual = vec![0; ticks.clone().count()];
        for arrival @ &(tick, _) in &self.arrivals {
            if ticks.contains(&(tick as i64)) && offset(arrival) - earliest < TICK_MICROS {
                punctual[(tick as i64 - ticks.start) as usize] += 1;
            }
        }
        let on_time = punctual.iter().filter(|&&count| count >= clients).count();
        on_time as f64 / punctual.len().max(1) as f64
    }
}

const TICK_MICROS: i64 = 50_000;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_late_or_missing_update_spoils_its_tick_and_a_slow_world_stays_late() {
        let on_time = |arrival: fn(u64, u64) -> Option<u64>| {
            let all = (100..112).flat_map(|tick| [(tick, 0), (tick, 1)]);
            let arrivals = all.filter_map(|(tick, client)| Some((tick, arrival(tick, client)?)));
            let micros = 5_000_000..5_550_000;
            Watch { micros, arrivals: arrivals.collect(), ..Watch::default() }.ticks_on_time(2)
        };
        assert_eq!(on_time(|tick, client| Some(tick * 50_000 + client * 49_000)), 1.0);
        assert_eq!(on_time(|tick, it| Some(tick * 50_000 + it * (tick / 110) * 51_000)), 0.9);
        assert_eq!(on_time(|tick, it| ((tick, it) != (105, 1)).then_some(tick * 50_000)), 0.9);
        assert_eq!(on_time(|tick, _| Some(5_000_000 + (tick - 100) * 70_000)), 0.2);
    }
}

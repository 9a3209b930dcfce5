//! When, if ever, a message between two processes arrives.

use gamegrid_contract::{Micros, layout::MemberId};
use gamegrid_world::{collections::Map, digest};

use crate::{plan::Weather, random::Random};

pub struct Network {
    pub weather: Weather,
    random: Random,
    /// Decides when each link stalls.
    salt: u64,
    links: Map<(MemberId, MemberId), Link>,
    /// The delay and jitter, each way, of those who are further off than the weather says.
    pub distant: Map<MemberId, (Micros, Micros)>,
}

/// One direction.
#[derive(Default)]
struct Link {
    last_arrival: Micros,
    cut_until: Micros,
}

impl Network {
    pub fn new(weather: Weather, random: Random) -> Self {
        let salt = random.clone().draw();
        Self { weather, random, salt, links: Map::default(), distant: Map::default() }
    }

    /// Silently drops what `from` sends to `to` until the given time.
    pub fn cut(&mut self, from: MemberId, to: MemberId, until: Micros) {
        self.links.entry((from, to)).or_default().cut_until = until;
    }

    /// Holds back, in order, what `from` sends to `to` until the given time.
    pub fn hold(&mut self, from: MemberId, to: MemberId, until: Micros) {
        let link = self.links.entry((from, to)).or_default();
        link.last_arrival = link.last_arrival.max(until);
    }

    /// When a message that is sent at `now` sets off: later, if its link is in a stall.
    pub fn departure(&self, now: Micros, from: MemberId, to: MemberId) -> Micros {
        let Weather { stall_every, stall, .. } = self.weather;
        let phase = (digest::words(&[self.salt, from.0, to.0]) / 2 + now).checked_rem(stall_every);
        now + phase.map_or(0, |phase| stall.saturating_sub(phase))
    }

    /// For a message between roles, which must cope with loss and disorder.
    pub fn datagram(&mut self, now: Micros, from: MemberId, to: MemberId) -> Option<Micros> {
        if from == to {
            return Some(now);
        }
        let cut = self.links.get(&(from, to)).is_some_and(|link| link.cut_until > now);
        if cut || self.random.one_in(self.weather.loss_one_in) {
            return None;
        }
        Some(if self.random.one_in(self.weather.loss_one_in) {
            now
        } else {
            self.stream(now, from, to)
        })
    }

    /// For a message on a client's socket, which arrives in order.
    pub fn stream(&mut self, now: Micros, from: MemberId, to: MemberId) -> Micros {
        let arrival = self.departure(now, from, to) + self.delay(from, to);
        let link = self.links.entry((from, to)).or_default();
        link.last_arrival = link.last_arrival.max(arrival);
        link.last_arrival
    }

    /// How long one message travels.
    pub fn delay(&mut self, from: MemberId, to: MemberId) -> Micros {
        let Weather { delay, jitter, spike_one_in, spike, .. } = self.weather;
        let distant = self.distant.get(&from).or(self.distant.get(&to));
        let (delay, jitter) = distant.copied().unwrap_or((delay, jitter));
        let spike = if self.random.one_in(spike_one_in) { self.random.range(0..spike) } else { 0 };
        delay + self.random.range(0..jitter) + spike
    }
}

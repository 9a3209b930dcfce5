//! A coordinator's calls to the store, of which one at a time is in flight.

use gamegrid_contract::{
    Micros,
    control::{Order, Overview},
    epoch::WorldId,
};

use super::step::{Call, Step};

/// The time between reads outside a term.
pub(super) const READ_MICROS: Micros = 250_000;
const RENEWAL_MICROS: Micros = 1_000_000;

pub(super) struct Calls {
    /// The cluster for which the lease is renewed.
    pub cluster: u64,
    name: WorldId,
    in_flight: bool,
    /// The latest of this stage.
    overview: Option<Overview>,
    read_at: Micros,
    /// The term of the last renewal, and its time.
    renewed: Option<(u64, Micros)>,
}

impl Calls {
    pub fn new(name: WorldId) -> Self {
        Self { cluster: 0, name, in_flight: false, overview: None, read_at: 0, renewed: None }
    }

    /// The latest overview, unless a call is in flight.
    pub fn settled_overview(&self) -> Option<&Overview> {
        self.overview.as_ref().filter(|_| !self.in_flight)
    }

    pub fn forget_overview(&mut self) {
        self.overview = None;
    }

    pub fn answered(&mut self, overview: Overview) {
        (self.in_flight, self.overview) = (false, Some(overview));
    }

    pub fn abandon(&mut self) {
        (self.in_flight, self.renewed) = (false, None);
    }

    pub fn lead(&mut self, out: &mut Vec<Step>) {
        if !std::mem::replace(&mut self.in_flight, true) {
            out.push(Step::Call(Call::Lead));
        }
    }

    /// Renews the lease too, if it has a `term`.
    pub fn read_if_due(&mut self, now: Micros, term: Option<u64>, out: &mut Vec<Step>) {
        if self.in_flight || self.overview.is_some() && now < self.read_at + READ_MICROS {
            return;
        }
        (self.in_flight, self.read_at) = (true, now);
        match term {
            Some(term) => self.refresh(now, term, Vec::new(), out),
            None => out.push(Step::Call(Call::Refresh { term: 0, orders: Vec::new() })),
        }
    }

    pub fn refresh(&mut self, now: Micros, term: u64, mut orders: Vec<Order>, out: &mut Vec<Step>) {
        if self.renewed.is_none_or(|(last, at)| last != term || now >= at + RENEWAL_MICROS) {
            self.renewed = Some((term, now));
            orders.push(Order::Renew { cluster: self.cluster, name: self.name });
        }
        self.in_flight = true;
        out.push(Step::Call(Call::Refresh { term, orders }));
    }
}

//! Gives each gateway thread that has a public address a region with its share of the players.
//!
//! The world is cut in two, and each half again, for a tree whose shape depends only on the number
//! of homes: those at even places of the list go to one side, and those at odd places to the other.
//! So a new home divides one region, and the last home takes the place of one that has gone. A cut
//! stays where it is while the players on its sides are near their shares, as shifting it moves
//! players. The list of regions is all the state there is, and a new leader gets it from the gateways.

use std::collections::BTreeMap;

use gamegrid_contract::{
    Micros,
    layout::{GatewayId, ZoneGeometry},
    region::{Home, HomeReport},
};
use gamegrid_world::{Cell, Rect, Rules};

use super::{members::Members, world::World};

#[derive(Default)]
pub(super) struct Regions {
    pub homes: Vec<Home>,
    /// As last counted in the whole world.
    crowds: Vec<Crowd>,
    next_cut_at: Micros,
}

const CUT_MICROS: Micros = 1_000_000;
/// A side may be off its share by this part of the smaller share, and by so many players.
const TOLERANCE: f64 = 0.05;
const SLACK_PLAYERS: f64 = 4.0;
/// A home has a surplus above this many times the average of clients, and so many more.
const CROWDED: f64 = 1.25;
const SLACK_CLIENTS: f64 = 16.0;

impl Regions {
    pub fn follow(&mut self, now: Micros, world: &World, members: &Members, rules: &Rules) {
        let reports: BTreeMap<_, _> = members.homes().collect();
        let is_same = reports.len() == self.homes.len()
            && self.homes.iter().all(|home| reports.contains_key(&home.gateway));
        if is_same && (now < self.next_cut_at || reports.is_empty()) {
            return;
        }
        self.next_cut_at = now + CUT_MICROS;
        self.count_players(world, rules);
        let (gateways, before): (Vec<_>, Vec<_>) = self.seat(&reports).into_iter().unzip();
        let mut regions = vec![rules.extent(); gateways.len()];
        let places = Vec::from_iter(0..gateways.len());
        divide(rules.extent(), &places, self.crowds.clone(), &before, &mut regions);

        let total: f64 = reports.values().map(|it| f64::from(it.clients)).sum();
        let average = total / reports.len() as f64;
        let home = |(gateway, region)| {
            let report = reports[&gateway];
            let clients = f64::from(report.clients);
            let is_crowded = clients > average * CROWDED + SLACK_CLIENTS;
            let surplus = if is_crowded { (clients - average) as u32 } else { 0 };
            Home { gateway, url: report.url.clone(), region, surplus, has_room: clients < average }
        };
        self.homes = gateways.into_iter().zip(regions).map(home).collect();
    }

    /// A zone that has yet to report would look empty, so the last whole count stands until then.
    fn count_players(&mut self, world: &World, rules: &Rules) {
        let zones: Option<Vec<_>> = world.settled().map(|zone| zone.cells.as_ref()).collect();
        let Some(zones) = zones.filter(|zones| !zones.is_empty()) else { return };
        let cells = zones.into_iter().flatten().filter(|cell| cell.players > 0);
        let crowds = cells.map(|cell| Crowd {
            area: Cell { layer: 0, x: cell.x, y: cell.y }.rect(rules.cell_size),
            players: cell.players.into(),
        });
        self.crowds = crowds.collect();
    }

    /// The homes in their new order, each with the region that its place has had.
    fn seat(&self, reports: &BTreeMap<GatewayId, &HomeReport>) -> Vec<(GatewayId, Option<Rect>)> {
        let mut seats: Vec<_> = self.homes.iter().map(|it| (it.gateway, Some(it.region))).collect();
        let mut new: BTreeMap<_, _> = reports.iter().map(|(id, it)| (*id, it.held)).collect();
        seats.iter().for_each(|(gateway, _)| _ = new.remove(gateway));
        if seats.is_empty() {
            let mut held = Vec::from_iter(new.extract_if(.., |_, held| held.is_some()));
            held.sort_by_key(|(_, held)| held.map(|(place, _)| place));
            seats.extend(held.into_iter().map(|(id, held)| (id, held.map(|(_, region)| region))));
        }
        seats.extend(new.into_keys().map(|gateway| (gateway, None)));
        while let Some(gone) = seats.iter().rposition(|(it, _)| !reports.contains_key(it)) {
            let (last, _) = seats.pop().expect("one has gone");
            seats.get_mut(gone).into_iter().for_each(|seat| seat.0 = last);
        }
        seats
    }
}

/// Players, taken to be spread evenly.
#[derive(Clone, Copy)]
struct Crowd {
    area: Rect,
    players: f64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Axis {
    X,
    Y,
}

/// Divides `area` among the homes at `places`. The first of them gets its lowest corner.
fn divide(
    area: Rect,
    places: &[usize],
    crowds: Vec<Crowd>,
    before: &[Option<Rect>],
    regions: &mut [Rect],
) {
    let &[first, second, ..] = places else {
        return places.iter().for_each(|&place| regions[place] = area);
    };
    let old = before[first].zip(before[second]).map(|(low, high)| match low.x0 == high.x0 {
        true => (Axis::Y, high.y0),
        false => (Axis::X, high.x0),
    });
    let share = places.len().div_ceil(2) as f64 / places.len() as f64;
    let (axis, at) = cut(area, &crowds, share, old);
    for (side, half) in axis.halves(area, at).into_iter().enumerate() {
        let places: Vec<_> = places.iter().copied().skip(side).step_by(2).collect();
        let crowds = crowds.iter().filter_map(|crowd| crowd.within(half)).collect();
        divide(half, &places, crowds, before, regions);
    }
}

/// A cut with about `share` of the players below it: the `old` one if that will do.
fn cut(area: Rect, crowds: &[Crowd], share: f64, old: Option<(Axis, i32)>) -> (Axis, i32) {
    let total: f64 = crowds.iter().map(|crowd| crowd.players).sum();
    let below = |axis: Axis, at| -> f64 {
        let [low, _] = axis.halves(area, at);
        crowds.iter().filter_map(|crowd| crowd.within(low)).map(|crowd| crowd.players).sum()
    };
    let (wanted, tolerance) = (total * share, total * (1.0 - share) * TOLERANCE + SLACK_PLAYERS);
    let is_good = |&(axis, at): &(Axis, i32)| {
        let (start, end) = axis.span(area);
        start < at && at < end && (below(axis, at) - wanted).abs() <= tolerance
    };
    if let Some(old) = old.filter(is_good) {
        return old;
    }
    // Cutting across the longer side leaves the fewest players near the cut. To turn a cut moves
    // half of all players, so that takes a large gain.
    let even = [Crowd { area, players: 1.0 }];
    let crowds = if total > SLACK_PLAYERS { crowds } else { &even };
    let spread = |axis: Axis| {
        axis.variance(crowds) * if old.is_some_and(|(old, _)| old == axis) { 9.0 } else { 1.0 }
    };
    let axis = if spread(Axis::Y) > spread(Axis::X) { Axis::Y } else { Axis::X };
    let (start, end) = axis.span(area);
    if total <= SLACK_PLAYERS {
        return (axis, start + (f64::from(end - start) * share) as i32);
    }
    // The middle of all good cuts, which is in the gap if there is one between two crowds.
    let [least, most] = [wanted - tolerance / 4.0, wanted + tolerance / 4.0].map(|players| {
        let (mut low, mut high) = (start, end);
        while high - low > 1 {
            let middle = low.midpoint(high);
            if below(axis, middle) < players { low = middle } else { high = middle }
        }
        low
    });
    (axis, least.midpoint(most))
}

impl Crowd {
    fn within(self, area: Rect) -> Option<Self> {
        let area = self.area.overlaps(area).then(|| self.area.meet(area))?;
        Some(Self { area, players: self.players * area.area() as f64 / self.area.area() as f64 })
    }
}

impl Axis {
    fn span(self, area: Rect) -> (i32, i32) {
        match self {
            Self::X => (area.x0, area.x1),
            Self::Y => (area.y0, area.y1),
        }
    }

    fn halves(self, area: Rect, at: i32) -> [Rect; 2] {
        match self {
            Self::X => [Rect { x1: at, ..area }, Rect { x0: at, ..area }],
            Self::Y => [Rect { y1: at, ..area }, Rect { y0: at, ..area }],
        }
    }

    /// Of the players' positions.
    fn variance(self, crowds: &[Crowd]) -> f64 {
        let (mut players, mut sum, mut squares) = (0.0, 0.0, 0.0);
        for crowd in crowds {
            let (start, end) = self.span(crowd.area);
            let (middle, side) = (f64::from(start.midpoint(end)), f64::from(end - start));
            players += crowd.players;
            sum += crowd.players * middle;
            squares += crowd.players * (middle * middle + side * side / 12.0);
        }
        squares / players - (sum / players).powi(2)
    }
}

//! Seeded traces of where each player is, second by second.

use std::f64::consts::TAU;

use fastrand::Rng;

use crate::grid::{CELLS, Cell, SIDE};

pub const SECONDS: usize = 400;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Workload {
    /// Players join one by one at random places, wander, and leave one by one.
    Paper,
    /// Most players gather at three spots that keep changing, and a flash crowd logs in at one.
    Hotspot,
    /// Nine players in ten travel as one crowd.
    March,
    /// Two days, in which the population swings fivefold and half of it lives in towns.
    Daily,
    /// A crowd of over twice the others logs in at one place within a minute, and servers take time
    /// to start.
    Flash,
}

/// One second of a trace.
#[derive(Debug, PartialEq)]
pub struct Frame {
    /// The players in each cell.
    pub players: Vec<u32>,
    /// From where to where, for each player who changed cell since the last frame.
    pub walks: Vec<(Cell, Cell)>,
}

impl Workload {
    pub const ALL: [Self; 5] = [Self::Paper, Self::Hotspot, Self::March, Self::Daily, Self::Flash];

    pub fn name(self) -> &'static str {
        match self {
            Self::Paper => "paper",
            Self::Hotspot => "hotspot",
            Self::March => "march",
            Self::Daily => "daily",
            Self::Flash => "flash",
        }
    }

    /// How long a server takes to start, if that is not left out.
    pub fn start_seconds(self) -> Option<usize> {
        (self == Self::Flash).then_some(20)
    }

    pub fn player_counts(self) -> &'static [usize] {
        match self {
            Self::Paper => &[500, 1_000, 1_500, 2_000],
            _ => &[500, 1_000, 2_000],
        }
    }

    pub fn trace(self, players: usize, seed: u64) -> Vec<Frame> {
        let mut random = Rng::with_seed(seed);
        let places = (0..PLACES).map(|_| anywhere(&mut random, PLACE_MARGIN_CELLS)).collect();
        let script = Script { workload: self, places };
        let mut walkers: Vec<Option<Walker>> = vec![None; players];
        let frame = |second| {
            let mut frame = Frame { players: vec![0; CELLS], walks: Vec::new() };
            let column = script.column(second);
            for (index, slot) in walkers.iter_mut().enumerate() {
                let rank = index as f64 / players as f64;
                if !script.is_online(rank, second) {
                    *slot = None;
                    continue;
                }
                let haunt = script.haunt(index, rank, second);
                let from = slot.as_ref().map(|walker| walker.last_cell);
                let walker = slot.get_or_insert_with(|| Walker::new(haunt, &mut random));
                walker.walk(haunt, &mut random);
                walker.last_cell = walker.cell(column);
                frame.players[walker.last_cell] += 1;
                let walk = from.map(|from| (from, walker.last_cell));
                frame.walks.extend(walk.filter(|(from, to)| from != to));
            }
            frame
        };
        (0..SECONDS).map(frame).collect()
    }
}

const PLACES: usize = 32;
const PLACE_MARGIN_CELLS: f64 = 8.0;
const CROWD_SIGMA_CELLS: f64 = 3.0;
const COLUMN_SIGMA_CELLS: f64 = 4.0;
const STROLL_CELLS_PER_SECOND: f64 = 0.25;
const RUN_CELLS_PER_SECOND: f64 = 1.0;
const LOGIN_SECONDS: f64 = 40.0;
const SPOT_SECONDS: usize = 120;
/// The last fifth of the players log in within `FLASH_SECONDS`, all at one spot.
const FLASH_FROM_RANK: f64 = 0.8;
const FLASH_AT_SECOND: f64 = 200.0;
const FLASH_SECONDS: f64 = 10.0;
/// In `Flash`, all but these join at one place from the first second on, and leave from the other.
const RESIDENTS: f64 = 0.3;
const RUSH_SECONDS: (f64, f64) = (150.0, 300.0);
const RUSH_LASTS_SECONDS: f64 = 60.0;

type Point = (f64, f64);

/// Where a player picks its waypoints.
#[derive(Clone, Copy, PartialEq)]
enum Haunt {
    Anywhere,
    Around(Point),
    /// Its position is an offset from the middle of the marching crowd.
    Column,
}

struct Script {
    workload: Workload,
    places: Vec<Point>,
}

impl Script {
    /// `rank` is the player's place in the order of joining, from 0 to 1.
    fn is_online(&self, rank: f64, second: usize) -> bool {
        let (now, end) = (second as f64, SECONDS as f64);
        let has_joined = now >= rank * LOGIN_SECONDS;
        match self.workload {
            Workload::Paper => (rank * end / 4.0..(3.0 + rank) * end / 4.0).contains(&now),
            Workload::Hotspot if rank >= FLASH_FROM_RANK => {
                let share = (rank - FLASH_FROM_RANK) / (1.0 - FLASH_FROM_RANK);
                now >= FLASH_AT_SECOND + share * FLASH_SECONDS
            }
            Workload::Flash if rank >= RESIDENTS => {
                let delay = (rank - RESIDENTS) / (1.0 - RESIDENTS) * RUSH_LASTS_SECONDS;
                (RUSH_SECONDS.0 + delay..RUSH_SECONDS.1 + delay).contains(&now)
            }
            Workload::Flash => now >= rank / RESIDENTS * end / 4.0,
            Workload::Hotspot | Workload::March => has_joined,
            Workload::Daily => has_joined && rank < 0.6 - 0.4 * (2.0 * TAU * now / end).cos(),
        }
    }

    fn haunt(&self, index: usize, rank: f64, second: usize) -> Haunt {
        match (self.workload, index % 10) {
            (Workload::Hotspot, _) if rank >= FLASH_FROM_RANK => {
                Haunt::Around(self.places[PLACES - 1])
            }
            (Workload::Hotspot, kind @ 0..6) => {
                let spot = kind % 3;
                let round = (second + spot * SPOT_SECONDS / 3) / SPOT_SECONDS;
                Haunt::Around(self.places[3 * round + spot])
            }
            (Workload::Flash, _) if rank >= RESIDENTS => Haunt::Around(self.places[0]),
            (Workload::March, 0..9) => Haunt::Column,
            (Workload::Daily, town @ 0..5) => Haunt::Around(self.places[town]),
            _ => Haunt::Anywhere,
        }
    }

    /// The middle of the marching crowd, which strolls from place to place.
    fn column(&self, second: usize) -> Point {
        let mut left = second as f64 * STROLL_CELLS_PER_SECOND;
        let mut at = self.places[0];
        for &next in &self.places[1..] {
            let leg = distance(at, next);
            at = toward(at, next, left);
            left = (left - leg).max(0.0);
        }
        at
    }
}

#[derive(Clone)]
struct Walker {
    haunt: Haunt,
    at: Point,
    waypoint: Point,
    speed: f64,
    last_cell: Cell,
}

impl Walker {
    fn new(haunt: Haunt, random: &mut Rng) -> Self {
        let at = haunt.pick(random);
        Self { haunt, at, waypoint: at, speed: 0.0, last_cell: 0 }
    }

    fn walk(&mut self, haunt: Haunt, random: &mut Rng) {
        if haunt != self.haunt {
            (self.haunt, self.waypoint) = (haunt, haunt.pick(random));
            self.speed = RUN_CELLS_PER_SECOND * (0.5 + random.f64());
        } else if self.at == self.waypoint {
            self.waypoint = match haunt {
                // Short legs keep the density even; legs across the world would crowd its middle.
                Haunt::Anywhere => reflect(normal(random, self.at, CROWD_SIGMA_CELLS)),
                _ => haunt.pick(random),
            };
            self.speed = STROLL_CELLS_PER_SECOND * (0.5 + random.f64());
        }
        self.at = toward(self.at, self.waypoint, self.speed);
    }

    fn cell(&self, column: Point) -> Cell {
        let origin = if self.haunt == Haunt::Column { column } else { (0.0, 0.0) };
        let (x, y) = reflect((origin.0 + self.at.0, origin.1 + self.at.1));
        (y as usize).min(SIDE - 1) * SIDE + (x as usize).min(SIDE - 1)
    }
}

impl Haunt {
    fn pick(self, random: &mut Rng) -> Point {
        match self {
            Self::Anywhere => anywhere(random, 0.0),
            Self::Around(spot) => normal(random, spot, CROWD_SIGMA_CELLS),
            Self::Column => normal(random, (0.0, 0.0), COLUMN_SIGMA_CELLS),
        }
    }
}

fn anywhere(random: &mut Rng, margin: f64) -> Point {
    let mut coordinate = || margin + random.f64() * (SIDE as f64 - 2.0 * margin);
    (coordinate(), coordinate())
}

fn normal(random: &mut Rng, (x, y): Point, sigma: f64) -> Point {
    let radius = sigma * (-2.0 * (1.0 - random.f64()).ln()).sqrt();
    let (sin, cos) = (TAU * random.f64()).sin_cos();
    (x + radius * cos, y + radius * sin)
}

fn reflect((x, y): Point) -> Point {
    let inside = |at: f64| at.abs().min(2.0 * SIDE as f64 - at.abs());
    (inside(x), inside(y))
}

fn distance(a: Point, b: Point) -> f64 {
    ((a.0 - b.0) * (a.0 - b.0) + (a.1 - b.1) * (a.1 - b.1)).sqrt()
}

fn toward(from: Point, to: Point, step: f64) -> Point {
    let length = distance(from, to);
    if length <= step {
        return to;
    }
    (from.0 + (to.0 - from.0) * step / length, from.1 + (to.1 - from.1) * step / length)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_seed_fixes_a_trace_that_reaches_its_player_count() {
        for workload in Workload::ALL {
            let trace = workload.trace(100, 1);
            assert_eq!(trace, workload.trace(100, 1));
            assert_ne!(trace, workload.trace(100, 2));
            let peak = trace.iter().map(|frame| frame.players.iter().sum::<u32>()).max();
            assert_eq!(peak, Some(100), "{workload:?}");
        }
    }
}

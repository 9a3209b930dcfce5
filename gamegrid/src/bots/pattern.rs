//! Where bots are told to go. How they get there is up to the game's bot.

use std::{fmt, str::FromStr, time::Duration};

use gamegrid_world::{Pos, Rect};

use super::random::Random;

/// How bots spread over the world.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Pattern {
    /// Evenly, each bot on its own.
    #[default]
    Roam,
    /// In five crowds, each bot in the one that was nearest.
    Crowd,
    /// As one crowd that crosses the world and comes back.
    March,
}

impl Pattern {
    const NAMES: [(Self, &str); 3] =
        [(Self::Roam, "roam"), (Self::Crowd, "crowd"), (Self::March, "march")];
}

impl FromStr for Pattern {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let found = Self::NAMES.into_iter().find(|(_, known)| *known == name);
        let unknown = || format!("{name:?} is no pattern: choose roam, crowd or march");
        found.map(|(pattern, _)| pattern).ok_or_else(unknown)
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(Self::NAMES[*self as usize].1)
    }
}

/// The size of the world. Clients do not learn of cells, but a view is usually two in radius.
#[derive(Clone, Copy, Debug)]
pub(super) struct Ground {
    pub width: i32,
    pub height: i32,
    pub view_radius: i32,
}

/// One bot's way through a pattern.
pub(super) struct Route {
    pattern: Pattern,
    random: Random,
    /// The centre of its crowd, or its place in the march relative to the centre.
    anchor: Option<Pos>,
    waypoint: Pos,
    turns_left: u32,
}

/// The march as a whole. It never gets far ahead of the crowd, so it suits a slow game too.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct March {
    /// Where the centre of the crowd is heading, once that is known.
    target: Option<Pos>,
    returning: bool,
}

/// In hundredths of the world. Each has a row and a column to itself, so that a straight cut can
/// pass between any two, and about a fifth of the world is nearest to each.
const SPOTS: [(i32, i32); 5] = [(12, 31), (31, 88), (50, 50), (69, 12), (88, 69)];
/// A waypoint that is not reached in this many turns may be in a wall, and is given up.
const WAYPOINT_TURNS: u32 = 100;
/// How long a marching bot keeps its offset from its place.
const SWAY_TURNS: i32 = 20;
/// The march takes this long, at least, to move by its own radius.
const MARCH_RADIUS_MS: i64 = 12_000;

impl Route {
    pub fn new(pattern: Pattern, seed: u64) -> Self {
        let random = Random::new(seed);
        Self { pattern, random, anchor: None, waypoint: Pos::default(), turns_left: 0 }
    }

    /// Where the bot at `pos` should head in this turn.
    pub fn goal(&mut self, pos: Pos, ground: Ground, march: March) -> Pos {
        let goal = match self.pattern {
            Pattern::Roam => self.wander(pos, ground, pos, ground.shorter_side() / 4),
            Pattern::Crowd => {
                let spot = *self.anchor.get_or_insert_with(|| ground.nearest_spot(pos));
                self.wander(pos, ground, spot, ground.spot_radius())
            }
            Pattern::March => {
                let (random, radius) = (&mut self.random, ground.march_radius());
                let place = *self.anchor.get_or_insert_with(|| random.around(radius));
                if self.turns_left == 0 {
                    let Pos { x, y, .. } = random.around(radius / 5);
                    self.waypoint = place.offset(x, y);
                    self.turns_left = random.within(1..SWAY_TURNS) as u32;
                }
                self.turns_left -= 1;
                march.target.map_or(pos, |target| target.offset(self.waypoint.x, self.waypoint.y))
            }
        };
        ground.bounds().clamp(goal).on_layer(pos.layer)
    }

    fn wander(&mut self, pos: Pos, ground: Ground, centre: Pos, radius: i32) -> Pos {
        let arrived = self.waypoint.on_layer(pos.layer).within(radius as u32 / 6, pos);
        if arrived || self.turns_left == 0 {
            let Pos { x, y, .. } = self.random.around(radius);
            // Reflecting at the edges keeps the density even. Clamping would line them with bots.
            let reflect = |at: i32, side: i32| side - (side - at.abs()).abs();
            let (x, y) = (centre.x + x, centre.y + y);
            self.waypoint = Pos::new(reflect(x, ground.width), reflect(y, ground.height));
            self.turns_left = WAYPOINT_TURNS;
        }
        self.turns_left -= 1;
        self.waypoint
    }
}

impl March {
    /// Moves the target on by `elapsed`. `centre` is the mean position of the bots.
    pub fn lead(&mut self, centre: Pos, ground: Ground, elapsed: Duration) {
        let radius = ground.march_radius();
        let lead = radius / 4;
        if centre.x + radius + lead >= ground.width {
            self.returning = true;
        } else if centre.x <= radius + lead {
            self.returning = false;
        }
        let stride =
            (i64::from(radius) * elapsed.as_millis() as i64 / MARCH_RADIUS_MS).max(1) as i32;
        let x = self.target.unwrap_or(centre).x + if self.returning { -stride } else { stride };
        self.target = Some(Pos::new(x.clamp(centre.x - lead, centre.x + lead), ground.height / 2));
    }
}

impl Ground {
    fn bounds(self) -> Rect {
        Rect { x0: 0, y0: 0, x1: self.width, y1: self.height }
    }

    fn shorter_side(self) -> i32 {
        self.width.min(self.height)
    }

    fn spot_radius(self) -> i32 {
        (self.view_radius * 5 / 4).min(self.shorter_side() / 12)
    }

    /// Wide enough for several zones.
    fn march_radius(self) -> i32 {
        (self.view_radius * 5 / 2).min(self.shorter_side() / 6)
    }

    fn nearest_spot(self, pos: Pos) -> Pos {
        let share = |side: i32, part: i32| (i64::from(side) * i64::from(part) / 100) as i32;
        let spots = SPOTS.map(|(x, y)| Pos::new(share(self.width, x), share(self.height, y)));
        spots.into_iter().min_by_key(|spot| spot.distance_squared(pos)).unwrap_or(pos)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const GROUND: Ground = Ground { width: 32_768, height: 32_768, view_radius: 2_200 };

    /// Walks 500 bots from all over the world, and returns where they were after each turn.
    fn walk(pattern: Pattern, turns: usize) -> Vec<Vec<Pos>> {
        let mut random = Random::new(7);
        let start = |_| random.around(16_000).offset(16_384, 16_384);
        let mut places: Vec<_> = (0..500).map(start).collect();
        let mut routes: Vec<_> = (0..500).map(|seed| Route::new(pattern, seed)).collect();
        let mut march = March::default();
        let turn = |_| {
            march.lead(centre(&places), GROUND, Duration::from_millis(200));
            for (pos, route) in places.iter_mut().zip(&mut routes) {
                *pos = pos.toward(route.goal(*pos, GROUND, march), 190);
            }
            places.clone()
        };
        (0..turns).map(turn).collect()
    }

    fn centre(places: &[Pos]) -> Pos {
        let mean = |part: fn(&Pos) -> i32| places.iter().map(part).sum::<i32>() / 500;
        Pos::new(mean(|pos| pos.x), mean(|pos| pos.y))
    }

    #[test]
    fn roaming_bots_stay_spread_out() {
        let mut squares = [0; 16];
        for pos in walk(Pattern::Roam, 2_000).iter().skip(1_000).flatten() {
            squares[(pos.y / 8_192 * 4 + pos.x / 8_192) as usize] += 1;
        }
        let even = 500 * 1_000 / 16;
        assert!(squares.iter().all(|&n| n > even / 2 && n < even * 3 / 2), "{squares:?}");
    }

    #[test]
    fn crowds_form_at_five_spots_of_like_size() {
        let mut crowds = std::collections::BTreeMap::new();
        for &pos in &walk(Pattern::Crowd, 75)[74] {
            let spot = GROUND.nearest_spot(pos);
            assert!(Rect::around(spot, GROUND.spot_radius() as u32).contains(pos));
            *crowds.entry(spot.x).or_insert(0) += 1;
        }
        assert_eq!(crowds.len(), 5);
        assert!(crowds.values().all(|size| (75..150).contains(size)), "{crowds:?}");
    }

    #[test]
    fn the_march_crosses_the_world_and_returns_as_one_crowd() {
        let turns = walk(Pattern::March, 1_000).split_off(200);
        for places in &turns {
            let crowd = Rect::around(centre(places), 8 * 1_024);
            assert!(places.iter().all(|&pos| crowd.contains(pos)));
        }
        let ends = turns.iter().map(|places| centre(places).x / 8_192);
        let mut ends: Vec<_> = ends.filter(|quarter| [0, 3].contains(quarter)).collect();
        ends.dedup();
        assert!(ends.len() >= 3, "{ends:?}");
    }

    #[test]
    fn a_pattern_reads_back_from_its_name() {
        for (pattern, _) in Pattern::NAMES {
            assert_eq!(pattern.to_string().parse(), Ok(pattern));
        }
        assert!("swarm".parse::<Pattern>().unwrap_err().contains("roam, crowd or march"));
    }
}

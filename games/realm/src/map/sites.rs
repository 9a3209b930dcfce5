//! Where things stand: where the map's objects say, or else spread over its largest open region.

use gamegrid::Pos;

use super::{Grid, Tile, Warnings, centre_of};

/// What an object of the map stands for, by its class or else its name, in any letter case.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Site {
    /// Players begin and revive here.
    Start,
    Shop,
    /// Each leads to the next, and the last to the first.
    Portal,
    Dungeon,
    /// It has one horse.
    Stable,
    Spawner,
    Boss,
    /// A ferry goes between the first and the second, another between the next two, and so on.
    Dock,
}

impl Site {
    pub const ALL: [Self; 8] = [
        Self::Start,
        Self::Shop,
        Self::Portal,
        Self::Dungeon,
        Self::Stable,
        Self::Spawner,
        Self::Boss,
        Self::Dock,
    ];

    pub fn name(self) -> &'static str {
        ["start", "shop", "portal", "dungeon", "stable", "spawner", "boss", "dock"][self as usize]
    }

    pub(crate) fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|site| site.name().eq_ignore_ascii_case(name))
    }
}

pub(super) fn place(
    grid: &Grid,
    marks: &[(Site, Tile)],
    warnings: &mut Warnings,
) -> Result<[Vec<Pos>; 8], String> {
    if marks.len() > MAX_MARKS {
        let count = marks.len();
        return Err(format!("it is too large: it has {count} sites, and the limit is {MAX_MARKS}"));
    }
    let region = largest_region(grid);
    let Some(&first) = region.first() else {
        return Err("it blocks every tile: clear some".into());
    };
    let stride = region.len().div_ceil(MAX_CANDIDATES);
    let candidates: Vec<_> = region.into_iter().step_by(stride).collect();
    let nearest = |(x, y): Tile, taken: &[Tile]| {
        let away = |tile: &&Tile| Pos::new(x, y).distance_squared(Pos::new(tile.0, tile.1));
        let mut best = &first;
        for tile in &candidates {
            if (away(&tile) < away(&best) && !taken.contains(tile)) || taken.contains(best) {
                best = tile;
            }
        }
        *best
    };

    let mut placed: [Vec<Tile>; 8] = Default::default();
    for &(site, tile) in marks {
        let open = if grid.is_open(tile) { tile } else { nearest(tile, &[]) };
        if open != tile {
            let name = site.name();
            warnings.insert(format!(
                "the {name} at {tile:?} is in a wall or off the map, and moves to {open:?}"
            ));
        }
        placed[site as usize].push(open);
    }
    for site in Site::ALL {
        let least = if site == Site::Portal { 2 } else { 1 };
        if placed[site as usize].len() < least {
            for wish in wishes(site, grid, &placed[Site::Start as usize]) {
                let near = |tile: &Tile| tile.0.abs_diff(wish.0) + tile.1.abs_diff(wish.1) < 16;
                let taken: Vec<_> = placed.iter().flatten().copied().filter(near).collect();
                placed[site as usize].push(nearest(wish, &taken));
            }
        }
    }
    Ok(placed.map(|tiles| tiles.into_iter().map(centre_of).collect()))
}

const MAX_MARKS: usize = 10_000;
/// A larger region is sampled.
const MAX_CANDIDATES: usize = 1 << 16;
const TILES_PER_TOWN: i32 = 36;
const MAX_TOWNS_PER_SIDE: i32 = 4;

/// Where a kind of site would go on an empty map: a town around each start.
fn wishes(site: Site, grid: &Grid, starts: &[Tile]) -> Vec<Tile> {
    let along = |tiles: i32| {
        let towns = (tiles / TILES_PER_TOWN).clamp(1, MAX_TOWNS_PER_SIDE);
        (0..towns).map(move |index| tiles * (2 * index + 1) / (2 * towns))
    };
    let around = |offsets: &'static [Tile]| {
        let towns = starts.iter().take(MAX_TOWNS_PER_SIDE.pow(2) as usize);
        towns.flat_map(move |(x, y)| offsets.iter().map(move |(dx, dy)| (x + dx, y + dy)))
    };
    let lair = (grid.width - 4, grid.height - 4);
    match site {
        Site::Start => {
            along(grid.height).flat_map(|y| along(grid.width).map(move |x| (x, y))).collect()
        }
        Site::Shop => around(&[(-3, -3)]).collect(),
        Site::Portal => around(&[(3, -3)]).chain([(lair.0 - 8, lair.1)]).collect(),
        Site::Dungeon => around(&[(3, 3)]).collect(),
        Site::Stable => around(&[(-3, 3)]).collect(),
        Site::Spawner => around(&[(10, -9), (-10, 9)]).collect(),
        Site::Boss => vec![lair],
        Site::Dock => Vec::new(),
    }
}

fn largest_region(grid: &Grid) -> Vec<Tile> {
    let mut seen = vec![false; (grid.width * grid.height) as usize];
    let mut is_new = |tile: Tile| {
        grid.is_open(tile)
            && !std::mem::replace(&mut seen[(tile.1 * grid.width + tile.0) as usize], true)
    };
    let mut largest = Vec::new();
    for start in (0..grid.height).flat_map(|y| (0..grid.width).map(move |x| (x, y))) {
        if !is_new(start) {
            continue;
        }
        let (mut region, mut next) = (vec![start], 0);
        while let Some(&(x, y)) = region.get(next) {
            let around = [(x + 1, y), (x, y + 1), (x - 1, y), (x, y - 1)];
            region.extend(around.into_iter().filter(|tile| is_new(*tile)));
            next += 1;
        }
        if region.len() > largest.len() {
            largest = region;
        }
    }
    largest
}

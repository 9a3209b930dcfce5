//! Walking around walls, for players and monsters.

use gamegrid::{Pos, Tick};
use pathfinding::prelude::astar;
use serde::{Deserialize, Serialize};

use crate::map::{Map, Tile, centre_of, tile_of};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Walker {
    /// The tiles ahead, the next one last.
    route: Vec<Tile>,
    goal: Tile,
    planned_at: Tick,
}

/// The most tiles that one search expands. It then settles for the one nearest to the goal.
const MAX_SEARCHED_TILES: u32 = 600;
/// The least time between two searches of one walker.
const PLAN_TICKS: Tick = 4;
const STRAIGHT_COST: u64 = 10;
const DIAGONAL_COST: u64 = 14;

impl Walker {
    /// The next position on the way, or `None` if it finds no way to get nearer.
    pub fn advance(&mut self, map: &Map, from: Pos, to: Pos, speed: u32, now: Tick) -> Option<Pos> {
        let (here, goal) = (tile_of(from), tile_of(to));
        if here == goal {
            self.stop();
            return Some(from.toward(to, speed)).filter(|next| *next != from);
        }
        if (self.route.is_empty() || self.goal != goal) && now >= self.planned_at + PLAN_TICKS {
            *self = Self { route: plan(map, from.layer, here, goal), goal, planned_at: now };
            self.route.last()?;
        }
        let Some(&ahead) = self.route.last() else { return Some(from) };
        let next = from.toward(centre_of(ahead), speed);
        if !map.is_open(next) {
            // The route is from before a change of the map.
            self.stop();
            return Some(from);
        }
        self.route.pop_if(|ahead| *ahead == tile_of(next));
        Some(next)
    }

    pub fn stop(&mut self) {
        self.route.clear();
    }
}

fn plan(map: &Map, layer: u32, start: Tile, goal: Tile) -> Vec<Tile> {
    let (mut route, nearest) = search(map, layer, start, goal);
    if route.last() != Some(&nearest) {
        route = search(map, layer, start, nearest).0;
    }
    route.into_iter().skip(1).rev().collect()
}

/// The way to where the search ended, and the tile nearest to the goal that it saw.
fn search(map: &Map, layer: u32, start: Tile, goal: Tile) -> (Vec<Tile>, Tile) {
    let (mut searched, mut nearest) = (0, start);
    let done = |&tile: &Tile| {
        searched += 1;
        if distance(tile, goal) < distance(nearest, goal) {
            nearest = tile;
        }
        tile == goal || searched >= MAX_SEARCHED_TILES
    };
    let found = astar(&start, |&tile| moves(map, layer, tile), |&tile| distance(tile, goal), done);
    (found.map(|(route, _)| route).unwrap_or_default(), nearest)
}

/// No move cuts a corner, so the straight line from anywhere in a tile to the next is free.
fn moves(map: &Map, layer: u32, (x, y): Tile) -> impl Iterator<Item = (Tile, u64)> + use<'_> {
    let open = move |tile| map.is_open(centre_of(tile).on_layer(layer));
    [(1, 0), (0, 1), (-1, 0), (0, -1), (1, 1), (-1, 1), (-1, -1), (1, -1)]
        .map(|(dx, dy)| (x + dx, y + dy))
        .into_iter()
        .filter(move |&to| open(to) && open((to.0, y)) && open((x, to.1)))
        .map(move |to| (to, distance((x, y), to)))
}

fn distance(a: Tile, b: Tile) -> u64 {
    let (dx, dy) = (u64::from(a.0.abs_diff(b.0)), u64::from(a.1.abs_diff(b.1)));
    DIAGONAL_COST * dx.min(dy) + STRAIGHT_COST * dx.abs_diff(dy)
}

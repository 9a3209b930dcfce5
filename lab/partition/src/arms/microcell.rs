//! What the microcell algorithms share: when to run, on how many servers, and which server is which.

use std::cmp::Reverse;

use super::Balancer;
use crate::grid::{self, Cell, Layout, THRESHOLD};

/// A request to assign every cell to one of `servers` servers.
pub struct Job<'a> {
    pub layout: &'a Layout,
    pub players: &'a [u32],
    pub servers: usize,
    /// The load that servers are sized for.
    pub fill: f64,
}

impl Job<'_> {
    /// What parting two cells that touch would cost. The constant keeps empty land in one piece.
    pub fn traffic(&self, a: Cell, b: Cell) -> u32 {
        1 + TRAFFIC_PER_PLAYER * (self.players[a] + self.players[b])
    }

    /// The present layout, with its servers numbered from the heaviest down.
    pub fn ranked_layout(&self) -> Layout {
        let loads = grid::loads(self.layout, self.players);
        let mut servers = grid::servers(self.layout);
        servers.sort_by_key(|&server| Reverse(loads[server]));
        let mut ranks = vec![0; loads.len()];
        servers.iter().enumerate().for_each(|(rank, &server)| ranks[server] = rank);
        self.layout.iter().map(|&server| ranks[server]).collect()
    }
}

pub const TRAFFIC_PER_PLAYER: u32 = 4;
const MAX_ATTEMPTS: usize = 8;

/// Runs an algorithm only when a server is over the threshold or one can be spared, and only
/// after the waits that our planner has.
pub struct Microcells<F> {
    algorithm: F,
    fill: f64,
    servers: usize,
    wanted: usize,
    /// How many more its last run would have used.
    surplus: usize,
    over_since_ms: Vec<Option<u64>>,
    spare_since_ms: Option<u64>,
}

impl<F: FnMut(&Job) -> Layout + 'static> Microcells<F> {
    pub fn boxed(fill: f64, algorithm: F) -> Box<dyn Balancer> {
        let over_since_ms = Vec::new();
        Box::new(Self {
            algorithm,
            fill,
            servers: 1,
            wanted: 1,
            surplus: 0,
            over_since_ms,
            spare_since_ms: None,
        })
    }
}

impl<F: FnMut(&Job) -> Layout> Balancer for Microcells<F> {
    fn decide(
        &mut self,
        now_ms: u64,
        layout: &Layout,
        players: &[u32],
        ready: usize,
    ) -> Option<Layout> {
        let settings = grid::settings();
        let loads = grid::loads(layout, players);
        self.wanted = ((f64::from(loads.iter().sum::<u32>()) / self.fill).ceil() as usize).max(1);
        let needed = self.wanted.min(ready);
        let has_lasted = |since_ms: &mut Option<u64>, holds: bool, wait_ms| {
            *since_ms = holds.then(|| since_ms.unwrap_or(now_ms));
            since_ms.is_some_and(|since_ms| now_ms - since_ms >= wait_ms)
        };
        let has_spare = needed < self.servers;
        let mut is_due = has_lasted(&mut self.spare_since_ms, has_spare, settings.merge_after_ms);
        self.over_since_ms.resize(loads.len(), None);
        for (since_ms, &load) in self.over_since_ms.iter_mut().zip(&loads) {
            is_due |= has_lasted(since_ms, load > THRESHOLD, settings.split_after_ms);
        }
        if !is_due {
            return None;
        }
        (self.servers, self.spare_since_ms) = (needed, None);
        self.over_since_ms.clear();
        // Clustering can need more servers than the load alone does. Short of them, it fills each more.
        self.surplus = 0;
        let mut fill = self.fill;
        for _ in 0..MAX_ATTEMPTS {
            let groups = (self.algorithm)(&Job { layout, players, servers: needed, fill });
            let used = grid::servers(&groups).len();
            self.surplus = self.surplus.max(used.saturating_sub(self.wanted));
            if used <= ready {
                return Some(keep_servers(layout, &groups, players));
            }
            fill *= 1.25;
        }
        None
    }

    fn servers_wanted(&self) -> usize {
        self.wanted + self.surplus
    }
}

/// Gives each group the server that already holds most of it, so that renaming moves nobody.
fn keep_servers(old: &Layout, groups: &Layout, players: &[u32]) -> Layout {
    let count = old.iter().chain(groups).max().map_or(0, |last| last + 1);
    let mut shared = vec![(0, 0); count * count];
    for (cell, &players) in players.iter().enumerate() {
        let pair = &mut shared[groups[cell] * count + old[cell]];
        *pair = (pair.0 + players, pair.1 + 1);
    }
    let mut pairs: Vec<usize> = (0..shared.len()).collect();
    pairs.sort_by_key(|&pair| Reverse(shared[pair]));
    let (mut server_of, mut is_taken) = (vec![None; count], vec![false; count]);
    for (group, server) in pairs.into_iter().map(|pair| (pair / count, pair % count)) {
        if server_of[group].is_none() && !is_taken[server] {
            (server_of[group], is_taken[server]) = (Some(server), true);
        }
    }
    groups.iter().map(|&group| server_of[group].expect("every pair was offered")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn renamed_groups_stay_on_their_servers() {
        let kept = keep_servers(&vec![0, 0, 1, 2], &vec![2, 1, 0, 0], &[1, 5, 2, 3]);
        assert_eq!(kept, [1, 0, 2, 2]);
    }
}

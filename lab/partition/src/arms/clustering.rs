//! Clustered microcells: join the clusters that exchange most traffic, while they fit a server.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::microcell::Job;
use crate::grid::{self, CELLS, Layout, THRESHOLD};

pub fn cluster(job: &Job) -> Layout {
    let alone = |cell: usize| Cluster {
        load: job.players[cell],
        cells: 1,
        parent: cell,
        links: grid::neighbors()[cell].iter().map(|&it| (it, job.traffic(cell, it))).collect(),
    };
    let mut clusters = Clusters { all: (0..CELLS).map(alone).collect(), sums: vec![0; CELLS] };
    clusters.join_neighbors(job.fill as u32);
    let servers = clusters.pack(job);
    (0..CELLS).map(|cell| servers[clusters.root(cell)]).collect()
}

struct Cluster {
    load: u32,
    cells: u32,
    parent: usize,
    /// Traffic to other clusters, which may since have been joined to others.
    links: Vec<(usize, u32)>,
}

struct Clusters {
    all: Vec<Cluster>,
    /// Scratch space, all zero between calls.
    sums: Vec<u32>,
}

impl Clusters {
    /// The smallest cluster chooses first. Letting the largest choose first does worse on messages,
    /// moves and overload.
    fn join_neighbors(&mut self, limit: u32) {
        let size = |cluster: &Cluster| 4 * cluster.load + cluster.cells;
        let mut queue: BinaryHeap<_> =
            (0..CELLS).map(|at| Reverse((size(&self.all[at]), at))).collect();
        while let Some(Reverse((queued_size, index))) = queue.pop() {
            if self.all[index].parent != index || size(&self.all[index]) != queued_size {
                continue;
            }
            self.tidy(index);
            let Cluster { load, cells, ref links, .. } = self.all[index];
            let fitting = links.iter().filter(|(other, _)| load + self.all[*other].load <= limit);
            if let Some(&(other, _)) = fitting.max_by_key(|(_, traffic)| traffic) {
                let links = std::mem::take(&mut self.all[index].links);
                self.all[index].parent = other;
                let joined = &mut self.all[other];
                (joined.load, joined.cells) = (joined.load + load, joined.cells + cells);
                joined.links.extend(links);
                queue.push(Reverse((size(joined), other)));
            }
        }
    }

    /// The server of each root. The heaviest get one each, and the rest join the server that they
    /// talk to most among those with room, or else open another.
    fn pack(&mut self, job: &Job) -> Layout {
        let mut roots: Vec<usize> = (0..CELLS).filter(|&at| self.all[at].parent == at).collect();
        roots.sort_by_key(|&root| Reverse(self.all[root].load));
        let limit = (job.fill as u32).midpoint(THRESHOLD);
        let (mut servers, mut loads) = (vec![usize::MAX; CELLS], Vec::<u32>::new());
        for root in roots {
            self.tidy(root);
            let Cluster { load, ref links, .. } = self.all[root];
            let traffic = |server| -> u32 {
                links.iter().filter(|link| servers[link.0] == server).map(|link| link.1).sum()
            };
            let roomy = (0..loads.len()).filter(|&server| loads[server] + load <= limit);
            let chosen = roomy.max_by_key(|&server| (traffic(server), Reverse(loads[server])));
            servers[root] = chosen.filter(|_| loads.len() >= job.servers).unwrap_or_else(|| {
                loads.push(0);
                loads.len() - 1
            });
            loads[servers[root]] += load;
        }
        servers
    }

    /// Leaves a cluster one link to each of its present neighbors.
    fn tidy(&mut self, index: usize) {
        let mut links = std::mem::take(&mut self.all[index].links);
        links.retain_mut(|(other, traffic)| {
            *other = self.root(*other);
            if *other == index {
                return false;
            }
            self.sums[*other] += *traffic;
            self.sums[*other] == *traffic
        });
        for (other, traffic) in &mut links {
            *traffic = std::mem::take(&mut self.sums[*other]);
        }
        self.all[index].links = links;
    }

    fn root(&self, mut index: usize) -> usize {
        while self.all[index].parent != index {
            index = self.all[index].parent;
        }
        index
    }
}

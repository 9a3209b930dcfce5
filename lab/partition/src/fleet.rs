//! The servers that an arm has asked for, which take time to start.

use std::collections::VecDeque;

pub struct Fleet {
    start_seconds: usize,
    ready: usize,
    /// When each of the others will be, in order.
    starting: VecDeque<usize>,
}

impl Fleet {
    pub fn new(ready: usize, start_seconds: usize) -> Self {
        Self { start_seconds, ready, starting: VecDeque::new() }
    }

    pub fn ready(&mut self, second: usize) -> usize {
        while self.starting.pop_front_if(|at| *at <= second).is_some() {
            self.ready += 1;
        }
        self.ready
    }

    /// With those that are idle or still starting.
    pub fn size(&self) -> usize {
        self.ready + self.starting.len()
    }

    /// The last to be asked for are the first to go, and they go at once.
    pub fn resize(&mut self, second: usize, wanted: usize) {
        self.ready = self.ready.min(wanted);
        self.starting.resize(wanted - self.ready, second + self.start_seconds);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_server_counts_from_when_it_is_asked_for_and_serves_later() {
        let mut fleet = Fleet::new(1, 20);
        fleet.resize(0, 2);
        fleet.resize(5, 4);
        fleet.resize(6, 3);
        assert_eq!((fleet.size(), [19, 20, 25].map(|second| fleet.ready(second))), (3, [1, 2, 3]));
    }
}

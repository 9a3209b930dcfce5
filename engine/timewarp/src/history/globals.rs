//! The globals of each tick from the committed one on.

use std::collections::VecDeque;

use gamegrid_world::{
    Tick,
    globals::{Globals, Revision},
};

#[derive(Default)]
pub struct GlobalsHistory {
    /// Those of the ticks before the first of `later`.
    oldest: Globals,
    /// Each holds from its tick on, in order.
    later: VecDeque<(Tick, Globals)>,
    /// Those of later ticks are a guess that nothing changes.
    pub final_through: Tick,
}

impl GlobalsHistory {
    pub fn new(oldest: Globals) -> Self {
        Self { oldest, ..Self::default() }
    }

    #[inline]
    pub fn at(&self, tick: Tick) -> &Globals {
        let begun = self.later.partition_point(|(from, _)| *from <= tick);
        begun.checked_sub(1).map_or(&self.oldest, |index| &self.later[index].1)
    }

    pub fn revise(&mut self, tick: Tick, revision: &Revision) {
        assert!(tick > self.final_through, "final globals are never revised");
        let mut globals = self.at(tick).clone();
        globals.revise(revision);
        self.later.push_back((tick, globals));
        self.final_through = tick;
    }

    pub fn forget_before(&mut self, tick: Tick) {
        while let Some((_, globals)) = self.later.pop_front_if(|(from, _)| *from <= tick) {
            self.oldest = globals;
        }
    }
}

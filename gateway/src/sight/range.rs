//! Finds the entities that come into a client's range.
//!
//! A *survey* of the client's cells lists the entities that are nearly in range. No other can walk
//! in until the client and the fastest entity have together covered that margin, so until then only
//! the listed ones are looked at, and the cells in which something has turned up. In the same way,
//! only those on the *rim* of a view can walk out of it.

use gamegrid_world::Pos;

use super::{
    Viewpoint,
    room::{Rank, rank},
    table::Table,
};
use crate::mirror::{grid::Level, travel::distance_at_most};

#[derive(Debug, Default)]
pub struct Range {
    /// Slots of entities that are not in view. Some may have vanished since.
    nearby: Vec<u32>,
    /// For each level: its last survey holds until the mirror's odometer passes this.
    holds_until: [Option<u64>; 2],
    centre: Pos,
}

/// The buffers of a survey.
#[derive(Debug, Default)]
pub struct Marks {
    /// Equal to `mark` for the entities that the client has listed.
    by_slot: Vec<u32>,
    mark: u32,
    members: Vec<u32>,
    ranks: Vec<Rank>,
}

/// About twice as many as the default budget lets enter in one update.
const MAX_OFFERED: usize = 128;

impl Range {
    /// Takes an entity that has left the view, or has not got into it.
    #[inline]
    pub fn keep_in_mind(&mut self, slot: u32) {
        self.nearby.push(slot);
    }

    /// For one that enters although it may be out of range.
    pub fn forget(&mut self, slot: u32) {
        self.nearby.retain(|each| *each != slot);
    }

    #[inline]
    pub fn touch(&self) -> u32 {
        self.nearby.first().copied().unwrap_or(0)
    }

    pub fn start_over(&mut self) {
        self.holds_until = [None; 2];
    }

    /// Follows the client, and says whether the last survey of the near level has run out.
    #[inline]
    pub fn advance(&mut self, from: Viewpoint<'_>) -> bool {
        let walked =
            distance_at_most(std::mem::replace(&mut self.centre, from.centre), from.centre);
        for until in &mut self.holds_until {
            let left = until.and_then(|until| until.checked_sub(walked.into()));
            *until = left.filter(|until| from.mirror.odometer.most() <= *until);
        }
        self.holds_until[0].is_none()
    }

    /// Lists anew what may have come near since the last call.
    #[inline]
    pub fn renew(&mut self, from: Viewpoint<'_>, in_view: &Table, marks: &mut Marks) {
        let mirror = from.mirror;
        for (index, &level) in mirror.grid.levels().iter().enumerate() {
            if self.holds_until[index].is_none() {
                self.holds_until[index] = Some(mirror.odometer.least + u64::from(level.margin));
                self.nearby.retain(|slot| mirror.glances[*slot as usize].is_far != level.is_far);
                self.survey(from, level, 0, in_view, marks);
            } else if mirror.grid.stirred_in >= from.since {
                self.survey(from, level, from.since, in_view, marks);
            }
        }
    }

    /// In a crowd, the rank from which on entities need not be offered, as no update has bytes for
    /// so many. Those that the client may not be allowed to see do not count.
    #[inline]
    pub fn cut(&self, from: Viewpoint<'_>, marks: &mut Marks) -> Option<Rank> {
        if self.nearby.len() <= 2 * MAX_OFFERED {
            return None;
        }
        let glances = self.nearby.iter().map(|slot| &from.mirror.glances[*slot as usize]);
        let sure = glances.filter(|it| it.is_in_range(from.centre, 0) && !it.is_conditional);
        marks.ranks.clear();
        marks.ranks.extend(sure.map(|it| rank(it, it.distance_squared(from.centre), false)));
        (marks.ranks.len() > MAX_OFFERED).then(|| *marks.ranks.select_nth_unstable(MAX_OFFERED).1)
    }

    /// Offers `take` each entity that is in range, and forgets those that it takes.
    #[inline]
    pub fn offer(&mut self, from: Viewpoint<'_>, mut take: impl FnMut(u32) -> bool) {
        self.nearby.retain(|&slot| {
            let is_in_range = from.mirror.glances[slot as usize].is_in_range(from.centre, 0);
            !(is_in_range && slot != from.own_slot && take(slot))
        });
    }

    /// Adds to `nearby` from the cells that were stirred in the round `since` or later.
    fn survey(
        &mut self,
        from: Viewpoint<'_>,
        level: Level,
        since: u64,
        in_view: &Table,
        marks: &mut Marks,
    ) {
        let (mirror, squares) = (from.mirror, from.mirror.grid.watched(from.cells, level.is_far));
        marks.members.clear();
        for square in squares.filter(|square| square.stirred_in >= since) {
            marks.members.extend_from_slice(&square.members);
        }
        if marks.members.is_empty() {
            return;
        }
        marks.start(mirror.glances.len());
        for slot in in_view.iter().map(|(_, slot)| slot).chain(self.nearby.iter().copied()) {
            marks.by_slot[slot as usize] = marks.mark;
        }
        marks.by_slot[from.own_slot as usize] = marks.mark;
        let Marks { by_slot, mark, members, .. } = marks;
        keep_if(members, |slot| by_slot[slot] != *mark);
        keep_if(members, |slot| mirror.glances[slot].is_in_range(from.centre, level.margin));
        self.nearby.extend_from_slice(members);
    }
}

impl Marks {
    fn start(&mut self, slots: usize) {
        self.mark = self.mark.checked_add(1).unwrap_or_else(|| {
            self.by_slot.clear();
            1
        });
        self.by_slot.resize(slots, 0);
    }
}

/// `Vec::retain` without its branch, which would be hard to guess.
#[inline]
fn keep_if(slots: &mut Vec<u32>, keeps: impl Fn(usize) -> bool) {
    let mut count = 0;
    for index in 0..slots.len() {
        let slot = slots[index];
        slots[count] = slot;
        count += usize::from(keeps(slot as usize));
    }
    slots.truncate(count);
}

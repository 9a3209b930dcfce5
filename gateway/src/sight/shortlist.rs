//! Keeps the work for a crowded view in proportion to the bytes that its update can hold.
//!
//! A gateway that is late puts more off, so work for each entity that is put off would keep it late.
//! Here the choice is made from the glances alone, and only the chosen cost more.

use super::{
    Viewpoint,
    budget::{Budget, NEAREST, patience},
    table::{OWN_HANDLE, Table},
};

/// Its buffer is for all clients.
#[derive(Debug, Default)]
pub struct Shortlist {
    candidates: Vec<Candidate>,
}

#[derive(Clone, Copy, Debug)]
struct Candidate {
    distance_squared: u64,
    patience: u32,
    /// In `listed`.
    index: u16,
    is_behind: bool,
}

/// What became of a list.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cut {
    pub passed_over: usize,
    /// The budget could not carry all that changed even as nudges.
    pub is_saturated: bool,
}

impl Shortlist {
    /// Takes the changes out of `listed` that the budget has no room for.
    #[inline(never)]
    pub fn cut(
        &mut self,
        from: Viewpoint<'_>,
        budget: &Budget,
        table: &mut Table,
        listed: &mut Vec<u16>,
    ) -> Cut {
        let nudges = self.gather(from, table, listed);
        let candidates = &mut self.candidates;
        // Put off, a nudge would take a record of three times its size. So they go first for as long
        // as they all fit, however many other entities are behind.
        let is_saturated = !budget.covers_nudges(nudges);
        candidates.retain(|it| it.is_behind || is_saturated);
        let room = budget.records_beside(if is_saturated { 0 } else { nudges });
        if candidates.len() <= NEAREST + room {
            return Cut { passed_over: 0, is_saturated };
        }
        candidates.select_nth_unstable_by_key(NEAREST, |it| it.distance_squared);
        let others = &mut candidates[NEAREST..];
        others.select_nth_unstable_by_key(room, |it| !it.patience);
        for passed in &others[room..] {
            table.pass_over(std::mem::replace(&mut listed[usize::from(passed.index)], OWN_HANDLE));
        }
        listed.retain(|handle| *handle != OWN_HANDLE);
        Cut { passed_over: others.len() - room, is_saturated }
    }

    /// What may leave the view, or differs from client to client, always stays listed. Returns how
    /// many of the others have just changed.
    fn gather(&mut self, from: Viewpoint<'_>, table: &mut Table, listed: &[u16]) -> usize {
        self.candidates.clear();
        let mut changed = 0;
        for (index, &handle) in (0..).zip(listed) {
            let (slot, is_behind) = (table.slot(handle), table.is_behind(handle));
            let glance = &from.mirror.glances[slot as usize];
            let has_changed = from.mirror.changed_in[slot as usize] >= from.since;
            let has_news = is_behind || has_changed;
            if has_news && !glance.is_conditional && glance.stays_in_view(from.centre) {
                changed += usize::from(has_changed);
                table.set_on_rim(handle, from.is_on_rim(slot));
                let distance_squared = glance.distance_squared(from.centre);
                let patience = table.times_passed_over(handle).map_or(u32::MAX, |times| {
                    let radius = from.mirror.rules.view_radius;
                    patience(times, distance_squared, glance.priority, radius) as u32
                });
                self.candidates.push(Candidate { distance_squared, patience, index, is_behind });
            }
        }
        changed
    }
}

//! Finds the entities that come into a client's range.
//!
//! A *survey* of the client's cells lists the entities that are just out of range. No other can
//! walk in until the client and the fastest entity have together covered that margin, so until
//! then only the listed ones are looked at, and the cells in which something has turned up.

use gamegrid_world::Pos;

use super::{Eye, MAX_IN_VIEW};
use crate::mirror::travel::distance_at_most;

#[derive(Debug, Default)]
pub struct Range {
    /// Slots of entities that are not watched. Some may have vanished since.
    nearby: Vec<u32>,
    /// The last survey holds until the mirror's odometer passes this.
    holds_until: Option<u64>,
    centre: Pos,
    radius: u32,
}

/// The buffers of a survey.
#[derive(Debug, Default)]
pub struct Marks {
    /// Equal to `mark` for the entities that the client has listed.
    by_slot: Vec<u64>,
    mark: u64,
    members: Vec<u32>,
}

impl Range {
    /// Takes an entity that is no longer watched.
    pub fn keep_in_mind(&mut self, slot: u32) {
        self.nearby.push(slot);
    }

    #[inline]
    pub fn touch(&self) -> u32 {
        self.nearby.first().copied().unwrap_or(0)
    }

    pub fn start_over(&mut self) {
        self.holds_until = None;
    }

    /// Lists in `entering` the entities within `radius` that are not among `watched`, as many as
    /// the view has room for.
    #[inline]
    pub fn find(
        &mut self,
        eye: Eye<'_>,
        radius: u32,
        watched: impl ExactSizeIterator<Item = u32>,
        (marks, entering): (&mut Marks, &mut Vec<u32>),
    ) {
        let (mirror, room) = (eye.mirror, MAX_IN_VIEW.saturating_sub(watched.len()));
        let walked = distance_at_most(std::mem::replace(&mut self.centre, eye.centre), eye.centre);
        let same_radius = std::mem::replace(&mut self.radius, radius) == radius;
        self.holds_until = (self.holds_until.and_then(|until| until.checked_sub(walked.into())))
            .filter(|until| same_radius && mirror.odometer.most() <= *until);
        if self.holds_until.is_none() {
            self.nearby.clear();
            self.holds_until = Some(mirror.odometer.least + u64::from(mirror.interest_margin()));
            self.survey(eye, 0, watched, marks);
        } else if mirror.grid.stirred_in >= eye.since {
            self.survey(eye, eye.since, watched, marks);
        }
        entering.clear();
        self.nearby.retain(|slot| {
            let glance = &mirror.glances[*slot as usize];
            let enters = glance.is_within(radius, eye.centre) && entering.len() < room;
            if enters {
                entering.push(*slot);
            }
            !enters
        });
        if self.nearby.len() > MAX_IN_VIEW {
            (self.nearby, self.holds_until) = (Vec::new(), None);
        }
    }

    /// Adds to `nearby` from the cells that were stirred in the round `since` or later.
    fn survey(
        &mut self,
        eye: Eye<'_>,
        since: u64,
        watched: impl Iterator<Item = u32>,
        marks: &mut Marks,
    ) {
        let (mirror, reach) = (eye.mirror, self.radius + eye.mirror.interest_margin());
        marks.members.clear();
        for square in mirror.grid.watched(eye.cells).filter(|it| it.stirred_in >= since) {
            marks.members.extend_from_slice(&square.members);
        }
        if marks.members.is_empty() {
            return;
        }
        marks.by_slot.resize(mirror.glances.len(), 0);
        marks.mark += 1;
        for slot in watched.chain(self.nearby.iter().copied()) {
            marks.by_slot[slot as usize] = marks.mark;
        }
        // No branch depends on an entity, as it would be hard to guess.
        let (members, mut count) = (&mut marks.members[..], 0);
        for index in 0..members.len() {
            let slot = members[index] as usize;
            let near = mirror.glances[slot].is_within(reach, eye.centre);
            members[count] = slot as u32;
            count += usize::from(near & (marks.by_slot[slot] != marks.mark));
        }
        self.nearby.extend_from_slice(&members[..count]);
    }
}

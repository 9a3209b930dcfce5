//! Chooses who is in a view that cannot hold all that its client may see.

use crate::mirror::Glance;

/// Besides the player's own entity.
pub const MAX_OTHERS: usize = 4_095;
/// A full view is reviewed once in so many updates, as that goes through all of it.
const REVIEW_UPDATES: u32 = 8;

/// The lower goes first: by priority, and then by the square of the distance.
pub type Rank = u64;

#[derive(Debug, Default)]
pub struct Room {
    /// The first rank that the last review had no room for.
    cut: Option<Rank>,
    reviewed_in: u32,
}

impl Room {
    /// Drops the cut if it is time for a review, so that all in range are considered again.
    #[inline]
    pub fn start(&mut self, updates: u32) {
        self.cut.take_if(|_| updates.wrapping_sub(self.reviewed_in) >= REVIEW_UPDATES);
    }

    /// Whether nothing can enter before the next review, with so many in view.
    #[inline]
    pub fn is_closed(&self, in_view: usize) -> bool {
        self.cut.is_some() && in_view >= MAX_OTHERS
    }

    pub fn is_reviewed(&self) -> bool {
        self.cut.is_some()
    }

    #[inline]
    pub fn admits(&self, rank: Rank) -> bool {
        self.cut.is_none_or(|cut| rank < cut)
    }

    /// Puts those of more than [`MAX_OTHERS`] first that there is room for.
    pub fn review<T>(&mut self, updates: u32, ranked: &mut [(Rank, T)]) {
        let (_, (cut, _), _) = ranked.select_nth_unstable_by_key(MAX_OTHERS, |(rank, _)| *rank);
        (self.cut, self.reviewed_in) = (Some(*cut), updates);
    }
}

/// One that is in view counts as 5% nearer, so that two at the edge do not take turns.
#[inline]
pub fn rank(glance: &Glance, distance_squared: u64, is_in_view: bool) -> Rank {
    let bonus = if is_in_view { distance_squared / 10 } else { 0 };
    u64::from(!glance.priority) << 56 | (distance_squared - bonus).min((1 << 56) - 1)
}

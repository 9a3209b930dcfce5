//! A player on the ferry: boarding, walking on deck, and going ashore.

use gamegrid::{Angle, Neighbor, Offset, Pos};

use super::Player;
use crate::{Ctx, Ferry, Public, Realm, map::Map};

const UNDER_WAY: &str = "The ferry is under way.";

impl Player {
    pub(super) fn board(&mut self, ferry: Neighbor<'_, Realm>, is_docked: bool, cx: &mut Ctx<'_>) {
        if is_docked {
            cx.attach(ferry.id, Ferry::on_deck(ferry.offset_of(cx.pos())));
        } else {
            self.tell(UNDER_WAY, cx);
        }
    }

    /// Walks to `spot`, or else toward the shore. Returns false if the player is or steps ashore.
    pub(super) fn walks_on_deck(
        &mut self,
        map: &Map,
        spot: Option<Offset>,
        speed: u32,
        cx: &mut Ctx<'_>,
    ) -> bool {
        let Some(aboard) = cx.attachment() else { return false };
        let is_docked = cx
            .get(aboard.carrier)
            .is_some_and(|it| *it.public == Public::Ferry { is_docked: true });
        if spot.is_none() && is_docked && map.is_open(cx.pos()) {
            cx.detach();
            cx.turn_to(Angle::ZERO);
            return false;
        }
        // The dock lies under the middle of the deck.
        match spot.or(is_docked.then(Offset::default)).filter(|goal| *goal != aboard.offset) {
            Some(goal) => drop(cx.attach(aboard.carrier, aboard.offset.toward(goal, speed))),
            None => self.errand = None,
        }
        if spot.is_none() && !is_docked {
            self.tell(UNDER_WAY, cx);
        }
        true
    }
}

/// The offset of `place`, if it is on the deck that the player stands on.
pub(super) fn spot(place: Pos, cx: &Ctx<'_>) -> Option<Offset> {
    let offset = cx.get(cx.attachment()?.carrier)?.offset_of(place);
    (Ferry::on_deck(offset) == offset).then_some(offset)
}

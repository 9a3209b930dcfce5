//! Whether another player could notice that an input was applied late.

use gamegrid_world::{EntityId, Game, Input, step::Model};

use crate::timeline::Timeline;

/// Judges by the world at the head. A mirror does not say whether it is a player, so it counts as one.
pub fn matters<G: Game>(
    model: &Model<G>,
    timeline: &Timeline<G>,
    player: EntityId,
    input: &Input,
) -> bool {
    let (history, head) = (&timeline.history, timeline.head());
    let Some(me) = history.find(player).and_then(|slot| history.owned(slot, head)) else {
        return false;
    };
    let Some(radius) = model.noticed_within(&me.state, input) else { return false };
    let mut noticed = false;
    history.around(me.pos, radius, head, |slot, _| {
        noticed = noticed
            || history
                .owned(slot, head)
                .is_none_or(|other| other.id != player && other.is_player());
    });
    noticed
}

//! Whether another player could notice that an input was applied late.

use gamegrid_world::{EntityId, Game, Input, entity::marks_player, step::Model};

use crate::timeline::Timeline;

/// Judges by the world at the head.
pub fn matters<G: Game>(
    model: &Model<G>,
    timeline: &Timeline<G>,
    player: EntityId,
    input: &Input,
) -> bool {
    let (history, head) = (timeline.history(), timeline.head());
    let Some(me) = history.find(player).and_then(|slot| history.owned(slot, head)) else {
        return false;
    };
    let radius = timeline.probe().watch(player, head, || model.noticed_within(&me.state, input));
    let Some(radius) = radius else { return false };
    let is_other_player = |slot| {
        let seen = history.at(slot, head).and_then(|version| version.outcome.body.seen());
        seen.is_some_and(|(.., hash)| marks_player(hash)) && history.id(slot) != player
    };
    let mut noticed = false;
    history.around(me.pos, radius, head, |slot, _| noticed = noticed || is_other_player(slot));
    noticed
}

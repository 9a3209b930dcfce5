//! Finds the first entity and field in which the store and the replay differ.

use gamegrid_world::{
    Tick,
    difference::{Difference, entity_json, message_json, of_values},
    entity::{MessageRecord, Snapshot},
};

use super::Mismatch;

pub(super) fn of_snapshots(tick: Tick, stored: &Snapshot, replayed: &Snapshot) -> Option<Mismatch> {
    let (entity, found) = match first_unequal(&stored.entities, &replayed.entities, |each| each.id)
    {
        Some(id) => {
            let find = |world: &Snapshot| -> Vec<_> {
                world.entities.iter().filter(|each| each.id == id).map(entity_json).collect()
            };
            match (&find(stored)[..], &find(replayed)[..]) {
                ([stored], [replayed]) => (id, of_values("", stored, replayed)),
                (stored, replayed) => (id, of_values("copies", &stored.len(), &replayed.len())),
            }
        }
        None => {
            let name = |message: &MessageRecord| (message.head.from, message.head.n);
            let (from, n) = first_unequal(&stored.messages, &replayed.messages, name)?;
            let find = |world: &Snapshot| -> Vec<_> {
                let named = world.messages.iter().filter(|each| name(each) == (from, n));
                named.map(message_json).collect()
            };
            (from, of_values("sent", &find(stored), &find(replayed)))
        }
    };
    let checkpoint = format!("the checkpoint of tick {tick}");
    Some(match found {
        Some(Difference { field, left: stored, right: replayed, .. }) => {
            let what = format!("{checkpoint} has {stored}, and the replay has {replayed}");
            Mismatch::new(tick, what).of(entity).at(field)
        }
        None => Mismatch::new(tick, format!("{checkpoint} has it in other bytes")).of(entity),
    })
}

/// The least name under which two lists, each sorted by name, differ.
pub(super) fn first_unequal<T: PartialEq, N: Ord>(
    left: &[T],
    right: &[T],
    name: impl Fn(&T) -> N,
) -> Option<N> {
    let equal = left.iter().zip(right).take_while(|(left, right)| left == right).count();
    [left.get(equal), right.get(equal)].into_iter().flatten().map(name).min()
}

//! Tells a game's author of a state that costs more than it must.

use gamegrid_world::{Game, digest, entity::Entity};

/// Copying and hashing so many plain values takes about as long as all else in a step.
const COSTLY_VALUES: usize = 300;

/// The advice for an entity that has just stepped, if there is any.
pub fn on_state<G: Game>(entity: &Entity<G>) -> Option<String> {
    let values = digest::measure(&entity.state).ok()?.read_values;
    let name =
        entity.keyed.as_ref().map_or_else(|| entity.id.to_string(), |it| format!("`{}`", it.key));
    (entity.wake == 0 && values >= COSTLY_VALUES).then(|| {
        format!(
            "the state of {name} has {values} plain values, which are copied and hashed in every \
             tick\nhelp: wrap the large fields that seldom change in `gamegrid::Shared`, as in \
             `bag: Shared<Vec<Item>>`; stored worlds need no migration for that"
        )
    })
}

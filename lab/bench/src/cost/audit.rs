//! Compares what clients decoded with what the world committed.

use std::collections::{BTreeMap, BTreeSet};

use gamegrid_bazaar::Bazaar;
use gamegrid_client::Session;
use gamegrid_plaza::Plaza;
use gamegrid_store::{Mode, open};
use gamegrid_world::{
    EntityId, Game, Pos, Reference, Rules, View, entity::Entity, step::Model, view,
};

use super::square::{Square, Workload};

/// One client's view after one update, with every track extrapolated to its tick.
pub struct Sighting {
    tick: u64,
    me: EntityId,
    seen: Vec<(EntityId, Pos)>,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Tally {
    /// Entities that a client saw, or should have.
    pub checked: u64,
    /// Those that were more than 1 cm off, missing, or too far away to be shown.
    pub wrong: u64,
}

/// A larger world is compared only at its checkpoints, which spares a second replay.
const MAX_REPLAYED_ENTITIES: usize = 10_000;
const TOLERANCE: u32 = 1;

/// An entity that clients can see, where it is, and from how far.
type Truth = (EntityId, Pos, u32);

pub fn audit(store: &str, square: Square, entities: usize, sightings: &[Sighting]) -> Tally {
    let Square { side_metres, npcs, sleepers, view_metres, landmark_metres, .. } = square;
    if let Workload::Bazaar(form) = square.game {
        let bazaar = Bazaar::new(side_metres, form);
        return replay(store, bazaar, bazaar.rules(), entities, sightings);
    }
    let plaza = Plaza::new(side_metres, npcs, sleepers).seen_from(view_metres, landmark_metres);
    replay(store, plaza, plaza.rules().expect("plaza has rules"), entities, sightings)
}

fn replay<G: Game>(
    store: &str,
    game: G,
    rules: Rules,
    entities: usize,
    sightings: &[Sighting],
) -> Tally {
    let store = open(store, Mode::ReadOnly).expect("the store opens");
    let span = store.replayable().expect("the world can be replayed");
    let world_at = |tick| store.world_at(tick).expect("the checkpoint can be read");
    let model = Model::new(game, rules).expect("the rules hold");
    let model = model.under(&store.secret().expect("it has one"));
    // No entity of these games changes whether it has parts, and writing a view takes long.
    let (mut view, mut has_parts) = (View::default(), BTreeMap::new());
    let mut truth = |entity: &Entity<G>| {
        let write =
            || model.view(&entity.state, &mut view).is_ok() && !view::encoded(&view).is_empty();
        let range = entity.visibility().range(model.rules());
        has_parts.entry(entity.id).or_insert_with(write).then_some((entity.id, entity.pos, range))
    };
    let mut reference = (entities <= MAX_REPLAYED_ENTITIES).then(|| {
        Reference::new(model.clone(), span.first, &world_at(span.first))
            .expect("the checkpoint is whole")
    });
    let last = sightings.iter().map(|sighting| sighting.tick).max().unwrap_or(0);
    let mut tally = Tally::default();
    for tick in span.first..=last.min(span.released) {
        let record = store.history(tick..=tick).expect("the journal can be read").remove(0);
        let mut now = sightings.iter().filter(|sighting| sighting.tick == tick).peekable();
        let committed: Vec<_> = if let Some(reference) = &mut reference {
            let journals = record.zones.iter().map(|zone| (zone.span.rect, &zone.journal));
            reference.step(&journals.collect::<Vec<_>>()).expect("the journal replays");
            reference.entities().filter_map(&mut truth).collect()
        } else if record.checkpointed && now.peek().is_some() {
            let read = |record| model.entity(record).expect("the checkpoint is whole");
            world_at(tick + 1).entities.iter().filter_map(|record| truth(&read(record))).collect()
        } else {
            continue;
        };
        now.for_each(|sighting| sighting.compare(&committed, &mut tally));
    }
    assert!(tally.checked > 0, "no client's view could be compared with a committed tick");
    tally
}

impl Sighting {
    pub fn of(session: &Session) -> Self {
        let id = |id: gamegrid_client::EntityId| EntityId::from_bytes(id.to_bytes());
        let seen = session.view().entities().map(|entity| {
            let position = entity.position();
            (id(entity.id()), Pos::new(position.x, position.y))
        });
        let me = id(session.entity_id().expect("an update follows the welcome"));
        Self { tick: session.view().tick(), me, seen: seen.collect() }
    }

    /// `committed` is in the order of its ids.
    fn compare(&self, committed: &[Truth], tally: &mut Tally) {
        let truth = |id| {
            let index = committed.binary_search_by_key(&id, |&(id, ..)| id).ok()?;
            Some(committed[index])
        };
        let (_, centre, _) = truth(self.me).expect("a witness is in the world");
        let is_right = |&&(id, shown): &&(EntityId, Pos)| {
            truth(id).is_some_and(|(_, pos, range)| {
                pos.within(TOLERANCE, shown) && pos.within(range + range / 20, centre)
            })
        };
        let in_range = committed.iter().filter(|(_, pos, range)| pos.within(*range, centre));
        let seen: BTreeSet<_> = self.seen.iter().map(|(id, _)| id).collect();
        let missing = in_range.filter(|(id, ..)| !seen.contains(id));
        let checked = (self.seen.len() + missing.count()) as u64;
        tally.checked += checked;
        tally.wrong += checked - self.seen.iter().filter(is_right).count() as u64;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wrong_a_missing_a_distant_and_an_invented_entity_each_count() {
        let at = |number, x| (EntityId::from_bytes([number; 16]), Pos::new(x, 0));
        let committed = [at(1, 0), at(2, 100), at(3, 5_000), at(4, 5_100), at(5, 5_300)];
        let committed = committed.map(|(id, pos)| (id, pos, 5_000));
        let wrong = |others: &[(EntityId, Pos)]| {
            let (seen, mut tally) = ([&[at(1, 0)], others].concat(), Tally::default());
            Sighting { tick: 1, me: at(1, 0).0, seen }.compare(&committed, &mut tally);
            tally.wrong
        };
        assert_eq!(wrong(&[at(2, 101), at(3, 5_000), at(4, 5_100)]), 0);
        assert_eq!(wrong(&[at(2, 102), at(3, 5_000)]), 1);
        assert_eq!(wrong(&[at(2, 100)]), 1);
        assert_eq!(wrong(&[at(2, 100), at(3, 5_000), at(5, 5_300), at(6, 0)]), 2);
    }
}

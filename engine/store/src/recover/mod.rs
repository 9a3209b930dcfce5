//! The way on for a world whose game no longer computes the past that is stored.
//!
//! The journal is replayed from the floor on `Reference`, and whatever comes of that is saved as a
//! stopped world. Outputs that were released have taken effect for good, so through the released
//! tick the replay's own are dropped, and it is held to the stored ones.

mod released;

use std::{ops::RangeInclusive, sync::Arc};

use gamegrid_contract::{
    append::{Checkpoint, Committed},
    control::{Build, Overview},
};
use gamegrid_world::{
    Game, Key, Pos, Reference, RulesExt, Sites, Tick,
    journal::{Mail, TickJournal},
    reference::{ReferenceError, TickResult},
    step::Model,
};
use serde::Serialize;

use self::released::Released;
use crate::{Error, ReadStore, RecoveryStore, TickRecord};

/// What [`recover`] did.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Recovered {
    /// The first released tick that the game computes differently, if there is one.
    pub first_difference: Option<Tick>,
    /// Outputs through this tick stand as they were.
    pub released: Tick,
    /// The world is saved at the start of this tick.
    pub saved_at: Tick,
    /// Posts and calls that were released, and that the new past does not make.
    pub outputs_only_in_old_past: u64,
    /// Those that only the new past makes through `released`. They are dropped.
    pub outputs_only_in_new_past: u64,
}

/// What replaces a world's ticks after the released one.
pub struct NewPast {
    /// The world that it was computed from.
    pub basis: Overview,
    pub build: Build,
    /// Letters that count as read, and that their entities have not read in the new past.
    pub unread: Vec<(Key, Vec<Mail>)>,
    /// Of the whole world, from the tick after the released one. There is at least one.
    pub committed: Vec<Committed>,
    pub checkpoint: Checkpoint,
    /// Where the checkpoint's keyed entities take the store to send their mail.
    pub addresses: Vec<(Key, Pos)>,
}

/// What an operator is told of a replay that differs.
pub fn divergence(tick: Tick) -> String {
    format!(
        "the replay of tick {tick} differs from the stored past, and nothing of it was written\n\
         help: run the build and assets that wrote the journal. If they are gone, or the game is \
         not deterministic, `recover --store …` takes this build's replay as the past"
    )
}

/// The first tick from the floor through the released one whose stored hash the game does not
/// reproduce. It only reads.
pub fn first_difference<G: Game>(
    store: &dyn ReadStore,
    model: &Arc<Model<G>>,
) -> Result<Option<Tick>, Error> {
    let Overview { floor, released, .. } = store.overview()?;
    if floor > released {
        return Ok(None);
    }
    let mut world = Reference::new(model.under(&store.secret()?), floor, &store.world_at(floor)?)?;
    for record in records(store, floor..=released) {
        let record = record?;
        if !record.replay(&mut world).is_ok_and(|result| agrees(&record, &result)) {
            return Ok(Some(record.tick));
        }
    }
    Ok(None)
}

/// Takes what the game now makes of the journal as the world's past, and leaves the world stopped.
pub fn recover<G: Game>(
    store: &dyn RecoveryStore,
    model: &Arc<Model<G>>,
    build: Build,
    unix_ms: u64,
) -> Result<Recovered, Error> {
    let (basis, model) = (store.overview()?, &model.under(&store.secret()?));
    if basis.zones.is_empty() {
        return Err(Error::refused(
            "the world is stopped and saved, so there is nothing to recover",
            "start it: a stopped world goes on from its checkpoint",
        ));
    }
    let (floor, released) = (basis.floor, basis.released);
    let begun = basis.zones.iter().filter(|row| row.sealed >= row.placement.span.born);
    let last = begun.map(|row| row.sealed).fold(released + 1, Tick::max);

    let mut world = Reference::new(model.clone(), floor, &store.world_at(floor)?)?;
    let (mut facts, mut first_difference) = (Released::default(), None);
    for record in records(store, floor..=released) {
        let mut record = record?;
        facts.note_mail(&record);
        if first_difference.is_some() {
            facts.offer_read_mail(&mut record, &world);
            follow_entities(&mut record, &world, model.rules().sites());
        }
        let keyed = world.entities().filter(|entity| entity.keyed.is_some());
        let before: Vec<_> = keyed.cloned().collect();
        let result = record.replay(&mut world)?;
        if !agrees(&record, &result) {
            first_difference.get_or_insert(record.tick);
        }
        facts.compare_effects(&record, &result.outputs);
        released::keep_departures(model, &mut world, &before, &record, &result.outputs)?;
    }

    let (unread, mut committed) = (facts.unread(&world), Vec::new());
    for record in records(store, released + 1..=last) {
        let mut record = record?;
        if first_difference.is_some() {
            follow_entities(&mut record, &world, model.rules().sites());
        }
        let TickResult { hash, mut outputs } = record.replay(&mut world)?;
        outputs.retain(|output| !facts.repeats(output));
        committed.push(Committed { tick: record.tick, hash, outputs });
    }

    let keyed = world.entities().filter_map(|entity| entity.keyed.as_deref());
    let addresses = keyed.map(|keyed| (keyed.key.clone(), keyed.address)).collect();
    let (saved_at, snapshot) = (world.tick(), world.snapshot());
    let checkpoint = Checkpoint {
        tick: saved_at,
        full: true,
        entities: snapshot.entities.into_iter().collect(),
        removed: Vec::new(),
        messages: snapshot.messages,
    };
    store.replace_past(
        &NewPast { basis, build, unread, committed, checkpoint, addresses },
        unix_ms,
    )?;
    let (outputs_only_in_old_past, outputs_only_in_new_past) = facts.unmatched();
    Ok(Recovered {
        first_difference,
        released,
        saved_at,
        outputs_only_in_old_past,
        outputs_only_in_new_past,
    })
}

fn records(
    store: &dyn ReadStore,
    ticks: RangeInclusive<Tick>,
) -> impl Iterator<Item = Result<TickRecord, Error>> {
    ticks.map(|tick| Ok(store.history(tick..=tick)?.remove(0)))
}

pub(crate) fn agrees(record: &TickRecord, result: &TickResult) -> bool {
    let stored = record.zones.iter().filter_map(|zone| zone.committed.as_ref());
    stored.map(|committed| committed.hash).fold(0, u64::wrapping_add) == result.hash
}

/// Moves each offer to the zone that holds its entity in the new past, where it would not miss.
fn follow_entities<G: Game>(record: &mut TickRecord, world: &Reference<G>, sites: Sites) {
    let take = |journal: &mut TickJournal| std::mem::take(&mut journal.offers);
    let offers: Vec<_> = record.zones.iter_mut().flat_map(|zone| take(&mut zone.journal)).collect();
    for offer in offers {
        let Some(entity) = world.entity(offer.to) else { continue };
        if let Some(zone) =
            record.zones.iter_mut().find(|it| it.span.rect.contains(sites.of(entity.pos)))
        {
            zone.journal.offers.push(offer);
        }
    }
}

impl From<ReferenceError> for Error {
    fn from(error: ReferenceError) -> Self {
        Self::refused(error.to_string(), "use a build that can read this world's states")
    }
}

//! A world that is restored to an earlier tick passes `verify`, holds every coin, and has its
//! entities as the original's past has them.

use std::{ops::ControlFlow, sync::Arc};

use gamegrid_store::{
    Error, MemoryStore, ReadStore,
    past::{Debugger, Past, Query, Restoration},
    verify::verify,
};
use gamegrid_world::{Reference, Tick};

use super::coins;
use crate::{chaos::Chaos, cluster::Cluster, random::Random};

const RESTORES: usize = 2;

/// The world may be running.
pub fn restore_some_ticks(cluster: &mut Cluster<Chaos>) -> Result<(), String> {
    let past = Debugger::new(cluster.store.clone(), cluster.worlds_model().clone());
    let kept = past.kept().map_err(|error| error.to_string())?;
    // Its own randomness leaves the rest of the run as it is.
    let mut random = Random::new(kept.last);
    // The world's build does not replay the ticks of another version.
    let is_updated = !Arc::ptr_eq(cluster.worlds_model(), &cluster.model);
    let first = if is_updated { kept.first.max(kept.started) } else { kept.first };
    for _ in (0..RESTORES).filter(|_| first <= kept.last) {
        // By then the nests are created, with all of the coins.
        let tick = random.range(first.max(kept.last / 2)..kept.last + 1);
        let checked =
            restore(cluster, &past, first, tick).unwrap_or_else(|error| Err(error.to_string()));
        checked.map_err(|what| format!("restored to tick {tick}: {what}"))?;
    }
    Ok(())
}

fn restore(
    cluster: &mut Cluster<Chaos>,
    past: &Debugger<Chaos>,
    first: Tick,
    tick: Tick,
) -> Result<Result<(), String>, Error> {
    let (restored, model) = (Arc::new(MemoryStore::new()), cluster.model_under_secret());
    let restoration = Restoration::prepare(&*cluster.store, &model, &cluster.worlds_build(), tick)?;
    restoration.write(&*restored, 0, &mut |_| {})?;
    let verdict = verify(&*restored, model.clone(), &mut |_, _| {})?;
    if !verdict.ok {
        return Ok(Err(format!("verify failed: {:?}", verdict.first_mismatch)));
    }
    let mut entities = Vec::new();
    Debugger::new(restored.clone(), model.clone()).export("", None, &mut |entity| {
        entities.push(entity);
        ControlFlow::Continue(())
    })?;
    let is_outside = entities.iter().map(|entity| entity.status != "live");
    cluster.tally.add("states restored from the store", is_outside.filter(|it| *it).count() as u64);
    cluster.tally.add("letters restored", verdict.audited.mail);
    if let Some(entity) = entities.iter().min_by_key(|entity| (entity.status == "live", &entity.id))
    {
        let inspected = past.inspect(&entity.id, Some(tick))?;
        if inspected != *entity {
            return Ok(Err(format!("it has {entity:?}, and `inspect` has {inspected:?}")));
        }
        let steps =
            past.replay(&entity.id, &Query::new(tick.saturating_sub(5).max(first)..=tick))?.steps;
        if steps.last().is_some_and(|step| step.status != entity.status) {
            return Ok(Err(format!("`replay` ends with another {}", entity.id)));
        }
        cluster.tally.add("steps of one entity replayed", steps.len() as u64);
    }
    let world = Reference::new(model, tick + 1, &restored.world_at(tick + 1)?)?;
    Ok(coins::count(&restored, &world))
}

//! Trailing state synchronisation, with two copies of the whole world in one process.
//!
//! The leading copy applies each input when it comes, as the run that feeds it did. The trailing
//! copy is some ticks behind, and so can apply it in its own tick. When they disagree about a
//! tick, the trailing copy replaces the leading one and is run up to the present.

use std::collections::VecDeque;

use anyhow::Result;
use gamegrid_world::{
    Reference, RulesExt, Tick,
    collections::Map,
    entity::Snapshot,
    journal::{Offer, TickJournal},
};

use crate::{
    measure::{Measure, Score},
    run::Run,
    story::{Fate, Story},
    world::{Commands, World, items},
};

pub fn score(run: &Run) -> Result<Score> {
    // As far back as a production zone takes a late input.
    let lag = gamegrid_timewarp::Settings::default().open_ticks;
    let (arrivals, start, end) = (&run.story.fates, run.story.start(), run.story.end().tick);
    let story = Story::play(start.clone(), end, in_their_ticks(arrivals, lag));
    let mut by_tick: Map<Tick, Vec<(Tick, &Fate)>> = Map::default();
    for (fate, arrival) in story.fates.iter().zip(arrivals) {
        by_tick.entry(fate.tick).or_default().push((arrival.tick, fate));
    }
    let known = |tick: Tick, now: Tick| -> Commands {
        let fates = by_tick.get(&tick).into_iter().flatten();
        fates.filter(|(came, _)| *came <= now).map(|(_, it)| (it.player, it.command)).collect()
    };

    let (mut leading, mut trailing) = (start.clone(), start.clone());
    let (mut hashes, mut showings) = (VecDeque::new(), Vec::new());
    let (mut rollbacks, mut steps_rerun) = (0, 0);
    for now in start.tick..end + lag {
        let counts = run.watch.counts(now);
        if now < end {
            leading.step(&run.story.commands(now), &[]);
            hashes.push_back(hash(&leading));
        }
        if now >= start.tick + lag {
            let mut steps = trailing.step(&known(trailing.tick, now), &[]);
            if hashes.pop_front() != Some(hash(&trailing)) {
                let present = std::mem::replace(&mut leading, trailing.clone()).tick;
                hashes.clear();
                while leading.tick < present {
                    steps += leading.step(&known(leading.tick, now), &[]);
                    hashes.push_back(hash(&leading));
                }
                rollbacks += u64::from(counts);
            }
            steps_rerun += if counts { steps } else { 0 };
        }
        if counts {
            showings.extend(leading.entities.iter().map(|entity| (now, entity.id, entity.pos)));
        }
    }

    let mut score = story.score(&showings, |tick| run.watch.start_of(tick));
    // The players aimed at what another world showed them, so their hits here mean nothing.
    score.retain(|measure, _| !matches!(measure, Measure::LateThatMatter | Measure::TimeClose));
    score.extend([
        (Measure::Rollbacks, rollbacks as f64),
        (Measure::StepsRerun, steps_rerun as f64),
        (Measure::HistoryBytes, (leading.bytes() + trailing.bytes()) as f64),
        (Measure::Diverged, on_reference(&story)?.differences(&leading) as f64),
    ]);
    Ok(score)
}

/// Moves each late input back by up to `lag` ticks, but not before its player's previous one.
fn in_their_ticks(arrivals: &[Fate], lag: Tick) -> Vec<Fate> {
    let mut previous = Map::default();
    let place = |fate: &Fate| {
        let tick = previous.entry(fate.player).or_insert(0);
        *tick = fate.due.clamp(fate.tick.saturating_sub(lag), fate.tick).max(*tick);
        Fate { tick: *tick, ..*fate }
    };
    arrivals.iter().map(place).collect()
}

fn hash(world: &World) -> u64 {
    let entities = world.entities.iter().map(|entity| entity.hash);
    entities.chain(world.messages.iter().map(|message| message.hash)).fold(0, u64::wrapping_add)
}

/// The end of the story, as `Reference` computes it.
fn on_reference(story: &Story) -> Result<World> {
    let World { model, tick, entities, messages } = story.start();
    let snapshot = Snapshot {
        entities: entities.iter().map(|entity| model.entity_record(entity)).collect(),
        messages: messages.iter().map(|message| model.message_record(message)).collect(),
        ..Snapshot::default()
    };
    let mut reference = Reference::new(model.clone(), *tick, &snapshot)?;
    while reference.tick() < story.end().tick {
        let commands = story.commands(reference.tick());
        let offers = reference.entities().flat_map(|entity| {
            items(entity, &commands).into_iter().map(|item| Offer { to: entity.id, item })
        });
        let journal = TickJournal { offers: offers.collect(), ..TickJournal::default() };
        reference.step(&[(model.rules().bounds(), &journal)])?;
    }
    World::new(model, reference.tick(), &reference.snapshot())
}

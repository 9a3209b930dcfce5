//! Whether this build can take over a world that another one wrote.

use std::sync::Arc;

use gamegrid_contract::control::Build;
use gamegrid_coordinator::UpgradeCheck;
use gamegrid_store::{
    Error, Holding, ReadStore,
    recover::{divergence, first_difference},
};
use gamegrid_world::{
    Game,
    journal::{Letter, Mail},
    step::Model,
};

pub(crate) fn check<G: Game>(model: Arc<Model<G>>, store: Arc<dyn ReadStore>) -> UpgradeCheck {
    Arc::new(move |saved_by: &Build| {
        check_values(&model, &*store, saved_by)?;
        // Each zone checks its own replay too, but by then others may have written new ticks.
        match first_difference(&*store, &model).map_err(|error| error.to_string())? {
            Some(tick) => Err(divergence(tick)),
            None => Ok(()),
        }
    })
}

pub(crate) fn check_values<G: Game>(
    model: &Model<G>,
    store: &dyn ReadStore,
    saved_by: &Build,
) -> Result<(), String> {
    let (saved, ours) = (saved_by.rules.version, model.rules().version);
    if saved > ours {
        return Err(format!(
            "the world was saved by game version {saved}, and this binary is version {ours}\n\
             help: run version {saved} or later, or choose another store or data folder"
        ));
    }
    tracing::info!("another build wrote this world: checking that all its state decodes");
    let mut tally = Tally::default();
    decode_all(model, store, &mut tally).map_err(|error| error.to_string())?;
    let Some(first) = tally.first else { return Ok(()) };
    Err(format!(
        "this build cannot read {} of the stored world's values, such as {first}\n\
         help: raise `Rules::version` and convert old values in `Game::upgrade_state` or \
         `Game::upgrade_msg`, or choose another store or data folder",
        tally.failures
    ))
}

#[derive(Default)]
struct Tally {
    failures: u64,
    first: Option<String>,
}

impl Tally {
    fn note<T>(&mut self, owner: impl std::fmt::Display, result: Result<T, String>) {
        if let Err(cause) = result {
            self.failures += 1;
            self.first.get_or_insert_with(|| format!("one of `{owner}`: {cause}"));
        }
    }
}

/// What is set aside or undeliverable is left out: it has failed before, and holds nothing up.
fn decode_all<G: Game>(
    model: &Model<G>,
    store: &dyn ReadStore,
    tally: &mut Tally,
) -> Result<(), Error> {
    let world = store.world_at(store.overview()?.floor)?;
    for record in &world.entities {
        match &record.keyed {
            Some(keyed) => tally.note(&keyed.key, model.entity(record)),
            None => tally.note(record.id, model.entity(record)),
        }
    }
    for record in &world.messages {
        tally.note(record.head.from, model.read_message(record));
    }
    store.holdings(&mut |holding| match holding {
        Holding::Parked { keyed, state, .. } => tally.note(keyed.key, model.read_state(&state)),
        Holding::Mail { to, mail: Mail { letter: Letter::Post { msg, .. }, .. } }
        | Holding::Timed { to, msg, .. } => tally.note(to, model.read_msg(&msg)),
        Holding::Mail { .. } | Holding::SetAside(_) | Holding::Undeliverable(_) => {}
    })
}

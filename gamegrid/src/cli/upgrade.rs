//! Whether this build can take over a world that another one wrote, and lose nothing of it.

use std::{fmt::Display, sync::Arc};

use gamegrid_contract::control::{Build, Relocation};
use gamegrid_coordinator::{UpgradeCheck, other_game};
use gamegrid_store::{
    Error, Holding, ReadStore, Undeliverable,
    recover::{divergence, first_difference},
};
use gamegrid_world::{
    EntityId, Game, Key, Pos, RulesExt, Stored,
    dropped::DroppedFields,
    entity::EntityRecord,
    journal::{Item, Letter, Mail},
    step::Model,
};

/// For a cluster, in which only the build that wrote a journal replays it. A handover asks while
/// that build still runs the world.
pub(crate) fn check<G: Game>(model: Arc<Model<G>>, store: Arc<dyn ReadStore>) -> UpgradeCheck {
    Arc::new(move |saved_by: &Build| check_values(&model, &*store, saved_by))
}

/// For `dev`, which goes on from another build's crash if it computes the same past.
pub(crate) fn check_with_replay<G: Game>(
    model: Arc<Model<G>>,
    store: Arc<dyn ReadStore>,
) -> UpgradeCheck {
    Arc::new(move |saved_by: &Build| {
        let relocations = check_values(&model, &*store, saved_by)?;
        // Each zone checks its own replay too, but by then others may have written new ticks.
        match first_difference(&*store, &model).map_err(|error| error.to_string())? {
            Some(tick) => Err(divergence(tick)),
            None => Ok(relocations),
        }
    })
}

/// Returns the entities that the start must move.
pub(crate) fn check_values<G: Game>(
    model: &Model<G>,
    store: &dyn ReadStore,
    saved_by: &Build,
) -> Result<Vec<Relocation>, String> {
    let (old, new) = (&saved_by.rules, model.rules());
    let (saved, ours) = (old.version, new.version);
    if old.name != new.name {
        return Err(other_game(&old.name, &new.name));
    } else if saved > ours {
        return Err(format!(
            "the world was saved by game version {saved}, and this binary is version {ours}\n\
             help: run version {saved} or later, or choose another store or data folder"
        ));
    }
    tracing::info!("checking that this build keeps all of the stored world");
    let mut survey = Survey {
        model,
        has_shrunk: new.width < old.width || new.height < old.height,
        unreadable: Tally::default(),
        outside: Tally::default(),
        state_fields: DroppedFields::default(),
        msg_fields: DroppedFields::default(),
        relocations: Vec::new(),
    };
    survey.visit_all(store).map_err(|error| error.to_string())?;
    survey.verdict(saved_by)
}

/// What a build makes of all the game's values in a store.
struct Survey<'a, G: Game> {
    model: &'a Model<G>,
    has_shrunk: bool,
    unreadable: Tally,
    /// The entities outside the world that the game does not relocate.
    outside: Tally,
    state_fields: DroppedFields,
    msg_fields: DroppedFields,
    relocations: Vec<Relocation>,
}

impl<G: Game> Survey<'_, G> {
    /// What is set aside or undeliverable need not be readable: it has failed before, and holds
    /// nothing up. A retry would still drop its fields.
    fn visit_all(&mut self, store: &dyn ReadStore) -> Result<(), Error> {
        let (overview, model) = (store.overview()?, self.model);
        let world = store.world_at(overview.floor)?;
        for record in &world.entities {
            let EntityRecord { id, pos, state, keyed, messages, .. } = record;
            let key = keyed.as_ref().map(|keyed| &keyed.key);
            self.unreadable.note(name(id, key), model.entity(record));
            self.entity(*id, key, *pos, state);
            messages.iter().for_each(|message| self.message(name(id, key), &message.msg));
        }
        for record in &world.messages {
            self.unreadable.note(&record.head.from, model.read_message(record));
            self.message(&record.head.from, &record.msg);
        }
        // In a world that is not stopped, what has come since its checkpoint is only in the journal.
        let sealed = overview.zones.iter().map(|zone| zone.sealed).max().unwrap_or(0);
        for first in (overview.floor..=sealed).step_by(TICKS_PER_READ as usize) {
            let ticks = store.history(first..=sealed.min(first + TICKS_PER_READ - 1))?;
            for journal in ticks.iter().flat_map(|tick| &tick.zones).map(|zone| &zone.journal) {
                for arrival in &journal.arrivals {
                    let key = arrival.keyed.as_ref().map(|keyed| &keyed.key);
                    self.state(name(&arrival.id, key), &arrival.state);
                    arrival.mail.iter().for_each(|mail| self.mail(name(&arrival.id, key), mail));
                }
                for offer in &journal.offers {
                    if let Item::Mail(mail) = &offer.item {
                        self.mail(&offer.to, mail);
                    }
                }
            }
        }
        store.holdings(&mut |holding| match holding {
            Holding::Parked { keyed, pos, state } => {
                self.unreadable.note(&keyed.key, model.read_state(&state));
                self.entity(keyed.key.id(), Some(&keyed.key), pos, &state);
            }
            Holding::Mail { to, mail: Mail { letter: Letter::Post { msg, .. }, .. } }
            | Holding::Timed { to, msg, .. } => {
                self.unreadable.note(&to, model.read_msg(&msg));
                self.message(&to, &msg);
            }
            Holding::SetAside(each) => {
                self.entity(each.id, each.key.as_ref(), each.pos, &each.state);
            }
            Holding::Undeliverable(Undeliverable { key: Some(key), mail: Some(mail), .. }) => {
                self.mail(&key, &mail);
            }
            Holding::Mail { .. } | Holding::Undeliverable(_) => {}
        })
    }

    fn entity(&mut self, id: EntityId, key: Option<&Key>, pos: Pos, state: &Stored) {
        self.state(name(&id, key), state);
        if self.has_shrunk
            && !self.model.rules().bounds().contains(pos)
            && let Ok(state) = self.model.read_state(state)
        {
            let to = self.model.relocate(&state, pos);
            let to = to.map_err(|cause| format!("it is at {}, {}, and {cause}", pos.x, pos.y));
            let to = self.outside.note(name(&id, key), to);
            self.relocations.extend(to.map(|to| Relocation { id, key: key.cloned(), to }));
        }
    }

    /// A value of an earlier version is the business of the game's own upgrade.
    fn state(&mut self, owner: &dyn Display, state: &Stored) {
        if state.version() == self.model.rules().version {
            self.state_fields.scan::<G::State>("state", &owner, state);
        }
    }

    fn message(&mut self, owner: &dyn Display, msg: &Stored) {
        if msg.version() == self.model.rules().version {
            self.msg_fields.scan::<G::Msg>("msg", &owner, msg);
        }
    }

    fn mail(&mut self, owner: &dyn Display, mail: &Mail) {
        if let Letter::Post { msg, .. } = &mail.letter {
            self.message(owner, msg);
        }
    }

    fn verdict(self, saved_by: &Build) -> Result<Vec<Relocation>, String> {
        let dropped = self.state_fields.found().chain(self.msg_fields.found());
        let dropped: Vec<_> =
            dropped.map(|field| format!("`{}` (of `{}`)", field.path, field.owner)).collect();
        let (old, new) = (&saved_by.rules, self.model.rules());
        if let Some(first) = self.unreadable.first {
            Err(format!(
                "this build cannot read {} of the stored world's values, such as one of {first}\n\
                 help: raise `Rules::version` and convert old values in `Game::upgrade_state` or \
                 `Game::upgrade_msg`, or choose another store or data folder",
                self.unreadable.count
            ))
        } else if !dropped.is_empty() {
            Err(format!(
                "this build would drop stored fields: {}\n\
                 help: run a build that has them, or give a renamed field a `#[serde(alias)]`; to \
                 drop them for good, raise `Rules::version`",
                dropped.join(", ")
            ))
        } else if let Some(first) = self.outside.first {
            Err(format!(
                "the world has shrunk from {} by {} to {} by {}, and {} of its entities would lie \
                 outside, such as {first}\n\
                 help: give them new places in `Game::relocate`, or keep the world's size",
                old.width, old.height, new.width, new.height, self.outside.count
            ))
        } else {
            if !self.relocations.is_empty() {
                tracing::info!("the start will relocate {} entities", self.relocations.len());
            }
            Ok(self.relocations)
        }
    }
}

const TICKS_PER_READ: u64 = 64;

#[derive(Default)]
struct Tally {
    count: u64,
    first: Option<String>,
}

impl Tally {
    /// Counts a failure, and passes a success on.
    fn note<T>(&mut self, owner: &dyn Display, result: Result<T, String>) -> Option<T> {
        let count = |cause| {
            self.count += 1;
            self.first.get_or_insert_with(|| format!("`{owner}`: {cause}"));
        };
        result.map_err(count).ok()
    }
}

fn name<'a>(id: &'a EntityId, key: Option<&'a Key>) -> &'a dyn Display {
    match key {
        Some(key) => key,
        None => id,
    }
}

//! The game's say in logins and in operators' values. Neither is part of a tick.

use std::cell::Cell;

use serde::{Deserialize, Serialize};

use super::Model;
use crate::{
    Game, Key, Login, WorldValue,
    globals::{Globals, NULL},
    guard::guarded,
    login::{MAX_REASON_BYTES, shortened},
};

/// Who wants to log in, and when.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Applicant {
    pub key: Key,
    pub claims: String,
    pub unix_ms: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Refusal {
    /// With the game's text for the player.
    Denied(String),
    /// Game code failed. The cause is for operators.
    Failed(String),
}

impl<G: Game> Model<G> {
    /// Asks the game whether it admits a login.
    pub fn screen(
        &self,
        applicant: &Applicant,
        state: Option<&G::State>,
        globals: &Globals,
    ) -> Result<(), Refusal> {
        ask(self.game(), applicant, state, globals, &Cell::new(false))
    }

    /// The game has no say in a removal.
    pub fn check_value(&self, name: &str, json: &str) -> Result<(), String> {
        if json == NULL {
            return Ok(());
        }
        let value = WorldValue::new(json.into());
        guarded(|| self.game().check_value(name, &value).map_err(|error| error.to_string()))
    }
}

/// Whether the game has an `admit` of its own.
pub(super) fn screens_logins<G: Game>(game: &G) -> bool {
    let key = Key::new("nobody").expect("it is short and printable");
    let (applicant, met_default) =
        (Applicant { key, claims: "{}".into(), unix_ms: 0 }, Cell::new(false));
    ask(game, &applicant, None, Globals::none(), &met_default).is_err() || !met_default.get()
}

fn ask<G: Game>(
    game: &G,
    Applicant { key, claims, unix_ms }: &Applicant,
    state: Option<&G::State>,
    globals: &Globals,
    met_default: &Cell<bool>,
) -> Result<(), Refusal> {
    let login = Login { key, claims, state, unix_ms: *unix_ms, globals, met_default };
    let verdict = guarded(|| Ok(game.admit(&login))).map_err(Refusal::Failed)?;
    verdict.map_err(|text| Refusal::Denied(shortened(text, MAX_REASON_BYTES)))
}

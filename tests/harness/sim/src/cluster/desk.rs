//! A support desk, which edits and erases characters while the world runs.

use gamegrid_store::{
    Command, KeyStatus, LetterStatus, OperatorStore, Outcome, Replacement, RequestId,
};
use gamegrid_world::{
    Game, Key, Pos,
    edit::{Base, Edit, Editor},
};

use super::{Cluster, clients::key_of};
use crate::{
    chaos::{Chaos, NESTS, State, VAULTS, key},
    plan::{MILLI, SECOND},
};

/// Keys with no coins and no player, of which the desk can do what it likes.
pub const STRAY: &str = "stray";
/// The command that an entity answers, and the one that makes its step panic.
pub const QUESTION: &str = "how are you";
pub const INSULT: &str = "panic";

impl Cluster<Chaos> {
    /// It works until [`open_doors`](Self::open_doors).
    pub(crate) fn staff_desk(&mut self) {
        let next = self.now + self.random.range(100 * MILLI..900 * MILLI);
        self.at(next, |cluster| {
            if cluster.is_governed {
                cluster.serve_a_request();
                cluster.staff_desk();
            }
        });
    }

    fn serve_a_request(&mut self) {
        let client = self.random.range(0..self.clients.len() as u64) as usize;
        let stray = key(STRAY, self.random.range(0..2));
        let keys = [
            key_of(client),
            key("nest", client as u64 % NESTS),
            key("vault", client as u64 % VAULTS),
        ];
        let any = keys[self.random.range(0..3) as usize].clone();
        let (key, command) = match self.random.range(0..8) {
            0 if self.session(client).ended().is_some() => {
                (key_of(client), Command::Erase(key_of(client)))
            }
            0 | 1 => (stray.clone(), Command::Erase(stray)),
            2 | 3 => {
                let text = self.random.pick(&[QUESTION, QUESTION, INSULT]).into();
                (stray.clone(), Command::Send { key: stray, text })
            }
            4 => (stray.clone(), self.edit_of(stray)),
            _ => (any.clone(), self.edit_of(any)),
        };
        // What the store does not take for now is dropped.
        let id = RequestId::new(&self.next_serial().to_string(), &[]);
        let outcome = self.store.command(id, &command, self.unix_ms()).map(|it| it.outcome);
        self.store.sweep_erased(self.unix_ms()).ok();
        match (outcome, command) {
            (Ok(Outcome::Done { .. }), Command::Put { .. }) => {
                self.tally.add("edits in the store", 1)
            }
            (Ok(Outcome::Done { .. }), _) => self.tally.add("erasures in the store", 1),
            (Ok(Outcome::Mailed { released, seq, .. }), command) => {
                self.at(self.now + SECOND, move |cluster| {
                    let name = match (cluster.store.letter_status(&key, seq, released), command) {
                        (Ok(LetterStatus::Erased), Command::Erase(_)) => {
                            "erasures of a live entity"
                        }
                        (Ok(LetterStatus::Read { answer: Some(_), .. }), _) => "commands answered",
                        (Ok(LetterStatus::Read { .. }), Command::Put { .. }) => "edits in a step",
                        (Ok(LetterStatus::Refused(_)), Command::Put { .. }) => "edits refused",
                        _ => return,
                    };
                    cluster.tally.add(name, 1);
                });
            }
            _ => {}
        }
    }

    /// Changes only the stamp, so that no coin is made or lost. An entity that has one refuses.
    fn edit_of(&mut self, key: Key) -> Command {
        let (model, stamp) = (self.model.clone(), self.random.draw());
        let (_, base) = model.game().create(&key).expect("the game has every key");
        let mut wanted: State = base.clone();
        wanted.stamp = stamp;
        let [x, y] = [model.rules().width, model.rules().height]
            .map(|side| self.random.range(0..side.into()) as i32);
        let pos = Some(Pos::new(x, y)).filter(|_| self.random.one_in(2));
        let (state, base) = (Some(model.stored(&wanted)), Some(Base::Fields(model.stored(&base))));
        let edit = Box::new(Edit { state, pos, base });
        let info = self.store.key(&key).ok().flatten();
        let is_new = info.as_ref().is_none_or(|info| info.status == KeyStatus::Stateless);
        let replacement = match info.and_then(|info| info.state) {
            Some(old) => {
                model.apply(&edit, &old).ok().map(|new| Replacement { old: Some(old), new })
            }
            None if is_new && key.as_str().starts_with(STRAY) => {
                edit.state.clone().map(|new| Replacement { old: None, new })
            }
            None => None,
        };
        Command::Put { key, edit, replacement }
    }
}

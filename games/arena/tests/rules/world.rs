//! Runs the game on `Reference`, standing in for the store: it admits keys and carries mail.

use std::{collections::BTreeMap, sync::Arc};

use gamegrid_arena::{
    Arena, Player, State,
    wire::{COMMAND, Command, Controls},
};
use gamegrid_world::{
    Assets, Input, Key, Pos, Reference, RulesExt,
    entity::{Entity, Keyed, Snapshot},
    journal::{Arrival, Item, Letter, Mail, Offer, TickJournal},
    output::OutputKind,
    step::Model,
};

pub struct World {
    pub model: Arc<Model<Arena>>,
    reference: Reference<Arena>,
    journal: TickJournal,
    parked: BTreeMap<Key, Arrival>,
    /// How many letters each key has been sent.
    letters: BTreeMap<Key, u64>,
}

impl World {
    pub fn new() -> Self {
        let model = Model::load(&Assets::new()).unwrap();
        let reference = Reference::new(model.clone(), 1, &Snapshot::default()).unwrap();
        Self {
            model,
            reference,
            journal: TickJournal::default(),
            parked: BTreeMap::new(),
            letters: BTreeMap::new(),
        }
    }

    /// Creates the entity of `name`, at `pos` if one is given, and has it read `letter`.
    pub fn create(&mut self, name: &str, pos: Option<Pos>, letter: Letter) {
        let key = key(name);
        let (home, state) = self.model.create(&key).unwrap();
        let (pos, keyed) = (pos.unwrap_or(home), Some(Keyed::new(key.clone())));
        self.parked.insert(key.clone(), Arrival { id: key.id(), pos, state, keyed, mail: vec![] });
        self.mail(name, letter);
    }

    /// Logs players in, all in the same tick, and runs their first step.
    pub fn join(&mut self, players: &[(&str, Pos)]) {
        for &(name, pos) in players {
            self.create(name, Some(pos), joined(1));
        }
        self.run(2);
    }

    pub fn mail(&mut self, name: &str, letter: Letter) {
        let (to, count) = (key(name).id(), self.letters.entry(key(name)).or_default());
        *count += 1;
        let mail = Mail { seq: *count, unix_ms: 0, letter };
        self.journal.arrivals.extend(self.parked.remove(&key(name)));
        match self.journal.arrivals.iter_mut().find(|arrival| arrival.id == to) {
            Some(arrival) => arrival.mail.push(mail),
            None => self.journal.offers.push(Offer { to, item: Item::Mail(mail) }),
        }
    }

    pub fn input(&mut self, name: &str, bytes: Vec<u8>) {
        let to = key(name).id();
        let Keyed { login, input_seq, .. } = **self.entity(name).keyed.as_ref().unwrap();
        let offers = self.journal.offers.iter().filter(|offer| offer.to == to);
        let waiting = offers.filter(|it| matches!(it.item, Item::Input { .. })).count() as u64;
        let (seq, input) = (input_seq + waiting + 1, Input::new(bytes.into(), 0));
        self.journal.offers.push(Offer { to, item: Item::Input { login, seq, input } });
    }

    pub fn hold(&mut self, name: &str, walk: (i8, i8), aim: (i8, i8), fire: bool) {
        self.input(name, COMMAND.encode(&Command::Hold(Controls { walk, aim, fire })));
    }

    pub fn run(&mut self, ticks: u64) {
        for _ in 0..ticks {
            let journal = std::mem::take(&mut self.journal);
            let result = self.reference.step(&[(self.model.rules().bounds(), &journal)]).unwrap();
            for output in result.outputs {
                self.apply(output.kind);
            }
        }
    }

    #[track_caller]
    pub fn run_until(&mut self, done: impl Fn(&Self) -> bool) {
        for _ in 0..1_000 {
            if done(self) {
                return;
            }
            self.run(1);
        }
        panic!("it did not happen within 1,000 ticks");
    }

    pub fn entity(&self, name: &str) -> &Entity<Arena> {
        self.reference.entity(key(name).id()).unwrap()
    }

    pub fn player(&self, name: &str) -> &Player {
        match &self.entity(name).state {
            State::Player(player) => player,
            other => panic!("{name} is no player: {other:?}"),
        }
    }

    pub fn is_parked(&self, name: &str) -> bool {
        self.parked.contains_key(&key(name))
    }

    pub fn bullets(&self) -> usize {
        self.reference.entities().filter(|each| matches!(each.state, State::Bullet(_))).count()
    }

    fn apply(&mut self, output: OutputKind) {
        match output {
            OutputKind::Post { to, from, msg, .. } => {
                let letter = Letter::Post { from, msg };
                if self.letters.contains_key(&to) {
                    self.mail(to.as_str(), letter);
                } else {
                    self.create(to.as_str(), None, letter);
                }
            }
            OutputKind::Parked { keyed, pos, state, teleport } => {
                let key = keyed.key.clone();
                let keyed = Some(keyed);
                let arrival = Arrival { id: key.id(), pos, state, keyed, mail: vec![] };
                if teleport {
                    self.journal.arrivals.push(arrival);
                } else {
                    self.parked.insert(key, arrival);
                }
            }
            OutputKind::Read { .. } | OutputKind::Moved { .. } => {}
            other => panic!("unexpected output: {other:?}"),
        }
    }
}

pub fn joined(login: u64) -> Letter {
    Letter::Joined { login, claims: "{}".into() }
}

pub fn key(name: &str) -> Key {
    Key::new(name).unwrap()
}

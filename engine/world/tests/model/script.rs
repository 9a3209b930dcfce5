//! A game whose step is given by each test.

use gamegrid_world::{
    Assets, Ctx, EntityId, Error, Event, Game, Key, Pos, Reference, Rules, RulesExt, Secret,
    Stored, View,
    entity::{Entity, Keyed, Snapshot},
    journal::{Arrival, Item, Letter, Mail, Offer, TickJournal},
    output::OutputKind,
    step::Model,
};

pub const REACH: u32 = 30;
pub const MAX_STEP: u32 = 5;

/// What an entity wrote down.
pub type Notes = Vec<String>;
type Step = dyn Fn(&mut Notes, &[Event<u32>], &mut Ctx<'_, Script>) + Send + Sync;

pub struct Script(Box<Step>);

impl Game for Script {
    type State = Notes;
    type Public = usize;
    type Msg = u32;

    fn load(_: &Assets) -> Result<(Self, Rules), Error> {
        Err(Error::new("a script is made by its test"))
    }

    fn create(&self, _: &Key) -> Option<(Pos, Notes)> {
        None
    }

    fn step(&self, me: &mut Notes, events: &[Event<u32>], cx: &mut Ctx<'_, Self>) {
        (self.0)(me, events, cx);
    }

    fn public(&self, me: &Notes) -> usize {
        me.len()
    }

    fn view(&self, _: &Notes, _: &mut View) {}
}

pub struct Stage(pub Reference<Script>);

pub fn rules() -> Rules {
    let mut rules = Rules::new("script", 200, 200);
    (rules.reach, rules.max_step, rules.cell_size, rules.view_radius) = (REACH, MAX_STEP, 16, 50);
    rules
}

pub fn key(name: &str) -> Key {
    Key::new(name).unwrap()
}

pub fn id(name: &str) -> EntityId {
    key(name).id()
}

pub fn is(cx: &Ctx<'_, Script>, name: &str) -> bool {
    cx.id() == id(name)
}

pub fn arrival(name: &str, pos: Pos) -> Arrival {
    let state = Stored::encode(1, &Notes::new()).unwrap();
    Arrival { id: id(name), pos, state, keyed: Some(Keyed::new(key(name))), mail: Vec::new() }
}

pub fn mail(to: &str, seq: u64, letter: Letter) -> Offer {
    Offer { to: id(to), item: Item::Mail(Mail { seq, unix_ms: 0, letter }) }
}

impl Stage {
    /// The named entities have arrived in tick 1, and take their first step in tick 2.
    pub fn new(
        cast: &[(&str, Pos)],
        step: impl Fn(&mut Notes, &[Event<u32>], &mut Ctx<'_, Script>) + Send + Sync + 'static,
    ) -> Self {
        Self::under(rules(), &Secret::KNOWN, cast, step)
    }

    pub fn under(
        rules: Rules,
        secret: &Secret,
        cast: &[(&str, Pos)],
        step: impl Fn(&mut Notes, &[Event<u32>], &mut Ctx<'_, Script>) + Send + Sync + 'static,
    ) -> Self {
        let model = Model::new(Script(Box::new(step)), rules).unwrap().under(secret);
        let mut stage = Self(Reference::new(model, 1, &Snapshot::default()).unwrap());
        let arrivals = cast.iter().map(|&(name, pos)| arrival(name, pos)).collect();
        stage.play(TickJournal { arrivals, ..TickJournal::default() });
        stage
    }

    pub fn play(&mut self, journal: TickJournal) -> Vec<OutputKind> {
        let result = self.0.step(&[(rules().bounds(), &journal)]).unwrap();
        result.outputs.into_iter().map(|output| output.kind).collect()
    }

    pub fn offer(&mut self, offers: impl Into<Vec<Offer>>) -> Vec<OutputKind> {
        self.play(TickJournal { offers: offers.into(), ..TickJournal::default() })
    }

    pub fn run(&mut self, ticks: usize) -> Vec<OutputKind> {
        (0..ticks).flat_map(|_| self.play(TickJournal::default())).collect()
    }

    pub fn entity(&self, name: &str) -> &Entity<Script> {
        self.0.entity(id(name)).unwrap()
    }

    pub fn notes(&self, name: &str) -> &[String] {
        &self.entity(name).state
    }
}

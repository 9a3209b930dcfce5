//! A game whose step is given by each test, in a world of four cells that meet at (64, 64).

use std::sync::Arc;

use gamegrid_sim::{cluster::Cluster, plan::Plan, random::Random};
use gamegrid_world::{
    Assets, Audience, Ctx, Error, Event, Game, Input, Key, Pos, Reference, Rules, Stored, View,
    step::Model,
};

pub const BORDER: i32 = 64;
/// An input's influence is its first byte, but for this one.
pub const PANICS: u8 = 255;

/// What the next version adds to the notes of each entity, and to each message.
pub const CONVERTED: u64 = 1 << 40;
/// The next version's conversion panics on this note.
pub const UNCONVERTIBLE: u64 = u64::MAX;

/// What an entity wrote down.
pub type Notes = Vec<u64>;
type Step = dyn Fn(&mut Notes, &[Event<u64>], &mut Ctx<'_, Script>) + Send + Sync;

#[derive(Clone)]
pub struct Script {
    cast: Vec<(Key, Pos)>,
    step: Arc<Step>,
    version: usize,
}

impl Game for Script {
    type State = Notes;
    type Public = usize;
    type Msg = u64;

    fn load(_: &Assets) -> Result<(Self, Rules), Error> {
        Err(Error::new("a script is made by its test"))
    }

    fn create(&self, key: &Key) -> Option<(Pos, Notes)> {
        self.cast.iter().find(|(each, _)| each == key).map(|&(_, pos)| (pos, Notes::new()))
    }

    fn step(&self, me: &mut Notes, events: &[Event<u64>], cx: &mut Ctx<'_, Self>) {
        if !name(cx).starts_with("ballast") {
            (self.step)(me, events, cx);
        }
    }

    fn public(&self, me: &Notes) -> usize {
        me.len() * self.version
    }

    fn upgrade_state(&self, old: &Stored) -> Result<Notes, Error> {
        let notes: Notes = old.decode()?;
        assert!(!notes.contains(&UNCONVERTIBLE), "nobody thought of this note");
        Ok([notes, vec![CONVERTED]].concat())
    }

    fn upgrade_msg(&self, old: &Stored) -> Result<u64, Error> {
        Ok(old.decode::<u64>()? + CONVERTED)
    }

    fn view(&self, me: &Notes, out: &mut View) {
        out.numbers(0, Audience::Everyone, &[me.len() as i32]);
    }

    fn influence(&self, _: &Notes, input: &Input) -> u32 {
        assert_ne!(input.bytes()[0], PANICS);
        input.bytes()[0].into()
    }
}

/// The second version of the cluster's game.
pub fn next_version(
    cluster: &Cluster<Script>,
    adjust: impl FnOnce(&mut Rules),
) -> Arc<Model<Script>> {
    let mut rules = cluster.model.rules().clone();
    rules.version = 2;
    adjust(&mut rules);
    Model::new(Script { version: 2, ..cluster.model.game().clone() }, rules).unwrap()
}

pub fn key(name: &str) -> Key {
    Key::new(name).unwrap()
}

/// Empty for an entity without a key.
pub fn name<'a>(cx: &Ctx<'a, Script>) -> &'a str {
    cx.key().map_or("", Key::as_str)
}

pub fn notes<'a>(world: &'a Reference<Script>, name: &str) -> &'a [u64] {
    &world.entity(key(name).id()).unwrap().state
}

pub fn messages(events: &[Event<u64>]) -> impl Iterator<Item = u64> {
    events.iter().filter_map(|event| match event {
        Event::Message { msg, .. } => Some(*msg),
        _ => None,
    })
}

/// All of the cast but the players exist from the start.
pub fn cluster(
    cast: &[(&str, Pos)],
    adjust: impl FnOnce(&mut Rules, &mut Plan),
    step: impl Fn(&mut Notes, &[Event<u64>], &mut Ctx<'_, Script>) + Send + Sync + 'static,
) -> Cluster<Script> {
    let cast: Vec<_> = cast.iter().map(|&(name, pos)| (key(name), pos)).collect();
    let mut rules = Rules::new("script", 128, 128);
    (rules.cell_size, rules.reach, rules.max_step, rules.view_radius) = (64, 12, 4, 40);
    rules.boot_keys = cast
        .iter()
        .map(|(key, _)| key.clone())
        .filter(|key| !key.as_str().starts_with("player"))
        .collect();
    let mut plan = Plan::new(&rules);
    adjust(&mut rules, &mut plan);
    Cluster::new(
        Model::new(Script { cast, step: Arc::new(step), version: 1 }, rules).unwrap(),
        plan,
        Random::new(1),
    )
}

/// Runs until each cell is a zone on a node of its own, which it is before tick [`SETTLED`].
pub fn four_zones(
    cast: &[(&str, Pos)],
    step: impl Fn(&mut Notes, &[Event<u64>], &mut Ctx<'_, Script>) + Send + Sync + 'static,
) -> Cluster<Script> {
    four_zones_with(cast, |_, _| {}, step)
}

pub fn four_zones_with(
    cast: &[(&str, Pos)],
    adjust: impl FnOnce(&mut Rules, &mut Plan),
    step: impl Fn(&mut Notes, &[Event<u64>], &mut Ctx<'_, Script>) + Send + Sync + 'static,
) -> Cluster<Script> {
    let corners = [
        ("ballast:a", 0, 0),
        ("ballast:b", 127, 0),
        ("ballast:c", 0, 127),
        ("ballast:d", 127, 127),
    ];
    let cast: Vec<_> =
        corners.map(|(name, x, y)| (name, Pos::new(x, y))).iter().chain(cast).copied().collect();
    let adjust = |rules: &mut Rules, plan: &mut Plan| {
        adjust(rules, plan);
        plan.slots = 1;
        // A freeze or a held link must not be cut short by a failover, unless a test wants one.
        plan.coordinator.silence_micros = 3_000_000;
        let planner = plan.coordinator.planner.as_mut().unwrap();
        (planner.split_above, planner.merge_below, planner.retire_below) = (0.002, 0.0, 0.0);
    };
    let mut cluster = cluster(&cast, adjust, step);
    cluster.step_micros = 200;
    cluster
        .run_until("four zones", |it| {
            it.overview().zones.len() == 4 && it.busy_nodes().len() == 4 && !it.is_changing()
        })
        .unwrap();
    assert!(cluster.overview().released < SETTLED - 50);
    cluster
}

pub const SETTLED: u64 = 300;

pub fn run_to(cluster: &mut Cluster<Script>, tick: u64) {
    cluster.run_until("a tick", |it| it.overview().released >= tick).unwrap();
}

pub fn node_at(cluster: &Cluster<Script>, x: i32, y: i32) -> gamegrid_contract::layout::MemberId {
    let zones = cluster.overview().zones;
    zones
        .iter()
        .find(|row| row.placement.span.rect.contains(Pos::new(x, y)))
        .unwrap()
        .placement
        .node
}

//! The numbers, ids, orders and hashes that games and their stored worlds depend on.

use std::collections::BTreeMap;

use gamegrid::{Assets, Ctx, Error, Event, Game, Input, Key, Pos, Rules, Stored, View};
use gamegrid_world::{
    Reference, RulesExt,
    entity::{Keyed, Snapshot},
    journal::{Arrival, Item, Letter, Mail, Offer, TickJournal},
    step::Model,
};
use serde::{Deserialize, Serialize};

pub const SEED: u64 = 2_009;

pub fn record(seed: u64) -> String {
    let (game, mut rules) = Golden::load(&Assets::new()).unwrap();
    rules.seed = seed;
    let (extent, model) = (rules.bounds(), Model::new(game, rules).unwrap());
    let keys = ["ada", "bob", "cy", "déa"].map(|name| Key::new(name).unwrap());
    let mut world = Reference::new(model.clone(), 1, &Snapshot::default()).unwrap();
    let mut text: String = keys.iter().map(|key| format!("key {key} {}\n", key.id())).collect();
    for tick in 1..=6 {
        let mut journal = TickJournal { skipped: tick == 4, ..TickJournal::default() };
        match tick {
            1 => journal.arrivals.extend(keys.iter().map(|key| arrival(&model, key))),
            3 => journal.offers = offers(&keys[0], &keys[1]),
            _ => {}
        }
        let hash = world.step(&[(extent, &journal)]).unwrap().hash;
        text += &format!("tick {tick} hash {hash:016x}\n");
        text.extend(
            world.emits().iter().map(|(_, it)| format!("  {}\n", String::from_utf8_lossy(it))),
        );
    }
    text
}

pub fn check(recorded: &str, seed: u64) {
    let present = record(seed);
    for (recorded, present) in recorded.lines().zip(present.lines()) {
        assert_eq!(recorded, present, "a golden value has changed");
    }
    assert_eq!(recorded.lines().count(), present.lines().count(), "a golden value has changed");
}

fn arrival(model: &Model<Golden>, key: &Key) -> Arrival {
    let (pos, state) = model.create(key).unwrap();
    let letter = Letter::Joined { login: 1, claims: "{}".into() };
    let mail = vec![Mail { seq: 1, unix_ms: 1_000, letter }];
    Arrival { id: key.id(), pos, state, keyed: Some(Keyed::new(key.clone())), mail }
}

/// Mail comes first here, and last in the events.
fn offers(to: &Key, from: &Key) -> Vec<Offer> {
    let mail = |seq, letter| Item::Mail(Mail { seq, unix_ms: 2_000, letter });
    let input = |seq| Item::Input { login: 1, seq, input: Input::new(vec![seq as u8].into(), 0) };
    let post = Letter::Post { from: Some(from.clone()), msg: Stored::encode(1, &9).unwrap() };
    let text = Letter::Admin { text: "hello".into() };
    let items =
        [mail(2, post), input(1), mail(3, text), input(2), mail(4, Letter::Left { login: 1 })];
    items.map(|item| Offer { to: to.id(), item }).into()
}

/// Each step emits all that the engine decided for it.
struct Golden;

/// One of each shape that serde has.
#[derive(Clone, Serialize, Deserialize)]
enum State {
    Child,
    Tuple(i8, u128, char, f32),
    Fields { name: String, list: Vec<Option<i64>>, map: BTreeMap<u16, (bool, f64)> },
    Wrapped(Box<State>),
}

impl Game for Golden {
    type State = State;
    type Public = ();
    type Msg = u32;

    fn load(_: &Assets) -> Result<(Self, Rules), Error> {
        Ok((Self, Rules::new("golden", 2_048, 2_048)))
    }

    fn create(&self, key: &Key) -> Option<(Pos, State)> {
        let (list, map) = (vec![Some(-1), None], [(7, (true, -0.5))].into());
        let state = match key.as_str() {
            "ada" => State::Tuple(-3, u128::MAX - 1, 'é', 0.1),
            name => State::Fields { name: name.into(), list, map },
        };
        Some((Pos::new(1_000, 1_000), state))
    }

    fn step(&self, me: &mut State, events: &[Event<u32>], cx: &mut Ctx<'_, Self>) {
        let (id, random, dice) = (cx.id(), cx.random(), cx.random_in(-500..500));
        let events: Vec<_> = events.iter().map(describe).collect();
        let near: Vec<_> = cx.near(1_000).map(|other| other.id).collect();
        let names: Vec<_> = near.iter().map(|id| format!("{:.4}", id.to_string())).collect();
        let to = cx.move_to(cx.pos().offset(dice, 77));
        cx.emit(format!("{id} random {random:016x} {dice} to {},{}", to.x, to.y));
        cx.emit(format!("  near {}; events {}", names.join(" "), events.join(", ")));
        let Some(key) = cx.key() else { return cx.despawn() };
        for (to, n) in near.into_iter().flat_map(|to| [(to, 0), (to, 1)]) {
            cx.send(to, n);
        }
        match cx.tick() {
            2 => {
                let (child, call) = (cx.spawn(to, State::Child), cx.call("shop", "sword"));
                cx.emit(format!("  child {child} call {call}"));
            }
            3 => cx.post(key, 5),
            6 => cx.teleport(to.on_layer(2)),
            _ => *me = State::Wrapped(Box::new(me.clone())),
        }
    }

    fn public(&self, _: &State) {}

    fn view(&self, _: &State, _: &mut View) {}
}

fn describe(event: &Event<u32>) -> String {
    match event {
        Event::Started => "started".into(),
        Event::Message { from, msg, .. } => format!("{:.4}:{msg}", from.to_string()),
        Event::Input(input) => format!("input {:?}", input.bytes()),
        Event::Joined { .. } => "joined".into(),
        Event::Left => "left".into(),
        Event::Mail { msg, .. } => format!("mail {msg}"),
        Event::Admin { text, .. } => format!("admin {text}"),
        _ => "another".into(),
    }
}

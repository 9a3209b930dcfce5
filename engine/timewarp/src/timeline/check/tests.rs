use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::Arc,
    time::{Duration, SystemTime},
};

use gamegrid_contract::layout::ZoneGeometry;
use gamegrid_world::{
    Assets, Ctx, Error, Event, Game, Key, Pos, Rules, View, entity::Keyed, journal::Arrival,
    step::Model,
};
use serde::{Deserialize, Serialize};

use crate::{
    Settings,
    timeline::{Steps, Timeline},
};

#[test]
fn an_honest_game_passes() {
    assert_eq!(run(Flaw::None, Steps::All), Ok(()));
    assert_eq!(run(Flaw::None, Steps::Sample), Ok(()));
}

#[test]
fn iterating_a_hash_map_is_caught() {
    assert_caught(Flaw::IteratesMap, &["runs again", "`state.total` changes from", "HashMap"]);
}

#[test]
fn a_hash_map_in_the_state_is_named_though_only_its_order_differs() {
    assert_caught(Flaw::KeepsMap, &["read back", "`state.bag` changes its order", "BTreeMap"]);
}

#[test]
fn a_hash_set_in_a_message_is_caught() {
    assert_caught(Flaw::SendsSet, &["`sent[0].msg` changes its order"]);
}

#[test]
fn reading_the_clock_is_caught() {
    assert_caught(Flaw::ReadsClock, &["`state.total` changes from", "the clock"]);
}

#[test]
fn relying_on_a_skipped_field_is_caught() {
    assert_caught(Flaw::SkipsField, &["at tick 3", "`state.total` changes from 2 to 1", "skip"]);
}

#[test]
fn relying_on_a_skipped_field_of_a_neighbor_is_caught() {
    assert_caught(Flaw::SkipsPublicField, &["`state.total` changes from 7 to 0"]);
}

#[track_caller]
fn assert_caught(flaw: Flaw, words: &[&str]) {
    for steps in [Steps::All, Steps::Sample] {
        let error = run(flaw, steps).unwrap_err();
        let names = |key: &Key| error.contains(&format!("`{key}` (id {})", key.id()));
        assert!(keys().iter().any(names), "{error}");
        words.iter().for_each(|word| assert!(error.contains(word), "{word:?} is not in: {error}"));
    }
}

fn keys() -> [Key; 2] {
    ["ada", "bob"].map(|name| Key::new(name).unwrap())
}

fn run(flaw: Flaw, steps: Steps) -> Result<(), String> {
    const TICKS: u64 = 8;
    let model = Model::new(flaw, Rules::new("flawed", 1_000, 1_000)).unwrap();
    let extent = model.rules().extent();
    let mut timeline = Timeline::new(model.clone(), Settings::default(), Arc::default(), extent, 1);
    for key in keys() {
        let (pos, state) = model.create(&key).unwrap();
        let (id, keyed) = (key.id(), Some(Keyed::new(key)));
        timeline.admit(1, &Arrival { id, pos, state, keyed, mail: Vec::new() });
    }
    (0..TICKS).for_each(|_| drop(timeline.execute(false)));
    assert!(timeline.counters.steps >= 2 * (TICKS - 1));
    std::thread::sleep(Duration::from_millis(2));
    for _ in 0..TICKS {
        timeline.check(steps)?;
        timeline.commit(false);
    }
    assert!(timeline.counters.steps_checked >= TICKS - 2);
    Ok(())
}

#[derive(Clone, Copy, PartialEq)]
enum Flaw {
    None,
    IteratesMap,
    KeepsMap,
    SendsSet,
    ReadsClock,
    SkipsField,
    SkipsPublicField,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct State {
    total: u64,
    bag: HashMap<u32, u32>,
    tidy: BTreeMap<u64, f32>,
    #[serde(skip)]
    cache: u64,
}

#[derive(Clone, Serialize, Deserialize)]
struct Public {
    #[serde(skip)]
    strength: u64,
}

impl Game for Flaw {
    type State = State;
    type Public = Public;
    type Msg = HashSet<u32>;

    fn load(_: &Assets) -> Result<(Self, Rules), Error> {
        Err(Error::new("the tests make it themselves"))
    }

    fn create(&self, _: &Key) -> Option<(Pos, State)> {
        Some((Pos::new(500, 500), State::default()))
    }

    fn step(&self, me: &mut State, events: &[Event<Self::Msg>], cx: &mut Ctx<'_, Self>) {
        let many = || (0..32).map(|n| (n, n)).collect::<HashMap<u32, u32>>();
        let Some(other) = cx.near(1_000).next() else { return };
        match self {
            Self::None => {
                me.tidy.insert(cx.random(), events.len() as f32 / 3.0);
                cx.send(other.id, HashSet::from([1]));
                cx.move_to(Pos::new(0, 0));
                cx.emit("hello");
                if cx.key().is_some() {
                    cx.spawn(other.pos, State::default());
                    cx.post(&keys()[0], HashSet::new());
                } else {
                    cx.despawn();
                }
            }
            Self::IteratesMap => {
                let mix = |sum: u64, key: u32| sum.wrapping_mul(33).wrapping_add(key.into());
                me.total = many().into_keys().fold(0, mix);
            }
            Self::KeepsMap => me.bag = many(),
            Self::SendsSet => drop(cx.send(other.id, many().into_keys().collect())),
            Self::ReadsClock => {
                me.total = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_millis() as u64;
            }
            Self::SkipsField => {
                me.cache += 1;
                me.total = me.cache;
            }
            Self::SkipsPublicField => me.total = other.public.strength,
        }
    }

    fn public(&self, _: &State) -> Public {
        Public { strength: 7 }
    }

    fn view(&self, _: &State, _: &mut View) {}
}

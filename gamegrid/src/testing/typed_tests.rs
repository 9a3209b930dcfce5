use serde::{Deserialize, Serialize};

use super::{Failure, TestWorld};
use crate::{
    Assets, Audience, Ctx, Declarations, EmitType, Error, Event, Game, Input, InputType, Key,
    PartType, Pos, Rules, TopicType, View,
};

/// Keeps every input that it gets. With `IS_SOUND` off, it declares a type that cannot travel.
struct Collector<const IS_SOUND: bool>;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "u8")]
struct Share(u8);

impl From<u8> for Share {
    fn from(number: u8) -> Self {
        assert_ne!(number, 13, "it is unlucky");
        Self(number)
    }
}

const SHARE: InputType<Share> = InputType::new(4, "share");
const GOT: PartType<Vec<Option<u8>>> = PartType::new(0, "got");
const FLASH: EmitType<(Pos, u8)> = EmitType::new(0, "flash");
const NEWS: TopicType<Key> = TopicType::new("news");

impl<const IS_SOUND: bool> Game for Collector<IS_SOUND> {
    type State = Vec<Option<u8>>;
    type Public = ();
    type Msg = ();
    const SCHEMA: Declarations = match IS_SOUND {
        true => &[&SHARE, &GOT, &FLASH, &NEWS],
        false => &[&PartType::<serde_json::Value>::new(0, "anything")],
    };

    fn load(_: &Assets) -> Result<(Self, Rules), Error> {
        Ok((Self, Rules::new("collector", 100, 100)))
    }

    fn create(&self, _: &Key) -> Option<(Pos, Self::State)> {
        Some((Pos::new(1, 2), Vec::new()))
    }

    fn step(&self, got: &mut Self::State, events: &[Event<()>], cx: &mut Ctx<'_, Self>) {
        for event in events {
            let Event::Input(input) = event else { continue };
            got.push(input.get(SHARE).map(|Share(number)| number));
            cx.emit(FLASH.encode(&(cx.pos(), 7)));
            cx.publish(&NEWS.subtopic(9), NEWS.encode(cx.key().unwrap()));
        }
    }

    fn public(&self, _: &Self::State) {}

    fn view(&self, got: &Self::State, out: &mut View) {
        out.put(GOT, Audience::Owner, got);
    }
}

#[test]
fn typed_values_go_in_and_come_out() {
    let mut world = TestWorld::<Collector<true>>::new();
    let ada = world.login("ada");
    world.input("ada", SHARE.encode(&Share(5)));
    world.run(1);
    assert_eq!(world.view("ada")[&ada].get(GOT), Some(vec![Some(5)]));
    assert_eq!(FLASH.decode(&world.take_emits()[0].payload), Some((Pos::new(1, 2), 7)));
    let news = &world.take_publications()[0];
    assert_eq!(NEWS.decode(&news.topic, &news.payload), Key::new("ada").ok());
}

#[test]
fn a_malformed_input_reaches_neither_step_nor_influence_and_costs_no_other() {
    let mut world = TestWorld::<Collector<true>>::new();
    world.allow_failures();
    world.login("ada");
    for payload in [&[4, 1][..], &[], &[4], &[4, 1, 1], &[5, 1], &[4, 13], &[4, 2]] {
        world.input("ada", payload);
    }
    world.run(1);
    assert_eq!(world.state("ada"), [Some(1), Some(2)]);
    let failures = world.failures();
    assert!(failures.iter().all(|failure| matches!(failure, Failure::DroppedInput { .. })));
    assert_eq!(failures.len(), 5);
    assert!(failures[4].to_string().contains("it is unlucky"), "{failures:?}");

    let input = |payload: &'static [u8]| Input::new(payload.into(), 0);
    let is_judged = |payload| world.zone.model.noticed_within(&vec![], &input(payload)).is_some();
    assert!(is_judged(&[4, 1]) && !is_judged(&[4]));
}

#[test]
fn a_type_that_cannot_travel_keeps_the_game_from_loading() {
    let error =
        gamegrid_world::step::Model::<Collector<false>>::load(&Assets::new()).err().unwrap();
    let cause =
        "the part `anything` cannot be typed: `serde_json::value::Value` has no fixed shape";
    assert!(error.to_string().starts_with(cause), "{error}");
}

//! What is wrong with one part of a view costs only that part.

use std::collections::BTreeMap;

use gamegrid_world::{
    Assets, Audience, Ctx, Error, Event, Game, Key, Pos, Rules, View,
    step::Model,
    view::{self, MAX_VIEW_BYTES, MAX_VIEW_ITEMS, ViewItem},
};

#[test]
fn the_largest_part_gives_way_wherever_it_stands() {
    let (items, failure) = shown(|out| {
        out.bytes(0, Audience::Everyone, b"name");
        out.bytes(7, Audience::Owner, &vec![0; MAX_VIEW_BYTES - 4]);
        out.bytes(2, Audience::Topic("party"), b"health");
        out.subscribe("party");
        out.bytes(3, Audience::Owner, &vec![0; MAX_VIEW_BYTES + 1]);
    });
    assert_eq!(items, ["0: 4", "2: 6", "party"]);
    assert!(failure.unwrap().starts_with("part 7 is left out: it has 524284 bytes"));
}

#[test]
fn the_largest_state_fits_as_json() {
    let (items, failure) = shown(|out| out.json(1, Audience::Owner, &vec![255u8; 65_536]));
    assert_eq!((items, failure), (vec!["1: 262145".into()], None));
}

#[test]
fn an_item_that_cannot_be_written_is_left_out_alone() {
    let (items, failure) = shown(|out| {
        out.json(1, Audience::Owner, &BTreeMap::from([((1, 2), 3)]));
        out.bytes(2, Audience::Topic(&"t".repeat(201)), b"x");
        out.subscribe(&"t".repeat(300));
        out.numbers(3, Audience::Everyone, &[1]);
    });
    assert_eq!(items, ["3: 1"]);
    assert_eq!(failure.unwrap(), "part 1 is left out: key must be a string");
}

#[test]
fn too_many_subscriptions_cost_no_part_and_too_many_parts_no_subscription() {
    let (items, failure) = shown(|out| {
        (0..=MAX_VIEW_ITEMS).for_each(|_| out.subscribe("guild"));
        out.bytes(0, Audience::Everyone, b"name");
    });
    assert_eq!((items.len(), &*items[MAX_VIEW_ITEMS]), (MAX_VIEW_ITEMS + 1, "0: 4"));
    assert!(failure.unwrap().starts_with("a subscription is left out"));

    let (items, failure) = shown(|out| {
        (0..=MAX_VIEW_ITEMS).for_each(|_| out.bytes(9, Audience::Owner, b""));
        out.subscribe("guild");
    });
    assert_eq!((items.len(), &*items[MAX_VIEW_ITEMS]), (MAX_VIEW_ITEMS + 1, "guild"));
    assert!(failure.unwrap().starts_with("part 9 is left out"));
}

#[test]
fn a_view_that_panics_keeps_what_it_has_written() {
    let (items, failure) = shown(|out| {
        out.bytes(0, Audience::Everyone, b"name");
        panic!("no such item");
    });
    assert_eq!(items, ["0: 4", "unfinished"]);
    assert!(failure.unwrap().contains("no such item"));
}

/// The items of a view that is written twice into one buffer, and its failure.
fn shown(write: fn(&mut View)) -> (Vec<String>, Option<String>) {
    let model = Model::new(Viewer(write), Rules::new("viewer", 1, 1)).unwrap();
    let mut view = View::default();
    let failure = model.view(&(), &mut view).err();
    assert_eq!(model.view(&(), &mut view).err(), failure);
    let items = view::items(view::encoded(&view)).map(|item| match item {
        ViewItem::Part { id, bytes, .. } => format!("{id}: {}", bytes.len()),
        ViewItem::Subscription(topic) => topic.into(),
        ViewItem::Unfinished => "unfinished".into(),
    });
    (items.collect(), failure)
}

struct Viewer(fn(&mut View));

impl Game for Viewer {
    type State = ();
    type Public = ();
    type Msg = ();

    fn load(_: &Assets) -> Result<(Self, Rules), Error> {
        Err(Error::new("a viewer is made by its test"))
    }

    fn create(&self, _: &Key) -> Option<(Pos, ())> {
        None
    }

    fn step(&self, _: &mut (), _: &[Event<()>], _: &mut Ctx<'_, Self>) {}

    fn public(&self, _: &()) {}

    fn view(&self, _: &(), out: &mut View) {
        self.0(out);
    }
}

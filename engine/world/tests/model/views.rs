//! What is wrong with one part of a view costs only that part, and so does what changes in it.

use std::{
    collections::BTreeMap,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use gamegrid_world::{
    Assets, Audience, Ctx, Error, Event, Game, Key, Pos, Rules, View,
    step::Model,
    view::{self, Items, MAX_VIEW_BYTES, MAX_VIEW_ITEMS, ViewItem},
};
use serde::{Serialize, Serializer};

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

#[test]
fn a_holder_of_one_view_is_sent_what_makes_the_next() {
    let mut random = fastrand::Rng::with_seed(5);
    let (mut ours, mut theirs, mut view) = (Items::default(), Items::default(), View::default());
    let mut bags: Vec<_> = (0..20).map(|_| Some(vec![0_u8; 100])).collect();
    for _ in 0..2_000 {
        let (bag, slot, is_large) = (random.usize(..20), random.usize(..100), random.u8(..50) == 0);
        match &mut bags[bag] {
            Some(_) if random.u8(..9) == 0 => bags[bag] = None,
            Some(slots) => slots[slot] = random.u8(..3),
            none => *none = Some(vec![1; 100]),
        }
        let bags = bags.clone();
        let model = model(move |out| {
            for (id, bag) in (0..).zip(&bags).filter_map(|(id, bag)| Some((id, bag.as_ref()?))) {
                match id % 3 {
                    0 => out.json(id, Audience::Owner, bag),
                    1 => out.bytes(id, Audience::Within(bag[0].into()), bag),
                    _ => out.subscribe(&format!("bag {}", bag[0])),
                }
            }
            if is_large {
                out.bytes(99, Audience::Everyone, &vec![0; MAX_VIEW_BYTES - 500]);
            }
        });
        let (difference, result) = ours.update(&mut view, |view| model.view(&(), view));
        if let Some(difference) = difference {
            theirs.apply(&difference);
        }
        assert_eq!(result, model.view(&(), &mut view));
        assert!([&ours, &theirs].iter().all(|items| *items.whole() == *view::encoded(&view)));
    }
}

#[test]
fn an_unchanged_value_is_not_encoded_and_a_changed_one_costs_its_change() {
    static ENCODINGS: AtomicUsize = AtomicUsize::new(0);
    #[derive(Clone)]
    struct Bag(Vec<u32>);
    impl Serialize for Bag {
        fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
            ENCODINGS.fetch_add(out.is_human_readable().into(), Relaxed);
            self.0.serialize(out)
        }
    }
    let (mut bag, mut items, mut sizes) = (Bag((0..1_000).collect()), Items::default(), Vec::new());
    for tick in 0..4 {
        bag.0[500] += u32::from(tick == 3);
        let bag = bag.clone();
        let model = model(move |out| {
            out.numbers(0, Audience::Everyone, &[tick]);
            out.json(1, Audience::Owner, &bag);
        });
        let (difference, _) = items.update(&mut View::default(), |view| model.view(&(), view));
        sizes.push(difference.unwrap().len());
    }
    assert_eq!((ENCODINGS.load(Relaxed), sizes), (2, vec![3_904, 12, 12, 19]));
}

fn model(write: impl Fn(&mut View) + Send + Sync + 'static) -> Arc<Model<Viewer>> {
    Model::new(Viewer(Box::new(write)), Rules::new("viewer", 1, 1)).unwrap()
}

/// The items of a view that is written twice into one buffer, and its failure.
fn shown(write: fn(&mut View)) -> (Vec<String>, Option<String>) {
    let (model, mut view) = (model(write), View::default());
    let failure = model.view(&(), &mut view).err();
    assert_eq!(model.view(&(), &mut view).err(), failure);
    let items = view::items(view::encoded(&view)).map(|item| match item {
        ViewItem::Part { id, bytes, .. } => format!("{id}: {}", bytes.len()),
        ViewItem::Subscription(topic) => topic.into(),
        ViewItem::Unfinished => "unfinished".into(),
    });
    (items.collect(), failure)
}

struct Viewer(Box<dyn Fn(&mut View) + Send + Sync>);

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

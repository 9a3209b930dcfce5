//! Typed games: what a change costs, and clients of another release.

use gamegrid_client::{CloseReason, Event, Schema};
use gamegrid_contract::update::NextRules;
use gamegrid_world::{Audience, Declarations, EmitType, InputType, Key, PartType, Pos, TopicType};
use serde::{Deserialize, Serialize};

use crate::{
    rig::{Rig, settings, token},
    script::{World, view_of},
};

const HERE: Pos = Pos::new(10_000, 10_000);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Slot {
    name: String,
    count: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct WornSlot {
    name: String,
    #[serde(default = "unworn")]
    wear: u8,
    count: u32,
}

fn unworn() -> u8 {
    100
}

struct Release<T>(T);

impl<T: Serialize + serde::de::DeserializeOwned + 'static> Release<T> {
    const BAG: PartType<Vec<T>> = PartType::new(1, "bag");
    const SELL: InputType<T> = InputType::new(0, "sell");
    const DROP: EmitType<T> = EmitType::new(0, "drop");
    const OFFERS: TopicType<T> = TopicType::new("offers");
    const SCHEMA: Declarations = &[&Self::BAG, &Self::SELL, &Self::DROP, &Self::OFFERS];
}

type First = Release<Slot>;
type Second = Release<WornSlot>;

fn run_release(rig: &mut Rig, game: Declarations) {
    rig.world.rules.schema = gamegrid_schema::Schema::trace(game).unwrap().to_bytes().into();
}

/// A game of one release, and the player `ada` with a client of another.
fn meet(game: Declarations, client: Declarations) -> Rig {
    let mut rig = Rig::with(World::new(&[]), settings());
    run_release(&mut rig, game);
    rig.tick();
    log_in(&mut rig, client);
    rig
}

fn log_in(rig: &mut Rig, client: Declarations) -> usize {
    let player = rig.add(0, token("ada"));
    rig.players[player].session.set_schema(Schema::new(client).unwrap());
    rig.run(10);
    player
}

fn show(rig: &mut Rig, bag: &Vec<WornSlot>) {
    rig.world.thing(Key::new("ada").unwrap().id()).view = view_of(|view| {
        view.put(Second::BAG, Audience::Owner, bag);
        view.subscribe(&Second::OFFERS.subtopic("town"));
    });
}

fn worn(wear: u8, count: u32) -> WornSlot {
    WornSlot { name: "sword".into(), wear, count }
}

fn plain(count: u32) -> Slot {
    Slot { name: "sword".into(), count }
}

fn applied(rig: &Rig) -> Vec<Option<WornSlot>> {
    rig.world.applied.iter().map(|it| Second::SELL.decode(it.input.bytes())).collect()
}

#[test]
fn a_changed_field_or_slot_of_a_large_part_costs_few_bytes() {
    let mut rig = meet(Second::SCHEMA, Second::SCHEMA);
    let slot = |index: u32| WornSlot { name: format!("item {index}"), wear: 7, count: index * 37 };
    let mut bag: Vec<_> = (0..127).map(slot).collect();
    let mut cost = |edit: fn(&mut Vec<WornSlot>)| {
        edit(&mut bag);
        show(&mut rig, &bag);
        let before = rig.players[0].session.stats(rig.now).payload_bytes;
        rig.tick();
        assert_eq!(rig.players[0].session.me().unwrap().get(Second::BAG).as_ref(), Some(&bag));
        rig.players[0].session.stats(rig.now).payload_bytes - before
    };
    assert!(cost(|_| {}) > 1_400, "at first it comes whole");
    let idle = (0..5).map(|_| cost(|_| {})).min().unwrap();
    let costs = [
        (cost(|bag| bag[60].wear = 8), 16),
        (cost(|bag| bag[60].count = u32::MAX), 20),
        (cost(|bag| (bag[1].wear, bag[120].wear) = (0, 0)), 20),
        (cost(|bag| bag[90] = worn(1, 1)), 24),
        // The list's length takes a second byte, and then loses it.
        (cost(|bag| bag.insert(30, worn(1, 1))), 32),
        (cost(|bag| drop(bag.remove(100))), 24),
    ];
    assert!(costs.iter().all(|(cost, most)| cost - idle <= *most), "{costs:?} less {idle}");
}

#[test]
fn a_client_that_lacks_a_field_reads_and_sends_all_the_others() {
    let mut rig = meet(Second::SCHEMA, First::SCHEMA);
    show(&mut rig, &vec![worn(1, 2), worn(3, 4)]);
    rig.run(2);
    rig.world.zones[0].emits.push((HERE, Second::DROP.encode(&worn(5, 6)).into()));
    let ada = Key::new("ada").unwrap().id();
    rig.world.publish(0, ada, "offers/town", Second::OFFERS.encode(&worn(7, 8)));
    let sale = First::SELL.encode(&plain(9));
    for payload in [[&sale[..], &[0]].concat(), sale] {
        rig.players[0].session.input(payload).unwrap();
    }
    rig.run(10);

    let player = &rig.players[0];
    assert_eq!(player.session.me().unwrap().get(First::BAG), Some(vec![plain(2), plain(4)]));
    let heard = player.events.iter().filter_map(|event| match event {
        Event::Emit { payload, .. } => First::DROP.decode(payload),
        Event::Published { topic, payload, .. } => First::OFFERS.decode(topic, payload),
        _ => None,
    });
    let mut counts: Vec<_> = heard.map(|slot| slot.count).collect();
    counts.sort_unstable();
    assert_eq!(counts, [6, 8]);
    assert_eq!(applied(&rig), [None, Some(worn(unworn(), 9))], "a malformed input stays so");
}

#[test]
fn any_other_client_is_refused_with_the_reason_and_replaces_nobody() {
    let mut rig = meet(First::SCHEMA, First::SCHEMA);
    let newer = log_in(&mut rig, Second::SCHEMA);
    assert_eq!(rig.players[newer].verdict(), Some((CloseReason::Incompatible, false)));
    assert_eq!(
        rig.players[newer].closed().unwrap().message,
        "this client does not fit the game's version, so update it: the game has no field \
         `Slot.wear`"
    );
    assert!(rig.players[0].session.is_connected() && rig.players[0].closed().is_none());

    let untyped = log_in(&mut rig, &[]);
    assert!(rig.players[untyped].session.me().is_some(), "a client with no schema is not judged");
}

#[test]
fn an_input_that_waits_through_an_update_of_the_game_is_read_as_it_was_meant() {
    let mut rig = meet(First::SCHEMA, First::SCHEMA);
    rig.lose_parcels = u32::MAX;
    rig.players[0].session.input(First::SELL.encode(&plain(9))).unwrap();
    rig.run(2);
    run_release(&mut rig, Second::SCHEMA);
    rig.tick();
    rig.lose_parcels = 0;
    rig.run(30);
    assert_eq!(applied(&rig), [Some(worn(unworn(), 9))]);
    assert_eq!(rig.players[0].verdict(), None);
}

/// Announces an update whose zones are born three ticks on, and runs the two before it.
fn approach_update(rig: &mut Rig, game: Declarations) {
    let (tick, mut rules) = (rig.world.tick + 3, rig.world.rules.clone());
    rules.schema = gamegrid_schema::Schema::trace(game).unwrap().to_bytes().into();
    rules.version += 1;
    rig.world.next_rules = Some(NextRules { tick, rules });
    rig.world.replace_zones(tick, &[]);
    rig.run(2);
}

fn show_plainly(rig: &mut Rig, count: u32) {
    let view = view_of(|view| view.put(First::BAG, Audience::Owner, &vec![plain(count)]));
    rig.world.thing(Key::new("ada").unwrap().id()).view = view;
}

/// The version that the first player has been told, and its bag as the first release reads it.
fn seen(rig: &Rig) -> (u32, Option<Vec<Slot>>) {
    let session = &rig.players[0].session;
    (session.rules().unwrap().version, session.me().and_then(|me| me.get(First::BAG)))
}

#[test]
fn a_client_reads_and_is_read_in_each_tick_of_an_update_on_one_connection() {
    let mut rig = meet(First::SCHEMA, First::SCHEMA);
    show_plainly(&mut rig, 1);
    approach_update(&mut rig, Second::SCHEMA);
    assert_eq!(seen(&rig), (1, Some(vec![plain(1)])));

    rig.players[0].session.input(First::SELL.encode(&plain(9))).unwrap();
    show(&mut rig, &vec![worn(7, 2)]);
    rig.tick();
    assert_eq!(seen(&rig), (2, Some(vec![plain(2)])));
    rig.run(2);
    assert_eq!(applied(&rig), [Some(worn(unworn(), 9))]);

    rig.world.rules = rig.world.next_rules.take().unwrap().rules;
    rig.world.zones.remove(0);
    show(&mut rig, &vec![worn(7, 3)]);
    rig.tick();
    assert_eq!(seen(&rig), (2, Some(vec![plain(3)])));
    let upgrades = rig.players[0].count(|event| *event == Event::Upgraded);
    assert_eq!((upgrades, rig.players[0].verdict()), (1, None));
}

#[test]
fn a_rejected_update_takes_clients_back_to_the_old_types() {
    let mut rig = meet(First::SCHEMA, First::SCHEMA);
    approach_update(&mut rig, Second::SCHEMA);
    show(&mut rig, &vec![worn(7, 2)]);
    rig.tick();
    assert_eq!(seen(&rig), (2, Some(vec![plain(2)])));

    rig.world.next_rules = None;
    rig.world.zones[1].fail_over();
    show_plainly(&mut rig, 5);
    rig.players[0].session.input(First::SELL.encode(&plain(9))).unwrap();
    rig.run(4);
    assert_eq!(seen(&rig), (1, Some(vec![plain(5)])));
    let applied = rig.world.applied.iter().map(|it| First::SELL.decode(it.input.bytes()));
    assert_eq!((Vec::from_iter(applied), rig.players[0].verdict()), (vec![Some(plain(9))], None));
}

#[test]
fn the_old_zone_of_an_update_that_the_store_has_lost_is_heard_only_in_its_own_types() {
    let mut rig = meet(First::SCHEMA, First::SCHEMA);
    approach_update(&mut rig, Second::SCHEMA);
    show(&mut rig, &vec![worn(7, 2)]);
    rig.tick();

    rig.world.zones.truncate(1);
    rig.world.zones[0].placement.span.until = None;
    rig.world.zones[0].fail_over();
    show_plainly(&mut rig, 5);
    rig.run(4);
    assert_eq!(seen(&rig), (2, Some(vec![plain(2)])));
    rig.world.next_rules = None;
    rig.run(4);
    assert_eq!(seen(&rig), (1, Some(vec![plain(5)])));
}

#[test]
fn an_update_with_the_same_types_leaves_the_view_alone() {
    let mut rig = meet(First::SCHEMA, First::SCHEMA);
    show_plainly(&mut rig, 1);
    approach_update(&mut rig, First::SCHEMA);
    rig.run(5);
    assert_eq!(seen(&rig), (2, Some(vec![plain(1)])));
    let enters = rig.players[0].count(|event| matches!(event, Event::Entered(_)));
    assert_eq!((enters, rig.players[0].verdict()), (1, None));
}

#[test]
fn a_client_that_does_not_fit_an_update_is_refused_only_once_that_is_accepted() {
    let mut rig = meet(Second::SCHEMA, Second::SCHEMA);
    approach_update(&mut rig, First::SCHEMA);
    rig.tick();
    assert_eq!(rig.players[0].verdict(), Some((CloseReason::Reconnect, true)));
    for (is_accepted, verdict) in
        [(false, (CloseReason::Unavailable, true)), (true, (CloseReason::Incompatible, false))]
    {
        if is_accepted {
            rig.world.rules = rig.world.next_rules.take().unwrap().rules;
            rig.tick();
        }
        rig.players[0].events.clear();
        rig.connect(0, 0);
        rig.run(2);
        assert_eq!(rig.players[0].verdict(), Some(verdict));
    }
}

/// Has `ada` log in again after a retained offer and an update, and counts the offers that she gets.
fn retained_offers(game: Declarations, is_accepted: bool) -> usize {
    let mut rig = meet(First::SCHEMA, First::SCHEMA);
    let ada = Key::new("ada").unwrap().id();
    rig.world.publish(0, ada, "offers/town", First::OFFERS.encode(&plain(8)));
    rig.world.published[0].1.is_retained = true;
    rig.run(10);
    approach_update(&mut rig, game);
    rig.tick();
    let next = rig.world.next_rules.take().unwrap();
    if is_accepted {
        rig.world.rules = next.rules;
    } else {
        rig.world.zones[1].fail_over();
    }
    rig.run(10);
    rig.world.thing(ada).view = view_of(|view| view.subscribe("offers/town"));
    rig.run(10);
    // With no schema, it takes the bytes as they are.
    let player = log_in(&mut rig, &[]);
    rig.players[player].count(|event| matches!(event, Event::Published { .. }))
}

#[test]
fn a_retained_message_is_withheld_only_once_its_topic_has_another_type() {
    const OTHER_BAG: Declarations = &[&Second::BAG, &First::SELL, &First::DROP, &First::OFFERS];
    assert_eq!(retained_offers(Second::SCHEMA, true), 0);
    assert_eq!(retained_offers(Second::SCHEMA, false), 1);
    assert_eq!(retained_offers(OTHER_BAG, true), 1);
}

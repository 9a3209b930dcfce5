use gamegrid_contract::publication::BacklogRequest;
use gamegrid_store::{Command, RequestId, Store};
use gamegrid_world::{
    Declarations, TopicType,
    output::{Output, OutputKind},
};

use crate::{
    game::build,
    puppet::{NOW, WHOLE, id, start, start_build},
    solo::{Solo, assert_honest},
};

contract!(
    values_outlast_pruning_and_a_stop,
    a_topic_retains_its_last_message_unless_that_is_empty,
    a_topic_retains_no_message_of_a_type_that_it_no_longer_has,
);

fn values_outlast_pruning_and_a_stop(store: &dyn Store) {
    let set = |name: &str, value: u32| {
        let command = Command::Set { name: name.into(), json: value.to_string() };
        store.command(RequestId::new(&value.to_string(), &[]), &command, NOW).unwrap();
    };
    let mut world = Solo::start(store);
    set("early", 100);
    for round in 0..50 {
        set("round", round);
        world.run(1);
    }
    world.run(20);
    store.prune(20).unwrap();
    assert!(store.history(12..=12).is_err());
    assert_honest(store);

    // Its tick never comes in this run.
    set("round", 77);
    world.stop();
    let mut world = Solo::start(store);
    world.run(12);
    let globals = store.world_at(store.overview().unwrap().floor).unwrap().globals;
    assert_eq!((globals.value("early"), globals.value("round")), (Some(&100), Some(&77)));
    assert_honest(store);
}

fn a_topic_retains_its_last_message_unless_that_is_empty(store: &dyn Store) {
    let [mut zone] = start(store, [WHOLE]);
    zone.step(Vec::new());
    for tick in [[("a", "1"), ("b", "2")], [("a", "3"), ("c", "4")], [("b", ""), ("a", "5")]] {
        let output = |(n, (topic, payload)): (u32, (&str, &'static str))| {
            let kind = OutputKind::Retain { topic: topic.into(), payload: payload.into() };
            Output { from: id(1), n, kind }
        };
        zone.step((0..).zip(tick).map(output).collect());
    }
    let backlog = store.backlog(BacklogRequest { from: 0, max_age_ticks: 0 }).unwrap();
    let mut kept: Vec<_> = backlog.retained.unwrap().into_iter().map(|it| it.payload).collect();
    kept.sort();
    assert_eq!(kept, ["4", "5"]);
}

fn a_topic_retains_no_message_of_a_type_that_it_no_longer_has(store: &dyn Store) {
    const SCHEMA: Declarations = &[&TopicType::<u8>::new("news")];
    let topics = || {
        let backlog = store.backlog(BacklogRequest { from: 0, max_age_ticks: 0 }).unwrap();
        Vec::from_iter(backlog.retained.unwrap().into_iter().map(|it| it.topic))
    };
    let mut world = Solo::start(store);
    world.tell("ann", "pin first");
    world.tell("ann", "retain");
    world.stop();
    assert_eq!(topics().len(), 2);
    let mut build = build();
    build.rules.schema = gamegrid_schema::Schema::trace(SCHEMA).unwrap().to_bytes().into();
    start_build(store, [WHOLE], build);
    assert_eq!(topics(), ["ann"]);
}

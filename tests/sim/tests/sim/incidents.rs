//! Losses that an entity survives are counted once, and the reference agrees with them.

use gamegrid_sim::cluster::Habits;
use gamegrid_world::{Event, Pos, step::MAX_BACKLOG_MESSAGES};

use crate::script::{BORDER, SETTLED, four_zones, key, messages, name, node_at, notes, run_to};

#[test]
fn an_input_that_makes_a_step_panic_costs_only_itself() {
    let mut cluster = four_zones(&[("player:0", Pos::new(BORDER - 1, 9))], |me, events, _| {
        let inputs = events.iter().filter_map(|event| match event {
            // Its number follows that of its type.
            Event::Input(input) => Some(input.bytes()[1]),
            _ => None,
        });
        for number in inputs {
            me.push(number.into());
            assert!(number % 3 != 0, "a multiple of three");
        }
    });
    let client = cluster.add_client(Habits::STILL);
    cluster.run_until("the login", |it| it.session(client).me().is_some()).unwrap();
    (0..7).for_each(|_| cluster.input(client));
    cluster.run_for(3_000_000).unwrap();
    assert_eq!(cluster.tally.of("failed inputs"), 2);
    assert_eq!(notes(&cluster.finish(|_| {}).unwrap(), "player:0"), [1, 2, 4, 5, 7]);
}

#[test]
fn every_message_to_an_overloaded_zone_is_read_or_counted() {
    const TICKS: u64 = 20;
    const PER_TICK: u64 = MAX_BACKLOG_MESSAGES as u64 * 3 / 4;
    let cast = [("hot", Pos::new(BORDER - 1, 9)), ("cool", Pos::new(BORDER, 9))];
    let mut cluster = four_zones(&cast, |me, events, cx| {
        me.resize(1, 0);
        me[0] += messages(events).count() as u64;
        if name(cx) == "cool" && (SETTLED..SETTLED + TICKS).contains(&cx.tick()) {
            (0..PER_TICK).for_each(|n| assert!(cx.send(key("hot").id(), n)));
        }
    });
    run_to(&mut cluster, SETTLED - 50);
    cluster.overload(node_at(&cluster, 0, 0), 125_000 / cluster.step_micros, 6_000_000);
    run_to(&mut cluster, SETTLED + 150);
    let dropped = cluster.tally.of("dropped messages");
    let read = notes(&cluster.finish(|_| {}).unwrap(), "hot")[0];
    assert!(dropped > 0 && read + dropped == TICKS * PER_TICK, "{read} read, {dropped} dropped");
}

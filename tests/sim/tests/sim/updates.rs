//! A new version takes the world over at one tick, or leaves it to the old one.

use std::time::Duration;

use gamegrid_sim::{
    cluster::{AIMS, Cluster, Habits, Stage},
    plan::{MILLI, SECOND},
};
use gamegrid_world::{Event, Pos, Reference};

use crate::script::{
    BORDER, CONVERTED, Script, UNCONVERTIBLE, four_zones, key, messages, name, next_version, notes,
};

/// An input of this byte leaves a note that the next version cannot convert.
const SPOIL: u8 = 7;
const TIMED: u64 = 5;

/// `west` sends to `east`, across a border, in each tick, and `east` notes that and what is public
/// of `west`. `vault` parks, and has posted to itself for later.
fn town() -> (Cluster<Script>, usize) {
    let cast = [
        ("west", Pos::new(BORDER - 2, 9)),
        ("east", Pos::new(BORDER + 2, 9)),
        ("sleeper", Pos::new(9, 120)),
        ("vault", Pos::new(30, 30)),
        ("player:0", Pos::new(100, 100)),
        ("player:newcomer", Pos::new(90, 90)),
    ];
    let mut cluster = four_zones(&cast, |me, events, cx| {
        for event in events {
            match event {
                Event::Mail { msg, .. } => me.push(*msg),
                Event::Input(input) if input.bytes() == [SPOIL] => me.push(UNCONVERTIBLE),
                Event::Input(_) => me.push(0),
                _ => {}
            }
        }
        match name(cx) {
            "west" => drop(cx.send(key("east").id(), 1)),
            "east" => {
                let public = cx.get(key("west").id()).map_or(0, |west| *west.public as u64);
                me.extend(messages(events).map(|msg| msg + 10 * public));
            }
            "vault" if me.is_empty() => {
                me.push(1);
                cx.post_at(&key("vault"), cx.unix_ms() + 20_000, TIMED);
                cx.park();
            }
            _ => cx.sleep(),
        }
    });
    let client = cluster.add_client(Habits::STILL);
    cluster.run_until("the login", |it| it.session(client).me().is_some()).unwrap();
    cluster.act(client, |session| session.reset_longest_gap());
    (cluster, client)
}

/// Sends an input in each tick until `done`, and returns how many, once all are committed.
fn play_until(
    cluster: &mut Cluster<Script>,
    client: usize,
    done: impl Fn(&Cluster<Script>) -> bool,
) -> usize {
    let (mut sent, mut next_at) = (0, 0);
    let play = |it: &mut Cluster<Script>| {
        if it.now >= next_at && it.act(client, |session| session.input(vec![0])).is_ok() {
            (sent, next_at) = (sent + 1, it.now + 50 * MILLI);
        }
        done(it)
    };
    cluster.run_until("the update's outcome", play).unwrap();
    cluster.run_until("the inputs", |it| it.session(client).pending_inputs() == 0).unwrap();
    sent
}

fn is_updated(cluster: &Cluster<Script>) -> bool {
    cluster.update_stage().is_none()
}

fn count(world: &Reference<Script>, name: &str, note: u64) -> usize {
    notes(world, name).iter().filter(|it| **it == note).count()
}

fn assert_unnoticed(cluster: &Cluster<Script>, client: usize) {
    let stats = cluster.session(client).stats(cluster.now);
    assert!(stats.resumes == 0 && stats.longest_gap < Duration::from_millis(120), "{stats:?}");
}

#[test]
fn states_public_parts_and_messages_change_at_one_tick_with_no_gap() {
    let (mut cluster, client) = town();
    let boots = |rules: &mut gamegrid_world::Rules| rules.boot_keys.push(key("player:newcomer"));
    cluster.update_to(next_version(&cluster, boots));
    let inputs = play_until(&mut cluster, client, is_updated);
    assert_unnoticed(&cluster, client);
    assert_eq!(cluster.session(client).rules().unwrap().version, 2);
    assert!(cluster.now < 19 * SECOND, "the timed post came before the update");
    cluster.run_for(23 * SECOND - cluster.now).unwrap();

    let world = cluster.finish(|_| {}).unwrap();
    let mut east = notes(&world, "east").to_vec();
    east.dedup();
    // The first message after the tick was sent before it. `west` now has a note, which counts double.
    assert_eq!(east, [1, CONVERTED, CONVERTED + 21, 21]);
    assert_eq!(notes(&world, "sleeper"), [CONVERTED]);
    assert_eq!(notes(&world, "vault"), [1, CONVERTED, CONVERTED + TIMED]);
    assert_eq!(notes(&world, "player:newcomer"), [0; 0]);
    assert_eq!([0, CONVERTED].map(|note| count(&world, "player:0", note)), [inputs, 1]);
}

#[test]
fn a_conversion_that_panics_at_the_tick_leaves_the_world_to_the_old_build() {
    let (mut cluster, client) = town();
    cluster.update_to(next_version(&cluster, |_| {}));
    cluster.run_until("the change", |it| it.update_stage() == Some(Stage::Committed)).unwrap();
    cluster.timed_input(client, vec![SPOIL]);
    let inputs = play_until(&mut cluster, client, |it| it.tally.of("updates rejected") == 3);
    cluster.run_for(10 * SECOND).unwrap();
    assert_eq!(cluster.tally.of("updates rejected"), 3, "it does not try for ever");
    assert!(cluster.tally.of("votes against an update") >= 3);
    let session = cluster.session(client);
    assert_eq!((session.rules().unwrap().version, session.stats(cluster.now).resumes), (1, 0));

    let world = cluster.finish(|_| {}).unwrap();
    assert_eq!(notes(&world, "sleeper"), [0; 0]);
    assert_eq!([0, UNCONVERTIBLE].map(|note| count(&world, "player:0", note)), [inputs, 1]);
}

#[test]
fn a_build_whose_nodes_all_die_before_the_tick_costs_players_nothing() {
    let (mut cluster, client) = town();
    cluster.update_to(next_version(&cluster, |_| {}));
    cluster.run_until("the change", |it| it.update_stage() == Some(Stage::Committed)).unwrap();
    let tick = cluster.overview().update.unwrap().tick;
    let nodes = cluster.overview().zones.into_iter().map(|row| row.placement);
    for placement in nodes.filter(|it| it.span.born == tick) {
        cluster.kill_noticed(placement.node);
    }
    play_until(&mut cluster, client, |it| it.overview().released > tick + 5);
    assert_unnoticed(&cluster, client);
    assert_eq!(
        (cluster.worlds_model().rules().version, cluster.tally.of("updates rejected")),
        (1, 1)
    );
    cluster.finish(|_| {}).unwrap();
}

#[test]
fn each_role_can_die_at_each_stage_and_the_update_happens_once() {
    for aim @ (.., name) in AIMS {
        let (mut cluster, client) = town();
        cluster.update_to(next_version(&cluster, |_| {}));
        cluster.aim(aim);
        let inputs = play_until(&mut cluster, client, is_updated);
        assert_eq!((cluster.tally.of(name), cluster.build().binary), (1, 1), "{name}");

        let world = cluster.finish(|_| {}).unwrap_or_else(|failure| panic!("{name}: {failure}"));
        assert_eq!(notes(&world, "sleeper"), [CONVERTED], "{name}");
        let counts = [0, CONVERTED].map(|note| count(&world, "player:0", note));
        assert_eq!(counts, [inputs, 1], "{name}");
    }
}

#[test]
fn another_geometry_takes_a_stop_and_a_resume() {
    let (mut cluster, client) = town();
    cluster.update_to(next_version(&cluster, |rules| rules.reach += 1));
    let inputs = play_until(&mut cluster, client, is_updated);
    let counts = ["handovers with a stop", "updates accepted", "logins", "resumes"];
    cluster.run_ticks(20).unwrap();
    assert_eq!(counts.map(|name| cluster.tally.of(name)), [1, 0, 1, 1]);
    let world = cluster.finish(|_| {}).unwrap();
    assert_eq!([0, CONVERTED].map(|note| count(&world, "player:0", note)), [inputs, 1]);
}

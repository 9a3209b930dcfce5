//! Each input policy, seen from the game. `finish` checks every run against `Reference` and `verify`.

use gamegrid_client::Timing;
use gamegrid_sim::{
    cluster::{Cluster, Habits},
    plan::{MILLI, SECOND},
    tally::Tally,
};
use gamegrid_world::{Borders, Ctx, Event, LateInput, Pos, Ring, Rules, Tick};

use crate::script::{BORDER, Notes, PANICS, Script, cluster, four_zones_with, node_at, notes};

const HERE: Pos = Pos::new(BORDER - 2, 20);
const ALONE: [(&str, Pos); 1] = [("player:0", HERE)];
/// The ticks that an input names, counted from the last one that its client has seen.
const LATE: i64 = -1;
const AHEAD: i64 = 5;

#[test]
fn a_late_input_is_applied_now_dropped_or_rolled_back() {
    let play = |policy| {
        let mut scene = Scene::new(&ALONE, |rules| rules.late_input = policy);
        let late = scene.send(LATE, 0, b"a");
        let ahead = scene.send(AHEAD, 0, b"b");
        let (mut got, tally) = scene.finish();
        assert_eq!(got.pop(), Some((b'b', ahead)));
        (got.pop().map(|(_, tick)| tick - late), late_counts(&tally))
    };
    assert_eq!(play(LateInput::ApplyNow), (Some(2), [1, 0, 0]));
    assert_eq!(play(LateInput::RollBack), (Some(0), [0, 1, 0]));
    assert_eq!(play(LateInput::Drop), (None, [0, 0, 1]));
}

#[test]
fn perceived_rolls_back_by_distance_and_influence_also_over_a_border() {
    let rolls_back = |other: &str, distance: i32, influence: u8| {
        let cast = [ALONE[0], (other, HERE.offset(distance, 0))];
        let mut scene = Scene::in_four_zones(&cast, perceived);
        let named = scene.send(LATE, 0, &[influence]);
        let (got, tally) = scene.finish();
        let on_its_tick = got == [(influence, named)];
        assert_eq!(
            (got.len(), late_counts(&tally)),
            (1, [!on_its_tick, on_its_tick, false].map(u64::from))
        );
        on_its_tick
    };
    for side in [-1, 1] {
        assert!(rolls_back("player:1", 4 * side, 1) && !rolls_back("player:1", 5 * side, 4));
        assert!(rolls_back("player:1", 10 * side, 5) && !rolls_back("player:1", 11 * side, 9));
        assert!(!rolls_back("tree", 3 * side, 9));
    }
    assert!(!rolls_back("player:1", -1, 0) && !rolls_back("player:1", -1, PANICS));
}

#[test]
fn an_input_that_matters_takes_those_before_it_back_with_it() {
    let mut scene = Scene::new(&[ALONE[0], ("player:1", HERE.offset(1, 0))], perceived);
    let named = [0, 1, 0].map(|influence| scene.send(LATE, 0, &[influence]))[0];
    let (got, tally) = scene.finish();
    assert_eq!(got, [(0, named), (1, named), (0, named + 2)]);
    assert_eq!(late_counts(&tally), [1, 2, 0]);
}

#[test]
fn the_bucket_keeps_the_spacing_of_inputs_that_name_no_tick() {
    let uneven_gaps = |delay| {
        let mut scene = Scene::with_jitter(delay);
        // The bucket moves until it has met the fastest input, so the first half is not counted.
        for _ in 0..120 {
            scene.cluster.act(0, |session| session.input(vec![1])).unwrap();
            scene.cluster.run_for(100 * MILLI).unwrap();
        }
        let (got, _) = scene.finish();
        assert_eq!(got.len(), 120);
        got[60..].windows(2).filter(|pair| pair[1].1 - pair[0].1 != 2).count()
    };
    let (without, with) = (uneven_gaps(0), uneven_gaps(5));
    assert!(without > 20 && with <= 2, "{without} without the bucket, and {with} with it");
}

#[test]
fn the_bucket_saves_inputs_that_jitter_would_make_late() {
    let play = |delay| {
        let mut scene = Scene::with_jitter(delay);
        let mut due = Vec::new();
        for number in 0..60 {
            let timing = scene.cluster.session(0).timing(scene.cluster.now);
            scene.cluster.timed_input(0, vec![number]);
            due.push((number, timing.tick + Tick::from(delay)));
            scene.cluster.run_for(100 * MILLI).unwrap();
        }
        let (got, tally) = scene.finish();
        assert!(got.iter().all(|each| due.contains(each)), "{got:?} {due:?}");
        assert_eq!(got.len() as u64 + tally.of("late inputs dropped"), 60);
        got.len()
    };
    assert!(play(0) < 55, "{}", play(0));
    assert_eq!(play(5), 60);
}

#[test]
fn a_client_predicts_an_input_for_its_tick_after_the_delay() {
    let mut scene = Scene::new(&ALONE, |rules| rules.input_delay_ticks = 4);
    let named = scene.send(AHEAD, 0, b"a");
    let predicted = |tick| {
        scene.cluster.session(0).predict_through(tick, |_| 0, |count, due| *count += due.len())
    };
    assert_eq!((predicted(named + 3), predicted(named + 4)), (Some(0), Some(1)));
    assert_eq!(scene.finish().0, [(b'a', named + 4)]);
}

#[test]
fn an_input_supersedes_those_of_its_kind_back_to_an_ordinary_one() {
    for ticks in [LATE, AHEAD] {
        let mut scene = Scene::new(&ALONE, |_| {});
        let kinds = [(1, b"a"), (2, b"b"), (1, b"c"), (0, b"d"), (1, b"e"), (1, b"f"), (0, b"g")];
        let named = kinds.map(|(kind, payload)| scene.send(ticks, kind, payload))[0];
        let (got, tally) = scene.finish();
        assert_eq!(got, b"bcdfg".map(|name| (name, named)));
        assert_eq!(tally.of("superseded inputs"), 2);
    }
}

#[test]
fn an_input_is_not_superseded_by_one_that_is_not_due_or_is_dropped() {
    let mut scene = Scene::new(&ALONE, |rules| rules.late_input = LateInput::Drop);
    let first = scene.send(AHEAD, 1, b"a");
    scene.send(AHEAD + 1, 1, b"b");
    scene.send(LATE, 1, b"c");
    let (got, tally) = scene.finish();
    assert_eq!(got, [(b'a', first), (b'b', first + 1)]);
    assert_eq!((tally.of("superseded inputs"), late_counts(&tally)), (0, [0, 0, 1]));
}

#[test]
fn a_late_input_that_is_superseded_causes_no_rollback() {
    let rollbacks = |kind| {
        let mut scene = Scene::new(&ALONE, |_| {});
        let before = scene.cluster.tally.of("rollbacks");
        scene.send(LATE, kind, b"a");
        scene.send(1, kind, b"b");
        let (got, tally) = scene.finish();
        (got.len(), tally.of("rollbacks") - before)
    };
    assert_eq!((rollbacks(0), rollbacks(1)), ((2, 1), (1, 0)));
}

#[test]
fn lockstep_waits_for_a_late_frame_that_time_warp_guesses() {
    let play = |borders| {
        let mut scene = Scene::in_four_zones(&ALONE, |rules| rules.borders = borders);
        let cluster = &mut scene.cluster;
        let before = cluster.session(0).view().tick();
        cluster.hold(node_at(cluster, BORDER, 0), node_at(cluster, 0, 0), SECOND);
        cluster.run_for(900 * MILLI).unwrap();
        let advanced = cluster.session(0).view().tick() - before;
        (advanced, scene.finish().1.of("guessed frames"))
    };
    let (time_warp, lockstep) = (play(Borders::TimeWarp), play(Borders::Lockstep));
    assert!(time_warp.0 >= 17 && time_warp.1 >= 16, "{time_warp:?}");
    assert!(lockstep.0 <= 2 && lockstep.1 == 0, "{lockstep:?}");
}

#[test]
fn a_player_who_lingered_at_a_border_can_play_on_beyond_it() {
    let mut scene = Scene::in_four_zones(&ALONE, |_| {});
    for number in 0..200 {
        scene.send(AHEAD, 0, if number == 150 { GO_EAST } else { b"a" });
        scene.cluster.run_for(50 * MILLI).unwrap();
    }
    let (got, tally) = scene.finish();
    assert_eq!((got.len(), tally.of("crossings")), (200, 1));
}

#[test]
fn a_login_that_was_abandoned_does_not_replace_the_next() {
    let mut cluster = cluster(&ALONE, |_, _| {}, note_inputs);
    cluster.run_ticks(20).unwrap();
    let client = cluster.add_client(Habits::STILL);
    let mut frozen = None;
    while !cluster.session(client).is_connected() {
        // The hello takes a millisecond, and then waits in the frozen gateway.
        cluster.run_for(MILLI / 2).unwrap();
        let Some(gateway) = cluster.gateway_of(client) else { continue };
        if frozen.is_none() {
            cluster.freeze(gateway, 600 * MILLI);
        }
        if *frozen.get_or_insert(gateway) == gateway {
            cluster.disconnect(client);
        }
    }
    cluster.run_ticks(40).unwrap();
    assert!(cluster.tally.of("outdated logins") > 0, "{}", cluster.tally);
    assert!(cluster.session(client).is_connected());
    assert_eq!((cluster.tally.of("logins"), cluster.tally.of("resumes")), (1, 0));
    cluster.finish(|_| {}).unwrap();
}

const GO_EAST: &[u8] = b">";

/// A running world whose players are all in it. The first of them sends the inputs.
struct Scene {
    cluster: Cluster<Script>,
}

impl Scene {
    fn new(cast: &[(&str, Pos)], adjust: impl FnOnce(&mut Rules)) -> Self {
        Self::join(cluster(cast, |rules, _| adjust(rules), note_inputs), cast)
    }

    fn in_four_zones(cast: &[(&str, Pos)], adjust: impl FnOnce(&mut Rules)) -> Self {
        Self::join(four_zones_with(cast, |rules, _| adjust(rules), note_inputs), cast)
    }

    /// Messages take from 50 to 250 ms each way, and late inputs are dropped.
    fn with_jitter(delay: u32) -> Self {
        let mut scene = Self::new(&ALONE, |rules| {
            (rules.input_delay_ticks, rules.late_input) = (delay, LateInput::Drop)
        });
        scene.cluster.move_away(0, 300 * MILLI, 200 * MILLI);
        scene.cluster.run_for(20 * SECOND).unwrap();
        scene
    }

    /// Returns just after a tick's update, so that what is sent then is there for the next tick.
    fn join(mut cluster: Cluster<Script>, cast: &[(&str, Pos)]) -> Self {
        for _ in cast.iter().filter(|(name, _)| name.starts_with("player")) {
            let client = cluster.add_client(Habits::STILL);
            cluster.run_until("the player", |it| it.session(client).me().is_some()).unwrap();
        }
        cluster.run_ticks(10).unwrap();
        let seen = cluster.session(0).view().tick();
        while cluster.session(0).view().tick() == seen {
            cluster.run_for(MILLI).unwrap();
        }
        Self { cluster }
    }

    /// Returns the tick that it named.
    fn send(&mut self, ticks: i64, kind: u32, payload: &[u8]) -> Tick {
        self.cluster.act(0, |session| {
            let mut timing = Timing::default();
            timing.tick = session.view().tick().saturating_add_signed(ticks);
            session.superseding_input(kind, payload.to_vec(), timing).unwrap();
            timing.tick
        })
    }

    /// The first byte and the tick of each input that the game got.
    fn finish(mut self) -> (Vec<(u8, Tick)>, Tally) {
        self.cluster.settle_clients().unwrap();
        let session = self.cluster.session(0);
        assert_eq!(session.applied_input(), session.stats(0).inputs_sent);
        let world = self.cluster.finish(|_| {}).unwrap();
        let got = notes(&world, "player:0").chunks(2).map(|pair| (pair[0] as u8, pair[1]));
        (got.collect(), self.cluster.tally)
    }
}

fn note_inputs(me: &mut Notes, events: &[Event<u64>], cx: &mut Ctx<'_, Script>) {
    for event in events {
        let Event::Input(input) = event else { continue };
        me.extend([input.bytes()[0].into(), cx.tick()]);
        if input.bytes() == GO_EAST {
            cx.move_to(cx.pos().offset(4, 0));
        }
    }
}

fn perceived(rules: &mut Rules) {
    rules.late_input = LateInput::Perceived;
    rules.perception_rings = vec![Ring::new(4, 1), Ring::new(10, 5)];
}

fn late_counts(tally: &Tally) -> [u64; 3] {
    ["late inputs applied", "late inputs rolled back", "late inputs dropped"].map(|it| tally.of(it))
}

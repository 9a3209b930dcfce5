use gamegrid_world::{Event, Pos, digest, journal::TickJournal};

use crate::script::{MAX_STEP, REACH, Stage, id, is};

#[test]
fn near_agrees_with_brute_force() {
    let mut found = 0;
    for seed in 0..40 {
        let draw = |a: u64, b: u64, below: u64| digest::words(&[seed, a, b]) % below;
        let names: Vec<String> = (0..60).map(|n| format!("e{n}")).collect();
        let place = |n| {
            Pos::new(draw(n, 0, 100) as i32, draw(n, 1, 100) as i32).on_layer(draw(n, 2, 2) as u32)
        };
        let cast: Vec<_> =
            names.iter().zip(0..).map(|(name, n)| (name.as_str(), place(n))).collect();
        let radius = draw(0, 3, u64::from(REACH) + 10) as u32;
        let mut stage = Stage::new(&cast, move |me, _, cx| {
            me.extend(cx.near(radius).map(|each| each.id.to_string()))
        });
        stage.run(1);

        for &(name, pos) in &cast {
            let squared = |other: Pos| (other.x - pos.x).pow(2) + (other.y - pos.y).pow(2);
            let mut expected: Vec<_> = cast
                .iter()
                .filter(|&&(other, at)| other != name && at.layer == pos.layer)
                .map(|&(other, at)| (squared(at), id(other).to_string()))
                .filter(|&(squared, _)| squared <= radius.min(REACH).pow(2) as i32)
                .collect();
            expected.sort();
            found += expected.len();
            assert!(
                stage.notes(name).iter().eq(expected.iter().map(|(_, id)| id)),
                "seed {seed}, {name}"
            );
        }
    }
    assert!(found > 1_000);
}

#[test]
fn a_step_reads_the_world_as_it_was_when_the_tick_began() {
    let mut stage = Stage::new(&[("a", Pos::new(10, 10)), ("b", Pos::new(20, 10))], |me, _, cx| {
        let other = cx.near(REACH).next().unwrap();
        me.push(format!("{} {}", other.pos.y, other.public));
        cx.move_to(cx.pos().offset(0, 1));
    });
    stage.run(2);
    assert_eq!(stage.notes("a"), ["10 0", "11 1"]);
    assert_eq!(stage.notes("b"), ["10 0", "11 1"]);
}

#[test]
fn moves_are_cut_to_max_step_and_to_the_world() {
    let mut stage =
        Stage::new(&[("far", Pos::new(50, 50)), ("edge", Pos::new(1, 199))], |_, _, cx| {
            cx.move_to(if is(cx, "far") {
                Pos::new(80, 90).on_layer(3)
            } else {
                Pos::new(i32::MIN, i32::MAX)
            });
        });
    stage.run(1);
    assert_eq!(stage.entity("far").pos, Pos::new(53, 54));
    assert_eq!(stage.entity("edge").pos, Pos::new(0, 199));
    for (x, y) in (-20..20).flat_map(|x| (-20..20).map(move |y| (x, y))) {
        assert!(Pos::default().within(MAX_STEP, Pos::default().toward(Pos::new(x, y), MAX_STEP)));
    }
}

#[test]
fn a_message_reaches_only_as_far_as_reach() {
    let cast = [("a", Pos::new(0, 0)), ("near", Pos::new(30, 0)), ("far", Pos::new(31, 0))];
    let mut stage = Stage::new(&cast, |me, events, cx| {
        if is(cx, "a") && cx.tick() == 2 {
            me.push(format!("{} {}", cx.send(id("near"), 1), cx.send(id("far"), 2)));
        }
        me.extend(
            events
                .iter()
                .filter(|event| matches!(event, Event::Message { .. }))
                .map(|_| "got".into()),
        );
    });
    stage.run(3);
    assert_eq!(stage.notes("a"), ["true false"]);
    assert_eq!((stage.notes("near").len(), stage.notes("far").len()), (1, 0));
}

#[test]
fn no_sender_wins_every_tie() {
    let cast = [("a", Pos::new(0, 0)), ("b", Pos::new(2, 0)), ("judge", Pos::new(1, 0))];
    let mut stage = Stage::new(&cast, |me, events, cx| match events {
        [Event::Message { msg, .. }, _] => me.push(msg.to_string()),
        _ if is(cx, "judge") => {}
        _ => drop(cx.send(id("judge"), is(cx, "a").into())),
    });
    stage.run(201);
    let wins = stage.notes("judge").iter().filter(|note| *note == "1").count();
    assert_eq!(stage.notes("judge").len(), 200);
    assert!((70..130).contains(&wins), "{wins}");
}

#[test]
fn a_sleeper_steps_only_at_its_alarm_or_for_an_event() {
    let mut stage =
        Stage::new(&[("sleeper", Pos::new(0, 0)), ("waker", Pos::new(1, 0))], |me, _, cx| {
            if is(cx, "sleeper") {
                me.push(cx.tick().to_string());
                cx.sleep_until(cx.tick() + 10);
            } else if cx.tick() == 15 {
                cx.send(id("sleeper"), 0);
            }
        });
    stage.run(30);
    assert_eq!(stage.notes("sleeper"), ["2", "12", "16", "26"]);
}

#[test]
fn messages_wait_through_skipped_ticks() {
    let mut stage = Stage::new(&[("a", Pos::new(0, 0))], |me, events, cx| {
        let messages = events.iter().filter(|event| matches!(event, Event::Message { .. })).count();
        me.push(format!("{}:{messages}", cx.tick()));
        cx.send(cx.id(), 0);
    });
    stage.run(1);
    for _ in 0..3 {
        stage.play(TickJournal { skipped: true, ..TickJournal::default() });
    }
    stage.run(1);
    assert_eq!(stage.notes("a"), ["2:0", "6:1"]);
}

#[test]
fn aiming_at_an_entity_in_the_tick_in_which_it_despawns_is_harmless() {
    let mut stage =
        Stage::new(&[("hunter", Pos::new(0, 0)), ("prey", Pos::new(1, 0))], |me, _, cx| {
            if is(cx, "prey") {
                cx.despawn();
            } else {
                me.push(cx.send(id("prey"), 0).to_string());
            }
        });
    let outputs = stage.run(2);
    assert_eq!(stage.notes("hunter"), ["true", "false"]);
    assert_eq!((stage.0.entities().count(), outputs.len()), (1, 1));
}

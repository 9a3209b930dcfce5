use gamegrid_world::{
    Event, Incident, Input, Pos,
    journal::{Item, Letter, Offer, TickJournal},
    output::OutputKind,
    step::MAX_BACKLOG_MESSAGES,
};

use crate::script::{Notes, Stage, id, is, key, mail};

fn set_aside(outputs: &[OutputKind]) -> (Notes, &str) {
    let [OutputKind::SetAside { state, reason, .. }] = outputs else {
        panic!("unexpected outputs: {outputs:?}")
    };
    (state.decode().unwrap(), reason)
}

#[test]
fn a_panic_discards_the_step_and_sets_the_entity_aside() {
    let mut stage =
        Stage::new(&[("bad", Pos::new(0, 0)), ("good", Pos::new(1, 0))], |me, events, cx| {
            me.push(format!("{}:{}", cx.tick(), events.len()));
            if is(cx, "bad") && cx.tick() == 3 {
                cx.send(id("good"), 1);
                cx.post(&key("good"), 2);
                cx.spawn(cx.pos(), Notes::new());
                panic!("out of cheese");
            }
        });
    let outputs = stage.run(3);
    let (state, reason) = set_aside(&outputs);
    assert_eq!(state, ["2:1"]);
    assert!(reason.contains("out of cheese") && reason.contains("failures.rs"), "{reason}");
    assert_eq!(stage.notes("good"), ["2:1", "3:0", "4:0"]);
    assert_eq!(stage.0.entities().count(), 1);
}

#[test]
fn an_entity_that_outgrows_the_size_limit_is_set_aside_as_it_was() {
    let mut stage =
        Stage::new(&[("hoarder", Pos::new(0, 0))], |me, _, _| me.push("x".repeat(20_000)));
    let outputs = stage.run(5);
    let (state, reason) = set_aside(&outputs);
    assert_eq!(state.len(), 3);
    assert!(reason.contains("the limit is 65536"), "{reason}");
}

#[test]
fn a_step_with_too_many_actions_is_set_aside() {
    let mut stage =
        Stage::new(&[("spammer", Pos::new(0, 0))], |_, _, cx| while cx.send(cx.id(), 0) {});
    assert!(set_aside(&stage.run(1)).1.contains("at most 4096 actions"));
}

#[test]
fn an_entity_without_a_key_cannot_park() {
    let mut stage = Stage::new(&[("parent", Pos::new(0, 0))], |_, _, cx| {
        if cx.key().is_none() {
            return cx.park();
        }
        cx.spawn(cx.pos(), Notes::new());
        cx.sleep();
    });
    assert!(set_aside(&stage.run(2)).1.contains("only an entity with a key can park"));
}

#[test]
fn a_spawn_on_another_layer_is_refused() {
    let mut stage = Stage::new(&[("parent", Pos::new(0, 0).on_layer(3))], |_, _, cx| {
        cx.spawn(Pos::new(1, 1).on_layer(4), Notes::new());
    });
    assert!(set_aside(&stage.run(1)).1.contains("on layer 3 cannot spawn on layer 4"));
    assert_eq!(stage.0.entities().count(), 0);
}

/// A player who notes its events and then sleeps, and a neighbor who messages it in tick 2.
fn fragile_player() -> Stage {
    let cast = [("p", Pos::new(0, 0)), ("friend", Pos::new(1, 0))];
    let mut stage = Stage::new(&cast, |me, events, cx| {
        cx.sleep();
        if is(cx, "friend") {
            cx.send(id("p"), 1);
            return;
        }
        assert!(!events.is_empty(), "a sleeper was stepped for nothing");
        for event in events {
            let note = match event {
                Event::Input(input) => String::from_utf8_lossy(input.bytes()).into_owned(),
                Event::Admin { text, .. } => text.clone(),
                Event::Message { .. } => "message".into(),
                _ => continue,
            };
            cx.publish("notes", note.clone());
            assert!(note != "bad" && !me.contains(&note), "cannot take {note}");
            me.push(if note == "huge" { note.repeat(20_000) } else { note });
        }
    });
    stage.offer([mail("p", 1, Letter::Joined { login: 1, claims: "{}".into() })]);
    stage
}

fn inputs(first: u64, texts: &[&'static str]) -> Vec<Offer> {
    let offer = |(seq, text): (u64, &&'static str)| {
        let input = Input::new((*text).into(), 0);
        Offer { to: id("p"), item: Item::Input { login: 1, seq, input } }
    };
    (first..).zip(texts).map(offer).collect()
}

#[test]
fn an_input_that_fails_the_step_is_lost_and_nothing_else() {
    let mut stage = fragile_player();
    let mut offers = inputs(1, &["one", "bad", "two", "one", "huge", "three"]);
    offers.push(mail("p", 2, Letter::Admin { text: "letter".into() }));
    let outputs = stage.offer(offers);
    assert_eq!(stage.notes("p"), ["message", "one", "two", "three", "letter"]);
    assert_eq!(outputs[5..], [OutputKind::Read { key: key("p"), through: 2 }]);

    let lost: Vec<_> = stage.0.incidents().iter().map(|(_, each)| each.to_string()).collect();
    assert_eq!(lost.len(), 3);
    for (told, why) in lost.iter().zip(["cannot take bad", "cannot take one", "the limit is"]) {
        assert!(told.contains(why), "{told}");
    }

    assert_eq!(stage.offer(inputs(7, &["bad"])), []);
    stage.run(2);
    stage.offer(inputs(7, &["bad", "four"]));
    assert_eq!((stage.notes("p").len(), stage.0.incidents()), (6, &[][..]));
}

#[test]
fn a_step_that_fails_without_its_inputs_is_set_aside() {
    let mut stage = fragile_player();
    let mut offers = inputs(1, &["one"]);
    offers.push(mail("p", 2, Letter::Admin { text: "bad".into() }));
    let outputs = stage.offer(offers);
    assert_eq!(set_aside(&outputs).0, Notes::new());
}

#[test]
fn messages_beyond_the_backlog_are_counted() {
    let cast = [("a", Pos::new(0, 0)), ("b", Pos::new(1, 0)), ("target", Pos::new(2, 0))];
    let mut stage = Stage::new(&cast, |me, events, cx| {
        cx.sleep();
        if is(cx, "target") {
            return me.push(events.len().to_string());
        }
        (0..3_000).for_each(|n| assert!(cx.send(id("target"), n)));
    });
    stage.run(1);
    stage.play(TickJournal { skipped: true, ..TickJournal::default() });
    let dropped = Incident::DroppedMessages(6_000 - MAX_BACKLOG_MESSAGES);
    assert_eq!(stage.0.incidents(), [(Some(key("target")), dropped)]);
    stage.run(1);
    assert_eq!(stage.notes("target"), ["1", "4096"]);
}

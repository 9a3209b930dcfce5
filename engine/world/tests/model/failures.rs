use gamegrid_world::{Pos, output::OutputKind};

use crate::script::{Notes, Stage, id, is, key};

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

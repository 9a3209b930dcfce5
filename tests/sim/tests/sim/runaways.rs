//! Steps that never return.

use gamegrid_sim::{plan::SECOND, trap::Trap};
use gamegrid_store::OperatorStore;
use gamegrid_world::Pos;

use crate::script::{BORDER, SETTLED, four_zones, key, name, node_at, run_to};

#[test]
fn an_entity_that_runs_away_as_soon_as_a_late_frame_brings_it_in_is_set_aside() {
    let trap = Trap::default();
    let sprung = trap.clone();
    let mut cluster = four_zones(&[("runner", Pos::new(BORDER - 1, 9))], move |_, _, cx| {
        if name(cx) == "runner" && cx.pos().x >= BORDER {
            sprung.spring(cx.id(), cx.tick());
        } else if name(cx) == "runner" && cx.tick() == SETTLED {
            cx.move_to(Pos::new(BORDER, 9));
        }
    });
    cluster.trap = trap;
    cluster.run_until("the crossing", |it| it.overview().released >= SETTLED - 10).unwrap();
    cluster.hold(node_at(&cluster, 0, 0), node_at(&cluster, BORDER, 0), SECOND);
    run_to(&mut cluster, SETTLED + 60);

    let world = cluster.finish(|_| {}).unwrap();
    let restarts = cluster.tally.of("steps that hung") + cluster.tally.of("steps that crashed");
    assert!((1..=4).contains(&restarts), "{}", cluster.tally);
    assert!(world.entity(key("runner").id()).is_none());
    let set_aside = cluster.store.set_aside(None, 10).unwrap();
    assert!(set_aside.iter().map(|it| it.key.clone()).eq([Some(key("runner"))]));
}

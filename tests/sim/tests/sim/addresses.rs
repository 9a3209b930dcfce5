use gamegrid_world::Pos;

use crate::script::{BORDER, four_zones_with, node_at};

/// The chaotic game's players seldom walk far enough for a new address.
#[test]
fn appends_keep_the_addresses_of_keys_that_cross_borders_while_nodes_die() {
    let names: Vec<_> = (0..12).map(|index| format!("walker:{index}")).collect();
    let place = |index: usize| Pos::new(10 * index as i32, 10 * index as i32);
    let cast: Vec<_> = names.iter().enumerate().map(|(i, name)| (&name[..], place(i))).collect();
    let mut cluster = four_zones_with(
        &cast,
        |rules, plan| (rules.max_step, plan.is_store_remote) = (1, true),
        |me, _, cx| {
            match cx.pos().x {
                0 => me.clear(),
                127 => *me = vec![1],
                _ => {}
            }
            cx.move_to(cx.pos().offset(if me.is_empty() { 1 } else { -1 }, 0));
        },
    );
    for (x, y) in [(0, 0), (BORDER, 0), (BORDER, BORDER), (0, BORDER)] {
        cluster.run_ticks(45).unwrap();
        cluster.kill(node_at(&cluster, x, y));
        cluster.start_node();
    }
    cluster.run_ticks(45).unwrap();
    cluster.finish(|_| {}).unwrap();
    let tally = &cluster.tally;
    assert!(tally.of("restores") >= 4 && tally.of("addresses moved by an append") > 50, "{tally}");
}

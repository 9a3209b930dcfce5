//! How many slots the planner asks for.

use gamegrid_partition::{CellLoad, CellRect, Planner, Settings};

use crate::cluster::Cluster;

#[test]
fn an_idle_slot_is_wanted_once_the_zones_fill_up() {
    assert_eq!(wanted(&mut row_of_zones(4, 70.0)), 4);
    assert_eq!(wanted(&mut row_of_zones(4, 80.0)), 5);
    assert_eq!(wanted(&mut row_of_zones(12, 99.0)), 16);
}

#[test]
fn an_empty_world_wants_a_slot_to_fail_over_to() {
    assert_eq!(wanted(&mut row_of_zones(1, 0.0)), 2);
}

#[test]
fn a_large_world_wants_idle_slots_however_light_its_zones_are() {
    assert_eq!([19, 20, 40].map(|zones| wanted(&mut row_of_zones(zones, 72.0))), [19, 21, 42]);
}

#[test]
fn a_crowd_that_no_cut_helps_counts_as_one_full_zone() {
    assert_eq!(wanted(&mut row_of_zones(1, 5_000.0)), 2);
    assert_eq!(wanted(&mut row_of_zones(3, 5_000.0)), 4);
}

#[test]
fn a_zone_with_no_report_does_not_lower_the_wish() {
    let mut cluster = row_of_zones(4, 80.0);
    cluster.silent.extend(cluster.tree.leaves().map(|leaf| leaf.id).take(1));
    assert_eq!(wanted(&mut cluster), 5);

    cluster.silent.clear();
    cluster.cells.iter_mut().for_each(|cell| cell.load = 70.0);
    assert_eq!(wanted(&mut cluster), 4);
}

#[test]
fn a_mean_load_of_zero_asks_for_no_room() {
    let settings = Settings { provision_to: 0.0, ..Settings::new(100.0, 2) };
    let mut cluster = row_of_zones(4, 99.0);
    cluster.planner = Planner::new(settings);
    assert_eq!(wanted(&mut cluster), 4);
}

/// At rest, with a crowd of `load` in each zone and slots to spare.
fn row_of_zones(zones: usize, load: f64) -> Cluster {
    let bounds = CellRect { x0: 0, y0: 0, x1: 10 * zones as i32, y1: 8 };
    let mut cluster = Cluster::new(bounds, Settings::new(100.0, 2), 100);
    cluster.cells.extend((0..zones as i32).map(|index| CellLoad::new(10 * index + 5, 4, load)));
    cluster.run(10_000);
    assert_eq!(cluster.tree.len(), zones);
    cluster
}

fn wanted(cluster: &mut Cluster) -> usize {
    cluster.now_ms += 500;
    cluster.apply().slots_wanted
}

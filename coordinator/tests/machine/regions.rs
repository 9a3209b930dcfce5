use gamegrid_contract::{
    layout::{MemberId, ZoneGeometry},
    region::Home,
};
use gamegrid_coordinator::Settings;
use gamegrid_world::{Pos, Rect};

use crate::cluster::{Cluster, GATEWAY, SECOND};

/// 3,200 players stand evenly in a square, one crowd in each cell, with this corner.
fn square(x: i32, y: i32) -> Vec<(Pos, u32)> {
    (0..400).map(|n| (Pos::new(x + n % 20 * 1_024 + 512, y + n / 20 * 1_024 + 512), 8)).collect()
}

fn with_homes(count: u64, crowds: Vec<(Pos, u32)>) -> Cluster {
    let mut cluster = Cluster::with(1, Settings::default());
    (cluster.crowds, cluster.load_per_player) = (crowds, 0.0);
    cluster.run(5 * SECOND);
    (0..count).for_each(|number| add_home(&mut cluster, number));
    cluster
}

fn add_home(cluster: &mut Cluster, number: u64) {
    // Not in the order of their ids.
    let id = MemberId(1_000 + number * 7 % 16);
    cluster.members.insert(id, None);
    cluster.homes.insert(id, 100);
    cluster.run(SECOND);
}

fn homes(cluster: &Cluster) -> Vec<Home> {
    cluster.directives.last().unwrap().homes.clone()
}

/// The gateway of each crowd.
fn owners(cluster: &Cluster) -> Vec<MemberId> {
    let homes = homes(cluster);
    let owner = |pos| homes.iter().find(|home| home.region.contains(pos)).unwrap().gateway.member;
    cluster.crowds.iter().map(|(pos, _)| owner(*pos)).collect()
}

fn share_moved(before: &[MemberId], after: &[MemberId]) -> f64 {
    before.iter().zip(after).filter(|(a, b)| a != b).count() as f64 / before.len() as f64
}

#[track_caller]
fn assert_even(cluster: &Cluster) {
    let (homes, owners) = (homes(cluster), owners(cluster));
    assert_eq!(homes.len(), cluster.homes.len());
    assert_eq!(
        homes.iter().map(|it| it.region.area()).sum::<u64>(),
        cluster.build.rules.extent().area()
    );
    for home in &homes {
        assert_eq!(homes.iter().filter(|it| it.region.overlaps(home.region)).count(), 1);
        let count = owners.iter().filter(|owner| **owner == home.gateway.member).count();
        let share = (count * homes.len()) as f64 / owners.len() as f64;
        assert!((0.7..1.3).contains(&share), "{share} of an even share, in {homes:#?}");
    }
}

#[test]
fn regions_tile_the_world_evenly_as_gateways_come_and_go_and_most_players_stay() {
    let mut cluster = with_homes(1, square(10_240, 20_480));
    for number in 1..10 {
        let before = owners(&cluster);
        add_home(&mut cluster, number);
        assert_even(&cluster);
        assert!(share_moved(&before, &owners(&cluster)) <= 0.55, "with {number}");
    }
    while let Some(gone) = cluster.homes.keys().nth(1).copied() {
        let before = owners(&cluster);
        cluster.homes.remove(&gone);
        cluster.run(SECOND);
        assert_even(&cluster);
        assert!(share_moved(&before, &owners(&cluster)) <= 0.7, "without {gone:?}");
    }
}

#[test]
fn regions_follow_a_crowd_that_walks_and_ignore_one_that_only_stirs() {
    let mut cluster = with_homes(8, square(10_240, 20_480));
    let before = homes(&cluster);
    cluster.crowds[0].1 += 5;
    cluster.run(3 * SECOND);
    assert_eq!(homes(&cluster), before);

    cluster.crowds = square(40_960, 1_024);
    cluster.run(3 * SECOND);
    assert_even(&cluster);
}

#[test]
fn a_new_leader_keeps_the_regions() {
    let mut cluster = with_homes(7, square(10_240, 20_480));
    let (before, directed) = (homes(&cluster), cluster.directives.len());
    cluster.take_over();
    cluster.run(5 * SECOND);
    assert_eq!(cluster.directives.last().unwrap().serial.0, 2);
    assert!(cluster.directives[directed..].iter().all(|it| it.homes == before));
}

#[test]
fn every_gateway_can_serve_a_crowd_on_one_spot_and_the_fullest_is_told_to_share() {
    let spot = Pos::new(30_000, 30_000);
    let mut cluster = with_homes(4, vec![(spot, 4_000)]);
    let first = homes(&cluster)[0].gateway.member;
    cluster.homes.insert(first, 3_700);
    cluster.run(2 * SECOND);

    let homes = homes(&cluster);
    assert!(homes.iter().all(|home| home.reach(&cluster.build.rules).contains(spot)), "{homes:?}");
    let pressure: Vec<_> = homes.iter().map(|home| (home.surplus, home.has_room)).collect();
    assert_eq!(pressure, [(2_700, false), (0, true), (0, true), (0, true)]);
}

#[test]
fn a_gateway_without_a_public_address_gets_no_region_and_can_still_be_the_herald() {
    let cluster = with_homes(1, Vec::new());
    let Rect { x1, .. } = cluster.build.rules.extent();
    let status = cluster.machine.status();
    let regions = status.gateways.iter().map(|it| it.regions.iter().map(|it| it.x1).collect());
    assert_eq!(regions.collect::<Vec<Vec<_>>>(), [vec![], vec![x1]]);
    assert_eq!(cluster.directives.last().unwrap().gateways, [GATEWAY, MemberId(1_000)]);
}

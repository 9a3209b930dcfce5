//! The checkpoints between the regular ones.

use gamegrid_contract::{
    append::{Answer, Append, Checkpoint, Interim},
    control::Order,
    layout::{Vote, ZoneId},
};
use gamegrid_store::Store;
use gamegrid_world::Tick;

use crate::{backends::Database, puppet::*};

contract!(
    all_zones_hear_the_shortest_interval_that_one_wants,
    a_restore_starts_at_the_last_interim_checkpoint_that_every_zone_has_passed,
    none_counts_from_a_layout_change_until_the_next_regular_checkpoint,
);

mod rows {
    use gamegrid_store::Entry;

    use super::*;

    databases!(
        only_the_interim_checkpoints_that_a_restore_can_need_are_kept,
        the_audit_finds_damage_to_one_that_a_restore_needs,
    );

    fn the_audit_finds_damage_to_one_that_a_restore_needs(database: &Database) {
        let store = database.open();
        let [mut zone] = start(&*store, [WHOLE]);
        zone.checkpoint(checkpoint(10, true, &[(1, 10)], &[]));
        interim(&mut zone, checkpoint(12, false, &[(1, 12)], &[]));
        let faults = || {
            let mut faults = String::new();
            let mut note = |entry| {
                if let Entry::Fault { what, .. } = entry {
                    faults += &what;
                }
            };
            store.inventory(&mut note).unwrap();
            faults
        };
        assert_eq!(faults(), "");
        database.sql("UPDATE gamegrid_interims SET body = substr(body, 2)");
        assert!(faults().contains("gamegrid_interims"), "{}", faults());
        database.sql("DELETE FROM gamegrid_interims");
        assert!(faults().contains("gamegrid_interims"), "{}", faults());
    }

    fn only_the_interim_checkpoints_that_a_restore_can_need_are_kept(database: &Database) {
        let store = database.open();
        let [mut zone] = start(&*store, [WHOLE]);
        zone.checkpoint(checkpoint(10, true, &[(1, 10)], &[]));
        for tick in [12, 14, 16] {
            interim(&mut zone, checkpoint(tick, false, &[(1, tick as i32)], &[]));
        }
        let kept = || {
            store.prune(1_000).unwrap();
            database.number("SELECT count(*) FROM gamegrid_interims")
        };
        assert_eq!((kept(), restored(&*store, 1, 1)), (1, (16, vec![(1, 16)])));
        zone.checkpoint(checkpoint(20, false, &[], &[]));
        assert_eq!((zone.append(20, 20).floor, kept()), (20, 0));
    }
}

/// Commits through its tick.
fn interim(zone: &mut Puppet<'_>, checkpoint: Checkpoint) -> Answer {
    let draft = zone.draft(checkpoint.tick, checkpoint.tick);
    let interim = Interim { wanted_ticks: None, checkpoint: Some(checkpoint) };
    zone.send(Append { interim, ..draft }, NOW)
}

/// The tick at which the zone starts, and its entities by number and x.
fn restored(store: &dyn Store, zone: u64, incarnation: u64) -> (Tick, Vec<(u8, i32)>) {
    let restore = store.restore(ZoneId(zone), incarnation).unwrap();
    let entities = restore.snapshot.entities.iter();
    (restore.floor, entities.map(|it| (it.id.to_bytes()[0], it.pos.x)).collect())
}

fn all_zones_hear_the_shortest_interval_that_one_wants(store: &dyn Store) {
    let mut zones = start(store, [WEST, EAST]);
    let mut want = |wishes: [Option<Tick>; 2]| {
        for (zone, wanted_ticks) in zones.iter_mut().zip(wishes) {
            let draft = zone.draft(zone.last.sealed + 1, zone.last.sealed + 1);
            zone.send(Append { interim: Interim { wanted_ticks, checkpoint: None }, ..draft }, NOW);
        }
        zones.each_ref().map(|zone| store.append(&zone.last, NOW).unwrap().interim_ticks)
    };
    assert_eq!(want([None, Some(50)]), [Some(50); 2]);
    assert_eq!(want([Some(20), Some(50)]), [Some(20); 2]);
    assert_eq!(want([None, None]), [None; 2]);
}

fn a_restore_starts_at_the_last_interim_checkpoint_that_every_zone_has_passed(store: &dyn Store) {
    let [mut west, mut east] = start(store, [WEST, EAST]);
    west.checkpoint(checkpoint(10, true, &[(1, 10), (2, 20), (3, 30)], &[]));
    east.checkpoint(checkpoint(10, true, &[(4, 17_000)], &[]));
    interim(&mut west, checkpoint(12, false, &[(2, 21)], &[]));
    east.append(12, 12);
    assert_eq!(restored(store, 1, 1).0, 10, "the east has left it out");

    interim(&mut west, checkpoint(14, false, &[(2, 22)], &[1]));
    assert_eq!(interim(&mut east, checkpoint(14, false, &[(4, 16_000)], &[])).floor, 10);
    interim(&mut west, checkpoint(16, false, &[(2, 23)], &[1]));
    assign(store, 1, 1);
    interim(&mut east, checkpoint(16, false, &[(4, 15_000)], &[]));
    assert_eq!(restored(store, 1, 2), (14, vec![(2, 22), (3, 30), (4, 16_000)]));
    assert_eq!(store.restore(ZoneId(1), 2).unwrap().hashes.len(), 3);
    assert_eq!(store.world_at(10).unwrap().entities.len(), 4);

    Puppet::restore(store, 1, 2).append(17, 17);
    east.append(17, 17);
    assert_eq!(restored(store, 2, 1).0, 16, "that of an earlier incarnation holds");
}

fn none_counts_from_a_layout_change_until_the_next_regular_checkpoint(store: &dyn Store) {
    let [mut old, mut east] = start(store, [WEST, EAST]);
    order(store, Order::Propose(proposal(store, 14, &[1], &[WEST])));
    let mut new = Puppet::restore(store, 3, 1);
    for zone in [&mut old, &mut new] {
        zone.vote(Vote::Promise { change: 2 });
    }
    for zone in [&mut old, &mut east] {
        zone.checkpoint(checkpoint(10, true, &[], &[]));
        interim(zone, checkpoint(12, false, &[], &[]));
    }
    let last = Interim { wanted_ticks: None, checkpoint: Some(checkpoint(14, false, &[], &[])) };
    old.send(Append { interim: last, ..old.draft(13, 13) }, NOW);
    interim(&mut east, checkpoint(14, false, &[], &[]));
    assert_eq!((new.append(14, 14).released, restored(store, 2, 1).0), (14, 12));

    for zone in [&mut new, &mut east] {
        zone.checkpoint(checkpoint(20, true, &[], &[]));
        zone.append(21, 21);
    }
    for zone in [&mut new, &mut east] {
        interim(zone, checkpoint(22, false, &[], &[]));
    }
    assert_eq!(restored(store, 3, 1).0, 22);
}

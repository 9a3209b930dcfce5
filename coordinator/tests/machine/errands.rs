use gamegrid_contract::{
    control::{Found, RoleReport},
    layout::MemberId,
};
use gamegrid_coordinator::{ERRAND_MICROS, MAX_ANNOUNCEMENTS, MAX_LOOKUPS};
use gamegrid_world::{EntityId, Pos, Stored, Tick, entity::EntityRecord};

use crate::cluster::{Cluster, SECOND};

#[test]
fn publications_ride_in_every_directive_for_a_while_and_are_bounded() {
    let mut cluster = Cluster::settled(1, 1);
    let publish = |it: &mut Cluster| it.machine.publish(it.now, "news".into(), "hi".into());
    assert!((0..MAX_ANNOUNCEMENTS).all(|_| publish(&mut cluster)) && !publish(&mut cluster));
    cluster.run(ERRAND_MICROS / 2);
    let carried = cluster.directive().announcements.clone();
    assert_eq!(carried.len(), MAX_ANNOUNCEMENTS);
    assert!(carried.is_sorted_by(|earlier, later| earlier.serial < later.serial));
    cluster.run(ERRAND_MICROS);
    assert_eq!(cluster.directive().announcements, []);

    cluster.take_over();
    assert!(publish(&mut cluster));
    cluster.run(SECOND);
    assert!(cluster.directive().announcements[0].serial > carried.last().unwrap().serial);
}

#[test]
fn a_lookup_takes_only_a_fresh_answer_about_its_entity() {
    let mut cluster = Cluster::settled(1, 1);
    cluster.run(SECOND);
    let [wanted, other] = [1, 2].map(|byte| EntityId::from_bytes([byte; 16]));
    let lookup = cluster.machine.look_up(cluster.now, wanted).unwrap();
    cluster.step();
    assert_eq!(cluster.directive().lookups, [wanted]);
    let tick = cluster.executed;
    for (id, tick, is_taken) in [(other, tick, false), (wanted, 1, false), (wanted, tick, true)] {
        let mut report = cluster.report(MemberId(1));
        let RoleReport::Node { zones, .. } = &mut report.role else { panic!("it is no node") };
        zones[0].found.push(found(id, tick));
        cluster.machine.handle_report(cluster.now, report);
        assert_eq!(cluster.machine.take_found(lookup), is_taken.then(|| found(id, tick)));
    }

    assert_eq!(
        (0..99).map_while(|_| cluster.machine.look_up(cluster.now, other)).count(),
        MAX_LOOKUPS
    );
    cluster.run(ERRAND_MICROS + SECOND);
    assert_eq!(cluster.directive().lookups, []);
}

fn found(id: EntityId, tick: Tick) -> Found {
    let (pos, state) = (Pos::default(), Stored::encode(1, &7).unwrap());
    let (wake, fresh, keyed, messages, mail) = Default::default();
    Found { tick, entity: EntityRecord { id, pos, state, wake, fresh, keyed, messages, mail } }
}

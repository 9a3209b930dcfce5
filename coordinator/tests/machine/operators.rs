use gamegrid_contract::{
    control::{Announcement, Found, Instruction, RoleReport},
    layout::MemberId,
};
use gamegrid_coordinator::{ANNOUNCEMENT_MICROS, LOOKUP_MICROS, MAX_LOOKUPS, WorldState};
use gamegrid_world::{EntityId, Pos, Stored, Tick, entity::EntityRecord};

use crate::cluster::{Cluster, GATEWAY, SECOND};

#[test]
fn a_publication_is_in_every_directive_for_a_while_under_one_serial_whoever_leads() {
    let mut cluster = Cluster::settled(1, 1);
    let news = Announcement { serial: (0, 1), topic: "news".into(), payload: "hi".into() };
    cluster.instruct(Instruction::Publish(news.clone()));
    for _ in 0..2 {
        cluster.run(ANNOUNCEMENT_MICROS / 2);
        assert_eq!(cluster.directive().announcements, std::slice::from_ref(&news));
        cluster.take_over();
    }
    cluster.run(SECOND);
    cluster.members.remove(&GATEWAY);
    cluster.run(3 * ANNOUNCEMENT_MICROS);
    cluster.members.insert(GATEWAY, None);
    cluster.run(SECOND);
    assert_eq!(cluster.directive().announcements, [news], "a gateway that was cut off gets it");
    cluster.run(ANNOUNCEMENT_MICROS);
    assert_eq!((cluster.directive().announcements.len(), cluster.store.instructions.len()), (0, 0));
}

#[test]
fn a_stop_and_a_drain_outlive_the_leader_that_took_them() {
    let mut cluster = Cluster::settled(2, 1);
    cluster.store.instructions =
        vec![(1, Instruction::Drain(vec![MemberId(1)])), (2, Instruction::Stop)];
    cluster.take_over();
    cluster.run_until(|it| it.machine.state() == WorldState::Stopped);
    assert_eq!(cluster.store.instructions.len(), 1, "the stop is done before it is reported");

    cluster.take_over();
    cluster.run_until(|it| it.machine.state() == WorldState::Running);
    cluster.run_until(|it| it.holders() == [MemberId(2)]);
    cluster.kill(MemberId(1));
    cluster.run_until(|it| it.store.instructions.is_empty());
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
        cluster.machine.handle_report(cluster.now, report, Default::default());
        assert_eq!(cluster.machine.take_found(lookup), is_taken.then(|| found(id, tick)));
    }

    assert_eq!(
        (0..999).map_while(|_| cluster.machine.look_up(cluster.now, other)).count(),
        MAX_LOOKUPS
    );
    cluster.run(LOOKUP_MICROS + SECOND);
    assert_eq!(cluster.directive().lookups, []);
}

fn found(id: EntityId, tick: Tick) -> Found {
    let (pos, state) = (Pos::default(), Stored::encode(1, &7).unwrap());
    Found { tick, entity: EntityRecord::arriving(id, pos, state, None) }
}

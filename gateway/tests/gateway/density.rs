//! Nudges and patches: what they save, and that a client which reads neither loses nothing.

use gamegrid_proto::client::{
    records::{PartChange, Record},
    v1,
};
use gamegrid_world::{Audience, Pos};
use prost::Message;

use crate::{
    rig::{Player, Rig, settings, token},
    script::{Random, World, id, view_of},
};

const HERE: Pos = Pos::new(20_000, 20_000);

#[test]
fn fifty_who_steer_in_every_tick_are_right_to_one_unit_in_under_three_bytes_each() {
    let mut world = World::new(&[]);
    (world.rules.view_radius, world.spawn) = (15_000, Some(HERE));
    let (mut rig, mut random) = (Rig::with(world, settings()), Random(1));
    let [dense, plain] = ["ada", "bob"].map(|key| rig.add(0, token(key)));
    rig.players[plain].is_plain = true;
    let look = |heading: u8| view_of(|view| view.bytes(3, Audience::Everyone, &[100, heading, 2]));
    (0..50).for_each(|number| rig.world.put(id(number), HERE, look(0)));
    rig.run(10);
    rig.players.iter_mut().for_each(|player| player.raw.clear());
    let mut walkers = [(20_000.0, 20_000.0, 0.0_f64, 0.0); 50];
    for tick in 0..200 {
        for (number, (x, y, heading, turn)) in (0..).zip(&mut walkers) {
            if (tick + number) % 20 == 0 {
                *turn = f64::from(random.around(125)) / 1e3;
            }
            *heading += *turn;
            (*x, *y) = (*x + 25.0 * heading.cos(), *y + 25.0 * heading.sin());
            let thing = rig.world.thing(id(number));
            thing.pos = Pos::new(x.round() as i32, y.round() as i32);
            thing.view = look((*heading * 40.0) as i32 as u8);
        }
        rig.tick();
        for (number, walker) in (0..).zip(&walkers) {
            let (pos, heading) = (rig.world.thing(id(number)).pos, (walker.2 * 40.0) as i32 as u8);
            for player in &rig.players {
                assert!(player.position_of(id(number)).unwrap().within(1, pos));
                assert_eq!(player.part_of(id(number), 3), Some(&[100, heading, 2][..]));
            }
        }
    }
    let bytes = |player: usize| rig.players[player].raw.iter().map(|it| it.len()).sum::<usize>();
    assert!(bytes(dense) < 200 * 50 * 3, "{} bytes", bytes(dense));
    assert_eq!([dense, plain].map(|it| got_short_forms(&rig.players[it])), [true, false]);
}

#[test]
fn a_changed_slot_costs_its_owner_under_64_bytes_even_after_missed_updates() {
    let mut rig = Rig::new(&[]);
    let ada = rig.join("ada", HERE);
    let connection = rig.players[0].link.unwrap().1;
    let mut bag: Vec<_> = (0..100).map(|slot| (format!("item {slot}"), slot, [slot; 3])).collect();
    for (round, changed) in [&[][..], &[50], &[3, 97], &[0]].into_iter().enumerate() {
        rig.players[0].raw.clear();
        for &slot in changed {
            rig.gateways[0].handle_writable(rig.now, connection, false);
            bag[slot] = ("iron sword".into(), 1_000, [7, 8, 9]);
            rig.world.thing(ada).view = view_of(|view| view.json(1, Audience::Owner, &bag));
            rig.tick();
        }
        rig.world.thing(ada).view = view_of(|view| view.json(1, Audience::Owner, &bag));
        rig.gateways[0].handle_writable(rig.now, connection, true);
        rig.tick();
        let player = &rig.players[0];
        assert_eq!(player.part_of(ada, 1), Some(&serde_json::to_vec(&bag).unwrap()[..]));
        let bytes: usize = player.raw.iter().map(|message| message.len()).sum();
        assert!(if round == 0 { bytes > 2_000 } else { bytes <= 64 * changed.len() }, "{bytes}");
    }
    assert!(got_short_forms(&rig.players[0]));
}

fn got_short_forms(player: &Player) -> bool {
    let messages = player.raw.iter().map(|bytes| v1::ServerMessage::decode(&bytes[..]).unwrap());
    messages.filter_map(|message| message.update).any(|update| {
        let mut rest = &update.entities[..];
        let records = std::iter::from_fn(|| Record::read(&mut rest).ok());
        let mut parts = records.flat_map(|record| record.parts.iter());
        !update.nudges.is_empty() || parts.any(|(_, it)| matches!(it, PartChange::Patched(_)))
    })
}

use gamegrid::testing::TestWorld;

use super::*;
use crate::goods::{BAG, QUESTS};

fn world(form: Form) -> TestWorld<Bazaar> {
    let bazaar = Bazaar::new(100.0, form);
    let mut world = TestWorld::with(bazaar, bazaar.rules()).unwrap();
    world.login("ada");
    world.edit("ada", |pos, _| *pos = Pos::new(5_000, 5_000));
    world
}

#[test]
fn a_player_curves_toward_its_stick_and_reaches_five_metres_a_second() {
    let mut world = world(Form::Shared);
    world.input("ada", [0, -127_i8 as u8]);
    world.run(20);
    let turned = world.pos("ada");
    assert!(turned.x > 5_010 && turned.y < 4_800, "{turned:?}");
    world.run(20);
    assert_eq!(world.pos("ada"), turned.offset(0, -500));
}

#[test]
fn a_wall_stops_a_player_and_no_client_sees_it() {
    let mut world = world(Form::Shared);
    let wall = world.entities().into_iter().find(|it| matches!(it.state, State::Wall)).unwrap().pos;
    world.edit("ada", |pos, _| *pos = wall.offset(-300, 0));
    world.input("ada", [127, 0]);
    world.run(60);
    assert!((100..=125).contains(&(wall.x - world.pos("ada").x)), "{:?}", world.pos("ada"));
    assert_eq!(world.view("ada").len(), 1);
}

#[test]
fn in_every_form_only_the_owner_sees_its_goods_and_one_slot_changes_every_two_seconds() {
    for form in Form::ALL {
        let (mut world, ada) = (world(form), Key::new("ada").unwrap().id());
        world.login("bob");
        world.edit("bob", |pos, _| *pos = Pos::new(5_500, 5_000));
        let part =
            |world: &TestWorld<Bazaar>, key, part| world.view(key)[&ada].parts.get(&part).cloned();
        let sizes =
            |key| [LOOK, BAG, QUESTS].map(|it| part(&world, key, it).map(|it| it.len() / 500));
        assert!(matches!(sizes("ada"), [Some(0), Some(3..), Some(1..)]), "{form:?}");
        assert_eq!(sizes("bob"), [Some(0), None, None]);
        let mut changes = 0;
        for _ in 0..80 {
            let before = part(&world, "ada", BAG);
            world.run(1);
            changes += u32::from(part(&world, "ada", BAG) != before);
        }
        assert_eq!(changes, 2, "{form:?}");
    }
}

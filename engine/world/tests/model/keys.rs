use gamegrid_world::{
    Event, Input, Pos, RulesExt, Stored,
    journal::{Item, Letter, Offer, TickJournal},
    output::OutputKind,
    reference::ReferenceError,
};

use crate::script::{Stage, arrival, id, key, mail, rules};

fn listener() -> Stage {
    Stage::new(&[("p", Pos::new(5, 5))], |me, events, cx| {
        me.extend(events.iter().filter_map(|event| match event {
            Event::Input(input) => Some(String::from_utf8_lossy(input.bytes()).into_owned()),
            Event::Joined { .. } => Some("joined".into()),
            Event::Left => Some("left".into()),
            Event::Mail { msg, .. } => Some(format!("mail {msg}")),
            _ => None,
        }));
        cx.sleep();
    })
}

fn input(login: u64, seq: u64) -> Offer {
    Offer {
        to: id("p"),
        item: Item::Input { login, seq, input: Input::new(format!("{login}.{seq}").into(), 0) },
    }
}

fn joined(seq: u64, login: u64) -> Offer {
    mail("p", seq, Letter::Joined { login, claims: "{}".into() })
}

fn post(seq: u64, msg: impl serde::Serialize) -> Offer {
    mail("p", seq, Letter::Post { from: None, msg: Stored::encode(1, &msg).unwrap() })
}

#[test]
fn an_input_applies_once_in_order_and_only_in_its_login() {
    let mut stage = listener();
    stage.offer([joined(1, 1)]);
    stage.offer([input(1, 2), input(1, 1), input(1, 1), input(1, 3)]);
    stage.offer([input(1, 1), input(1, 2), joined(2, 2)]);
    stage.offer([input(1, 3), input(2, 1), mail("p", 3, Letter::Left { login: 1 })]);
    stage.offer([mail("p", 4, Letter::Left { login: 2 })]);
    stage.offer([input(2, 2)]);
    assert_eq!(stage.notes("p"), ["joined", "1.1", "1.2", "joined", "2.1", "left"]);
}

#[test]
fn a_tombstone_uses_up_its_number_only_if_that_is_the_next() {
    let dropped = |login, seq| Offer { to: id("p"), item: Item::Dropped { login, seq } };
    let mut stage = listener();
    stage.offer([joined(1, 1)]);
    stage.offer([dropped(1, 2), dropped(2, 1), input(1, 1), dropped(1, 1)]);
    stage.offer([input(1, 2), dropped(1, 3)]);
    stage.offer([input(1, 3), input(1, 4)]);
    assert_eq!(stage.notes("p"), ["joined", "1.1", "1.2", "1.4"]);
}

#[test]
fn an_offer_misses_outside_its_rectangle() {
    let mut stage = listener();
    let elsewhere = gamegrid_world::Rect { x0: 6, ..rules().bounds() };
    stage
        .0
        .step(&[(elsewhere, &TickJournal { offers: vec![post(1, 7)], ..TickJournal::default() })])
        .unwrap();
    assert!(stage.notes("p").is_empty());
}

#[test]
fn mail_is_read_once_and_what_does_not_decode_is_reported() {
    let mut stage = listener();
    let outputs = stage.offer([post(1, 7), post(1, 7), post(2, "text"), post(3, 9), post(5, 1)]);
    assert_eq!(stage.notes("p"), ["mail 7", "mail 9"]);
    assert!(matches!(&outputs[0], OutputKind::Undeliverable { mail, .. } if mail.seq == 2));
    assert_eq!(outputs[1..], [OutputKind::Read { key: key("p"), through: 3 }]);
}

#[test]
fn a_teleport_leaves_the_world_with_the_state_after_the_step() {
    let mut stage = Stage::new(&[("p", Pos::new(5, 5))], |me, _, cx| {
        me.push("packed".into());
        cx.teleport(Pos::new(999, 7).on_layer(2));
    });
    let [OutputKind::Parked { pos, state, teleport: true, .. }] = &stage.run(1)[..] else {
        panic!("no teleport")
    };
    assert_eq!((*pos, state.decode()), (Pos::new(199, 7).on_layer(2), Ok(["packed".to_owned()])));
    assert_eq!(stage.0.entities().count(), 0);
}

#[test]
fn a_park_after_a_teleport_rests_at_the_destination() {
    const THERE: Pos = Pos::new(90, 7).on_layer(2);
    let mut stage = Stage::new(&[("p", Pos::new(5, 5))], |_, _, cx| {
        cx.teleport(THERE);
        cx.move_to(Pos::new(6, 6));
        cx.park();
    });
    let outputs = stage.run(1);
    assert!(matches!(outputs[..], [OutputKind::Parked { pos: THERE, teleport: false, .. }]));
}

#[test]
fn the_arrival_of_a_live_key_is_an_error() {
    let journal =
        TickJournal { arrivals: vec![arrival("p", Pos::new(90, 90))], ..TickJournal::default() };
    let result = listener().0.step(&[(rules().bounds(), &journal)]);
    assert_eq!(result, Err(ReferenceError::Doubled { id: id("p"), tick: 2 }));
}

#[test]
fn a_step_knows_whether_its_player_is_in_after_its_events() {
    let mut stage =
        Stage::new(&[("p", Pos::new(5, 5))], |me, _, cx| me.push(cx.is_joined().to_string()));
    stage.run(1);
    stage.offer([joined(1, 1)]);
    stage.run(1);
    stage.offer([mail("p", 2, Letter::Left { login: 1 })]);
    assert_eq!(stage.notes("p"), ["false", "true", "true", "false"]);
}

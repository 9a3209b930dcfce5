//! Players who come back: guests by their secrets, and any client whose login has ended unasked.

use gamegrid_client::{CloseReason, Credential, Event};
use gamegrid_contract::{epoch::WorldId, login::LoginEnd};
use gamegrid_world::Pos;

use crate::{
    rig::{Rig, token},
    script::{World, id, plain_view},
};

const HERE: Pos = Pos::new(10_000, 10_000);
const TICKS_OF_25_SECONDS: u64 = 500;

#[test]
fn a_secret_brings_its_guest_back_on_a_gateway_that_has_never_seen_it() {
    let mut first = Rig::new(&[]);
    let [ada, bob] = [(); 2].map(|()| first.add(0, Credential::Guest("Ada".into())));
    first.run(3);
    let (ada, bob) = (&first.players[ada].session, &first.players[bob].session);
    assert!(ada.key() != bob.key() && ada.guest_secret() != bob.guest_secret());

    let mut later = Rig::new(&[]);
    later.add(1, guest(ada.guest_secret().unwrap()));
    later.run(3);
    let back = &later.players[0].session;
    assert_eq!((back.key(), back.guest_secret()), (ada.key(), ada.guest_secret()));
}

#[test]
fn a_secret_that_is_damaged_or_made_from_a_key_is_refused() {
    let mut rig = Rig::new(&[]);
    rig.add(0, Credential::Guest("Ada".into()));
    rig.run(3);
    let session = &rig.players[0].session;
    let (key, secret) = (session.key().unwrap(), session.guest_secret().unwrap());
    let digits = &key["guest:".len()..];
    for wrong in [
        key.to_owned(),
        digits.to_owned(),
        format!("{digits}{}", &secret[32..]),
        secret[..39].to_owned(),
        format!("{secret}\n"),
        "0".repeat(40),
        format!("x{}", "é".repeat(20)),
    ] {
        let player = rig.add(0, guest(&wrong));
        rig.run(2);
        let verdict = rig.players[player].verdict();
        assert_eq!(verdict, Some((CloseReason::Unauthorized, false)), "{wrong}");
    }
    assert_eq!((rig.world.logins.len(), rig.players[0].verdict()), (1, None));
}

#[test]
fn a_guest_that_sleeps_for_25_seconds_logs_in_again_as_itself() {
    let mut rig = playing(Credential::Guest("Ada".into()));
    rig.world.put(id(1), HERE, plain_view());
    rig.players[0].session.input(b"before".to_vec()).unwrap();
    rig.run(10);
    let key = rig.players[0].session.key().map(String::from);
    rig.players[0].reading = false;
    rig.run(TICKS_OF_25_SECONDS);
    rig.players[0].reading = true;
    rig.players[0].session.input(b"in doubt".to_vec()).unwrap();
    reconnect(&mut rig);

    assert_eq!(rig.players[0].session.input(b"after".to_vec()), Ok(3));
    rig.run(10);
    let player = &rig.players[0];
    let expired = |event: &Event| matches!(event, Event::Expired { lost_inputs: 1, .. });
    assert_eq!((player.count(expired), joins(&rig), player.leaves()), (1, 2, 0));
    assert_eq!(player.session.key(), key.as_deref());
    assert!(rig.world.applied.iter().map(|it| it.input.bytes()).eq([&b"before"[..], b"after"]));
    let stats = player.session.stats(rig.now);
    assert_eq!((stats.inputs_sent, stats.inputs_committed, stats.inputs_lost), (3, 2, 1));
    assert_eq!((player.session.applied_input(), player.session.pending_inputs()), (3, 0));
}

#[test]
fn a_kick_a_refusal_or_a_newer_login_during_a_cut_is_final() {
    let ends = [
        (Some(LoginEnd::Kicked("rude".into())), CloseReason::Kicked),
        (Some(LoginEnd::Refused("no".into())), CloseReason::Refused),
        (None, CloseReason::Replaced),
    ];
    for (end, reason) in ends {
        let mut rig = playing(token("ada"));
        rig.disconnect(0, false);
        match end {
            Some(_) => rig.world.logins.values_mut().for_each(|login| login.end = end.clone()),
            None => _ = rig.add(1, token("ada")),
        }
        rig.run(TICKS_OF_25_SECONDS);
        reconnect(&mut rig);
        let ended = rig.players[0].session.ended().map(|closed| closed.reason);
        assert_eq!((ended, joins(&rig)), (Some(reason), 1));
    }
}

#[test]
fn a_login_that_the_store_has_lost_is_not_taken_for_a_replaced_one() {
    let another_world: fn(&mut World) = |world| world.epoch.store.world = WorldId(7);
    let gone_back: fn(&mut World) = |world| world.epoch.logins_since = 1_000;
    for change in [another_world, gone_back] {
        let (mut before, mut rig) = (playing(token("ada")), Rig::new(&[]));
        change(&mut rig.world);
        rig.tick();
        rig.players.push(before.players.remove(0));
        reconnect(&mut rig);
        assert_eq!((rig.players[0].session.ended(), joins(&rig)), (None, 2));
    }
}

#[test]
fn a_logout_between_two_logins_starts_no_other() {
    let mut rig = playing(token("ada"));
    rig.disconnect(0, false);
    rig.run(TICKS_OF_25_SECONDS);
    rig.connect(0, 1);
    rig.run(2);
    assert_eq!(rig.players[0].verdict(), Some((CloseReason::LoggedOut, true)));
    rig.players[0].session.logout();
    reconnect(&mut rig);
    assert_eq!((rig.players[0].verdict(), joins(&rig)), (Some((CloseReason::LoggedOut, false)), 1));
}

fn guest(secret: &str) -> Credential {
    Credential::ReturningGuest { name: "Ada".into(), secret: secret.into() }
}

fn playing(credential: Credential) -> Rig {
    let mut rig = Rig::new(&[]);
    rig.add(0, credential);
    rig.players[0].session.set_log_in_again(true);
    rig.run(10);
    rig
}

/// As a driver does: for as long as the session has not ended.
fn reconnect(rig: &mut Rig) {
    for _ in 0..3 {
        rig.run(3);
        let player = &rig.players[0];
        if player.session.ended().is_none() && !rig.is_linked(0) {
            rig.connect(0, 1);
        }
    }
    rig.run(10);
}

fn joins(rig: &Rig) -> usize {
    rig.players[0].count(|event| *event == Event::Joined)
}

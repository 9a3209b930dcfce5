//! Logging in, resuming and logging out.

use gamegrid_client::{CloseReason, Credential, Error, Event};
use gamegrid_contract::login::LoginEnd;
use gamegrid_gateway::Settings;
use gamegrid_proto::client::v1;
use gamegrid_world::{Audience, Key, Pos};

use crate::{
    rig::{Rig, settings, token},
    script::{World, id, plain_view, view_of},
};

const HERE: Pos = Pos::new(10_000, 10_000);

#[test]
fn a_guest_gets_a_key_and_its_name_becomes_a_claim() {
    let mut rig = Rig::new(&[]);
    rig.add(0, Credential::Guest("\"Ada\"".into()));
    rig.run(3);
    let session = &rig.players[0].session;
    let key = Key::new(session.key().unwrap()).unwrap();
    assert!(key.as_str().starts_with("guest:"));
    assert_eq!(session.me().unwrap().id().to_string(), key.id().to_string());
    assert_eq!(rig.world.logins[&key].claims, r#"{"guest":true,"name":"\"Ada\""}"#);
}

#[test]
fn resuming_applies_each_input_once_and_keeps_the_view() {
    let mut rig = Rig::new(&[]);
    rig.world.put(id(1), HERE, plain_view());
    rig.join("ada", HERE);
    for number in 0..60_u8 {
        rig.players[0].session.input(vec![number]).unwrap();
        rig.pass(5_000);
        if number % 6 == 0 {
            // The old socket stays open, and the client never hears what became of its input.
            rig.connect(0, usize::from(number % 18 == 0));
        }
        rig.tick();
    }
    rig.run(300);
    let applied: Vec<_> = rig.world.applied.iter().map(|input| input.input.bytes()[0]).collect();
    assert_eq!(applied, Vec::from_iter(0..60));
    let stats = rig.players[0].session.stats(rig.now);
    assert_eq!((stats.inputs_committed, stats.resumes, rig.players[0].leaves()), (60, 10, 0));
    assert_eq!(rig.gateways.each_ref().map(|gateway| gateway.connections()), [0, 1]);
    assert_eq!(end_of(&rig), None);
}

#[test]
fn a_client_whose_inputs_come_out_of_order_resumes_and_loses_none() {
    for order in [[0, 2, 1], [2, 1, 0], [0, 0, 1]] {
        let mut rig = Rig::new(&[]);
        rig.join("ada", HERE);
        let messages = [0, 1, 2].map(|number| {
            rig.players[0].session.input(vec![number]).unwrap();
            rig.players[0].session.poll_transmit(rig.now).unwrap()
        });
        order.into_iter().for_each(|index| rig.send_bytes(0, messages[index].clone()));
        rig.tick();
        assert_eq!(rig.players[0].verdict(), Some((CloseReason::Malformed, true)));
        rig.connect(0, 1);
        rig.run(5);
        assert!(rig.world.applied.iter().map(|input| input.input.bytes()[0]).eq(0..3));
    }
}

#[test]
fn a_resumed_client_may_leave_out_inputs_that_it_hears_are_committed() {
    let mut rig = Rig::new(&[]);
    rig.join("ada", HERE);
    let send = |rig: &mut Rig, seq| {
        let inputs = vec![v1::Input { seq, ..Default::default() }];
        rig.send(0, v1::ClientMessage { inputs, ..Default::default() });
        rig.run(3);
    };
    (1..=5).for_each(|seq| send(&mut rig, seq));
    rig.connect(0, 1);
    rig.run(3);
    [1, 6].into_iter().for_each(|seq| send(&mut rig, seq));
    assert_eq!((rig.players[0].verdict(), rig.world.applied.len()), (None, 6));
}

#[test]
fn a_logout_waits_out_a_failover_for_its_last_input() {
    let mut rig = Rig::new(&[]);
    rig.join("ada", HERE);
    rig.world.zones[0].dead = true;
    rig.players[0].session.input(b"drop the item".to_vec()).unwrap();
    rig.players[0].session.logout();
    rig.run(100);
    assert_eq!(end_of(&rig), None);
    rig.world.zones[0].fail_over();
    rig.run(20);
    assert_eq!((rig.world.applied.len(), end_of(&rig)), (1, Some(LoginEnd::Left)));
}

#[test]
fn a_lost_offer_is_made_again() {
    let mut rig = Rig::new(&[]);
    rig.join("ada", HERE);
    rig.lose_parcels = 100;
    for _ in 0..256 {
        rig.players[0].session.input(vec![1]).unwrap();
    }
    assert_eq!(rig.players[0].session.input(vec![1]), Err(Error::Backlog));
    rig.run(2);
    assert!(rig.world.applied.is_empty());
    rig.lose_parcels = 0;
    rig.run(15);
    assert_eq!((rig.world.applied.len(), rig.players[0].session.pending_inputs()), (256, 0));
}

#[test]
fn a_reserved_key_is_refused_before_the_store_hears_of_it() {
    let mut world = World::new(&[]);
    world.rules.reserved_key_prefixes.push("bank/".into());
    let mut rig = Rig::with(world, settings());
    let (vault, banker) = (rig.add(0, token("bank/vault")), rig.add(0, token("banker")));
    rig.run(5);
    assert_eq!(rig.players[vault].verdict(), Some((CloseReason::Refused, false)));
    assert!(rig.players[banker].session.is_connected());
    assert_eq!(Vec::from_iter(rig.world.logins.keys().map(Key::as_str)), ["banker"]);
}

#[test]
fn a_login_cannot_be_resumed_once_its_key_is_reserved() {
    let mut rig = Rig::new(&[]);
    rig.join("bank/vault", HERE);
    rig.world.rules.reserved_key_prefixes.push("bank/".into());
    rig.tick();
    rig.connect(0, 1);
    rig.run(3);
    assert_eq!(rig.players[0].verdict(), Some((CloseReason::Refused, false)));
}

#[test]
fn a_wrong_resume_token_does_not_disturb_the_real_player() {
    let mut rig = Rig::new(&[]);
    rig.join("ada", HERE);
    let thief = rig.add(1, token("unused"));
    rig.players[thief].session.poll_transmit(rig.now);
    let forged = v1::hello::Credential::ResumeToken([&[0; 32][..], b"ada"].concat().into());
    let hello = Some(v1::Hello { version: 1, credential: Some(forged), ..Default::default() });
    rig.send(thief, v1::ClientMessage { hello, ..Default::default() });
    rig.run(5);
    assert_eq!(rig.players[thief].verdict(), Some((CloseReason::Replaced, false)));
    assert_eq!(rig.players[0].verdict(), None);
    rig.connect(0, 1);
    rig.run(5);
    assert_eq!(rig.players[0].count(|event| *event == Event::Resumed), 1);
}

#[test]
fn a_newer_login_ends_the_older_before_it_sees_anything_more() {
    for gateway in [0, 1] {
        let mut rig = Rig::new(&[]);
        let ada = rig.join("ada", HERE);
        rig.add(gateway, token("ada"));
        rig.world.thing(ada).view = view_of(|view| view.bytes(0, Audience::Owner, b"new secret"));
        rig.run(5);
        assert_eq!(rig.players[0].verdict(), Some((CloseReason::Replaced, false)));
        assert!(rig.players[1].was_sent(b"new secret") && !rig.players[0].was_sent(b"new secret"));
        assert_eq!(end_of(&rig), None);
    }
}

#[test]
fn a_dropped_connection_keeps_its_login_for_the_grace_period() {
    let mut rig = Rig::new(&[]);
    rig.join("ada", HERE);
    rig.disconnect(0, false);
    rig.run(195);
    assert_eq!(end_of(&rig), None);
    rig.run(10);
    assert_eq!((end_of(&rig), rig.gateways[0].players()), (Some(LoginEnd::Left), 0));
    rig.connect(0, 1);
    rig.tick();
    assert_eq!(rig.players[0].verdict(), Some((CloseReason::LoggedOut, false)));
}

#[test]
fn a_logout_or_a_clean_close_ends_the_login_right_after_its_last_input() {
    for by_message in [true, false] {
        let mut rig = Rig::new(&[]);
        rig.join("ada", HERE);
        rig.players[0].session.input(b"drop the item".to_vec()).unwrap();
        if by_message {
            rig.players[0].session.logout();
        } else {
            rig.pass(0);
            rig.disconnect(0, true);
        }
        rig.await_batch();
        rig.tick();
        assert_eq!((rig.world.applied.len(), end_of(&rig)), (1, Some(LoginEnd::Left)));
        assert_eq!(rig.players[0].verdict(), by_message.then_some((CloseReason::LoggedOut, false)));
    }
}

#[test]
fn a_kick_and_a_refusal_reach_the_client_with_their_reasons() {
    let mut rig = Rig::new(&[]);
    rig.join("ada", HERE);
    rig.world
        .logins
        .values_mut()
        .for_each(|login| login.end = Some(LoginEnd::Kicked("rude".into())));
    rig.run(4);
    assert_eq!(rig.players[0].verdict(), Some((CloseReason::Kicked, false)));
    assert_eq!(rig.players[0].closed().unwrap().message, "rude");

    rig.world.spawn = None;
    rig.add(0, token("bob"));
    rig.tick();
    rig.world
        .logins
        .values_mut()
        .for_each(|login| login.end = Some(LoginEnd::Refused("panicked at bag.rs:7".into())));
    rig.run(30);
    assert_eq!(rig.players[1].verdict(), Some((CloseReason::Refused, false)));
    assert!(rig.players[1].was_sent(b"incident") && !rig.players[1].was_sent(b"bag.rs"));
}

#[test]
fn a_full_world_refuses_logins_and_lets_resumes_pass() {
    let mut rig = Rig::new(&[]);
    rig.join("ada", HERE);
    rig.world.refuse_logins = Some("the world is full".into());
    rig.tick();
    rig.add(1, token("bob"));
    rig.connect(0, 1);
    rig.run(3);
    assert!(rig.players[0].session.is_connected());
    assert_eq!(rig.players[1].verdict(), Some((CloseReason::Unavailable, true)));
    assert_eq!(rig.players[1].closed().unwrap().message, "the world is full");
}

#[test]
fn a_login_that_outwaits_its_client_is_ended() {
    let mut rig = Rig::new(&[]);
    rig.store_is_up = false;
    rig.add(0, token("ada"));
    rig.tick();
    rig.add(0, token("bob"));
    rig.run(210);
    assert!(
        rig.players.iter().all(|player| player.verdict() == Some((CloseReason::Unavailable, true)))
    );
    rig.store_is_up = true;
    rig.tick();
    assert_eq!((rig.world.logins.len(), end_of(&rig)), (1, Some(LoginEnd::Left)));
}

#[test]
fn a_drain_redirects_clients_and_leaves_their_logins() {
    let redirect_url = Some("ws://other".to_owned());
    let mut rig =
        Rig::with(World::new(&[]), Settings { redirect_url: redirect_url.clone(), ..settings() });
    rig.join("ada", HERE);
    rig.gateways[0].drain(rig.now);
    rig.add(0, token("bob"));
    rig.run(300);
    for player in &rig.players {
        assert_eq!(player.verdict(), Some((CloseReason::Reconnect, true)));
        assert_eq!(player.closed().unwrap().redirect_url, redirect_url);
    }
    assert!(rig.gateways[0].is_drained() && end_of(&rig).is_none());
}

fn end_of(rig: &Rig) -> Option<LoginEnd> {
    rig.world.logins[&Key::new("ada").unwrap()].end.clone()
}

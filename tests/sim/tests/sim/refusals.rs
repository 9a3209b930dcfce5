//! Logins that the world refuses, and what their players are told.

use gamegrid_client::{CloseReason, Closed};
use gamegrid_contract::{
    incident::Incident,
    layout::MemberId,
    login::{LoginAnswer, LoginRequest},
};
use gamegrid_sim::{
    cluster::{Cluster, Habits},
    plan::Plan,
    random::Random,
};
use gamegrid_store::{GatewayStore, OperatorStore};
use gamegrid_world::{Assets, Ctx, Error, Event, Game, Key, Pos, Rules, View, step::Model};

use crate::script::key;

/// `player:0` cannot be created, `player:1` fails in a step, `player:2` is no key of the game, and
/// `player:3` is a boot key. The state counts `Joined`.
struct Fragile;

impl Game for Fragile {
    type State = u32;
    type Public = ();
    type Msg = ();

    fn load(_: &Assets) -> Result<(Self, Rules), Error> {
        let mut rules = Rules::new("fragile", 4_096, 4_096);
        rules.boot_keys.push(key("player:3"));
        Ok((Self, rules))
    }

    fn create(&self, key: &Key) -> Option<(Pos, u32)> {
        assert!(key.as_str() != "player:0", "the password is swordfish");
        (key.as_str() != "player:2").then_some((Pos::new(9, 9), 0))
    }

    fn step(&self, joins: &mut u32, events: &[Event<()>], cx: &mut Ctx<'_, Self>) {
        assert!(*joins == 0 || cx.key() != Some(&key("player:1")), "the password is swordfish");
        *joins += events.iter().filter(|it| matches!(it, Event::Joined { .. })).count() as u32;
    }

    fn public(&self, _: &u32) {}

    fn view(&self, _: &u32, _: &mut View) {}
}

#[test]
fn a_player_gets_an_incident_number_and_the_operator_the_cause() {
    let mut cluster = four_players();
    for _ in 0..2 {
        let closes = [0, 1].map(|client| refusal(&mut cluster, client));
        let letter = cluster.store.undeliverable(0, 10).unwrap().pop().unwrap();
        let entity = cluster.store.set_aside(None, 10).unwrap().pop().unwrap();
        let failures = [(letter.key, letter.reason), (entity.key, entity.reason)];
        for (closed, (key, cause)) in closes.iter().zip(failures) {
            assert!(cause.contains("swordfish"), "{cause}");
            let incident = Incident::of(&key.unwrap(), &cause).unwrap();
            assert_eq!(
                closed.message,
                format!("the game failed on this player: incident {incident}")
            );
        }
        [0, 1].into_iter().for_each(|client| cluster.log_in(client));
    }
    assert_eq!(refusal(&mut cluster, 2).message, "the game has no such key");
    let letters = cluster.store.undeliverable(0, 10).unwrap();
    assert!(letters.iter().all(|letter| letter.key == Some(key("player:0"))));
    cluster.finish(|_| {}).unwrap();
}

#[test]
fn nobody_logs_in_as_a_boot_key_even_before_the_world_first_starts() {
    let mut cluster = four_players();
    let request = LoginRequest::Login {
        key: key("player:3"),
        claims: "{}".into(),
        secret: [7; 16],
        attempt: None,
    };
    let early = cluster.store.logins(MemberId(99), &[request], 0);
    assert!(matches!(early.unwrap()[..], [LoginAnswer::Held { .. }]));
    assert_eq!(refusal(&mut cluster, 3).message, "the game reserves this key");
    cluster.run_ticks(20).unwrap();
    cluster.log_in(3);
    assert_eq!(refusal(&mut cluster, 3).message, "the game reserves this key");
    assert_eq!(cluster.finish(|_| {}).unwrap().entity(key("player:3").id()).unwrap().state, 0);
}

fn four_players() -> Cluster<Fragile> {
    let model = Model::load(&Assets::default()).unwrap();
    let plan = Plan::new(model.rules());
    let mut cluster = Cluster::new(model, plan, Random::new(1));
    cluster.allows_refusals = true;
    (0..4).for_each(|_| _ = cluster.add_client(Habits::STILL));
    cluster
}

fn refusal(cluster: &mut Cluster<Fragile>, client: usize) -> Closed {
    cluster.run_until("a refusal", |it| it.session(client).ended().is_some()).unwrap();
    let closed = cluster.session(client).ended().unwrap().clone();
    assert_eq!(closed.reason, CloseReason::Refused);
    closed
}

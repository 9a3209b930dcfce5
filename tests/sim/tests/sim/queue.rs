//! A world with a limit on its players, and a game that has a say in who they are.

use gamegrid_client::CloseReason;
use gamegrid_sim::{
    cluster::{Cluster, Habits},
    plan::{MILLI, Plan, SECOND},
    random::Random,
};
use gamegrid_world::{
    Assets, Ctx, Error, Event, Game, Key, Login, Pos, Reference, Rules, View, step::Model,
};

use crate::script::key;

/// The state is when its player first got in, and what it has heard since.
struct Club;

const AWAY: u64 = 1;
const BACK: u64 = 2;

impl Game for Club {
    type State = Vec<u64>;
    type Public = ();
    type Msg = ();

    fn load(_: &Assets) -> Result<(Self, Rules), Error> {
        let mut rules = Rules::new("club", 4_096, 4_096);
        rules.connection_events = true;
        Ok((Self, rules))
    }

    fn create(&self, _: &Key) -> Option<(Pos, Vec<u64>)> {
        Some((Pos::new(9, 9), Vec::new()))
    }

    fn admit(&self, login: &Login<'_, Self>) -> Result<(), String> {
        if login.state().is_some() { Err("once is enough".into()) } else { Ok(()) }
    }

    fn step(&self, me: &mut Vec<u64>, events: &[Event<()>], cx: &mut Ctx<'_, Self>) {
        cx.sleep();
        for event in events {
            match event {
                Event::Joined { unix_ms, .. } => me.push(*unix_ms),
                Event::Disconnected => me.push(AWAY),
                Event::Resumed => me.push(BACK),
                // Out of the view of those who come later.
                Event::Left => cx.teleport(Pos::default().on_layer(1)),
                _ => {}
            }
        }
    }

    fn public(&self, _: &Vec<u64>) {}

    fn view(&self, _: &Vec<u64>, _: &mut View) {}
}

/// The players come one after the other, each to one of two gateways.
fn club(places: usize, players: usize, screens_logins: bool) -> Cluster<Club> {
    let model = Model::load(&Assets::default()).unwrap();
    let mut plan = Plan { screens_logins, ..Plan::new(model.rules()) };
    plan.coordinator.max_players = Some(places as u32);
    let mut cluster = Cluster::new(model, plan, Random::new(1));
    cluster.run_ticks(40).unwrap();
    for _ in 0..players {
        cluster.add_client(Habits::STILL);
        cluster.run_for(70 * MILLI).unwrap();
    }
    wait_for_positions(&mut cluster, places..players);
    cluster
}

#[track_caller]
fn wait_for_positions(cluster: &mut Cluster<Club>, queued: std::ops::Range<usize>) {
    let is_told = |it: &mut Cluster<Club>| {
        let mut places = queued.clone().zip(1..);
        places.all(|(client, position)| it.session(client).queue_position() == Some(position))
    };
    cluster.run_until("each to hear its position", is_told).unwrap();
}

fn heard(world: &Reference<Club>, client: usize) -> &[u64] {
    &world.entity(key(&format!("player:{client}")).id()).unwrap().state
}

fn five_hundred_get_in_in_order(screens_logins: bool) {
    let (places, players) = (20, 520);
    let mut cluster = club(places, players, screens_logins);
    let first = cluster.gateway_of(0);
    let on_first = (0..players).filter(|&client| cluster.gateway_of(client) == first).count();
    assert!((200..320).contains(&on_first), "{on_first}");

    let mut waiting: Vec<_> = (0..players).collect();
    let pass_through = |it: &mut Cluster<Club>| {
        let is_in = |client: &&usize| it.session(**client).is_connected();
        assert!(waiting.iter().filter(is_in).count() <= places);
        // Places come free a few at a time.
        let leaving: Vec<_> =
            waiting.iter().copied().filter(|&client| it.session(client).me().is_some()).collect();
        for &client in leaving.iter().take(2) {
            it.log_out(client);
            waiting.retain(|&other| other != client);
        }
        waiting.is_empty()
    };
    cluster.run_until("all to have been in", pass_through).unwrap();
    cluster.run_ticks(40).unwrap();
    let world = cluster.finish(|_| {}).unwrap();
    let entries: Vec<_> = (0..players).map(|client| heard(&world, client)[0]).collect();
    assert!(entries.is_sorted(), "{entries:?}");
    assert!(entries.chunk_by(u64::eq).count() > 50);
}

#[test]
fn five_hundred_queued_players_get_in_in_the_order_in_which_they_came() {
    five_hundred_get_in_in_order(false);
}

#[test]
fn so_they_do_if_the_game_judges_each() {
    five_hundred_get_in_in_order(true);
}

#[test]
fn a_dead_gateway_costs_nobody_a_place_and_its_player_is_told() {
    let mut cluster = club(1, 8, true);
    let connections = |it: &Cluster<Club>| (0..8).map(|n| it.gateway_of(n)).collect::<Vec<_>>();
    let before = connections(&cluster);
    cluster.run_for(60 * SECOND).unwrap();
    assert_eq!(connections(&cluster), before);
    assert!(before[1..].contains(&before[0]));

    cluster.kill(before[0].unwrap());
    cluster.run_until("a resume", |it| it.tally.of("resumes") == 1).unwrap();
    cluster.run_for(10 * SECOND).unwrap();
    assert!(!connections(&cluster).contains(&before[0]));
    wait_for_positions(&mut cluster, 1..8);

    cluster.log_out(0);
    wait_for_positions(&mut cluster, 2..8);
    cluster.run_ticks(40).unwrap();
    let world = cluster.finish(|_| {}).unwrap();
    assert_eq!((&heard(&world, 0)[1..], heard(&world, 1).len()), (&[AWAY, BACK][..], 1));
}

#[test]
fn a_player_is_away_once_its_client_or_its_gateway_has_fallen_silent() {
    for is_gateway in [false, true] {
        let mut cluster = club(1, 1, false);
        cluster.run_ticks(20).unwrap();
        // Nothing of the client gets through, not even the end of its socket or a resume.
        cluster.move_away(0, 100 * SECOND, 0);
        if is_gateway {
            cluster.kill(cluster.gateway_of(0).unwrap());
        }
        cluster.run_for(if is_gateway { 2 * SECOND } else { 5 * SECOND }).unwrap();
        let (last, mut told) = (cluster.overview().released, Vec::new());
        let world = cluster.finish(|world| {
            if world.tick() == last {
                told = heard(world, 0)[1..].to_vec();
            }
        });
        world.unwrap();
        assert_eq!(told, [AWAY], "{is_gateway}");
    }
}

#[test]
fn a_refused_login_does_not_wait_for_a_place() {
    let mut cluster = club(1, 2, true);
    cluster.allows_refusals = true;
    cluster.log_out(0);
    cluster.run_until("the next to get in", |it| it.session(1).me().is_some()).unwrap();
    cluster.log_in(0);
    cluster.run_until("a refusal", |it| it.session(0).ended().is_some()).unwrap();
    let closed = cluster.session(0).ended().unwrap();
    assert_eq!((closed.reason, &*closed.message), (CloseReason::Refused, "once is enough"));
    assert_eq!(heard(&cluster.finish(|_| {}).unwrap(), 0).len(), 1);
}

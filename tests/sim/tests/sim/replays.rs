//! A replay that differs from the stored past, and the way on from there.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use gamegrid_sim::{
    chaos::Chaos,
    cluster::{Cluster, Habits},
    plan::{Plan, SECOND},
    random::Random,
};
use gamegrid_store::{
    Holding, KeyStatus, OperatorStore, ReadStore,
    recover::{first_difference, recover},
};
use gamegrid_world::{Event, Game, Key, Pos, step::Model};

use crate::script::{Notes, SETTLED, four_zones, key, name, node_at, run_to};

#[test]
fn a_zone_whose_replay_differs_writes_nothing_and_recovery_repeats_no_post() {
    // The payer pays sixty times, and stands still for as many ticks as the build says.
    let delay = Arc::new(AtomicU64::new(0));
    let build = delay.clone();
    let cast = [("payer", Pos::new(9, 9)), ("bank", Pos::new(120, 120))];
    let mut cluster = four_zones(&cast, move |me, events, cx| {
        if name(cx) == "payer" && cx.tick() >= SETTLED + 5 + build.load(Relaxed) && me.len() < 60 {
            cx.post(&key("bank"), me.len() as u64);
            me.push(cx.tick());
        }
        let letter = |event: &Event<u64>| match event {
            Event::Mail { msg, .. } => Some(*msg),
            _ => None,
        };
        me.extend(events.iter().filter_map(letter));
    });
    run_to(&mut cluster, SETTLED + 40);
    assert_eq!(first_difference(&*cluster.store, &cluster.model).unwrap(), None);

    let payers_node = node_at(&cluster, 0, 0);
    let zones = cluster.overview().zones;
    let zone =
        zones.iter().find(|row| row.placement.node == payers_node).unwrap().placement.span.id;
    cluster.kill(payers_node);
    cluster.run_for(SECOND / 10).unwrap();
    let marks = |cluster: &Cluster<_>| {
        let row = cluster.overview().zones.into_iter().find(|row| row.placement.span.id == zone);
        row.map(|row| (row.sealed, row.written))
    };
    let before = marks(&cluster);
    delay.store(2, Relaxed);
    cluster.start_node();
    let failure = cluster.run_for(10 * SECOND).unwrap_err();
    assert!(failure.contains(&format!("replays tick {} differently", SETTLED + 5)), "{failure}");
    cluster.take_failure();
    cluster.run_for(5 * SECOND).unwrap();
    assert_eq!(marks(&cluster), before);
    let holdups = cluster.status().unwrap().holdups;
    assert!(holdups.iter().any(|it| it.contains(&format!("tick {}", SETTLED + 5))), "{holdups:?}");

    let recovered = recover(&*cluster.store, &cluster.model, cluster.build(), 0).unwrap();
    assert_eq!(recovered.first_difference, Some(SETTLED + 5));
    let mut cluster = restarted(&cluster, cluster.model.clone());
    cluster.run_ticks(100).unwrap();
    cluster.stop_world().unwrap();
    cluster.verify().unwrap();
    let world = cluster.store.world_at(cluster.overview().floor).unwrap();
    let bank = world.entities.iter().find(|entity| entity.id == key("bank").id()).unwrap();
    assert_eq!(bank.state.decode::<Notes>().unwrap(), Vec::from_iter(0..60));
}

#[test]
fn a_world_goes_on_whole_after_a_replay_in_which_everything_differs() {
    let (mut differed, mut unmatched) = (0, 0);
    for seed in 0..8 {
        let chaos = || Chaos::new(&mut Random::new(seed));
        let (game, rules) = chaos();
        let plan = Plan::new(&rules);
        let mut old = Cluster::new(Model::new(game, rules).unwrap(), plan, Random::new(seed));
        old.step_micros = 1_000;
        for _ in 0..6 {
            old.add_client(Habits::RESTLESS);
        }
        old.run_ticks(160 + seed).unwrap();

        let (game, mut rules) = chaos();
        rules.seed += 1;
        let model = Model::new(game, rules.clone()).unwrap();
        let build = gamegrid_contract::control::Build { rules, ..old.build() };
        let recovered = recover(&*old.store, &model, build, 0).unwrap();
        differed += u64::from(recovered.first_difference.is_some());
        unmatched += recovered.outputs_only_in_old_past.min(recovered.outputs_only_in_new_past);

        let mut cluster = restarted(&old, model);
        cluster.run_ticks(20).unwrap();
        // They return to the same characters, which must take inputs and mail again.
        for _ in 0..6 {
            cluster.add_client(Habits::RESTLESS);
        }
        cluster.run_ticks(100).unwrap();
        cluster.settle_clients().unwrap();
        let waiting = letters(&cluster);
        let are_read = |it: &mut Cluster<_>| letters(it).iter().all(|each| !waiting.contains(each));
        cluster.run_until("the mail to be read", are_read).unwrap();
        cluster.stop_world().unwrap();
        cluster.verify().unwrap_or_else(|failure| panic!("seed {seed}: {failure}"));
    }
    assert!(differed == 8 && unmatched > 0);
}

#[test]
fn recovery_is_refused_on_a_stopped_world() {
    let mut cluster = four_zones(&[], |_, _, _| {});
    cluster.stop_world().unwrap();
    let refusal = recover(&*cluster.store, &cluster.model, cluster.build(), 0).unwrap_err();
    assert!(refusal.to_string().contains("the world is stopped"), "{refusal}");
}

/// All that wait, but for a key that is set aside.
fn letters(cluster: &Cluster<Chaos>) -> Vec<(Key, u64)> {
    let mut letters = Vec::new();
    let mut note = |holding| {
        if let Holding::Mail { to, mail } = holding {
            letters.push((to, mail.seq));
        }
    };
    cluster.store.holdings(&mut note).unwrap();
    letters.retain(|(to, _)| cluster.store.key(to).unwrap().unwrap().status != KeyStatus::SetAside);
    letters
}

fn restarted<G: Game>(old: &Cluster<G>, model: Arc<Model<G>>) -> Cluster<G> {
    let plan = Plan::new(model.rules());
    Cluster::on_store(old.store.clone(), model, plan, Random::new(u64::MAX))
}

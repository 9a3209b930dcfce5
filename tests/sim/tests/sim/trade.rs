//! A trade of `realm`, with a crash at each of its ticks in turn.

use gamegrid_realm::{
    Goods, Item, Realm, State,
    wire::{self, Command, Sheet},
};
use gamegrid_sim::{
    cluster::{Cluster, Habits},
    plan::{MILLI, Plan},
    random::Random,
};
use gamegrid_world::{Assets, step::Model};

use crate::script::key;

const NEW: [Goods; 2] =
    [Goods { gold: 30, potions: 3, ..Goods::NONE }, Goods { gold: 70, potions: 1, ..Goods::NONE }];
/// Both players start at one spot, far from the monsters.
const FIELD: &str = r#"<map version="1.10" orientation="orthogonal" width="80" height="12"
    tilewidth="8" tileheight="8"><objectgroup>
    <object type="start" x="32" y="32"/><object type="spawner" x="600" y="32"/>
    <object type="boss" x="600" y="64"/></objectgroup></map>"#;
const TICKS: u64 = 45;

#[test]
fn a_crash_at_any_tick_of_a_trade_leaves_both_sides_with_the_new_goods() {
    let model = Model::<Realm>::load(&Assets::new().with("field.tmx", FIELD)).unwrap();
    let mut done_before_the_crash = Vec::new();
    for moment in 0..TICKS {
        let mut cluster =
            Cluster::new(model.clone(), Plan::new(model.rules()), Random::new(moment));
        let [ada, bob] = [(); 2].map(|()| cluster.add_client(Habits::STILL));
        cluster.settle_clients().unwrap();
        let (to, give, want) = (key("player:1").id(), Goods::gold(20), Item::Potion.one());
        order(&mut cluster, ada, &Command::Offer { to, give, want });

        let (mut tick, mut accepted_at) = (0, None);
        while tick <= moment || !is_done(&cluster, [ada, bob]) {
            if tick == moment {
                done_before_the_crash.push(is_done(&cluster, [ada, bob]));
                cluster.busy_nodes().into_iter().for_each(|node| cluster.kill(node));
            }
            // The crash can undo the offer that he saw, so that his answer comes before it.
            let is_due = accepted_at.is_none_or(|at| tick >= at + 100);
            if let Some(trade) =
                sheet(&cluster, bob).and_then(|sheet| sheet.trade).filter(|_| is_due)
            {
                order(&mut cluster, bob, &Command::Accept { number: trade.number });
                accepted_at = Some(tick);
            }
            cluster.run_for(50 * MILLI).unwrap();
            tick += 1;
            assert!(tick < 400, "the trade never ended after a crash at {moment}");
        }
        cluster.run_ticks(20).unwrap();

        let world = cluster.finish(|_| {}).unwrap();
        let goods = ["player:0", "player:1"].map(|name| {
            match &world.entity(key(name).id()).unwrap().state {
                State::Player(player) => player.goods,
                _ => panic!("{name} is no player"),
            }
        });
        assert_eq!(goods, NEW, "after a crash at {moment}");
        assert!(cluster.tally.of("restores") > 0);
    }
    // The crashes span the whole trade.
    assert_eq!(
        [done_before_the_crash[0], done_before_the_crash[TICKS as usize - 1]],
        [false, true]
    );
}

fn order(cluster: &mut Cluster<Realm>, client: usize, command: &Command) {
    cluster.timed_input(client, wire::COMMAND.encode(command));
}

fn sheet(cluster: &Cluster<Realm>, client: usize) -> Option<Sheet> {
    cluster.session(client).me()?.get(wire::SHEET)
}

fn is_done(cluster: &Cluster<Realm>, clients: [usize; 2]) -> bool {
    clients.map(|client| sheet(cluster, client).map(|sheet| sheet.goods)) == NEW.map(Some)
}

//! One seed: the chaotic game, in weather and under faults that the seed chooses.

use gamegrid_store::{Holding, ReadStore};
use gamegrid_timewarp::Fault;
use gamegrid_world::{
    Borders, LateInput, Reference, Ring, Rules, Stored, journal::Letter, step::Model,
};

use crate::{
    chaos::{COINS_PER_NEST, Chaos, Msg, NESTS, State},
    cluster::{Cluster, Habits},
    damage::damage_a_row,
    plan::{MILLI, Plan, SECOND},
    random::Random,
    tally::Tally,
};

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Crashes, zombies, cut links, store stalls and the like, besides delay, jitter and spikes.
    pub faults: bool,
    /// A bug to run the zones with.
    pub planted: Option<Fault>,
}

const ROUNDS: usize = 6;

/// Runs a seed, and returns what it went through or why it failed.
pub fn run(seed: u64, options: Options) -> Result<Tally, String> {
    let mut cluster = play(seed, options)?;
    let mut disorder = false;
    let world =
        cluster.finish(|world| disorder |= world.entities().any(|each| each.state.inputs_amiss))?;
    if disorder {
        return Err("a player missed an input, or got one twice or out of order".into());
    }
    count_coins(&cluster, &world)?;
    Ok(cluster.tally)
}

/// Runs a seed until its faults are healed and the cluster has shown progress.
pub fn play(seed: u64, options: Options) -> Result<Cluster<Chaos>, String> {
    let mut random = Random::new(seed);
    let (game, mut rules) = Chaos::new(&mut random);
    draw_policies(&mut rules, &mut random);
    let mut plan = Plan::random(&rules, &mut random, options.faults);
    plan.zone.fault = options.planted;
    let model = Model::new(game, rules).map_err(|error| error.to_string())?;
    let mut cluster = Cluster::new(model, plan, random);
    for _ in 0..cluster.random.range(2..7) {
        cluster.add_client(Habits::RESTLESS);
    }

    for round in 0..ROUNDS {
        // Steps are dear and cheap by turns, so that zones split and merge.
        cluster.step_micros = if round % 3 == 2 { 20 } else { cluster.random.range(300..1_500) };
        let end = cluster.now + 3 * SECOND;
        if options.faults {
            let aimed = cluster.random.one_in(2);
            let wait = cluster.now + cluster.random.range(0..2 * SECOND);
            cluster.run_until("the next fault", |cluster| {
                cluster.now > wait && (!aimed || cluster.now > end || cluster.is_changing())
            })?;
            loop {
                cluster.random_fault();
                let pause = cluster.random.range(0..400 * MILLI);
                cluster.run_for(pause)?;
                if !cluster.random.one_in(3) {
                    break;
                }
            }
        }
        cluster.run_for(end.saturating_sub(cluster.now))?;
    }

    cluster.heal()?;
    if options.faults {
        damage_a_row(&mut cluster)?;
    }
    cluster.run_ticks(20)?;
    cluster.settle_clients()?;
    Ok(cluster)
}

fn draw_policies(rules: &mut Rules, random: &mut Random) {
    use LateInput::{ApplyNow, Drop, Perceived, RollBack};
    rules.late_input = random.pick(&[ApplyNow, Drop, RollBack, RollBack, Perceived]);
    rules.input_delay_ticks = random.pick(&[0, 0, 0, 1, 3, 10]);
    if random.one_in(12) {
        rules.borders = Borders::Lockstep;
    }
    if random.one_in(2) {
        rules.perception_rings = vec![Ring::new(rules.reach / 2, 0), Ring::new(rules.reach, 2)];
    }
}

/// Coins travel only by post, so a stopped world holds as many as the nests were created with.
fn count_coins(cluster: &Cluster<Chaos>, world: &Reference<Chaos>) -> Result<(), String> {
    let mut coins: u64 = world.entities().map(|entity| entity.state.coins).sum();
    let in_state = |state: Stored| state.decode::<State>().expect("a state decodes").coins;
    let visited = cluster.store.holdings(&mut |holding| match holding {
        Holding::Parked { state, .. } => coins += in_state(state),
        Holding::Mail { mail, .. } => {
            if let Letter::Post { msg, .. } = mail.letter
                && let Ok(Msg::Coins(count)) = msg.decode()
            {
                coins += count;
            }
        }
        _ => {}
    });
    visited.map_err(|error| error.to_string())?;
    let minted = NESTS * COINS_PER_NEST;
    if coins == minted {
        Ok(())
    } else {
        Err(format!("the world holds {coins} coins, and {minted} were minted"))
    }
}

//! One seed: the chaotic game, in weather and under faults that the seed chooses.

use gamegrid_timewarp::Fault;
use gamegrid_world::{Borders, LateInput, Ring, Rules, step::Model};

use crate::{
    Tamper,
    chaos::{Chaos, bodies, operations},
    checks,
    cluster::{AIMS, Cluster, Habits},
    damage::damage_a_row,
    plan::{MILLI, Plan, SECOND},
    random::Random,
    tally::Tally,
    trap::Trap,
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
    let tally = finish(play(seed, options)?)?;
    if !options.faults && tally.of("runs that lost a log line or a count") > 0 {
        return Err("a log line or a count was lost without a fault".into());
    }
    Ok(tally)
}

/// Runs a seed without faults, and with a bug that one of the checks should find.
pub fn run_tampered(seed: u64, tamper: Tamper) -> Result<Tally, String> {
    finish(play_with(seed, Options::default(), Some(tamper))?)
}

fn finish(mut cluster: Cluster<Chaos>) -> Result<Tally, String> {
    let mut operations = operations::Watch::default();
    let (mut disorder, mut early) = (false, false);
    let (model, mut bodies) = (cluster.model.clone(), bodies::Watch::default());
    let world = cluster.finish(|world| {
        bodies.note(world, model.rules());
        disorder |= world.entities().any(|each| each.state.inputs_amiss);
        early |= world.entities().any(|each| each.state.mail_was_early);
        operations.note(world);
    })?;
    cluster.tally.merge(&operations.finish()?);
    if disorder {
        return Err("a player missed an input, or got one twice or out of order".into());
    }
    if early {
        return Err("a timed post came before its time".into());
    }
    cluster.tally.merge(&bodies.finish()?);
    checks::coins::count(&cluster.store, &world)?;
    Ok(cluster.tally)
}

/// Runs a seed until its faults are healed, its world is at rest and its clients agree with it.
pub fn play(seed: u64, options: Options) -> Result<Cluster<Chaos>, String> {
    play_with(seed, options, None)
}

fn play_with(
    seed: u64,
    options: Options,
    tamper: Option<Tamper>,
) -> Result<Cluster<Chaos>, String> {
    let mut random = Random::new(seed);
    let (mut game, mut rules) = Chaos::new(&mut random);
    let trap = Trap::default();
    game.trap = options.faults.then(|| trap.clone());
    draw_policies(&mut rules, &mut random);
    let mut plan = Plan::random(&rules, &mut random, options.faults);
    plan.zone.fault = options.planted;
    let model = Model::new(game, rules).map_err(|error| error.to_string())?;
    let window_ticks = plan.zone.window_ticks;
    let mut cluster = Cluster::new(model, plan, random);
    cluster.tamper = tamper;
    cluster.echo_calls();
    cluster.retries_failures = tamper != Some(Tamper::IdleOperator);
    cluster.retry_failures();
    cluster.trap = trap;
    cluster.builds.release = Some(Chaos::release);
    for _ in 0..cluster.random.range(2..7) {
        cluster.add_client(Habits::RESTLESS);
    }
    cluster.govern();
    cluster.staff_desk();

    for round in 0..ROUNDS {
        // Steps are dear and cheap by turns, so that zones split and merge.
        cluster.step_micros = if round % 3 == 2 { 20 } else { cluster.random.range(300..1_500) };
        let end = cluster.now + 3 * SECOND;
        if round == 1 && (options.faults || seed.is_multiple_of(4)) {
            cluster.update(false);
        }
        if round == 1 && options.faults {
            cluster.aim(AIMS[seed as usize % AIMS.len()]);
        }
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
    cluster.open_doors()?;
    // No zone can have executed this tick, so every replay agrees on when the game came to rest.
    let overview = cluster.overview();
    let sealed = overview.zones.iter().map(|zone| zone.sealed).fold(overview.released, u64::max);
    let rest = sealed + window_ticks + 2;
    cluster.model.game().rest_from(rest);
    cluster.run_until("ticks to commit", |cluster| cluster.overview().released >= rest)?;
    cluster.settle_clients()?;
    cluster.run_until("set-aside keys to return", |cluster| cluster.failed_keys().is_empty())?;
    if tamper.is_none() && options.planted.is_none() {
        checks::past::restore_some_ticks(&mut cluster)?;
    }
    for kind in cluster.status().into_iter().flat_map(|status| status.kinds) {
        let is_whole = kind.state_bytes > 0 && kind.step_seconds_per_second > 0.0;
        cluster
            .tally
            .add("kinds with all costs", (is_whole && kind.client_bytes_per_second > 0.0).into());
    }
    if options.faults {
        // A damaged row needs more of an operator than a retry.
        cluster.retries_failures = false;
        damage_a_row(&mut cluster)?;
    }
    cluster.run_ticks(20)?;
    checks::clients_agree(&mut cluster)?;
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

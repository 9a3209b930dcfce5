//! One run of the production state machines on the simulated network.

use std::{cell::RefCell, rc::Rc};

use anyhow::{Context, Error, Result, ensure};
use gamegrid_contract::Micros;
use gamegrid_lab_report::mean;
use gamegrid_sim::{
    cluster::{Cluster, Habits},
    plan::{MILLI, Plan, SECOND},
    random::Random,
};
use gamegrid_world::{Tick, step::Model};

use crate::{
    arm::Arm,
    bot::{Bot, CYCLE, PLAYERS},
    game::{self, CELL, Command, Meadow, SIDE, player_id, quarters},
    measure::{Measure, Score},
    story::{Fate, Story},
    watch::Watch,
    workload::Workload,
    world::World,
};

/// The measured time. It is a whole cycle, so that every pair has one bout in it.
pub const MEASURED: Micros = CYCLE;
/// The play before it, in which clients learn their round trip, and the play after it.
const LEAD_IN: Micros = 2 * SECOND;
const LEAD_OUT: Micros = SECOND;
/// How often the players look at their screens.
const FRAME: Micros = 10 * MILLI;
/// The kind of input that supersedes its like.
const STEERING: u32 = 1;

pub struct Run {
    pub score: Score,
    pub story: Story,
    pub watch: Watch,
}

struct Sent {
    command: Command,
    due: Tick,
    at: Micros,
    /// When the client heard that it was applied or dropped.
    answered_at: Option<Micros>,
}

/// Fails unless every tick agrees with `Reference`, and `verify` passes.
pub fn run(workload: Workload, arm: Arm, seed: u64) -> Result<Run> {
    let mut random = Random::new(seed);
    let mut bots = Bot::cast(workload.bout, &mut random);
    let watch = Rc::new(RefCell::new(Watch::default()));
    let mut cluster = start(workload, arm, seed, &bots, random, watch.clone())?;

    let first_tick = commit_the_present(&mut cluster)?;
    let measured = cluster.now + LEAD_IN..cluster.now + LEAD_IN + MEASURED;
    watch.borrow_mut().measured = measured.clone();
    let sent = play(&mut cluster, &mut bots, arm)?;
    cluster.settle_clients().map_err(Error::msg)?;
    let end_tick = commit_the_present(&mut cluster)?;
    ensure!(has_quarters(&cluster), "the layout changed during the run");

    let (mut first, mut last, mut ticks) = (None, None, vec![Vec::new(); PLAYERS]);
    let players: Vec<_> = (0..PLAYERS).map(player_id).collect();
    let replayed = cluster.finish(|world| {
        for (&player, ticks) in players.iter().zip(&mut ticks) {
            let keyed = world.entity(player).and_then(|entity| entity.keyed.as_deref());
            ticks.resize(keyed.map_or(0, |keyed| keyed.input_seq as usize), world.tick() - 1);
        }
        if world.tick() == first_tick {
            first = Some(world.snapshot());
        } else if world.tick() == end_tick {
            last = Some(world.snapshot());
        }
    });
    replayed.map_err(Error::msg)?;
    let watch = watch.take();

    let mut fates = Vec::new();
    for ((&player, sent), ticks) in players.iter().zip(&sent).zip(ticks) {
        ensure!(sent.len() == ticks.len(), "an input was never committed");
        for ((&Sent { command, due, at, .. }, tick), seq) in sent.iter().zip(ticks).zip(1..) {
            let dropped = watch.journaled[&(player, seq, tick)];
            let measured = measured.contains(&at);
            fates.push(Fate { player, command, due, tick, dropped, measured, sent_at: at });
        }
    }
    let world = |tick, snapshot: Option<_>| {
        World::new(
            &cluster.model_under_secret(),
            tick,
            &snapshot.context("the replay ended early")?,
        )
    };
    let story = Story::play(world(first_tick, first)?, end_tick, fates);
    let diverged = story.end().differences(&world(end_tick, last)?);
    ensure!(diverged == 0, "the inputs as the lab read them do not give the committed world");

    let mut score = watch.score();
    score.extend(story.score(&watch.showings, |tick| watch.start_of(tick)));
    let responses = sent.iter().flatten().filter(|input| measured.contains(&input.at));
    let responses = responses.filter_map(|input| Some((input.answered_at? - input.at) as f64));
    score.insert(Measure::Response, mean(responses) / 1e3);
    score.insert(Measure::Diverged, diverged as f64);
    Ok(Run { score, story, watch })
}

/// A world of four zones on four nodes, with all its players in.
fn start(
    workload: Workload,
    arm: Arm,
    seed: u64,
    bots: &[Bot],
    random: Random,
    watch: Rc<RefCell<Watch>>,
) -> Result<Cluster<Meadow>> {
    let mut rules = game::rules(seed);
    let mut plan = Plan::new(&rules);
    (plan.nodes, plan.slots, plan.gateways, plan.weather) = (4, 1, 1, workload.weather());
    arm.configure(&mut rules, &mut plan.zone);
    // Any load splits a zone, but only the middle cuts are allowed, and nothing undoes them.
    let planner = plan.coordinator.planner.as_mut().expect("the simulation sets one");
    (planner.split_above, planner.min_relief, planner.min_side_cells) =
        (1e-4, 0.0, SIDE / CELL / 2);
    (planner.merge_below, planner.retire_below, planner.repack_to) = (0.0, 0.0, 0.0);

    let meadow = Meadow { starts: bots.iter().map(Bot::start).collect(), seed };
    let mut cluster = Cluster::new(Model::new(meadow, rules)?, plan, random);
    cluster.step_micros = 10;
    cluster.observer = Some(Box::new(move |polled| watch.borrow_mut().see(polled)));
    cluster.run_until("four zones", |it| has_quarters(it)).map_err(Error::msg)?;
    for _ in bots {
        let client = cluster.add_client(Habits::STILL);
        cluster.move_away(client, workload.player_ms.0 * MILLI, workload.player_ms.1 * MILLI);
    }
    let are_in = |it: &mut Cluster<_>| (0..PLAYERS).all(|client| it.session(client).me().is_some());
    cluster.run_until("the players", are_in).map_err(Error::msg)?;
    Ok(cluster)
}

/// Runs until all that the players have seen is committed, and returns a committed tick after that.
fn commit_the_present(cluster: &mut Cluster<Meadow>) -> Result<Tick> {
    let seen = (0..PLAYERS).map(|client| cluster.session(client).view().tick()).max();
    let is_committed = |it: &mut Cluster<_>| Some(it.overview().released) > seen;
    cluster.run_until("the present to commit", is_committed).map_err(Error::msg)?;
    Ok(cluster.overview().released)
}

fn has_quarters(cluster: &Cluster<Meadow>) -> bool {
    let zones = cluster.overview().zones;
    let is_zone = |&rect| zones.iter().any(|row| row.placement.span.rect == rect);
    quarters().iter().all(is_zone) && cluster.busy_nodes().len() == 4 && !cluster.is_changing()
}

/// Lets the bots play, and returns what each sent.
fn play(cluster: &mut Cluster<Meadow>, bots: &mut [Bot], arm: Arm) -> Result<Vec<Vec<Sent>>> {
    let mut sent: Vec<Vec<Sent>> = bots.iter().map(|_| Vec::new()).collect();
    let bucket = Tick::from(cluster.model.rules().input_delay_ticks);
    for time in (0..LEAD_IN + MEASURED + LEAD_OUT).step_by(FRAME as usize) {
        let now = cluster.now;
        for (client, (bot, sent)) in bots.iter_mut().zip(&mut sent).enumerate() {
            let applied = cluster.session(client).applied_input() as usize;
            let answered = sent[..applied].iter_mut().rev();
            for input in answered.take_while(|input| input.answered_at.is_none()) {
                input.answered_at = Some(now);
            }
            for command in bot.think(time, cluster.session(client)) {
                let timing = cluster.session(client).timing(now);
                cluster.act(client, |session| match command {
                    Command::Steer(..) if arm == Arm::Superseding => {
                        session.superseding_input(STEERING, command.encode(), timing)
                    }
                    _ => session.timed_input(command.encode(), timing),
                })?;
                sent.push(Sent { command, due: timing.tick + bucket, at: now, answered_at: None });
            }
        }
        cluster.run_for(FRAME).map_err(Error::msg)?;
    }
    Ok(sent)
}

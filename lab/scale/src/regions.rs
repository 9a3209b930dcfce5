//! Plaza's players on ever more gateways in the cluster simulation, at one density.

use std::{cell::RefCell, f64::consts::TAU, rc::Rc};

use anyhow::{Error, Result, ensure};
use gamegrid_contract::{encode, feed::FromGateway, peer::Parcel};
use gamegrid_plaza::{Plaza, Stroller};
use gamegrid_sim::{
    cluster::{Cluster, Habits},
    plan::{MILLI, Plan, SECOND},
    random::Random,
    tally::Tally,
};
use gamegrid_world::step::Model;

use crate::Column;

const SPACING_METRES: f64 = 12.5;
const ZONES_PER_NODE: u32 = 4;
/// The players log in, each at a random gateway, in so many batches, ten a second.
const BATCHES: u32 = 40;
const SECONDS: u64 = 3;

/// It has as many zones as gateways.
pub fn run(gateways: u32, players: u32, has_regions: bool) -> Result<Column> {
    let mut cluster = populated(gateways, players, has_regions).map_err(Error::msg)?;
    let sent = Rc::new(RefCell::new(Tally::default()));
    let metered = sent.clone();
    cluster.meter = Some(Box::new(move |parcel| count(&mut metered.borrow_mut(), parcel)));
    let (before, layout) = (cluster.tally.clone(), cluster.overview());
    (0..players as usize).for_each(|client| cluster.act(client, |it| it.reset_longest_gap()));
    play(&mut cluster, players, SECONDS).map_err(Error::msg)?;

    let ticks = cluster.overview().released - layout.released;
    ensure!(ticks.abs_diff(SECONDS * 20) <= 2, "the world committed {ticks} ticks in {SECONDS} s");
    let counted = |name| (cluster.tally.of(name) - before.of(name)) as f64;
    ensure!((counted("moves") > 0.0) == has_regions, "{} players moved", counted("moves"));
    let each = |total: f64| total / f64::from(players) / SECONDS as f64;
    let sent = |name| sent.borrow().of(name) as f64;
    let mirrored: usize = cluster.gateways().map(|(_, gateway)| gateway.entities()).sum();
    let fullest = cluster.gateways().map(|(_, gateway)| gateway.connections()).max().unwrap_or(0);
    let gaps =
        (0..players as usize).map(|client| cluster.session(client).stats(cluster.now).longest_gap);
    let measures = vec![
        ("players", "Players", f64::from(players)),
        ("mirrored", "Mirrored entities for each", mirrored as f64 / f64::from(players)),
        ("feed_bytes", "Bytes of feeds and relays for each, a second", each(sent("feed bytes"))),
        ("subscription_bytes", "Bytes of subscriptions", each(sent("subscription bytes"))),
        ("directive_bytes", "Bytes of directives", each(counted("directive bytes"))),
        (
            "feeds",
            "Feeds to a gateway in a tick",
            sent("feeds") / f64::from(gateways) / ticks as f64,
        ),
        ("moves", "Moves of a player in an hour", each(counted("moves")) * 3_600.0),
        (
            "fullest",
            "The fullest gateway, against the average",
            fullest as f64 * f64::from(gateways) / f64::from(players),
        ),
        ("longest_gap_ms", "Longest gap, ms", gaps.max().unwrap_or_default().as_secs_f64() * 1e3),
    ];
    cluster.verify().map_err(Error::msg)?;
    let arm = format!("{gateways} gateways{}", if has_regions { "" } else { ", no regions" });
    Ok(Column { workload: "gateways", arm, measures })
}

fn populated(gateways: u32, players: u32, has_regions: bool) -> Result<Cluster<Plaza>, String> {
    let plaza = Plaza::new(f64::from(players).sqrt() * SPACING_METRES, 0, 0);
    let model = plaza.rules().and_then(|rules| Model::new(plaza, rules));
    let model = model.map_err(|error| error.to_string())?;
    let mut plan = Plan::new(model.rules());
    (plan.nodes, plan.slots) = ((gateways / ZONES_PER_NODE) as usize, ZONES_PER_NODE);
    (plan.gateways, plan.has_regions) = (gateways as usize, has_regions);
    // The first batches fill every slot with a zone.
    plan.coordinator = Default::default();
    plan.coordinator.split_at = Some(players / BATCHES / gateways);
    plan.coordinator.split_after_micros = 200 * MILLI;

    let mut cluster = Cluster::new(model, plan, Random::new(1));
    cluster.step_micros = 0;
    cluster.run_ticks(1)?;
    for batch in 0..BATCHES {
        (0..players / BATCHES).for_each(|_| _ = cluster.add_client(Habits::STILL));
        cluster.run_for(100 * MILLI)?;
        if batch == 1 {
            cluster.run_until("every slot to hold a zone", |cluster| {
                cluster.status().is_some_and(|status| status.zones.len() == gateways as usize)
            })?;
        }
    }
    cluster.run_until("every player to be in", |cluster| {
        cluster.status().is_some_and(|status| status.players == u64::from(players))
    })?;
    // Gateways give up the cells of those who have moved on within two seconds.
    play(&mut cluster, players, 4)?;
    Ok(cluster)
}

/// Each player turns once a second.
fn play(cluster: &mut Cluster<Plaza>, players: u32, seconds: u64) -> Result<(), String> {
    for tick in 0..seconds as usize * 20 {
        for client in (tick % 20..players as usize).step_by(20) {
            let direction = cluster.random.range(0..360) as f64 / 360.0 * TAU;
            cluster.timed_input(client, Stroller::input(direction).to_vec());
        }
        cluster.run_for(SECOND / 20)?;
    }
    Ok(())
}

fn count(tally: &mut Tally, parcel: &Parcel) {
    let name = match parcel {
        Parcel::Feed { .. } | Parcel::Relay { .. } => "feed bytes",
        Parcel::Gateway { message: FromGateway::Subscribe(_), .. } => "subscription bytes",
        _ => return,
    };
    tally.add(name, encode(parcel).len() as u64);
    tally.add("feeds", matches!(parcel, Parcel::Feed { .. }).into());
}

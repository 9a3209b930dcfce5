//! Plaza in the cluster simulation, with the same number of entities in each zone at any size.

use std::{cell::RefCell, rc::Rc, time::Instant};

use anyhow::{Error, Result, ensure};
use gamegrid_contract::{
    encode,
    peer::{Parcel, PeerMessage},
};
use gamegrid_plaza::Plaza;
use gamegrid_sim::{
    cluster::{Cluster, Habits, Polled},
    plan::{Plan, SECOND},
    random::Random,
    tally::Tally,
};
use gamegrid_timewarp::Action;
use gamegrid_world::step::Model;

use crate::Column;

/// A million in 256 zones.
const ENTITIES_PER_ZONE: u32 = 3_907;
const CLIENTS_PER_ZONE: u32 = 2;
const ZONES_PER_NODE: u32 = 4;
/// Between neighbors, at the density of plaza's players.
const SPACING_METRES: f64 = 12.5;
/// It holds one checkpoint.
const SECONDS: u64 = 5;

pub fn run(zones: u32, moving_percent: u32) -> Result<Column> {
    let began = Instant::now();
    let mut cluster = populated(zones, moving_percent).map_err(Error::msg)?;
    let sent = Rc::new(RefCell::new(Tally::default()));
    let observed = sent.clone();
    cluster.observer = Some(Box::new(move |polled| count(&mut observed.borrow_mut(), &polled)));
    let (before, layout) = (cluster.tally.clone(), cluster.overview());
    let (rows, coordinating) = (cluster.store.rows_touched(), cluster.coordinator_time);
    for _ in 0..SECONDS {
        (0..zones * CLIENTS_PER_ZONE).for_each(|client| cluster.input(client as usize));
        cluster.run_for(SECOND).map_err(Error::msg)?;
    }
    let (rows_after, end) = (cluster.store.rows_touched(), cluster.overview());

    let counted = |name| (cluster.tally.of(name) - before.of(name)) as f64;
    let ticks = end.released - layout.released;
    ensure!(ticks.abs_diff(SECONDS * 20) <= 2, "the world committed {ticks} ticks in {SECONDS} s");
    ensure!(counted("skipped ticks") == 0.0, "a zone skipped ticks");
    ensure!(end.next_zone == layout.next_zone, "the layout changed while it was measured");
    ensure!(counted("crossings") > 0.0, "no entity crossed a border");
    let each = |total: f64| total / f64::from(zones) / ticks as f64;
    let sent = |name| each(sent.borrow().of(name) as f64);
    let coordinating = (cluster.coordinator_time - coordinating).as_secs_f64() * 1e6;
    let measures = vec![
        ("entities", "Entities in the world", f64::from(zones * ENTITIES_PER_ZONE)),
        ("frames", "Frames", sent("frames")),
        ("frame_bytes", "Bytes of frames", each(counted("frame bytes"))),
        ("peer_messages", "Other messages to neighbors", sent("marks")),
        ("feeds", "Feeds to the two gateways", sent("feeds")),
        ("appends", "Appends", sent("appends")),
        ("append_bytes", "Bytes of appends", sent("append bytes")),
        (
            "rows_written",
            "Rows that the store writes",
            each((rows_after.written - rows.written) as f64),
        ),
        ("rows_read", "Rows that the store reads", each((rows_after.read - rows.read) as f64)),
        ("coordinator_micros", "Coordinator's time, µs", each(coordinating)),
        ("directive_bytes", "Bytes of directives", each(counted("directive bytes"))),
    ];
    eprintln!("{zones} zones: ran in {} s, and are being verified", began.elapsed().as_secs());
    cluster.verify().map_err(Error::msg)?;
    Ok(Column { workload: "simulation", arm: format!("{zones} zones"), measures })
}

/// The planner splits until every slot is taken, and then leaves the layout alone.
fn populated(zones: u32, moving_percent: u32) -> Result<Cluster<Plaza>, String> {
    let entities = zones * ENTITIES_PER_ZONE;
    let npcs = entities * moving_percent / 100;
    let plaza = Plaza::new(f64::from(entities).sqrt() * SPACING_METRES, npcs, entities - npcs);
    let model = plaza.rules().and_then(|rules| Model::new(plaza, rules));
    let model = model.map_err(|error| error.to_string())?;

    let mut plan = Plan::new(model.rules());
    (plan.nodes, plan.slots) = ((zones / ZONES_PER_NODE) as usize, ZONES_PER_NODE);
    plan.coordinator = Default::default();
    (plan.coordinator.split_load, plan.coordinator.split_after_micros) = (1e-3, 2 * SECOND);
    let mut planner = plan.coordinator.planner_settings(model.rules());
    (planner.shift, planner.retire, planner.merge_below, planner.repack_to) =
        (false, false, 0.0, 0.0);
    plan.coordinator.planner = Some(planner);

    let mut cluster = Cluster::new(model, plan, Random::new(1));
    cluster.run_until("every slot to hold a zone", |cluster| {
        cluster.status().is_some_and(|status| status.zones.len() == zones as usize)
    })?;
    // From here on steps take no time, so that the planner sees no overload.
    cluster.step_micros = 0;
    for _ in 0..zones * CLIENTS_PER_ZONE {
        cluster.add_client(Habits::STILL);
    }
    let mut settled_since = None;
    cluster.run_until("the sowers to finish, and the retired zones to end", |cluster| {
        let players = u64::from(zones * CLIENTS_PER_ZONE);
        let is_whole = cluster.status().is_some_and(|status| {
            (status.players, status.entities) == (players, players + u64::from(entities))
        });
        let is_settled = is_whole && cluster.overview().zones.len() == zones as usize;
        settled_since = is_settled.then(|| settled_since.unwrap_or(cluster.now));
        settled_since.is_some_and(|since| cluster.now > since + SECOND / 4)
    })?;
    Ok(cluster)
}

fn count(tally: &mut Tally, polled: &Polled<'_, Plaza>) {
    for action in polled.actions {
        match action {
            Action::Send(Parcel::Peer { message: PeerMessage::Frame { .. }, .. }) => {
                tally.add("frames", 1);
            }
            Action::Send(Parcel::Peer { .. }) => tally.add("marks", 1),
            Action::Send(Parcel::Feed { .. }) => tally.add("feeds", 1),
            Action::Append(append) => {
                tally.add("appends", 1);
                tally.add("append bytes", encode(append).len() as u64);
            }
            _ => {}
        }
    }
}

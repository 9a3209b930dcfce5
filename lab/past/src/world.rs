//! The production zone and store, on a clock that never waits.

use std::{
    sync::{Arc, LazyLock},
    time::Instant,
};

use anyhow::{Error, Result, bail, ensure};
use gamegrid_contract::{
    control::{Anchor, Build, Order},
    feed::FromGateway,
    layout::{Change, MemberId, Proposal, Span, ZoneGeometry, ZoneId},
};
use gamegrid_realm::Realm;
use gamegrid_store::{
    Mode, Store, draw_secret,
    past::{Debugger, Kept, Past},
};
use gamegrid_timewarp::{Action, SAMPLE_TICKS, Settings, Zone};
use gamegrid_world::{Assets, Rules, RulesExt, step::Model};

use crate::players::{GATEWAY, Players};

pub struct Played {
    pub kept: Kept,
    pub entities: u64,
    /// Of the zone's time: its reports, and what its sampled ticks took longer than the others.
    pub sampling_share: f64,
}

const ZONE: ZoneId = ZoneId(1);
const START_UNIX_MS: u64 = 1_900_000_000_000;
/// The store answers in every so many ticks, which spares most syncs of the disk.
const APPEND_TICKS: u64 = 4;
const REPORT_TICKS: u64 = 2;

/// Leaves the world in `folder` as a crash would, pruned as a coordinator prunes by default.
pub fn play(folder: &str, players: u32, seconds: u64) -> Result<Played> {
    let (store, secret) = (gamegrid_store::open(folder, Mode::Exclusive)?, draw_secret());
    store.give_secret(&secret)?;
    secret.adopt()?;
    let model = Model::<Realm>::load(&Assets::new())?;
    let (rules, tick_micros) = (model.rules(), model.rules().tick_micros());
    start(&*store, rules)?;
    let restore = store.restore(ZONE, 1)?;
    let zone = Zone::restore(model.clone(), Settings::default(), restore, Arc::default());
    let mut zone = zone.map_err(Error::msg)?;
    zone.set_anchor(Anchor { tick: 1, at: tick_micros });
    zone.time_steps(nanos);

    let (defaults, ticks) =
        (gamegrid_coordinator::Settings::default(), seconds * 1_000_000 / tick_micros);
    let (mut players, mut actions, mut unanswered) = (Players::new(players)?, Vec::new(), None);
    let (mut tick_nanos, mut report_nanos) = ([0; SAMPLE_TICKS as usize], 0);
    for tick in 1..=ticks {
        let (now, unix_ms) = (tick * tick_micros, START_UNIX_MS + tick * tick_micros / 1_000);
        players.come_and_go(&*store, tick, unix_ms)?;
        if let Some(append) = unanswered.take_if(|_| tick % APPEND_TICKS == 0) {
            zone.handle_answer(store.append(&append, unix_ms)?);
        }
        zone.handle_gateway(now, GATEWAY.into(), FromGateway::Inputs(players.inputs(rules, tick)));
        let began = nanos();
        zone.poll(now, &mut actions);
        let polled = nanos();
        tick_nanos[(tick % SAMPLE_TICKS) as usize] += polled - began;
        zone.note_busy((polled - began) / 1_000);
        if tick % REPORT_TICKS == 0 {
            zone.report(now, false);
            report_nanos += nanos() - polled;
        }
        for action in actions.drain(..) {
            match action {
                Action::Append(append) => unanswered = Some(append),
                Action::NotDeterministic(finding) => bail!(finding),
                _ => {}
            }
        }
        zone.take_telemetry();
        if now % defaults.prune_micros == 0 {
            store.prune(defaults.retention_micros / tick_micros)?;
        }
        if tick % 6_000 == 0 {
            eprintln!("played {tick} of {ticks} ticks");
        }
    }

    let report = zone.report(ticks * tick_micros, false);
    let kept = Debugger::new(store, model.clone()).kept()?;
    ensure!(kept.last + 20 > ticks && report.counters.skipped_ticks == 0, "the zone fell behind");
    let retained = kept.last.min(defaults.retention_micros / tick_micros);
    ensure!(kept.last + 1 - kept.first >= retained, "the store keeps only {kept:?}");
    let all = tick_nanos.iter().sum::<u64>() as f64;
    let unsampled = (all - tick_nanos[0] as f64) / (SAMPLE_TICKS - 1) as f64;
    let sampling = (tick_nanos[0] as f64 - unsampled).max(0.0) + report_nanos as f64;
    let sampling_share = sampling / (all + report_nanos as f64);
    Ok(Played { kept, entities: report.entities, sampling_share })
}

fn start(store: &dyn Store, rules: &Rules) -> Result<()> {
    let created = vec![Span { id: ZONE, rect: rules.extent(), born: 1, until: None }];
    let (retired, participants, tree, relocations) = Default::default();
    let change = Change { id: 1, tick: 1, retired, created, participants, decision: None };
    let proposal = Proposal { change, nodes: vec![MemberId(1)], tree, splits: 0, merges: 0 };
    let build = Build { binary: 0, assets: 0, rules: rules.clone() };
    Ok(store.order(store.lead()?, &Order::Start { proposal, build, relocations }, START_UNIX_MS)?)
}

fn nanos() -> u64 {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed().as_nanos() as u64
}

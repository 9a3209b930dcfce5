//! A new version takes over a world of four zones.

use std::{fs, mem, path::Path, thread, time::Instant};

use super::{Figures, NODES, Setup, millis};
use crate::{
    Program, Signal,
    faults::{Stage, metric, stage::Report},
    number,
};

/// `realm` in its second season, whose conversion changes every player.
pub fn next_season(realm: Program, folder: &Path) -> Program {
    fs::write(folder.join("season"), "1").expect("the folder takes a file");
    realm.with("GAMEGRID_ASSETS", &folder.to_string_lossy())
}

/// `next` makes the new build of the old one, and gets an empty folder. The old nodes are killed as
/// soon as the update is accepted. Returns the stage too, with the world running and the bots gone.
pub fn update(setup: &Setup, next: impl FnOnce(Program, &Path) -> Program) -> (Stage, Figures) {
    let flags = format!("--handover {}", setup.split_flag());
    let mut stage = Stage::start(&setup.game, &flags, NODES);
    stage.add_gateway();
    stage.gateways.iter_mut().for_each(|gateway| gateway.wait_until_ready());
    let mut bots = stage.start_bots(setup.bots);
    let before = stage.wait_until_spread();
    thread::sleep(setup.calm);

    let new = next(stage.cluster.program.clone(), stage.folder.path());
    let forecast = new.run("check-upgrade --json").json();
    assert!(forecast["stops_for"].is_null() && forecast["clients_refused"].is_null(), "{forecast}");
    let (old, old_nodes) =
        (mem::replace(&mut stage.cluster.program, new), mem::take(&mut stage.nodes));
    (0..NODES).for_each(|_| drop(stage.add_node("--handover")));
    stage.add_coordinator(&flags);
    let began = Instant::now();
    stage.coordinators.remove(0).process.end_with(Signal::TERM).success();
    let after = stage.status_when("the new build", |status| status["updated_at"].is_u64());
    let took = began.elapsed();
    drop(old_nodes);

    let tick = number(&after, "/updated_at");
    assert_eq!(number(&after, "/version"), number(&before, "/version") + 1, "{after}");
    stage.status_when("its ticks to commit", |status| number(status, "/gvt") > tick + 20);
    thread::sleep(setup.calm);
    let report = Report::of(&mut bots, setup.bots);
    for gateway in &stage.gateways {
        let sent_away = metric(gateway, r#"gamegrid_gateway_closes_total{reason="reconnect"}"#);
        assert_eq!(sent_away, 0.0, "clients were told to reconnect");
    }

    let url = stage.cluster.postgres.url();
    let (until, since) = (old.verify(&url), stage.cluster.program.verify(&url));
    let end = number(&until, "/first_tick") + number(&until, "/ticks");
    assert_eq!([end, number(&since, "/first_tick")], [tick; 2], "{until} {since}");
    let figures = vec![
        ("longest_stall_ms", report.longest_stall_ms as f64),
        ("longest_gap_ms", report.longest_gap_ms as f64),
        ("takeover_ms", millis(took)),
        ("updates_per_second", report.updates_per_second),
    ];
    (stage, figures)
}

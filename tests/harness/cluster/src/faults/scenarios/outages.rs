//! The loss of etcd or of the store, for a while.

use std::{
    thread,
    time::{Duration, Instant},
};

use gamegrid::client::PauseReason;

use super::{Figures, Setup, millis};
use crate::{
    Signal,
    faults::{Stage, metric},
    number, wait_for,
};

#[derive(Clone, Copy)]
pub enum Outage {
    /// The server dies, and starts again.
    Crash,
    /// The server freezes, with its connections open.
    Freeze,
}

/// etcd dies and comes back. A handover then shows that the election works again.
pub fn lose_etcd(setup: &Setup) -> Figures {
    let (mut stage, audience) = setup.spread_world();
    stage.add_coordinator(&setup.split_flag());
    let wait_for_etcd = |stage: &Stage, up: f64| {
        let agree = || stage.coordinators.iter().all(|it| metric(it, "gamegrid_etcd_up") == up);
        wait_for("the coordinators to notice etcd", || agree().then_some(()));
    };
    stage.cluster.etcd.stop();
    wait_for_etcd(&stage, 0.0);
    thread::sleep(setup.fault);
    audience.witnesses.wait_for_progress();
    let gvt = number(&stage.status(), "/gvt");
    stage.cluster.etcd.restart();
    wait_for_etcd(&stage, 1.0);

    stage.coordinators.remove(stage.leader()).process.end_with(Signal::TERM).success();
    stage.status_when("the standby to lead", |status| {
        number(status, "/resumed_from") >= gvt && status["state"] == "running"
    });
    setup.finish(&stage, audience)
}

/// The world must pause, say so to clients and operators, and go on.
pub fn lose_store(setup: &Setup, outage: Outage) -> Figures {
    let (mut stage, audience) = setup.spread_world();
    let (before, began) = (stage.resident_mebibytes(), Instant::now());
    match outage {
        Outage::Crash => stage.cluster.postgres.stop(),
        Outage::Freeze => stage.cluster.postgres.pause(),
    }
    audience.witnesses.wait_for_pause(PauseReason::Waiting);
    let (paused, mut peak) = (stage.resident_mebibytes(), before);
    stage.wait_for_holdup("waits for the store to answer");
    stage.wait_for_holdup("the store has not answered the coordinator");
    while {
        peak = peak.max(stage.resident_mebibytes());
        began.elapsed() < setup.fault
    } {
        thread::sleep(SAMPLE_INTERVAL);
    }
    let status = stage.status();
    assert_eq!(status["state"], "paused");
    assert!(number(&status, "/tick") - number(&status, "/gvt") <= MAX_LEAD_TICKS, "{status}");

    match outage {
        Outage::Crash => stage.cluster.postgres.restart(),
        Outage::Freeze => stage.cluster.postgres.resume(),
    }
    let back = Instant::now();
    audience.witnesses.wait_for_progress();
    let measured = vec![
        ("recovery_ms", millis(back.elapsed())),
        ("memory_before_mib", before),
        ("memory_paused_mib", paused),
        ("memory_peak_mib", peak.max(paused)),
    ];
    [setup.finish(&stage, audience), measured].concat()
}

const SAMPLE_INTERVAL: Duration = Duration::from_millis(250);
/// A zone's window, and as much again for commits that the coordinator has not read.
const MAX_LEAD_TICKS: u64 = 80;

//! The goals that `docs/synchronisation.md` states, on one seed.

use crate::{
    arm::Arm,
    measure::Measure,
    results::Results,
    tables::{PERCEIVED_GOAL, PERCEIVED_RIVALS},
    workload::Workload,
};

#[test]
fn perceived_halves_both_the_rollbacks_and_the_late_inputs_that_matter() {
    let of = run(Workload::JITTER, &[Arm::ApplyNow, Arm::RollBack, Arm::Perceived]);
    assert!(of(Arm::RollBack, Measure::Corrections) > 100.0, "rollbacks must show in the feeds");
    for (measure, rival) in PERCEIVED_RIVALS {
        let (ours, theirs) = (of(Arm::Perceived, measure), of(rival, measure));
        assert!(theirs >= 10.0 && ours <= PERCEIVED_GOAL * theirs, "{measure:?}: {ours}, {theirs}");
    }
}

#[test]
fn time_warp_keeps_its_ticks_on_time_through_spikes_that_stall_lockstep() {
    let of = run(Workload::SPIKES, &[Arm::RollBack, Arm::Lockstep]);
    assert!(of(Arm::RollBack, Measure::TicksOnTime) >= 99.0);
    assert!(of(Arm::RollBack, Measure::WorldSpeed) >= 0.99);
    assert!(of(Arm::Lockstep, Measure::TicksOnTime) < 90.0);
}

#[test]
fn the_model_that_never_repairs_diverges_only_when_frames_are_late() {
    let diverged =
        |workload| run(workload, &[Arm::DeadReckoning])(Arm::DeadReckoning, Measure::Diverged);
    assert_eq!(diverged(Workload::CALM), 0.0);
    assert!(diverged(Workload::SPIKES) > 0.0);
}

fn run(workload: Workload, arms: &[Arm]) -> impl Fn(Arm, Measure) -> f64 + use<> {
    let results = Results::gather(vec![workload], arms, 0..1).unwrap();
    move |arm, measure| results.values(workload, arm, measure)[0]
}

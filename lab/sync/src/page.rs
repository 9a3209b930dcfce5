//! The tables and plots of `docs/synchronisation.md`.

use anyhow::Result;
use gamegrid_lab_report::{
    Spread,
    svg::{self, Bars, Line},
};

use crate::{
    arm::Arm::{self, *},
    measure::Measure::{self, *},
    results::Results,
    tables,
    workload::Workload,
};

pub fn write(results: &Results) -> Result<()> {
    let table = |workloads: &[_], arms: &[_], measures: &[_]| {
        tables::measures(results, workloads, arms, measures)
    };
    let (jitter, mobile, spikes) = (Workload::JITTER, Workload::MOBILE, Workload::SPIKES);
    let tables = [
        ("workloads", tables::workloads(&results.workloads)),
        ("perceived", tables::perceived(results, &results.workloads)),
        (
            "borders",
            table(
                &[spikes, Workload::SHAKY],
                &[RollBack, ApplyNow, Lockstep, DeadReckoning],
                &[WorldSpeed, TicksOnTime, InputDelay, Rollbacks, Bytes, Corrections, Diverged],
            ),
        ),
        (
            "inputs",
            table(
                &[jitter],
                &INPUT_ARMS,
                &[
                    InputDelay,
                    Response,
                    LateThatMatter,
                    Rollbacks,
                    StepsRerun,
                    Corrections,
                    OwnCorrections,
                ],
            ),
        ),
        (
            "superseding",
            table(
                &[mobile, spikes],
                &[RollBack, Superseding],
                &[InputsDropped, JournalBytes, LateThatMatter, Rollbacks, StepsRerun, Corrections],
            ),
        ),
        (
            "repair",
            table(
                &[jitter, spikes],
                &[RollBack, WholeZone, CopyState, TrailingState],
                &[Rollbacks, StepsRerun, HistoryBytes, Corrections, Diverged],
            ),
        ),
    ];
    let plots = [("sync-inputs", inputs(results)), ("sync-delay", delay(results))];
    gamegrid_lab_report::write_docs("synchronisation.md", &tables, &plots)
}

const INPUT_ARMS: [Arm; 7] =
    [ApplyNow, Drop, RollBack, Perceived, PerceivedPlain, ShortBucket, LongBucket];

fn inputs(results: &Results) -> String {
    const MEASURES: [Measure; 5] =
        [Response, LateThatMatter, Rollbacks, Corrections, OwnCorrections];
    let workloads =
        [Workload::CALM, Workload::JITTER, Workload::MOBILE, Workload::CROWD, Workload::DELAYS[1]];
    let groups = workloads.map(|workload| {
        let bars = results.pairs(&[workload], &INPUT_ARMS).into_iter().map(|(_, arm)| Bars {
            name: arm.name(),
            color: color(arm),
            spreads: MEASURES.map(|it| Spread::of(&results.values(workload, arm, it))).into(),
        });
        (workload.name, bars.collect())
    });
    svg::bar_chart("The input policies on five workloads", &MEASURES.map(Measure::heading), &groups)
}

fn delay(results: &Results) -> String {
    let panels = [WorldSpeed, TicksOnTime, Rollbacks, Diverged].map(|measure| {
        let lines = [DeadReckoning, Lockstep, ApplyNow].map(|arm| {
            let spread = |workload| Spread::of(&results.values(workload, arm, measure));
            Line {
                name: if arm == ApplyNow { "time warp" } else { arm.name() },
                color: color(arm),
                spreads: Workload::DELAYS.map(spread).into(),
            }
        });
        (measure.heading(), lines.into())
    });
    let places = Workload::DELAYS.map(|workload| workload.server_ms.0 as f64);
    let title = "The border modes against the delay between servers";
    svg::line_chart(title, "ms between servers", &places, &panels)
}

fn color(arm: Arm) -> &'static str {
    match arm {
        ApplyNow => svg::ORANGE,
        RollBack => svg::BLUE,
        Perceived | PerceivedPlain => svg::GREEN,
        ShortBucket | LongBucket => svg::SKY,
        Lockstep => svg::PINK,
        _ => svg::GRAY,
    }
}

//! The results as SVG.

use gamegrid_lab_report::svg::{self, Bars, Line};

use crate::arms::Arm;
use crate::measure::Measure;
use crate::results::Results;
use crate::workload::Workload;

/// A panel for each workload and measure.
pub fn overview(results: &Results) -> String {
    const MEASURES: [Measure; 4] = [
        Measure::Messages,
        Measure::PlayersMoved,
        Measure::ServerSeconds,
        Measure::OverloadSeconds,
    ];
    let groups = Workload::ALL.map(|workload| {
        let bars = Arm::MAIN.map(|arm| Bars {
            name: arm.name(),
            color: color(arm),
            spreads: MEASURES.map(|measure| results.spread(workload, arm, measure)).into(),
        });
        (workload.name(), bars.into())
    });
    svg::bar_chart("Four measures of six arms on five workloads", &MEASURES.map(heading), &groups)
}

/// The four measures of Xue and Zhang against the player count, on their workload.
pub fn growth(results: &Results) -> String {
    let counts = Workload::Paper.player_counts();
    let panel = |&measure: &Measure| {
        let lines = Arm::MAIN.map(|arm| {
            let spread = |&players| results.spread_at(Workload::Paper, arm, players, measure);
            Line {
                name: arm.name(),
                color: color(arm),
                spreads: counts.iter().map(spread).collect(),
            }
        });
        (heading(measure), lines.into())
    };
    svg::line_chart(
        "The paper's four measures against the number of players",
        "players",
        &counts.iter().map(|&count| count as f64).collect::<Vec<_>>(),
        &Measure::PUBLISHED[..4].iter().map(panel).collect::<Vec<_>>(),
    )
}

fn heading(measure: Measure) -> String {
    measure.name().replace('_', " ")
}

fn color(arm: Arm) -> &'static str {
    match arm {
        Arm::Balanced => svg::ORANGE,
        Arm::Clustering => svg::PINK,
        Arm::Annealing => svg::GREEN,
        Arm::Paper => svg::SKY,
        Arm::Gamegrid => svg::BLUE,
        _ => svg::GRAY,
    }
}

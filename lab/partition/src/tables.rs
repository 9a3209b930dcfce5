//! The results as JSON and as Markdown.

use gamegrid_lab_report::{
    markdown::{header, row},
    short,
};
use serde_json::{Value, json};

use crate::arms::Arm;
use crate::measure::Measure;
use crate::results::Results;
use crate::workload::Workload;

pub fn json(results: &Results) -> Value {
    let row = |workload: Workload, arm: Arm| {
        let mut row = json!({ "workload": workload.name(), "arm": arm.name() });
        for measure in Measure::PUBLISHED {
            row[measure.name()] = results.spread(workload, arm, measure).mean.into();
        }
        row
    };
    let rows =
        Workload::ALL.iter().flat_map(|&it| results.arms.iter().map(move |&arm| row(it, arm)));
    json!({ "rows": rows.collect::<Vec<_>>() })
}

/// Every measure of `arms`, as mean and standard deviation over the seeds.
pub fn measures(results: &Results, arms: &[Arm]) -> String {
    let measures = [&Measure::PUBLISHED[..], &[Measure::SecondsOverThreshold]].concat();
    let titles = measures.iter().map(|measure| measure.name().replace('_', " "));
    let mut table = header(["workload".into(), "arm".into()].into_iter().chain(titles).collect());
    for workload in Workload::ALL {
        for &arm in arms {
            let cells =
                measures.iter().map(|&measure| results.spread(workload, arm, measure).cell());
            table += &row([workload.name().into(), arm.name().into()]
                .into_iter()
                .chain(cells)
                .collect());
        }
    }
    table
}

/// Our planner's mean as a multiple of a rival's, beside the most that we allow ourselves.
pub fn goals(results: &Results) -> String {
    let crowds = &[Workload::Hotspot, Workload::March][..];
    let goals = [
        (Measure::PlayersMoved, Arm::Balanced, 0.5, crowds),
        (Measure::PlayersMoved, Arm::Clustering, 0.5, crowds),
        (Measure::Messages, Arm::Balanced, 1.0, crowds),
        (Measure::Messages, Arm::Clustering, 1.0, crowds),
        (Measure::OverloadSeconds, Arm::Paper, 1.0, crowds),
        (Measure::ServerSeconds, Arm::Balanced, 1.25, &Workload::ALL[..4]),
        (Measure::OverloadSeconds, Arm::Paper, 0.5, &[Workload::Flash]),
        (Measure::ServerSeconds, Arm::Paper, 1.0, &[Workload::Flash]),
    ];
    let titles =
        ["gamegrid's", "against", "goal"].into_iter().chain(Workload::ALL.map(Workload::name));
    let mut table = header(titles.map(Into::into).collect());
    for (measure, rival, limit, workloads) in goals {
        let cell = |workload| {
            let [ours, theirs] =
                [Arm::Gamegrid, rival].map(|arm| results.spread(workload, arm, measure).mean);
            let figure = if theirs > 0.0 {
                format!("{:.2}×", ours / theirs)
            } else {
                format!("{} to 0", short(ours))
            };
            match (workloads.contains(&workload), ours <= limit * theirs) {
                (false, _) => format!("({figure})"),
                (true, true) => figure,
                (true, false) => format!("**{figure}, missed**"),
            }
        };
        let start = [measure.name().replace('_', " "), rival.name().into(), format!("≤ {limit}×")];
        table += &row(start.into_iter().chain(Workload::ALL.map(cell)).collect());
    }
    table
}

/// The four measures of Xue and Zhang on their workload, by player count.
pub fn growth(results: &Results) -> String {
    let counts = Workload::Paper.player_counts();
    let titles = counts.iter().map(|count| format!("{count} players"));
    let mut table = header(["measure".into(), "arm".into()].into_iter().chain(titles).collect());
    for &measure in &Measure::PUBLISHED[..4] {
        for arm in [Arm::Balanced, Arm::Clustering, Arm::Paper] {
            let cells = counts
                .iter()
                .map(|&players| results.spread_at(Workload::Paper, arm, players, measure).cell());
            let start = [measure.name().replace('_', " "), arm.name().into()];
            table += &row(start.into_iter().chain(cells).collect());
        }
    }
    table
}

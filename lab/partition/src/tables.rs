//! The results as JSON and as Markdown.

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
            let cells = measures.iter().map(|&measure| {
                let spread = results.spread(workload, arm, measure);
                format!("{} ± {}", short(spread.mean), short(spread.deviation))
            });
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
        (Measure::ServerSeconds, Arm::Balanced, 1.25, &Workload::ALL[..]),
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
            let cells = counts.iter().map(|&players| {
                let spread = results.spread_at(Workload::Paper, arm, players, measure);
                format!("{} ± {}", short(spread.mean), short(spread.deviation))
            });
            let start = [measure.name().replace('_', " "), arm.name().into()];
            table += &row(start.into_iter().chain(cells).collect());
        }
    }
    table
}

/// About three significant digits.
pub fn short(value: f64) -> String {
    let (scaled, suffix) = match value {
        999_500.0.. => (value / 1e6, "M"),
        9_995.0.. => (value / 1e3, "k"),
        _ => (value, ""),
    };
    let decimals = usize::from(scaled < 100.0) + usize::from(scaled < 10.0);
    let digits = format!("{scaled:.decimals$}");
    let trimmed =
        if decimals > 0 { digits.trim_end_matches('0').trim_end_matches('.') } else { &digits };
    format!("{trimmed}{suffix}")
}

fn header(titles: Vec<String>) -> String {
    let rule = format!("|{}\n", "---|".repeat(titles.len()));
    row(titles) + &rule
}

fn row(cells: Vec<String>) -> String {
    format!("| {} |\n", cells.join(" | "))
}

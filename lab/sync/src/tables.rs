//! The results as JSON and as Markdown.

use gamegrid_lab_report::{
    Spread,
    markdown::{header, row},
    short,
};
use serde_json::{Value, json};

use crate::{arm::Arm, measure::Measure, results::Results, workload::Workload};

pub fn json(results: &Results) -> Value {
    let row = |workload: Workload, arm: Arm| {
        let mut row = json!({ "workload": workload.name, "arm": arm.name() });
        for measure in Measure::ALL {
            row[measure.names().0] =
                results.spread(workload, arm, measure).map(|it| it.mean).into();
        }
        row
    };
    let rows = results
        .pairs(&results.workloads, &Arm::ALL)
        .into_iter()
        .map(|(workload, arm)| row(workload, arm));
    json!({ "rows": rows.collect::<Vec<_>>() })
}

/// The mean and the standard deviation over the seeds.
pub fn measures(
    results: &Results,
    workloads: &[Workload],
    arms: &[Arm],
    measures: &[Measure],
) -> String {
    let titles = measures.iter().map(|measure| measure.heading());
    let mut table = header(["workload".into(), "arm".into()].into_iter().chain(titles).collect());
    for (workload, arm) in results.pairs(workloads, arms) {
        let cell =
            |&measure| results.spread(workload, arm, measure).map_or("–".into(), Spread::cell);
        let start = [workload.name.into(), arm.name().into()];
        table += &row(start.into_iter().chain(measures.iter().map(cell)).collect());
    }
    table
}

/// The most that perceived may have of each of two measures, as a share of a rival's.
pub const PERCEIVED_GOAL: f64 = 0.5;
pub const PERCEIVED_RIVALS: [(Measure, Arm); 2] =
    [(Measure::Rollbacks, Arm::RollBack), (Measure::LateThatMatter, Arm::ApplyNow)];

/// Perceived against its two rivals: the ratio of the totals, and its range over the seeds.
pub fn perceived(results: &Results, workloads: &[Workload]) -> String {
    let titles = PERCEIVED_RIVALS
        .map(|(measure, rival)| format!("{}, against {}", measure.heading(), rival.name()));
    let start = ["workload".into(), Measure::TimeClose.heading()];
    let mut table = header(start.into_iter().chain(titles).collect());
    for (workload, _) in results.pairs(workloads, &[Arm::Perceived]) {
        let cells = PERCEIVED_RIVALS.map(|(measure, rival)| {
            let [ours, theirs] =
                [Arm::Perceived, rival].map(|arm| results.values(workload, arm, measure));
            let pairs = ours.iter().zip(&theirs).filter(|&(_, &theirs)| theirs > 0.0);
            let seeds = Spread::of(&pairs.map(|(ours, theirs)| ours / theirs).collect::<Vec<_>>());
            let [ours, theirs] = [ours, theirs].map(|values| Spread::of(&values).mean);
            if theirs == 0.0 {
                return format!("{} to 0", short(ours));
            }
            let figure = format!("{:.2}× ({:.2} to {:.2})", ours / theirs, seeds.least, seeds.most);
            if ours <= PERCEIVED_GOAL * theirs { figure } else { format!("**{figure}, missed**") }
        });
        let close = Spread::of(&results.values(workload, Arm::Perceived, Measure::TimeClose));
        table += &row([workload.name.into(), short(close.mean)].into_iter().chain(cells).collect());
    }
    table
}

pub fn workloads(workloads: &[Workload]) -> String {
    let titles = [
        "workload",
        "between servers, ms",
        "player's round trip, ms",
        "player's jitter, ms",
        "also",
    ];
    let mut table = header(titles.map(Into::into).into());
    for &Workload { name, server_ms: (delay, jitter), player_ms, spikes, bout, .. } in workloads {
        let also = match (spikes, bout > Workload::CALM.bout) {
            (true, _) => "Every link stands still for 200 ms in each 5 s",
            (_, true) => "The bouts never end",
            _ => "",
        };
        let servers = format!("{delay} to {}", delay + jitter);
        let players = [player_ms.0.to_string(), format!("0 to {}", player_ms.1)];
        table += &row([[name.into(), servers].as_slice(), &players, &[also.into()]].concat());
    }
    table
}

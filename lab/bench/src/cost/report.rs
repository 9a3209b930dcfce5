//! The rows and the runs behind them, as Markdown or JSON.

use serde_json::{Map, Value, json};

use super::{
    Results, machine,
    rows::{Finding, Row},
    runs::Run,
};

pub fn markdown(rows: &[&Row], all: &Results) -> String {
    let mut text = format!(
        "Measured on two cores of {}. Each figure is the median of its trials, with their range.\n\n\
         | Name | Measure | gamegrid | Peer | Target |\n|---|---|---|---|---|\n",
        machine::processor()
    );
    for row in rows {
        let Finding { measured, peer, met, .. } = judge(row, all);
        let Row { name, what, target, .. } = row;
        let verdict = if met == Some(false) { ", **missed**" } else { "" };
        text += &format!("| `{name}` | {what} | {measured} | {peer} | {target}{verdict} |\n");
    }
    text += "\n| Run | Trials | Core, % | Clients' core, % | Updates a second | Ticks on time, % | \
             In view | Skipped ticks | Positions wrong | Ticks verified |\n\
             |---|---|---|---|---|---|---|---|---|---|\n";
    for (&run, samples) in &all.samples {
        let cell = |name| {
            let series = all.series(run, name);
            series.median().map(|_| series.to_string()).unwrap_or_default()
        };
        let cells = ["core_percent", "clients_core_percent", "updates_per_second"];
        let cells = cells.into_iter().chain(["ticks_on_time_percent", "in_view"]).map(cell);
        let total = |name| all.series(run, name).sum();
        let checks = match (run, total("verified_ticks")) {
            (Run::Peer(..), _) => " |  | ".to_owned(),
            (_, 0.0) => format!("{} | | **none**", total("skipped_ticks")),
            (_, ticks) => {
                let (wrong, checked) = (total("positions_wrong"), total("positions_checked"));
                format!("{} | {wrong} of {checked} | {ticks}", total("skipped_ticks"))
            }
        };
        let cells = cells.collect::<Vec<_>>().join(" | ");
        text += &format!("| {run} | {} | {cells} | {checks} |\n", samples.len());
    }
    text
}

pub fn json_rows(rows: &[&Row], all: &Results) -> Vec<Value> {
    let each = rows.iter().map(|row| {
        let Finding { met, figures, .. } = judge(row, all);
        let medians = figures.iter().map(|(name, it)| (name.to_string(), json!(it.median())));
        let trials = figures.iter().map(|(name, it)| (name.to_string(), json!(it.0)));
        json!({
            "name": row.name,
            "ok": !has_failed(row, all),
            "target": Some(row.target).filter(|target| !target.is_empty()),
            "met": met,
            "figures": medians.collect::<Map<_, _>>(),
            "trials": trials.collect::<Map<_, _>>(),
        })
    });
    each.collect()
}

pub fn json_runs(all: &Results) -> Value {
    let each = all.samples.iter();
    each.map(|(run, samples)| json!({ "name": run.to_string(), "trials": samples })).collect()
}

/// A skipped tick is work left undone, so it spoils every figure of its run.
fn judge(row: &Row, all: &Results) -> Finding {
    let mut finding = (row.judge)(all);
    let skipped: f64 = row.runs.iter().map(|&run| all.series(run, "skipped_ticks").sum()).sum();
    if has_failed(row, all) {
        (finding.measured, finding.met) = ("**failed**".into(), Some(false));
    } else if skipped > 0.0 {
        finding.measured += &format!(", with {skipped} ticks skipped");
        finding.met = finding.met.and(Some(false));
    }
    finding
}

fn has_failed(row: &Row, all: &Results) -> bool {
    row.runs.iter().any(|run| all.failed.contains(run))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cost::{peers::Peer, rows::ROWS, runs::BAZAAR, series::Sample};

    #[test]
    fn a_row_is_missed_against_the_better_peer_or_after_a_skip_or_a_failure() {
        let met = |ours: [f64; 3], skipped, failed: &[Run]| {
            let trial = |micros, skipped| {
                Sample::from([("cpu_micros_per_player_tick", micros), ("skipped_ticks", skipped)])
            };
            let samples = [
                (Run::Players(BAZAAR, 500), ours.map(|micros| trial(micros, skipped)).to_vec()),
                (Run::Peer(Peer::Colyseus, BAZAAR, 500), vec![trial(60.0, 0.0); 3]),
                (Run::Peer(Peer::Colyseus16, BAZAAR, 500), vec![trial(45.0, 0.0); 3]),
            ];
            let all = Results { samples: samples.into(), failed: failed.iter().copied().collect() };
            json_rows(&[&ROWS[0]], &all)[0]["met"] == true
        };
        assert!(met([14.0, 30.0, 12.0], 0.0, &[]));
        assert!(!met([16.0, 17.0, 12.0], 0.0, &[]));
        assert!(!met([14.0; 3], 1.0, &[]));
        assert!(!met([14.0; 3], 0.0, &[Run::Players(BAZAAR, 500)]));
    }
}

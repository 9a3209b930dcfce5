//! The results, as Markdown or JSON.

use gamegrid_cluster::faults::scenarios::Figures;
use serde_json::{Map, Value, json};

use crate::faults::catalog::Benchmark;

/// With no figures if the scenario failed.
pub type Row = (&'static Benchmark, Option<Figures>);

pub fn markdown(rows: &[Row]) -> String {
    let mut table =
        "| Name | Fault | Measured | Target | Also |\n|---|---|---|---|---|\n".to_owned();
    for row @ (benchmark, figures) in rows {
        let (headline, others): (Vec<_>, Vec<_>) =
            figures.iter().flatten().partition(|(name, _)| *name == benchmark.headline);
        let measured = if figures.is_some() { list(&headline) } else { "**failed**".into() };
        let target = benchmark.target.map(|it| it.to_string()).unwrap_or_default();
        let verdict = if is_met(row) == Some(false) { ", **missed**" } else { "" };
        let (Benchmark { name, what, .. }, others) = (benchmark, list(&others));
        table += &format!("| `{name}` | {what} | {measured} | {target}{verdict} | {others} |\n");
    }
    table
}

pub fn json_rows(rows: &[Row]) -> Vec<Value> {
    let rows = rows.iter().map(|row @ (benchmark, figures)| {
        let named = figures.iter().flatten().map(|&(name, value)| (name.to_owned(), value.into()));
        json!({
            "name": benchmark.name,
            "ok": figures.is_some(),
            "target": benchmark.target.map(|it| format!("{} {it}", benchmark.headline)),
            "met": is_met(row),
            "figures": named.collect::<Map<_, _>>(),
        })
    });
    rows.collect()
}

fn is_met((benchmark, figures): &Row) -> Option<bool> {
    let target = benchmark.target?;
    let headline = figures.iter().flatten().find(|(name, _)| *name == benchmark.headline);
    Some(headline.is_some_and(|&(_, value)| target.is_met_by(value)))
}

fn list(figures: &[(&str, f64)]) -> String {
    let each = figures.iter().map(|(name, value)| {
        format!("{} {}", name.replace('_', " "), (value * 10.0).round() / 10.0)
    });
    each.collect::<Vec<_>>().join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::faults::catalog::BENCHMARKS;

    #[test]
    fn a_missed_target_and_a_failed_run_are_marked() {
        let gap = |millis| (&BENCHMARKS[0], Some(vec![("longest_gap_ms", millis)]));
        let rows = [gap(2_999.0), gap(3_000.0), (&BENCHMARKS[0], None)];
        let table = markdown(&rows);
        let marks = |line: &str| (line.contains("missed"), line.contains("failed"));
        let marks: Vec<_> = table.lines().skip(2).map(marks).collect();
        assert_eq!(marks, [(false, false), (true, false), (true, true)]);
        assert_eq!(json_rows(&rows)[1]["met"], false);
    }
}

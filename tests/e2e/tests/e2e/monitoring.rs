//! What every role owes to Prometheus and to a log collector.

use std::collections::{BTreeMap, BTreeSet};

use gamegrid_cluster::{Role, http_get};
use serde_json::Value;

const PROMISED: &str = include_str!("../../../../k8s/monitoring/metrics.txt");
/// Labels whose values differ from one process to the next, as do all of `gamegrid_kind_*`.
const OPEN_LABELS: [&str; 2] = ["version", "zone_node"];

#[track_caller]
pub fn assert_exports_the_promised_metrics(role: &Role, kind: &str) {
    let lines = PROMISED.lines().filter_map(|line| line.split_once(' '));
    let own = lines.filter(|(owner, _)| [kind, "all"].contains(owner));
    let promised: BTreeSet<_> = own.map(|(_, metric)| metric.to_owned()).collect();
    let exported = describe(&http_get(&role.admin, "/metrics").unwrap().1);
    assert!(
        exported == promised,
        "a {kind} differs from k8s/monitoring/metrics.txt, to which a release may only add\n\
         missing: {:#?}\nnot listed: {:#?}",
        promised.difference(&exported),
        exported.difference(&promised),
    );
}

#[track_caller]
pub fn assert_is_json(log: &str) {
    assert!(!log.is_empty());
    for line in log.lines() {
        let event: Value = serde_json::from_str(line).unwrap_or_else(|_| panic!("{line}"));
        let fields = ["timestamp", "level", "message", "target"];
        assert!(fields.iter().all(|field| event[field].is_string()), "{line}");
    }
}

/// A line for each metric on the page: its name, its type, and its labels with their values.
fn describe(page: &str) -> BTreeSet<String> {
    let families = page.split("# TYPE ").skip(1);
    let describe_family = |family: &str| {
        let mut line = family.lines().next().unwrap().to_owned();
        let name = family.split(' ').next().unwrap();
        assert!(page.contains(&format!("# HELP {name} ")), "{name} has no help text");
        let mut labels = BTreeMap::<_, BTreeSet<_>>::new();
        let series = family.lines().filter(|it| it.starts_with(name));
        let sets = series.filter_map(|it| Some(it.split_once('{')?.1.split_once('}')?.0));
        for (label, value) in sets.flat_map(|set| set.split(',')).flat_map(|it| it.split_once('='))
        {
            labels.entry(label).or_default().insert(value.trim_matches('"'));
        }
        labels.remove("le");
        for (label, values) in labels {
            line += &format!(" {label}");
            if !OPEN_LABELS.contains(&label) && !name.starts_with("gamegrid_kind_") {
                line += &format!("={}", Vec::from_iter(values).join("|"));
            }
        }
        line
    };
    families.map(describe_family).collect()
}

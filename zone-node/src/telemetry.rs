//! What the game logs and counts, on its way into the node's log and metrics.

use std::{
    collections::BTreeMap,
    sync::{Mutex, PoisonError},
};

use gamegrid_world::{
    Key, Level,
    telemetry::{LogLine, Series, Telemetry},
};
use metrics::{Counter, Label};

pub(crate) struct Outlet {
    node: String,
    counters: Mutex<BTreeMap<&'static str, BTreeMap<Labels, Counter>>>,
}

type Labels = Vec<(&'static str, String)>;

/// Of one counter on one node. Further ones are counted with [`OTHER`] for every label.
const MAX_SERIES: usize = 100;
const OTHER: &str = "other";

impl Outlet {
    pub(crate) fn new(node: &str) -> Self {
        Self { node: node.into(), counters: Mutex::default() }
    }

    pub(crate) fn release(&self, Telemetry { lines, counts }: Telemetry) {
        counts.into_iter().for_each(|(series, count)| self.count(series, count));
        lines.iter().for_each(log);
    }

    fn count(&self, Series { name, mut labels }: Series, count: u64) {
        let mut counters = self.counters.lock().unwrap_or_else(PoisonError::into_inner);
        let series = counters.entry(name).or_default();
        if series.len() >= MAX_SERIES && !series.contains_key(&labels) {
            labels.iter_mut().for_each(|(_, value)| *value = OTHER.into());
        }
        let register = |labels: &Labels| {
            let name = format!("game_{}_total", name.strip_suffix("_total").unwrap_or(name));
            // A player's text must not end the value, or the line.
            let plain = |value: &str| value.replace(|it: char| it == '\\' || it.is_control(), "_");
            let labels = labels.iter().map(|(label, value)| Label::new(*label, plain(value)));
            let labels: Vec<_> =
                labels.chain([Label::new("zone_node", self.node.clone())]).collect();
            metrics::describe_counter!(name.clone(), "Counted by the game.");
            metrics::counter!(name, labels)
        };
        series.entry(labels).or_insert_with_key(register).increment(count);
    }
}

fn log(LogLine { tick, entity, key, level, text, .. }: &LogLine) {
    // A player's text must not begin a line of its own.
    let escape =
        |it: char| if it.is_control() { it.escape_debug().collect() } else { String::from(it) };
    let (text, key) = (text.chars().map(escape).collect::<String>(), key.as_ref().map(Key::as_str));
    match level {
        Level::Debug => tracing::debug!(target: "game", tick, %entity, key, "{text}"),
        Level::Warn => tracing::warn!(target: "game", tick, %entity, key, "{text}"),
        Level::Error => tracing::error!(target: "game", tick, %entity, key, "{text}"),
        _ => tracing::info!(target: "game", tick, %entity, key, "{text}"),
    }
}

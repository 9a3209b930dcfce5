//! The gauges of `admin top`, by kind of entity.

use std::collections::BTreeMap;

use gamegrid_contract::control::{MAX_KINDS, OTHER_KIND};
use gamegrid_proto::admin::v1::Kind;
use metrics::{describe_gauge, gauge};

/// The kinds that have series. A series lasts as long as the process, so later kinds count as "other".
pub(super) struct KindMetrics(BTreeMap<String, [f64; GAUGES.len()]>);

type Gauge = (&'static str, &'static str, fn(&Kind) -> f64);

const GAUGES: [Gauge; 5] = [
    ("gamegrid_kind_entities", "Entities of a kind.", |it| it.entities as f64),
    ("gamegrid_kind_state_bytes", "The size of all their states.", |it| it.state_bytes as f64),
    ("gamegrid_kind_steps_per_second", "Their steps.", |it| it.steps_per_second),
    ("gamegrid_kind_step_cores", "The cores that their steps keep busy.", |it| {
        it.step_seconds_per_second
    }),
    ("gamegrid_kind_client_bytes_per_second", "What clients are sent of them.", |it| {
        it.client_bytes_per_second
    }),
];

impl KindMetrics {
    /// Makes the series of "other", at zero.
    pub fn new() -> Self {
        GAUGES.iter().for_each(|&(name, help, _)| describe_gauge!(name, help));
        let mut metrics = Self([(OTHER_KIND.into(), Default::default())].into());
        metrics.record(&[]);
        metrics
    }

    /// Every other kind goes to zero.
    pub fn record(&mut self, kinds: &[Kind]) {
        self.0.values_mut().for_each(|sums| *sums = Default::default());
        for kind in kinds {
            // A name must not end its label's value, or the line.
            let label = kind.kind.replace(|it: char| it == '\\' || it.is_control(), "_");
            let fits = self.0.len() <= MAX_KINDS || self.0.contains_key(&label);
            let sums = self.0.entry(if fits { label } else { OTHER_KIND.into() }).or_default();
            sums.iter_mut().zip(GAUGES).for_each(|(sum, (.., read))| *sum += read(kind));
        }
        for (label, sums) in &self.0 {
            for ((name, ..), sum) in GAUGES.into_iter().zip(sums) {
                gauge!(name, "kind" => label.clone()).set(*sum);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn kinds_beyond_the_limit_count_as_other_and_those_that_are_gone_as_zero() {
        let kind = |number| Kind { kind: format!("k{number}"), entities: 1, ..Kind::default() };
        let mut metrics = KindMetrics::new();
        metrics.record(&(0..100).map(kind).collect::<Vec<_>>());
        assert_eq!((metrics.0.len(), metrics.0["k0"][0], metrics.0["other"][0]), (65, 1.0, 36.0));
        metrics.record(&[kind(200)]);
        assert_eq!((metrics.0.len(), metrics.0["k0"][0], metrics.0["other"][0]), (65, 0.0, 1.0));
    }
}

//! The zones' costs by kind of entity, added up for `admin top`.

use std::collections::BTreeMap;

use gamegrid_contract::control::ZoneReport;
use gamegrid_proto::admin::v1::Kind;

/// Those whose steps take longest come first.
pub(super) fn add_up<'a>(zones: impl Iterator<Item = &'a ZoneReport>) -> Vec<Kind> {
    let mut sums = BTreeMap::new();
    for each in zones.flat_map(|zone| &zone.kinds) {
        let new = || Kind { kind: each.kind.clone(), ..Kind::default() };
        let sum = sums.entry(&each.kind).or_insert_with(new);
        sum.entities += each.entities;
        sum.state_bytes += each.state_bytes;
        sum.steps_per_second += each.steps_per_second;
        sum.step_seconds_per_second += each.step_seconds_per_second;
        sum.client_bytes_per_second += each.client_bytes_per_second;
    }
    let mut kinds: Vec<_> = sums.into_values().collect();
    kinds.sort_by(|a, b| b.step_seconds_per_second.total_cmp(&a.step_seconds_per_second));
    kinds
}

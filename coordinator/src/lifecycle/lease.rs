//! Keeps two clusters on one store from deposing each other.
//!
//! Each leader renews a lease in the store, in its cluster's name. The elected coordinator of
//! another cluster first watches that lease. If it is renewed, the newcomer is refused. If not, the
//! world has moved, as to a new etcd. No clocks are compared, and time in which the store does not
//! answer does not count.

use gamegrid_contract::control::{Lease, Overview};

use super::{calls::READ_MICROS, step::Step};
use crate::{machine::EventKind, settings::Settings};

#[derive(Default)]
pub(super) struct LeaseWatch {
    last: Option<Lease>,
    renewals_seen: u32,
    /// Reads since the last renewal.
    quiet_reads: u64,
    has_logged: bool,
}

/// A leader whose etcd has lost its data may renew once or twice before it learns of its successor.
const RENEWALS_OF_A_LIVE_CLUSTER: u32 = 3;

impl LeaseWatch {
    pub fn note(&mut self, lease: Lease) {
        if self.last.replace(lease).is_some_and(|last| last != lease) {
            (self.renewals_seen, self.quiet_reads) = (self.renewals_seen + 1, 0);
        } else {
            self.quiet_reads += 1;
        }
    }

    pub fn may_lead(
        &mut self,
        cluster: u64,
        overview: &Overview,
        settings: &Settings,
        out: &mut Vec<Step>,
    ) -> Result<bool, String> {
        let (holder, world) = (overview.lease.cluster, overview.epoch.store.world);
        if holder == 0 || holder == cluster {
            return Ok(true);
        }
        if self.renewals_seen >= RENEWALS_OF_A_LIVE_CLUSTER {
            return Err(format!(
                "another cluster, {holder:016x}, is running the world {world} in this store, and \
                 this coordinator was elected in cluster {cluster:016x}\n\
                 help: give it that cluster's --etcd and --etcd-prefix, or a store of its own; to \
                 move the world, first end that cluster's coordinators"
            ));
        }
        let is_lapsed = self.quiet_reads * READ_MICROS > settings.lease_micros;
        if !is_lapsed && !std::mem::replace(&mut self.has_logged, true) {
            let text =
                format!("cluster {holder:016x} ran this world last: seeing if it still does");
            out.push(Step::Log(EventKind::World, text));
        }
        Ok(is_lapsed)
    }
}

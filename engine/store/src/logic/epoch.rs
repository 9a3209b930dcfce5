//! The world's identity, its lease, and its epochs. `gamegrid_contract::epoch` has the reasoning.

use gamegrid_contract::{
    control::NextEpoch,
    epoch::{Marks, Reading, Rewind, StoreId, WorldId},
};

use super::{logins, writer::WorldWriter};
use crate::{
    error::{Error, Result},
    rows::World,
    tx::{Lock, Tx},
};

pub(super) fn reading(tx: &mut dyn Tx) -> Result<Reading> {
    let World { epoch, term, lease, released, commands, logins, .. } = tx.world(Lock::None)?;
    let (renewals, requests) = (lease.renewals, commands + logins);
    let marks = Marks { epoch: epoch.number, term, renewals, released, requests };
    Ok(Reading { store: StoreId { server: tx.server(), ..epoch.store }, marks })
}

/// Whether the store is on the server that its epoch began on, and so has lost nothing.
pub(super) fn holds(tx: &dyn Tx, world: &World) -> bool {
    let StoreId { world, server } = world.epoch.store;
    world == WorldId::default() || server == tx.server()
}

/// A role's write may build on what another server had and this one lacks.
pub(super) fn check(tx: &dyn Tx, world: &World) -> Result<()> {
    let cause = "it was restarted, replaced or restored, and the leader has not checked it yet";
    holds(tx, world).then_some(()).ok_or_else(|| Error::Unavailable(cause.into()))
}

pub(super) fn renew(writer: &mut WorldWriter<'_>, cluster: u64, name: WorldId) {
    let World { epoch, lease, .. } = &mut writer.world;
    (lease.cluster, lease.renewals) = (cluster, lease.renewals + 1);
    if epoch.store.world == WorldId::default() {
        epoch.store = StoreId { world: name, server: writer.tx.server() };
    }
}

/// Whether the order is for the store as it is now.
pub(super) fn is_due(writer: &WorldWriter<'_>, next: &NextEpoch) -> bool {
    (next.after, next.server) == (writer.world.epoch.number, writer.tx.server())
}

/// The caller fences the zones.
pub(super) fn begin(writer: &mut WorldWriter<'_>, next: &NextEpoch) -> Result<()> {
    let zones = writer.tx.zones(writer.world.floor)?;
    let incarnations = zones.iter().map(|zone| zone.placement.incarnation);
    let highest = incarnations.fold(writer.world.term.max(next.above), u64::max);
    // Far fewer than one number is given out in a millisecond, so the clock is above even those
    // that nobody remembers.
    let number = writer.unix_ms.max(highest + 1);
    if next.ends_logins {
        for gateway in logins::gateways(writer.tx)? {
            logins::reap(writer, gateway)?;
        }
    }
    let World { epoch, term, released, .. } = &mut writer.world;
    (*term, epoch.number, epoch.store.server) = (number, number, next.server);
    if next.ends_logins {
        epoch.logins_since = number;
    }
    if let Some(from) = next.lost_through {
        let (from, to) = (from.max(*released), *released);
        epoch.rewind = Some(Rewind { epoch: number, unix_ms: writer.unix_ms, from, to });
    }
    Ok(())
}

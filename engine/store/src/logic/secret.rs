//! How a world comes by its secret. A migrated one gets it with the migration.

use gamegrid_world::Secret;

use crate::{
    FORMAT_VERSION,
    error::Result,
    rows::World,
    tx::{Access, Backend, Lock},
};

/// A secret for a new world, from the operating system's randomness.
pub fn draw_secret() -> Secret {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).expect("the operating system supplies randomness");
    Secret { bytes, salts_ids: true }
}

pub(super) fn give(backend: &impl Backend, secret: &Secret) -> Result<()> {
    // Nothing is written to a world that has begun, as its start may yet be refused.
    let is_wanted = backend.transact(Access::Read, |tx| {
        Ok(tx.format() == FORMAT_VERSION && is_blank(&tx.world(Lock::None)?))
    })?;
    if !is_wanted {
        return Ok(());
    }
    backend.transact(Access::Write, |tx| match tx.world(Lock::Wait)? {
        world if is_blank(&world) => tx.put_world(&World { secret: *secret, ..world }),
        _ => Ok(()),
    })
}

/// It has no secret of its own, no key, and has never started.
fn is_blank(world: &World) -> bool {
    world.secret == Secret::KNOWN && world.serial == 0 && world.latest_change == 0
}

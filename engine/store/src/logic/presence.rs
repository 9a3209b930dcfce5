//! Tells an entity that its player is away, and that it is back. The two letters alternate.

use gamegrid_contract::layout::MemberId;
use gamegrid_world::{Key, journal::Letter};

use super::writer::WorldWriter;
use crate::{error::Result, rows::Presence, table::Table};

/// Takes a gateway's word on one of its connections.
pub(super) fn report(
    writer: &mut WorldWriter<'_>,
    key: &Key,
    connection: u64,
    changes: u32,
) -> Result<()> {
    let login = writer.peek(key)?.and_then(|row| row.login.as_ref());
    if login.is_some_and(|it| it.connection == connection && it.presence.changes < changes) {
        change(writer, key, |_| Presence { changes, is_gateway_silent: false })?;
    }
    Ok(())
}

/// Takes the leader's word that a gateway is dead, or is back.
pub(super) fn of_gateway(writer: &mut WorldWriter<'_>, id: MemberId, silent: bool) -> Result<()> {
    let keys: Vec<Key> = writer.tx.read_all(Table::Logins.majors(id.0..=id.0))?;
    writer.load(&keys)?;
    let new = |old| Presence { is_gateway_silent: silent, ..old };
    keys.iter().try_for_each(|key| change(writer, key, new))
}

/// A resume shows that the last connection broke, even if its gateway never noticed.
pub(super) fn before_resume(writer: &mut WorldWriter<'_>, key: &Key) -> Result<()> {
    change(writer, key, |old| Presence { changes: old.changes | 1, ..old })
}

fn change(
    writer: &mut WorldWriter<'_>,
    key: &Key,
    new: impl Fn(Presence) -> Presence,
) -> Result<()> {
    if !writer.world.policy.connection_events
        || writer.peek(key)?.is_none_or(|row| row.gateway().is_none())
    {
        return Ok(());
    }
    let held = writer.row(key)?.login.as_mut().expect("it has a gateway");
    let (was_away, login, connection) = (held.presence.is_away(), held.login, held.connection);
    held.presence = new(held.presence);
    match (was_away, held.presence.is_away()) {
        (false, true) => writer.post(key, Letter::Disconnected { login }, None),
        (true, false) => writer.post(key, Letter::Resumed { login, connection }, None),
        _ => Ok(()),
    }
}

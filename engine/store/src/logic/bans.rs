//! The keys that an operator has barred from logging in.

use std::collections::BTreeMap;

use gamegrid_contract::login::{Ban, LoginEnd};
use gamegrid_world::Key;

use super::{MAX_PAGE, lobby::Lobby, writer::WorldWriter};
use crate::{
    error::Result,
    table::{Record, Table},
    tx::Tx,
};

/// Replaces any earlier ban of the key, and ends its login or its wait.
pub(super) fn ban(writer: &mut WorldWriter<'_>, ban: &Ban) -> Result<()> {
    lift(writer, &ban.key)?;
    writer.insert(Table::Bans.of(ban.key.id()), ban)?;
    Lobby::run(writer, |lobby| lobby.dismiss(&ban.key))?;
    writer.end_login(&ban.key, LoginEnd::Banned(ban.clone())).map(drop)
}

/// Returns whether a ban was in force.
pub(super) fn lift(writer: &mut WorldWriter<'_>, key: &Key) -> Result<bool> {
    let is_in_force = in_force(writer, &[key])?.contains_key(key);
    if is_in_force {
        writer.remove(Table::Bans.of(key.id()))?;
    }
    Ok(is_in_force)
}

/// The bans of these keys. Those that have ended are deleted.
pub(super) fn in_force(writer: &mut WorldWriter<'_>, keys: &[&Key]) -> Result<BTreeMap<Key, Ban>> {
    if writer.world.counts.bans == 0 || keys.is_empty() {
        return Ok(BTreeMap::new());
    }
    let regions: Vec<_> = keys.iter().map(|key| Table::Bans.of(key.id()).region()).collect();
    let mut bans = BTreeMap::new();
    for (&key, mut found) in keys.iter().zip(writer.tx.scan_each(&regions, 1)?) {
        let ban = found.pop().map(|record| record.read::<Ban>()).transpose();
        bans.extend(ban.map_err(|error| error.of(key))?.map(|ban| (key.clone(), ban)));
    }
    let unix_ms = writer.unix_ms;
    for (key, _) in bans.extract_if(.., |_, ban| !ban.holds_at(unix_ms)) {
        writer.remove(Table::Bans.of(key.id()))?;
    }
    Ok(bans)
}

pub(super) fn page(tx: &mut dyn Tx, after: Option<&Key>, limit: usize) -> Result<Vec<Ban>> {
    let after = after.map_or(Table::Bans.at(0, 0), |key| Table::Bans.of(key.id()));
    tx.page_after(after, limit.min(MAX_PAGE))?.iter().map(Record::read).collect()
}

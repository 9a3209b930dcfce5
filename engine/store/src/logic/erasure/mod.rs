//! Erases a key, in three stages.
//!
//! 1. Its login ends, and its ban. If its entity is in the world, a letter has it leave.
//! 2. Once that is out, the key's own rows go, and a *tombstone* is left under its id. Posts that
//!    were under way are dropped on it, as they would create the key again.
//! 3. [`traces`] finds the rest, for which there is no index, and then deletes the tombstone.
//!
//! The journal goes with the retention time.

pub(super) mod traces;

use gamegrid_contract::login::LoginEnd;
use gamegrid_world::{Key, Tick, journal::Letter};

use super::{bans, edits, lobby::Lobby, writer::WorldWriter};
use crate::{
    Delivery, KeyStatus, Origin, Outcome,
    error::Result,
    rows::{KeyRow, Tombstone},
    table::Table,
    tx::NO_LIMIT,
};

/// For this long after an erasure, what is posted to its key is taken to be meant for the old entity.
pub const ERASURE_GRACE_TICKS: Tick = 100;
/// What its player is told.
pub const ERASED: &str = "an operator has erased this character";

pub(super) fn erase(writer: &mut WorldWriter<'_>, key: &Key) -> Result<Outcome> {
    Lobby::run(writer, |lobby| lobby.dismiss(key))?;
    let was_banned = bans::lift(writer, key)?;
    let done = Outcome::Done { released: writer.world.released };
    if writer.peek(key)?.is_none() {
        return if was_banned { bury(writer, key).map(|()| done) } else { Ok(Outcome::Declined) };
    }
    writer.end_login(key, LoginEnd::Kicked(ERASED.into()))?;
    let row = writer.row(key)?;
    row.is_erasing = true;
    if row.status == KeyStatus::Live {
        return edits::mail(writer, key, Letter::Erase);
    }
    finish(writer, key).map(|()| done)
}

/// Erases those of the keys that are not banned, and whose last login had ended by then.
pub(super) fn erase_away(
    writer: &mut WorldWriter<'_>,
    keys: &[Key],
    since_unix_ms: u64,
) -> Result<Outcome> {
    writer.load(keys)?;
    let (banned, mut count) = (bans::in_force(writer, &keys.iter().collect::<Vec<_>>())?, 0);
    for key in keys.iter().filter(|key| !banned.contains_key(key)) {
        let row = writer.peek(key)?.cloned();
        if row.is_some_and(|row| row.is_away_since(since_unix_ms, &writer.world)) {
            erase(writer, key)?;
            count += 1;
        }
    }
    Ok(Outcome::Counted { count })
}

/// Call it when the key's entity has left the world.
pub(super) fn finish(writer: &mut WorldWriter<'_>, key: &Key) -> Result<()> {
    let Some(row) = writer.peek(key)?.filter(|row| row.is_erasing).cloned() else { return Ok(()) };
    let KeyRow { id, number, status, posted, login, .. } = row;
    if status == KeyStatus::SetAside {
        writer.remove(Table::SetAside.of(id))?;
    }
    writer.end_stay(key)?;
    writer.tx.delete(Table::States.at(number, 0).region())?;
    for letter in writer.tx.scan(Table::Mail.majors(number..=number), NO_LIMIT)? {
        writer.delete(letter)?;
    }
    writer.delete_row(key)?;
    let erased = &mut writer.world.erased;
    erased.mail_seq = erased.mail_seq.max(posted);
    erased.connection = erased.connection.max(login.map_or(0, |login| login.connection));
    writer.note(Delivery::Erased { key: key.clone() });
    bury(writer, key)
}

/// Whether the post is for an erased entity. If so, it counts as dealt with.
pub(super) fn drops(writer: &mut WorldWriter<'_>, to: &Key, origin: Origin) -> Result<bool> {
    if writer.world.erased.latest.is_none_or(|tick| origin.tick > tick + ERASURE_GRACE_TICKS) {
        return Ok(false);
    }
    let Some(tombstone) = tombstone(writer, to)? else { return Ok(false) };
    let grace = if writer.peek(to)?.is_some() { 0 } else { ERASURE_GRACE_TICKS };
    let is_dropped = origin.tick <= tombstone.tick + grace;
    if is_dropped {
        writer.note(Delivery::Dropped { origin });
    }
    Ok(is_dropped)
}

/// Whether the call or undeliverable letter of this serial is that of an erased entity.
pub(super) fn outdates(writer: &mut WorldWriter<'_>, key: &Key, serial: u64) -> Result<bool> {
    Ok(tombstone(writer, key)?.is_some_and(|tombstone| serial <= tombstone.serial))
}

fn bury(writer: &mut WorldWriter<'_>, key: &Key) -> Result<()> {
    let (id, tick, serial) = (key.id(), writer.world.released, writer.world.serial);
    writer.world.erased.latest = Some(tick);
    writer.tx.put(Table::Erasures.at(tick, 0), &true)?;
    writer.rewrite(Table::Tombstones.of(id), &Tombstone { id, tick, serial })
}

/// A damaged one counts as absent.
fn tombstone(writer: &mut WorldWriter<'_>, key: &Key) -> Result<Option<Tombstone>> {
    if writer.world.erased.latest.is_none() {
        return Ok(None);
    }
    let found = writer.tx.scan(Table::Tombstones.of(key.id()).region(), 1)?.pop();
    Ok(found.and_then(|record| record.read().ok()))
}

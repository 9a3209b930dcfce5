//! Operators' changes to one character, and what comes of their letters.
//!
//! A character that rests is changed in the store, and a receipt tells the audit. Any other gets a
//! letter, which is journaled as all mail is.

use gamegrid_contract::control::Build;
use gamegrid_world::{
    EntityId, Key, Tick, digest,
    edit::Edit,
    journal::{Letter, Mail},
};

use super::{operator, writer::WorldWriter};
use crate::{
    Delivery, KeyStatus, LetterStatus, Outcome, Replacement, SetAside,
    error::{Error, Result},
    rows::{KeyRow, NEVER, state_hash},
    table::Table,
    tx::{Lock, Tx},
};

pub(super) fn mail(writer: &mut WorldWriter<'_>, key: &Key, letter: Letter) -> Result<Outcome> {
    let is_new = writer.peek(key)?.is_none_or(|row| row.status == KeyStatus::Stateless);
    writer.post(key, letter, None)?;
    Ok(Outcome::Mailed { released: writer.world.released, seq: writer.row(key)?.posted, is_new })
}

pub(super) fn put(
    writer: &mut WorldWriter<'_>,
    key: &Key,
    edit: &Edit,
    replacement: Option<&Replacement>,
) -> Result<Outcome> {
    let build: Option<Build> = writer.tx.find(Table::Build.at(0, 0))?;
    if let Some((build, state)) = build.zip(edit.state.as_ref())
        && state.version() > build.rules.version
    {
        let cause = format!("the world still runs version {} of the game", build.rules.version);
        return Err(Error::refused(cause, "try again once the update is done"));
    }
    let row = writer.peek(key)?.cloned();
    let status = row.as_ref().map_or(KeyStatus::Stateless, |row| row.status);
    let rests = row.as_ref().is_none_or(|row| row.queue().is_none());
    let held = row.as_ref().and_then(|row| row.state_hash);
    let held = held.filter(|_| status != KeyStatus::Stateless);
    match replacement.filter(|it| rests && it.old.as_ref().map(state_hash) == held) {
        Some(replacement) => replace(writer, key, edit, replacement)?,
        None if rests && status != KeyStatus::Parked => return Ok(Outcome::Declined),
        None if row.is_some_and(|row| row.is_erasing) => return Ok(Outcome::Declined),
        None => return mail(writer, key, Letter::Put(Box::new(edit.clone()))),
    }
    Ok(Outcome::Done { released: writer.world.released })
}

fn replace(
    writer: &mut WorldWriter<'_>,
    key: &Key,
    edit: &Edit,
    Replacement { old, new }: &Replacement,
) -> Result<()> {
    writer.end_stay(key)?;
    let row = writer.row(key)?;
    let (keyed, is_set_aside) = (Box::new(row.keyed.clone()), row.status == KeyStatus::SetAside);
    if let Some(to) = edit.pos {
        row.pos = to;
        row.keyed.displace(to);
    }
    row.generation += u64::from(old.is_none());
    row.state_hash = Some(state_hash(new));
    let (id, number, pos) = (row.id, row.number, row.pos);
    if is_set_aside {
        let place = Table::SetAside.of(id);
        let record: SetAside = writer.tx.require(place).map_err(|error| error.of(key))?;
        writer.remove(place)?;
        let (tick, state) = (writer.world.released, new.clone());
        writer.insert(place, &SetAside { tick, pos, state, is_lost: false, ..record })?;
        writer.tx.delete(Table::States.at(number, 0).region())?;
    } else {
        writer.begin_stay(key, KeyStatus::Parked, new)?;
    }
    let (old_hash, new_hash) = (old.as_ref().map(digest::of), digest::of(new));
    let is_moved = edit.pos.is_some();
    writer.note(Delivery::Put { keyed, old_hash, new_hash, pos, is_moved, is_set_aside });
    Ok(())
}

/// Retries an entity, and files the letter on which it failed, if it did, as undeliverable.
pub(super) fn retry_without_letter(writer: &mut WorldWriter<'_>, id: EntityId) -> Result<bool> {
    let record = writer.tx.find::<SetAside>(Table::SetAside.of(id))?;
    if let Some(SetAside { key: Some(key), letter: Some(seq), reason, .. }) = record {
        let row = writer.row(&key)?.clone();
        if let Some(mail) = rewrite_letter(writer, &row, seq, |_| Letter::Boot)? {
            writer.file_undeliverable(&key, mail, &format!("it was left out: {reason}"))?;
        }
    }
    operator::retry_set_aside(writer, id)
}

/// Changes an unread letter of an entity that is set aside, and returns what it was.
pub(super) fn rewrite_letter(
    writer: &mut WorldWriter<'_>,
    row: &KeyRow,
    seq: u64,
    change: impl FnOnce(Letter) -> Letter,
) -> Result<Option<Mail>> {
    let place = Table::Mail.at(row.number, seq);
    let found = writer.tx.find::<Mail>(place).map_err(|error| error.of(row.key()))?;
    let Some(old) = found else { return Ok(None) };
    let letter = change(old.letter.clone());
    let letter_hash = matches!(letter, Letter::Post { .. }).then(|| digest::of(&letter));
    writer.note(Delivery::Rewritten { to: row.id, seq, letter_hash });
    writer.rewrite(place, &Mail { letter, ..old })?;
    Ok(Some(old))
}

pub(super) fn file_answer(
    writer: &mut WorldWriter<'_>,
    letter: (EntityId, u64),
    result: &Result<String, String>,
) -> Result<()> {
    writer.tx.put(Table::Answers.at(writer.world.released, name_of(letter)), result)
}

/// `posted` is the released tick at which the letter was posted.
pub(super) fn letter_status(
    tx: &mut dyn Tx,
    key: &Key,
    seq: u64,
    posted: Tick,
) -> Result<LetterStatus> {
    let Some(row) = tx.keys(&[key], Lock::None)?.pop() else { return Ok(LetterStatus::Erased) };
    if row.keyed.mail_seq < seq {
        return Ok(LetterStatus::Unread(row.status));
    }
    let (name, tick) = (name_of((row.id, seq)), tx.world(Lock::None)?.released);
    let mut answers = tx.read_all(Table::Answers.majors(posted..=NEVER).minors(name..=name))?;
    Ok(match Option::<Result<String, String>>::transpose(answers.pop()) {
        Ok(answer) => LetterStatus::Read { tick, answer },
        Err(reason) => LetterStatus::Refused(reason),
    })
}

fn name_of(letter: (EntityId, u64)) -> u64 {
    digest::of(&letter) & NEVER
}

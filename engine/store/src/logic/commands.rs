//! Operators' commands, each applied once.
//!
//! A command and its receipt are written in one transaction, and a repeat gets that receipt. What
//! only the leader can do is kept as an instruction, until the leader says that it is done.

use gamegrid_contract::{
    control::{Announcement, Instruction},
    login::{Ban, LoginEnd},
};
use gamegrid_world::journal::Letter;

use super::{bans, edits, erasure, globals, operator, writer::WorldWriter};
use crate::{
    Command, Outcome, Receipt, RequestId,
    error::{Error, Result},
    rows::{InstructionRow, NEVER, ReceiptRow},
    table::{Place, Table},
    tx::{NO_LIMIT, Tx},
};

/// The receipts of so many commands are kept. A repeat of an older one applies again.
pub const MAX_RECEIPTS: u64 = 100_000;
/// Further publications are declined until earlier ones are done.
pub const MAX_ANNOUNCEMENTS: usize = 32;
/// So are further instructions of any kind.
const MAX_INSTRUCTIONS: usize = 4_096;

pub(super) fn receipt(tx: &mut dyn Tx, id: RequestId) -> Result<Option<Receipt>> {
    match tx.find::<ReceiptRow>(place(id.name))? {
        Some(row) if row.words != id.words => Err(Error::refused(
            "this request id has been used for another command",
            "give each command an id of its own",
        )),
        row => Ok(row.map(|row| row.receipt)),
    }
}

pub(super) fn apply(
    writer: &mut WorldWriter<'_>,
    id: RequestId,
    command: &Command,
) -> Result<Receipt> {
    if let Some(receipt) = receipt(writer.tx, id)? {
        return Ok(receipt);
    }
    let serial = writer.world.commands + 1;
    let receipt = Receipt { serial, outcome: perform(writer, id, serial, command)? };
    writer.world.commands = serial;
    writer.tx.put(place(id.name), &ReceiptRow { words: id.words, receipt })?;
    let slot = Table::Requests.at(serial % MAX_RECEIPTS, 0);
    if let Some(oldest) = writer.tx.find(slot)? {
        writer.tx.delete(place(oldest).region())?;
    }
    writer.tx.put(slot, &id.name)?;
    Ok(receipt)
}

pub(super) fn instructions(tx: &mut dyn Tx) -> Result<Vec<(u64, Instruction)>> {
    let records = tx.scan(Table::Instructions.majors(0..=NEVER), NO_LIMIT)?;
    let read = records.iter().map(|record| {
        record.read().map(|row: InstructionRow| (record.place.major, row.instruction))
    });
    read.collect()
}

pub(super) fn done(writer: &mut WorldWriter<'_>, serial: u64) -> Result<()> {
    let at = Table::Instructions.at(serial, 0);
    let Some(InstructionRow { request, .. }) = writer.tx.find(at)? else { return Ok(()) };
    if let Some(mut row) = writer.tx.find::<ReceiptRow>(place(request))? {
        row.receipt.outcome = Outcome::Done { released: writer.world.released };
        writer.tx.put(place(request), &row)?;
    }
    writer.tx.delete(at.region())
}

fn perform(
    writer: &mut WorldWriter<'_>,
    id: RequestId,
    serial: u64,
    command: &Command,
) -> Result<Outcome> {
    let mut instruct = |instruction| instruct(writer, id, serial, instruction);
    let is_done = match command {
        Command::Stop => return instruct(Instruction::Stop),
        Command::Start => return instruct(Instruction::Start),
        Command::Drain(nodes) => return instruct(Instruction::Drain(nodes.clone())),
        Command::Publish { topic, text } => {
            let (topic, payload) = (topic.clone(), text.clone().into());
            return instruct(Instruction::Publish(Announcement { serial: (0, 0), topic, payload }));
        }
        Command::Send { key, text } => {
            operator::check_size("text", text.len())?;
            return edits::mail(writer, key, Letter::Admin { text: text.clone() });
        }
        Command::Put { key, edit, replacement } => {
            return edits::put(writer, key, edit, replacement.as_ref());
        }
        Command::Erase(key) => return erasure::erase(writer, key),
        Command::EraseAway { keys, since_unix_ms } => {
            return erasure::erase_away(writer, keys, *since_unix_ms);
        }
        Command::Kick { key, reason } => writer.end_login(key, LoginEnd::Kicked(reason.clone()))?,
        Command::Ban { key, reason, end } => {
            let until_unix_ms = end.map(|end| end.unix_ms(writer.unix_ms));
            let ban = Ban { key: key.clone(), reason: reason.clone(), until_unix_ms };
            let is_ahead = ban.holds_at(writer.unix_ms);
            is_ahead.then(|| bans::ban(writer, &ban)).transpose()?.is_some()
        }
        Command::Unban(key) => bans::lift(writer, key)?,
        Command::Set { name, json } => {
            globals::set_by_operator(writer, name, json).map(|()| true)?
        }
        Command::RetryEntity(id) => operator::retry_set_aside(writer, *id)?,
        Command::RetryWithoutLetter(id) => edits::retry_without_letter(writer, *id)?,
        Command::DiscardEntity(id) => operator::discard_set_aside(writer, *id)?,
        Command::RetryLetter(id) => operator::retry_undeliverable(writer, *id)?,
        Command::DiscardLetter(id) => operator::take_undeliverable(writer, *id)?.is_some(),
    };
    Ok(if is_done { Outcome::Done { released: writer.world.released } } else { Outcome::Declined })
}

fn instruct(
    writer: &mut WorldWriter<'_>,
    id: RequestId,
    serial: u64,
    mut instruction: Instruction,
) -> Result<Outcome> {
    let pending = instructions(writer.tx)?;
    let count =
        |wanted: fn(&Instruction) -> bool| pending.iter().filter(|it| wanted(&it.1)).count();
    let is_declined = match &mut instruction {
        Instruction::Start => count(|it| *it == Instruction::Stop) > 0,
        Instruction::Publish(announcement) => {
            announcement.serial = (writer.world.epoch.number, serial);
            count(|it| matches!(it, Instruction::Publish(_))) >= MAX_ANNOUNCEMENTS
        }
        Instruction::Stop | Instruction::Drain(_) => false,
    };
    if is_declined || pending.len() >= MAX_INSTRUCTIONS {
        return Ok(Outcome::Declined);
    }
    let row = InstructionRow { request: id.name, instruction };
    writer.tx.put(Table::Instructions.at(serial, 0), &row).map(|()| Outcome::Pending)
}

fn place(name: u128) -> Place {
    Table::Receipts.hashed(name)
}

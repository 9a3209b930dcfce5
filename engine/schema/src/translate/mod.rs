//! Lets a client go on whose schema lacks some of the game's fields.
//!
//! A gateway compares the two schemas once, at login, and `build`s two small programs that rewrite
//! bytes. It runs one on the client's inputs. The client runs the other on parts, emits and
//! publications, so that all clients can be sent the same bytes.

mod build;
mod topics;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use self::topics::RetypedTopics;
use crate::{
    Channel, Error, MAX_DEPTH, Schema,
    declare::main_topic,
    decode::{Reader, decode},
    encode::write_varint,
    encode_into,
};

/// How a gateway and a client of another schema understand each other.
#[derive(Clone, Debug)]
pub struct Agreement {
    /// For the client to run, as `Welcome.translation`.
    pub for_client: Vec<u8>,
    pub inputs: Arc<InputTranslation>,
}

/// Rewrites a client's inputs as the game reads them.
#[derive(Debug)]
pub struct InputTranslation {
    program: Program,
    /// Of each of the client's entries that is an input.
    numbers: Vec<Option<u8>>,
}

/// Rewrites what the game sends as a client reads it.
#[derive(Debug, PartialEq, Eq)]
pub struct Translation {
    program: Program,
    /// The channel, number and name of each of the client's entries.
    entries: Vec<(Channel, u8, String)>,
}

#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Program {
    /// The operation for each of the client's entries, or 0 if it travels the other way.
    roots: Vec<u32>,
    /// Each is a code and its operands.
    operations: Vec<Vec<u32>>,
}

const FIXED: u32 = 0;
const VARINT: u32 = 1;
const COUNTED: u32 = 2;
const REPEAT: u32 = 3;
const TIMES: u32 = 4;
const SEQUENCE: u32 = 5;
const CHOICE: u32 = 6;
const DROP: u32 = 7;
const INSERT: u32 = 8;

/// A level of a value is at most a choice, a sequence and a drop.
const MAX_OPERATION_DEPTH: usize = 3 * MAX_DEPTH + 1;

impl Schema {
    /// Compares a client's encoded schema, which may be anyone's bytes, with this one, the game's.
    /// The error says what differs, in words for a player to pass on.
    pub fn agree(&self, client: &[u8]) -> Result<Agreement, Error> {
        let client = Self::from_bytes(client)
            .map_err(|error| Error::new(format_args!("its schema cannot be read: {error}")))?;
        let mut for_client = Vec::new();
        encode_into(&build::build(&client, self, false)?, &mut for_client)?;
        let program = build::build(&client, self, true)?;
        if client.takes_raw_inputs && !self.takes_raw_inputs {
            return Err(Error::new("the game takes only typed inputs"));
        }
        let numbers = client.entries.iter();
        let numbers =
            numbers.map(|it| (it.channel == Channel::Input).then_some(it.number)).collect();
        Ok(Agreement { for_client, inputs: Arc::new(InputTranslation { program, numbers }) })
    }
}

impl InputTranslation {
    /// An input that is malformed, or would grow past `max_bytes`, comes out as one that the game's
    /// filter refuses, so that it is acknowledged and counted as any other.
    pub fn input(&self, payload: &[u8], max_bytes: usize) -> Vec<u8> {
        let Some((&number, value)) = payload.split_first() else { return Vec::new() };
        let Some(entry) = self.numbers.iter().position(|it| *it == Some(number)) else {
            return payload.to_vec();
        };
        let mut out = vec![number];
        if self.program.run(entry, value, &mut out, max_bytes).is_err() {
            // No byte is too few for every type but one that takes none, for which one is too many.
            out.truncate(1);
            if self.program.run(entry, &[], &mut out, max_bytes).is_ok() && out.len() == 1 {
                return vec![number, 0];
            }
            out.truncate(1);
        }
        out
    }
}

impl Translation {
    /// Reads the `Welcome.translation` that a client of `schema` got.
    pub fn new(schema: &Schema, bytes: &[u8]) -> Result<Self, Error> {
        let entries = schema.entries.iter().map(|it| (it.channel, it.number, it.name.clone()));
        Ok(Self { program: decode(bytes)?, entries: entries.collect() })
    }

    /// Here and below, `None` stands for bytes that are not typed or do not fit their type.
    pub fn part(&self, number: u8, bytes: &[u8]) -> Option<Vec<u8>> {
        self.run(Vec::new(), bytes, |it| (it.0, it.1) == (Channel::Part, number))
    }

    pub fn emit(&self, payload: &[u8]) -> Option<Vec<u8>> {
        let (&number, value) = payload.split_first()?;
        self.run(vec![number], value, |it| (it.0, it.1) == (Channel::Emit, number))
    }

    pub fn publication(&self, topic: &str, payload: &[u8]) -> Option<Vec<u8>> {
        self.run(Vec::new(), payload, |it| it.0 == Channel::Topic && it.2 == main_topic(topic))
    }

    fn run(
        &self,
        mut out: Vec<u8>,
        value: &[u8],
        is_entry: impl FnMut(&(Channel, u8, String)) -> bool,
    ) -> Option<Vec<u8>> {
        let entry = self.entries.iter().position(is_entry)?;
        self.program.run(entry, value, &mut out, usize::MAX).ok().map(|()| out)
    }
}

impl Program {
    fn run(&self, entry: usize, value: &[u8], out: &mut Vec<u8>, max: usize) -> Result<(), Error> {
        let mut machine = Machine { program: self, bytes: Reader(value), out, max_bytes: max };
        machine.run(*self.roots.get(entry).ok_or_else(malformed)?, 0)?;
        machine.bytes.finish()
    }
}

struct Machine<'a> {
    program: &'a Program,
    bytes: Reader<'a>,
    out: &'a mut Vec<u8>,
    max_bytes: usize,
}

impl Machine<'_> {
    fn run(&mut self, operation: u32, depth: usize) -> Result<(), Error> {
        let operation = self.program.operations.get(operation as usize);
        let operation = operation.filter(|_| depth <= MAX_OPERATION_DEPTH).ok_or_else(malformed)?;
        let depth = depth + 1;
        match operation[..] {
            [FIXED, length] => self.out.extend(self.bytes.take(length as usize)?),
            [VARINT] => write_varint(self.bytes.varint()?, self.out),
            [COUNTED] => {
                let length = self.copy_count()?;
                self.out.extend(self.bytes.take(length)?);
            }
            [REPEAT, item] => {
                // Items may take no bytes in the writer's schema, so only the output bounds them.
                let count = self.bytes.varint()?;
                write_varint(count, self.out);
                (0..count).try_for_each(|_| self.run(item, depth))?;
            }
            [TIMES, count, item] => (0..count).try_for_each(|_| self.run(item, depth))?,
            [SEQUENCE, ref steps @ ..] => steps.iter().try_for_each(|it| self.run(*it, depth))?,
            [CHOICE, ref cases @ ..] => {
                let index = usize::try_from(self.bytes.varint()?).ok();
                self.run(*index.and_then(|it| cases.get(it)).ok_or_else(malformed)?, depth)?;
            }
            [DROP, dropped] => {
                let length = self.out.len();
                self.run(dropped, depth)?;
                self.out.truncate(length);
            }
            [INSERT, ref bytes @ ..] => self.out.extend(bytes.iter().map(|byte| *byte as u8)),
            _ => return Err(malformed()),
        }
        if self.out.len() > self.max_bytes { Err(malformed()) } else { Ok(()) }
    }

    fn copy_count(&mut self) -> Result<usize, Error> {
        let count = self.bytes.count()?;
        write_varint(count as u64, self.out);
        Ok(count)
    }
}

fn malformed() -> Error {
    Error::new("the bytes do not fit the translation")
}

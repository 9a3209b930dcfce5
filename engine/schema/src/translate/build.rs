//! Compares a client's schema with the game's, and makes the program that bridges them.

use std::collections::BTreeMap;

use super::{CHOICE, COUNTED, DROP, FIXED, INSERT, Program, REPEAT, SEQUENCE, TIMES, VARINT};
use crate::{
    Channel, Error, Schema,
    encode::write_varint,
    schema::{Body, Entry, Field, Scalar, Shape, Variant, is_positional},
};

/// How many fields, variants and bytes of defaults a comparison may take for each byte of the game's
/// schema. A hostile client can pair thousands of its types with one of the game's, before it has
/// logged in. An honest one needs less than half of this.
const WORK_PER_BYTE: usize = 8;

/// The program for the client's inputs, or else for all that it reads.
pub(super) fn build(client: &Schema, game: &Schema, for_inputs: bool) -> Result<Program, Error> {
    let mut builder = Builder {
        client,
        game,
        for_inputs,
        operations: vec![vec![SEQUENCE]],
        known: BTreeMap::new(),
        pairs: BTreeMap::new(),
        waiting: Vec::new(),
        work_left: WORK_PER_BYTE * (game.to_bytes().len() + 1),
    };
    let roots = client.entries.iter().map(|it| builder.entry(it)).collect::<Result<_, _>>()?;
    while let Some((pair, operation)) = builder.waiting.pop() {
        builder.operations[operation as usize] = builder.definition(pair)?;
    }
    Ok(Program { roots, operations: builder.operations })
}

/// The indexes of a definition in the client's schema, and in the game's. Here and in the methods
/// below, a missing client's side stands for a copy of the game's, as is needed to drop a field.
type Pair = (Option<u32>, u32);

struct Builder<'a> {
    client: &'a Schema,
    game: &'a Schema,
    for_inputs: bool,
    operations: Vec<Vec<u32>>,
    known: BTreeMap<Vec<u32>, u32>,
    pairs: BTreeMap<Pair, u32>,
    /// Pairs whose operation is still to be made. Types can be recursive, and chains of them long.
    waiting: Vec<(Pair, u32)>,
    work_left: usize,
}

macro_rules! refuse {
    ($($message:tt)*) => {
        return Err(Error::new(format_args!($($message)*)))
    };
}

impl Builder<'_> {
    fn entry(&mut self, Entry { channel, number, name, shape }: &Entry) -> Result<u32, Error> {
        if (*channel == Channel::Input) != self.for_inputs {
            return Ok(0);
        }
        self.charge(1)?;
        match self.game.entries.iter().find(|it| it.channel == *channel && it.name == *name) {
            None => refuse!("the game has no {channel} `{name}`"),
            Some(game) if game.number != *number => {
                refuse!("the {channel} `{name}` has another number")
            }
            Some(game) => match self.shape(Some(shape), &game.shape) {
                Some(operation) => Ok(operation),
                None => refuse!("the {channel} `{name}` has another type"),
            },
        }
    }

    /// `None` if the two differ.
    fn shape(&mut self, client: Option<&Shape>, game: &Shape) -> Option<u32> {
        let operation = match (client.unwrap_or(game), game) {
            (Shape::Scalar(old), Shape::Scalar(new)) if old == new => match new {
                Scalar::Bool | Scalar::U8 | Scalar::I8 => vec![FIXED, 1],
                Scalar::F32 => vec![FIXED, 4],
                Scalar::F64 => vec![FIXED, 8],
                Scalar::Id => vec![FIXED, 16],
                Scalar::Text | Scalar::Bytes => vec![COUNTED],
                _ => vec![VARINT],
            },
            (Shape::Option(old), Shape::Option(new)) | (Shape::List(old), Shape::List(new)) => {
                vec![REPEAT, self.shape(client.and(Some(old)), new)?]
            }
            (Shape::Array(old, count), Shape::Array(new, length)) if count == length => {
                vec![TIMES, *count, self.shape(client.and(Some(old)), new)?]
            }
            (Shape::Map(old_key, old), Shape::Map(key, new)) => {
                let key = self.shape(client.and(Some(old_key)), key)?;
                let entry = vec![SEQUENCE, key, self.shape(client.and(Some(old)), new)?];
                vec![REPEAT, self.add(entry)]
            }
            (Shape::Named(old), Shape::Named(new)) => {
                let (pair, next) = ((client.and(Some(*old)), *new), self.operations.len() as u32);
                let operation = *self.pairs.entry(pair).or_insert(next);
                if operation == next {
                    self.operations.push(Vec::new());
                    self.waiting.push((pair, next));
                }
                return Some(operation);
            }
            _ => return None,
        };
        Some(self.add(operation))
    }

    fn definition(&mut self, (client, game): Pair) -> Result<Vec<u32>, Error> {
        let new = &self.game.definitions[game as usize];
        let Some(old) = client.map_or(Some(new), |it| self.client.definitions.get(it as usize))
        else {
            refuse!("its schema names a type that it lacks")
        };
        match (&old.body, &new.body) {
            (Body::Struct(old), Body::Struct(fields)) => {
                self.fields(&new.name, client.and(Some(old)), fields, vec![SEQUENCE])
            }
            (Body::Enum(old), Body::Enum(variants)) => {
                self.variants(&new.name, client.and(Some(old)), variants)
            }
            _ => refuse!("`{}` is another kind of type", new.name),
        }
    }

    fn variants(
        &mut self,
        owner: &str,
        client: Option<&[Variant]>,
        game: &[Variant],
    ) -> Result<Vec<u32>, Error> {
        let known = client.unwrap_or(game);
        self.charge(known.len() + game.len())?;
        let (written, read) = if self.for_inputs { (known, game) } else { (game, known) };
        let indexes: BTreeMap<_, _> = read.iter().map(|it| &it.name).zip(0..).collect();
        let mut choice = vec![CHOICE];
        for variant @ Variant { name, .. } in written {
            let Some(&index) = indexes.get(name) else {
                let lacking = if self.for_inputs { "game" } else { "client" };
                refuse!("the {lacking} has no variant `{owner}::{name}`")
            };
            let twin = &read[index as usize];
            let (old, new) = if self.for_inputs { (variant, twin) } else { (twin, variant) };
            let mut head = Vec::new();
            write_varint(index, &mut head);
            let steps = vec![SEQUENCE, self.insert(&head)?];
            let old = client.and(Some(&old.fields[..]));
            let case = self.fields(&format!("{owner}::{name}"), old, &new.fields, steps)?;
            choice.push(self.add(case));
        }
        // What the client still handles, and never gets, may now come as something else.
        if !self.for_inputs && read.len() > written.len() {
            let is_gone = |it: &&Variant| written.iter().all(|other| other.name != it.name);
            let name = read.iter().find(is_gone).map_or("", |it| &it.name);
            refuse!("the game has no variant `{owner}::{name}`")
        }
        Ok(choice)
    }

    /// Adds to `steps`. The client's fields must be among the game's, in the same order.
    fn fields(
        &mut self,
        owner: &str,
        client: Option<&[Field]>,
        game: &[Field],
        mut steps: Vec<u32>,
    ) -> Result<Vec<u32>, Error> {
        let known = client.unwrap_or(game);
        self.charge(known.len() + game.len() + 1)?;
        if is_positional(known) && known.len() != game.len() {
            refuse!("`{owner}` has other fields, and no names to tell which are new")
        }
        let mut known = known.iter().peekable();
        for Field { name, shape, default } in game {
            steps.push(match known.next_if(|old| old.name == *name) {
                Some(old) => match self.shape(client.and(Some(&old.shape)), shape) {
                    Some(operation) => operation,
                    None => refuse!("the field `{owner}.{name}` has another type"),
                },
                None if self.for_inputs => self.insert(default)?,
                None => {
                    let copy = self.shape(None, shape).expect("a shape is the same as itself");
                    self.add(vec![DROP, copy])
                }
            });
        }
        match known.next() {
            None => Ok(steps),
            Some(Field { name, .. }) if game.iter().any(|it| it.name == *name) => {
                refuse!("the field `{owner}.{name}` has moved")
            }
            Some(Field { name, .. }) => refuse!("the game has no field `{owner}.{name}`"),
        }
    }

    fn insert(&mut self, bytes: &[u8]) -> Result<u32, Error> {
        self.charge(bytes.len())?;
        Ok(self.add([INSERT].into_iter().chain(bytes.iter().map(|it| u32::from(*it))).collect()))
    }

    fn add(&mut self, operation: Vec<u32>) -> u32 {
        *self.known.entry(operation).or_insert_with_key(|operation| {
            self.operations.push(operation.clone());
            self.operations.len() as u32 - 1
        })
    }

    fn charge(&mut self, work: usize) -> Result<(), Error> {
        let Some(left) = self.work_left.checked_sub(work) else {
            refuse!("its schema is too unlike the game's")
        };
        self.work_left = left;
        Ok(())
    }
}

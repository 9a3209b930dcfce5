//! The shapes of a game's declared types, as plain data.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Declarations, Error, decode::decode, encode_into, trace};

/// What a game exchanges with clients. Gateways get it in the rules, and clients send theirs.
///
/// Clients hold it encoded, so a change to these types needs a new [`FORMAT`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Schema {
    /// In the order of the game's list.
    pub(crate) entries: Vec<Entry>,
    pub(crate) definitions: Vec<Definition>,
    pub(crate) takes_raw_inputs: bool,
}

/// The ways in which a value travels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Channel {
    Part,
    Input,
    Emit,
    Topic,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub channel: Channel,
    /// 0 for a topic.
    pub number: u8,
    pub name: String,
    pub shape: Shape,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Shape {
    Scalar(Scalar),
    /// What it holds is no option.
    Option(Box<Shape>),
    List(Box<Shape>),
    Array(Box<Shape>, u32),
    /// Its keys are such as every language compares by value.
    Map(Box<Shape>, Box<Shape>),
    /// The index of a definition.
    Named(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Scalar {
    Bool,
    U8,
    U16,
    U32,
    U64,
    I8,
    I16,
    I32,
    I64,
    F32,
    F64,
    Text,
    Bytes,
    Id,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Definition {
    /// For people. Types are compared by their places.
    pub name: String,
    pub body: Body,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Body {
    /// The fields of a tuple are named by their indexes.
    Struct(Vec<Field>),
    Enum(Vec<Variant>),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Variant {
    pub name: String,
    pub fields: Vec<Field>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Field {
    pub name: String,
    pub shape: Shape,
    /// Its encoded value in the input of a client that does not know it. Empty outside of inputs.
    pub default: Vec<u8>,
}

/// The first byte of an encoded schema.
const FORMAT: u8 = 1;

impl Schema {
    /// The most bytes of an encoded schema, which is some 5,000 fields and variants.
    pub const MAX_BYTES: usize = 64 << 10;

    /// Finds the shapes of the declared types. The error names the type that has none.
    pub fn trace(declarations: Declarations) -> Result<Self, Error> {
        let schema = trace::trace(declarations)?;
        match schema.encode()?.len() {
            ..=Self::MAX_BYTES => Ok(schema),
            size => Err(Error::new(format_args!(
                "the schema has {size} bytes, and the limit is {}: put numbers in the place of \
                 the largest enums",
                Self::MAX_BYTES
            ))),
        }
    }

    /// Whether the game declares nothing.
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// An empty schema has no bytes.
    pub fn to_bytes(&self) -> Vec<u8> {
        self.encode().expect("it was encoded when it was traced, or it was decoded")
    }

    /// The bytes may be anyone's. Indexes of definitions are not checked.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        match bytes {
            [] => Ok(Self { takes_raw_inputs: true, ..Self::default() }),
            [FORMAT, rest @ ..] => decode(rest),
            [format, ..] => Err(Error::new(format_args!("it has the unknown format {format}"))),
        }
    }

    /// The number of the first input that is a struct of just `x` and `y`, both `i32`.
    pub fn point_input(&self) -> Option<u8> {
        let is_point = |entry: &&Entry| {
            let Shape::Named(index) = entry.shape else { return false };
            let Body::Struct(fields) = &self.definitions[index as usize].body else { return false };
            fields.iter().map(|field| &field.name).eq(["x", "y"])
                && fields.iter().all(|field| field.shape == Shape::Scalar(Scalar::I32))
        };
        let mut inputs = self.entries.iter().filter(|entry| entry.channel == Channel::Input);
        inputs.find(is_point).map(|entry| entry.number)
    }

    fn encode(&self) -> Result<Vec<u8>, Error> {
        let mut bytes = Vec::new();
        if !self.is_empty() {
            bytes.push(FORMAT);
            encode_into(self, &mut bytes)?;
        }
        Ok(bytes)
    }
}

impl Body {
    /// The variants, if it is an enum in which none holds anything.
    pub fn plain_variants(&self) -> Option<&[Variant]> {
        match self {
            Self::Enum(variants) if variants.iter().all(|it| it.fields.is_empty()) => {
                Some(variants)
            }
            _ => None,
        }
    }
}

/// Whether these are the fields of a tuple, or of a variant with no names in it.
pub(crate) fn is_positional(fields: &[Field]) -> bool {
    fields.first().is_some_and(|field| field.name == "0")
}

impl fmt::Display for Channel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["part", "input", "emit", "topic"][*self as usize])
    }
}

impl Shape {
    /// A name such as `ListOfSlot`, given those of the definitions.
    pub fn title(&self, name: &dyn Fn(u32) -> String) -> String {
        match self {
            Self::Scalar(scalar) => format!("{scalar:?}"),
            Self::Option(inner) => format!("Optional{}", inner.title(name)),
            Self::List(item) => format!("ListOf{}", item.title(name)),
            Self::Array(item, length) => format!("ArrayOf{length}{}", item.title(name)),
            Self::Map(key, value) => format!("MapOf{}To{}", key.title(name), value.title(name)),
            Self::Named(index) => name(*index),
        }
    }
}

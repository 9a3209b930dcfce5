//! The constants with which a game names what it exchanges with clients.

use std::{fmt, marker::PhantomData};

use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use crate::{
    Channel, Error,
    decode::{decode, decode_input},
    encode_into,
    trace::{Sampler, sample},
};

/// All of a game's typed parts, inputs, emits and topics.
pub type Declarations = &'static [&'static dyn Declaration];

/// A [`PartType`], [`InputType`], [`EmitType`], [`TopicType`] or [`RawInputs`].
pub trait Declaration: Sync + fmt::Debug {
    #[doc(hidden)]
    fn declared(&self) -> Option<Declared>;
}

/// A part of views that holds a `T`.
pub struct PartType<T> {
    number: u8,
    name: &'static str,
    value: PhantomData<fn(T) -> T>,
}

/// An input that holds a `T`.
///
/// Once a game declares one, it gets only inputs that hold a whole and valid value of a declared
/// type. The others are dropped and counted.
pub struct InputType<T> {
    number: u8,
    name: &'static str,
    value: PhantomData<fn(T) -> T>,
}

/// An emit that holds a `T`.
pub struct EmitType<T> {
    number: u8,
    name: &'static str,
    value: PhantomData<fn(T) -> T>,
}

/// A topic on which each publication holds a `T`, as do those on its
/// [subtopics](Self::subtopic).
pub struct TopicType<T> {
    name: &'static str,
    value: PhantomData<fn(T) -> T>,
}

/// Lets a game with typed inputs get raw ones too: all whose first byte is not the number of an
/// [`InputType`]. Nothing checks those.
#[derive(Clone, Copy, Debug)]
pub struct RawInputs;

/// A declaration without its type.
pub struct Declared {
    pub(crate) channel: Channel,
    pub(crate) number: u8,
    pub(crate) name: &'static str,
    pub(crate) sampler: Sampler,
    pub(crate) check: Check,
    json: fn(&[u8]) -> Option<Value>,
}

/// Says why the bytes after an input's number are no value of its type.
pub(crate) type Check = fn(&[u8]) -> Result<(), Error>;

impl<T: Serialize + DeserializeOwned> PartType<T> {
    /// `number` is the part's in views, and `name` is what generated code calls it.
    pub const fn new(number: u8, name: &'static str) -> Self {
        Self { number, name, value: PhantomData }
    }

    /// The part's number.
    pub const fn number(self) -> u8 {
        self.number
    }

    /// The value in a part's bytes, or `None` if they are no `T`.
    pub fn decode(self, bytes: &[u8]) -> Option<T> {
        decode(bytes).ok()
    }
}

impl<T: Serialize + DeserializeOwned> InputType<T> {
    /// `number` tells it from the game's other inputs, and `name` is what generated code calls it.
    pub const fn new(number: u8, name: &'static str) -> Self {
        Self { number, name, value: PhantomData }
    }

    /// The payload that a client, a bot or a test sends.
    ///
    /// # Panics
    /// If the value nests more than 100 levels deep, or its `Serialize` fails.
    #[track_caller]
    pub fn encode(self, value: &T) -> Vec<u8> {
        payload(vec![self.number], self.name, value)
    }

    /// The value in a payload, or `None` if that is not one of this type.
    pub fn decode(self, payload: &[u8]) -> Option<T> {
        decode_input(payload.strip_prefix(&[self.number])?).ok()
    }
}

impl<T: Serialize + DeserializeOwned> EmitType<T> {
    /// `number` tells it from the game's other emits, and `name` is what generated code calls it.
    /// A raw emit must not start with that number.
    pub const fn new(number: u8, name: &'static str) -> Self {
        Self { number, name, value: PhantomData }
    }

    /// The payload to emit.
    ///
    /// # Panics
    /// If the value nests more than 100 levels deep, or its `Serialize` fails.
    #[track_caller]
    pub fn encode(self, value: &T) -> Vec<u8> {
        payload(vec![self.number], self.name, value)
    }

    /// The value in a payload, or `None` if that is not one of this type.
    pub fn decode(self, payload: &[u8]) -> Option<T> {
        decode(payload.strip_prefix(&[self.number])?).ok()
    }
}

impl<T: Serialize + DeserializeOwned> TopicType<T> {
    /// `name` is the topic's, and what generated code calls it. It cannot hold a `/`.
    pub const fn new(name: &'static str) -> Self {
        Self { name, value: PhantomData }
    }

    /// The topic, to publish on or subscribe to.
    pub const fn name(self) -> &'static str {
        self.name
    }

    /// The topic `NAME/suffix`, such as one for each guild. It has its own subscribers.
    pub fn subtopic(self, suffix: impl fmt::Display) -> String {
        format!("{}/{suffix}", self.name)
    }

    /// The payload to publish.
    ///
    /// # Panics
    /// If the value nests more than 100 levels deep, or its `Serialize` fails.
    #[track_caller]
    pub fn encode(self, value: &T) -> Vec<u8> {
        payload(Vec::new(), self.name, value)
    }

    /// The value in a publication, or `None` if that is no `T` on this topic or a subtopic.
    pub fn decode(self, topic: &str, payload: &[u8]) -> Option<T> {
        (main_topic(topic) == self.name).then(|| decode(payload).ok())?
    }
}

/// An input, an emit or a publication on `topic` as `{NAME: value}`, if its type is declared.
pub fn to_json(all: Declarations, channel: Channel, topic: &str, payload: &[u8]) -> Option<Value> {
    let mut declared = all.iter().filter_map(|it| it.declared()).filter(|it| it.channel == channel);
    declared.find_map(|Declared { number, name, json, .. }| {
        let bytes = match channel {
            Channel::Topic => (main_topic(topic) == name).then_some(payload),
            _ => payload.strip_prefix(&[number]),
        };
        Some(Value::from_iter([(name, json(bytes?)?)]))
    })
}

pub(crate) fn main_topic(topic: &str) -> &str {
    topic.split_once('/').map_or(topic, |(main, _)| main)
}

#[track_caller]
fn payload<T: Serialize>(mut bytes: Vec<u8>, name: &str, value: &T) -> Vec<u8> {
    match encode_into(value, &mut bytes) {
        Ok(()) => bytes,
        Err(error) => panic!("a value of `{name}` cannot be written: {error}"),
    }
}

fn check<T: DeserializeOwned>(bytes: &[u8]) -> Result<(), Error> {
    decode_input::<T>(bytes).map(drop)
}

macro_rules! declarations {
    ($($type:ident: $channel:ident, $number:expr;)*) => {$(
        impl<T: Serialize + DeserializeOwned> Declaration for $type<T> {
            fn declared(&self) -> Option<Declared> {
                let number: fn(&Self) -> u8 = $number;
                Some(Declared {
                    channel: Channel::$channel,
                    number: number(self),
                    name: self.name,
                    sampler: sample::<T>,
                    check: check::<T>,
                    json: |bytes| serde_json::to_value(decode::<T>(bytes).ok()?).ok(),
                })
            }
        }

        impl<T> Clone for $type<T> {
            fn clone(&self) -> Self {
                *self
            }
        }

        impl<T> Copy for $type<T> {}

        impl<T> fmt::Debug for $type<T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_tuple(stringify!($type)).field(&self.name).finish()
            }
        }
    )*};
}

declarations! {
    PartType: Part, |it| it.number;
    InputType: Input, |it| it.number;
    EmitType: Emit, |it| it.number;
    TopicType: Topic, |_| 0;
}

impl Declaration for RawInputs {
    fn declared(&self) -> Option<Declared> {
        None
    }
}

//! The hash behind the world hash, the ordering of senders and the random numbers.
//!
//! Stored worlds depend on its exact values. It looks at bits, so `0.0` and `-0.0` differ, and a
//! NaN equals itself.

use serde::{Serialize, ser};
use xxhash_rust::xxh3::xxh3_64;

/// A value's hash and its rough size in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Measure {
    pub hash: u64,
    pub size_bytes: usize,
}

/// Hashes a game's value, whose `Serialize` may fail or nest too deeply to be read back.
#[inline]
pub fn measure<T: Serialize + ?Sized>(value: &T) -> Result<Measure, Unhashable> {
    let mut hasher = Hasher { state: SEED, size_bytes: 0, depth: 0 };
    value.serialize(&mut hasher)?;
    Ok(Measure { hash: finish(hasher.state), size_bytes: hasher.size_bytes })
}

/// Hashes one of the engine's own values.
#[inline]
pub fn of<T: Serialize + ?Sized>(value: &T) -> u64 {
    measure(value).expect("the engine's types always serialise").hash
}

#[inline]
pub fn words(words: &[u64]) -> u64 {
    finish(words.iter().fold(SEED, |state, &word| mix(state, word)))
}

#[inline]
pub fn bytes(bytes: &[u8]) -> u64 {
    xxh3_64(bytes)
}

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Unhashable(String);

impl ser::Error for Unhashable {
    fn custom<T: std::fmt::Display>(message: T) -> Self {
        Self(message.to_string())
    }
}

/// A level here is at most two levels of MessagePack, so what hashes also decodes.
const MAX_DEPTH: u32 = 100;
const SEED: u64 = 0x6761_6d65_6772_6964;
const END: u64 = 0xe7d0_e7d0_e7d0_e7d0;

/// A bijection in each argument, so a difference in a single word always changes the hash.
#[inline]
fn mix(state: u64, word: u64) -> u64 {
    let product = (state ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (product ^ (product >> 29)).wrapping_add(SEED)
}

#[inline]
fn finish(state: u64) -> u64 {
    let state = (state ^ (state >> 32)).wrapping_mul(0xd6e8_feb8_6659_fd93);
    let state = (state ^ (state >> 32)).wrapping_mul(0xd6e8_feb8_6659_fd93);
    state ^ (state >> 32)
}

struct Hasher {
    state: u64,
    size_bytes: usize,
    depth: u32,
}

type Done = Result<(), Unhashable>;

impl Hasher {
    #[inline]
    fn word(&mut self, word: u64, size_bytes: usize) -> Done {
        self.state = mix(self.state, word);
        self.size_bytes += size_bytes;
        Ok(())
    }

    #[inline]
    fn open(&mut self) -> Result<&mut Self, Unhashable> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(Unhashable(format!("it nests deeper than {MAX_DEPTH} levels")));
        }
        Ok(self)
    }

    #[inline]
    fn close(&mut self) -> Done {
        self.depth -= 1;
        self.word(END, 0)
    }
}

macro_rules! integers {
    ($($method:ident: $type:ty),*) => {$(
        #[inline]
        fn $method(self, value: $type) -> Done {
            self.word(value as u64, size_of::<$type>())
        }
    )*};
}

impl ser::Serializer for &mut Hasher {
    type Ok = ();
    type Error = Unhashable;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

    integers!(serialize_bool: bool, serialize_char: char);
    integers!(serialize_i8: i8, serialize_i16: i16, serialize_i32: i32, serialize_i64: i64);
    integers!(serialize_u8: u8, serialize_u16: u16, serialize_u32: u32, serialize_u64: u64);

    fn serialize_i128(self, value: i128) -> Done {
        self.serialize_u128(value as u128)
    }

    fn serialize_u128(self, value: u128) -> Done {
        self.word((value >> 64) as u64, 8)?;
        self.word(value as u64, 8)
    }

    #[inline]
    fn serialize_f32(self, value: f32) -> Done {
        self.word(value.to_bits().into(), 4)
    }

    #[inline]
    fn serialize_f64(self, value: f64) -> Done {
        self.word(value.to_bits(), 8)
    }

    #[inline]
    fn serialize_str(self, value: &str) -> Done {
        self.serialize_bytes(value.as_bytes())
    }

    #[inline]
    fn serialize_bytes(self, value: &[u8]) -> Done {
        self.word(bytes(value), value.len() + 1)
    }

    #[inline]
    fn serialize_none(self) -> Done {
        self.word(0, 1)
    }

    #[inline]
    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Done {
        self.word(1, 0)?;
        value.serialize(self)
    }

    #[inline]
    fn serialize_unit(self) -> Done {
        self.word(0, 1)
    }

    #[inline]
    fn serialize_unit_struct(self, _: &'static str) -> Done {
        self.word(0, 1)
    }

    #[inline]
    fn serialize_unit_variant(self, _: &'static str, index: u32, _: &'static str) -> Done {
        self.word(index.into(), 1)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &'static str, value: &T) -> Done {
        value.serialize(self)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &'static str,
        index: u32,
        _: &'static str,
        value: &T,
    ) -> Done {
        self.word(index.into(), 1)?;
        value.serialize(self.open()?)?;
        self.close()
    }

    #[inline]
    fn serialize_seq(self, _: Option<usize>) -> Result<Self, Unhashable> {
        self.open()
    }

    #[inline]
    fn serialize_tuple(self, _: usize) -> Result<Self, Unhashable> {
        self.open()
    }

    #[inline]
    fn serialize_tuple_struct(self, _: &'static str, _: usize) -> Result<Self, Unhashable> {
        self.open()
    }

    #[inline]
    fn serialize_tuple_variant(
        self,
        _: &'static str,
        index: u32,
        _: &'static str,
        _: usize,
    ) -> Result<Self, Unhashable> {
        self.word(index.into(), 1)?;
        self.open()
    }

    #[inline]
    fn serialize_map(self, _: Option<usize>) -> Result<Self, Unhashable> {
        self.open()
    }

    #[inline]
    fn serialize_struct(self, _: &'static str, _: usize) -> Result<Self, Unhashable> {
        self.open()
    }

    #[inline]
    fn serialize_struct_variant(
        self,
        _: &'static str,
        index: u32,
        _: &'static str,
        _: usize,
    ) -> Result<Self, Unhashable> {
        self.word(index.into(), 1)?;
        self.open()
    }

    fn is_human_readable(&self) -> bool {
        false
    }
}

macro_rules! compound {
    ($trait:ident: $($method:ident($($name:ty)?)),* $(; $skip:ident)?) => {
        impl ser::$trait for &mut Hasher {
            type Ok = ();
            type Error = Unhashable;

            $(
                #[inline]
                fn $method<T: Serialize + ?Sized>(&mut self, $(_: $name,)? value: &T) -> Done {
                    value.serialize(&mut **self)
                }
            )*

            $(
                fn $skip(&mut self, name: &'static str) -> Done {
                    self.word(bytes(name.as_bytes()), 0)
                }
            )?

            #[inline]
            fn end(self) -> Done {
                self.close()
            }
        }
    };
}

compound!(SerializeSeq: serialize_element());
compound!(SerializeTuple: serialize_element());
compound!(SerializeTupleStruct: serialize_field());
compound!(SerializeTupleVariant: serialize_field());
compound!(SerializeMap: serialize_key(), serialize_value());
compound!(SerializeStruct: serialize_field(&'static str); skip_field);
compound!(SerializeStructVariant: serialize_field(&'static str); skip_field);

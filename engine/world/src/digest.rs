//! The hash behind the world hash and the ordering of senders. It is fast, and not cryptographic.
//!
//! Values that are [stored](crate::Stored) differently hash differently: the hash takes in each
//! value's type, and the names of fields and variants. It looks at bits, so `0.0` and `-0.0` differ,
//! and a NaN equals itself. Stored journals depend on its exact values.
//!
//! Each number, text and start of a container costs one [`mix`]. Types, names and ends are *marks*:
//! constants that are added between two mixes, which the compiler folds into one addition. The marks
//! between two mixes can come in only one order (a type, ends, a name, `Some`s), so their sum loses
//! nothing.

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

const NIL: u64 = mark("<nil>");
const BOOL: u64 = mark("<bool>");
/// Of any width, as MessagePack stores only the number. A negative one has the complement.
const INTEGER: u64 = mark("<integer>");
const WIDE_INTEGER: u64 = mark("<wide integer>");
const F32: u64 = mark("<f32>");
const F64: u64 = mark("<f64>");
const CHAR: u64 = mark("<char>");
const TEXT: u64 = mark("<text>");
const BYTES: u64 = mark("<bytes>");
const LIST: u64 = mark("<list>");
const MAP: u64 = mark("<map>");
const UNIT_VARIANT: u64 = mark("<unit variant>");
const NEWTYPE_VARIANT: u64 = mark("<newtype variant>");
const END: u64 = mark("<end>");
/// It is not stored. It lets a check see that `Some(None)` does not come back from the store.
const SOME: u64 = mark("<some>");
const EXTENSION: u64 = mark("<extension>");

/// Names are literals in derived code, so this costs nothing once it is inlined.
#[inline(always)]
const fn mark(name: &str) -> u64 {
    let (mut state, mut rest) = (mix(SEED, name.len() as u64), name.as_bytes());
    while let Some((word, later)) = rest.split_first_chunk() {
        (state, rest) = (mix(state, u64::from_le_bytes(*word)), later);
    }
    let mut last = [0; 8];
    last.split_at_mut(rest.len()).0.copy_from_slice(rest);
    finish(mix(state, u64::from_le_bytes(last)))
}

/// A bijection in each argument, so a difference in a single word always changes the hash.
#[inline]
const fn mix(state: u64, word: u64) -> u64 {
    let product = (state ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (product ^ (product >> 29)).wrapping_add(SEED)
}

#[inline]
const fn finish(state: u64) -> u64 {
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
    fn word(&mut self, kind: u64, word: u64, size_bytes: usize) -> Done {
        self.state = mix(self.state, word);
        self.size_bytes += size_bytes;
        self.add(kind);
        Ok(())
    }

    #[inline]
    fn add(&mut self, mark: u64) {
        self.state = self.state.wrapping_add(mark);
    }

    /// Starts a container, which is the contents of `variant` unless that is 0.
    #[inline]
    fn open(&mut self, kind: u64, variant: u64) -> Result<&mut Self, Unhashable> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(Unhashable(format!("it nests deeper than {MAX_DEPTH} levels")));
        }
        self.word(kind, variant, usize::from(variant != 0))?;
        Ok(self)
    }

    #[inline]
    fn close(&mut self) -> Done {
        self.depth -= 1;
        self.add(END);
        Ok(())
    }
}

macro_rules! integers {
    ($($method:ident: $type:ty),*) => {$(
        #[inline]
        fn $method(self, value: $type) -> Done {
            let sign = (i128::from(value) >> 64) as u64;
            self.word(INTEGER ^ sign, value as u64, size_of::<$type>())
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

    integers!(serialize_i8: i8, serialize_i16: i16, serialize_i32: i32, serialize_i64: i64);
    integers!(serialize_u8: u8, serialize_u16: u16, serialize_u32: u32, serialize_u64: u64);

    #[inline]
    fn serialize_bool(self, value: bool) -> Done {
        self.word(BOOL, value.into(), 1)
    }

    #[inline]
    fn serialize_char(self, value: char) -> Done {
        self.word(CHAR, value.into(), 4)
    }

    fn serialize_i128(self, value: i128) -> Done {
        self.serialize_u128(value as u128)
    }

    fn serialize_u128(self, value: u128) -> Done {
        self.word(WIDE_INTEGER, (value >> 64) as u64, 8)?;
        self.word(WIDE_INTEGER, value as u64, 8)
    }

    #[inline]
    fn serialize_f32(self, value: f32) -> Done {
        self.word(F32, value.to_bits().into(), 4)
    }

    #[inline]
    fn serialize_f64(self, value: f64) -> Done {
        self.word(F64, value.to_bits(), 8)
    }

    #[inline]
    fn serialize_str(self, value: &str) -> Done {
        self.word(TEXT, bytes(value.as_bytes()), value.len() + 1)
    }

    #[inline]
    fn serialize_bytes(self, value: &[u8]) -> Done {
        self.word(BYTES, bytes(value), value.len() + 1)
    }

    #[inline]
    fn serialize_none(self) -> Done {
        self.serialize_unit()
    }

    #[inline]
    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Done {
        self.add(SOME);
        value.serialize(self)
    }

    #[inline]
    fn serialize_unit(self) -> Done {
        self.word(NIL, 0, 1)
    }

    /// It is stored as an empty list.
    #[inline]
    fn serialize_unit_struct(self, _: &'static str) -> Done {
        self.word(LIST.wrapping_add(END), 0, 1)
    }

    #[inline(always)]
    fn serialize_unit_variant(self, _: &'static str, _: u32, variant: &'static str) -> Done {
        self.word(UNIT_VARIANT, mark(variant), 1)
    }

    #[inline(always)]
    fn serialize_newtype_struct<T: Serialize + ?Sized>(
        self,
        name: &'static str,
        value: &T,
    ) -> Done {
        if name == rmp_serde::MSGPACK_EXT_STRUCT_NAME {
            self.add(EXTENSION);
        }
        value.serialize(self)
    }

    #[inline(always)]
    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &'static str,
        _: u32,
        variant: &'static str,
        value: &T,
    ) -> Done {
        value.serialize(self.open(NEWTYPE_VARIANT, mark(variant))?)?;
        self.close()
    }

    #[inline]
    fn serialize_seq(self, _: Option<usize>) -> Result<Self, Unhashable> {
        self.open(LIST, 0)
    }

    #[inline]
    fn serialize_tuple(self, _: usize) -> Result<Self, Unhashable> {
        self.open(LIST, 0)
    }

    #[inline]
    fn serialize_tuple_struct(self, _: &'static str, _: usize) -> Result<Self, Unhashable> {
        self.open(LIST, 0)
    }

    #[inline(always)]
    fn serialize_tuple_variant(
        self,
        _: &'static str,
        _: u32,
        variant: &'static str,
        _: usize,
    ) -> Result<Self, Unhashable> {
        self.open(LIST, mark(variant))
    }

    #[inline]
    fn serialize_map(self, _: Option<usize>) -> Result<Self, Unhashable> {
        self.open(MAP, 0)
    }

    #[inline]
    fn serialize_struct(self, _: &'static str, _: usize) -> Result<Self, Unhashable> {
        self.open(MAP, 0)
    }

    #[inline(always)]
    fn serialize_struct_variant(
        self,
        _: &'static str,
        _: u32,
        variant: &'static str,
        _: usize,
    ) -> Result<Self, Unhashable> {
        self.open(MAP, mark(variant))
    }

    fn is_human_readable(&self) -> bool {
        false
    }
}

macro_rules! compound {
    ($trait:ident: $($method:ident($($name:ident)?)),*) => {
        impl ser::$trait for &mut Hasher {
            type Ok = ();
            type Error = Unhashable;

            $(
                #[inline(always)]
                fn $method<T: Serialize + ?Sized>(
                    &mut self,
                    $($name: &'static str,)?
                    value: &T,
                ) -> Done {
                    $(self.add(mark($name));)?
                    value.serialize(&mut **self)
                }
            )*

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
compound!(SerializeStruct: serialize_field(name));
compound!(SerializeStructVariant: serialize_field(name));

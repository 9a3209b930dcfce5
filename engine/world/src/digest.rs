//! The hash behind the world hash and the ordering of senders. It is fast, and not cryptographic.
//!
//! Values that are [stored](crate::Stored) differently hash differently: the hash takes in each
//! value's type, and the names of fields and variants. It looks at bits, so `0.0` and `-0.0` differ,
//! and a NaN equals itself. Stored journals depend on its exact values.
//!
//! Every value comes to one *term*: a word, and a mark of its type. A container takes in each of its
//! terms by one [`mix`], so a value's term does not depend on where it stands, and
//! [`Shared`](crate::Shared) can keep it. Marks and names are constants that are added between two
//! mixes, which the compiler folds into one addition. They come in only one order (a type, `Some`s,
//! the next name), so their sum loses nothing.

use std::cell::Cell;

use serde::{Serialize, ser};
use xxhash_rust::xxh3::xxh3_64;

/// A value's hash and its rough size in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Measure {
    pub hash: u64,
    pub size_bytes: usize,
    /// How many numbers and texts were read, as no `Shared` had their hash.
    pub read_values: usize,
}

/// Hashes a game's value, whose `Serialize` may fail or nest too deeply to be read back.
#[inline(always)]
pub fn measure<T: Serialize + ?Sized>(value: &T) -> Result<Measure, Unhashable> {
    let mut hasher = Hasher::default();
    let Term { word, kind } = value.serialize(&mut hasher)?;
    let Hasher { size_bytes, read_values, .. } = hasher;
    Ok(Measure { hash: finish(mix(SEED, word).wrapping_add(kind)), size_bytes, read_values })
}

/// While one lives, its thread takes every hash from the values, whatever a `Shared` has kept.
pub(crate) struct Uncached {
    outer: bool,
}

impl Uncached {
    pub(crate) fn begin() -> Self {
        Self { outer: IS_UNCACHED.replace(true) }
    }
}

impl Drop for Uncached {
    fn drop(&mut self) {
        IS_UNCACHED.set(self.outer);
    }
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

/// All that the hash of a container needs of a value in it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Summary {
    term: Term,
    size_bytes: usize,
    depth: u32,
}

impl Summary {
    pub(crate) fn of<T: Serialize>(value: &T) -> Option<Self> {
        let mut hasher = Hasher::default();
        let term = value.serialize(&mut hasher).ok()?;
        Some(Self { term, size_bytes: hasher.size_bytes, depth: hasher.deepest })
    }

    /// Whether `S` takes a summary in the place of a value.
    #[inline]
    pub(crate) fn is_wanted_by<S>() -> bool {
        typeid::of::<S>() == typeid::of::<&mut Hasher>() && !IS_UNCACHED.get()
    }

    /// Serde has no way to give a serializer a value of its own type, so it goes by the thread.
    #[inline]
    pub(crate) fn hand_to<S: ser::Serializer>(self, hasher: S) -> Result<S::Ok, S::Error> {
        HANDED.set(Some(self));
        hasher.serialize_unit_struct(SUMMARY)
    }
}

thread_local! {
    static IS_UNCACHED: Cell<bool> = const { Cell::new(false) };
    static HANDED: Cell<Option<Summary>> = const { Cell::new(None) };
}

const SUMMARY: &str = "<summary>";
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

#[derive(Clone, Copy, Debug)]
struct Term {
    word: u64,
    kind: u64,
}

#[derive(Default)]
struct Hasher {
    size_bytes: usize,
    read_values: usize,
    depth: u32,
    deepest: u32,
}

struct Container<'a> {
    hasher: &'a mut Hasher,
    kind: u64,
    state: u64,
}

type Done = Result<Term, Unhashable>;
type Opened<'a> = Result<Container<'a>, Unhashable>;

impl Hasher {
    #[inline]
    fn word(&mut self, kind: u64, word: u64, size_bytes: usize) -> Done {
        self.size_bytes += size_bytes;
        self.read_values += 1;
        Ok(Term { word, kind })
    }

    /// Starts a container, which is the contents of `variant` unless that is 0.
    #[inline]
    fn open(&mut self, kind: u64, variant: u64) -> Opened<'_> {
        self.depth += 1;
        self.reach(self.depth)?;
        self.size_bytes += usize::from(variant != 0);
        Ok(Container { hasher: self, kind: kind.wrapping_add(variant), state: SEED })
    }

    #[inline]
    fn reach(&mut self, depth: u32) -> Result<(), Unhashable> {
        self.deepest = self.deepest.max(depth);
        if depth > MAX_DEPTH { Err(too_deep()) } else { Ok(()) }
    }
}

#[cold]
fn too_deep() -> Unhashable {
    Unhashable(format!("it nests deeper than {MAX_DEPTH} levels"))
}

impl Container<'_> {
    #[inline(always)]
    fn push<T: Serialize + ?Sized>(&mut self, name: u64, value: &T) -> Result<(), Unhashable> {
        let Term { word, kind } = value.serialize(&mut *self.hasher)?;
        self.state = mix(self.state.wrapping_add(name), word).wrapping_add(kind);
        Ok(())
    }

    /// Unfinished, the state could cancel out against that of the container around it.
    #[inline]
    fn close(self) -> Done {
        self.hasher.depth -= 1;
        Ok(Term { word: finish(self.state), kind: self.kind })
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

impl<'a> ser::Serializer for &'a mut Hasher {
    type Ok = Term;
    type Error = Unhashable;
    type SerializeSeq = Container<'a>;
    type SerializeTuple = Container<'a>;
    type SerializeTupleStruct = Container<'a>;
    type SerializeTupleVariant = Container<'a>;
    type SerializeMap = Container<'a>;
    type SerializeStruct = Container<'a>;
    type SerializeStructVariant = Container<'a>;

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
        self.word(WIDE_INTEGER, words(&[(value >> 64) as u64, value as u64]), 16)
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
        let Term { word, kind } = value.serialize(self)?;
        Ok(Term { word, kind: kind.wrapping_add(SOME) })
    }

    #[inline]
    fn serialize_unit(self) -> Done {
        self.word(NIL, 0, 1)
    }

    /// It is stored as an empty list.
    #[inline(always)]
    fn serialize_unit_struct(self, name: &'static str) -> Done {
        if name == SUMMARY
            && let Some(Summary { term, size_bytes, depth }) = HANDED.take()
        {
            self.reach(self.depth + depth)?;
            self.size_bytes += size_bytes;
            return Ok(term);
        }
        self.word(LIST, finish(SEED), 1)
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
        let Term { word, kind } = value.serialize(self)?;
        let extension = if name == rmp_serde::MSGPACK_EXT_STRUCT_NAME { EXTENSION } else { 0 };
        Ok(Term { word, kind: kind.wrapping_add(extension) })
    }

    #[inline(always)]
    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &'static str,
        _: u32,
        variant: &'static str,
        value: &T,
    ) -> Done {
        let mut container = self.open(NEWTYPE_VARIANT, mark(variant))?;
        container.push(0, value)?;
        container.close()
    }

    #[inline]
    fn serialize_seq(self, _: Option<usize>) -> Opened<'a> {
        self.open(LIST, 0)
    }

    #[inline]
    fn serialize_tuple(self, _: usize) -> Opened<'a> {
        self.open(LIST, 0)
    }

    #[inline]
    fn serialize_tuple_struct(self, _: &'static str, _: usize) -> Opened<'a> {
        self.open(LIST, 0)
    }

    #[inline(always)]
    fn serialize_tuple_variant(
        self,
        _: &'static str,
        _: u32,
        variant: &'static str,
        _: usize,
    ) -> Opened<'a> {
        self.open(LIST, mark(variant))
    }

    #[inline]
    fn serialize_map(self, _: Option<usize>) -> Opened<'a> {
        self.open(MAP, 0)
    }

    #[inline]
    fn serialize_struct(self, _: &'static str, _: usize) -> Opened<'a> {
        self.open(MAP, 0)
    }

    #[inline(always)]
    fn serialize_struct_variant(
        self,
        _: &'static str,
        _: u32,
        variant: &'static str,
        _: usize,
    ) -> Opened<'a> {
        self.open(MAP, mark(variant))
    }

    fn is_human_readable(&self) -> bool {
        false
    }
}

macro_rules! compound {
    ($trait:ident: $($method:ident($($name:ident)?)),*) => {
        impl ser::$trait for Container<'_> {
            type Ok = Term;
            type Error = Unhashable;

            $(
                #[inline(always)]
                fn $method<T: Serialize + ?Sized>(
                    &mut self,
                    $($name: &'static str,)?
                    value: &T,
                ) -> Result<(), Unhashable> {
                    self.push(0 $(^ mark($name))?, value)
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

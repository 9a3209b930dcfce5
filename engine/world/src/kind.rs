//! The kind of an entity, by which `admin top` adds up costs.

use std::fmt;

use serde::{
    Serialize, Serializer,
    ser::{Impossible, SerializeStruct},
};

use crate::{Game, entity::Entity, guard::guarded};

/// What [`Game::kind`] says, or else "player" or "entity".
pub fn of<G: Game>(game: &G, entity: &Entity<G>) -> &'static str {
    let named = guarded(|| Ok(game.kind(&entity.state))).ok().flatten();
    named.unwrap_or(if entity.is_player() { "player" } else { "entity" })
}

/// The variant of an enum, or that of a struct's field `kind`. It serialises nothing.
pub(crate) fn variant_name(value: &impl Serialize) -> Option<&'static str> {
    value.serialize(Probe).err()?.0
}

struct Probe;

/// Ends the serialisation with the answer.
#[derive(Debug, thiserror::Error)]
#[error("the kind is {0:?}")]
struct Found(Option<&'static str>);

impl serde::ser::Error for Found {
    fn custom<T: fmt::Display>(_: T) -> Self {
        Self(None)
    }
}

type Never = Impossible<(), Found>;

macro_rules! nameless {
    ($($method:ident($($argument:ty),*) -> $result:ty;)*) => {$(
        fn $method(self $(, _: $argument)*) -> Result<$result, Found> {
            Err(Found(None))
        }
    )*};
    ($($method:ident($argument:ty)),*) => {
        nameless!($($method($argument) -> ();)*);
    };
}

macro_rules! variants {
    ($($method:ident($($length:ty)?) -> $result:ty;)*) => {$(
        fn $method(
            self, _: &'static str, _: u32, variant: &'static str $(, _: $length)?
        ) -> Result<$result, Found> {
            Err(Found(Some(variant)))
        }
    )*};
}

impl Serializer for Probe {
    type Ok = ();
    type Error = Found;
    type SerializeSeq = Never;
    type SerializeTuple = Never;
    type SerializeTupleStruct = Never;
    type SerializeTupleVariant = Never;
    type SerializeMap = Never;
    type SerializeStruct = Self;
    type SerializeStructVariant = Never;

    nameless! {
        serialize_bool(bool), serialize_char(char), serialize_str(&str), serialize_bytes(&[u8]),
        serialize_i8(i8), serialize_i16(i16), serialize_i32(i32), serialize_i64(i64),
        serialize_u8(u8), serialize_u16(u16), serialize_u32(u32), serialize_u64(u64),
        serialize_f32(f32), serialize_f64(f64), serialize_unit_struct(&'static str)
    }
    nameless! {
        serialize_none() -> ();
        serialize_unit() -> ();
        serialize_seq(Option<usize>) -> Never;
        serialize_map(Option<usize>) -> Never;
        serialize_tuple(usize) -> Never;
        serialize_tuple_struct(&'static str, usize) -> Never;
    }
    variants! {
        serialize_unit_variant() -> ();
        serialize_tuple_variant(usize) -> Never;
        serialize_struct_variant(usize) -> Never;
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &'static str,
        _: u32,
        variant: &'static str,
        _: &T,
    ) -> Result<(), Found> {
        Err(Found(Some(variant)))
    }

    fn serialize_some<T: Serialize + ?Sized>(self, inner: &T) -> Result<(), Found> {
        inner.serialize(self)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(
        self,
        _: &'static str,
        inner: &T,
    ) -> Result<(), Found> {
        inner.serialize(self)
    }

    fn serialize_struct(self, _: &'static str, _: usize) -> Result<Self, Found> {
        Ok(self)
    }

    fn is_human_readable(&self) -> bool {
        false
    }
}

impl SerializeStruct for Probe {
    type Ok = ();
    type Error = Found;

    fn serialize_field<T: Serialize + ?Sized>(
        &mut self,
        name: &'static str,
        value: &T,
    ) -> Result<(), Found> {
        if name == "kind" { value.serialize(Self) } else { Ok(()) }
    }

    fn end(self) -> Result<(), Found> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Serialize)]
    enum Beast {
        Ghost,
        Wolf(u8),
        Pack(u8, u8),
        #[serde(rename = "boss")]
        Dragon {
            hoard: u8,
        },
    }

    #[derive(Serialize)]
    struct Tagged {
        mood: Beast,
        kind: Box<Beast>,
    }

    #[test]
    fn a_state_is_named_by_its_variant_or_by_that_of_its_field_kind() {
        let beasts = [Beast::Ghost, Beast::Wolf(1), Beast::Pack(1, 2), Beast::Dragon { hoard: 9 }];
        assert_eq!(
            beasts.each_ref().map(variant_name),
            ["Ghost", "Wolf", "Pack", "boss"].map(Some)
        );
        let tagged = Tagged { mood: Beast::Ghost, kind: Box::new(Beast::Wolf(1)) };
        assert_eq!(variant_name(&Some(tagged)), Some("Wolf"));
        assert_eq!([variant_name(&(1, Beast::Ghost)), variant_name(&(1..2))], [None; 2]);
    }
}

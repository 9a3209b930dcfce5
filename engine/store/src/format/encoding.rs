//! What layouts are made of: postcard's scalars and containers, and the macros that put them in
//! order. A value is written straight from where it lies, so a state is copied only into its blob.

use bytes::Bytes;
use gamegrid_world::{Angle, Attachment, CallId, EntityId, Hit, Key, Stored};
use serde::{Deserialize, Serialize};

/// Writes today's format.
pub(crate) trait Encode {
    fn encode(&self, out: &mut Vec<u8>);
}

/// Reads every format. The error says what is wrong with the bytes.
pub(crate) trait Decode: Sized {
    fn decode(input: &mut Input<'_>) -> Result<Self, String>;
}

pub(crate) struct Input<'a> {
    pub format: u32,
    pub rest: &'a [u8],
}

impl<'a> Input<'a> {
    pub fn scalar<T: Deserialize<'a>>(&mut self) -> Result<T, String> {
        let (value, rest) =
            postcard::take_from_bytes(self.rest).map_err(|error| error.to_string())?;
        self.rest = rest;
        Ok(value)
    }
}

#[inline]
pub(super) fn scalar<T: Serialize + ?Sized>(value: &T, out: &mut Vec<u8>) {
    postcard::to_io(value, out).expect("a scalar can be written to memory");
}

/// The fields of each struct, in their stored order. A field that is marked `= since(N, value)` has
/// that value in rows of the formats before `N`.
macro_rules! structs {
    ($($name:ident {
        $($field:ident: $type:ty $(= since($format:literal, $earlier:expr))?),* $(,)?
    })*) => {$(
        impl Encode for $name {
            fn encode(&self, out: &mut Vec<u8>) {
                $(<$type as Encode>::encode(&self.$field, out);)*
            }
        }

        impl Decode for $name {
            fn decode(input: &mut Input<'_>) -> Result<Self, String> {
                $(let $field: $type =
                    $(if input.format < $format { $earlier } else)? { Decode::decode(input)? };)*
                Ok(Self { $($field),* })
            }
        }
    )*};
}

/// The variants of each enum, with their stored numbers. Named fields are as in [`structs`].
macro_rules! enums {
    ($($name:ident {$(
        $tag:literal => $variant:ident
            $(($inner:ident: $inner_type:ty))?
            $({$($field:ident: $type:ty $(= since($format:literal, $earlier:expr))?),* $(,)?})?
    ),* $(,)?})*) => {$(
        impl Encode for $name {
            fn encode(&self, out: &mut Vec<u8>) {
                match self {$(
                    Self::$variant $(($inner))? $({$($field),*})? => {
                        u32::encode(&$tag, out);
                        $(<$inner_type as Encode>::encode($inner, out);)?
                        $($(<$type as Encode>::encode($field, out);)*)?
                    }
                )*}
            }
        }

        impl Decode for $name {
            fn decode(input: &mut Input<'_>) -> Result<Self, String> {
                Ok(match u32::decode(input)? {
                    $($tag => Self::$variant
                        $((<$inner_type as Decode>::decode(input)?))?
                        $({$($field: $(if input.format < $format { $earlier } else)? {
                            Decode::decode(input)?
                        }),*})?,
                    )*
                    tag => return Err(format!("{} has no variant {tag}", stringify!($name))),
                })
            }
        }
    )*};
}

/// Types that are stored as serde has them.
macro_rules! scalars {
    ($($type:ty),*) => {$(
        impl Encode for $type {
            #[inline]
            fn encode(&self, out: &mut Vec<u8>) {
                scalar(self, out);
            }
        }

        impl Decode for $type {
            #[inline]
            fn decode(input: &mut Input<'_>) -> Result<Self, String> {
                input.scalar()
            }
        }
    )*};
}

pub(super) use enums;
pub(super) use structs;

scalars!(bool, u8, u32, u64, u128, i32, [u8; 16], [u8; 32], String, Bytes);
// Games keep these in their own states, so their serde form can never change.
scalars!(Key, EntityId, CallId, Angle, Attachment, Hit);

impl Encode for Stored {
    fn encode(&self, out: &mut Vec<u8>) {
        self.version().encode(out);
        self.bytes().encode(out);
    }
}

impl Decode for Stored {
    fn decode(input: &mut Input<'_>) -> Result<Self, String> {
        Ok(Self::from_bytes(u32::decode(input)?, Bytes::decode(input)?))
    }
}

impl<T: Encode> Encode for Vec<T> {
    fn encode(&self, out: &mut Vec<u8>) {
        (self.len() as u64).encode(out);
        self.iter().for_each(|item| item.encode(out));
    }
}

impl<T: Decode> Decode for Vec<T> {
    fn decode(input: &mut Input<'_>) -> Result<Self, String> {
        (0..u64::decode(input)?).map(|_| T::decode(input)).collect()
    }
}

impl<T: Encode> Encode for Box<T> {
    fn encode(&self, out: &mut Vec<u8>) {
        T::encode(self, out);
    }
}

impl<T: Decode> Decode for Box<T> {
    fn decode(input: &mut Input<'_>) -> Result<Self, String> {
        T::decode(input).map(Self::new)
    }
}

impl<T: Encode> Encode for Option<T> {
    fn encode(&self, out: &mut Vec<u8>) {
        self.is_some().encode(out);
        self.iter().for_each(|value| value.encode(out));
    }
}

impl<T: Decode> Decode for Option<T> {
    fn decode(input: &mut Input<'_>) -> Result<Self, String> {
        bool::decode(input)?.then(|| T::decode(input)).transpose()
    }
}

impl<T: Encode, E: Encode> Encode for Result<T, E> {
    fn encode(&self, out: &mut Vec<u8>) {
        self.is_err().encode(out);
        match self {
            Ok(value) => value.encode(out),
            Err(error) => error.encode(out),
        }
    }
}

impl<T: Decode, E: Decode> Decode for Result<T, E> {
    fn decode(input: &mut Input<'_>) -> Result<Self, String> {
        Ok(if bool::decode(input)? { Err(E::decode(input)?) } else { Ok(T::decode(input)?) })
    }
}

impl<A: Encode, B: Encode> Encode for (A, B) {
    fn encode(&self, out: &mut Vec<u8>) {
        self.0.encode(out);
        self.1.encode(out);
    }
}

impl<A: Decode, B: Decode> Decode for (A, B) {
    fn decode(input: &mut Input<'_>) -> Result<Self, String> {
        Ok((A::decode(input)?, B::decode(input)?))
    }
}

//! Reads values from bytes that may be anyone's.
//!
//! Each value has one encoding, and any other bytes are an error. Work and memory are in proportion
//! to the bytes, because a list cannot claim more items than there are bytes left.

use serde::de::{
    self, DeserializeOwned, DeserializeSeed, Visitor,
    value::{SeqDeserializer, U32Deserializer},
};

use crate::{Error, ID_NAME, MAX_DEPTH};

pub(crate) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Error> {
    Decoder { bytes: Reader(bytes), depth: 0, needs_finite: false }.whole()
}

/// Also refuses NaN and infinity, with which a player would get past a game's comparisons.
pub(crate) fn decode_input<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Error> {
    Decoder { bytes: Reader(bytes), depth: 0, needs_finite: true }.whole()
}

/// The bytes that are left.
pub(crate) struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    #[inline]
    pub fn take(&mut self, length: usize) -> Result<&'a [u8], Error> {
        self.0.split_off(..length).ok_or_else(cut_short)
    }

    #[inline]
    fn array<const N: usize>(&mut self) -> Result<[u8; N], Error> {
        let (array, rest) = self.0.split_first_chunk().ok_or_else(cut_short)?;
        self.0 = rest;
        Ok(*array)
    }

    #[inline]
    pub fn varint(&mut self) -> Result<u64, Error> {
        let mut number = 0;
        for shift in (0..64).step_by(7) {
            let [byte] = self.array()?;
            if shift > 0 && byte == 0 || shift == 63 && byte > 1 {
                break;
            }
            number |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(number);
            }
        }
        Err(Error::new("a number has too many bytes"))
    }

    /// Of items or bytes that follow.
    #[inline]
    pub fn count(&mut self) -> Result<usize, Error> {
        let count = usize::try_from(self.varint()?).ok();
        count.filter(|count| *count <= self.0.len()).ok_or_else(cut_short)
    }

    pub fn finish(&self) -> Result<(), Error> {
        if self.0.is_empty() { Ok(()) } else { Err(Error::new("more bytes follow the value")) }
    }
}

fn cut_short() -> Error {
    Error::new("the bytes end too early")
}

struct Decoder<'de> {
    bytes: Reader<'de>,
    depth: usize,
    needs_finite: bool,
}

impl<'de> Decoder<'de> {
    fn whole<T: DeserializeOwned>(mut self) -> Result<T, Error> {
        let value = T::deserialize(&mut self)?;
        self.bytes.finish().map(|()| value)
    }

    fn unsigned<T: TryFrom<u64>>(&mut self) -> Result<T, Error> {
        T::try_from(self.bytes.varint()?).map_err(|_| out_of_range())
    }

    fn signed<T: TryFrom<i64>>(&mut self) -> Result<T, Error> {
        let zigzag = self.bytes.varint()?;
        T::try_from((zigzag >> 1) as i64 ^ -((zigzag & 1) as i64)).map_err(|_| out_of_range())
    }

    fn flag(&mut self) -> Result<bool, Error> {
        match self.bytes.array()? {
            [byte @ (0 | 1)] => Ok(byte == 1),
            _ => Err(Error::new("a bool or an option is neither 0 nor 1")),
        }
    }

    fn float<T: Copy + Into<f64>, const N: usize>(
        &mut self,
        convert: fn([u8; N]) -> T,
    ) -> Result<T, Error> {
        let number = convert(self.bytes.array()?);
        if self.needs_finite && !number.into().is_finite() {
            return Err(Error::new("a number is not finite"));
        }
        Ok(number)
    }

    fn counted(&mut self) -> Result<&'de [u8], Error> {
        let length = self.bytes.count()?;
        self.bytes.take(length)
    }

    fn text(&mut self) -> Result<&'de str, Error> {
        str::from_utf8(self.counted()?).map_err(|_| Error::new("a text is not UTF-8"))
    }

    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T, Error>) -> Result<T, Error> {
        if self.depth == MAX_DEPTH {
            return Err(Error::too_deep());
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    /// The visitor must take all `left` items.
    fn items<T>(
        &mut self,
        left: usize,
        visit: impl FnOnce(&mut Items<'_, 'de>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        self.nested(|decoder| {
            let mut items = Items { decoder, left };
            let value = visit(&mut items)?;
            if items.left == 0 { Ok(value) } else { Err(Error::new("a list has too many items")) }
        })
    }

    /// `names` has the aliases too, so the visitor may take fewer.
    fn fields<V: Visitor<'de>>(&mut self, names: &[&str], visitor: V) -> Result<V::Value, Error> {
        self.nested(|decoder| visitor.visit_seq(Items { decoder, left: names.len() }))
    }
}

fn out_of_range() -> Error {
    Error::new("a number is out of range")
}

macro_rules! scalars {
    ($($method:ident => $visit:ident(|$decoder:ident| $read:expr);)*) => {$(
        #[inline]
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            let $decoder = self;
            visitor.$visit($read)
        }
    )*};
}

impl<'de> de::Deserializer<'de> for &mut Decoder<'de> {
    type Error = Error;

    scalars! {
        deserialize_bool => visit_bool(|it| it.flag()?);
        deserialize_u8 => visit_u8(|it| u8::from_le_bytes(it.bytes.array()?));
        deserialize_u16 => visit_u16(|it| it.unsigned()?);
        deserialize_u32 => visit_u32(|it| it.unsigned()?);
        deserialize_u64 => visit_u64(|it| it.unsigned()?);
        deserialize_i8 => visit_i8(|it| i8::from_le_bytes(it.bytes.array()?));
        deserialize_i16 => visit_i16(|it| it.signed()?);
        deserialize_i32 => visit_i32(|it| it.signed()?);
        deserialize_i64 => visit_i64(|it| it.signed()?);
        deserialize_f32 => visit_f32(|it| it.float(f32::from_le_bytes)?);
        deserialize_f64 => visit_f64(|it| it.float(f64::from_le_bytes)?);
        deserialize_char => visit_char(|it| it.text()?.parse().map_err(Error::new)?);
        deserialize_str => visit_borrowed_str(|it| it.text()?);
        deserialize_string => visit_borrowed_str(|it| it.text()?);
        deserialize_bytes => visit_borrowed_bytes(|it| it.counted()?);
        deserialize_byte_buf => visit_borrowed_bytes(|it| it.counted()?);
    }

    serde::forward_to_deserialize_any!(identifier ignored_any);

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Error> {
        Err(Error::new("the type needs bytes that describe themselves"))
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.flag()? { self.nested(|it| visitor.visit_some(it)) } else { visitor.visit_none() }
    }

    fn deserialize_unit<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.nested(|_| visitor.visit_unit())
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.deserialize_unit(visitor)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let length = self.bytes.count()?;
        self.deserialize_tuple(length, visitor)
    }

    fn deserialize_tuple<V: Visitor<'de>>(
        self,
        length: usize,
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.items(length, |items| visitor.visit_seq(items))
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        length: usize,
        visitor: V,
    ) -> Result<V::Value, Error> {
        if name != ID_NAME {
            return self.deserialize_tuple(length, visitor);
        }
        let halves = [self.bytes.array()?, self.bytes.array()?].map(u64::from_be_bytes);
        self.nested(|_| visitor.visit_seq(SeqDeserializer::new(halves.into_iter())))
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let length = self.bytes.count()?;
        self.items(length, |items| visitor.visit_map(items))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.fields(fields, visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        let index: u32 = self.unsigned()?;
        if index as usize >= variants.len() {
            return Err(Error::new(format_args!("`{name}` has no variant number {index}")));
        }
        visitor.visit_enum(Variant { decoder: self, index })
    }

    fn is_human_readable(&self) -> bool {
        false
    }
}

struct Items<'a, 'de> {
    decoder: &'a mut Decoder<'de>,
    left: usize,
}

impl<'de> de::SeqAccess<'de> for Items<'_, 'de> {
    type Error = Error;

    #[inline]
    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        let Some(left) = self.left.checked_sub(1) else { return Ok(None) };
        self.left = left;
        seed.deserialize(&mut *self.decoder).map(Some)
    }
}

impl<'de> de::MapAccess<'de> for Items<'_, 'de> {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        de::SeqAccess::next_element_seed(self, seed)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Error> {
        seed.deserialize(&mut *self.decoder)
    }
}

struct Variant<'a, 'de> {
    decoder: &'a mut Decoder<'de>,
    index: u32,
}

impl<'de> de::EnumAccess<'de> for Variant<'_, 'de> {
    type Error = Error;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Self), Error> {
        Ok((seed.deserialize(U32Deserializer::<Error>::new(self.index))?, self))
    }
}

impl<'de> de::VariantAccess<'de> for Variant<'_, 'de> {
    type Error = Error;

    fn unit_variant(self) -> Result<(), Error> {
        self.decoder.nested(|_| Ok(()))
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Error> {
        self.decoder.nested(|decoder| seed.deserialize(decoder))
    }

    fn tuple_variant<V: Visitor<'de>>(self, length: usize, visitor: V) -> Result<V::Value, Error> {
        de::Deserializer::deserialize_tuple(self.decoder, length, visitor)
    }

    fn struct_variant<V: Visitor<'de>>(
        self,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.decoder.fields(fields, visitor)
    }
}

//! Writes values. The encoding is in `docs/protocol.md`, under "Typed values".

use serde::{Serialize, ser};

use crate::{Error, ID_NAME, MAX_DEPTH, schema::Scalar};

/// Appends `value`. After an error `out` holds some of it.
#[inline]
pub fn encode_into<T: Serialize + ?Sized>(value: &T, out: &mut Vec<u8>) -> Result<(), Error> {
    encode_observed(value, out, &mut ())
}

#[inline]
pub(crate) fn encode_observed<T: Serialize + ?Sized>(
    value: &T,
    out: &mut Vec<u8>,
    observer: &mut impl Observer,
) -> Result<(), Error> {
    value.serialize(&mut Encoder { out, observer, depth: 0, id_halves: 0 })
}

/// What a value's `Serialize` does, for the tracer to compare with what its `Deserialize` does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Token {
    /// An id has an `End`.
    Scalar(Scalar),
    None,
    Some,
    List,
    Map,
    /// A struct or a tuple.
    Record(&'static str),
    Variant(u32, &'static str),
    Field(&'static str),
    End,
}

pub(crate) trait Observer {
    /// `at` is how many bytes come before it.
    fn note(&mut self, token: Token, at: usize);
}

impl Observer for () {
    #[inline]
    fn note(&mut self, _: Token, _: usize) {}
}

#[inline]
pub(crate) fn write_varint(mut number: u64, out: &mut Vec<u8>) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

struct Encoder<'a, O> {
    out: &'a mut Vec<u8>,
    observer: &'a mut O,
    depth: usize,
    /// How many of the next numbers are halves of an id.
    id_halves: u8,
}

/// A container that is being written.
struct Items<'e, 'a, O> {
    encoder: &'e mut Encoder<'a, O>,
    left: usize,
}

type Done = Result<(), Error>;

impl<'a, O: Observer> Encoder<'a, O> {
    #[inline]
    fn note(&mut self, token: Token) {
        self.observer.note(token, self.out.len());
    }

    #[inline]
    fn fixed(&mut self, scalar: Scalar, bytes: &[u8]) -> Done {
        self.note(Token::Scalar(scalar));
        self.out.extend_from_slice(bytes);
        Ok(())
    }

    #[inline]
    fn varint(&mut self, scalar: Scalar, number: u64) -> Done {
        self.note(Token::Scalar(scalar));
        write_varint(number, self.out);
        Ok(())
    }

    #[inline]
    fn zigzag(&mut self, scalar: Scalar, number: i64) -> Done {
        self.varint(scalar, ((number << 1) ^ (number >> 63)) as u64)
    }

    #[inline]
    fn counted(&mut self, scalar: Scalar, bytes: &[u8]) -> Done {
        self.varint(scalar, bytes.len() as u64)?;
        self.out.extend_from_slice(bytes);
        Ok(())
    }

    /// Starts a container of `left` items, after `head` if it has one.
    #[inline]
    fn open(&mut self, token: Token, head: Option<u64>, left: usize) -> Opened<'_, 'a, O> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(Error::too_deep());
        }
        self.note(token);
        if let Some(head) = head {
            write_varint(head, self.out);
        }
        Ok(Items { encoder: self, left })
    }

    #[inline]
    fn collection(&mut self, token: Token, length: Option<usize>) -> Opened<'_, 'a, O> {
        let unknown = || Error::new("a list or a map is written without its length");
        let length = length.ok_or_else(unknown)?;
        self.open(token, Some(length as u64), length)
    }

    #[inline]
    fn variant(&mut self, index: u32, name: &'static str, fields: usize) -> Opened<'_, 'a, O> {
        self.open(Token::Variant(index, name), Some(index.into()), fields)
    }
}

type Opened<'e, 'a, O> = Result<Items<'e, 'a, O>, Error>;

impl<O: Observer> Items<'_, '_, O> {
    #[inline]
    fn item<T: Serialize + ?Sized>(&mut self, value: &T) -> Done {
        self.left = self.left.wrapping_sub(1);
        value.serialize(&mut *self.encoder)
    }

    #[inline]
    fn only<T: Serialize + ?Sized>(mut self, value: &T) -> Done {
        self.item(value)?;
        self.close()
    }

    #[inline]
    fn close(self) -> Done {
        if self.left != 0 {
            return Err(Error::new("a container has other items than it has announced"));
        }
        self.encoder.depth -= 1;
        self.encoder.note(Token::End);
        Ok(())
    }
}

macro_rules! scalars {
    ($($method:ident($value:ident: $type:ty) => $write:ident($scalar:ident, $written:expr);)*) => {$(
        #[inline]
        fn $method(self, $value: $type) -> Done {
            self.$write(Scalar::$scalar, $written)
        }
    )*};
}

impl<'e, 'a, O: Observer> ser::Serializer for &'e mut Encoder<'a, O> {
    type Ok = ();
    type Error = Error;
    type SerializeSeq = Items<'e, 'a, O>;
    type SerializeTuple = Items<'e, 'a, O>;
    type SerializeTupleStruct = Items<'e, 'a, O>;
    type SerializeTupleVariant = Items<'e, 'a, O>;
    type SerializeMap = Items<'e, 'a, O>;
    type SerializeStruct = Items<'e, 'a, O>;
    type SerializeStructVariant = Items<'e, 'a, O>;

    scalars! {
        serialize_bool(value: bool) => fixed(Bool, &[value.into()]);
        serialize_u8(value: u8) => fixed(U8, &[value]);
        serialize_u16(value: u16) => varint(U16, value.into());
        serialize_u32(value: u32) => varint(U32, value.into());
        serialize_i8(value: i8) => fixed(I8, &value.to_le_bytes());
        serialize_i16(value: i16) => zigzag(I16, value.into());
        serialize_i32(value: i32) => zigzag(I32, value.into());
        serialize_i64(value: i64) => zigzag(I64, value);
        serialize_f32(value: f32) => fixed(F32, &value.to_le_bytes());
        serialize_f64(value: f64) => fixed(F64, &value.to_le_bytes());
        serialize_char(value: char) => counted(Text, value.encode_utf8(&mut [0; 4]).as_bytes());
        serialize_str(value: &str) => counted(Text, value.as_bytes());
        serialize_bytes(value: &[u8]) => counted(Bytes, value);
    }

    #[inline]
    fn serialize_u64(self, value: u64) -> Done {
        if self.id_halves == 0 {
            return self.varint(Scalar::U64, value);
        }
        self.id_halves -= 1;
        self.out.extend(value.to_be_bytes());
        Ok(())
    }

    #[inline]
    fn serialize_none(self) -> Done {
        self.note(Token::None);
        self.out.push(0);
        Ok(())
    }

    #[inline]
    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Done {
        self.open(Token::Some, Some(1), 1)?.only(value)
    }

    fn serialize_unit(self) -> Done {
        self.serialize_unit_struct("()")
    }

    fn serialize_unit_struct(self, name: &'static str) -> Done {
        self.open(Token::Record(name), None, 0)?.close()
    }

    #[inline]
    fn serialize_unit_variant(self, _: &'static str, index: u32, name: &'static str) -> Done {
        self.variant(index, name, 0)?.close()
    }

    #[inline]
    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &'static str, value: &T) -> Done {
        value.serialize(self)
    }

    #[inline]
    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &'static str,
        index: u32,
        name: &'static str,
        value: &T,
    ) -> Done {
        self.variant(index, name, 1)?.only(value)
    }

    #[inline]
    fn serialize_seq(self, length: Option<usize>) -> Opened<'e, 'a, O> {
        self.collection(Token::List, length)
    }

    #[inline]
    fn serialize_tuple(self, length: usize) -> Opened<'e, 'a, O> {
        self.open(Token::Record("a tuple"), None, length)
    }

    #[inline]
    fn serialize_tuple_struct(self, name: &'static str, length: usize) -> Opened<'e, 'a, O> {
        if name == ID_NAME {
            self.id_halves = 2;
            return self.open(Token::Scalar(Scalar::Id), None, 2);
        }
        self.open(Token::Record(name), None, length)
    }

    #[inline]
    fn serialize_tuple_variant(
        self,
        _: &'static str,
        index: u32,
        name: &'static str,
        length: usize,
    ) -> Opened<'e, 'a, O> {
        self.variant(index, name, length)
    }

    #[inline]
    fn serialize_map(self, length: Option<usize>) -> Opened<'e, 'a, O> {
        self.collection(Token::Map, length)
    }

    #[inline]
    fn serialize_struct(self, name: &'static str, length: usize) -> Opened<'e, 'a, O> {
        self.open(Token::Record(name), None, length)
    }

    #[inline]
    fn serialize_struct_variant(
        self,
        _: &'static str,
        index: u32,
        name: &'static str,
        length: usize,
    ) -> Opened<'e, 'a, O> {
        self.variant(index, name, length)
    }

    fn is_human_readable(&self) -> bool {
        false
    }
}

macro_rules! containers {
    ($($trait:ident: $method:ident($($name:ident)?) {$($more:item)*})*) => {$(
        impl<O: Observer> ser::$trait for Items<'_, '_, O> {
            type Ok = ();
            type Error = Error;

            #[inline]
            fn $method<T: Serialize + ?Sized>(&mut self, $($name: &'static str,)? value: &T) -> Done {
                $(self.encoder.note(Token::Field($name));)?
                self.item(value)
            }

            $(fn skip_field(&mut self, $name: &'static str) -> Done {
                Err(skipped($name))
            })?

            $($more)*

            #[inline]
            fn end(self) -> Done {
                self.close()
            }
        }
    )*};
}

containers! {
    SerializeSeq: serialize_element() {}
    SerializeTuple: serialize_element() {}
    SerializeTupleStruct: serialize_field() {}
    SerializeTupleVariant: serialize_field() {}
    SerializeStruct: serialize_field(name) {}
    SerializeStructVariant: serialize_field(name) {}
    SerializeMap: serialize_value() {
        #[inline]
        fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Done {
            key.serialize(&mut *self.encoder)
        }
    }
}

fn skipped(field: &str) -> Error {
    Error::new(format_args!(
        "the field `{field}` has `skip_serializing_if`, and fields travel by position: remove the \
         attribute, as an empty value takes only one byte"
    ))
}

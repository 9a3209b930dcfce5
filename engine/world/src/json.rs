//! A game's stored value as JSON, without the game's types.

mod parse;

use std::fmt;

use serde::{
    Deserialize, Deserializer,
    de::{MapAccess, SeqAccess, Visitor},
};
use serde_json::{Map, Number, Value};

pub(crate) use self::parse::{parse, untyped};
use crate::{Error, Stored};

/// What JSON has no form for becomes text (a map's key, a NaN) or a list of numbers (bytes).
pub fn to_json(stored: &Stored) -> Result<Value, Error> {
    stored.decode().map(|Lenient(value)| value)
}

/// A map within a key is escaped again at each level, which doubles its text.
const MAX_KEY_BYTES: usize = 4_096;

struct Lenient(Value);

impl<'de> Deserialize<'de> for Lenient {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AnyValue).map(Self)
    }
}

struct AnyValue;

macro_rules! plain {
    ($($method:ident: $type:ty),*) => {$(
        fn $method<E>(self, value: $type) -> Result<Value, E> {
            Ok(value.into())
        }
    )*};
}

impl<'de> Visitor<'de> for AnyValue {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a stored value")
    }

    plain!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_str: &str, visit_bytes: &[u8]);

    fn visit_f64<E>(self, value: f64) -> Result<Value, E> {
        Ok(Number::from_f64(value).map_or_else(|| value.to_string().into(), Value::Number))
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        let mut list = Vec::new();
        while let Some(Lenient(item)) = items.next_element()? {
            list.push(item);
        }
        Ok(list.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let mut map = Map::new();
        while let Some((Lenient(key), Lenient(value))) = entries.next_entry()? {
            let text = key.as_str().map_or_else(|| key.to_string(), str::to_owned);
            if !key.is_string() && text.len() > MAX_KEY_BYTES {
                return Err(serde::de::Error::custom("a map's key is too large to show"));
            }
            map.insert(text, value);
        }
        Ok(map.into())
    }
}

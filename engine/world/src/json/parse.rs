//! The way back from [`to_json`](super::to_json).
//!
//! A type's own JSON form differs from that: it can be another for human-readable formats, and it
//! has no keys but texts, no NaN and no 128-bit numbers as bytes. So a type reads the JSON as it
//! would read the stored value.

use serde::de::{
    self, DeserializeSeed, Error as _, IntoDeserializer, Visitor, value::MapAccessDeserializer,
};
use serde_json::Value;

use crate::{Data, Stored, dropped::DroppedFields};

/// The error names the field, from `root` on. A field that `T` does not have is an error.
pub(crate) fn parse<T: Data>(root: &str, value: &Value) -> Result<T, String> {
    // A flattened struct and a tagged enum read their contents before they know their types.
    let read = |parses_keys| T::deserialize(Reader { value, parses_keys });
    let parsed = read(false).or_else(|first| read(true).map_err(|_| first));
    let parsed = parsed.map_err(|Mistake { path, what }| format!("{root}{path}: {what}"))?;
    let mut dropped = DroppedFields::default();
    for parses_keys in [false, true] {
        dropped.scan::<T>(root, &"", &untyped(0, value, parses_keys));
    }
    let unknown = dropped.found().next().map(|it| format!("{}: {NO_SUCH_FIELD}", it.path));
    unknown.map_or(Ok(parsed), Err)
}

/// With `parses_keys`, a key that is JSON for something other than a text stands for that.
pub(crate) fn untyped(version: u32, value: &Value, parses_keys: bool) -> Stored {
    fn tree(value: &Value, parses_keys: bool) -> rmpv::Value {
        match value {
            Value::Null => rmpv::Value::Nil,
            Value::Bool(flag) => (*flag).into(),
            Value::Number(number) => (number.as_u64().map(Into::into))
                .or_else(|| number.as_i64().map(Into::into))
                .unwrap_or_else(|| number.as_f64().unwrap_or_default().into()),
            Value::String(text) => text.as_str().into(),
            Value::Array(items) => items.iter().map(|item| tree(item, parses_keys)).collect(),
            Value::Object(entries) => {
                let entry = |(key, value): (&String, _)| {
                    let key = structured(key).filter(|_| parses_keys).unwrap_or(key[..].into());
                    (tree(&key, parses_keys), tree(value, parses_keys))
                };
                rmpv::Value::Map(entries.iter().map(entry).collect())
            }
        }
    }
    Stored::from_tree(version, &tree(value, parses_keys))
}

const NO_SUCH_FIELD: &str = "the game has no such field";

fn structured(key: &str) -> Option<Value> {
    serde_json::from_str(key).ok().filter(|value: &Value| !value.is_string())
}

#[derive(Debug, thiserror::Error)]
#[error("{what}")]
struct Mistake {
    path: String,
    what: String,
}

impl Mistake {
    fn within(mut self, step: &str) -> Self {
        self.path.insert_str(0, step);
        self
    }
}

impl de::Error for Mistake {
    fn custom<T: std::fmt::Display>(what: T) -> Self {
        Self { path: String::new(), what: what.to_string() }
    }
}

#[derive(Clone, Copy)]
struct Reader<'a> {
    value: &'a Value,
    parses_keys: bool,
}

impl Reader<'_> {
    fn bytes(self) -> Option<Vec<u8>> {
        self.value.as_array()?.iter().map(|byte| byte.as_u64()?.try_into().ok()).collect()
    }
}

/// Methods that read `$special` if the value is one, and otherwise the value as it is.
macro_rules! specials {
    ($($method:ident: |$reader:ident| $special:expr => $visit:ident,)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
            let special = |$reader: Self| $special;
            match special(self) {
                Some(value) => visitor.$visit(value),
                None => self.deserialize_any(visitor),
            }
        }
    )*};
}

impl<'de> de::Deserializer<'de> for Reader<'_> {
    type Error = Mistake;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        let parses_keys = self.parses_keys;
        match self.value {
            Value::Null => visitor.visit_unit(),
            Value::Bool(flag) => visitor.visit_bool(*flag),
            Value::Number(number) => match (number.as_u64(), number.as_i64()) {
                (Some(whole), _) => visitor.visit_u64(whole),
                (_, Some(whole)) => visitor.visit_i64(whole),
                _ => visitor.visit_f64(number.as_f64().unwrap_or_default()),
            },
            Value::String(text) => visitor.visit_str(text),
            Value::Array(items) => {
                let mut reader = Items { items, read: 0, parses_keys };
                let value = visitor.visit_seq(&mut reader)?;
                let excess = || Mistake::custom(format!("it has more than {} items", reader.read));
                if reader.read == items.len() { Ok(value) } else { Err(excess()) }
            }
            Value::Object(map) => visitor.visit_map(Entries::of(map, parses_keys)),
        }
    }

    specials! {
        deserialize_f32: |it| it.value.as_str()?.parse().ok() => visit_f32,
        deserialize_f64: |it| it.value.as_str()?.parse().ok() => visit_f64,
        deserialize_i128: |it| Some(i128::from_be_bytes(it.bytes()?.try_into().ok()?)) => visit_i128,
        deserialize_u128: |it| Some(u128::from_be_bytes(it.bytes()?.try_into().ok()?)) => visit_u128,
        deserialize_bytes: |it| it.bytes() => visit_byte_buf,
        deserialize_byte_buf: |it| it.bytes() => visit_byte_buf,
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        if self.value.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, Mistake> {
        match self.value.as_array().is_some_and(Vec::is_empty) {
            true => visitor.visit_unit(),
            false => self.deserialize_any(visitor),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, Mistake> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Mistake> {
        match self.value {
            Value::String(name) => visitor.visit_enum(name.as_str().into_deserializer()),
            Value::Object(map) if map.len() == 1 => {
                visitor.visit_enum(MapAccessDeserializer::new(Entries::of(map, self.parses_keys)))
            }
            _ => Err(Mistake::custom("expected a variant's name, or an object with one variant")),
        }
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Mistake> {
        Err(Mistake::custom(NO_SUCH_FIELD))
    }

    fn is_human_readable(&self) -> bool {
        false
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 char str string unit seq tuple tuple_struct map struct
        identifier
    }
}

struct Items<'a> {
    items: &'a [Value],
    read: usize,
    parses_keys: bool,
}

impl<'de> de::SeqAccess<'de> for Items<'_> {
    type Error = Mistake;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Mistake> {
        let index = self.read;
        let Some(value) = self.items.get(index) else { return Ok(None) };
        self.read += 1;
        let read = seed.deserialize(Reader { value, parses_keys: self.parses_keys });
        read.map(Some).map_err(|mistake| mistake.within(&format!("[{index}]")))
    }
}

struct Entries<'a> {
    rest: serde_json::map::Iter<'a>,
    entry: Option<(&'a String, &'a Value)>,
    parses_keys: bool,
}

impl<'a> Entries<'a> {
    fn of(map: &'a serde_json::Map<String, Value>, parses_keys: bool) -> Self {
        Self { rest: map.iter(), entry: None, parses_keys }
    }
}

impl<'de> de::MapAccess<'de> for Entries<'_> {
    type Error = Mistake;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Mistake> {
        self.entry = self.rest.next();
        let parses_keys = self.parses_keys;
        self.entry.map(|(text, _)| seed.deserialize(MapKey { text, parses_keys })).transpose()
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Mistake> {
        let (key, value) = self.entry.ok_or_else(|| Mistake::custom("a value has no key"))?;
        let read = seed.deserialize(Reader { value, parses_keys: self.parses_keys });
        read.map_err(|mistake| mistake.within(&format!(".{}", key.escape_debug())))
    }
}

/// A key is a text if its type asks for one, and otherwise the JSON in that text.
#[derive(Clone, Copy)]
struct MapKey<'a> {
    text: &'a str,
    parses_keys: bool,
}

macro_rules! keys {
    ($is_json:expr => $($method:ident($($argument:ident: $type:ty),*))*) => {$(
        fn $method<V: Visitor<'de>>(
            self,
            $($argument: $type,)*
            visitor: V,
        ) -> Result<V::Value, Mistake> {
            let value = structured(self.text).filter(|_| $is_json(self));
            let value = &value.unwrap_or_else(|| self.text.into());
            Reader { value, parses_keys: self.parses_keys }.$method($($argument,)* visitor)
        }
    )*};
}

impl<'de> de::Deserializer<'de> for MapKey<'_> {
    type Error = Mistake;

    keys! { |key: Self| key.parses_keys => deserialize_any() deserialize_identifier() }
    keys! { |_| false =>
        deserialize_char() deserialize_str() deserialize_string() deserialize_ignored_any()
    }
    keys! { |_| true =>
        deserialize_bool() deserialize_i8() deserialize_i16() deserialize_i32() deserialize_i64()
        deserialize_i128() deserialize_u8() deserialize_u16() deserialize_u32() deserialize_u64()
        deserialize_u128() deserialize_f32() deserialize_f64() deserialize_bytes()
        deserialize_byte_buf() deserialize_unit() deserialize_seq() deserialize_map()
        deserialize_unit_struct(name: &'static str) deserialize_tuple(length: usize)
        deserialize_tuple_struct(name: &'static str, length: usize)
        deserialize_struct(name: &'static str, fields: &'static [&'static str])
        deserialize_enum(name: &'static str, variants: &'static [&'static str])
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        if self.text == "null" { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, Mistake> {
        visitor.visit_newtype_struct(self)
    }

    fn is_human_readable(&self) -> bool {
        false
    }
}

#[cfg(test)]
mod tests {
    use std::{collections::BTreeMap, net::IpAddr};

    use bytes::Bytes;
    use serde::{Deserialize, Serialize};
    use serde_json::json;

    use super::*;
    use crate::{EntityId, Key, json::to_json};

    #[derive(Clone, Debug, Serialize, Deserialize)]
    struct Hero {
        aggro: BTreeMap<EntityId, f32>,
        slots: BTreeMap<i8, Option<Item>>,
        counts: BTreeMap<Item, u128>,
        friends: BTreeMap<Key, (f64, char)>,
        seen_from: IpAddr,
        picture: Bytes,
        mark: Mark,
        pet: Pet,
    }

    #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
    enum Item {
        Rope,
        Coins(u32),
        Pair(i128, bool),
        Wand { charges: u8 },
    }

    #[derive(Clone, Debug, Serialize, Deserialize)]
    struct Mark;

    #[derive(Clone, Debug, Serialize, Deserialize)]
    #[serde(tag = "kind")]
    enum Pet {
        Dog { tricks: BTreeMap<u8, String> },
    }

    fn hero(random: &mut fastrand::Rng) -> Hero {
        let items = [
            Item::Rope,
            Item::Coins(random.u32(..)),
            Item::Pair(random.i128(..), random.bool()),
            Item::Wand { charges: random.u8(..) },
        ];
        let floats = [f64::NAN, f64::NEG_INFINITY, -0.0, random.f64()];
        let names = ["7", "true", "[1]", "ada"].map(|name| Key::new(name).unwrap());
        Hero {
            aggro: [(EntityId(random.u64(..), random.u64(..)), random.f32())].into(),
            slots: items.iter().map(|it| (random.i8(..), Some(it.clone()))).collect(),
            counts: items.into_iter().map(|item| (item, random.u128(..))).collect(),
            friends: names.into_iter().zip(floats.map(|it| (it, random.char(..)))).collect(),
            seen_from: IpAddr::from([random.u8(..); 4]),
            picture: vec![random.u8(..); 3].into(),
            mark: Mark,
            pet: Pet::Dog { tricks: [(random.u8(..), "sit".into())].into() },
        }
    }

    #[test]
    fn what_is_printed_reads_back_to_the_same_bytes() {
        for seed in 0..200 {
            let stored = Stored::encode(1, &hero(&mut fastrand::Rng::with_seed(seed))).unwrap();
            let printed = to_json(&stored).unwrap();
            let read: Hero =
                parse("state", &printed).unwrap_or_else(|it| panic!("{it}: {printed}"));
            assert_eq!(Stored::encode(1, &read).unwrap(), stored, "{printed}");
        }
    }

    #[test]
    fn a_mistake_is_named_by_its_field() {
        type Bag = BTreeMap<String, Vec<Item>>;
        for (bag, error) in [
            (json!({ "a": ["Rope", { "Coins": -1 }] }), "state.a[1].Coins: invalid value"),
            (json!({ "a": ["Robe"] }), "state.a[0]: unknown variant `Robe`"),
            (json!({ "a": [{ "Wand": {} }] }), "state.a[0].Wand: missing field `charges`"),
            (json!({ "a": [{ "Wand": { "charges": 1, "x": 1 } }] }), "state.a[0].Wand.x: the game"),
            (json!({ "a": [{ "Pair": [1, true, 3] }] }), "state.a[0].Pair: it has more than 2"),
        ] {
            let found = parse::<Bag>("state", &bag).unwrap_err();
            assert!(found.starts_with(error), "{found}");
        }
        let pet = json!({ "kind": "Dog", "tricks": { "1": "sit" }, "age": 3 });
        assert_eq!(parse::<Pet>("state", &pet).unwrap_err(), format!("state.age: {NO_SUCH_FIELD}"));
    }
}

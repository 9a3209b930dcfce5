//! The deserialiser that makes a sample, and notes what the type asks for.

use std::any::type_name;

use serde::de::{
    self, DeserializeSeed, Visitor,
    value::{SeqDeserializer, U64Deserializer},
};

use super::graph::{Graph, Job, Kind, NodeId};
use crate::{Error, ID_NAME, MAX_DEPTH, schema::Scalar};

pub(crate) struct Probe<'a> {
    graph: &'a mut Graph,
    job: &'a Job,
    path: Vec<usize>,
    /// The Rust types that are being read. After an error, the last is the one that failed.
    types: Vec<&'static str>,
    /// The variants that are being read.
    variants: Vec<NodeId>,
    /// The places at which another value could have been given.
    pub(super) choices: Vec<NodeId>,
    /// Kept here, because a type may replace the error by its own.
    pub(super) stopped: Option<Stop>,
}

pub(super) enum Stop {
    Refused(String),
    /// An enum lists its aliases with its variants, so it can have fewer than it seemed to.
    NoSuchVariant {
        is_on_route: bool,
    },
}

pub(super) const CHOICES: usize = 6;
const NUMBERS: [u8; CHOICES] = [0, 1, 2, 10, 50, 100];
const TEXTS: [&str; CHOICES] = ["", "a", "1", "abc", "abcdefgh", "abcdefghijklmnop"];
const LENGTHS: [usize; CHOICES] = [0, 1, 2, 4, 16, 32];

const SHAPELESS: &str = "has no fixed shape, as with serde's `tag`, `untagged` or `flatten`: \
    remove the attribute, or send the value as text";

impl<'a> Probe<'a> {
    pub(super) fn new(graph: &'a mut Graph, job: &'a Job) -> Self {
        let (path, types, variants, choices) = Default::default();
        Self { graph, job, path, types, variants, choices, stopped: None }
    }

    pub(super) fn read<'de, S: DeserializeSeed<'de>>(
        &mut self,
        node: NodeId,
        seed: S,
    ) -> Result<S::Value, Error> {
        if self.path.len() >= MAX_DEPTH {
            return Err(
                self.refuse("nests too deep: if it is a recursive newtype, give its field a name")
            );
        }
        self.types.push(type_name::<S::Value>());
        self.graph[node].rust_name = type_name::<S::Value>();
        let value = seed.deserialize(At { probe: self, node })?;
        self.types.pop();
        Ok(value)
    }

    fn stop(&mut self, stop: Stop) -> Error {
        self.stopped.get_or_insert(stop);
        Error::new("the trace has stopped")
    }

    /// The type that is being read, and the nearest around it that is the game's own.
    pub(super) fn place(&self) -> String {
        let mut types = self.types.iter().rev();
        let inner = types.next().copied().unwrap_or_default();
        let is_own = |name: &&&str| {
            **name != inner && !["core::", "alloc::", "std::"].iter().any(|it| name.starts_with(it))
        };
        match types.find(is_own) {
            Some(outer) => format!("`{inner}`, in `{outer}`,"),
            None => format!("`{inner}`"),
        }
    }

    fn refuse(&mut self, cause: &str) -> Error {
        self.stop(Stop::Refused(format!("{} {cause}", self.place())))
    }

    /// Returns whether that is news.
    fn settle(&mut self, node: NodeId, kind: Kind) -> Result<bool, Error> {
        match self.graph[node].kind.replace(kind) {
            Some(known) if known != kind => Err(self.refuse(SHAPELESS)),
            known => Ok(known.is_none()),
        }
    }

    fn enqueue(&mut self, step: Option<usize>, omitted: Option<usize>) {
        let route = self.path.iter().copied().chain(step).collect();
        self.graph.jobs.push_back(Job { route, omitted });
    }

    fn choose(&mut self, node: NodeId) -> usize {
        self.choices.push(node);
        self.graph[node].choice
    }

    /// How many items an option, a list or a map gets.
    fn length(&mut self, node: NodeId, kind: Kind) -> Result<usize, Error> {
        if self.settle(node, kind)? {
            self.enqueue(Some(0), None);
        }
        let least = usize::from(self.job.after(&self.path).is_some());
        Ok(LENGTHS[self.choose(node)].max(least))
    }

    /// Puts a struct, a tuple or an enum at `node`. Returns its definition, and whether that is new.
    fn define<'de, V: Visitor<'de>>(
        &mut self,
        node: NodeId,
        name: Option<&'static str>,
        kind: Kind,
    ) -> Result<(NodeId, bool), Error> {
        let key = [type_name::<V>(), type_name::<V::Value>(), name.unwrap_or_default()];
        let known = self.graph.definitions.get(&key).copied();
        let definition = known.unwrap_or_else(|| self.graph.add());
        self.graph.definitions.insert(key, definition);
        (self.graph[definition].name, self.graph[definition].rust_name) = (name, key[1]);
        self.settle(node, Kind::Named(definition))?;
        Ok((definition, self.settle(definition, kind)?))
    }

    fn within<T>(&mut self, step: usize, read: impl FnOnce(&mut Self) -> T) -> T {
        self.path.push(step);
        let result = read(self);
        self.path.pop();
        result
    }

    fn items(&mut self, parent: NodeId, length: usize) -> Items<'_, 'a> {
        Items { probe: self, parent, next: 0, length }
    }

    fn fields<'de, V: Visitor<'de>>(
        &mut self,
        record: NodeId,
        names: &[&str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        if let Some(omitted) = self.job.omitted_at(&self.path) {
            let length = self.graph[record].children.len();
            return visitor.visit_map(AllBut { items: self.items(record, length), omitted });
        }
        let value = visitor.visit_seq(self.items(record, names.len()))?;
        if !std::mem::replace(&mut self.graph[record].is_complete, true) {
            for field in 0..self.graph[record].children.len() {
                self.enqueue(None, Some(field));
            }
        }
        Ok(value)
    }

    /// Off the route, and with no finite variant known, it takes the one that it is least deep in.
    fn variant_of(&mut self, definition: NodeId) -> Option<usize> {
        let node = &self.graph[definition];
        let depth = |index: &usize| {
            self.variants.iter().filter(|open| **open == node.children[*index]).count()
        };
        let chosen = self.job.after(&self.path).or(node.least_variant);
        chosen.or_else(|| (0..node.children.len()).min_by_key(depth))
    }
}

/// The deserialiser of one place.
struct At<'p, 'a> {
    probe: &'p mut Probe<'a>,
    node: NodeId,
}

macro_rules! scalars {
    ($($method:ident: $scalar:ident => $visit:ident(|$choice:ident| $value:expr);)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            self.probe.settle(self.node, Kind::Scalar(Scalar::$scalar))?;
            let $choice = self.probe.choose(self.node);
            visitor.$visit($value)
        }
    )*};
}

impl<'de> de::Deserializer<'de> for At<'_, '_> {
    type Error = Error;

    scalars! {
        deserialize_bool: Bool => visit_bool(|it| it > 0);
        deserialize_u8: U8 => visit_u8(|it| NUMBERS[it]);
        deserialize_u16: U16 => visit_u16(|it| NUMBERS[it].into());
        deserialize_u32: U32 => visit_u32(|it| NUMBERS[it].into());
        deserialize_u64: U64 => visit_u64(|it| NUMBERS[it].into());
        deserialize_i8: I8 => visit_i8(|it| NUMBERS[it] as i8);
        deserialize_i16: I16 => visit_i16(|it| NUMBERS[it].into());
        deserialize_i32: I32 => visit_i32(|it| NUMBERS[it].into());
        deserialize_i64: I64 => visit_i64(|it| NUMBERS[it].into());
        deserialize_f32: F32 => visit_f32(|it| NUMBERS[it].into());
        deserialize_f64: F64 => visit_f64(|it| NUMBERS[it].into());
        deserialize_char: Text => visit_char(|it| TEXTS[it].chars().next().unwrap_or(' '));
        deserialize_str: Text => visit_str(|it| TEXTS[it]);
        deserialize_string: Text => visit_str(|it| TEXTS[it]);
        deserialize_bytes: Bytes => visit_bytes(|it| &vec![0; LENGTHS[it]]);
        deserialize_byte_buf: Bytes => visit_bytes(|it| &vec![0; LENGTHS[it]]);
    }

    serde::forward_to_deserialize_any!(ignored_any);

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Error> {
        Err(self.probe.refuse(SHAPELESS))
    }

    /// Only a flattened struct asks for one here, and serde's type for it is of no help.
    fn deserialize_identifier<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.probe.types.pop();
        self.deserialize_any(visitor)
    }

    fn deserialize_u128<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Error> {
        Err(self.probe.refuse("has 128 bits, which not every client can hold: use two `u64`"))
    }

    fn deserialize_i128<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_u128(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let Self { probe, node } = self;
        if probe.length(node, Kind::Option)? == 0 {
            return visitor.visit_none();
        }
        let node = probe.graph.child(node, 0);
        probe.within(0, |probe| probe.read(node, Present(visitor)))
    }

    fn deserialize_unit<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_unit_struct("Unit", visitor)
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.probe.define::<V>(self.node, Some(name), Kind::Record)?;
        visitor.visit_unit()
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let length = self.probe.length(self.node, Kind::List)?;
        visitor.visit_seq(self.probe.items(self.node, length))
    }

    fn deserialize_tuple<V: Visitor<'de>>(
        self,
        length: usize,
        visitor: V,
    ) -> Result<V::Value, Error> {
        let Self { probe, mut node } = self;
        if type_name::<V::Value>().starts_with('[') && length > 0 {
            probe.settle(node, Kind::Array(length))?;
        } else {
            (node, _) = probe.define::<V>(node, None, Kind::Record)?;
        }
        visitor.visit_seq(probe.items(node, length))
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        length: usize,
        visitor: V,
    ) -> Result<V::Value, Error> {
        if name == ID_NAME {
            self.probe.settle(self.node, Kind::Scalar(Scalar::Id))?;
            return visitor.visit_seq(SeqDeserializer::new([0_u64; 2].into_iter()));
        }
        let (record, _) = self.probe.define::<V>(self.node, Some(name), Kind::Record)?;
        visitor.visit_seq(self.probe.items(record, length))
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let length = self.probe.length(self.node, Kind::Map)?;
        visitor.visit_map(self.probe.items(self.node, length))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        let (record, _) = self.probe.define::<V>(self.node, Some(name), Kind::Record)?;
        self.probe.fields(record, fields, visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        let probe = self.probe;
        let (definition, is_new) = probe.define::<V>(self.node, Some(name), Kind::Enum)?;
        for index in (0..variants.len()).filter(|_| is_new) {
            probe.graph.child(definition, index);
            probe.enqueue(Some(index), None);
        }
        let index = probe.variant_of(definition).ok_or_else(|| probe.refuse("has no variant"))?;
        let value = visitor.visit_enum(Variant { probe, definition, index })?;
        probe.graph[definition].least_variant.get_or_insert(index);
        Ok(value)
    }

    fn is_human_readable(&self) -> bool {
        false
    }
}

/// Hands a deserialiser to the visitor of an option.
struct Present<V>(V);

impl<'de, V: Visitor<'de>> DeserializeSeed<'de> for Present<V> {
    type Value = V::Value;

    fn deserialize<D: de::Deserializer<'de>>(self, inner: D) -> Result<V::Value, D::Error> {
        self.0.visit_some(inner)
    }
}

struct Items<'p, 'a> {
    probe: &'p mut Probe<'a>,
    parent: NodeId,
    next: usize,
    length: usize,
}

impl Items<'_, '_> {
    fn read<'de, S: DeserializeSeed<'de>>(
        &mut self,
        step: usize,
        seed: S,
    ) -> Result<S::Value, Error> {
        let node = self.probe.graph.child(self.parent, step);
        self.probe.within(step, |probe| probe.read(node, seed))
    }
}

impl<'de> de::SeqAccess<'de> for Items<'_, '_> {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        if self.next == self.length {
            return Ok(None);
        }
        let is_record = self.probe.graph[self.parent].kind == Some(Kind::Record);
        let step = if is_record { self.next } else { 0 };
        self.next += 1;
        self.read(step, seed).map(Some)
    }
}

impl<'de> de::MapAccess<'de> for Items<'_, '_> {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        de::SeqAccess::next_element_seed(self, seed)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Error> {
        self.read(1, seed)
    }
}

/// The fields of a record but one, by their indexes.
struct AllBut<'p, 'a> {
    items: Items<'p, 'a>,
    omitted: usize,
}

impl<'de> de::MapAccess<'de> for AllBut<'_, '_> {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        let Items { next, length, .. } = &mut self.items;
        *next += usize::from(*next == self.omitted);
        (next < length).then(|| seed.deserialize(U64Deserializer::new(*next as u64))).transpose()
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Error> {
        self.items.next += 1;
        self.items.read(self.items.next - 1, seed)
    }
}

struct Variant<'p, 'a> {
    probe: &'p mut Probe<'a>,
    definition: NodeId,
    index: usize,
}

impl<'a> Variant<'_, 'a> {
    fn read<T>(
        self,
        read: impl FnOnce(&mut Probe<'a>, NodeId) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let Self { probe, definition, index } = self;
        let record = probe.graph[definition].children[index];
        probe.graph[record].kind = Some(Kind::Record);
        probe.graph[record].rust_name = probe.graph[definition].rust_name;
        probe.variants.push(record);
        let result = probe.within(index, |probe| read(probe, record));
        probe.variants.pop();
        result
    }
}

impl<'de> de::EnumAccess<'de> for Variant<'_, '_> {
    type Error = Error;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Self), Error> {
        let is_listed = self.index < self.probe.graph[self.definition].children.len();
        match seed.deserialize(U64Deserializer::<Error>::new(self.index as u64)) {
            Ok(variant) if is_listed => Ok((variant, self)),
            _ => {
                self.probe.graph[self.definition].children.truncate(self.index);
                let is_on_route = self.probe.job.after(&self.probe.path).is_some();
                Err(self.probe.stop(Stop::NoSuchVariant { is_on_route }))
            }
        }
    }
}

impl<'de> de::VariantAccess<'de> for Variant<'_, '_> {
    type Error = Error;

    fn unit_variant(self) -> Result<(), Error> {
        self.read(|_, _| Ok(()))
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Error> {
        self.read(|probe, record| probe.items(record, 1).read(0, seed))
    }

    fn tuple_variant<V: Visitor<'de>>(self, length: usize, visitor: V) -> Result<V::Value, Error> {
        self.read(|probe, record| visitor.visit_seq(probe.items(record, length)))
    }

    fn struct_variant<V: Visitor<'de>>(
        self,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.read(|probe, record| probe.fields(record, fields, visitor))
    }
}

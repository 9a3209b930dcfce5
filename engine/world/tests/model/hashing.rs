//! The hash against the stored bytes.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use gamegrid_world::{Stored, digest};
use serde::{
    Serialize, Serializer,
    ser::{SerializeStruct, SerializeStructVariant, SerializeTupleVariant},
};
use serde_json::json;

#[test]
fn values_that_are_stored_differently_hash_differently() {
    let mut random = fastrand::Rng::with_seed(13);
    let mut seen = HashMap::new();
    for _ in 0..100_000 {
        let value = Any::draw(&mut random, 3);
        let stored = Stored::encode(1, &value).unwrap();
        let first = seen.entry(digest::of(&value)).or_insert_with(|| stored.clone());
        assert_eq!(*first, stored, "{value:?} has the hash of another value");
    }
    assert!(seen.len() > 20_000, "only {} values were compared", seen.len());
}

#[test]
fn json_of_each_type_has_its_own_hash() {
    let values = json!([null, false, 0, 0.0, "", [], {}, [[]], [{}], [null], [0, [0]], [[0, 0]]]);
    let hashes: BTreeMap<_, _> =
        values.as_array().unwrap().iter().map(|value| (digest::of(value), value)).collect();
    assert_eq!(hashes.len(), 12, "only these differ: {:?}", hashes.values());
}

#[test]
fn a_container_does_not_cancel_out_against_the_one_around_it() {
    let values = json!([[1, [2]], [2, [1]], [1, [1]], [2, [2]], [[1], 2], [[1, 2]], [[1], [2]]]);
    let hashes: BTreeSet<_> = values.as_array().unwrap().iter().map(digest::of).collect();
    assert_eq!(hashes.len(), 7);
}

#[test]
fn untagged_variants_of_one_shape_hash_differently() {
    #[derive(Serialize)]
    #[serde(untagged)]
    enum Deed {
        Heal { health_points: u32 },
        Harm { health_pointz: u32 },
    }
    let (heal, harm) = (Deed::Heal { health_points: 5 }, Deed::Harm { health_pointz: 5 });
    assert_ne!(digest::of(&heal), digest::of(&harm));
}

#[test]
fn a_number_hashes_as_it_is_stored_whatever_its_width() {
    assert_eq!(digest::of(&5u8), digest::of(&5i64));
    assert_eq!(digest::of(&-5i8), digest::of(&-5i64));
    assert_ne!(digest::of(&-1i64), digest::of(&u64::MAX));
}

/// Any value of serde's data model, from so few atoms that many differ in one detail.
#[derive(Debug, Serialize)]
#[serde(untagged)]
enum Any {
    Unit(()),
    Marker(Marker),
    Bool(bool),
    Signed(i64),
    Unsigned(u64),
    Wide(u128),
    F32(f32),
    F64(f64),
    Char(char),
    Text(&'static str),
    Bytes(bytes::Bytes),
    Optional(Option<Box<Any>>),
    List(Vec<Any>),
    Compound(Compound),
}

#[derive(Debug, Serialize)]
struct Marker;

#[derive(Debug)]
enum Compound {
    Map(Vec<(Any, Any)>),
    /// A field without a value is skipped.
    Struct(Fields),
    UnitVariant(&'static str),
    NewtypeVariant(&'static str, Box<Any>),
    TupleVariant(&'static str, Vec<Any>),
    StructVariant(&'static str, Fields),
}

type Fields = Vec<(&'static str, Option<Any>)>;

const NAMES: [&str; 5] = ["", "a", "b", "a_long_name_1", "a_long_name_2"];

impl Any {
    fn draw(random: &mut fastrand::Rng, depth: u32) -> Self {
        let (bit, name, length) = (random.u8(..2), NAMES[random.usize(..5)], random.usize(..3));
        let kind =
            if depth > 0 && random.u8(..4) > 0 { random.u8(13..20) } else { random.u8(..13) };
        let inner = |random: &mut fastrand::Rng| Self::draw(random, depth - 1);
        let list = |random: &mut fastrand::Rng| (0..length).map(|_| inner(random)).collect();
        let fields = |random: &mut fastrand::Rng| {
            let field = |_| (NAMES[random.usize(..5)], (random.u8(..4) > 0).then(|| inner(random)));
            (0..length).map(field).collect()
        };
        match kind {
            0 => Self::Unit(()),
            1 => Self::Marker(Marker),
            2 => Self::Bool(bit == 1),
            3 => Self::Signed(-i64::from(bit)),
            4 => Self::Unsigned([0, 1, u64::MAX][length]),
            5 => Self::Wide(bit.into()),
            6 => Self::F32(f32::from_bits(bit.into())),
            7 => Self::F64(f64::from_bits(bit.into())),
            8 => Self::Char(bit.into()),
            9 => Self::Text(name),
            10 => Self::Bytes(name.into()),
            11 => Self::Optional(None),
            12 => Self::Compound(Compound::UnitVariant(name)),
            13 => Self::Optional(Some(inner(random).into())),
            14 => Self::List(list(random)),
            15 => {
                let entries = (0..length).map(|_| (inner(random), inner(random)));
                Self::Compound(Compound::Map(entries.collect()))
            }
            16 => Self::Compound(Compound::Struct(fields(random))),
            17 => Self::Compound(Compound::NewtypeVariant(name, inner(random).into())),
            18 => Self::Compound(Compound::TupleVariant(name, list(random))),
            _ => Self::Compound(Compound::StructVariant(name, fields(random))),
        }
    }
}

impl Serialize for Compound {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let present = |fields: &Fields| fields.iter().filter(|(_, value)| value.is_some()).count();
        macro_rules! write_fields {
            ($out:expr, $fields:expr) => {{
                let mut out = $out?;
                for (name, value) in $fields {
                    match value {
                        Some(value) => out.serialize_field(name, value)?,
                        None => out.skip_field(name)?,
                    }
                }
                out.end()
            }};
        }
        match self {
            Self::Map(entries) => out.collect_map(entries.iter().map(|(key, value)| (key, value))),
            Self::Struct(fields) => {
                write_fields!(out.serialize_struct("", present(fields)), fields)
            }
            Self::UnitVariant(name) => out.serialize_unit_variant("", 0, name),
            Self::NewtypeVariant(name, value) => out.serialize_newtype_variant("", 0, name, value),
            Self::TupleVariant(name, values) => {
                let mut out = out.serialize_tuple_variant("", 0, name, values.len())?;
                values.iter().try_for_each(|value| out.serialize_field(value))?;
                out.end()
            }
            Self::StructVariant(name, fields) => {
                write_fields!(out.serialize_struct_variant("", 0, name, present(fields)), fields)
            }
        }
    }
}

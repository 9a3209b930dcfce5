//! Which types can travel, and what is said of those that cannot.

use std::{
    collections::{BTreeMap, HashSet, VecDeque},
    num::NonZeroU32,
    ops::Range,
    time::Duration,
};

use gamegrid_schema::{Declarations, InputType, PartType, Schema, TopicType, generate::typescript};
use gamegrid_world::{CallId, EntityId, Key};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

/// Gives each of the items both of serde's traits.
#[macro_export]
macro_rules! serde {
    ($($item:item)*) => {$(
        #[derive(Debug, PartialEq, serde::Serialize, serde::Deserialize)]
        $item
    )*};
}

fn trace<T: Serialize + DeserializeOwned + 'static>() -> Result<String, String> {
    let schema = Schema::trace(const { &[&PartType::<T>::new(0, "it")] });
    schema.map(|schema| typescript(&schema)).map_err(|error| error.to_string())
}

#[track_caller]
fn assert_has(text: &str, pieces: &[&str]) {
    for piece in pieces {
        assert!(text.contains(piece), "{piece:?} is not in:\n{text}");
    }
}

#[test]
fn renames_count_and_aliases_and_skipped_fields_do_not() {
    serde! {
        #[serde(rename = "Hero", deny_unknown_fields)]
        struct Player {
            #[serde(rename = "hp", alias = "energy", alias = "life")]
            health: u8,
            #[serde(skip)]
            cache: u64,
            #[serde(default)]
            class: Class,
        }

        #[derive(Default)]
        #[serde(rename_all = "snake_case")]
        enum Class {
            #[default]
            #[serde(alias = "a", alias = "b")]
            DarkKnight,
            Mage,
            #[serde(skip)]
            Unused,
        }
    }
    let interface = "interface Hero {\n  readonly hp: number;\n  readonly class: Class;\n}";
    let class = "type Class =\n  | \"dark_knight\"\n  | \"mage\";";
    assert_has(&trace::<Player>().unwrap(), &[interface, class]);
    let (input, hero) =
        (InputType::new(5, "it"), Player { health: 9, cache: 0, class: Class::Mage });
    assert_eq!(input.encode(&hero), [5, 9, 1]);
    assert_eq!(input.decode(&[5, 9, 1]), Some(hero));
    assert_ne!(Class::Unused, Class::default());
}

#[test]
fn wrappers_are_what_they_wrap_and_checked_types_are_traced() {
    serde! {
        struct Gold(u64);

        #[serde(transparent)]
        struct Name {
            text: Box<str>,
        }

        struct All {
            gold: Gold,
            name: Name,
            count: NonZeroU32,
            guilds: BTreeMap<Key, CallId>,
            queue: VecDeque<Range<i16>>,
            marks: HashSet<char>,
            wait: Duration,
            span: Span,
            nothing: [u8; 0],
        }

        #[serde(try_from = "(u8, u8)", into = "(u8, u8)")]
        #[derive(Clone)]
        struct Span(u8, u8);
    }
    impl TryFrom<(u8, u8)> for Span {
        type Error = &'static str;

        fn try_from((high, low): (u8, u8)) -> Result<Self, Self::Error> {
            (high > low).then_some(Self(high, low)).ok_or("it is empty")
        }
    }
    impl From<Span> for (u8, u8) {
        fn from(Span(high, low): Span) -> Self {
            (high, low)
        }
    }
    let fields = [
        "gold: bigint",
        "name: string",
        "count: number",
        "guilds: codec.map(codec.text, codec.id)",
        "queue: readonly Range[]",
        "marks: readonly string[]",
        "secs: bigint",
        "type TupleU8U8 = readonly [number, number]",
    ];
    assert_has(&trace::<All>().unwrap(), &fields);
}

#[test]
fn an_id_travels_as_the_bytes_that_clients_know() {
    let bytes = std::array::from_fn(|index| 0xf0 + index as u8);
    let (input, value) = (InputType::new(0, "it"), (EntityId::from_bytes(bytes), 1_u64));
    assert_eq!(input.encode(&value), [&[0], &bytes[..], &[1]].concat());
    assert_eq!(input.decode(&input.encode(&value)), Some(value));
}

#[test]
fn types_that_refer_to_each_other_are_traced_to_their_last_variant() {
    serde! {
        enum Spell {
            Both(Box<Spell>, Box<Spell>),
            When(Box<Condition>),
        }

        enum Condition {
            After(Spell),
            Any(Vec<Option<Rune>>),
        }

        enum Rune {
            Fire,
            Frost { next: Option<Box<Rune>>, depth: i8 },
        }
    }
    assert_has(&trace::<Spell>().unwrap(), &["next: Rune | null; readonly depth: number"]);
}

#[test]
fn a_type_that_cannot_travel_is_refused_by_name() {
    serde! {
        struct Outer<T> {
            list: Vec<Option<T>>,
        }

        #[serde(tag = "kind")]
        enum Tagged {
            One { x: u8 },
        }

        #[serde(tag = "kind", content = "value")]
        enum Adjacent {
            One(u8),
            Other(String),
        }

        #[serde(untagged)]
        enum Untagged {
            One(u8),
        }

        struct Flat {
            #[serde(flatten)]
            rest: BTreeMap<String, u8>,
        }

        struct Sparse {
            #[serde(skip_serializing_if = "Option::is_none")]
            title: Option<u8>,
        }

        struct SparseAtDefault {
            #[serde(default = "full", skip_serializing_if = "is_full")]
            health: u8,
        }

        struct Secret {
            #[serde(skip_serializing)]
            pin: u8,
        }

        struct Derived {
            #[serde(skip_deserializing)]
            sum: u8,
        }

        enum Gap {
            One,
            #[serde(skip)]
            #[expect(dead_code)]
            Two,
            Three,
        }

        struct Endless(Vec<Endless>);

        enum Never {}
    }
    fn full() -> u8 {
        100
    }
    fn is_full(health: &u8) -> bool {
        *health == full()
    }
    for (result, pieces) in [
        (trace::<Outer<Tagged>>(), ["::Tagged>`, in `schema::tracing::", "`tag`"]),
        (trace::<Outer<Adjacent>>(), ["::Adjacent", "`tag`"]),
        (trace::<Untagged>(), ["::Untagged`", "`untagged`"]),
        (trace::<Outer<Flat>>(), ["::Flat>`", "`flatten`"]),
        (trace::<serde_json::Value>(), ["serde_json::value::Value`", "no fixed shape"]),
        (trace::<Outer<Sparse>>(), ["`Sparse`, the field `title`", "`skip_serializing_if`"]),
        (trace::<SparseAtDefault>(), ["the field `health`", "`skip_serializing_if`"]),
        (trace::<Outer<Secret>>(), ["::Secret`", "`skip_serializing`"]),
        (trace::<Outer<Derived>>(), ["::Derived`", "`skip_deserializing`"]),
        (trace::<Outer<Gap>>(), ["::Gap`", "`skip` last"]),
        (trace::<Endless>(), ["::Endless`", "recursive newtype"]),
        (trace::<Outer<Never>>(), ["::Never", "has no variant"]),
        (trace::<Outer<u128>>(), ["u128", "128 bits"]),
        (trace::<Vec<()>>(), ["Vec<()>", "hold nothing"]),
        (trace::<Picky>(), ["::Picky`", "refuses every sample, one with \"it is no word\""]),
    ] {
        let error = result.unwrap_err();
        assert_has(&error, &["the part `it` cannot be typed: "]);
        assert_has(&error, &pieces);
    }
}

#[derive(Serialize)]
struct Picky(String);

impl<'de> Deserialize<'de> for Picky {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let word = Some(String::deserialize(deserializer)?).filter(|word| word == "xyzzy");
        word.map(Self).ok_or_else(|| serde::de::Error::custom("it is no word"))
    }
}

#[test]
fn two_declarations_cannot_share_a_number_or_a_name() {
    const LIFE: PartType<u8> = PartType::new(1, "life");
    let cases: [(Declarations, &str); 3] = [
        (const { &[&LIFE, &PartType::<u8>::new(1, "mana")] }, "number 1: `life` and `mana`"),
        (const { &[&LIFE, &PartType::<u8>::new(2, "life")] }, "two parts with the name `life`"),
        (const { &[&TopicType::<u8>::new("a/b")] }, "holds a `/`"),
    ];
    for (declarations, cause) in cases {
        assert_has(&Schema::trace(declarations).unwrap_err().to_string(), &[cause]);
    }
    assert!(Schema::trace(const { &[&LIFE, &InputType::<u8>::new(1, "life")] }).is_ok());
}

//! Every shape that can travel, in two releases. The fields that the later one adds start with
//! `added`.

macro_rules! release {
    ($module:ident, $is_later:tt) => {
        pub mod $module {
            use std::collections::{BTreeMap, BTreeSet};

            use gamegrid_schema::{Declarations, EmitType, InputType, PartType, TopicType};
            use gamegrid_world::{EntityId, Key, Pos, Shared};
            use serde::{Deserialize, Serialize};

            pub const ZOO: PartType<Zoo> = PartType::new(3, "zoo");
            pub const ECHO: InputType<Zoo> = InputType::new(7, "echo");
            pub const ACT: EmitType<Act> = EmitType::new(2, "act");
            pub const NEWS: TopicType<Vec<Slot>> = TopicType::new("news");
            pub const SCHEMA: Declarations = &[
                #[cfg($is_later)]
                &PartType::<u8>::new(9, "added"),
                &ZOO,
                &ECHO,
                &ACT,
                &NEWS,
                &PartType::<super::awkward::Names>::new(4, "class"),
                &InputType::<()>::new(0, "codecs"),
            ];

            #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
            pub struct Zoo {
                #[cfg($is_later)]
                pub added_first: Option<Tree>,
                pub flag: bool,
                pub small: (u8, i8, u16, i16),
                pub large: (u32, i32, u64, i64),
                pub floats: (f32, f64),
                pub text: String,
                pub letter: char,
                pub blob: bytes::Bytes,
                #[cfg($is_later)]
                pub added_middle: BTreeMap<String, (EntityId, [f32; 2], i64)>,
                pub id: EntityId,
                pub pos: Pos,
                pub key: Key,
                pub mood: Mood,
                pub act: Act,
                pub bag: Shared<Vec<Option<Slot>>>,
                pub gear: [Slot; 2],
                pub grid: Vec<Vec<u8>>,
                pub maybe: Option<Option<u16>>,
                pub target: Option<EntityId>,
                pub quests: BTreeMap<String, Act>,
                pub friends: BTreeMap<EntityId, Option<Mood>>,
                pub moods: BTreeMap<Mood, Vec<String>>,
                pub ranks: BTreeMap<i64, bool>,
                pub tiles: BTreeMap<(i8, i8), Slot>,
                pub seen: BTreeSet<u32>,
                pub tree: Tree,
                pub pairs: (Pair<u8>, Pair<String>),
            }

            #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
            pub struct Slot {
                pub name: String,
                #[cfg($is_later)]
                pub added_wear: u32,
                pub count: u16,
            }

            #[derive(
                Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize,
            )]
            pub enum Mood {
                Calm,
                Angry,
                Asleep,
            }

            #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
            pub enum Act {
                Wait,
                Walk {
                    x: i32,
                    #[cfg($is_later)]
                    added_gait: Mood,
                    y: i32,
                },
                Hold(Slot),
                Throw(u8, String),
            }

            #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
            pub enum Tree {
                Fork(Box<Tree>, Box<Tree>),
                Bush { twigs: Vec<Tree> },
                Leaf(u8),
            }

            #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
            pub struct Pair<T> {
                pub left: T,
                pub right: Option<T>,
            }
        }
    };
}

release!(earlier, false);
release!(later, true);

/// Names that are keywords, or that clash, in some language.
pub mod awkward {
    use serde::{Deserialize, Serialize};

    #[derive(Serialize, Deserialize)]
    pub struct Names {
        pub names: u8,
        pub class: Codec,
        pub to_string: Record,
        pub codec: Uint8Array,
        pub codec_changed: Option<()>,
        #[serde(rename = "max_hp")]
        pub one: Shape,
        #[serde(rename = "maxHp")]
        pub other: ShapeCircle,
        #[serde(rename = "2 \"fast\"")]
        pub fast: inner::Shape,
        #[serde(rename = "__proto__")]
        pub größe: Result<u8, String>,
    }

    #[derive(Serialize, Deserialize)]
    pub struct Codec;

    #[derive(Serialize, Deserialize)]
    pub struct Record {}

    #[derive(Serialize, Deserialize)]
    pub struct Uint8Array(bytes::Bytes, u8);

    #[derive(Serialize, Deserialize)]
    pub enum Shape {
        Circle {
            r#type: u8,
        },
        #[serde(rename = "größe\\\n")]
        Odd,
    }

    #[derive(Serialize, Deserialize)]
    pub enum ShapeCircle {
        #[serde(rename = "new")]
        One,
        #[serde(rename = "NEW")]
        Other,
    }

    pub mod inner {
        #[derive(serde::Serialize, serde::Deserialize)]
        pub struct Shape {
            pub shape: Option<super::ShapeCircle>,
        }
    }
}

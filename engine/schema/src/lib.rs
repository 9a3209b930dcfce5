//! Typed parts, inputs, emits and topics.
//!
//! A game *declares* them as constants. [`Schema::trace`] finds the shapes of their types through
//! serde, and [`generate`] writes client code for those. Values travel by position, with no names,
//! tags or outer lengths, so a change to one field changes only that field's bytes.
//!
//! A client sends its schema when it logs in. If the game has added fields since, a
//! [`Translation`] takes them out of what the client reads, and fills them into what it sends.
//! `docs/protocol.md` has the encoding and the translation's format.

mod declare;
mod decode;
mod encode;
pub mod generate;
mod inputs;
mod schema;
mod trace;
mod translate;

use std::fmt;

pub use declare::{
    Declaration, Declarations, EmitType, InputType, PartType, RawInputs, TopicType, to_json,
};
pub use encode::encode_into;
pub use inputs::InputFilter;
pub use schema::{Channel, Schema};
pub use translate::{Agreement, InputTranslation, RetypedTopics, Translation};

/// The serde name of the engine's `EntityId`, which travels as the 16 bytes that clients know.
pub const ID_NAME: &str = "gamegrid::EntityId";
/// How deep a value may nest. Each option, list, map, tuple, struct and variant is a level.
pub const MAX_DEPTH: usize = 100;

/// Why a type cannot be traced, a value cannot be written or read, or two schemas do not agree.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Error(Box<str>);

impl Error {
    #[cold]
    pub(crate) fn new(message: impl fmt::Display) -> Self {
        Self(message.to_string().into())
    }

    pub(crate) fn too_deep() -> Self {
        Self::new(format_args!("it nests deeper than {MAX_DEPTH} levels"))
    }
}

impl serde::ser::Error for Error {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self::new(message)
    }
}

impl serde::de::Error for Error {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self::new(message)
    }
}

use bytes::Bytes;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::Error;

/// A game's value as it is stored: MessagePack with named fields, and the game's version.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stored {
    version: u32,
    bytes: Bytes,
}

impl Stored {
    /// Stores `value` as the given version of the game.
    pub fn encode<T: Serialize>(version: u32, value: &T) -> Result<Self, Error> {
        let bytes = rmp_serde::to_vec_named(value).map_err(Error::new)?.into();
        Ok(Self { version, bytes })
    }

    /// The version of the game that wrote the value.
    pub fn version(&self) -> u32 {
        self.version
    }

    #[doc(hidden)]
    pub fn from_bytes(version: u32, bytes: Bytes) -> Self {
        Self { version, bytes }
    }

    #[doc(hidden)]
    pub fn bytes(&self) -> &Bytes {
        &self.bytes
    }

    /// Reads the value as a `T`.
    pub fn decode<T: DeserializeOwned>(&self) -> Result<T, Error> {
        let mut reader = rmp_serde::Deserializer::from_read_ref(&self.bytes);
        reader.set_max_depth(MAX_DEPTH);
        T::deserialize(&mut reader).map_err(Error::new)
    }

    /// The value without its type.
    pub(crate) fn tree(&self) -> Option<rmpv::Value> {
        rmpv::decode::read_value(&mut &self.bytes[..]).ok()
    }

    pub(crate) fn from_tree(version: u32, tree: &rmpv::Value) -> Self {
        let mut bytes = Vec::new();
        rmpv::encode::write_value(&mut bytes, tree).expect("a Vec takes every write");
        Self { version, bytes: bytes.into() }
    }
}

/// Deeper nesting is refused, so that damaged data cannot overflow the stack.
const MAX_DEPTH: usize = 256;

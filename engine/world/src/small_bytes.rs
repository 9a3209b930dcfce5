//! Bytes that are usually few. Each player has an input and a changed part in every tick, and a
//! heap allocation for each would cost more than all that is done with them.

use std::{fmt, ops::Deref, sync::Arc};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// Immutable, cheap to clone, and serialised as bytes.
#[derive(Clone)]
pub struct SmallBytes(Repr);

#[derive(Clone)]
enum Repr {
    Inline { length: u8, bytes: [u8; INLINE_BYTES] },
    Shared { start: u8, bytes: Arc<[u8]> },
}

const INLINE_BYTES: usize = 30;

impl SmallBytes {
    /// The last `length` bytes, which may start at most 255 after those that it was made from.
    #[must_use]
    #[inline]
    pub fn tail(&self, length: usize) -> Self {
        match &self.0 {
            Repr::Shared { bytes, .. } if length > INLINE_BYTES => {
                let start = u8::try_from(bytes.len() - length).expect("a head is short");
                Self(Repr::Shared { start, bytes: bytes.clone() })
            }
            _ => Self::from(&self[self.len() - length..]),
        }
    }

    /// Where the bytes lie, if their clones lie there too.
    #[inline]
    pub fn shared_address(&self) -> Option<usize> {
        matches!(self.0, Repr::Shared { .. }).then(|| self.as_ptr().addr())
    }
}

impl Default for SmallBytes {
    #[inline]
    fn default() -> Self {
        Self::from(&[][..])
    }
}

impl From<&[u8]> for SmallBytes {
    #[inline]
    fn from(source: &[u8]) -> Self {
        let mut bytes = [0; INLINE_BYTES];
        let Some(front) = bytes.get_mut(..source.len()) else {
            return Self(Repr::Shared { start: 0, bytes: source.into() });
        };
        front.copy_from_slice(source);
        Self(Repr::Inline { length: source.len() as u8, bytes })
    }
}

impl Deref for SmallBytes {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match &self.0 {
            Repr::Inline { length, bytes } => &bytes[..usize::from(*length)],
            Repr::Shared { start, bytes } => &bytes[usize::from(*start)..],
        }
    }
}

/// Clones are not read, as they have probably left the cache.
impl PartialEq for SmallBytes {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        match (&self.0, &other.0) {
            (Repr::Inline { length, bytes }, Repr::Inline { length: theirs, bytes: others }) => {
                (length, bytes) == (theirs, others)
            }
            _ => std::ptr::eq(&**self, &**other) || **self == **other,
        }
    }
}

impl Eq for SmallBytes {}

impl fmt::Debug for SmallBytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "b\"{}\"", self.escape_ascii())
    }
}

impl Serialize for SmallBytes {
    #[inline]
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(self)
    }
}

impl<'de> Deserialize<'de> for SmallBytes {
    #[inline]
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_bytes(Visitor)
    }
}

struct Visitor;

impl<'de> de::Visitor<'de> for Visitor {
    type Value = SmallBytes;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("bytes")
    }

    #[inline]
    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<SmallBytes, E> {
        Ok(bytes.into())
    }

    /// JSON has bytes as a list of numbers.
    fn visit_seq<A: de::SeqAccess<'de>>(self, numbers: A) -> Result<SmallBytes, A::Error> {
        let bytes = Vec::<u8>::deserialize(de::value::SeqAccessDeserializer::new(numbers))?;
        Ok(bytes[..].into())
    }
}

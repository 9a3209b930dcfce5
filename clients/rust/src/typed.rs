//! Reads a game's typed values, also from a later release of the game that has added fields.

use std::sync::Arc;

use bytes::Bytes;
use gamegrid_schema::{Declarations, PartType, Translation};
use serde::{Serialize, de::DeserializeOwned};

use crate::{Entity, Error};

/// The types that a client was built with. It is cheap to clone.
///
/// A client that [sends](crate::Options::schema) it goes on with a game that has only added
/// fields, and is refused as [`Incompatible`](crate::CloseReason::Incompatible) by any other. The
/// default is none, with which nothing is checked.
#[derive(Clone, Debug, Default)]
pub struct Schema {
    traced: Arc<gamegrid_schema::Schema>,
    pub(crate) bytes: Bytes,
}

impl Schema {
    /// Takes a game's `SCHEMA`. The error names a type that cannot travel.
    pub fn new(declarations: Declarations) -> Result<Self, Error> {
        let traced = gamegrid_schema::Schema::trace(declarations)
            .map_err(|error| Error::Options(error.to_string()))?;
        Ok(Self { bytes: traced.to_bytes().into(), traced: Arc::new(traced) })
    }

    #[doc(hidden)]
    pub fn point_input(&self) -> Option<u8> {
        self.traced.point_input()
    }

    /// Reads `Welcome.translation`.
    pub(crate) fn translation(&self, bytes: &[u8]) -> Result<Option<Translation>, Error> {
        let read = (!bytes.is_empty()).then(|| Translation::new(&self.traced, bytes)).transpose();
        read.map_err(|_| Error::Malformed("the translation cannot be read"))
    }
}

impl Entity<'_> {
    /// A typed part, or `None` if it is absent. Each call decodes it.
    pub fn get<T: Serialize + DeserializeOwned>(self, part: PartType<T>) -> Option<T> {
        let bytes = self.part(part.number())?;
        match &self.view.translation {
            Some(translation) => part.decode(&translation.part(part.number(), bytes)?),
            None => part.decode(bytes),
        }
    }
}

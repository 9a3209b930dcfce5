//! Where a game's [declared](crate::Game::SCHEMA) types meet its views and inputs.

use gamegrid_schema::{InputType, PartType, encode_into};
use serde::{Serialize, de::DeserializeOwned};

use crate::{Audience, Input, View};

impl View {
    /// Adds a typed part. It is encoded only if the value has changed, and for a
    /// [`Shared`](crate::Shared) finding that out costs nothing.
    pub fn put<T>(&mut self, part: PartType<T>, audience: Audience<'_>, value: &T)
    where
        T: Serialize + DeserializeOwned,
    {
        self.serialized(part.number(), audience, value, |out| {
            encode_into(value, out).map_err(|error| error.to_string())
        });
    }
}

impl Input {
    /// Its value, or `None` if it is an input of another type.
    pub fn get<T: Serialize + DeserializeOwned>(&self, input: InputType<T>) -> Option<T> {
        input.decode(self.bytes())
    }
}

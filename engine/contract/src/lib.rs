//! The messages that gamegrid's roles exchange with each other and with the store.
//!
//! Any message between roles may be lost, doubled, delayed or reordered: each exchange recovers
//! by itself, so a transport may drop what does not fit its queue. A request to the store may
//! fail with an unknown outcome, and is then sent again unchanged.

pub mod append;
pub mod control;
pub mod epoch;
pub mod feed;
pub mod incident;
pub mod layout;
pub mod login;
pub mod peer;
pub mod publication;
pub mod region;
pub mod runaway;
pub mod update;

use serde::{Serialize, de::DeserializeOwned};

/// Roles with another value refuse each other. Raise it with any change to the messages here.
pub const PROTOCOL_VERSION: u32 = 2;

/// A reading of a process's own monotonic clock, in microseconds. Clocks of different processes
/// have different origins.
pub type Micros = u64;

/// The bytes of a message.
pub fn encode<T: Serialize + ?Sized>(message: &T) -> Vec<u8> {
    postcard::to_stdvec(message).expect("the engine's types always serialise")
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Malformed> {
    postcard::from_bytes(bytes).map_err(Malformed)
}

#[derive(Debug, thiserror::Error)]
#[error("malformed data: {0}")]
pub struct Malformed(postcard::Error);

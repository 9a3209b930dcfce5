//! `client.v1`: what game clients and gateways exchange. `docs/protocol.md` is its specification.

pub mod datagrams;
pub mod nudges;
pub mod records;
mod track;
pub mod varint;

pub use track::{Correction, Track, VELOCITY_SCALE};

/// The protobuf messages.
pub mod v1 {
    include!(concat!(env!("OUT_DIR"), "/gamegrid.client.v1.rs"));
}

/// What `Hello.version` holds.
pub const VERSION: u32 = 1;

/// No `ServerMessage` is larger. Its update takes at most 3 MiB, and its notices less than 1.
pub const MAX_SERVER_MESSAGE_BYTES: usize = 4 << 20;

/// Bytes that do not follow the protocol, with what is wrong with them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Malformed(pub &'static str);

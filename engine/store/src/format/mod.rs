//! The stored format: how rows become bytes, in today's format and in every earlier one.
//!
//! Each blob names the format that wrote it, and is read into today's types. So a world of an
//! earlier format can be read, and checked, before anything is written to it. To migrate it is to
//! write every row again.

pub(crate) mod blob;
mod encoding;
mod layouts;
pub(crate) mod migration;
mod rules;

pub(crate) use encoding::{Decode, Encode};

/// The version of the tables and of all that is stored in them.
pub const FORMAT_VERSION: u32 = 2;

//! The wire protocols of gamegrid.

pub mod admin;
pub mod client;
pub mod cluster;

//! The wire protocols of gamegrid.

pub mod cluster;
pub mod admin;
pub mod client;

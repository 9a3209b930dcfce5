//! The Rust client of a gamegrid world.

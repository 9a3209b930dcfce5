//! The wire protocols of gamegrid.

//! The seeded cluster simulation.

//! Replays a stored world on `Reference`, and audits it.

mod verdict;

pub use verdict::{Mismatch, Verdict};

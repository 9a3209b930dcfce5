//! What a game's authors and operators do, with real processes.

mod check;
mod incidents;
mod operators;
mod rig;
mod services;
mod updates;

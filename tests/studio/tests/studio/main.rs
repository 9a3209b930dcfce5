//! What a game's authors and operators do, with real processes.

mod check;
mod desk;
mod incidents;
mod live_operations;
mod operators;
mod past;
mod replays;
mod rig;
mod runaways;
mod secrets;
mod services;
mod shared;
mod updates;

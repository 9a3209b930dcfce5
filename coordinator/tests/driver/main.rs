//! The running coordinator, over loopback sockets and a store in memory.

mod access;
mod autoscaler;
mod commands;
mod handover;
mod identity;
mod leading;
mod once;
mod rig;

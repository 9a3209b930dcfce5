//! The running coordinator, over loopback sockets and a store in memory.

mod access;
mod commands;
mod leading;
mod rig;

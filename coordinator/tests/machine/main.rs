//! The coordinator's decisions, against a scripted store and scripted members.

mod balance;
mod cluster;
mod failover;
mod lifecycle;
mod measures;
mod operators;
mod pace;
mod regions;
mod status;

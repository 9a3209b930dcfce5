//! The coordinator's decisions, against a scripted store and scripted members.

mod balance;
mod cluster;
mod errands;
mod failover;
mod lifecycle;
mod measures;
mod pace;
mod status;

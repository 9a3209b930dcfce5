//! One module for each command, and what `dev` shares with the cluster's roles.

pub(super) mod admin;
pub(super) mod bots;
pub(super) mod check_upgrade;
pub(super) mod cluster;
pub(super) mod desk;
pub(super) mod dev;
mod output;
pub(super) mod past;
pub(super) mod plan;
pub(super) mod recover;
mod roles;
pub(super) mod schema;
pub(super) mod token;
pub(super) mod verify;

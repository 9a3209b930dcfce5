//! A quick subset of the seeds, and scenarios that aim at one fault each.

mod addresses;
mod borders;
mod crowds;
mod epochs;
mod failures;
mod globals;
mod harbor;
mod incidents;
mod inputs;
mod mail;
mod prediction;
mod queue;
mod refusals;
mod replays;
mod runaways;
mod script;
mod seeds;
mod trade;
mod updates;

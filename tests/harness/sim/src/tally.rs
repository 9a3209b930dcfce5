//! Counts that show what a run really went through.

use std::{collections::BTreeMap, fmt};

use crate::cluster::AIMS;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tally(BTreeMap<&'static str, u64>);

/// What every batch of seeds must have seen.
pub const EXPECTED: &[&str] = &[
    "ticks",
    "rollbacks",
    "revised frames",
    "steps checked",
    "sleepers encoded ahead of a checkpoint",
    "parcels that let a zone sleep",
    "crossings",
    "corner crossings",
    "moves of a passenger",
    "moves of a sleeping passenger",
    "moves on a carrier that rides",
    "moves beyond reach of the carrier",
    "passengers that lost their carrier",
    "passengers that came aboard from the store",
    "broadcasts heard beyond reach",
    "shots that hit beyond reach",
    "rays that hit",
    "slides that were blocked",
    "entries into an instance",
    "returns from a closed instance",
    "thin zones",
    "updates accepted",
    "upgrades heard by clients",
    "splits",
    "merges",
    "inputs",
    "late inputs applied",
    "late inputs rolled back",
    "late inputs dropped",
    "superseded inputs",
    "failed inputs",
    "malformed inputs",
    "inputs of an earlier release",
    "failed views",
    "timed posts",
    "appends that shared a transaction",
    "releases apart from an append",
    "replies",
    "hellos that waited for a new key",
    "retried keys",
    "entities in final views",
    "entities seen from afar",
    "publications heard once",
    "retained messages heard",
    "values read",
    "values set by an entity",
    "values set by an operator",
    "logins that the game refused",
    "kicks",
    "logins ended by a ban",
    "banned logins",
    "bans lifted",
    "edits in the store",
    "edits in a step",
    "edits refused",
    "erasures in the store",
    "erasures of a live entity",
    "commands answered",
    "letters left out",
    "positions in the queue",
    "broken connections heard",
    "resumes heard",
    "log lines released",
    "counts released",
    "states restored from the store",
    "letters restored",
    "steps of one entity replayed",
    "kinds with all costs",
    "moves",
    "moves with inputs under way",
    "ticks relayed",
    "moves to WebTransport",
    "datagrams lost",
    "datagrams doubled",
    "datagrams late",
    "tracks repaired",
    "final views over WebTransport",
];

/// What a batch with faults must have seen as well, and so each of the [`AIMS`].
pub const EXPECTED_WITH_FAULTS: &[&str] = &[
    "node crashes",
    "gateway crashes",
    "coordinator crashes",
    "freezes",
    "fenced zombies",
    "cut links",
    "damaged states set aside",
    "damaged letters set aside",
    "damaged keys set aside",
    "doubled messages",
    "publications read from the store",
    "store stalls",
    "writes of unknown outcome",
    "drains",
    "stops",
    "restarts of everything",
    "faults during a layout change",
    "aborted changes",
    "handovers with a stop",
    "updates rejected",
    "repeated commands",
    "rival clusters refused",
    "pauses of everything",
    "store restarts",
    "promotions of a synchronous replica",
    "promotions of a lagging replica",
    "writes that waited for an epoch",
    "parcels of another epoch",
    "epochs that kept logins",
    "rewinds noticed",
    "logins ended by an epoch",
    "logins renewed by their clients",
    "restores",
    "restores from an interim checkpoint",
    "ticks replayed and compared",
    "steps that hung",
    "steps that crashed",
    "journals amended for a runaway",
    "resumes",
    "moves given up",
    "fallbacks to WebSocket",
    "gateway drains",
    "moves off a draining gateway",
    "skipped ticks",
    "corrections of the clock",
    "revisions that came after their tick",
];

impl Tally {
    pub fn add(&mut self, name: &'static str, count: u64) {
        *self.0.entry(name).or_default() += count;
    }

    pub fn of(&self, name: &str) -> u64 {
        self.0.get(name).copied().unwrap_or(0)
    }

    pub fn merge(&mut self, other: &Self) {
        other.0.iter().for_each(|(name, &count)| self.add(name, count));
    }

    /// The expected counts that are zero.
    pub fn missing(&self, faults: bool) -> Vec<&'static str> {
        let expected = EXPECTED.iter().chain(if faults { EXPECTED_WITH_FAULTS } else { &[] });
        let aims = AIMS.iter().filter(|_| faults).map(|(.., name)| name);
        expected.chain(aims).copied().filter(|name| self.of(name) == 0).collect()
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|(name, count)| writeln!(f, "{count:>12}  {name}"))
    }
}

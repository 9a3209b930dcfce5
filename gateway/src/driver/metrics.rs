use gamegrid_contract::Micros;
use metrics::{
    Counter, Gauge, Histogram, counter, describe_counter, describe_gauge, describe_histogram,
    gauge, histogram,
};

use super::threads::Standing;
use crate::{CloseReason, Counters};

pub struct Metrics {
    counters: [Counter; COUNTERS.len()],
    gauges: [Gauge; GAUGES.len()],
    rounds: Histogram,
}

/// A name, its help, and where its value is.
type Series<Source, Value> = (&'static str, &'static str, fn(&Source) -> Value);

const COUNTERS: [Series<Counters, u64>; 16] = [
    ("gamegrid_gateway_logins_total", "Logins.", |all| all.logins),
    ("gamegrid_gateway_resumes_total", "Logins that went on over a new connection.", |all| {
        all.resumes
    }),
    (
        "gamegrid_gateway_moves_total",
        "Players that moved here from the region of another gateway or thread.",
        |all| all.moves,
    ),
    (
        "gamegrid_gateway_failed_moves_total",
        "Players that were asked to go to their region, and did not.",
        |all| all.failed_moves,
    ),
    ("gamegrid_gateway_datagrams_total", "Datagrams to clients.", |all| all.datagrams),
    ("gamegrid_gateway_lost_datagrams_total", "Datagrams that clients reported missing.", |all| {
        all.lost_datagrams
    }),
    ("gamegrid_gateway_nacks_total", "Reports of clients that told of a loss.", |all| all.nacks),
    (
        "gamegrid_gateway_repaired_tracks_total",
        "Tracks that were sent again after a NACK.",
        |all| all.repaired_tracks,
    ),
    ("gamegrid_gateway_inputs_total", "Inputs from clients.", |all| all.inputs),
    ("gamegrid_gateway_updates_total", "Updates to clients.", |all| all.updates),
    ("gamegrid_gateway_sent_messages_total", "Messages to clients.", |all| all.sent_messages),
    ("gamegrid_gateway_sent_bytes_total", "Payload to clients.", |all| all.sent_bytes),
    ("gamegrid_gateway_received_bytes_total", "Payload from clients.", |all| all.received_bytes),
    ("gamegrid_gateway_deferred_records_total", "Records that a byte budget put off.", |all| {
        all.deferred_records
    }),
    ("gamegrid_gateway_missed_feeds_total", "Feeds that came out of order.", |all| {
        all.missed_feeds
    }),
    (
        "gamegrid_gateway_publication_gaps_total",
        "Times that a client may have missed publications.",
        |all| all.publication_gaps,
    ),
];
const GAUGES: [Series<Standing, usize>; 5] = [
    ("gamegrid_gateway_threads", "Threads that hold clients.", |_| 1),
    ("gamegrid_gateway_connections", "Open connections of clients.", |it| it.connections),
    ("gamegrid_gateway_webtransport_connections", "Those of them on WebTransport.", |it| {
        it.sessions
    }),
    ("gamegrid_gateway_players", "Logins, with those that wait for a resume.", |it| it.players),
    ("gamegrid_gateway_entities", "Entities near the gateway's players.", |it| it.entities),
];
const ROUNDS: &str = "gamegrid_gateway_round_seconds";
const CLOSES: &str = "gamegrid_gateway_closes_total";
const REFUSALS: &str = "gamegrid_gateway_refusals_total";
const REFUSAL_REASONS: [&str; 7] =
    ["address", "full", "malformed", "not_found", "origin", "timeout", "tls"];
const KEY_FAILURES: &str = "gamegrid_gateway_key_fetch_failures_total";

pub fn note_key_failure() {
    counter!(KEY_FAILURES).increment(1);
}

pub fn note_refusal(reason: &'static str) {
    debug_assert!(REFUSAL_REASONS.contains(&reason), "{reason} has no series from the start");
    counter!(REFUSALS, "reason" => reason).increment(1);
}

impl Metrics {
    pub fn new() -> Self {
        describe_histogram!(ROUNDS, "The time to build and write one round of messages.");
        describe_counter!(CLOSES, "WebSockets that the gateway closed.");
        describe_counter!(REFUSALS, "Connections that were refused before they became WebSockets.");
        describe_counter!(KEY_FAILURES, "Times that the keys of tokens could not be read again.");
        counter!(KEY_FAILURES).increment(0);
        for reason in REFUSAL_REASONS {
            counter!(REFUSALS, "reason" => reason).increment(0);
        }
        for reason in (1..).map_while(|number| CloseReason::try_from(number).ok()) {
            closes(reason).increment(0);
        }
        Self {
            counters: COUNTERS.map(|(name, help, _)| {
                describe_counter!(name, help);
                counter!(name)
            }),
            gauges: GAUGES.map(|(name, help, _)| {
                describe_gauge!(name, help);
                gauge!(name)
            }),
            rounds: histogram!(ROUNDS),
        }
    }

    pub fn record(&self, threads: &[Standing]) {
        for (counter, (.., read)) in self.counters.iter().zip(COUNTERS) {
            counter.absolute(threads.iter().map(|it| read(&it.counters)).sum());
        }
        for (gauge, (.., read)) in self.gauges.iter().zip(GAUGES) {
            gauge.set(threads.iter().map(read).sum::<usize>() as f64);
        }
    }

    pub fn note_round(&self, micros: Micros) {
        self.rounds.record(micros as f64 / 1e6);
    }

    pub fn note_close(&self, reason: CloseReason) {
        closes(reason).increment(1);
    }
}

fn closes(reason: CloseReason) -> Counter {
    let reason = reason.as_str_name().trim_start_matches("CLOSE_REASON_").to_lowercase();
    counter!(CLOSES, "reason" => reason)
}

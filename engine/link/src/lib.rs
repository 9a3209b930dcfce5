//! Authenticated gRPC streams and discovery between gamegrid's roles.
//!
//! Every zone node and gateway is a [`Member`]. It keeps one stream to the [`Hub`] of the leading
//! coordinator, which it finds in the [`Registry`], and sends parcels straight to other members.
//! Delivery is best effort: what has no route, or overflows a queue, is dropped and counted.

mod anchor;
mod certificates;
mod clock;
mod editions;
mod handshake;
mod hub;
mod lane;
mod member;
mod membership;
mod queue;
mod registry;
mod routes;
mod security;
mod stream;
pub mod web;

pub use anchor::LeaderClock;
pub use certificates::{CertificateFiles, Certificates, crypto, reload, reloads};
pub use clock::{now, random_id, random_member, unix_ms};
pub use editions::{Delivery, Edition, EditionReader};
pub use hub::{Hub, HubEvent};
pub use member::{Member, MemberConfig, Refusal};
pub use membership::{Membership, READING_MICROS, Verdict};
pub use queue::MAX_PARCEL_BYTES;
#[cfg(feature = "etcd")]
pub use registry::EtcdConfig;
pub use registry::{Leadership, Registry};
pub use security::Security;

/// A setting that no stream could be opened with.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ConfigError(String);

/// Describes this crate's metrics, and makes its counters. Call it once a recorder is installed.
pub fn describe_metrics() {
    use metrics::{counter, describe_counter, describe_gauge};
    for (name, help) in [
        ("gamegrid_link_sent_bytes_total", "Bytes of parcels sent to other roles."),
        ("gamegrid_link_breaks_total", "Streams to other members that ended."),
        ("gamegrid_link_refusals_total", "Streams from members that do not match."),
    ] {
        describe_counter!(name, help);
        counter!(name).increment(0);
    }
    describe_counter!("gamegrid_link_dropped_parcels_total", "Parcels that were never sent.");
    for reason in ["no_route", "overflow", "too_large"] {
        lane::count_dropped(reason, 0);
    }
    describe_gauge!("gamegrid_etcd_up", "Whether the last call to etcd succeeded.");
    describe_gauge!(certificates::EXPIRY_METRIC, "When a certificate in use expires, or 0.");
    for purpose in ["autoscaler", "clients", "etcd", "link", "store"] {
        metrics::gauge!(certificates::EXPIRY_METRIC, "purpose" => purpose).increment(0);
    }
}

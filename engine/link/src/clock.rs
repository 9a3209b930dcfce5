//! The clocks and the randomness that drivers hand to state machines.

use std::{
    sync::LazyLock,
    time::{Instant, SystemTime},
};

use gamegrid_contract::{Micros, layout::MemberId};

/// This process's monotonic clock.
pub fn now() -> Micros {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    ORIGIN_MICROS + START.elapsed().as_micros() as Micros
}

/// The wall clock, in milliseconds since 1970.
pub fn unix_ms() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64
}

/// A name for this run of a role.
pub fn random_member() -> MemberId {
    MemberId(random_id())
}

/// Above 0 and below 2^63.
pub fn random_id() -> u64 {
    (u64::from_le_bytes(random_bytes()) >> 1).max(1)
}

pub(crate) fn random_bytes<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).expect("the operating system supplies randomness");
    bytes
}

/// About 35 years, so that a time from before this process started, such as an anchor, is positive.
const ORIGIN_MICROS: Micros = 1 << 50;

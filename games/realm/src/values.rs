//! The world-wide values.

use gamegrid::{Error, WorldValue};

use crate::Ctx;

/// How much gold monsters drop, in percent of the usual.
pub const GOLD_PERCENT: &str = "gold_percent";
/// While it is set only staff can log in, and the others are told this text.
pub const CLOSED: &str = "closed";
/// Until this time monsters drop twice the gold. A lair sets it when its dragon is slain.
pub const FEAST_UNTIL_MS: &str = "feast_until_ms";
pub const FEAST_MS: u64 = 20_000;

pub(crate) fn check(name: &str, value: &WorldValue) -> Result<(), Error> {
    match name {
        GOLD_PERCENT => value.decode::<u16>().map(drop),
        CLOSED => value.decode::<String>().map(drop),
        FEAST_UNTIL_MS => value.decode::<u64>().map(drop),
        _ => Err(Error::new(format!("realm has {GOLD_PERCENT}, {CLOSED} and {FEAST_UNTIL_MS}"))),
    }
}

pub(crate) fn begin_feast(cx: &mut Ctx<'_>) {
    cx.set_value(FEAST_UNTIL_MS, &(cx.unix_ms() + FEAST_MS));
}

pub(crate) fn gold_percent(cx: &Ctx<'_>) -> u64 {
    let percent = cx.value::<u16>(GOLD_PERCENT).copied().unwrap_or(100);
    let is_feast = cx.value(FEAST_UNTIL_MS).is_some_and(|&end: &u64| cx.unix_ms() < end);
    u64::from(percent) * if is_feast { 2 } else { 1 }
}

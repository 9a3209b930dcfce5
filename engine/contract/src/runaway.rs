//! Game code that never returns.
//!
//! The process that meets such code reports it to the store and starts afresh. The zone's next
//! incarnation gets the report, and journals an [`Item::SetAside`](gamegrid_world::journal::Item)
//! for the entity at its first new tick.
//!
//! If the code ran in a tick that was sealed already, replay would meet it again. So the store adds
//! the item to that tick, at the moment when it fences the zone. It does so only if no neighbor can
//! have been told that the tick is committed: see [`RunawayReport::proves_uncommitted`].

use std::{fmt, str::FromStr};

use gamegrid_world::{EntityId, Tick, journal::Runaway};
use serde::{Deserialize, Serialize};

use crate::layout::ZoneId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RunawayReport {
    pub zone: ZoneId,
    /// It does nothing more, and has not committed `tick`.
    pub incarnation: u64,
    pub tick: Tick,
    /// An earlier incarnation sealed `tick`.
    pub in_replay: bool,
    pub entity: EntityId,
    pub cause: Runaway,
}

/// How long a report holds. What set the code off, such as an input, can come again in a later tick.
pub const RUNAWAY_TICKS: Tick = 200;

impl RunawayReport {
    /// Whether no incarnation through `latest` has told a neighbor that the tick is committed,
    /// given that none has written it.
    ///
    /// The one that sealed the tick cannot have finished a step that runs away in a replay, and
    /// those that replay it tell nobody until it is written.
    pub fn proves_uncommitted(&self, latest: u64) -> bool {
        self.in_replay || self.incarnation == latest
    }
}

/// The form in which a report outlives its process. Writing it allocates nothing.
impl fmt::Display for RunawayReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { zone, incarnation, tick, in_replay, entity, cause } = *self;
        write!(f, "{} {incarnation} {tick} {in_replay} {entity} {}", zone.0, cause as usize)
    }
}

impl FromStr for RunawayReport {
    type Err = Box<dyn std::error::Error>;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let words: Vec<_> = text.split(' ').collect();
        let [zone, incarnation, tick, in_replay, entity, cause] = words[..] else {
            return Err("it does not have six words".into());
        };
        Ok(Self {
            zone: ZoneId(zone.parse()?),
            incarnation: incarnation.parse()?,
            tick: tick.parse()?,
            in_replay: in_replay.parse()?,
            entity: entity.parse()?,
            cause: *Runaway::ALL.get(cause.parse::<usize>()?).ok_or("there is no such cause")?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_report_is_read_back_from_its_text() {
        for cause in Runaway::ALL {
            let (zone, entity) = (ZoneId(3), EntityId::from_bytes([0xab; 16]));
            let report =
                RunawayReport { zone, incarnation: 2, tick: 77, in_replay: true, entity, cause };
            assert_eq!(report.to_string().parse::<RunawayReport>().unwrap(), report);
        }
        assert!("3 2 77 true ab 9".parse::<RunawayReport>().is_err());
    }
}

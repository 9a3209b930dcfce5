//! The networks that the arms are run on.

use gamegrid_contract::Micros;
use gamegrid_sim::plan::{MILLI, SECOND, Weather};

use crate::{
    arm::Arm::{self, *},
    bot::CYCLE,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Workload {
    pub name: &'static str,
    /// Between servers, one way: the least delay, and the most that jitter adds.
    pub server_ms: (u64, u64),
    /// To the gateway: the mean round trip, and the most that jitter adds each way.
    pub player_ms: (u64, u64),
    /// Every link stands still for 200 ms in each 5 s.
    pub spikes: bool,
    /// How long each pair fights in a cycle.
    pub bout: Micros,
    /// The arms that it tells apart, and that are run unless others are asked for.
    pub arms: &'static [Arm],
}

const BORDER_ARMS: &[Arm] = &[ApplyNow, Lockstep, DeadReckoning];
const MAIN_ARMS: &[Arm] = &[ApplyNow, RollBack, Perceived, ShortBucket, Lockstep, DeadReckoning];

impl Workload {
    pub const CALM: Self = Self {
        name: "calm",
        server_ms: (1, 1),
        player_ms: (60, 10),
        spikes: false,
        bout: CYCLE / 3,
        arms: MAIN_ARMS,
    };
    pub const JITTER: Self =
        Self { name: "jitter", player_ms: (100, 60), arms: &Arm::ALL, ..Self::CALM };
    pub const MOBILE: Self = Self {
        name: "mobile",
        player_ms: (200, 160),
        arms: &[ApplyNow, RollBack, Perceived, ShortBucket, LongBucket, Superseding],
        ..Self::CALM
    };
    pub const CROWD: Self =
        Self { name: "crowd", bout: CYCLE, arms: &[ApplyNow, RollBack, Perceived], ..Self::JITTER };
    pub const SPIKES: Self = Self { name: "spikes", spikes: true, arms: &Arm::ALL, ..Self::CALM };
    pub const SHAKY: Self = Self::apart("shaky", (5, 70));

    /// By the delay between servers.
    pub const DELAYS: [Self; 5] = [
        Self::CALM,
        Self { arms: MAIN_ARMS, ..Self::apart("delay-20", (20, 1)) },
        Self::apart("delay-40", (40, 1)),
        Self::apart("delay-60", (60, 1)),
        Self::apart("delay-80", (80, 1)),
    ];

    pub fn all() -> Vec<Self> {
        let others =
            [Self::CALM, Self::JITTER, Self::MOBILE, Self::CROWD, Self::SPIKES, Self::SHAKY];
        [&others[..], &Self::DELAYS[1..]].concat()
    }

    pub fn weather(self) -> Weather {
        let (delay, jitter) = (self.server_ms.0 * MILLI, self.server_ms.1 * MILLI);
        let (stall_every, stall) = if self.spikes { (5 * SECOND, 200 * MILLI) } else { (0, 0) };
        Weather { delay, jitter, stall_every, stall, ..Weather::CALM }
    }

    const fn apart(name: &'static str, server_ms: (u64, u64)) -> Self {
        Self { name, server_ms, arms: BORDER_ARMS, ..Self::CALM }
    }
}

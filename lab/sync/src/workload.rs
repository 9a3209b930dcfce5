//! The networks that the arms are run on.

use gamegrid_contract::Micros;
use gamegrid_sim::plan::{MILLI, SECOND, Weather};

use crate::{arm::Arm, bot::CYCLE};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Workload {
    pub name: &'static str,
    /// Between servers, one way: the least delay, and the most that jitter adds.
    pub server_ms: (u64, u64),
    /// Between a player and the gateway: the mean round trip, and the most that jitter adds each way.
    pub player_ms: (u64, u64),
    /// Every link stands still for 200 ms in each 5 s.
    pub spikes: bool,
    /// How long each pair fights in a cycle.
    pub bout: Micros,
}

impl Workload {
    pub const CALM: Self = Self {
        name: "calm",
        server_ms: (1, 1),
        player_ms: (60, 10),
        spikes: false,
        bout: CYCLE / 3,
    };
    pub const JITTER: Self = Self { name: "jitter", player_ms: (100, 60), ..Self::CALM };
    pub const MOBILE: Self = Self { name: "mobile", player_ms: (200, 160), ..Self::CALM };
    pub const CROWD: Self = Self { name: "crowd", bout: CYCLE, ..Self::JITTER };
    pub const SPIKES: Self = Self { name: "spikes", spikes: true, ..Self::CALM };
    pub const SHAKY: Self = Self { name: "shaky", server_ms: (5, 70), ..Self::CALM };

    /// By the delay between servers.
    pub const DELAYS: [Self; 5] = [
        Self::CALM,
        Self { name: "delay-20", server_ms: (20, 1), ..Self::CALM },
        Self { name: "delay-40", server_ms: (40, 1), ..Self::CALM },
        Self { name: "delay-60", server_ms: (60, 1), ..Self::CALM },
        Self { name: "delay-80", server_ms: (80, 1), ..Self::CALM },
    ];

    pub fn all() -> Vec<Self> {
        let others =
            [Self::CALM, Self::JITTER, Self::MOBILE, Self::CROWD, Self::SPIKES, Self::SHAKY];
        [&others[..], &Self::DELAYS[1..]].concat()
    }

    /// Where the servers are far apart the borders decide everything, so only their arms are run.
    pub fn suits(self, arm: Arm) -> bool {
        let border_arms = [Arm::Drop, Arm::RollBack, Arm::Lockstep, Arm::DeadReckoning];
        self.server_ms.0 + self.server_ms.1 < 40 || border_arms.contains(&arm)
    }

    pub fn weather(self) -> Weather {
        let (delay, jitter) = (self.server_ms.0 * MILLI, self.server_ms.1 * MILLI);
        let (stall_every, stall) = if self.spikes { (5 * SECOND, 200 * MILLI) } else { (0, 0) };
        Weather { delay, jitter, stall_every, stall, ..Weather::CALM }
    }
}

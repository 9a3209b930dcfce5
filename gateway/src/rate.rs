use gamegrid_contract::Micros;

/// A rate limit that allows bursts.
#[derive(Clone, Copy, Debug, Default)]
pub struct Rate {
    /// When everything so far would have been done at the steady rate.
    paid_until: Micros,
}

impl Rate {
    /// Counts one event, unless it is over the limit.
    pub fn allow(&mut self, now: Micros, per_second: u32, burst: u32) -> bool {
        let cost = 1_000_000 / u64::from(per_second.max(1));
        let paid_until = self.paid_until.max(now) + cost;
        let allowed = paid_until - now <= cost * u64::from(burst);
        if allowed {
            self.paid_until = paid_until;
        }
        allowed
    }
}

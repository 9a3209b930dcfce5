use crate::{Key, LateInput, Rect, Rules, Sites};

/// What the engine derives from the [`Rules`]. The `gamegrid` crate does not export it to games.
pub trait RulesExt {
    /// Where entities can be.
    fn bounds(&self) -> Rect;

    fn sites(&self) -> Sites;

    /// How far broadcasts, shots and the radii of carriers go.
    fn range(&self) -> u32;

    /// Zones that are nearer to each other than this exchange frames.
    fn neighbor_distance(&self) -> u32;

    fn tick_micros(&self) -> u64;

    /// The side of the cells by which entities that are seen from afar are found.
    fn far_cell_size(&self) -> u32;

    /// Whether a late input can go into an executed tick.
    fn rolls_back_inputs(&self) -> bool;

    /// Why no client can log in as `key`, if none can.
    fn login_refusal(&self, key: &Key) -> Option<String>;

    /// How far a keyed entity may stray from the position that the store has for it. With more,
    /// it writes its row less often, and its mail is offered over a wider area.
    fn address_slack(&self) -> u32;
}

#[doc(hidden)]
impl RulesExt for Rules {
    #[inline]
    fn bounds(&self) -> Rect {
        Rect { x0: 0, y0: 0, x1: self.width as i32, y1: self.height as i32 }
    }

    #[inline]
    fn sites(&self) -> Sites {
        Sites::new(self.bounds(), self.instances)
    }

    #[inline]
    fn range(&self) -> u32 {
        self.reach.max(self.long_range)
    }

    fn neighbor_distance(&self) -> u32 {
        match self.long_range {
            0 => 2 * (self.reach + self.max_step),
            // A wide carrier can be spawned `reach` away, and both ends of a shot move for two ticks.
            _ => self.range() + self.reach + 4 * self.max_step,
        }
    }

    fn tick_micros(&self) -> u64 {
        1_000_000 / u64::from(self.tick_rate)
    }

    #[inline]
    fn far_cell_size(&self) -> u32 {
        (self.far_view_radius / 2).next_power_of_two()
    }

    fn rolls_back_inputs(&self) -> bool {
        matches!(self.late_input, LateInput::RollBack | LateInput::Perceived)
    }

    fn login_refusal(&self, key: &Key) -> Option<String> {
        let reserves = |prefix: &&String| key.as_str().starts_with(prefix.as_str());
        let prefix = self.reserved_key_prefixes.iter().find(reserves)?;
        Some(format!("the game reserves the keys that start with {prefix:?}"))
    }

    #[inline]
    fn address_slack(&self) -> u32 {
        let steps = (self.width.max(self.height) / 16 / self.max_step).clamp(32, 128);
        (steps * self.max_step).max(2 * self.reach)
    }
}

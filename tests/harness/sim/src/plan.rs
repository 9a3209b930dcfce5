//! What a seed decides about a run before it starts.

use gamegrid_contract::Micros;
use gamegrid_world::Rules;

use crate::random::Random;

pub const MILLI: Micros = 1_000;
pub const SECOND: Micros = 1_000_000;

#[derive(Clone, Debug)]
pub struct Plan {
    pub nodes: usize,
    pub slots: u32,
    pub gateways: usize,
    /// The gateways have public addresses, and so regions.
    pub has_regions: bool,
    /// If the gateways offer WebTransport: one datagram in so many is lost, as many are doubled, and
    /// as many are late.
    pub datagram_trouble_one_in: Option<u64>,
    /// Some players get their tokens from a login provider.
    pub has_provider: bool,
    /// The threads that share each zone's steps.
    pub step_threads: usize,
    pub zone: gamegrid_timewarp::Settings,
    pub coordinator: gamegrid_coordinator::Settings,
    /// Whether the game's `admit` is asked, if it has one.
    pub screens_logins: bool,
    /// Nodes use the store as they do PostgreSQL, and not as they do a folder.
    pub is_store_remote: bool,
    pub weather: Weather,
}

/// How the network and the store behave when nothing is broken.
#[derive(Clone, Copy, Debug)]
pub struct Weather {
    pub delay: Micros,
    pub jitter: Micros,
    /// One message in this many holds up its link for up to `spike`. 0 is never.
    pub spike_one_in: u64,
    pub spike: Micros,
    /// Every link, the store's included, stands still for `stall` once in `stall_every`, each
    /// direction at a time of its own. 0 is never.
    pub stall_every: Micros,
    pub stall: Micros,
    /// One message in this many is lost, and as many overtake earlier ones.
    pub loss_one_in: u64,
    pub store_delay: Micros,
    /// One call in this many ends without an answer, whether or not it took effect.
    pub store_timeout_one_in: u64,
}

impl Weather {
    pub const CALM: Self = Self {
        delay: MILLI,
        jitter: MILLI,
        spike_one_in: 0,
        spike: 0,
        stall_every: 0,
        stall: 0,
        loss_one_in: 0,
        store_delay: 2 * MILLI,
        store_timeout_one_in: 0,
    };
}

impl Plan {
    /// A cluster in calm weather that splits eagerly, down to single cells, and soon.
    pub fn new(rules: &Rules) -> Self {
        let mut coordinator = gamegrid_coordinator::Settings {
            split_load: 0.12,
            split_after_micros: 200 * MILLI,
            merge_after_micros: 400 * MILLI,
            roll_call_micros: SECOND / 2,
            ..Default::default()
        };
        let mut planner = coordinator.planner_settings(rules);
        (planner.min_side_cells, planner.mirror_cost, planner.min_relief) = (1, 0.0, 0.001);
        coordinator.planner = Some(planner);
        Self {
            nodes: 4,
            slots: 2,
            gateways: 2,
            has_regions: false,
            datagram_trouble_one_in: None,
            has_provider: false,
            step_threads: 1,
            zone: Default::default(),
            coordinator,
            screens_logins: true,
            is_store_remote: false,
            weather: Weather::CALM,
        }
    }

    pub fn random(rules: &Rules, random: &mut Random, faults: bool) -> Self {
        let mut plan = Self::new(rules);
        plan.nodes = random.range(2..6) as usize;
        plan.slots = random.range(1..4) as u32;
        plan.gateways = random.range(1..4) as usize;
        plan.has_provider = plan.gateways != 1;
        plan.zone.open_ticks = random.pick(&[0, 1, 3, 3, 5]);
        plan.zone.window_ticks = plan.zone.open_ticks + random.pick(&[4, 10, 37]);
        plan.zone.checkpoint_ticks = random.pick(&[7, 20, 50, 100]);
        plan.zone.whole_zone_rollback = random.one_in(12);
        // The shortest lead is too short for the promises, so changes race their own tick.
        plan.step_threads = if random.one_in(12) { 3 } else { 1 };
        plan.coordinator.change_lead_ticks = random.pick(&[4, 8, 12, 20]);
        plan.has_regions = !(rules.seed >> 40).is_multiple_of(4);
        plan.datagram_trouble_one_in = [None, Some(30), Some(8)][(rules.seed >> 48) as usize % 3];
        plan.screens_logins = (rules.seed >> 32).is_multiple_of(2);
        if (rules.seed >> 56).is_multiple_of(2) {
            plan.zone.max_replay_micros = 0;
        }
        plan.is_store_remote = !(rules.seed >> 16).is_multiple_of(4);
        plan.coordinator.max_players = (rules.seed >> 24).is_multiple_of(3).then_some(2);
        plan.weather = Weather {
            delay: random.pick(&[200, 2 * MILLI, 10 * MILLI, 30 * MILLI]),
            jitter: random.pick(&[100, 5 * MILLI, 40 * MILLI]),
            spike_one_in: random.pick(&[0, 50, 300]),
            spike: random.pick(&[120 * MILLI, 400 * MILLI]),
            loss_one_in: if faults { random.pick(&[0, 0, 100, 500]) } else { 0 },
            store_delay: random.pick(&[MILLI, 5 * MILLI, 30 * MILLI]),
            store_timeout_one_in: if faults { random.pick(&[0, 40, 300]) } else { 0 },
            ..Weather::CALM
        };
        plan
    }
}

//! What each kind of entity costs in one zone, for `admin top`. All of it is sampled, and none of it
//! reaches a step.
//!
//! - Steps are timed in one tick of every [`SAMPLE_TICKS`].
//! - Entities are counted by a sweep that takes a slice of the zone at each report.
//! - Gateways send the bytes of a sample of their updates, by entity.

use std::{
    collections::BTreeMap,
    mem,
    sync::{Arc, Mutex, PoisonError},
};

use gamegrid_contract::{
    Micros,
    control::{KindReport, MAX_KINDS, OTHER_KIND},
};
use gamegrid_world::{EntityId, Game, Tick, digest, entity::Entity, kind, step::Model};

use crate::timeline::Timeline;

/// Reads a steady clock, in nanoseconds.
pub type Clock = fn() -> u64;

/// One tick in so many has its steps timed. A prime, so that sampling does not fall in step with a game's timers.
pub const SAMPLE_TICKS: Tick = 17;
/// The rates are averages over about this long.
const MEMORY_SECONDS: f64 = 10.0;
/// The least time from the start of one sweep to the next.
const SWEEP_MICROS: Micros = 2_000_000;
/// The slots that each report sweeps, with one more for every so many steps since the last.
const SWEEP_SLOTS: usize = 256;
const STEPS_PER_SWEPT_SLOT: u64 = 128;
/// The slots that it sweeps while the last sweep is far from the zone's population.
const HURRIED_SWEEP_SLOTS: usize = 8_192;
/// A sweep measures the first so many states of a kind, and then one in so many.
const FIRST_MEASURED: u64 = 8;
const MEASURED_ONE_IN: u64 = 32;

/// Takes the times of steps, from any thread.
pub struct StepTimer<G: Game> {
    model: Arc<Model<G>>,
    pub clock: Clock,
    times: Mutex<ByKind<(u64, u64)>>,
}

impl<G: Game> StepTimer<G> {
    pub fn new(model: Arc<Model<G>>, clock: Clock) -> Self {
        Self { model, clock, times: Mutex::default() }
    }

    #[inline]
    pub fn samples(&self, tick: Tick) -> bool {
        tick.is_multiple_of(SAMPLE_TICKS)
    }

    pub fn kind(&self, entity: &Entity<G>) -> &'static str {
        kind::of(self.model.game(), entity)
    }

    /// Each is a kind, some of its steps, and the nanoseconds that they took.
    pub fn add(&self, runs: &[(&'static str, u64, u64)]) {
        let mut times = self.times.lock().unwrap_or_else(PoisonError::into_inner);
        for &(kind, steps, nanos) in runs {
            let sum = times.of(kind);
            *sum = (sum.0 + steps, sum.1 + nanos);
        }
    }

    fn take(&self) -> ByKind<(u64, u64)> {
        mem::take(&mut self.times.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

#[derive(Default)]
pub struct Profile {
    /// These sums fade together.
    costs: ByKind<Costs>,
    ticks: f64,
    sampled_ticks: f64,
    /// The head and the count of steps at the last report.
    reported: Option<(Tick, u64)>,
    counted: ByKind<Count>,
    sweep: Sweep,
}

#[derive(Clone, Copy, Default)]
struct Costs {
    steps: f64,
    step_nanos: f64,
    client_bytes: f64,
}

#[derive(Clone, Copy, Default)]
struct Count {
    entities: u64,
    measured: u64,
    measured_bytes: u64,
}

#[derive(Default)]
struct Sweep {
    counts: ByKind<Count>,
    next_slot: usize,
    /// When the next may begin.
    due_at: Micros,
}

impl Profile {
    /// Takes a gateway's estimate of the bytes that it has sent of each entity.
    pub fn note_traffic<G: Game>(
        &mut self,
        game: &G,
        timeline: &Timeline<G>,
        sent: &[(EntityId, u32)],
    ) {
        let history = timeline.history();
        for &(id, bytes) in sent {
            // It may have left since, which an older version outlasts by a few ticks.
            let versions = history.find(id).into_iter().flat_map(|slot| history.versions(slot));
            let entity = versions.filter_map(|version| version.outcome.body.whole()).next();
            let kind = entity.map_or(OTHER_KIND, |entity| watched_kind(game, timeline, entity));
            self.costs.of(kind).client_bytes += f64::from(bytes);
        }
    }

    /// `entities` is how many the zone owns.
    pub fn report<G: Game>(
        &mut self,
        now: Micros,
        model: &Model<G>,
        timeline: &Timeline<G>,
        entities: u64,
    ) -> Vec<KindReport> {
        let (head, steps, rate) =
            (timeline.head(), timeline.counters.steps, model.rules().tick_rate);
        let (last_head, last_steps) = self.reported.replace((head, steps)).unwrap_or((head, steps));
        for (kind, (steps, nanos)) in timeline.timer.iter().flat_map(|timer| timer.take().0) {
            let costs = self.costs.of(kind);
            costs.steps += steps as f64;
            costs.step_nanos += nanos as f64;
        }
        self.age(last_head..head, rate.into());

        let is_stale = self.counted.entities().abs_diff(entities) > entities / 8;
        let usual = SWEEP_SLOTS + ((steps - last_steps) / STEPS_PER_SWEPT_SLOT) as usize;
        self.sweep(now, model.game(), timeline, if is_stale { HURRIED_SWEEP_SLOTS } else { usual });
        self.summary(rate.into())
    }

    fn age(&mut self, ticks: std::ops::Range<Tick>, tick_rate: f64) {
        let length = (ticks.end - ticks.start) as f64;
        let kept = (-length / tick_rate / MEMORY_SECONDS).exp();
        let sampled = ticks.end.div_ceil(SAMPLE_TICKS) - ticks.start.div_ceil(SAMPLE_TICKS);
        self.ticks = (self.ticks + length) * kept;
        self.sampled_ticks = (self.sampled_ticks + sampled as f64) * kept;
        self.costs.0.retain(|_, Costs { steps, step_nanos, client_bytes }| {
            [&mut *steps, step_nanos, &mut *client_bytes].into_iter().for_each(|sum| *sum *= kept);
            *steps >= 0.01 || *client_bytes >= 1.0
        });
    }

    fn sweep<G: Game>(&mut self, now: Micros, game: &G, timeline: &Timeline<G>, slots: usize) {
        let (history, head, sweep) = (timeline.history(), timeline.head(), &mut self.sweep);
        if sweep.next_slot == 0 {
            if now < sweep.due_at {
                return;
            }
            sweep.due_at = now + SWEEP_MICROS;
        }
        let slice = history.slots().skip(sweep.next_slot).take(slots);
        for entity in slice.filter_map(|slot| history.owned(slot, head)) {
            let count = sweep.counts.of(watched_kind(game, timeline, entity));
            if (count.entities < FIRST_MEASURED || count.entities.is_multiple_of(MEASURED_ONE_IN))
                && let Ok(measure) = digest::measure(&entity.state)
            {
                count.measured += 1;
                count.measured_bytes += measure.size_bytes as u64;
            }
            count.entities += 1;
        }
        sweep.next_slot += slots;
        if sweep.next_slot >= history.slots().len() {
            (sweep.next_slot, self.counted) = (0, mem::take(&mut sweep.counts));
        }
    }

    fn summary(&self, tick_rate: f64) -> Vec<KindReport> {
        let per_second =
            |sum: f64, ticks: f64| if ticks > 0.0 { sum / ticks * tick_rate } else { 0.0 };
        let mut kinds = ByKind::<(Count, Costs)>::default();
        self.counted.0.iter().for_each(|(kind, count)| kinds.0.entry(kind).or_default().0 = *count);
        self.costs.0.iter().for_each(|(kind, costs)| kinds.0.entry(kind).or_default().1 = *costs);
        let report = |(kind, (count, costs)): (&str, (Count, Costs))| KindReport {
            kind: kind.into(),
            entities: count.entities,
            state_bytes: count.measured_bytes * count.entities / count.measured.max(1),
            steps_per_second: per_second(costs.steps, self.sampled_ticks),
            step_seconds_per_second: per_second(costs.step_nanos, self.sampled_ticks) / 1e9,
            client_bytes_per_second: per_second(costs.client_bytes, self.ticks),
        };
        kinds.0.into_iter().map(report).collect()
    }
}

fn watched_kind<G: Game>(game: &G, timeline: &Timeline<G>, entity: &Entity<G>) -> &'static str {
    timeline.probe().watch(entity.id, timeline.head(), || kind::of(game, entity))
}

/// Kinds beyond [`MAX_KINDS`] count as [`OTHER_KIND`].
#[derive(Default)]
struct ByKind<T>(BTreeMap<&'static str, T>);

impl<T: Default> ByKind<T> {
    fn of(&mut self, kind: &'static str) -> &mut T {
        let fits = self.0.len() < MAX_KINDS || self.0.contains_key(kind);
        self.0.entry(if fits { kind } else { OTHER_KIND }).or_default()
    }
}

impl ByKind<Count> {
    fn entities(&self) -> u64 {
        self.0.values().map(|count| count.entities).sum()
    }
}

//! A committed stretch of play, and the measures that follow from it alone.

use gamegrid_contract::Micros;
use gamegrid_world::{EntityId, Pos, Tick, collections::Map};

use crate::{
    game::{Command, REACH, VIEW},
    measure::{Measure, Score, percent},
    world::{Commands, World},
};

/// How long after an input its effect on the fight is judged.
pub const HORIZON_TICKS: Tick = 10;
/// A position that was shown further than this from the committed one is corrected visibly.
const VISIBLE_ERROR: u32 = 10;
/// Entities further than this from the player take no part in a counterfactual.
const BYSTANDER_DISTANCE: u32 = 1_000;

/// One input, and what became of it.
#[derive(Clone, Copy)]
pub struct Fate {
    pub player: EntityId,
    pub command: Command,
    /// The tick for which the client predicted it.
    pub due: Tick,
    /// The tick in which it was applied or dropped.
    pub tick: Tick,
    pub dropped: bool,
    /// It was sent in the measured time.
    pub measured: bool,
    pub sent_at: Micros,
}

/// Where a player was first told that an entity is after a tick.
pub type Showing = (Tick, EntityId, Pos);

pub struct Story {
    /// Each player's are in order.
    pub fates: Vec<Fate>,
    /// The world at the start of each tick, and after the last.
    worlds: Vec<World>,
    /// For each tick, the indices of its fates.
    by_tick: Vec<Vec<usize>>,
}

impl Story {
    /// Plays the inputs from `start` until the start of the tick `end`.
    pub fn play(start: World, end: Tick, fates: Vec<Fate>) -> Self {
        let mut by_tick = vec![Vec::new(); (end - start.tick) as usize];
        for (index, fate) in fates.iter().enumerate() {
            by_tick[(fate.tick - start.tick) as usize].push(index);
        }
        let mut world = start.clone();
        let mut story = Self { fates, worlds: vec![start], by_tick };
        while world.tick < end {
            world.step(&story.commands(world.tick), &[]);
            story.worlds.push(world.clone());
        }
        story
    }

    pub fn start(&self) -> &World {
        &self.worlds[0]
    }

    pub fn end(&self) -> &World {
        &self.worlds[self.by_tick.len()]
    }

    pub fn commands(&self, tick: Tick) -> Commands {
        let fates = self.indices(tick).iter().map(|&index| &self.fates[index]);
        fates.filter(|fate| !fate.dropped).map(|fate| (fate.player, fate.command)).collect()
    }

    /// `started` gives the time at which a tick was first run.
    pub fn score(&self, showings: &[Showing], started: impl Fn(Tick) -> f64) -> Score {
        let measured = || self.fates.iter().enumerate().filter(|(_, fate)| fate.measured);
        let late = || measured().filter(|(_, fate)| fate.tick > fate.due);
        let delays = measured()
            .filter(|(_, fate)| !fate.dropped)
            .map(|(_, fate)| (started(fate.tick) - fate.sent_at as f64) / 1e3);
        let dropped = measured().filter(|(_, fate)| fate.dropped).count();
        Score::from([
            (Measure::InputDelay, gamegrid_lab_report::mean(delays)),
            (Measure::InputsLate, percent(late().count(), measured().count())),
            (Measure::InputsDropped, percent(dropped, measured().count())),
            (Measure::LateThatMatter, late().filter(|&(it, _)| self.matters(it)).count() as f64),
            (Measure::Corrections, self.corrections(showings) as f64),
            (Measure::OwnCorrections, late().count() as f64),
            (Measure::TimeClose, self.time_close()),
        ])
    }

    /// Whether anybody would have dealt or taken another number of hits, had this late input been
    /// on time. It asks the game, and knows nothing of rings or influence.
    fn matters(&self, index: usize) -> bool {
        let late = &self.fates[index];
        let world = self.world(late.due);
        let centre = world.entity(late.player).expect("players stay").pos;
        let scene = world.part(|entity| entity.pos.within(BYSTANDER_DISTANCE, centre));
        let end = (late.tick.min(late.due + HORIZON_TICKS) + HORIZON_TICKS).min(self.end().tick);

        // Inputs keep their order, so the late one takes along those that it would overtake.
        let is_moved = |&other: &usize| other <= index && self.fates[other].player == late.player;
        let outcome = |on_time: bool| {
            let mut scene = scene.clone();
            for tick in late.due..end {
                let mut indices = self.indices(tick).to_vec();
                if on_time {
                    indices.retain(|other| !is_moved(other));
                    if tick == late.due {
                        let all = (late.due..=late.tick).flat_map(|tick| self.indices(tick));
                        indices.splice(..0, all.copied().filter(is_moved));
                    }
                }
                indices.retain(|&other| !self.fates[other].dropped || on_time && other == index);
                let fates = indices.iter().map(|&other| &self.fates[other]);
                scene.step(&fates.map(|it| (it.player, it.command)).collect::<Commands>(), &[]);
            }
            scene.fencers().map(|it| (it.state.hits, it.state.wounds)).collect::<Vec<_>>()
        };
        outcome(true) != outcome(false)
    }

    /// Each spell in which an entity was shown in a wrong place counts once for each other player
    /// who has it in view.
    fn corrections(&self, showings: &[Showing]) -> usize {
        let mut is_wrong: Map<EntityId, bool> = Map::default();
        let mut corrections = 0;
        for &(tick, id, shown) in showings {
            let world = self.world(tick + 1);
            let index = world.entities.binary_search_by_key(&id, |entity| entity.id);
            let pos = world.entities[index.expect("entities stay, in the order of their ids")].pos;
            let wrong = !pos.within(VISIBLE_ERROR, shown);
            if is_wrong.insert(id, wrong) != Some(true) && wrong {
                let others = world.fencers().filter(|it| it.id != id);
                corrections += others.filter(|it| it.pos.within(VIEW, pos)).count();
            }
        }
        corrections
    }

    /// How much of their time players spend within reach of another.
    fn time_close(&self) -> f64 {
        let (mut close, mut all) = (0, 0);
        for world in self.worlds.iter().step_by(10) {
            let places: Vec<_> = world.fencers().map(|fencer| fencer.pos).collect();
            let company = |me: &Pos| places.iter().filter(|it| it.within(REACH, *me)).count() - 1;
            close += places.iter().filter(|me| company(me) > 0).count();
            all += places.len();
        }
        percent(close, all)
    }

    fn world(&self, tick: Tick) -> &World {
        &self.worlds[(tick - self.start().tick) as usize]
    }

    fn indices(&self, tick: Tick) -> &[usize] {
        &self.by_tick[(tick - self.start().tick) as usize]
    }
}

//! The bucket with dead reckoning, after MiMaze: extrapolate what is missing, drop what is late,
//! and repair nothing.
//!
//! Four zones run the production step function on the clock and never wait. They get the inputs
//! of a production run in the ticks that it gave them, and their frames cross a network in the
//! same weather.

use std::collections::VecDeque;

use gamegrid_contract::{Micros, layout::MemberId};
use gamegrid_sim::{network::Network, plan::Weather, random::Random};
use gamegrid_world::{
    Rect, Tick,
    entity::{Entity, Message},
};

use crate::{
    game::{Meadow, TICK_MICROS, quarters},
    measure::{Measure, Score},
    run::Run,
    world::{Commands, Sighting, World},
};

/// As in the production zone.
const MAX_RECKONED_TICKS: Tick = 10;

struct Zone {
    rect: Rect,
    world: World,
    /// From each zone, the frames on their way and the latest that has come.
    links: [(VecDeque<Frame>, Frame); 4],
}

#[derive(Default)]
struct Frame {
    arrives_at: Micros,
    /// It shows the world at the start of this tick.
    tick: Tick,
    /// With their velocities.
    mirrors: Vec<(Sighting, (i32, i32))>,
    messages: Vec<Message<()>>,
    /// These are taken in however late they come, or they would be lost for good.
    crossed: Vec<Entity<Meadow>>,
}

pub fn score(run: &Run, weather: Weather, seed: u64) -> Score {
    let (start, end) = (run.story.start(), run.story.end());
    let mut network = Network::new(weather, Random::new(seed));
    let mut zones = quarters().map(|rect| Zone::new(rect, start));
    let mut waiting = Commands::new();
    for tick in start.tick..end.tick {
        let now = tick * TICK_MICROS;
        zones.iter_mut().for_each(|zone| zone.receive(now));
        // A player who is between two zones gets its inputs when it arrives.
        waiting.extend(run.story.commands(tick));
        let is_in = |id| zones.iter().any(|zone| zone.world.entity(id).is_some());
        let (commands, later): (Commands, _) = waiting.iter().partition(|(id, _)| is_in(*id));
        waiting = later;
        for from in 0..zones.len() {
            for (to, mut frame) in zones[from].step(&commands).into_iter().enumerate() {
                let [sender, receiver] = [from, to].map(|zone| MemberId(zone as u64));
                frame.arrives_at =
                    network.datagram(now, sender, receiver).expect("nothing is lost");
                zones[to].links[from].0.push_back(frame);
            }
        }
    }

    let mut world = end.part(|_| false);
    for mut zone in zones {
        zone.receive(Micros::MAX);
        world.entities.append(&mut zone.world.entities);
    }
    let mut score = run.score.clone();
    score.retain(|measure, _| OF_THE_INPUTS.contains(measure));
    score.extend([
        (Measure::Diverged, end.differences(&world) as f64),
        (Measure::HistoryBytes, world.bytes() as f64),
    ]);
    score.extend(BY_DESIGN);
    score
}

const OF_THE_INPUTS: [Measure; 3] =
    [Measure::InputsLate, Measure::InputsDropped, Measure::OwnCorrections];

/// It never waits and never goes back.
const BY_DESIGN: [(Measure, f64); 5] = [
    (Measure::WorldSpeed, 1.0),
    (Measure::TicksOnTime, 100.0),
    (Measure::Rollbacks, 0.0),
    (Measure::StepsRerun, 0.0),
    (Measure::Corrections, 0.0),
];

impl Zone {
    fn new(rect: Rect, start: &World) -> Self {
        let links = quarters().map(|other| {
            let theirs = start.entities.iter().filter(|it| other != rect && other.contains(it.pos));
            let mirrors = theirs.map(|entity| (Sighting::of(entity), (0, 0))).collect();
            (VecDeque::new(), Frame { tick: start.tick, mirrors, ..Frame::default() })
        });
        Self { rect, world: start.part(|entity| rect.contains(entity.pos)), links }
    }

    fn receive(&mut self, now: Micros) {
        for (queue, latest) in &mut self.links {
            while let Some(mut frame) = queue.pop_front_if(|frame| frame.arrives_at <= now) {
                self.world.entities.append(&mut frame.crossed);
                if frame.tick == self.world.tick {
                    self.world.messages.append(&mut frame.messages);
                }
                *latest = frame;
            }
        }
    }

    /// Runs a tick, and returns a frame for each zone. Its own shows what has just left it.
    fn step(&mut self, commands: &Commands) -> [Frame; 4] {
        let mut mirrors: Vec<Sighting> = Vec::new();
        for (_, frame) in &self.links {
            let age = (self.world.tick - frame.tick).min(MAX_RECKONED_TICKS) as i32;
            let others = frame.mirrors.iter().filter(|(it, _)| self.world.entity(it.id).is_none());
            mirrors.extend(others.map(|&(seen, (dx, dy))| Sighting {
                pos: seen.pos.offset(dx * age, dy * age),
                ..seen
            }));
        }
        let before: Vec<_> = self.world.entities.iter().map(|entity| entity.pos).collect();
        self.world.step(commands, &mirrors);

        let rules = self.world.model.rules();
        let (entities, messages) = (&self.world.entities, std::mem::take(&mut self.world.messages));
        let frames = quarters().map(|rect| {
            let band = rect.grown(rules.reach + rules.max_step);
            let moves = entities.iter().zip(&before);
            let seen = moves.filter(|(it, _)| band.contains(it.pos) && !rect.contains(it.pos));
            let crossed = entities.iter().filter(|it| rect != self.rect && rect.contains(it.pos));
            Frame {
                arrives_at: 0,
                tick: self.world.tick,
                mirrors: seen
                    .map(|(it, from)| (Sighting::of(it), (it.pos.x - from.x, it.pos.y - from.y)))
                    .collect(),
                messages: messages.clone(),
                crossed: crossed.cloned().collect(),
            }
        });
        self.world.entities.retain(|entity| self.rect.contains(entity.pos));
        frames
    }
}

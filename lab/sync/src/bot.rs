//! The players. Each meets its rival for a bout, walks off to roam alone, and comes back.
//!
//! A bot knows only what its client shows, so it plays on what the arm under test lets it see.

use gamegrid_client::{Entity, Session};
use gamegrid_contract::Micros;
use gamegrid_sim::{
    plan::{MILLI, SECOND},
    random::Random,
};
use gamegrid_world::{EntityId, Pos};

use crate::game::{BLADE, Command, Kind, SIDE, SPEED, on_border_by_turns, player_id};

pub const PLAYERS: usize = 24;
/// From one bout to the next.
pub const CYCLE: Micros = 25 * SECOND;

/// How far from the place of its bouts a player roams, and how long it takes to get there.
const HOME_DISTANCE: u32 = 2_500;
const WALK: Micros = 5 * SECOND;
const ROAM_RADIUS: u64 = 1_000;
/// A bout stays this near to its place.
const RING_RADIUS: u32 = 500;
/// A player swings at what it sees a little too far off, as it expects to close in.
const SWING_RANGE: u32 = BLADE + 50;

pub struct Bot {
    random: Random,
    rival: EntityId,
    ring: Pos,
    home: Pos,
    /// Where in its cycle it is at time 0.
    phase: Micros,
    bout: Micros,
    stroll_to: Pos,
    thinks_at: Micros,
    swings_at: Micros,
}

impl Bot {
    /// Pairs whose bouts last `bout` in each cycle. Every other pair meets on a border.
    pub fn cast(bout: Micros, random: &mut Random) -> Vec<Self> {
        let mut bots = Vec::new();
        for pair in 0..PLAYERS / 2 {
            let [x, y] = [(); 2].map(|()| random.range(2_000..SIDE as u64 - 2_000) as i32);
            let ring = on_border_by_turns(pair, Pos::new(x, y));
            let phase = random.range(0..CYCLE);
            let [dx, dy] = [(); 2].map(|()| random.range(0..200_000) as i32 - 100_000);
            for (rival, side) in [(2 * pair + 1, 1), (2 * pair, -1)] {
                let home = ring.toward(ring.offset(side * dx, side * dy), HOME_DISTANCE);
                bots.push(Self {
                    random: Random::new(random.draw()),
                    rival: player_id(rival),
                    ring,
                    home,
                    phase,
                    bout,
                    stroll_to: home,
                    thinks_at: 0,
                    swings_at: 0,
                });
            }
        }
        bots
    }

    pub fn start(&self) -> Pos {
        if self.is_at_large(0) { self.home } else { self.ring.toward(self.home, BLADE) }
    }

    /// What it does, `time` after the play began. It steers ten times a second, alone or not.
    pub fn think(&mut self, time: Micros, session: &Session) -> Vec<Command> {
        let Some(me) = session.me().filter(|_| time >= self.thinks_at) else { return Vec::new() };
        self.thinks_at = time + self.random.range(50 * MILLI..150 * MILLI);
        let here = place(me);
        let others = || session.view().entities().filter(|other| other.id() != me.id());

        let rival = others().find(|other| other.id().to_bytes() == self.rival.to_bytes());
        let goal = match rival.map(place) {
            _ if self.is_at_large(time) => self.stroll(here),
            Some(rival) if here.within(RING_RADIUS, self.ring) => self.around(rival, 400),
            _ => self.around(self.ring, 100),
        };
        let next = here.toward(goal, SPEED as u32);
        let mut commands = vec![Command::Steer((next.x - here.x) as i8, (next.y - here.y) as i8)];

        let is_target = |other: Entity| {
            here.within(SWING_RANGE, place(other))
                && other.numbers(0).next() != Some(Kind::Rock as i32)
        };
        if time >= self.swings_at && others().any(is_target) {
            self.swings_at = time + self.random.range(400 * MILLI..800 * MILLI);
            commands.push(Command::Swing);
        }
        commands
    }

    fn is_at_large(&self, time: Micros) -> bool {
        (self.bout..CYCLE - WALK).contains(&((time + self.phase) % CYCLE))
    }

    fn stroll(&mut self, here: Pos) -> Pos {
        if here.within(200, self.stroll_to) || self.random.one_in(40) {
            self.stroll_to = self.around(self.home, ROAM_RADIUS);
        }
        self.around(self.stroll_to, 100)
    }

    fn around(&mut self, centre: Pos, radius: u64) -> Pos {
        let [dx, dy] = [(); 2].map(|()| self.random.range(0..2 * radius) as i32 - radius as i32);
        centre.offset(dx, dy)
    }
}

fn place(entity: Entity) -> Pos {
    Pos::new(entity.position().x, entity.position().y)
}

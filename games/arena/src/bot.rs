//! How the bots play. They know only what a client knows, and the map.

use gamegrid::{
    Pos,
    bots::{Bot, Turn},
    client::Entity,
};

use crate::{
    map,
    wire::{COMMAND, Command, Controls, SHIP},
};

/// Heads for its goal, steers around walls, and now and then fires a burst at whoever is nearest.
#[derive(Debug, Default)]
pub struct Fighter {
    held: Controls,
    /// Turns for which it keeps its course, to get past a wall.
    detour_turns: i32,
    /// Turns for which it keeps firing.
    burst_turns: i32,
}

/// Clockwise.
const COMPASS: [(i8, i8); 8] =
    [(1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1)];
/// More than it walks in a turn, or it would swing back and forth around its goal.
const CLOSE_ENOUGH: i32 = 300;
const LOOK_AHEAD_TICKS: i32 = 6;
/// A little less than a free walk of that many ticks.
const LOOK_AHEAD_DISTANCE: u32 = 270;
const RANGE: u32 = 1_500;
const TURNS_PER_BURST: i32 = 16;
const TURNS_PER_LINE: i32 = 4_000;
const LINES: [&str; 6] =
    ["cover me!", "nice shot", "that gem is mine", "behind you", "gg", "anyone seen a medkit?"];

impl Bot for Fighter {
    fn play(&mut self, turn: &mut Turn<'_>) {
        let walk = self.steer(turn);
        let shot = self.take_aim(turn);
        let ahead = if walk == (0, 0) { self.held.aim } else { walk };
        let controls = Controls { walk, aim: shot.unwrap_or(ahead), fire: shot.is_some() };
        if controls != self.held && turn.send(COMMAND.encode(&Command::Hold(controls))) {
            self.held = controls;
        }
        if let Some(line) =
            LINES.get(turn.random_in(0..TURNS_PER_LINE * LINES.len() as i32) as usize)
        {
            turn.send(COMMAND.encode(&Command::Say(line.to_string())));
        }
    }
}

impl Fighter {
    fn steer(&mut self, turn: &mut Turn<'_>) -> (i8, i8) {
        let (pos, goal) = (turn.pos(), turn.goal());
        if self.detour_turns > 0 && is_clear(pos, self.held.walk) {
            self.detour_turns -= 1;
            return self.held.walk;
        }
        let way = |gap: i32| (gap / CLOSE_ENOUGH).signum() as i8;
        let wanted = (way(goal.x - pos.x), way(goal.y - pos.y));
        let Some(heading) = COMPASS.iter().position(|&each| each == wanted) else { return wanted };
        if is_clear(pos, wanted) {
            return wanted;
        }
        self.detour_turns = turn.random_in(1..4);
        let sense = if turn.random_in(0..2) == 0 { 1 } else { COMPASS.len() - 1 };
        let mut others = (1..8).map(|eighths| COMPASS[(heading + sense * eighths) % COMPASS.len()]);
        others.find(|&other| is_clear(pos, other)).unwrap_or(wanted)
    }

    /// The direction in which to fire, if it fires in this turn.
    fn take_aim(&mut self, turn: &mut Turn<'_>) -> Option<(i8, i8)> {
        if self.burst_turns == 0 && turn.random_in(0..TURNS_PER_BURST) == 0 {
            self.burst_turns = turn.random_in(1..5);
        }
        if self.burst_turns == 0 {
            return None;
        }
        self.burst_turns -= 1;
        let (pos, session) = (turn.pos(), turn.session());
        let others = session.view().entities().filter(|it| Some(it.id()) != session.entity_id());
        let targets = others.filter_map(living_player).filter(|&at| pos.within(RANGE, at));
        let target = targets.min_by_key(|&at| pos.distance_squared(at))?;
        let target = target.offset(turn.random_in(-90..90), turn.random_in(-90..90));
        let aim = pos.toward(target, 63);
        Some(((aim.x - pos.x) as i8, (aim.y - pos.y) as i8))
    }
}

fn living_player(entity: Entity<'_>) -> Option<Pos> {
    let health = entity.get(SHIP)?.health;
    (health > 0).then(|| Pos::new(entity.position().x, entity.position().y))
}

/// Whether a short walk in `direction` meets no wall.
fn is_clear(from: Pos, direction: (i8, i8)) -> bool {
    let end = (0..LOOK_AHEAD_TICKS).fold(from, |pos, _| map::walk(pos, direction));
    !from.within(LOOK_AHEAD_DISTANCE, end)
}

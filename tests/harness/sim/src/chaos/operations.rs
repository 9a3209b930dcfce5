//! What the chaotic game does with the globals, with logins, and with logs and retained messages.

use gamegrid_world::{Ctx, Event, Level, Login, Reference, Rules, globals::Globals};
use serde::{Deserialize, Serialize};

use super::{Chaos, Kind, Msg, State};
use crate::tally::Tally;

/// Every player has this topic, and each message on it is retained.
pub const BOARD: &str = "board";
pub const KICK: &str = "the game has had enough";
pub const DENIAL: &str = "the game is not in the mood";
/// The first is set by entities and by the operator, and the second only by the operator.
pub const VALUES: [&str; 2] = ["weather", "tax"];

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Notes {
    unix_ms: u64,
    is_away: bool,
    amiss: Option<String>,
}

/// Follows `Reference` from tick to tick.
#[derive(Default)]
pub struct Watch {
    globals: Globals,
    tally: Tally,
    amiss: Option<String>,
}

const COUNTS: [&str; 4] =
    ["broken connections heard", "resumes heard", "values read", "values set by an entity"];

pub fn draw_rules(rules: &mut Rules) {
    rules.connection_events = !(rules.seed >> 40).is_multiple_of(3);
}

pub(super) fn admit(login: &Login<'_, Chaos>) -> Result<(), String> {
    let is_moody = |me: &State| (me.memory ^ login.unix_ms()).is_multiple_of(4);
    if login.state().is_some_and(is_moody) { Err(DENIAL.into()) } else { Ok(()) }
}

pub(super) fn note(me: &mut State, events: &[Event<Msg>], cx: &mut Ctx<'_, Chaos>) {
    for event in events {
        let is_away = match event {
            Event::Disconnected => true,
            Event::Resumed => false,
            Event::Joined { .. } | Event::Left => {
                me.notes.is_away = false;
                continue;
            }
            _ => continue,
        };
        count(cx, COUNTS[usize::from(!is_away)]);
        if std::mem::replace(&mut me.notes.is_away, is_away) == is_away {
            me.notes.amiss = Some(format!("got {event:?} out of turn"));
        }
    }
}

impl Chaos {
    pub(super) fn operate(&self, me: &mut State, cx: &mut Ctx<'_, Self>) {
        // A zone whose steps never read the globals commits by other rules.
        if (self.rules.seed >> 48).is_multiple_of(2) && me.chance(cx, 6) {
            let (now, values) = (cx.unix_ms(), VALUES.map(|name| cx.value::<u64>(name)));
            if std::mem::replace(&mut me.notes.unix_ms, now) > now {
                me.notes.amiss = Some("saw the clock go back".into());
            }
            me.absorb(&(now, values));
            values.iter().flatten().for_each(|_| count(cx, COUNTS[2]));
        }
        if me.chance(cx, 300) {
            cx.set_value(VALUES[0], &Some(me.memory).filter(|it| !it.is_multiple_of(5)));
            count(cx, COUNTS[3]);
        }
        if me.chance(cx, 40) {
            cx.log(Level::Info, me.memory);
        }
        if me.kind == Kind::Nest && me.chance(cx, 150) {
            me.absorb(&(BOARD, cx.tick()));
            cx.publish_retained(BOARD, [&me.memory.to_le_bytes(), BOARD.as_bytes()].concat());
        }
        if me.kind == Kind::Player && me.chance(cx, 600) {
            cx.kick(KICK);
        }
    }
}

impl Watch {
    pub fn note(&mut self, world: &Reference<Chaos>) {
        for (series, &count) in &world.telemetry().counts {
            let name = COUNTS.into_iter().find(|name| *name == series.labels[0].1);
            self.tally.add(name.expect("nothing else is counted"), count);
        }
        let before = std::mem::replace(&mut self.globals, world.globals().clone());
        let was_set = before.clock.unix_ms > 0 && before.clock != self.globals.clock;
        self.tally.add("corrections of the clock", was_set.into());
        let is_taxed = before.value::<u64>(VALUES[1]) != self.globals.value(VALUES[1]);
        self.tally.add("values set by an operator", is_taxed.into());
        let amiss = || world.entities().find_map(|each| each.state.notes.amiss.clone());
        self.amiss = self.amiss.take().or_else(amiss);
    }

    pub fn finish(self) -> Result<Tally, String> {
        self.amiss.map_or(Ok(self.tally), |what| Err(format!("an entity {what}")))
    }
}

fn count(cx: &mut Ctx<'_, Chaos>, what: &str) {
    cx.count("happenings", &[("what", what)], 1);
}

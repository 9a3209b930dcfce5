use std::sync::Arc;

use gamegrid::{Audience, Ctx, Event, Key, Pos, Tick, View};
use serde::{Deserialize, Serialize};

use crate::{
    Arena, Beacon, Bullet, Msg, Pickup, Prize, Shooter,
    chat::Chat,
    map,
    wire::{self, Command, Controls, Death, Reason, Score, Ship},
};

const FULL_HEALTH: i32 = 100;
const DAMAGE: i32 = 25;
const KILL_POINTS: i32 = 100;
const GEM_POINTS: i32 = 25;
const RELOAD_TICKS: Tick = 4;
const OVERDRIVE_RELOAD_TICKS: Tick = 2;
const OVERDRIVE_TICKS: Tick = 160;
const RESPAWN_TICKS: Tick = 50;
const SHIELD_TICKS: Tick = 60;
/// The least time between two searches for a fight, and from a teleport to the next search.
const SEEK_GAP_TICKS: Tick = 20;
const ARRIVAL_GAP_TICKS: Tick = 100;
/// The beacon knows only some players, so those who are playing remind it this often.
const REMINDER_TICKS: Tick = 1_200;
/// The beacon is one entity, so it hears of only one death in this many.
const DEATHS_PER_REPORT: i32 = 4;

/// The engine clones this for every step, so its text is shared. Timers are deadlines and not
/// countdowns, so that it changes only when something happens and an idle player can sleep.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Player {
    pub name: Arc<str>,
    pub health: i32,
    pub points: i32,
    pub kills: i32,
    pub deaths: i32,
    hue: u16,
    online: bool,
    controls: Controls,
    loaded_at: Tick,
    may_seek_at: Tick,
    respawn_at: Option<Tick>,
    shield_until: Option<Tick>,
    overdrive_until: Option<Tick>,
    #[serde(default)]
    reminds_at: Tick,
    #[serde(default)]
    chat: Chat,
}

impl Player {
    pub fn is_alive(&self) -> bool {
        self.health > 0
    }

    /// The key's id is a hash, which spreads new players over the world. A key such as `ada@8256`
    /// chooses its tile, so that friends and tests can meet.
    pub(crate) fn create(key: &Key) -> (Pos, Self) {
        let [a, b, c, d, first, second, hue, ..] = key.id().to_bytes();
        let word = |words: &[&'static str], byte: u8| words[usize::from(byte) % words.len()];
        let name = format!("{} {}", word(&MOODS, first), word(&ANIMALS, second)).into();
        let player = Self { name, hue: u16::from(hue % 24) * 15, ..Self::default() };
        let chosen = key.as_str().rsplit_once('@').and_then(|(_, tile)| tile.parse().ok());
        (map::free_tile(chosen.unwrap_or(u32::from_le_bytes([a, b, c, d]))), player)
    }

    pub(crate) fn step(&mut self, events: &[Event<Msg>], cx: &mut Ctx<'_, Arena>) {
        self.expire(cx.tick());
        // A click can begin and end within one tick.
        let mut clicked = false;
        for event in events {
            self.handle(event, cx);
            clicked |= matches!(event, Event::Input(_)) && self.controls.fire;
        }
        // Mail wakes a parked player too, so this is not only for the step that reads `Left`.
        if !self.online {
            return cx.park();
        }
        if cx.tick() >= self.reminds_at {
            self.reminds_at = cx.tick() + REMINDER_TICKS;
            Beacon::post(Msg::Here, cx);
        }

        let firing = clicked || self.controls.fire;
        let busy = self.is_alive() && (firing || self.controls.walk != (0, 0));
        if busy {
            let pos = cx.move_to(map::walk(cx.pos(), self.controls.walk));
            if firing {
                self.fire(pos, cx);
            }
        }
        if self.is_alive() {
            Pickup::claim(cx);
        }
        if !busy && map::prize_at(cx.pos()).is_none() {
            cx.sleep_until(self.next_deadline());
        }
    }

    pub(crate) fn view(&self, out: &mut View) {
        let (shielded, overdrive) = (self.shield_until.is_some(), self.overdrive_until.is_some());
        let Self { health, hue, points, kills, deaths, .. } = *self;
        out.put(wire::SHIP, Audience::Everyone, &Ship { health, hue, shielded, overdrive });
        out.put(wire::AIM, Audience::Everyone, &self.controls.aim);
        out.put(wire::NAME, Audience::Everyone, &self.name);
        out.put(wire::SCORE, Audience::Everyone, &Score { points, kills, deaths });
        self.chat.view(out);
    }

    fn handle(&mut self, event: &Event<Msg>, cx: &mut Ctx<'_, Arena>) {
        match event {
            Event::Joined { .. } => {
                self.controls = Controls { aim: (1, 0), ..Controls::default() };
                self.online = true;
                self.respawn(cx.tick());
            }
            Event::Left => {
                (self.online, self.reminds_at) = (false, 0);
                Beacon::post(Msg::Gone { seeker: None }, cx);
            }
            Event::Input(input) => {
                if let Some(command) = input.get(wire::COMMAND) {
                    self.obey(command, cx);
                }
            }
            Event::Message { msg: Msg::Hit(shooter), .. } => self.take_hit(shooter, cx),
            Event::Message { msg: Msg::Grant(prize), .. } => self.take_prize(*prize, cx.tick()),
            Event::Mail { msg: Msg::Killed, .. } => {
                self.kills = self.kills.saturating_add(1);
                self.points = self.points.saturating_add(KILL_POINTS);
            }
            Event::Mail { msg: Msg::Sought(seeker), .. } if self.online => {
                cx.post(seeker, Msg::Fight(map::across_from(cx.pos())));
            }
            Event::Mail { msg: Msg::Sought(seeker), .. } => {
                Beacon::post(Msg::Gone { seeker: Some(seeker.clone()) }, cx);
            }
            Event::Mail { msg: Msg::Nobody, .. } => {
                self.chat.notify(Reason::NobodyToFight, cx.tick());
            }
            Event::Mail { msg: Msg::Fight(pos), .. } => {
                self.may_seek_at = cx.tick() + ARRIVAL_GAP_TICKS;
                self.shield_until = Some(cx.tick() + SHIELD_TICKS);
                cx.teleport(*pos);
            }
            _ => {}
        }
    }

    fn obey(&mut self, command: Command, cx: &mut Ctx<'_, Arena>) {
        match command {
            Command::Hold(controls) => self.controls = controls.clamped(),
            Command::Rename(name) => {
                if let Some(name) = wire::line(&name, wire::MAX_NAME_CHARS) {
                    self.name = name;
                }
            }
            Command::Say(text) => {
                if let Some(text) = wire::line(&text, wire::MAX_SPEECH_CHARS) {
                    self.chat.say(text, cx.tick());
                }
            }
            Command::Seek => self.seek(cx),
        }
    }

    fn fire(&mut self, muzzle: Pos, cx: &mut Ctx<'_, Arena>) {
        let Some(key) = cx.key().filter(|_| cx.tick() >= self.loaded_at) else { return };
        let fast = self.overdrive_until.is_some();
        self.loaded_at = cx.tick() + if fast { OVERDRIVE_RELOAD_TICKS } else { RELOAD_TICKS };
        self.shield_until = None;
        let shooter = Shooter { key: key.clone(), name: self.name.clone() };
        Bullet::fire(shooter, self.hue, muzzle, self.controls.aim, cx);
    }

    fn take_hit(&mut self, shooter: &Shooter, cx: &mut Ctx<'_, Arena>) {
        if !self.is_alive() || self.shield_until.is_some() {
            return;
        }
        self.health = (self.health - DAMAGE).max(0);
        if self.is_alive() {
            return;
        }
        self.deaths = self.deaths.saturating_add(1);
        self.respawn_at = Some(cx.tick() + RESPAWN_TICKS);
        self.overdrive_until = None;
        cx.post(&shooter.key, Msg::Killed);
        if self.deaths % DEATHS_PER_REPORT == 1 {
            Beacon::post(Msg::Fell, cx);
        }
        let (killer, victim) = (shooter.name.clone(), self.name.clone());
        cx.emit(wire::DEATH.encode(&Death { killer, victim, hue: self.hue }));
    }

    fn take_prize(&mut self, prize: Prize, now: Tick) {
        match prize {
            Prize::Gem => self.points = self.points.saturating_add(GEM_POINTS),
            Prize::Medkit if self.is_alive() => self.health = FULL_HEALTH,
            Prize::Overdrive if self.is_alive() => {
                self.overdrive_until = Some(now + OVERDRIVE_TICKS);
            }
            Prize::Medkit | Prize::Overdrive => {}
        }
    }

    fn seek(&mut self, cx: &mut Ctx<'_, Arena>) {
        if cx.tick() < self.may_seek_at {
            let reason = Reason::SoughtTooSoon { may_seek_at: self.may_seek_at };
            return self.chat.notify(reason, cx.tick());
        }
        self.may_seek_at = cx.tick() + SEEK_GAP_TICKS;
        Beacon::post(Msg::Seek, cx);
    }

    fn respawn(&mut self, now: Tick) {
        self.health = FULL_HEALTH;
        self.respawn_at = None;
        self.shield_until = Some(now + SHIELD_TICKS);
    }

    fn expire(&mut self, now: Tick) {
        self.shield_until.take_if(|tick| *tick <= now);
        self.overdrive_until.take_if(|tick| *tick <= now);
        self.chat.expire(now);
        if self.respawn_at.is_some_and(|tick| tick <= now) {
            self.respawn(now);
        }
    }

    fn next_deadline(&self) -> Tick {
        let fades_at = self.chat.next_expiry();
        let deadlines = [self.respawn_at, self.shield_until, self.overdrive_until, fades_at];
        deadlines.into_iter().flatten().min().unwrap_or(Tick::MAX)
    }
}

const MOODS: [&str; 16] = [
    "Bold", "Brisk", "Calm", "Dizzy", "Eager", "Feral", "Grim", "Jolly", "Lucky", "Mad", "Neon",
    "Odd", "Quiet", "Rusty", "Sly", "Wild",
];
const ANIMALS: [&str; 16] = [
    "Badger", "Cobra", "Crow", "Ferret", "Gecko", "Heron", "Hornet", "Lynx", "Mantis", "Moth",
    "Newt", "Otter", "Panda", "Shark", "Wolf", "Yak",
];

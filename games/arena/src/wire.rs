//! What clients and the game say to each other. `arena schema` writes the other end.

use std::sync::Arc;

use gamegrid::{Declarations, EmitType, InputType, PartType, Tick};
use serde::{Deserialize, Serialize};

use crate::Prize;

pub const SHIP: PartType<Ship> = PartType::new(0, "ship");
/// A direction. It changes far more often than the rest, so it is a part of its own.
pub const AIM: PartType<(i8, i8)> = PartType::new(1, "aim");
pub const NAME: PartType<Arc<str>> = PartType::new(2, "name");
pub const SCORE: PartType<Score> = PartType::new(3, "score");
/// For those within earshot.
pub const SPEECH: PartType<Vec<Line>> = PartType::new(4, "speech");
pub const SHOT: PartType<Shot> = PartType::new(5, "shot");
pub const PRIZE: PartType<Prize> = PartType::new(6, "prize");
/// For the owner.
pub const NOTICE: PartType<Notice> = PartType::new(7, "notice");
pub const COMMAND: InputType<Command> = InputType::new(0, "command");
pub const DEATH: EmitType<Death> = EmitType::new(0, "death");

pub(crate) const SCHEMA: Declarations =
    &[&SHIP, &AIM, &NAME, &SCORE, &SPEECH, &SHOT, &PRIZE, &NOTICE, &COMMAND, &DEATH];

/// The longest name, in characters.
pub const MAX_NAME_CHARS: usize = 16;
/// The longest line of chat, in characters.
pub const MAX_SPEECH_CHARS: usize = 80;

/// The engine checks that an input is one of these. Its values are still anybody's choice.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Command {
    Hold(Controls),
    Rename(String),
    Say(String),
    /// Asks to be taken to a fight.
    Seek,
}

/// What a player holds down. It stays in force, so clients send it only when it changes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Controls {
    /// Each is -1, 0 or 1.
    pub walk: (i8, i8),
    /// A direction, of any length but zero.
    pub aim: (i8, i8),
    pub fire: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ship {
    pub health: i32,
    pub hue: u16,
    pub shielded: bool,
    pub overdrive: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Score {
    pub points: i32,
    pub kills: i32,
    pub deaths: i32,
}

/// A bullet in flight.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shot {
    pub hue: u16,
    pub velocity: (i32, i32),
}

/// A line of chat.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Line {
    /// It rises from one line or notice of a player to the next.
    pub number: u32,
    pub text: Arc<str>,
    pub fades_at: Tick,
}

/// Tells a player why its command did nothing.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Notice {
    pub number: u32,
    pub reason: Reason,
    pub fades_at: Tick,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Reason {
    TooFast { unsaid: Arc<str> },
    NobodyToFight,
    SoughtTooSoon { may_seek_at: Tick },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Death {
    pub killer: Arc<str>,
    pub victim: Arc<str>,
    pub hue: u16,
}

impl Controls {
    /// The nearest controls that are within the rules.
    pub(crate) fn clamped(self) -> Self {
        let walk = (self.walk.0.signum(), self.walk.1.signum());
        Self { walk, aim: if self.aim == (0, 0) { (1, 0) } else { self.aim }, ..self }
    }
}

/// The start of a client's text, if that is one line.
pub(crate) fn line(text: &str, max_chars: usize) -> Option<Arc<str>> {
    let text = text.trim();
    let end = text.char_indices().nth(max_chars).map_or(text.len(), |(index, _)| index);
    let line = &text[..end];
    (!line.is_empty() && !line.contains(char::is_control)).then(|| line.into())
}

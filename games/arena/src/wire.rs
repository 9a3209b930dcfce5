//! What clients and the game say to each other. `page/src/wire.ts` is the other end.

use serde::{Deserialize, Serialize};

/// The parts of a view. Each is sent when it changes, so what changes often has its own.
pub mod part {
    /// Numbers: health, hue, shielded, in overdrive.
    pub const PLAYER: u8 = 0;
    /// Numbers: x, y.
    pub const AIM: u8 = 1;
    /// UTF-8.
    pub const NAME: u8 = 2;
    /// Numbers: points, kills, deaths.
    pub const SCORE: u8 = 3;
    /// JSON: the tick at which the line fades, and the line.
    pub const SPEECH: u8 = 4;
    /// Numbers: hue, and the velocity's x and y.
    pub const BULLET: u8 = 5;
    /// Numbers: the prize.
    pub const PICKUP: u8 = 6;
}

/// The longest name, in characters.
pub const MAX_NAME_CHARS: usize = 16;
/// The longest line of chat, in characters.
pub const MAX_SPEECH_CHARS: usize = 80;

/// What a player holds down. It stays in force, so clients send it only when it changes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Controls {
    /// Each is -1, 0 or 1.
    pub walk: (i8, i8),
    /// A direction, of any length but zero.
    pub aim: (i8, i8),
    pub fire: bool,
}

/// An input: one byte for its kind, and then its fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Command<'a> {
    Hold(Controls),
    Rename(&'a str),
    Say(&'a str),
    /// Asks to be taken to a fight.
    Seek,
}

/// What a player emits, as JSON, when it dies.
#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Death<'a> {
    pub killer: &'a str,
    pub victim: &'a str,
    pub hue: u16,
}

impl<'a> Command<'a> {
    /// Reads bytes that anyone may have written. What comes out is within the rules.
    pub fn decode(bytes: &'a [u8]) -> Option<Self> {
        match *bytes {
            [0, dx, dy, aim_x, aim_y, fire] => Some(Self::Hold(Controls {
                walk: ((dx as i8).signum(), (dy as i8).signum()),
                aim: if (aim_x, aim_y) == (0, 0) { (1, 0) } else { (aim_x as i8, aim_y as i8) },
                fire: fire != 0,
            })),
            [1, ref text @ ..] => line(text, MAX_NAME_CHARS).map(Self::Rename),
            [2, ref text @ ..] => line(text, MAX_SPEECH_CHARS).map(Self::Say),
            [3] => Some(Self::Seek),
            _ => None,
        }
    }

    pub fn encode(self) -> Vec<u8> {
        match self {
            Self::Hold(Controls { walk, aim, fire }) => {
                vec![0, walk.0 as u8, walk.1 as u8, aim.0 as u8, aim.1 as u8, fire.into()]
            }
            Self::Rename(name) => [&[1], name.as_bytes()].concat(),
            Self::Say(text) => [&[2], text.as_bytes()].concat(),
            Self::Seek => vec![3],
        }
    }
}

/// The start of `bytes`, if that is one line of text.
fn line(bytes: &[u8], max_chars: usize) -> Option<&str> {
    let text = str::from_utf8(bytes).ok()?.trim();
    let end = text.char_indices().nth(max_chars).map_or(text.len(), |(index, _)| index);
    Some(&text[..end]).filter(|text| !text.is_empty() && !text.contains(char::is_control))
}

//! What clients and the game say to each other, all of it JSON but the terrain.
//! `page/src/wire.ts` is the other end.

use gamegrid::{Audience, Tick, View};
use serde::{Deserialize, Serialize};

use crate::{Breed, Ctx, Goods, Item};

/// The parts of a view.
pub mod part {
    /// A [`Look`](super::Look).
    pub const LOOK: u8 = 0;
    /// A [`Sheet`](super::Sheet), for the owner.
    pub const SHEET: u8 = 1;
    /// A [`Speech`](super::Speech), for those within earshot.
    pub const SPEECH: u8 = 2;
    /// The first of nine chunks around a player, for the owner, so that clients need no assets.
    /// Numbers: the chunk's column and row, and then one for each row of its tiles. A tile has
    /// two bits, the leftmost the lowest: 1 if it is blocked, and 2 if it is decorated.
    pub const TERRAIN: u8 = 16;
}

/// The topic to which every player is subscribed. A party's topic is its key.
pub const GLOBAL_TOPIC: &str = "global";
/// The service that approves a [`Purchase`]. Any error from it is a refusal.
pub const SHOP_SERVICE: &str = "shop";
/// The longest name of a player or a party, in characters.
pub const MAX_NAME_CHARS: usize = 16;
/// The longest line of chat, in characters.
pub const MAX_CHAT_CHARS: usize = 120;

/// An input. Entities are named by their ids, in hexadecimal.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "do", rename_all = "snake_case")]
pub enum Command {
    /// Walks there, or as near as it can.
    Go {
        x: i32,
        y: i32,
    },
    /// Walks to `target`, last seen at `x` and `y`, and attacks, takes, mounts or enters it.
    Use {
        target: String,
        x: i32,
        y: i32,
    },
    /// Hits every monster around.
    Cleave,
    Drink,
    Dismount,
    Hide {
        on: bool,
    },
    Say {
        channel: Channel,
        text: String,
    },
    Rename {
        name: String,
    },
    /// Leaves the present party, and joins or founds the named one, if there is a name.
    Party {
        name: Option<String>,
    },
    /// Works near a shop.
    Buy {
        item: Item,
    },
    Offer {
        to: String,
        give: Goods,
        want: Goods,
    },
    /// It names the [`Trade`], so that a click cannot land on one that has just replaced it.
    Accept {
        number: u64,
    },
    Cancel,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Channel {
    Local,
    Party,
    Global,
}

/// What onlookers see of an entity.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Look {
    Player { name: String, health: u32, hidden: bool, riding: bool },
    Monster { breed: Breed, health: u32, max_health: u32 },
    Loot,
    Horse { ridden: bool },
    Shop,
    Portal,
    Gate,
    Exit,
}

/// What only its player sees of a character.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sheet {
    pub goods: Goods,
    pub trade: Option<Trade>,
    /// The name, and the members' names. There are none until the party has answered.
    pub party: Option<(String, Vec<String>)>,
    /// The game's last word to the player.
    pub notice: Option<Speech>,
    /// It is walking or fighting.
    pub busy: bool,
}

/// A trade, from one side.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Trade {
    pub number: u64,
    /// The name of the one who proposed it.
    pub proposer: String,
    pub give: Goods,
    pub get: Goods,
    /// This side's goods are with the escrow.
    pub paid: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Speech {
    pub tick: Tick,
    pub text: String,
}

/// What is published on a topic. The game's own announcements have no name.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Chat {
    pub name: Option<String>,
    pub text: String,
}

/// What is emitted by whoever is hit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Blow {
    pub damage: u32,
}

/// The request to the [shop's service](SHOP_SERVICE).
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Purchase {
    /// The buyer's key.
    pub player: String,
    pub item: Item,
    pub gold: u64,
}

impl Look {
    pub(crate) fn show(&self, out: &mut View) {
        out.json(part::LOOK, Audience::Everyone, self);
    }
}

impl Chat {
    pub(crate) fn announce(text: &str, cx: &mut Ctx<'_>) {
        cx.publish(GLOBAL_TOPIC, json(&Self { name: None, text: text.into() }));
    }
}

impl Blow {
    pub(crate) fn show(self, cx: &mut Ctx<'_>) {
        cx.emit(json(&self));
    }
}

pub(crate) fn json(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("the types of this module are plain JSON")
}

/// The start of a client's text, if that is one line.
pub(crate) fn line(text: &str, max_chars: usize) -> Option<String> {
    let line: String = text.trim().chars().take(max_chars).collect();
    Some(line).filter(|line| !line.is_empty() && !line.contains(char::is_control))
}

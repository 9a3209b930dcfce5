//! What clients and the game say to each other. `realm schema` writes the other end.

use gamegrid::{
    Audience, Declarations, EmitType, EntityId, InputType, PartType, Pos, Tick, TopicType, View,
};
use serde::{Deserialize, Serialize};

use crate::{Breed, Ctx, Goods, Item, map::CHUNK_TILES};

pub const LOOK: PartType<Look> = PartType::new(0, "look");
/// For the owner.
pub const SHEET: PartType<Sheet> = PartType::new(1, "sheet");
/// What a player has said, for those within earshot.
pub const SPEECH: PartType<Vec<Line>> = PartType::new(2, "speech");
/// What the game tells the owner.
pub const NOTICES: PartType<Vec<Line>> = PartType::new(3, "notices");
/// The owner's lines of chat that were refused.
pub const UNSAID: PartType<Vec<Line>> = PartType::new(4, "unsaid");
/// The ground around a player, for the owner, so that clients need no assets.
pub const TERRAIN: PartType<[Chunk; 9]> = PartType::new(5, "terrain");
pub const COMMAND: InputType<Command> = InputType::new(0, "command");
pub const BLOW: EmitType<Blow> = EmitType::new(0, "blow");
/// Every player is subscribed to it, and to the subtopic that is its party's name.
pub const CHAT: TopicType<Chat> = TopicType::new("chat");

pub(crate) const SCHEMA: Declarations =
    &[&LOOK, &SHEET, &SPEECH, &NOTICES, &UNSAID, &TERRAIN, &COMMAND, &BLOW, &CHAT];

/// The service that approves a [`Purchase`]. Any error from it is a refusal.
pub const SHOP_SERVICE: &str = "shop";
/// The longest name of a player or a party, in characters.
pub const MAX_NAME_CHARS: usize = 16;
/// The longest line of chat, in characters.
pub const MAX_CHAT_CHARS: usize = 120;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Command {
    /// Walks there, or as near as it can.
    Go {
        x: i32,
        y: i32,
    },
    /// Walks to `target`, last seen at `x` and `y`, and attacks, takes, mounts or enters it.
    Use {
        target: EntityId,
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
        to: EntityId,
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
#[serde(rename_all = "snake_case")]
pub enum Look {
    Player {
        name: String,
        health: u32,
        hidden: bool,
        riding: bool,
        trading: bool,
    },
    Monster {
        breed: Breed,
        health: u32,
        max_health: u32,
    },
    Loot,
    Horse {
        ridden: bool,
    },
    Shop,
    Portal {
        to: Pos,
        near: Landmark,
    },
    /// A dungeon lasts for `open_ticks` from the first entry.
    Gate {
        open_ticks: Tick,
    },
    Exit,
    /// It can be boarded and left while it is `docked`.
    Ferry {
        docked: bool,
    },
}

/// A square of the ground.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Chunk {
    pub column: i32,
    pub row: i32,
    /// The rows of its tiles. A tile has two bits, the leftmost the lowest: 1 if it is blocked, and
    /// 2 if it is decorated.
    pub strips: [u32; CHUNK_TILES as usize],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Landmark {
    Town,
    Lair,
}

/// What only its player sees of a character.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sheet {
    pub goods: Goods,
    pub trade: Option<Trade>,
    /// What it has paid for, and waits for the shop to hand over.
    pub order: Option<Item>,
    pub party: Option<Roster>,
    /// It waits for a dungeon to let it in.
    pub knocking: bool,
    /// When the dungeon that it is in puts it out.
    pub dungeon_closes_at: Option<Tick>,
    /// It is walking or fighting.
    pub busy: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Roster {
    pub name: String,
    /// The player is among them. There are none until the party has answered.
    pub members: Vec<Companion>,
}

/// A member of the player's party. Its id and place are known once it has reported.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Companion {
    pub name: String,
    pub id: Option<EntityId>,
    pub place: Option<Pos>,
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
    #[serde(default)]
    pub expires_at: Tick,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Line {
    /// It rises from line to line of one list, so that a client can show each once.
    pub number: u32,
    pub text: String,
    pub fades_at: Tick,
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

/// The request to the [shop's service](SHOP_SERVICE), as JSON.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Purchase {
    /// The buyer's key.
    pub player: String,
    pub item: Item,
    pub gold: u64,
}

impl Look {
    pub(crate) fn show(&self, out: &mut View) {
        out.put(LOOK, Audience::Everyone, self);
    }
}

impl Chat {
    pub(crate) fn announce(text: &str, cx: &mut Ctx<'_>) {
        cx.publish_retained(CHAT.name(), CHAT.encode(&Self { name: None, text: text.into() }));
    }
}

impl Blow {
    pub(crate) fn show(self, cx: &mut Ctx<'_>) {
        cx.emit(BLOW.encode(&self));
    }
}

/// The start of a client's text, if that is one line.
pub(crate) fn line(text: &str, max_chars: usize) -> Option<String> {
    let line: String = text.trim().chars().take(max_chars).collect();
    Some(line).filter(|line| !line.is_empty() && !line.contains(char::is_control))
}

//! A player's bag and quests, in each of the three forms that a game can give a large state.

use bytes::Bytes;
use gamegrid::{Audience, Shared, View};
use serde::{Deserialize, Serialize};

/// The parts that only their owner gets.
pub(crate) const BAG: u8 = 1;
pub(crate) const QUESTS: u8 = 2;

const SLOTS: usize = 100;
const QUEST_COUNT: u64 = 30;
const ITEMS: [&str; 8] = [
    "iron sword",
    "healing potion",
    "oak plank",
    "leather boots",
    "arrow",
    "roasted venison",
    "copper ore",
    "torch",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Form {
    /// Structs in a `Shared`, shown as JSON.
    Shared,
    /// Packed by hand, and shown as those bytes.
    Packed,
    /// Structs as they are, shown as JSON.
    Plain,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Goods {
    Shared { bag: Shared<Vec<Slot>>, quests: Shared<Vec<Quest>> },
    Packed { bag: Bytes, quests: Bytes },
    Plain { bag: Vec<Slot>, quests: Vec<Quest> },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Slot {
    name: String,
    count: u16,
    wear: u16,
    stats: [u16; 3],
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Quest {
    title: String,
    stage: u8,
    progress: u16,
}

impl Form {
    pub const ALL: [Self; 3] = [Self::Shared, Self::Packed, Self::Plain];

    pub fn name(self) -> &'static str {
        ["shared", "packed", "plain"][self as usize]
    }
}

impl Goods {
    pub fn new(form: Form, luck: u64) -> Self {
        let draw = |index: u64| (luck ^ index).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(23);
        let bag: Vec<_> = (0..SLOTS as u64).map(|index| Slot::new(draw(index))).collect();
        let quest = |index: u64| Quest {
            title: format!("errand for stall {index}"),
            stage: (draw(index) % 5) as u8,
            progress: (draw(index) % 1_000) as u16,
        };
        let quests: Vec<_> = (0..QUEST_COUNT).map(quest).collect();
        match form {
            Form::Shared => Self::Shared { bag: bag.into(), quests: quests.into() },
            Form::Packed => Self::Packed { bag: pack(&bag), quests: pack(&quests) },
            Form::Plain => Self::Plain { bag, quests },
        }
    }

    pub fn form(&self) -> Form {
        match self {
            Self::Shared { .. } => Form::Shared,
            Self::Packed { .. } => Form::Packed,
            Self::Plain { .. } => Form::Plain,
        }
    }

    /// Puts something else into one slot.
    pub fn trade(&mut self, roll: u64) {
        let (index, slot) = ((roll >> 56) as usize % SLOTS, Slot::new(roll));
        match self {
            Self::Shared { bag, .. } => bag[index] = slot,
            Self::Plain { bag, .. } => bag[index] = slot,
            Self::Packed { bag, .. } => {
                let mut slots: Vec<Slot> = postcard::from_bytes(bag).expect("`pack` wrote them");
                slots[index] = slot;
                *bag = pack(&slots);
            }
        }
    }

    pub fn show(&self, out: &mut View) {
        match self {
            Self::Shared { bag, quests } => {
                out.json(BAG, Audience::Owner, bag);
                out.json(QUESTS, Audience::Owner, quests);
            }
            Self::Packed { bag, quests } => {
                out.bytes(BAG, Audience::Owner, bag);
                out.bytes(QUESTS, Audience::Owner, quests);
            }
            Self::Plain { bag, quests } => {
                out.json(BAG, Audience::Owner, bag);
                out.json(QUESTS, Audience::Owner, quests);
            }
        }
    }
}

impl Slot {
    fn new(roll: u64) -> Self {
        let number = |shift: u32, limit: u16| (roll >> shift) as u16 % limit;
        Self {
            name: ITEMS[roll as usize % ITEMS.len()].into(),
            count: 1 + number(3, 99),
            wear: number(10, 1_000),
            stats: [20, 30, 40].map(|shift| number(shift, 200)),
        }
    }
}

fn pack(list: &impl Serialize) -> Bytes {
    postcard::to_stdvec(list).expect("plain data packs").into()
}

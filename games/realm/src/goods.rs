//! What has value.

use std::ops::{Add, AddAssign};

use serde::{Deserialize, Serialize};

/// An amount of everything. A missing field is 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Goods {
    pub gold: u64,
    pub potions: u64,
    pub swords: u64,
    pub gems: u64,
}

/// What the shop sells.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Item {
    Potion,
    Sword,
}

impl Goods {
    pub const NONE: Self = Self::gold(0);

    pub const fn gold(gold: u64) -> Self {
        Self { gold, potions: 0, swords: 0, gems: 0 }
    }

    /// Removes all of `amount`, or nothing if some of it is missing.
    #[must_use]
    pub fn take(&mut self, amount: Self) -> bool {
        let rest = || {
            Some(Self {
                gold: self.gold.checked_sub(amount.gold)?,
                potions: self.potions.checked_sub(amount.potions)?,
                swords: self.swords.checked_sub(amount.swords)?,
                gems: self.gems.checked_sub(amount.gems)?,
            })
        };
        rest().map(|rest| *self = rest).is_some()
    }
}

impl Add for Goods {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            gold: self.gold + other.gold,
            potions: self.potions + other.potions,
            swords: self.swords + other.swords,
            gems: self.gems + other.gems,
        }
    }
}

impl AddAssign for Goods {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Item {
    pub const fn one(self) -> Goods {
        match self {
            Self::Potion => Goods { potions: 1, ..Goods::NONE },
            Self::Sword => Goods { swords: 1, ..Goods::NONE },
        }
    }

    pub const fn price(self) -> Goods {
        match self {
            Self::Potion => Goods::gold(10),
            Self::Sword => Goods::gold(60),
        }
    }
}

//! The account of what was minted, burned and done, and its audit.

use std::collections::BTreeMap;

use gamegrid::Event;
use serde::{Deserialize, Serialize};

use crate::{Ctx, Goods, Msg, State, keys};

/// A share of the world's accounts. Players keep their own, and others post theirs to a ledger.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Books {
    pub minted: Goods,
    pub burned: Goods,
    pub deeds: BTreeMap<Deed, u64>,
}

/// What the game counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Deed {
    Login,
    Logout,
    Death,
    Drink,
    Cleave,
    MonsterSlain,
    BossRisen,
    BossSlain,
    Looted,
    LootRotted,
    /// Counted once for both sides.
    Traded,
    TradeCancelled,
    Bought,
    Refunded,
    LocalChat,
    PartyChat,
    GlobalChat,
    PartyJoined,
    PortalTaken,
    DungeonEntered,
    DungeonLeft,
    Mounted,
    Hid,
    /// By a new season.
    Gifted,
}

/// The sum over a whole world.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Audit {
    /// In inventories, orders, escrows and loot, and in the mail.
    pub held: Goods,
    pub books: Books,
}

/// Adds up every state, live or parked, and every posted message that has not been read. They
/// must be of one instant, such as a stopped world's. Sent messages carry nothing of value.
pub fn audit(
    states: impl IntoIterator<Item = State>,
    mail: impl IntoIterator<Item = Msg>,
) -> Audit {
    let mut sum = Audit::default();
    for state in states {
        match state {
            State::Player(player) => {
                sum.held += player.holdings();
                sum.books.add(&player.books);
            }
            State::Loot(loot) => sum.held += loot.goods,
            State::Escrow(escrow) => sum.held += escrow.holdings(),
            State::Ledger(books) => sum.books.add(&books),
            _ => {}
        }
    }
    for msg in mail {
        match msg {
            Msg::Looted(goods) | Msg::Pay(goods) | Msg::Settled { goods, .. } => sum.held += goods,
            Msg::Open(terms) => sum.held += terms.give,
            Msg::Entry(books) => sum.books.add(&books),
            _ => {}
        }
    }
    sum
}

impl Audit {
    /// Whether nothing was lost or doubled.
    pub fn is_balanced(&self) -> bool {
        self.held + self.books.burned == self.books.minted
    }

    /// How often it happened.
    pub fn count(&self, deed: Deed) -> u64 {
        self.books.deeds.get(&deed).copied().unwrap_or(0)
    }
}

impl Books {
    pub(crate) fn of(deed: Deed) -> Self {
        Self { deeds: [(deed, 1)].into(), ..Self::default() }
    }

    pub(crate) fn note(&mut self, deed: Deed) {
        *self.deeds.entry(deed).or_default() += 1;
    }

    /// Posts the entry to a ledger.
    pub(crate) fn file(self, cx: &mut Ctx<'_>) {
        cx.post(&keys::ledger(cx.id()), Msg::Entry(self));
    }

    /// A ledger's step.
    pub(crate) fn step(&mut self, events: &[Event<Msg>], cx: &mut Ctx<'_>) {
        for event in events {
            if let Event::Mail { msg: Msg::Entry(entry), .. } = event {
                self.add(entry);
            }
        }
        cx.sleep();
    }

    fn add(&mut self, other: &Self) {
        self.minted += other.minted;
        self.burned += other.burned;
        for (&deed, count) in &other.deeds {
            *self.deeds.entry(deed).or_default() += count;
        }
    }
}

//! How the bots play. They know only what a client knows, so they play on any map.

use gamegrid::{
    EntityId, Pos,
    bots::{Bot, Turn},
};

use crate::{
    Breed, Goods, Item, Player, REACH,
    wire::{COMMAND, Channel, Command, LOOK, Look, SHEET, Sheet},
};

/// Runs one errand after another, chosen at random among those that it sees a chance for.
#[derive(Debug, Default)]
pub struct Adventurer {
    /// Turns until it looks for another errand, even if this one is not over.
    patience: i32,
    /// Turns until its view is sure to show its last command.
    pause: i32,
    /// What it does once it has arrived.
    then: Option<Command>,
}

/// What a bot sees.
#[derive(Clone, Debug)]
pub struct Sight {
    pub pos: Pos,
    /// Where to head when it has nothing better to do.
    pub goal: Pos,
    pub me: Look,
    pub sheet: Sheet,
    pub around: Vec<(EntityId, Pos, Look)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Move {
    Send(Command),
    LogOutAndIn,
}

const PAUSE_TURNS: i32 = 2;
const PATIENCE_TURNS: i32 = 50;
const PARTIES: i32 = 100;
const LINES: [&str; 5] =
    ["well met", "wolves to the east", "potions for sale", "who is for the dragon?", "nice horse"];

impl Bot for Adventurer {
    fn play(&mut self, turn: &mut Turn<'_>) {
        if self.is_resting() {
            return;
        }
        let Some(sight) = look(turn) else { return };
        match self.think(&sight, &mut |below| turn.random_in(0..below)) {
            Some(Move::Send(command)) => drop(turn.send(COMMAND.encode(&command))),
            Some(Move::LogOutAndIn) => turn.log_out_and_in(),
            None => {}
        }
    }
}

impl Adventurer {
    /// Counts a turn, and returns whether the bot sits it out.
    pub fn is_resting(&mut self) -> bool {
        (self.pause, self.patience) = (self.pause.max(0) - 1, self.patience.max(0) - 1);
        self.pause >= 0
    }

    /// Decides on a turn. `roll(n)` gives a random number from 0 to just under `n`.
    pub fn think(&mut self, sight: &Sight, roll: &mut dyn FnMut(i32) -> i32) -> Option<Move> {
        self.pause = PAUSE_TURNS;
        let Look::Player { health: health @ 1.., hidden, riding, .. } = sight.me else {
            return None;
        };
        let Sheet { goods, trade, party, busy, .. } = &sight.sheet;
        if let Some(trade) = trade.as_ref().filter(|trade| !trade.paid) {
            return Some(match roll(12) {
                0 => Move::LogOutAndIn,
                1 | 2 => Move::Send(Command::Cancel),
                _ if !{ *goods }.take(trade.give) => Move::Send(Command::Cancel),
                _ => Move::Send(Command::Accept { number: trade.number }),
            });
        } else if health < Player::MAX_HEALTH / 2 && goods.potions > 0 {
            return Some(Move::Send(Command::Drink));
        } else if *busy && self.patience > 0 {
            let beset = sight.nearest(200, |look| matches!(look, Look::Monster { .. })).is_some();
            return (beset && roll(6) == 0).then_some(Move::Send(Command::Cleave));
        } else if let Some(command) = self.then.take() {
            return Some(Move::Send(command));
        }

        self.patience = PATIENCE_TURNS;
        let any = |wanted: Look| sight.nearest(u32::MAX, |look| *look == wanted);
        let is_boss = |look: &Look| matches!(look, Look::Monster { breed: Breed::Dragon, .. });
        let monster = |radius| sight.nearest(radius, |look| matches!(look, Look::Monster { .. }));
        let urgent = (sight.nearest(REACH, |look| *look == Look::Loot))
            .or_else(|| sight.nearest(u32::MAX, is_boss))
            .or_else(|| monster(300));
        let say = |channel, line: i32| Command::Say { channel, text: LINES[line as usize].into() };
        let line = roll(LINES.len() as i32);
        let errand = match roll(100) {
            _ if urgent.is_some() && roll(8) > 0 => urgent,
            0..40 if sight.pos.layer != 0 => any(Look::Exit),
            _ if sight.pos.layer != 0 => monster(u32::MAX).or_else(|| any(Look::Exit)),
            0..15 => monster(u32::MAX),
            15..30 => sight.offer(roll),
            30..38 => sight.nearest(u32::MAX, |look| matches!(look, Look::Portal { .. })),
            38..43 => sight.nearest(u32::MAX, |look| matches!(look, Look::Gate { .. })),
            43..51 if riding => Some(Command::Dismount),
            43..51 => any(Look::Horse { ridden: false }),
            51..59 => any(Look::Shop).inspect(|_| {
                let rich = goods.swords == 0 && goods.gold >= Item::Sword.price().gold;
                self.then =
                    Some(Command::Buy { item: if rich { Item::Sword } else { Item::Potion } });
            }),
            59..63 => Some(Command::Hide { on: !hidden }),
            63..67 => Some(say(Channel::Local, line)),
            67..74 if party.is_some() => Some(say(Channel::Party, line)),
            67..75 => Some(Command::Party { name: Some(format!("band {}", roll(PARTIES))) }),
            75 => Some(say(Channel::Global, line)),
            76 | 77 => return Some(Move::LogOutAndIn),
            _ => None,
        };
        Some(Move::Send(errand.unwrap_or_else(|| {
            self.patience = PATIENCE_TURNS / 3;
            Command::Go { x: sight.goal.x, y: sight.goal.y }
        })))
    }
}

impl Sight {
    /// The command to use the nearest such thing.
    fn nearest(&self, radius: u32, wanted: impl Fn(&Look) -> bool) -> Option<Command> {
        let found = self.around.iter().filter(|it| wanted(&it.2) && self.pos.within(radius, it.1));
        let (id, pos, _) = found.min_by_key(|it| self.pos.distance_squared(it.1))?;
        Some(Command::Use { target: *id, x: pos.x, y: pos.y })
    }

    fn offer(&self, roll: &mut dyn FnMut(i32) -> i32) -> Option<Command> {
        let can_trade =
            |look: &Look| matches!(look, Look::Player { hidden: false, health: 1.., .. });
        let Command::Use { target: to, .. } = self.nearest(REACH, can_trade)? else { return None };
        let gold = Goods::gold(1 + roll(12) as u64);
        let (give, want) = match self.sheet.goods {
            Goods { gems: 1.., .. } => (Goods { gems: 1, ..Goods::NONE }, gold),
            Goods { potions: 2.., .. } => (Item::Potion.one(), gold),
            _ => (gold, Item::Potion.one()),
        };
        Some(Command::Offer { to, give, want })
    }
}

fn look(turn: &Turn<'_>) -> Option<Sight> {
    let (session, pos) = (turn.session(), turn.pos());
    let me = session.me()?;
    let others = session.view().entities().filter(|other| other.id() != me.id());
    let around = others.filter_map(|other| {
        let at = Pos::new(other.position().x, other.position().y).on_layer(pos.layer);
        Some((EntityId::from_bytes(other.id().to_bytes()), at, other.get(LOOK)?))
    });
    let (around, sheet) = (around.collect(), me.get(SHEET)?);
    Some(Sight { pos, goal: turn.goal(), me: me.get(LOOK)?, sheet, around })
}

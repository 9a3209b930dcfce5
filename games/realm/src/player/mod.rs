//! A player's character: its life, its commands and its view.

mod commerce;
mod errand;
mod passage;
mod social;

use gamegrid::{Audience, EntityId, Event, Key, Pos, Shared, Tick, View};
use serde::{Deserialize, Serialize};

use self::{
    commerce::{Deal, Order},
    errand::Errand,
    social::Membership,
};
use crate::{
    Books, Ctx, Deed, Goods, Item, Msg, Public, SECOND,
    feed::Feed,
    map::{Map, Site},
    walker::Walker,
    wire::{self, Blow, Command, Look, MAX_NAME_CHARS, Sheet},
};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Player {
    pub name: String,
    pub health: u32,
    pub goods: Goods,
    /// A walk changes the player in every tick, and this seldom, so it is not copied or hashed anew.
    pub books: Shared<Books>,
    pub hidden: bool,
    pub mount: Option<EntityId>,
    key: Key,
    online: bool,
    /// Picks the terrain in its view. It follows the position only from chunk to chunk.
    vantage: Pos,
    /// Where a teleport takes it at the end of this step.
    leaving_for: Option<Pos>,
    revives_at: Tick,
    errand: Option<Errand>,
    walker: Walker,
    strikes_at: Tick,
    /// The dungeon that it has asked to enter.
    knocking: Option<Key>,
    /// When its dungeon closes, and where it came from.
    visit: Option<(Tick, Pos)>,
    deal: Option<Deal>,
    deals: u64,
    order: Option<Order>,
    party: Option<Membership>,
    /// When it has all its lines of chat to spend again.
    speaks_at: Tick,
    /// How many lines were refused since it last had them all.
    #[serde(default)]
    excess_lines: u32,
    #[serde(default)]
    pub(crate) banned_until_ms: u64,
    #[serde(default)]
    said: Feed,
    #[serde(default)]
    unsaid: Feed,
    #[serde(default)]
    notices: Feed,
}

const REVIVE_TICKS: Tick = 3 * SECOND;
const POTION_HEALTH: u32 = 60;

impl Player {
    pub const MAX_HEALTH: u32 = 100;
    /// What is minted for a new player.
    pub const PURSE: Goods = Goods { gold: 50, potions: 2, swords: 0, gems: 0 };
    /// How far local chat carries.
    pub const EARSHOT: u32 = 800;

    pub(crate) fn new(key: Key, pos: Pos) -> Self {
        Self {
            name: format!("Hero {:.4}", key.id().to_string()),
            health: Self::MAX_HEALTH,
            goods: Self::PURSE,
            books: Shared::new(Books { minted: Self::PURSE, ..Books::default() }),
            hidden: false,
            mount: None,
            key,
            online: false,
            vantage: pos,
            leaving_for: None,
            revives_at: 0,
            errand: None,
            walker: Walker::default(),
            strikes_at: 0,
            knocking: None,
            visit: None,
            deal: None,
            deals: 0,
            order: None,
            party: None,
            speaks_at: 0,
            excess_lines: 0,
            banned_until_ms: 0,
            said: Feed::default(),
            unsaid: Feed::default(),
            notices: Feed::default(),
        }
    }

    pub(crate) fn step(&mut self, map: &Map, events: &[Event<Msg>], cx: &mut Ctx<'_>) {
        for event in events {
            self.handle(event, cx);
        }
        let now = cx.tick();
        for feed in [&mut self.said, &mut self.unsaid, &mut self.notices] {
            feed.expire(now);
        }
        // A wall can appear under a player when the world restarts with another map.
        let is_walled_in = cx.attachment().is_none() && !map.is_open(cx.pos());
        let is_astray = cx.pos().layer != 0 && !cx.in_instance();
        if (self.health == 0 && now >= self.revives_at) || is_walled_in || is_astray {
            let home = map.nearest(Site::Start, self.visit.take().map_or(cx.pos(), |it| it.1));
            (self.health, self.leaving_for) = (Self::MAX_HEALTH, Some(map.beside(home, now)));
        }
        if self.is_active() && self.leaving_for.is_none() {
            self.run_errand(map, cx);
        }
        let reports_at = self.report_to_party(cx);

        if let Some(to) = self.leaving_for.take() {
            self.halt();
            cx.teleport(to);
        } else if !self.online {
            // On the ferry, it comes back on the ferry.
            cx.park();
        } else if self.errand.is_none() && self.mount.is_none() {
            cx.sleep_until(self.next_deadline(reports_at));
        }
        if !Map::same_chunk(self.vantage, cx.pos()) {
            self.vantage = cx.pos();
        }
    }

    pub(crate) fn public(&self) -> Public {
        if self.is_active() && !self.hidden {
            Public::Player { key: self.key.clone(), mount: self.mount }
        } else {
            Public::Nothing
        }
    }

    pub(crate) fn view(&self, map: &Map, out: &mut View) {
        // One that was woken for its mail is not there for anybody.
        if !self.online {
            return;
        }
        let party = self.party_topic();
        let audience = match (self.hidden, &party) {
            (false, _) => Audience::Everyone,
            (true, Some(topic)) => Audience::Topic(topic),
            (true, None) => Audience::Owner,
        };
        let (name, health, hidden) = (self.name.clone(), self.health, self.hidden);
        let (riding, trading) = (self.mount.is_some(), self.deal.is_some());
        let look = Look::Player { name, health, hidden, riding, trading };
        out.put(wire::LOOK, audience, &look);
        let listeners = if hidden { Audience::Owner } else { Audience::Within(Self::EARSHOT) };
        for (part, audience, feed) in [
            (wire::SPEECH, listeners, &self.said),
            (wire::UNSAID, Audience::Owner, &self.unsaid),
            (wire::NOTICES, Audience::Owner, &self.notices),
        ] {
            if !feed.lines.is_empty() {
                out.put(part, audience, &feed.lines);
            }
        }
        let sheet = Sheet {
            goods: self.goods,
            trade: self.deal.as_ref().map(|deal| deal.trade.clone()),
            order: self.order.as_ref().map(|order| order.item),
            party: self.party.as_ref().map(Membership::roster),
            knocking: self.knocking.is_some(),
            dungeon_closes_at: self.visit.map(|(closes_at, _)| closes_at),
            busy: self.errand.is_some(),
        };
        out.put(wire::SHEET, Audience::Owner, &sheet);
        out.put(wire::TERRAIN, Audience::Owner, &map.chunks_around(self.vantage));
        out.subscribe(wire::CHAT.name());
        if let Some(topic) = &party {
            out.subscribe(topic);
        }
    }

    fn handle(&mut self, event: &Event<Msg>, cx: &mut Ctx<'_>) {
        match event {
            Event::Joined { claims, .. } => {
                self.online = true;
                self.books.note(Deed::Login);
                let claims: serde_json::Value = serde_json::from_str(claims).unwrap_or_default();
                self.rename(claims["name"].as_str().unwrap_or_default());
            }
            Event::Disconnected => self.errand = None,
            Event::Left => {
                self.online = false;
                self.books.note(Deed::Logout);
                self.halt();
                self.cancel_trade(cx);
                self.leave_party(cx);
            }
            Event::Input(input) => {
                let seen = Some(input.seen_tick()).filter(|tick| *tick > 0).unwrap_or(cx.tick());
                if let Some(command) = input.get(wire::COMMAND) {
                    self.obey(command, seen, cx);
                }
            }
            Event::Message { msg: Msg::Hit { damage }, .. } => self.suffer(*damage, cx),
            Event::Message { from, msg: Msg::Seated, .. } => self.take_seat(*from),
            Event::Mail { from, msg, .. } => self.read(from.as_ref(), msg, cx),
            Event::Reply { call, result, .. } => self.complete_order(*call, result.is_ok(), cx),
            Event::InstanceClosed => {
                self.tell("The dungeon has closed.", cx);
                self.leave_dungeon(cx);
            }
            Event::Admin { text, command, .. } => {
                let answer = self.obey_operator(text, cx);
                cx.answer(*command, answer);
            }
            _ => {}
        }
    }

    fn obey(&mut self, command: Command, seen: Tick, cx: &mut Ctx<'_>) {
        match command {
            Command::Say { channel, text } => self.say(channel, &text, cx),
            Command::Rename { name } => self.rename(&name),
            Command::Party { name } => self.change_party(name.as_deref(), cx),
            _ if !self.is_active() => {}
            Command::Go { x, y } => self.errand = Some(Errand::new(None, x, y, cx)),
            Command::Use { target, x, y } => {
                self.errand = Some(Errand::new(Some(target), x, y, cx));
            }
            Command::Cleave => self.cleave(seen, cx),
            Command::Drink => self.drink(cx),
            Command::Dismount => self.halt(),
            Command::Hide { on } => self.hide(on),
            Command::Buy { item } => self.buy(item, cx),
            Command::Offer { to, give, want } => self.offer(to, give, want, cx),
            Command::Accept { number } => self.accept(number, cx),
            Command::Cancel => self.cancel_trade(cx),
        }
    }

    /// `grant N` mints gold, and `slay` kills.
    fn obey_operator(&mut self, text: &str, cx: &mut Ctx<'_>) -> String {
        if let Some(gold) = text.strip_prefix("grant ").and_then(|gold| gold.parse::<u32>().ok()) {
            self.goods.gold += u64::from(gold);
            self.books.minted.gold += u64::from(gold);
        } else if text == "slay" {
            self.suffer(self.health, cx);
        } else {
            return "a player takes `grant GOLD` and `slay`".into();
        }
        format!("{} has {} gold and {} health", self.name, self.goods.gold, self.health)
    }

    /// Mail is read in any condition: dead, logged out or about to teleport.
    fn read(&mut self, from: Option<&Key>, msg: &Msg, cx: &mut Ctx<'_>) {
        match (msg, from) {
            (Msg::Looted(goods), _) => {
                self.goods += *goods;
                self.books.note(Deed::Looted);
            }
            (Msg::Invite(terms), Some(escrow)) => self.consider(escrow, terms, cx),
            (Msg::Settled { goods, swapped }, Some(escrow)) => {
                self.settle(escrow, *goods, *swapped, cx);
            }
            (Msg::Busy { name }, _) => {
                self.tell(&format!("{name} is busy with another trade."), cx);
            }
            (Msg::Roster(members), Some(party)) => self.hear_from_party(party, Some(members), cx),
            (Msg::Refused, Some(party)) => self.hear_from_party(party, None, cx),
            (Msg::Admit { at, until }, Some(dungeon)) => self.enter(dungeon, *at, *until, cx),
            _ => {}
        }
    }

    fn suffer(&mut self, damage: u32, cx: &mut Ctx<'_>) {
        // An emit would give away one who hid while the blow was on its way.
        if !self.hidden {
            Blow { damage }.show(cx);
        }
        if (1..=damage).contains(&self.health) {
            self.revives_at = cx.tick() + REVIVE_TICKS;
            self.books.note(Deed::Death);
            self.halt();
            self.cancel_trade(cx);
        }
        self.health = self.health.saturating_sub(damage);
    }

    fn drink(&mut self, cx: &Ctx<'_>) {
        if self.health == Self::MAX_HEALTH {
            self.tell("You are not hurt.", cx);
        } else if !self.goods.take(Item::Potion.one()) {
            self.tell("You have no potion.", cx);
        } else {
            self.health = Self::MAX_HEALTH.min(self.health + POTION_HEALTH);
            self.books.burned += Item::Potion.one();
            self.books.note(Deed::Drink);
        }
    }

    fn hide(&mut self, on: bool) {
        if on && !self.hidden {
            self.halt();
            self.books.note(Deed::Hid);
        }
        self.hidden = on;
    }

    fn rename(&mut self, name: &str) {
        if let Some(name) = wire::line(name, MAX_NAME_CHARS) {
            self.name = name;
        }
    }

    fn tell(&mut self, text: &str, cx: &Ctx<'_>) {
        self.notices.push(text.into(), cx.tick());
    }

    fn is_active(&self) -> bool {
        self.online && self.health > 0
    }

    fn next_deadline(&self, reports_at: Option<Tick>) -> Tick {
        let deadlines = [
            (self.health == 0).then_some(self.revives_at),
            self.said.next_expiry(),
            self.unsaid.next_expiry(),
            self.notices.next_expiry(),
            reports_at,
        ];
        deadlines.into_iter().flatten().min().unwrap_or(Tick::MAX)
    }
}

//! A player's chat and party.

use gamegrid::{Key, Level, Pos, Shared, Tick};
use serde::{Deserialize, Serialize};

use super::Player;
use crate::{
    Ctx, Deed, Member, Msg, SECOND, keys,
    map::TILE,
    wire::{self, CHAT, Channel, Chat, Companion, MAX_CHAT_CHARS, MAX_NAME_CHARS, Roster},
};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Membership {
    key: Key,
    name: String,
    /// Empty until the party has admitted the player.
    roster: Shared<Vec<Member>>,
    last_report: Option<Report>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Report {
    tick: Tick,
    name: String,
    pos: Pos,
}

/// A player may say this many lines at once, and then one in each `CHAT_TICKS`.
const CHAT_BURST: u64 = 6;
const CHAT_TICKS: Tick = SECOND / 2;
/// One who has this many lines refused without a rest is banned for `BAN_MS`.
const FLOOD_LINES: u32 = 200;
const BAN_MS: u64 = 300_000;
/// The party is told when a member has come this far, but no more often than `REPORT_TICKS`.
const REPORT_DISTANCE: u32 = 4 * TILE as u32;
const REPORT_TICKS: Tick = 2 * SECOND;

impl Membership {
    pub fn roster(&self) -> Roster {
        let companion = |Member { name, report }: &Member| Companion {
            name: name.clone(),
            id: report.as_ref().map(|(key, _)| key.id()),
            place: report.as_ref().map(|&(_, pos)| pos),
        };
        Roster { name: self.name.clone(), members: self.roster.iter().map(companion).collect() }
    }
}

impl Player {
    pub(super) fn say(&mut self, channel: Channel, text: &str, cx: &mut Ctx<'_>) {
        let Some(text) = wire::line(text, MAX_CHAT_CHARS) else { return };
        let speaks_at = self.speaks_at.max(cx.tick()) + CHAT_TICKS;
        if self.speaks_at <= cx.tick() {
            self.excess_lines = 0;
        } else if speaks_at > cx.tick() + CHAT_BURST * CHAT_TICKS {
            self.note_excess_line(cx);
            return self.refuse_line(text, "You are talking too fast.", cx);
        }
        let chat = |text| CHAT.encode(&Chat { name: Some(self.name.clone()), text });
        let deed = match (channel, self.party_topic()) {
            (Channel::Local, _) => {
                self.said.push(text, cx.tick());
                self.hidden = false;
                Deed::LocalChat
            }
            (Channel::Party, None) => return self.refuse_line(text, "You are in no party.", cx),
            (Channel::Party, Some(topic)) => {
                cx.publish(&topic, chat(text));
                Deed::PartyChat
            }
            (Channel::Global, _) => {
                cx.publish(CHAT.name(), chat(text));
                Deed::GlobalChat
            }
        };
        self.speaks_at = speaks_at;
        self.books.note(deed);
    }

    fn note_excess_line(&mut self, cx: &mut Ctx<'_>) {
        self.excess_lines += 1;
        if self.excess_lines == FLOOD_LINES {
            self.banned_until_ms = cx.unix_ms() + BAN_MS;
            cx.kick("You flooded the chat.");
            cx.log(Level::Warn, format_args!("{} is banned for flooding the chat", self.name));
        }
    }

    /// The text goes back to the client, so that nobody has to type it again.
    fn refuse_line(&mut self, text: String, why: &str, cx: &Ctx<'_>) {
        self.unsaid.push(text, cx.tick());
        self.tell(why, cx);
    }

    /// One request is open at a time, which bounds the mail that a client can cause.
    pub(super) fn change_party(&mut self, name: Option<&str>, cx: &mut Ctx<'_>) {
        if self.party.as_ref().is_some_and(|party| party.roster.is_empty()) {
            return self.tell("The party that you asked to join has not answered yet.", cx);
        }
        self.leave_party(cx);
        if let Some(name) = name.and_then(|name| wire::line(name, MAX_NAME_CHARS)) {
            let key = keys::party(&name);
            cx.post(&key, Msg::Join { name: self.name.clone() });
            self.party =
                Some(Membership { key, name, roster: Shared::default(), last_report: None });
        }
    }

    /// Keeps its name and place in the roster true. Returns when a report that must wait is due.
    pub(super) fn report_to_party(&mut self, cx: &mut Ctx<'_>) -> Option<Tick> {
        let party = self.party.as_mut().filter(|party| !party.roster.is_empty())?;
        let pos = cx.pos();
        if let Some(last) = &party.last_report {
            // Nobody reads the place of one who is alone.
            let is_there = party.roster.len() == 1 || last.pos.within(REPORT_DISTANCE, pos);
            if is_there && last.name == self.name {
                return None;
            } else if cx.tick() < last.tick + REPORT_TICKS {
                return Some(last.tick + REPORT_TICKS);
            }
        }
        let member = Member { name: self.name.clone(), report: Some((self.key.clone(), pos)) };
        cx.post(&party.key, Msg::Report(member));
        party.last_report = Some(Report { tick: cx.tick(), name: self.name.clone(), pos });
        None
    }

    pub(super) fn leave_party(&mut self, cx: &mut Ctx<'_>) {
        if let Some(party) = self.party.take() {
            cx.post(&party.key, Msg::Leave);
        }
    }

    /// `roster` is `None` for a refusal.
    pub(super) fn hear_from_party(
        &mut self,
        from: &Key,
        roster: Option<&[Member]>,
        cx: &mut Ctx<'_>,
    ) {
        let Some(party) = self.party.as_mut().filter(|party| party.key == *from) else { return };
        let Some(roster) = roster else {
            // The refusal may be that of an earlier request, and a later one may yet be granted.
            self.leave_party(cx);
            return self.tell("That party is full.", cx);
        };
        if std::mem::replace(&mut party.roster, roster.to_vec().into()).is_empty() {
            self.books.note(Deed::PartyJoined);
        }
    }

    pub(super) fn party_key(&self) -> Option<&Key> {
        self.membership().map(|party| &party.key)
    }

    pub(super) fn party_topic(&self) -> Option<String> {
        self.membership().map(|party| CHAT.subtopic(&party.name))
    }

    /// Of the party that has admitted it.
    fn membership(&self) -> Option<&Membership> {
        self.party.as_ref().filter(|party| !party.roster.is_empty())
    }
}

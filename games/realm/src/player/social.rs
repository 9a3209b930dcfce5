//! A player's chat and party.

use gamegrid::{Key, Tick};
use serde::{Deserialize, Serialize};

use super::Player;
use crate::{
    Ctx, Deed, Msg, SECOND, keys,
    wire::{self, Channel, Chat, GLOBAL_TOPIC, MAX_CHAT_CHARS, MAX_NAME_CHARS, Speech},
};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Membership {
    key: Key,
    pub name: String,
    /// Empty until the party has admitted the player.
    pub roster: Vec<String>,
}

/// A line that follows another sooner than this is refused.
const CHAT_TICKS: Tick = SECOND / 2;

impl Player {
    pub(super) fn say(&mut self, channel: Channel, text: &str, cx: &mut Ctx<'_>) {
        let Some(text) = wire::line(text, MAX_CHAT_CHARS) else { return };
        if cx.tick() < self.speaks_at {
            return self.tell("You are talking too fast.", cx);
        }
        let chat = |text| wire::json(&Chat { name: Some(self.name.clone()), text });
        let deed = match (channel, self.party_topic()) {
            (Channel::Local, _) => {
                (self.speech, self.hidden) = (Some(Speech { tick: cx.tick(), text }), false);
                Deed::LocalChat
            }
            (Channel::Party, None) => return self.tell("You are in no party.", cx),
            (Channel::Party, Some(topic)) => {
                cx.publish(topic, chat(text));
                Deed::PartyChat
            }
            (Channel::Global, _) => {
                cx.publish(GLOBAL_TOPIC, chat(text));
                Deed::GlobalChat
            }
        };
        self.speaks_at = cx.tick() + CHAT_TICKS;
        self.books.note(deed);
    }

    /// One request is open at a time, which bounds the mail that a client can cause.
    pub(super) fn change_party(&mut self, name: Option<&str>, cx: &mut Ctx<'_>) {
        if self.party.as_ref().is_some_and(|party| party.roster.is_empty()) {
            return;
        }
        self.leave_party(cx);
        if let Some(name) = name.and_then(|name| wire::line(name, MAX_NAME_CHARS)) {
            let key = keys::party(&name);
            cx.post(&key, Msg::Join { name: self.name.clone() });
            self.party = Some(Membership { key, name, roster: Vec::new() });
        }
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
        roster: Option<&[String]>,
        cx: &mut Ctx<'_>,
    ) {
        let Some(party) = self.party.as_mut().filter(|party| party.key == *from) else { return };
        let Some(roster) = roster else {
            // The refusal may be that of an earlier request, and a later one may yet be granted.
            self.leave_party(cx);
            return self.tell("That party is full.", cx);
        };
        if std::mem::replace(&mut party.roster, roster.to_vec()).is_empty() {
            self.books.note(Deed::PartyJoined);
        }
    }

    pub(super) fn party_key(&self) -> Option<&Key> {
        self.party.as_ref().filter(|party| !party.roster.is_empty()).map(|party| &party.key)
    }

    pub(super) fn party_topic(&self) -> Option<&str> {
        self.party_key().map(Key::as_str)
    }
}

//! Takes clients along, on their connections, when the world goes to another build.
//!
//! A gateway goes over to an [update](gamegrid_contract::update)'s rules with the first feed of one
//! of its zones, and back if the update is rejected. If the schema differs, no byte may reach a reader
//! of the other one. So the mirror is emptied, the old zones count as ended, and inputs are offered
//! only to zones whose types the gateway has.

use std::collections::BTreeMap;

use gamegrid_contract::{
    Micros,
    control::Directive,
    update::{NextRules, rule_that_takes_a_stop},
};
use gamegrid_proto::client::v1::{self, notice};
use gamegrid_schema::RetypedTopics;
use gamegrid_world::{Rules, Tick};

use super::{CloseReason, Gateway, clients::Slot, close::Close, credentials::wire_rules, schemas};
use crate::mirror::Mirror;

#[derive(Default)]
pub enum Upgrade {
    #[default]
    None,
    /// No zone of the update has shown a tick yet.
    Announced(Box<NextRules>),
    /// The gateway has the rules of the update at this tick, which may still be rejected.
    OnTrial(Tick),
}

impl Gateway {
    /// Call it before the directive's zones are placed.
    pub(super) fn follow_rules(&mut self, now: Micros, directive: &Directive) {
        let tick = directive.next_rules.as_ref().map(|next| next.tick);
        if matches!(self.upgrade, Upgrade::OnTrial(ours) if Some(ours) == tick) {
            return;
        }
        let (retyped, upgrade) =
            (self.retyped_by(&directive.rules), std::mem::take(&mut self.upgrade));
        let has_changed = self.mirror.as_ref().is_some_and(|it| it.rules != directive.rules);
        self.change_rules(now, &directive.rules);
        let log = &mut self.topics.log;
        match upgrade {
            Upgrade::OnTrial(tick) if has_changed => log.undo_retyping(tick),
            _ if has_changed => {
                let running = directive.zones.iter().filter(|zone| zone.span.until.is_none());
                let first = running.map(|zone| zone.span.born).min();
                log.retype(first.unwrap_or(log.present()), retyped);
            }
            _ => {}
        }
        let next = directive.next_rules.as_ref();
        self.upgrade = next.map_or(Upgrade::None, |it| Upgrade::Announced(Box::new(it.clone())));
        self.offers.withheld_from =
            next.filter(|next| next.rules.schema != directive.rules.schema).map(|next| next.tick);
    }

    /// Call it before a feed is applied, with the tick at which its zone was born.
    #[inline]
    pub(super) fn follow_feed(&mut self, now: Micros, born: Tick) {
        let (Upgrade::Announced(next), Some(mirror)) = (&self.upgrade, &mut self.mirror) else {
            return;
        };
        if born != next.tick {
            return;
        }
        if self.offers.withheld_from.take().is_some() {
            mirror.zones.all.values_mut().for_each(|zone| zone.ended |= zone.span.born < born);
        }
        let rules = next.rules.clone();
        self.upgrade = Upgrade::OnTrial(born);
        let retyped = self.retyped_by(&rules);
        self.topics.log.retype(born, retyped);
        self.change_rules(now, &rules);
    }

    /// A client is not turned away for good by types that may not stay.
    pub(super) fn soften_refusal(&self, close: Close) -> Close {
        let is_misfit = close.0.reason() == CloseReason::Incompatible;
        match self.upgrade {
            Upgrade::Announced(_) | Upgrade::OnTrial(_) if is_misfit => {
                Close::retry(CloseReason::Unavailable, "the game is being updated")
            }
            _ => close,
        }
    }

    /// Starts with an empty mirror. Clients must resume, as they were welcomed to another world.
    pub(super) fn start_over(&mut self, now: Micros, rules: &Rules) {
        if self.mirror.is_some() {
            for slot in self.clients.slots() {
                self.stop_following(slot);
                let close = Close::retry(CloseReason::Reconnect, "the rules have changed");
                self.close(now, slot, close);
            }
        }
        let old = self.mirror.replace(Mirror::new(rules.clone()));
        if old.is_some_and(|old| old.rules.schema != rules.schema) {
            self.tell_clients(now, rules, true);
        }
        self.upgrade = Upgrade::None;
        self.topics.start(now, rules, &self.settings);
    }

    fn retyped_by(&self, rules: &Rules) -> RetypedTopics {
        let old = self.mirror.as_ref().map(|it| &it.rules.schema).filter(|it| **it != rules.schema);
        old.map(|old| RetypedTopics::between(old, &rules.schema)).unwrap_or_default()
    }

    fn change_rules(&mut self, now: Micros, rules: &Rules) {
        let fits = |it: &&mut Mirror| rule_that_takes_a_stop(&it.rules, rules).is_none();
        let Some(mirror) = self.mirror.as_mut().filter(fits) else {
            return self.start_over(now, rules);
        };
        if mirror.rules != *rules {
            let has_new_types = mirror.rules.schema != rules.schema;
            if has_new_types {
                mirror.clear(now);
            }
            mirror.rules = rules.clone();
            self.tell_clients(now, rules, has_new_types);
        }
    }

    fn tell_clients(&mut self, now: Micros, rules: &Rules, has_new_types: bool) {
        // Nearly all clients have one of a few schemas.
        let mut agreements = BTreeMap::new();
        for slot in self.clients.slots() {
            let Some(client) = self.clients.get(slot) else { continue };
            let greeted = client.login.greeting.as_ref().map(|it| &it.schema);
            let Some(schema) = client.player.as_ref().map(|it| &it.schema).or(greeted) else {
                continue;
            };
            let agree = || schemas::agree(schema, rules).ok();
            let Some(agreement) = agreements.entry(schema.clone()).or_insert_with(agree) else {
                self.send_away(now, slot);
                continue;
            };
            let client = &mut self.clients[slot];
            if let Some(greeting) = &mut client.login.greeting {
                greeting.agreement.clone_from(agreement);
            }
            let Some(player) = &mut client.player else { continue };
            let restarts_view = has_new_types && !player.schema.is_empty();
            if has_new_types {
                player.inputs.translate_anew(agreement.as_ref().map(|it| it.inputs.clone()));
                self.offers.schedule(slot, player, &mut self.out);
            }
            if restarts_view {
                player.restart_view();
            }
            if let Some(channel) = &mut client.channel {
                let translation = agreement.as_ref().map(|it| it.for_client.clone().into());
                channel.notify(notice::Kind::Upgrade(v1::Upgrade {
                    rules: Some(wire_rules(rules)),
                    translation: translation.unwrap_or_default(),
                    restarts_view,
                }));
            }
        }
    }

    /// Its resume is refused with the reason, or succeeds if the update is rejected.
    fn send_away(&mut self, now: Micros, slot: Slot) {
        self.clients.player_mut(slot).into_iter().for_each(|player| player.inputs.forget());
        self.close(
            now,
            slot,
            Close::retry(CloseReason::Reconnect, "the game's types have changed"),
        );
    }
}

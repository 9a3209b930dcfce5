//! Messages that go further than `reach`: broadcasts and shots.
//!
//! A broadcast goes to every zone that its area touches, and each hands it to its own entities.
//! No zone knows what a ray meets first, so a shot takes three ticks:
//!
//! 1. The *ray* is broadcast, and the engine answers for each entity that it meets with an *echo*.
//! 2. For the shooter, the engine picks the nearest echo and sends that entity the *shot*.
//! 3. That entity gets the message.
//!
//! None of this runs game code, so it also goes on in a skipped tick.

use serde::{Deserialize, Serialize};

use crate::{
    Collider, Game, Hit, Pos, Rect, Rules, RulesExt, Shape, Territory,
    collections::Map,
    entity::{Entity, Message, MessageHead},
};

/// The head of an `Area` or a `Ray` has the sender in `to`, and its position in `at`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Route {
    Area {
        centre: Pos,
        radius: u32,
        mask: u32,
    },
    Ray {
        to: Pos,
        mask: u32,
    },
    /// `ray` is the ray's `n`, and `from` where the entity was that it met.
    Echo {
        ray: u32,
        hit: Hit,
        from: Pos,
    },
    Shot,
}

/// What the engine makes of an entity's messages.
pub(crate) struct Sorted<M> {
    /// Those that are events.
    pub kept: Vec<Message<M>>,
    pub replies: Vec<Message<M>>,
}

/// An echo or a shot is addressed to where its receiver was two ticks before.
const REPLY_STEPS: u32 = 2;

impl<M> Message<M> {
    #[inline]
    pub fn is_broadcast(&self) -> bool {
        matches!(self.route.as_deref(), Some(Route::Area { .. } | Route::Ray { .. }))
    }

    /// Of a broadcast: all that it reaches lie in here, on the layer of `head.at`.
    pub fn area(&self, rules: &Rules) -> Option<Rect> {
        let from = self.head.at;
        let area = match *self.route.as_deref()? {
            Route::Area { centre, radius, .. } => Rect::around(centre, radius),
            Route::Ray { to, .. } => {
                Rect::around(from, rules.reach).hull(Rect::around(to, rules.reach))
            }
            Route::Echo { .. } | Route::Shot => return None,
        };
        Some(area.meet(Rect::around(from, rules.range())))
    }

    /// Whether a receiver can be in `territory` when the message arrives.
    #[inline]
    pub fn may_arrive_in(&self, territory: Territory, rules: &Rules) -> bool {
        let (at, steps) = (self.head.at, if self.route.is_some() { REPLY_STEPS } else { 1 });
        match self.area(rules) {
            Some(area) => territory.overlaps(at.layer, area),
            None => territory.grown(steps * rules.max_step).contains(at),
        }
    }

    /// Whether this is a broadcast that `entity` gets.
    pub fn reaches<G: Game>(&self, entity: &Entity<G>, rules: &Rules) -> bool {
        if entity.id == self.head.from || !self.head.at.within(rules.range(), entity.pos) {
            return false;
        }
        match self.route.as_deref() {
            Some(&Route::Area { centre, radius, mask }) => {
                let collider = entity.spatial.as_ref().and_then(|it| it.collider);
                centre.within(radius, entity.pos)
                    && collider.map_or(mask == Collider::ANY, |it| it.matches(mask))
            }
            _ => self.hit(entity, rules).is_some(),
        }
    }

    fn hit<G: Game>(&self, entity: &Entity<G>, rules: &Rules) -> Option<Hit> {
        let Some(&Route::Ray { to, mask }) = self.route.as_deref() else { return None };
        let (solid, from) = (entity.spatial.as_ref()?.solid(entity.pos, mask)?, self.head.at);
        let passes =
            || Shape::Circle { radius: rules.reach }.at(entity.pos).ray(from, to).is_some();
        self.area(rules)?.contains(entity.pos).then(|| solid.ray(from, to))?.filter(|_| passes())
    }
}

/// Answers rays and echoes. `messages` come in their fixed order, and the replies are
/// numbered from `first_n`.
pub(crate) fn sort<'a, G: Game>(
    me: &Entity<G>,
    rules: &Rules,
    messages: impl Iterator<Item = &'a Message<G::Msg>>,
    first_n: u32,
    make: impl Fn(MessageHead, &G::Msg, Route) -> Option<Message<G::Msg>>,
) -> Sorted<G::Msg> {
    let (mut kept, mut replies) = (Vec::new(), Vec::new());
    let mut reply = |cause: &Message<G::Msg>, at: Pos, route: Route| {
        let n = first_n + replies.len() as u32;
        let head = MessageHead { to: cause.head.from, at, from: me.id, n };
        replies.extend(make(head, &cause.msg, route));
    };
    let (slack, mut nearest) = (REPLY_STEPS * rules.max_step, Map::default());
    for message in messages {
        match message.route.as_deref() {
            None | Some(Route::Area { .. }) => kept.push(message.clone()),
            Some(Route::Ray { .. }) => {
                if let Some(hit) = message.hit(me, rules) {
                    let echo = Route::Echo { ray: message.head.n, hit, from: me.pos };
                    reply(message, message.head.at, echo);
                }
            }
            // It has been moved, or the rules have changed, so that its zone may not have got this.
            Some(_) if !me.pos.within(slack, message.head.at) => {}
            Some(Route::Shot) => kept.push(message.clone()),
            Some(&Route::Echo { ray, hit, from }) => {
                let rival = (hit.distance, message, from);
                let best = nearest.entry(ray).or_insert(rival);
                *best = if hit.distance < best.0 { rival } else { *best };
            }
        }
    }
    let mut winners: Vec<_> = nearest.into_iter().collect();
    winners.sort_unstable_by_key(|(ray, _)| *ray);
    for (_, (_, echo, at)) in winners {
        if me.pos.within(rules.range() + slack, at) {
            reply(echo, at, Route::Shot);
            kept.push(echo.clone());
        }
    }
    Sorted { kept, replies }
}

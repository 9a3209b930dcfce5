//! What the chaotic game does with carriers, colliders, long range and instances. A seed chooses
//! which of them it has, so that worlds without are run too.

use gamegrid_world::{
    Angle, Collider, Ctx, EntityId, Event, Offset, Pos, Reference, Rules, RulesExt, Shape,
    collections::Map,
};
use serde::{Deserialize, Serialize};

use super::{Chaos, Kind, Msg, NESTS, State, key};
use crate::tally::Tally;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Body {
    pub collider: Option<Collider>,
    pub radius: Option<u32>,
    /// The last that it was in, which may be closed.
    instance: Option<u32>,
    /// By [`Count`].
    counts: [u32; COUNTS.len()],
}

#[derive(Clone, Copy)]
enum Count {
    Detached,
    Returned,
    Broadcast,
    Shot,
    Ray,
    Blocked,
    Entered,
    Evicted,
}

/// In the order of [`Count`].
const COUNTS: [&str; 8] = [
    "passengers that lost their carrier",
    "passengers that came aboard from the store",
    "broadcasts heard beyond reach",
    "shots that hit beyond reach",
    "rays that hit",
    "slides that were blocked",
    "entries into an instance",
    "returns from a closed instance",
];

/// Follows the committed world.
#[derive(Default)]
pub struct Watch {
    positions: Map<EntityId, Pos>,
    counts: Map<EntityId, [u32; COUNTS.len()]>,
    tally: Tally,
    too_fast: Option<EntityId>,
}

pub(super) fn draw_rules(rules: &mut Rules) {
    let draw = |shift: u32, below: u32| (rules.seed >> shift) as u32 % below;
    (rules.long_range, rules.instances) = (draw(8, 2) * (1 + draw(16, 70)), draw(32, 2) == 0);
}

impl Chaos {
    pub(super) fn note_bodily(&self, me: &mut State, events: &[Event<Msg>], cx: &Ctx<'_, Self>) {
        let is_far =
            |from: &Pos| !from.within(self.rules.reach + 3 * self.rules.max_step, cx.pos());
        for event in events {
            match event {
                Event::Started if cx.attachment().is_some() => me.count(Count::Returned),
                Event::Started if cx.in_instance() && cx.key().is_some() => {
                    me.count(Count::Entered)
                }
                Event::Detached { .. } => me.count(Count::Detached),
                Event::InstanceClosed => me.count(Count::Evicted),
                Event::Hit { target, hit, .. } => me.absorb(&(target, hit)),
                Event::Message { msg: Msg::Blast(from), .. } if is_far(from) => {
                    me.count(Count::Broadcast)
                }
                Event::Message { msg: Msg::Bullet(from), .. } if is_far(from) => {
                    me.count(Count::Shot)
                }
                _ => {}
            }
        }
        me.absorb(&(cx.heading(), cx.attachment()));
    }

    pub(super) fn act_bodily(&self, me: &mut State, cx: &mut Ctx<'_, Self>) {
        if !self.rules.seed.is_multiple_of(4) {
            self.change_shape(me, cx);
            self.ride(me, cx);
            self.aim(me, cx);
        }
        if self.rules.instances {
            self.visit_instances(me, cx);
        }
    }

    fn change_shape(&self, me: &mut State, cx: &mut Ctx<'_, Self>) {
        let (size, range) = ((me.memory >> 8) as u32 % 12, self.rules.range());
        if me.chance(cx, 20) {
            let shapes =
                [Shape::Circle { radius: size / 2 }, Shape::Box { length: size, width: 3 }];
            let shape = shapes.get((me.memory >> 20) as usize % 3);
            me.body.collider = shape.map(|&shape| Collider::new(shape, 1 << (me.memory % 2)));
        }
        if me.chance(cx, 40) {
            let radius =
                if me.kind == Kind::Nest { range - size.min(range / 2) } else { size.min(range) };
            me.body.radius = Some(radius).filter(|_| me.kind == Kind::Nest || me.chance(cx, 2));
        }
    }

    fn ride(&self, me: &mut State, cx: &mut Ctx<'_, Self>) {
        if me.chance(cx, 4) {
            cx.turn_by(Angle(me.memory as u16 % 8_000) - Angle(4_000));
        }
        let offset = Offset::new(cx.random_in(-3..4), cx.random_in(-3..4));
        let nest = key("nest", me.memory % NESTS).id();
        if me.chance(cx, 15) {
            let mut near = cx.near(self.rules.reach);
            let boards = near.any(|other| cx.attach(other.id, offset));
            me.absorb(&boards);
        } else if let Some(nest) = me.chance(cx, 15).then(|| cx.get(nest)).flatten() {
            let boards = cx.attach(nest.id, nest.offset_of(cx.pos()));
            me.absorb(&(boards, cx.send(nest.id, Msg::Nudge(0))));
        } else if me.chance(cx, 60) {
            cx.detach();
        } else if cx.key().is_some() && me.chance(cx, 500) {
            cx.teleport_aboard(nest, offset);
        }
    }

    fn aim(&self, me: &mut State, cx: &mut Ctx<'_, Self>) {
        let (pos, mask) = (cx.pos(), [1, 2, 3, Collider::ANY][me.memory as usize % 4]);
        let target = self.place(me.memory).on_layer(pos.layer);
        if me.chance(cx, 10) {
            let hit = cx.ray(target, mask).map(|(other, hit)| (other.id, hit));
            hit.inspect(|_| me.count(Count::Ray));
            let area = Shape::Circle { radius: 4 }.at(pos);
            me.absorb(&(hit, cx.overlapping(area, mask).count()));
        }
        if me.chance(cx, 10) {
            let free = cx.move_to(target);
            if cx.slide_to(target, mask, []) != free && cx.attachment().is_none() {
                me.count(Count::Blocked);
            }
        }
        if me.chance(cx, 80) {
            cx.broadcast(
                pos.toward(target, self.rules.range()),
                me.memory as u32 % 25,
                mask,
                Msg::Blast(pos),
            );
        }
        while self.rules.long_range > 0 && me.chance(cx, 15) {
            let to = self.place(cx.random());
            cx.shoot(to, mask, Msg::Bullet(pos));
        }
    }

    fn visit_instances(&self, me: &mut State, cx: &mut Ctx<'_, Self>) {
        if cx.in_instance() {
            me.body.instance = Some(cx.pos().layer);
        }
        let place = self.place(me.memory);
        if let Some(layer) = me.body.instance.filter(|_| me.chance(cx, 80)) {
            cx.close_instance(layer);
        }
        if cx.key().is_none() || !me.chance(cx, 150) {
            return;
        }
        match (me.memory % 3, me.body.instance) {
            (0, Some(layer)) => cx.teleport(place.on_layer(layer)),
            (1, _) if cx.in_instance() => cx.leave_instance(),
            _ => cx.teleport(place.in_new_instance()),
        }
    }
}

impl State {
    fn count(&mut self, count: Count) {
        self.body.counts[count as usize] += 1;
    }
}

impl Watch {
    /// Takes the world after each tick.
    pub fn note(&mut self, world: &Reference<Chaos>, rules: &Rules) {
        let before = std::mem::take(&mut self.positions);
        for entity in world.entities() {
            self.positions.insert(entity.id, entity.pos);
            self.counts.insert(entity.id, entity.state.body.counts);
            let Some(from) = before.get(&entity.id).filter(|from| **from != entity.pos) else {
                continue;
            };
            if !from.within(rules.max_step, entity.pos) {
                self.too_fast = Some(entity.id);
            }
            if let Some(carrier) =
                entity.transform().attachment.and_then(|it| world.entity(it.carrier))
            {
                self.tally.add("moves of a passenger", 1);
                self.tally
                    .add("moves of a sleeping passenger", (entity.wake > world.tick()).into());
                self.tally.add(
                    "moves on a carrier that rides",
                    carrier.transform().attachment.is_some().into(),
                );
                self.tally.add(
                    "moves beyond reach of the carrier",
                    (!entity.pos.within(rules.reach, carrier.pos)).into(),
                );
            }
        }
    }

    pub fn finish(mut self) -> Result<Tally, String> {
        for counts in self.counts.values() {
            COUNTS.iter().zip(counts).for_each(|(name, &count)| self.tally.add(name, count.into()));
        }
        self.too_fast.map_or(Ok(self.tally), |id| Err(format!("{id} went further than `max_step`")))
    }
}

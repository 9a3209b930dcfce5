//! Moves carriers and what is attached to them, as one body.
//!
//! A step reads only the start of its tick. So a carrier's move is a *plan*, which it makes a tick
//! ahead and which all can read. Each passenger works out the moves of the carriers under it from
//! their plans, with the same function as they use, and so lands where they do in whichever zone.
//! That is the engine's doing, and also happens to a sleeper and in a skipped tick.
//!
//! Only a narrower carrier can ride on another, which rules out cycles. It stays so far inside that
//! all of its passengers are within the wider one's radius too, and can read it.

use crate::{
    Angle, EntityId, Game, Neighbor, Offset, Pos, Rules, RulesExt, Surroundings,
    spatial::{Attachment, Plan, Pose, ROUNDING, Transform},
};

/// An entity after a tick.
#[derive(Clone, Copy)]
pub(crate) struct Moved {
    pub pos: Pos,
    pub transform: Transform,
    /// The carrier that it had or wanted, and cannot have.
    pub lost: Option<EntityId>,
}

pub(crate) struct Motion<'a, G: Game> {
    pub rules: &'a Rules,
    pub world: &'a dyn Surroundings<G>,
    /// Where the entity is for which this is worked out. What it cannot read does not count.
    pub reader: Option<Pos>,
}

/// An offset and a turn.
type Local = (Offset, Angle);

/// A move that is too long is cut to a multiple of one in this many.
const FRACTIONS: i64 = 1_024;

impl<'a, G: Game> Motion<'a, G> {
    /// Follows the plan or the carrier of an entity for a tick. It has a `radius` if it is a carrier.
    pub fn advance(&self, pos: Pos, radius: Option<u32>, transform: Transform) -> Moved {
        let now = Pose { pos, heading: transform.heading };
        match transform.plan.or(transform.attachment.map(Plan::Attached)) {
            None => Moved { pos, transform, lost: None },
            Some(Plan::Free { to, heading }) => self.travel(now, radius, Pose { pos: to, heading }),
            Some(Plan::Attached(goal)) => match self.carrier(goal.carrier, pos, radius) {
                Some(carrier) => self.ride(now, radius, transform.attachment, carrier, goal),
                None => {
                    let attachment = transform.attachment.filter(|it| it.carrier != goal.carrier);
                    let rest = Transform { attachment, plan: None, ..transform };
                    let moved = self.advance(pos, radius, rest);
                    Moved { lost: moved.lost.or(Some(goal.carrier)), ..moved }
                }
            },
        }
    }

    /// The entity `id`, if it can carry one of this `radius` that is at `pos`.
    pub fn carrier(&self, id: EntityId, pos: Pos, radius: Option<u32>) -> Option<Neighbor<'a, G>> {
        self.world.find(id).filter(|carrier| {
            let can_read = |from: Pos| from.within(carrier.sight(self.rules.reach), carrier.pos);
            carrier.radius() > radius && can_read(pos) && self.reader.is_none_or(can_read)
        })
    }

    /// Whether the reader can read every carrier that the move of `carrier` depends on.
    pub fn can_follow(&self, carrier: Neighbor<'_, G>) -> bool {
        carrier.transform().wanted_attachment().is_none_or(|next| {
            let under = self.carrier(next.carrier, carrier.pos, carrier.radius());
            under.is_some_and(|under| self.can_follow(under))
        })
    }

    /// Where a place on a carrier is after the tick.
    pub fn berth(&self, attachment: Attachment) -> Option<Pos> {
        let carrier = self.world.find(attachment.carrier)?;
        let offset = Offset::default().toward(attachment.offset, carrier.radius()?);
        Some(self.rules.bounds().clamp(self.pose_after(carrier).pos_at(offset)))
    }

    fn pose_after(&self, carrier: Neighbor<'_, G>) -> Pose {
        let moved = self.advance(carrier.pos, carrier.radius(), carrier.transform());
        Pose { pos: moved.pos, heading: moved.transform.heading }
    }

    fn travel(&self, now: Pose, radius: Option<u32>, mut goal: Pose) -> Moved {
        // A carrier that is too near the world's edge already gets no nearer.
        let (bounds, margin) = (self.rules.bounds(), radius.map_or(0, |it| it + ROUNDING) as i32);
        let inside =
            |to: i32, from: i32, end: i32| to.clamp(margin.min(from), (end - 1 - margin).max(from));
        goal.pos.x = inside(goal.pos.x, now.pos.x, bounds.x1);
        goal.pos.y = inside(goal.pos.y, now.pos.y, bounds.y1);

        let ground = Pose { pos: Pos::default().on_layer(now.pos.layer), heading: Angle::ZERO };
        let [from, to] = [now, goal].map(|pose| (ground.offset_of(pose.pos), pose.heading));
        let reached @ (offset, heading) = self.approach(now, radius, ground, from, to);
        let plan = (reached != to).then_some(Plan::Free { to: goal.pos, heading: goal.heading });
        let transform = Transform { heading, attachment: None, plan };
        Moved { pos: ground.pos_at(offset), transform, lost: None }
    }

    fn ride(
        &self,
        now: Pose,
        radius: Option<u32>,
        attachment: Option<Attachment>,
        carrier: Neighbor<'_, G>,
        mut goal: Attachment,
    ) -> Moved {
        let (before, after) = (carrier.pose(), self.pose_after(carrier));
        goal.offset = Offset::default().toward(goal.offset, room(carrier, radius));
        // An entity that is new here, or that an operator has moved, starts from where it stands.
        let known = attachment.filter(|it| it.carrier == carrier.id);
        let offset = known.map(|it| it.offset).filter(|offset| before.pos_at(*offset) == now.pos);
        let from = (
            offset.unwrap_or_else(|| before.offset_of(now.pos)),
            known.map_or(now.heading - before.heading, |it| it.turn),
        );
        let (offset, turn) = self.approach(now, radius, after, from, (goal.offset, goal.turn));

        // Outside the carrier's radius or the world, it may be unable to keep up, and slips.
        let exact = after.pos_at(offset);
        let pos = now.pos.toward(self.rules.bounds().clamp(exact), self.rules.max_step);
        let offset = if pos == exact { offset } else { after.offset_of(pos) };
        let attachment = Attachment { carrier: carrier.id, offset, turn };
        let plan = (attachment != goal).then_some(Plan::Attached(goal));
        let transform =
            Transform { heading: after.heading + turn, attachment: Some(attachment), plan };
        Moved { pos, transform, lost: None }
    }

    /// Goes as far from `from` to `to`, which count from `frame`, as keeps the entity and all that
    /// it may carry within `max_step` of where they are.
    fn approach(
        &self,
        now: Pose,
        radius: Option<u32>,
        frame: Pose,
        from: Local,
        to: Local,
    ) -> Local {
        let max_step = self.rules.max_step;
        let fits = |(offset, turn): Local| {
            let swing = match (radius, frame.heading + turn - now.heading) {
                (None, _) | (_, Angle::ZERO) => 0,
                (Some(radius), turn) => {
                    turn.arc(radius) + u64::from((2 * ROUNDING).min(max_step / 2))
                }
            };
            let left = u64::from(max_step).checked_sub(swing);
            left.is_some_and(|left| now.pos.within(left as u32, frame.pos_at(offset)))
        };
        if from == to || fits(to) {
            return to;
        }
        // Neither a far goal nor a wide turn may crowd out the other.
        let widest =
            u64::from(max_step) * u64::from(u16::MAX) / 6 / u64::from(radius.unwrap_or(0).max(1));
        let offset = from.0.toward(to.0, 2 * max_step);
        let turn = from.1.toward(to.1, Angle(widest.clamp(1, u16::MAX.into()) as u16)) - from.1;
        let part_way = |fraction: i64| {
            let part = |from: i32, to: i32| {
                (i64::from(from) + (i64::from(to) - i64::from(from)) * fraction / FRACTIONS) as i32
            };
            let (x, y) = (part(from.0.x, offset.x), part(from.0.y, offset.y));
            (Offset { x, y, ..offset }, from.1 + Angle(part(0, turn.signed()) as u16))
        };
        let (mut low, mut high) = (0, FRACTIONS + 1);
        while high - low > 1 {
            let middle = low.midpoint(high);
            (low, high) = if fits(part_way(middle)) { (middle, high) } else { (low, middle) };
        }
        part_way(low)
    }
}

/// How far out on `carrier` an entity can be, which has a `radius` if it is a carrier too.
pub(crate) fn room<G: Game>(carrier: Neighbor<'_, G>, radius: Option<u32>) -> u32 {
    carrier.radius().unwrap_or(0).saturating_sub(radius.map_or(0, |it| it + ROUNDING))
}

//! Turning, attaching, and the moves of carriers and passengers, which are plans for the engine.

use super::Ctx;
use crate::{
    Angle, Attachment, EntityId, Game, Neighbor, Offset, Pos, RulesExt,
    spatial::{Plan, Pose, Transform},
    step::motion::{Motion, Moved, room},
};

/// Turning and attaching. [`Game::carries`] says how a body moves.
impl<'a, G: Game> Ctx<'a, G> {
    /// Which way this entity faced when the tick began.
    pub fn heading(&self) -> Angle {
        self.me.transform().heading
    }

    /// Where this entity was on its carrier when the tick began, if it has one.
    pub fn attachment(&self) -> Option<Attachment> {
        self.me.transform().attachment.filter(|it| self.lost != Some(it.carrier))
    }

    /// Where a move of this step starts. That is its position, but for a carrier, which is still
    /// making the move of its last step.
    pub fn origin(&self) -> Pos {
        self.origin
    }

    /// Like [`move_to`](Self::move_to), by a distance from its [`origin`](Self::origin) along the
    /// world's x and y. This is how a carrier keeps up a speed.
    pub fn move_by(&mut self, dx: i32, dy: i32) -> Pos {
        let Some((carrier, from)) = self.deck() else {
            return self.move_to(self.origin.offset(dx, dy));
        };
        let (ahead, aside) = (-carrier.heading()).rotate(dx, dy);
        self.walk(from, from.offset.offset(ahead, aside), self.origin.offset(dx, dy))
    }

    /// Faces another way. A carrier turns as fast as `max_step` allows, until it gets there.
    pub fn turn_to(&mut self, heading: Angle) {
        let under = self.deck().map_or(Angle::ZERO, |(carrier, _)| carrier.heading());
        self.plan_turn(heading - under);
    }

    /// Like [`turn_to`](Self::turn_to). For a carrier it counts from where its last turn takes it.
    pub fn turn_by(&mut self, turn: Angle) {
        let from = self.deck().map_or(self.steering().heading, |(_, from)| from.turn);
        self.plan_turn(from + turn);
    }

    /// Makes this entity a passenger at `offset` on a [carrier](Game::carries), facing as that does.
    /// On the carrier that it has, this only changes its place: that is a walk along the deck's axes.
    ///
    /// It goes there as fast as `max_step` allows, even if it sleeps, and stays until it moves or
    /// detaches. If it parks, it returns to that place, wherever the carrier is by then.
    ///
    /// Returns false, and does nothing, if [`get`](Self::get) does not find the carrier and those
    /// under it, or if `offset` is beyond its radius, less this entity's own.
    pub fn attach(&mut self, carrier: EntityId, offset: Offset) -> bool {
        self.reading.update(|reading| reading.with_id(carrier));
        let (motion, radius) = (self.motion(), self.me.radius());
        let can_attach = motion.carrier(carrier, self.me.pos, radius).is_some_and(|it| {
            Offset::default().toward(offset, room(it, radius)) == offset && motion.can_follow(it)
        });
        if can_attach {
            let transform = self.steering();
            let known = transform.wanted_attachment().filter(|it| it.carrier == carrier);
            let turn = known.map_or(Angle::ZERO, |it| it.turn);
            transform.plan = Some(Plan::Attached(Attachment { carrier, offset, turn }));
        }
        can_attach
    }

    /// Leaves the carrier, if it has one, and stays where it is. It can move in the same step.
    pub fn detach(&mut self) {
        if let Some(transform) =
            self.transform.as_mut().filter(|it| it.wanted_attachment().is_some())
        {
            transform.plan = Some(Plan::Free { to: self.origin, heading: transform.heading });
        }
    }

    /// Like [`teleport`](Self::teleport), to a place on a carrier that can be anywhere. If that is
    /// not in the world within 60 ticks, the entity starts again where it was, with
    /// [`Detached`](crate::Event::Detached).
    #[track_caller]
    pub fn teleport_aboard(&mut self, carrier: EntityId, offset: Offset) {
        self.teleport(self.me.pos);
        self.boards = Some(Attachment { carrier, offset, turn: Angle::ZERO });
    }

    /// Starts the step of an entity with a transform. `ahead` is where it gets if the step does nothing.
    pub(crate) fn begin_motion(&mut self, ahead: &Moved) {
        let is_decided = self.me.radius().is_some();
        let has_fallen = ahead.lost.is_some() && ahead.transform.attachment.is_none();
        let mut transform =
            if is_decided || has_fallen { ahead.transform } else { self.me.transform() };
        if !is_decided && ahead.lost.is_some() {
            transform.plan = None;
        }
        self.origin = if is_decided { ahead.pos } else { self.me.pos };
        (self.transform, self.lost) = (Some(transform), ahead.lost);
    }

    /// Leaves the entity's place after the tick in `next_pos` and `transform`.
    #[inline]
    pub(crate) fn end_motion(&mut self) {
        if let Some(transform) = self.transform {
            let moved = self.follow(transform);
            (self.next_pos, self.transform) = (moved.pos, Some(moved.transform));
        }
    }

    /// `move_to` for an entity with a transform.
    pub(super) fn plan_move(&mut self, target: Pos) -> Pos {
        if let Some((carrier, from)) = self.deck() {
            // Counted from the entity itself, so that a move to its own position is none.
            let (pos, offset) = match self.attachment().filter(|it| it.carrier == carrier.id) {
                Some(attachment) => (self.me.pos, attachment.offset),
                None => (carrier.pos, Offset::default()),
            };
            let way = Pose { pos, heading: carrier.heading() }.offset_of(target);
            let z = offset.z.saturating_add(way.z);
            return self.walk(from, Offset { z, ..offset.offset(way.x, way.y) }, target);
        }
        let rules = self.model.rules();
        let to = self.origin.toward(rules.bounds().clamp(target), rules.max_step);
        let transform = self.steering();
        let heading = match transform.plan {
            Some(Plan::Free { heading, .. }) => heading,
            _ => transform.heading,
        };
        transform.plan = Some(Plan::Free { to, heading });
        to
    }

    fn walk(&mut self, from: Attachment, to: Offset, target: Pos) -> Pos {
        let max_step = self.model.rules().max_step;
        let transform = self.steering();
        let goal = transform.wanted_attachment().unwrap_or(from);
        transform.plan =
            Some(Plan::Attached(Attachment { offset: from.offset.toward(to, max_step), ..goal }));
        let transform = *transform;
        match self.me.radius() {
            Some(_) => self.origin.toward(target, max_step),
            None => self.follow(transform).pos,
        }
    }

    /// `turn` counts from the heading of the carrier, if there is one.
    fn plan_turn(&mut self, turn: Angle) {
        let origin = self.origin;
        let transform = self.steering();
        transform.plan = Some(match (transform.wanted_attachment(), transform.plan) {
            (Some(goal), _) => Plan::Attached(Attachment { turn, ..goal }),
            (None, Some(Plan::Free { to, .. })) => Plan::Free { to, heading: turn },
            (None, _) => Plan::Free { to: origin, heading: turn },
        });
    }

    /// The carrier that the entity is to be on, and the place there from which its move counts.
    fn deck(&self) -> Option<(Neighbor<'a, G>, Attachment)> {
        let transform = self.transform?;
        let goal = transform.wanted_attachment()?;
        let carrier = self.motion().carrier(goal.carrier, self.me.pos, self.me.radius())?;
        let from = transform.attachment.filter(|it| it.carrier == carrier.id);
        Some((
            carrier,
            from.unwrap_or(Attachment { offset: carrier.offset_of(self.me.pos), ..goal }),
        ))
    }

    /// The transform, which an entity gets when it first needs one.
    fn steering(&mut self) -> &mut Transform {
        let plan = Some(Plan::Free { to: self.next_pos, heading: Angle::ZERO });
        self.transform.get_or_insert(Transform { plan, ..Transform::default() })
    }

    /// A carrier's move of this tick was decided in the last, so its plan waits.
    fn follow(&self, mut transform: Transform) -> Moved {
        if self.me.radius().is_none() {
            return self.motion().advance(self.me.pos, None, transform);
        }
        let here = Plan::Free { to: self.origin, heading: transform.heading };
        let stay = transform.attachment.map_or(here, Plan::Attached);
        transform.plan = transform.plan.filter(|plan| *plan != stay);
        Moved { pos: self.origin, transform, lost: None }
    }

    fn motion(&self) -> Motion<'a, G> {
        Motion { rules: self.model.rules(), world: self.world, reader: Some(self.me.pos) }
    }
}

mod bodies;
mod globals;
mod instances;
mod long_range;
mod players;
mod queries;
mod telemetry;

use std::{cell::Cell, ops::Range};

use bytes::Bytes;

use crate::{
    Attachment, CallId, EntityId, Game, Key, Near, Neighbor, Pos, RulesExt, Surroundings, Tick,
    entity::{Entity, MAX_VALUE_BYTES, MessageHead},
    output::OutputKind,
    spatial::Transform,
    step::{Effects, Model, Reading},
    view::check_name,
};

/// What an entity can read and do in its step.
///
/// Reads see the world as it was when the tick began. *Near* actions show in the next tick and
/// can be rolled back. *Far* actions leave only once the tick is committed, and happen exactly
/// once: use them for anything of value.
///
/// Of `despawn`, `teleport` and `park`, the last one that a step calls decides what becomes of the
/// entity. A `park` after a `teleport` parks it at the destination.
///
/// A step may cause up to 4,096 actions, each with up to 64 KiB. More is a panic.
///
/// # Examples
///
/// A monster bites the nearest player, and posts the news to a ledger that can be anywhere.
///
/// ```
/// # use gamegrid_world as gamegrid;
/// use gamegrid::{Ctx, Game, Key};
///
/// /// The public part says whether an entity is a player, and a message is damage.
/// fn hunt<G: Game<Public = bool, Msg = i32>>(cx: &mut Ctx<'_, G>, ledger: &Key) {
///     let Some(prey) = cx.near(800).find(|other| *other.public) else {
///         return cx.sleep_until(cx.tick() + 20);
///     };
///     cx.move_to(prey.pos);
///     if cx.pos().within(100, prey.pos) {
///         let damage = cx.random_in(1..7);
///         cx.send(prey.id, damage);
///         cx.post(ledger, damage);
///     }
/// }
/// ```
pub struct Ctx<'a, G: Game> {
    model: &'a Model<G>,
    world: &'a dyn Surroundings<G>,
    me: &'a Entity<G>,
    tick: Tick,
    draws: u64,
    reading: &'a Cell<Reading>,
    pub(crate) joined: bool,
    /// The latest login, counting this step's events.
    pub(crate) login: u64,
    pub(crate) next_pos: Pos,
    pub(crate) wake: Tick,
    pub(crate) fate: Fate,
    /// Of the last `teleport`.
    destination: Option<Pos>,
    boards: Option<Attachment>,
    /// Of a carrier, a passenger, and one that has turned. Its moves are then the plan in here.
    pub(crate) transform: Option<Transform>,
    /// Where its move counts from: for a carrier, the end of the move that it planned before.
    origin: Pos,
    /// The carrier that it is told it has lost.
    lost: Option<EntityId>,
    pub(crate) effects: Option<Box<Effects<G>>>,
    count: u32,
}

#[derive(Clone, Copy)]
pub(crate) enum Fate {
    Stay,
    Despawn,
    Park,
    Teleport,
}

pub(crate) const MAX_ACTIONS: u32 = 4_096;

/// Reading.
impl<'a, G: Game> Ctx<'a, G> {
    /// The tick that is being computed.
    pub fn tick(&self) -> Tick {
        self.tick
    }

    /// This entity's id.
    pub fn id(&self) -> EntityId {
        self.me.id
    }

    /// This entity's key, if it has one.
    pub fn key(&self) -> Option<&'a Key> {
        self.me.keyed.as_ref().map(|keyed| &keyed.key)
    }

    /// Whether a player is logged in as this entity, counting this step's events. Mail also
    /// brings a parked entity back, and this tells it that it can park again.
    pub fn is_joined(&self) -> bool {
        self.joined
    }

    /// Where this entity was when the tick began.
    pub fn pos(&self) -> Pos {
        self.me.pos
    }

    /// A random number that depends only on the world's secret, the [seed](crate::Rules::seed), the
    /// entity, the tick and the number of earlier draws. No client can predict it.
    pub fn random(&mut self) -> u64 {
        self.draws += 1;
        self.model.dice.roll(self.me.id, self.tick, self.draws)
    }

    /// A random number in `range`, or its start if it is empty.
    pub fn random_in(&mut self, range: Range<i32>) -> i32 {
        let width = range.end.max(range.start).abs_diff(range.start);
        let offset = (u128::from(self.random()) * u128::from(width)) >> 64;
        range.start.wrapping_add(offset as i32)
    }

    /// The other entities within `radius`, nearest first. The radius is cut down to `reach`.
    pub fn near(&self, radius: u32) -> Near<'a, G> {
        let radius = radius.min(self.model.rules().reach);
        let near = Near::new(self.world, self.me.id, self.me.pos, radius);
        self.reading.update(|reading| reading.with_scan(radius, near.len()));
        near
    }

    /// The entity `id`, if it is within `reach`, or a [carrier](Game::carries) whose radius this is in.
    pub fn get(&self, id: EntityId) -> Option<Neighbor<'a, G>> {
        self.reading.update(|reading| reading.with_id(id));
        let reach = self.model.rules().reach;
        self.world.find(id).filter(|other| self.me.pos.within(other.sight(reach), other.pos))
    }
}

/// Near actions.
impl<G: Game> Ctx<'_, G> {
    /// Moves toward `target`, by at most `max_step`, inside the world and on the same layer.
    /// Returns where the entity will be. The last call in a step counts.
    ///
    /// A [passenger](Self::attach) walks toward the place on its carrier where `target` was when the
    /// tick began. A [carrier](Game::carries) gets there a tick later.
    #[inline]
    pub fn move_to(&mut self, target: Pos) -> Pos {
        if self.transform.is_some() {
            return self.plan_move(target);
        }
        let rules = self.model.rules();
        self.next_pos = self.me.pos.toward(rules.bounds().clamp(target), rules.max_step);
        self.next_pos
    }

    /// Sends a message for the next tick, and returns whether `to` is within `reach`.
    ///
    /// The message is lost if `to` leaves the world in this tick, or if 4,096 already wait for it in
    /// an overloaded zone. The operator is told of the second.
    #[track_caller]
    pub fn send(&mut self, to: EntityId, msg: G::Msg) -> bool {
        let Some(target) = self.get(to) else { return false };
        let head = MessageHead { to, at: target.pos, from: self.me.id, n: self.next_action() };
        let message = or_panic(self.model.message(head, msg, None));
        self.effects.get_or_insert_default().messages.push(message);
        true
    }

    /// Makes an entity without a key, at `pos` or as near to it as `reach` allows.
    ///
    /// # Panics
    /// If `pos` is on another layer. [`post`](Self::post) to a key that lives there instead.
    #[track_caller]
    pub fn spawn(&mut self, pos: Pos, state: G::State) -> EntityId {
        let (here, there) = (self.me.pos.layer, pos.layer);
        assert!(
            here == there,
            "an entity on layer {here} cannot spawn on layer {there}: use `Pos::on_layer`, or post \
             to a key on that layer"
        );
        let rules = self.model.rules();
        let pos = self.me.pos.toward(rules.bounds().clamp(pos), rules.reach);
        let id = self.me.id.derive(self.model.salt, self.tick, self.next_action());
        let child = or_panic(self.model.newborn(id, pos, state));
        self.effects.get_or_insert_default().spawns.push(child);
        id
    }

    /// Ends this entity. Its key, if it has one, gets a new entity from
    /// [`Game::create`] when it is next needed.
    pub fn despawn(&mut self) {
        self.fate = Fate::Despawn;
    }

    /// Takes no step before `tick`, unless an event comes. A sleeper costs no time.
    /// Each step that wants to sleep must ask again.
    pub fn sleep_until(&mut self, tick: Tick) {
        self.wake = if tick > self.tick + 1 { tick } else { 0 };
    }

    /// Takes no step until an event comes.
    pub fn sleep(&mut self) {
        self.wake = Tick::MAX;
    }

    /// Shows something to the clients that see where the tick began, such as an explosion. It is
    /// cosmetic: it can be missed, and it can be shown for a step that is then rolled back.
    #[track_caller]
    pub fn emit(&mut self, payload: impl Into<Vec<u8>>) {
        self.next_action();
        self.effects.get_or_insert_default().emits.push(payload_of(payload));
    }
}

/// Far actions.
impl<G: Game> Ctx<'_, G> {
    /// Mails a message to a key, wherever its entity is, even if it is parked or not yet created.
    #[track_caller]
    pub fn post(&mut self, to: &Key, msg: G::Msg) {
        self.mail(to, &msg, None);
    }

    /// Mails a message when the wall clock reaches `unix_ms`, in milliseconds since 1970.
    #[track_caller]
    pub fn post_at(&mut self, to: &Key, unix_ms: u64, msg: G::Msg) {
        self.mail(to, &msg, Some(unix_ms));
    }

    /// Leaves the world after this step, and starts again at `pos`, on any layer, a moment later.
    /// A place outside the world stands for the nearest one inside.
    ///
    /// # Panics
    /// If the entity has no key, or `pos` is in a new instance and the rules have none.
    #[track_caller]
    pub fn teleport(&mut self, pos: Pos) {
        self.own_key("teleport");
        (self.destination, self.boards) = (Some(or_panic(self.model.entry_point(pos))), None);
        self.fate = Fate::Teleport;
    }

    /// Leaves the world after this step and rests in the store, until it has mail or a player.
    ///
    /// # Panics
    /// If the entity has no key.
    #[track_caller]
    pub fn park(&mut self) {
        self.own_key("park");
        self.fate = Fate::Park;
    }

    /// Sends bytes to the clients that are [subscribed](crate::View::subscribe) to `topic`. Each
    /// gets them once, and all get publications in the same order.
    #[track_caller]
    pub fn publish(&mut self, topic: &str, payload: impl Into<Vec<u8>>) {
        or_panic(check_name("topic", topic));
        self.output(OutputKind::Publish { topic: topic.to_owned(), payload: payload_of(payload) });
    }

    /// Sends a request, at least once, to a service that the operator has configured.
    /// The answer comes as one [`Event::Reply`](crate::Event::Reply).
    ///
    /// # Panics
    /// If the entity has no key.
    #[track_caller]
    pub fn call(&mut self, service: &str, payload: impl Into<Vec<u8>>) -> CallId {
        or_panic(check_name("service", service));
        let key = self.own_key("call");
        let origin = self.me.id.derive(self.model.salt, self.tick, self.count);
        let payload = payload_of(payload);
        let call = CallId::new(origin, service, &payload);
        self.output(OutputKind::Call { key, call, service: service.to_owned(), payload });
        call
    }
}

impl<'a, G: Game> Ctx<'a, G> {
    #[inline]
    pub(crate) fn new(
        model: &'a Model<G>,
        world: &'a dyn Surroundings<G>,
        me: &'a Entity<G>,
        tick: Tick,
        reading: &'a Cell<Reading>,
    ) -> Self {
        let (next_pos, fate) = (me.pos, Fate::Stay);
        Self {
            model,
            world,
            me,
            tick,
            draws: 0,
            joined: me.is_player(),
            login: me.keyed.as_ref().map_or(0, |keyed| keyed.login),
            reading,
            next_pos,
            wake: 0,
            fate,
            destination: None,
            boards: None,
            transform: None,
            origin: me.pos,
            lost: None,
            effects: None,
            count: 0,
        }
    }

    /// Adds an output of the engine's own, which does not count against the game's limit.
    pub(crate) fn record(&mut self, kind: OutputKind) {
        self.effects.get_or_insert_default().output(self.me.id, kind);
    }

    #[track_caller]
    fn output(&mut self, kind: OutputKind) {
        self.next_action();
        self.record(kind);
    }

    #[track_caller]
    fn mail(&mut self, to: &Key, msg: &G::Msg, at_unix_ms: Option<u64>) {
        or_panic(crate::step::measure("message", msg));
        let msg = or_panic(self.model.store("message", msg));
        self.output(OutputKind::Post {
            to: to.clone(),
            from: self.key().cloned(),
            msg,
            at_unix_ms,
        });
    }

    #[track_caller]
    fn next_action(&mut self) -> u32 {
        assert!(self.count < MAX_ACTIONS, "a step may cause at most {MAX_ACTIONS} actions");
        self.count += 1;
        self.count - 1
    }

    #[track_caller]
    fn own_key(&self, action: &str) -> Key {
        match self.key() {
            Some(key) => key.clone(),
            None => panic!("only an entity with a key can {action}"),
        }
    }
}

#[track_caller]
fn payload_of(payload: impl Into<Vec<u8>>) -> Bytes {
    let payload = payload.into();
    let size = payload.len();
    assert!(
        size <= MAX_VALUE_BYTES,
        "the payload has {size} bytes, and the limit is {MAX_VALUE_BYTES}"
    );
    payload.into()
}

#[track_caller]
fn or_panic<T>(result: Result<T, String>) -> T {
    match result {
        Ok(value) => value,
        Err(reason) => panic!("{reason}"),
    }
}

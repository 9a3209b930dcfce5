//! The one step function, which zones and [`Reference`](crate::Reference) share.

mod admission;
mod attempt;
mod events;
mod intervention;
mod model;
pub(crate) mod motion;
mod passive;
mod trace;

use std::{cell::Cell, sync::Arc};

use bytes::Bytes;

pub use admission::{Applicant, Refusal};
pub(crate) use model::measure;
pub use model::{Model, NO_SUCH_KEY};
pub use trace::Trace;

use self::{attempt::Setting, events::Post};
use crate::{
    EntityId, Event, Game, Incident, Pos, RulesExt, Surroundings, Tick,
    entity::{Backlog, Entity, Exit, Keyed, Message},
    journal::Item,
    output::{Output, OutputKind},
    spatial::Transform,
    telemetry::Note,
};

/// Steps entities. It holds only buffers, so any stepper gives the same result.
pub struct Stepper<G: Game> {
    model: Arc<Model<G>>,
    events: Vec<Event<G::Msg>>,
}

/// What there is for one entity in one tick.
pub struct Inbox<'a, G: Game> {
    /// In any order. Among them are the broadcasts that [reach](Message::reaches) the entity.
    pub messages: &'a [Message<G::Msg>],
    /// From the journal of the rectangle that holds the entity, in the journal's order.
    pub items: &'a [Item],
    /// That journal skips this tick.
    pub skipped: bool,
    /// That journal closes the entity's instance.
    pub closing: bool,
}

/// The result of a step.
pub struct Stepped<G: Game> {
    /// `None` if the entity left the world.
    pub after: Option<Entity<G>>,
    pub effects: Option<Box<Effects<G>>>,
    pub reading: Reading,
}

/// What a step did besides changing its own entity.
pub struct Effects<G: Game> {
    pub messages: Vec<Message<G::Msg>>,
    pub spawns: Vec<Entity<G>>,
    pub outputs: Vec<Output>,
    pub emits: Vec<Bytes>,
    pub incidents: Vec<Incident>,
    pub notes: Vec<Note>,
}

/// What a step read of other entities. It may claim more than was read, never less.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Reading {
    /// The radius of its widest scan plus one, or 0 if it scanned nothing.
    scanned: u32,
    /// One bit, chosen by the id, for each entity that it asked for.
    ids: u16,
    /// How many entities its scans returned.
    pub neighbors: u16,
    /// It read the clock or a world-wide value.
    pub globals: bool,
}

/// The most messages that wait for an entity through skipped ticks. Later ones are dropped.
pub const MAX_BACKLOG_MESSAGES: usize = 4_096;

impl<G: Game> Stepper<G> {
    pub fn new(model: Arc<Model<G>>) -> Self {
        Self { model, events: Vec::new() }
    }

    /// Advances `me` over `tick`, or returns `None` if nothing happens to it.
    pub fn step(
        &mut self,
        tick: Tick,
        me: &Entity<G>,
        inbox: &Inbox<'_, G>,
        world: &dyn Surroundings<G>,
    ) -> Option<Stepped<G>> {
        let mut out = None;
        self.step_into(tick, me, inbox, world, &mut out);
        out
    }

    /// The same, into `out`. A simple step costs less than moving its entity a few times, since a
    /// copy of what was just written field by field has to wait for those writes.
    #[inline(always)]
    pub fn step_into(
        &mut self,
        tick: Tick,
        me: &Entity<G>,
        inbox: &Inbox<'_, G>,
        world: &dyn Surroundings<G>,
        out: &mut Option<Stepped<G>>,
    ) {
        if inbox.messages.iter().any(|message| message.route.is_some()) {
            return self.step_with_routes(tick, me, inbox, world, out);
        }
        self.step_with_events(tick, me, inbox, world, out);
    }

    /// Each of the inbox's messages is an event.
    #[inline(never)]
    fn step_with_events(
        &mut self,
        tick: Tick,
        me: &Entity<G>,
        inbox: &Inbox<'_, G>,
        world: &dyn Surroundings<G>,
        out: &mut Option<Stepped<G>>,
    ) {
        let ahead = me.spatial.as_ref().and_then(|spatial| self.look_ahead(me.pos, spatial, world));
        let ahead = ahead.as_ref();
        if inbox.skipped && !inbox.closing {
            *out = self.carry(me, ahead, defer(tick, me, inbox.messages));
            return;
        }
        if let Some(cause) = inbox.items.iter().find_map(Item::runaway) {
            let effects = Some(self.set_aside(me, cause.reason().into(), None));
            *out = Some(Stepped { after: None, effects, reading: Reading::default() });
            return;
        }
        if !inbox.closing && inbox.items.iter().any(|item| matches!(item, Item::Skip)) {
            // With a version of its own, one that is awake stays so.
            let waited = defer(tick, me, inbox.messages).unwrap_or_else(|| passive::unchanged(me));
            *out = self.carry(me, ahead, Some(waited));
            return;
        }
        self.events.clear();
        let mut post = Post::default();
        events::gather(&self.model, tick, me, inbox, &mut self.events, &mut post);
        if let Some(mail) = post.intervention.take() {
            *out = Some(self.intervene(tick, me, inbox, world, *mail));
            return;
        }
        if let Some(carrier) = ahead.and_then(|ahead| ahead.lost) {
            self.events.insert(usize::from(me.fresh), Event::Detached { carrier });
        }
        if inbox.closing || me.keyed.as_ref().is_some_and(|keyed| keyed.is_evicted) {
            self.events.push(Event::InstanceClosed);
        }
        if self.events.is_empty() && me.wake > tick && post.keyed.is_none() {
            *out = self.carry(me, ahead, None);
            return;
        }
        // What a failed step read still matters: with other neighbors it might not have failed.
        let reading = Cell::new(Reading::default());
        let stepped = out.insert(Stepped { after: None, effects: None, reading: reading.get() });
        let setting =
            Setting { stepper: self, tick, me, world, ahead, post: &post, reading: &reading };
        if let Err(reason) = setting.attempt(&self.events, stepped) {
            setting.recover(&self.events, reason, stepped);
        }
        if !post.malformed.is_empty() {
            stepped.effects.get_or_insert_default().incidents.extend(post.malformed);
        }
        stepped.reading = reading.get();
    }

    /// Returns the output that tells the store, if the address changes.
    #[inline]
    fn update_address(&self, keyed: &mut Option<Arc<Keyed>>, pos: Pos) -> Option<OutputKind> {
        let slack = || self.model.rules().address_slack();
        let keyed = keyed.as_mut().filter(|keyed| !keyed.address.within(slack(), pos))?;
        Arc::make_mut(keyed).address = pos;
        Some(OutputKind::Moved { key: keyed.key.clone(), pos })
    }

    #[cold]
    fn set_aside(&self, me: &Entity<G>, reason: String, letter: Option<u64>) -> Box<Effects<G>> {
        let record = self.model.entity_record(me);
        let mut effects = Box::<Effects<G>>::default();
        let transform = Transform { plan: None, ..me.transform() }.boxed();
        // It returns aboard, and by then its carrier can be in an instance.
        let may_enter = me.transform().attachment.is_some()
            && !self.model.rules().sites().is_instance(me.pos.layer);
        let keyed = record.keyed.map(|keyed| {
            let here = may_enter.then(|| Box::new(Exit { pos: me.pos, attachment: None }));
            Keyed { transform, exit: here.or(keyed.exit), is_evicted: false, ..keyed }
        });
        let kind = OutputKind::SetAside { keyed, pos: me.pos, state: record.state, reason, letter };
        effects.output(me.id, kind);
        effects
    }
}

/// Queues the messages of a skipped tick.
fn defer<G: Game>(tick: Tick, me: &Entity<G>, messages: &[Message<G::Msg>]) -> Option<Stepped<G>> {
    if messages.is_empty() {
        return None;
    }
    let mut after = me.clone();
    let empty = || Box::new(Backlog { messages: Vec::new(), mail: Vec::new() });
    let backlog = after.backlog.get_or_insert_with(empty);
    backlog.messages.extend(events::in_order(tick, messages).cloned());
    let dropped = backlog.messages.len().saturating_sub(MAX_BACKLOG_MESSAGES);
    backlog.messages.truncate(MAX_BACKLOG_MESSAGES);
    let incidents = || vec![Incident::DroppedMessages(dropped)];
    let effects =
        (dropped > 0).then(|| Box::new(Effects { incidents: incidents(), ..Effects::default() }));
    after.wake = 0;
    Some(Stepped { after: Some(after.with_hash()), effects, reading: Reading::default() })
}

impl<G: Game> Effects<G> {
    /// The share of the world hash of the messages and outputs. Spawns count as entities.
    pub fn hash(&self) -> u64 {
        let messages = self.messages.iter().map(|message| message.hash);
        messages.chain(self.outputs.iter().map(Output::hash)).fold(0, u64::wrapping_add)
    }

    pub(crate) fn output(&mut self, from: EntityId, kind: OutputKind) {
        self.outputs.push(Output { from, n: self.outputs.len() as u32, kind });
    }
}

impl<G: Game> Default for Effects<G> {
    fn default() -> Self {
        let (messages, spawns, outputs, emits, incidents, notes) = Default::default();
        Self { messages, spawns, outputs, emits, incidents, notes }
    }
}

impl Reading {
    /// How far from the reader an entity can be and still have mattered, if any can.
    #[inline]
    pub fn range(self, reach: u32) -> Option<u32> {
        if self.ids != 0 { Some(reach) } else { self.scanned.checked_sub(1) }
    }

    /// Whether a reader at `from` could have seen the entity `id` at `pos`.
    #[inline]
    pub fn covers(self, from: Pos, reach: u32, id: EntityId, pos: Pos) -> bool {
        let asked = self.ids & id_bit(id) != 0;
        let radius = if asked { Some(reach) } else { self.scanned.checked_sub(1) };
        radius.is_some_and(|radius| from.within(radius, pos))
    }

    /// Whether it asked for an entity by id, which finds a carrier even beyond `reach`.
    #[inline]
    pub fn has_asked(self) -> bool {
        self.ids != 0
    }

    pub(crate) fn with_scan(self, radius: u32, found: usize) -> Self {
        let neighbors = self.neighbors.saturating_add(found.try_into().unwrap_or(u16::MAX));
        Self { scanned: self.scanned.max(radius + 1), neighbors, ..self }
    }

    fn with(self, other: Self) -> Self {
        Self {
            scanned: self.scanned.max(other.scanned),
            ids: self.ids | other.ids,
            neighbors: self.neighbors.saturating_add(other.neighbors),
            globals: self.globals || other.globals,
        }
    }

    pub(crate) fn with_globals(self) -> Self {
        Self { globals: true, ..self }
    }

    pub(crate) fn with_id(self, id: EntityId) -> Self {
        Self { ids: self.ids | id_bit(id), ..self }
    }
}

#[inline]
fn id_bit(id: EntityId) -> u16 {
    1 << (id.1 % 16)
}

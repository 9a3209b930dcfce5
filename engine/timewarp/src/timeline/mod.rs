//! The zone's ticks from the committed one to the head, and all that went into each.
//!
//! The version of an entity after a tick is a pure function of the versions before it and the
//! tick's log. Whatever changes a log notes which entities it concerns, and a pass over the tick
//! works those out again. So the order in which news comes does not matter: once the logs are
//! final, so are the versions.

mod areas;
mod check;
mod commit;
mod globals;
mod inbound;
mod outbound;
mod pass;
mod stepping;
mod timing;

use std::{collections::VecDeque, sync::Arc};

use bytes::Bytes;
use gamegrid_contract::{
    control::Counters,
    layout::{ZoneGeometry, ZoneId},
};
use gamegrid_world::{
    EntityId, Game, Pos, Rect, Rules, RulesExt, Territory, Tick,
    collections::Map,
    entity::{Entity, Message, Snapshot},
    journal::{Arrival, Item, Offer, TickJournal},
    output::Output,
    step::{Model, Stepper},
};

use smallvec::SmallVec;

pub use self::{
    check::Steps,
    commit::{Occupant, OwnedChanges},
    outbound::can_read,
};
use crate::{
    Cause, Probe, Settings, StepThreads,
    frame::Frame,
    history::{Body, GlobalsHistory, History, Origin, Outcome, Slot, Summary, VersionId},
    profile::StepTimer,
    sample::Samples,
};

pub struct Timeline<G: Game> {
    pub counters: Counters,
    pub samples: Samples,
    pub timer: Option<StepTimer<G>>,
    /// The first that a check has found.
    pub advice: Option<String>,
    history: History<G>,
    /// Since the last tick was executed.
    head_changes: HeadChanges,
    threads: Option<Arc<dyn StepThreads>>,
    model: Arc<Model<G>>,
    settings: Settings,
    probe: Arc<Probe>,
    stepper: Stepper<G>,
    territory: Territory,
    /// Nothing that an entity does here within `reach` concerns a neighbor, but for its spawns.
    interior: Rect,
    committed: Tick,
    /// From the committed tick, whose frames may not be final yet, through the head.
    logs: VecDeque<TickLog<G>>,
    /// The world hash's share of the entities owned at the start of the committed tick.
    owned_hash: u64,
    /// At least the entities that are awake at the head, or were due in skipped ticks before it.
    due: Vec<Slot>,
    pass: pass::Scratch<G>,
}

/// What clients must be shown besides the versions that the last executed tick made.
#[derive(Default)]
pub struct HeadChanges {
    /// The entities that repairs changed at the start of that tick.
    pub repaired: Vec<EntityId>,
    /// Of that tick's steps, and the new ones of repaired steps.
    pub emits: Vec<(Pos, Bytes)>,
}

struct TickLog<G: Game> {
    skipped: bool,
    /// In the journal's order, and by entity.
    offers: Vec<Offer>,
    items: Map<EntityId, SmallVec<[Item; 1]>>,
    /// Otherwise only keyed entities have items.
    has_items_for_any: bool,
    /// The messages that were sent in the tick before. A broadcast is here for each that it reaches.
    inbox: Map<EntityId, Vec<Message<G::Msg>>>,
    areas: areas::Areas<G::Msg>,
    /// The spawns and arrivals.
    births: Map<EntityId, Entity<G>>,
    /// Of arrivals that were set aside.
    outputs: Vec<Output>,
    frames: Vec<(ZoneId, Frame<G>)>,

    /// Entities to work out again because something for them in this log changed.
    dirty: Vec<EntityId>,
    /// Entities whose version at the start of the tick changed, with what the tick's steps saw.
    changed: Vec<(EntityId, Summary)>,
    /// Why steps of this tick may have to run again.
    cause: Option<Cause>,

    /// Every version that the tick made, each once.
    made: Vec<VersionId>,
    /// How many of `made`, from the first, were settled when the tick committed.
    settled: usize,
    /// Those of `made` that may concern a neighbor.
    border: Vec<VersionId>,
    /// The furthest that any step of the tick read.
    range: Option<u32>,
    /// Otherwise no step of the tick has read the globals.
    reads_globals: bool,
    /// What changed since the tick's frames were built.
    stale: Stale,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stale {
    #[default]
    Nothing,
    /// It concerns only zones that are born in the next tick.
    Interior,
    Border,
}

impl<G: Game> Timeline<G> {
    /// A timeline whose first tick is `head`.
    pub fn new(
        model: Arc<Model<G>>,
        settings: Settings,
        probe: Arc<Probe>,
        rect: Rect,
        head: Tick,
    ) -> Self {
        let rules = model.rules();
        let (extent, band) = (rules.extent(), (rules.reach + rules.max_step) as i32);
        let inset =
            |edge: i32, world_edge: i32, by: i32| if edge == world_edge { edge } else { edge + by };
        let interior = Rect {
            x0: inset(rect.x0, extent.x0, band),
            y0: inset(rect.y0, extent.y0, band),
            x1: inset(rect.x1, extent.x1, -band),
            y1: inset(rect.y1, extent.y1, -band),
        };
        let territory = rules.sites().territory(rect);
        Self {
            history: History::new(territory, rules),
            counters: Counters::default(),
            samples: Samples::default(),
            timer: None,
            advice: None,
            head_changes: HeadChanges::default(),
            threads: None,
            stepper: Stepper::new(model.clone()),
            model,
            settings,
            probe,
            territory,
            interior,
            committed: head - 1,
            logs: [TickLog::new(), TickLog::new()].into(),
            owned_hash: 0,
            due: Vec::new(),
            pass: pass::Scratch::new(),
        }
    }

    /// Fills a new timeline with the world at the start of its first tick.
    pub fn load(&mut self, snapshot: Snapshot) -> Result<(), String> {
        let head = self.head();
        self.history.globals = GlobalsHistory::new(snapshot.globals);
        self.history.reserve(snapshot.entities.len());
        for record in snapshot.entities {
            let entity = self
                .model
                .entity(&record)
                .map_err(|reason| format!("entity {}: {reason}", record.id))?;
            let body = if self.territory.contains(entity.pos) {
                Body::Whole(entity)
            } else if can_read(self.territory, self.model.rules().reach, &entity) {
                let Entity { pos, public, public_hash, spatial, .. } = entity;
                Body::Mirror { pos, public, public_hash, spatial }
            } else {
                continue;
            };
            let slot = self.history.slot(record.id);
            if record.wake <= head {
                self.due.push(slot);
            }
            match self.history.put(slot, head, Outcome::new(Origin::Foreign, body)) {
                (version, None) => self.log_mut(head - 1).made.push(version),
                (_, Some(_)) => {
                    return Err(format!("entity {} is in the checkpoint twice", record.id));
                }
            }
        }
        for record in &snapshot.messages {
            let message = self.model.read_message(record)?;
            self.log_mut(head).deliver(message);
        }
        Ok(())
    }

    pub fn set_threads(&mut self, threads: Arc<dyn StepThreads>) {
        self.threads = Some(threads);
    }

    #[inline]
    pub fn history(&self) -> &History<G> {
        &self.history
    }

    pub fn probe(&self) -> &Probe {
        &self.probe
    }

    pub fn committed(&self) -> Tick {
        self.committed
    }

    /// The next tick to execute.
    pub fn head(&self) -> Tick {
        self.committed + self.logs.len() as Tick - 1
    }

    pub fn is_skipped(&self, tick: Tick) -> bool {
        self.log(tick).skipped
    }

    /// The versions that `tick` made, void ones included.
    pub fn made(&self, tick: Tick) -> &[VersionId] {
        &self.log(tick).made
    }

    /// The journal of an uncommitted tick, without its arrivals and closings, which the store adds.
    pub fn journal(&self, tick: Tick) -> TickJournal {
        let log = self.log(tick);
        TickJournal { skipped: log.skipped, offers: log.offers.clone(), ..TickJournal::default() }
    }

    /// Adds to the journal of the head, or of a tick that is not sealed.
    pub fn offer(&mut self, tick: Tick, offer: Offer) {
        assert!(tick > self.committed, "the journal of a committed tick is final");
        let log = self.log_mut(tick);
        log.items.entry(offer.to).or_default().push(offer.item.clone());
        log.has_items_for_any |= matches!(offer.item, Item::SetAside(_) | Item::Skip);
        log.dirty.push(offer.to);
        log.offers.push(offer);
        log.blame(Cause::Input);
    }

    pub fn admit(&mut self, tick: Tick, arrival: &Arrival) {
        assert!(tick > self.committed, "the journal of a committed tick is final");
        let admit = || self.model.admit(arrival, &self.log(tick).offers);
        let admitted = self.probe.watch(arrival.id, tick, admit);
        let log = self.log_mut(tick);
        match admitted {
            Ok(entity) => {
                log.dirty.push(entity.id);
                log.births.insert(entity.id, entity);
            }
            Err(output) => log.outputs.push(*output),
        }
        if tick < self.head() {
            self.log_mut(tick + 1).blame(Cause::Arrival);
        }
    }

    #[inline]
    fn log(&self, tick: Tick) -> &TickLog<G> {
        &self.logs[(tick - self.committed) as usize]
    }

    #[inline]
    fn log_mut(&mut self, tick: Tick) -> &mut TickLog<G> {
        &mut self.logs[(tick - self.committed) as usize]
    }
}

impl<G: Game> TickLog<G> {
    fn new() -> Self {
        Self {
            skipped: false,
            offers: Vec::new(),
            items: Map::default(),
            has_items_for_any: false,
            inbox: Map::default(),
            areas: areas::Areas::new(),
            births: Map::default(),
            outputs: Vec::new(),
            frames: Vec::new(),
            dirty: Vec::new(),
            changed: Vec::new(),
            cause: None,
            made: Vec::new(),
            settled: 0,
            border: Vec::new(),
            range: None,
            reads_globals: false,
            stale: Stale::Nothing,
        }
    }

    fn needs_pass(&self) -> bool {
        !self.dirty.is_empty() || !self.changed.is_empty() || self.areas.has_news()
    }

    fn blame(&mut self, cause: Cause) {
        self.cause = self.cause.max(Some(cause));
    }

    fn deliver(&mut self, message: Message<G::Msg>) {
        if message.is_broadcast() {
            return self.areas.add(message);
        }
        self.dirty.push(message.head.to);
        self.inbox.entry(message.head.to).or_default().push(message);
    }

    fn withdraw(&mut self, message: &Message<G::Msg>) {
        if message.is_broadcast() {
            return self.withdraw_broadcast(message);
        }
        if let Some(messages) = self.inbox.get_mut(&message.head.to)
            && let Some(index) = messages.iter().position(|each| each.hash == message.hash)
        {
            messages.swap_remove(index);
            self.dirty.push(message.head.to);
        }
    }

    /// Replaces one source's messages for `territory`. Those that stay disturb nobody.
    fn revise(
        &mut self,
        old: &[Message<G::Msg>],
        new: &[Message<G::Msg>],
        territory: Territory,
        rules: &Rules,
    ) {
        let is_ours = |message: &&Message<G::Msg>| message.may_arrive_in(territory, rules);
        for message in missing_from(new, old).filter(is_ours) {
            self.withdraw(message);
        }
        for message in missing_from(old, new).filter(is_ours) {
            self.deliver(message.clone());
        }
    }
}

/// The messages of `these` that `others` lacks. Both are in the order of `(from, n)`.
fn missing_from<'a, M>(
    others: &'a [Message<M>],
    these: &'a [Message<M>],
) -> impl Iterator<Item = &'a Message<M>> {
    let order = |message: &Message<M>| (message.head.from, message.head.n);
    these.iter().filter(move |message| {
        !others
            .binary_search_by_key(&order(message), order)
            .is_ok_and(|index| others[index].hash == message.hash)
    })
}

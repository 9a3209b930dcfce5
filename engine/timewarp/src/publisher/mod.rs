//! Feeds: what each gateway is shown of the zone's head.

mod subscriber;
mod views;

use std::collections::BTreeMap;

use gamegrid_contract::{
    Micros,
    feed::{InputsCommitted, Subscription},
    layout::{GatewayId, ZoneId},
    peer::Parcel,
    publication::Published,
};
use gamegrid_world::{EntityId, Game, Tick, step::Model};

use self::{subscriber::Subscriber, views::Views};
use crate::{
    Action, IncidentReport, Probe,
    history::{History, Slot, VersionId},
    timeline::{HeadChanges, Timeline},
};

pub struct Publisher {
    zone: ZoneId,
    incarnation: u64,
    gateways: BTreeMap<GatewayId, Subscriber>,
    /// Entities that crossed out in the last tick, and that a neighbor shows from this one on.
    leavers: Vec<EntityId>,
    views: Views,
}

/// How the zone stands, for a feed's head.
#[derive(Clone, Copy)]
pub struct Status {
    pub tick: Tick,
    pub paused: bool,
    pub ended: bool,
}

/// The zone after its last executed tick.
struct Scene<'a, G: Game> {
    model: &'a Model<G>,
    history: &'a History<G>,
    probe: &'a Probe,
    tick: Tick,
}

impl Publisher {
    pub fn new(zone: ZoneId, incarnation: u64) -> Self {
        let (gateways, leavers, views) = Default::default();
        Self { zone, incarnation, gateways, leavers, views }
    }

    pub fn subscribe(&mut self, now: Micros, gateway: GatewayId, subscription: Subscription) {
        self.gateways.entry(gateway).or_default().subscribe(now, subscription);
    }

    pub fn inputs_committed(&mut self, gateway: GatewayId, committed: InputsCommitted) {
        if let Some(subscriber) = self.gateways.get_mut(&gateway) {
            subscriber.inputs_committed(committed);
        }
    }

    /// Takes in what the tick that was just executed, and the repairs before it, changed.
    /// Every tick after the first feed must be taken in.
    pub fn take_tick<G: Game>(
        &mut self,
        model: &Model<G>,
        timeline: &Timeline<G>,
        changes: HeadChanges,
    ) {
        let HeadChanges { repaired: mut ids, emits } = changes;
        ids.append(&mut self.leavers);
        let scene @ Scene { history, tick, .. } = Scene::of(model, timeline);
        let own_slots = |versions: &'_ [VersionId]| {
            let versions = versions.iter().map(|&id| &history[id]);
            versions.filter(|each| each.outcome.origin.is_own()).map(|each| each.slot).collect()
        };
        let near_border: Vec<Slot> = own_slots(timeline.border(tick));
        let left = near_border.into_iter().filter(|&slot| history.owned(slot, tick + 1).is_none());
        self.leavers.extend(left.map(|slot| history.id(slot)));
        let far_changed =
            || history.far().filter(|&slot| history.exactly(slot, tick + 1).is_some());
        let (made, mut stepped, mut far) = (timeline.made(tick), None, None);
        self.views.sweep(tick);
        for subscriber in self.gateways.values_mut() {
            let slots: &mut Vec<Slot> = if subscriber.sees_little_of(made.len()) {
                subscriber.update_cells(&scene, &mut self.views);
                far.get_or_insert_with(|| far_changed().collect())
            } else {
                stepped.get_or_insert_with(|| own_slots(made))
            };
            for &slot in slots.iter() {
                subscriber.update(&scene, &mut self.views, history.id(slot), Some(slot));
            }
            for &id in &ids {
                subscriber.update(&scene, &mut self.views, id, history.find(id));
            }
            subscriber.take_emits(&emits, model.rules().cell_size);
        }
    }

    /// Shows what the gateways have newly asked for, and hides what they have given up.
    pub fn take_subscriptions<G: Game>(&mut self, model: &Model<G>, timeline: &Timeline<G>) {
        let scene = Scene::of(model, timeline);
        for subscriber in self.gateways.values_mut() {
            subscriber.review(&scene, &mut self.views);
        }
    }

    /// Sends a feed to each gateway that has a use for one.
    pub fn flush(
        &mut self,
        now: Micros,
        status: Status,
        published: &Published,
        out: &mut Vec<Action>,
    ) {
        self.gateways.retain(|_, subscriber| subscriber.expires > now);
        for (&to, subscriber) in self.gateways.iter_mut().filter(|(_, it)| it.is_fed()) {
            let feed = subscriber.take_feed(self.zone, self.incarnation, status, published.clone());
            out.push(Action::Send(Parcel::Feed { to, feed }));
        }
    }

    pub fn take_failed_views(&mut self) -> impl Iterator<Item = IncidentReport> {
        self.views.failures.drain(..)
    }
}

impl<'a, G: Game> Scene<'a, G> {
    fn of(model: &'a Model<G>, timeline: &'a Timeline<G>) -> Self {
        let (history, probe) = (timeline.history(), timeline.probe());
        Self { model, history, probe, tick: timeline.head() - 1 }
    }
}

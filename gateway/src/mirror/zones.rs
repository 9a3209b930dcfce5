//! The gateway's exchange with each zone: its subscription, its stream of feeds, and its ticks.
//!
//! A zone of which the gateway wants nothing is *quiet*: no message passes either way. So a
//! gateway's work depends on where its players are, and not on the size of the world.

use std::collections::BTreeMap;

use gamegrid_contract::{
    Micros,
    control::Placement,
    feed::{Feed, SUBSCRIPTION_MICROS, Subscription},
    layout::{Span, ZoneId},
};
use gamegrid_world::{Cell, EntityId, Pos, Rules, RulesExt, Tick};

#[derive(Debug, Default)]
pub struct Zones {
    pub all: BTreeMap<ZoneId, Zone>,
}

#[derive(Debug)]
pub struct Zone {
    pub span: Span,
    pub incarnation: u64,
    subscription: Subscription,
    /// When to send the subscription, even if it has not changed.
    renew_at: Micros,
    next_seq: u64,
    /// The version of the subscription that its feeds answer.
    answered: u64,
    /// The stream and seq of the newest feed, whether or not it was in order.
    newest: Option<(u64, u64)>,
    /// 0 before its first feed, and while it is quiet.
    pub tick: Tick,
    pub advanced_at: Micros,
    /// The odometer's lap in which it last advanced.
    pub lap: u64,
    pub paused: bool,
    pub ended: bool,
    /// It has had a new incarnation since it ended.
    is_reborn: bool,
    /// Set while its clients wait for the feeds of this tick from the zones in `in_sight`.
    pub gathering_until: Option<Micros>,
    in_sight: Vec<ZoneId>,
    /// The mirror's slot for each number in its stream. That of a hidden entity is stale.
    pub slots: Vec<u32>,
    /// The entities whose tracks move. Each tick tests them, as a feed is silent about a stop.
    pub moving: Vec<u32>,
}

/// What the gateway wants of all zones.
pub struct Wish {
    /// Higher than that of any earlier one.
    pub version: u64,
    /// The near and the far ones.
    pub cells: [Vec<Cell>; 2],
    pub seek: BTreeMap<EntityId, Area>,
    pub is_herald: bool,
}

/// Which zones are asked for an entity.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Area {
    /// Those that can have a key whose address in the store is this.
    Near(Pos),
    Anywhere,
}

/// What of a feed can be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Usable {
    /// It is a repeat, or from a zone that is not listed.
    Nothing,
    /// A feed before it is missing, so only what does not build on one.
    News,
    Everything,
}

const RENEW_MICROS: Micros = SUBSCRIPTION_MICROS / 8;
/// Until a stream has its first feed, the pauses double from this.
const FIRST_RENEW_MICROS: Micros = 20_000;

impl Zones {
    /// Takes the directive's list, and returns the zones that are no longer on it.
    pub fn place(&mut self, now: Micros, placements: &[Placement], sight: u32) -> Vec<ZoneId> {
        let mut before = std::mem::take(&mut self.all);
        let mut moved = false;
        for &Placement { span, incarnation, .. } in placements {
            let mut zone = before.remove(&span.id).unwrap_or_else(|| {
                moved = true;
                Zone::new(now, span, incarnation)
            });
            moved |= std::mem::replace(&mut zone.span, span).rect != span.rect;
            if zone.incarnation != incarnation {
                (zone.incarnation, zone.is_reborn) = (incarnation, zone.ended);
                zone.restart_stream(now);
            }
            self.all.insert(span.id, zone);
        }
        if moved || !before.is_empty() {
            for zone in self.all.values_mut() {
                let seen = zone.span.rect.grown(sight);
                let near = placements.iter().filter(|other| seen.overlaps(other.span.rect));
                zone.in_sight = near.map(|other| other.span.id).collect();
            }
        }
        before.into_keys().collect()
    }

    /// Hears the ended zones again that go on after all, as a store that has gone back has lost their end.
    pub fn revive(&mut self, now: Micros) {
        for zone in self.all.values_mut().filter(|it| it.is_reborn && it.span.until.is_none()) {
            (zone.ended, zone.is_reborn) = (false, false);
            zone.restart_stream(now);
        }
    }

    /// Ends the gathering of each zone whose neighbors have spoken or whose time is up, and says
    /// whether there was one.
    pub fn release(&mut self, now: Micros) -> bool {
        let ready = |zone: &&Zone| {
            let mut neighbors = zone.in_sight.iter().filter_map(|id| self.all.get(id));
            zone.gathering_until.is_some_and(|deadline| {
                deadline <= now || !neighbors.any(|other| other.is_about_to_show(zone.tick))
            })
        };
        let released: Vec<_> = self.all.values().filter(ready).map(|zone| zone.span.id).collect();
        for id in &released {
            self.all.entry(*id).and_modify(|zone| zone.gathering_until = None);
        }
        !released.is_empty()
    }

    /// Ends the retired zones whose last feed never came although a successor is under way, and
    /// returns them.
    pub fn end_overtaken(&mut self) -> Vec<ZoneId> {
        let overtaken = |zone: &&Zone| {
            let Some(until) = zone.span.until.filter(|_| !zone.ended) else { return false };
            self.all.values().any(|next| {
                let under_way = next.tick > until.max(next.span.born);
                under_way && next.span.rect.overlaps(zone.span.rect)
            })
        };
        let ids: Vec<_> = self.all.values().filter(overtaken).map(|zone| zone.span.id).collect();
        for id in &ids {
            self.all.entry(*id).and_modify(|zone| zone.ended = true);
        }
        ids
    }

    /// When the next gathering times out or the next subscription must be sent, which most can be
    /// only from `batch_at` on.
    pub fn next_deadline(&self, batch_at: Micros) -> Micros {
        let due = |zone: &Zone| {
            let renew_at = zone.renew_at.max(if zone.is_unfed() { 0 } else { batch_at });
            zone.gathering_until.unwrap_or(Micros::MAX).min(renew_at)
        };
        self.all.values().map(due).min().unwrap_or(Micros::MAX)
    }
}

impl Zone {
    /// Places `feed` in the stream. After a gap it asks for a new one.
    pub fn admit(&mut self, now: Micros, feed: &Feed) -> Usable {
        if feed.incarnation != self.incarnation {
            return Usable::Nothing;
        }
        let current = feed.stream == self.subscription.stream;
        let new = self.newest < Some((feed.stream, feed.seq));
        self.newest = self.newest.max(Some((feed.stream, feed.seq)));
        if current && feed.seq == self.next_seq {
            (self.next_seq, self.answered) = (feed.seq + 1, feed.version);
            // The zone has found one that was sought, and must be told when to stop.
            self.renew_at = self.renew_at.min(now + RENEW_MICROS);
            return Usable::Everything;
        }
        // An old number on a new tick means that the zone forgot this gateway and started again.
        if current && (new || feed.tick > self.tick) {
            self.restart_stream(now);
        }
        if new && (current || self.tick > 0) { Usable::News } else { Usable::Nothing }
    }

    /// Takes the share that concerns this zone.
    pub fn want(&mut self, now: Micros, wish: &Wish, rules: &Rules) {
        let (Wish { version, cells, seek, is_herald }, concerns) = (wish, self.concerns(rules));
        let [near, far] = [false, true].map(|is_far| {
            cells[usize::from(is_far)].iter().filter(move |cell| concerns((is_far, **cell)))
        });
        let around = rules.sites().territory(self.span.rect).grown(rules.address_slack());
        let seek = seek.iter().filter_map(|(id, area)| match area {
            Area::Near(address) if !around.contains(*address) => None,
            _ => Some(id),
        });
        let old = &mut self.subscription;
        if old.is_herald != *is_herald
            || !seek.clone().eq(&old.seek)
            || !near.clone().eq(&old.cells)
            || !far.clone().eq(&old.far_cells)
        {
            (old.cells, old.far_cells) = (near.copied().collect(), far.copied().collect());
            (old.seek, old.is_herald) = (seek.copied().collect(), *is_herald);
            old.version = *version;
            self.renew_at = now;
        }
    }

    /// Whether its feeds hold all that it has in these cells, each with the first subscription that had it.
    pub fn has_answered(
        &self,
        mut cells: impl Iterator<Item = ((bool, Cell), u64)>,
        rules: &Rules,
    ) -> bool {
        let concerns = self.concerns(rules);
        cells.all(|(cell, version)| version <= self.answered || !concerns(cell))
    }

    /// Whether its stream has yet to bring a feed.
    pub fn is_unfed(&self) -> bool {
        self.next_seq == 0
    }

    pub fn is_renewal_due(&self, now: Micros) -> bool {
        self.renew_at <= now
    }

    pub fn renew(&mut self, now: Micros) -> Subscription {
        // A node drops what comes before it has started the zone. A stream's number is its time.
        let age = now.saturating_sub(self.subscription.stream);
        self.renew_at = if self.is_wanted() && self.is_unfed() {
            now + age.clamp(FIRST_RENEW_MICROS, RENEW_MICROS)
        } else if self.is_wanted() || !self.subscription.seek.is_empty() {
            now + RENEW_MICROS
        } else {
            Micros::MAX
        };
        self.subscription.clone()
    }

    /// Whether it is asked for feeds even if it has none of the sought entities.
    pub fn is_wanted(&self) -> bool {
        self.subscription.wants_feeds()
    }

    /// Ends its feeds, which a new stream does.
    pub(super) fn silence(&mut self, now: Micros) {
        (self.tick, self.gathering_until) = (0, None);
        self.restart_stream(now);
    }

    fn new(now: Micros, span: Span, incarnation: u64) -> Self {
        Self {
            span,
            incarnation,
            // The clock keeps streams rising if a zone is listed, dropped and listed again.
            subscription: Subscription { stream: now, ..Subscription::default() },
            renew_at: now,
            next_seq: 0,
            answered: 0,
            newest: None,
            tick: 0,
            advanced_at: now,
            lap: 0,
            paused: false,
            ended: false,
            is_reborn: false,
            gathering_until: None,
            in_sight: Vec::new(),
            slots: Vec::new(),
            moving: Vec::new(),
        }
    }

    pub(super) fn restart_stream(&mut self, now: Micros) {
        self.subscription.stream = now.max(self.subscription.stream + 1);
        (self.next_seq, self.answered, self.renew_at) = (0, 0, now);
    }

    /// Tells whether the zone can have an entity in a cell, which is far or near.
    fn concerns(&self, rules: &Rules) -> impl Fn((bool, Cell)) -> bool + Copy + use<> {
        let area = rules.sites().territory(self.span.rect).grown(rules.reach + rules.max_step);
        let sizes = [rules.cell_size, rules.far_cell_size()];
        move |(is_far, cell)| area.overlaps(cell.layer, cell.rect(sizes[usize::from(is_far)]))
    }

    /// A zone that has already missed a tick is not waited for, so it cannot slow the others.
    fn is_about_to_show(&self, tick: Tick) -> bool {
        let next = self.tick.saturating_add(1).max(self.span.born);
        !self.ended && self.tick < tick && next == tick && self.span.executes(tick)
    }
}

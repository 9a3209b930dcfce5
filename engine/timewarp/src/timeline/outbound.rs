//! The frames that a tick gives the neighbors.

use bytes::Bytes;
use gamegrid_contract::layout::Span;
use gamegrid_world::{
    Game, RulesExt, Territory, Tick,
    entity::{Entity, Message},
    spatial::{ROUNDING, Spatial},
};

use super::{Stale, Timeline};
use crate::{
    frame::{Entry, WireFrame},
    history::{Origin, VersionId},
};

impl<G: Game> Timeline<G> {
    /// What has changed in a repaired tick since the last call.
    pub fn take_stale(&mut self, tick: Tick) -> Stale {
        std::mem::take(&mut self.log_mut(tick).stale)
    }

    /// The versions that `tick` made and that may concern a neighbor.
    pub fn border(&self, tick: Tick) -> &[VersionId] {
        &self.log(tick).border
    }

    /// The frame of a repaired tick for the zone `to`, which an update may give to `another_build`.
    pub fn frame_for(&self, tick: Tick, to: &Span, another_build: bool) -> Bytes {
        let rules = self.model.rules();
        let reach = rules.reach;
        #[cfg(feature = "planted-faults")]
        let reach = reach - u32::from(self.settings.fault == Some(crate::Fault::ShortBand));
        let territory = rules.sites().territory(to.rect);
        let log = self.log(tick);
        assert!(tick > self.committed && !log.needs_pass(), "frames come of open, repaired ticks");
        let mut frame = WireFrame::default();

        let newborn = to.born == tick + 1;
        let all = self.history.slots().filter_map(|slot| self.history.result(slot, tick));
        if another_build {
            // Only that build knows which entities are wide carriers, and what is public of each.
            let in_range = territory.grown(rules.range() + ROUNDING);
            let whole = |it| Entry::Whole(Box::new(self.model.entity_record(it)));
            let wanted = all.filter(|entity| in_range.contains(entity.pos));
            frame.entries.extend(wanted.map(|entity| (entity.id, whole(entity))));
        } else if newborn {
            for entity in all {
                frame.entries.extend(
                    self.entry(None, Some(entity), territory, reach)
                        .map(|entry| (entity.id, entry)),
                );
            }
        } else {
            for version in log.border.iter().map(|&id| &self.history[id]) {
                let before = match version.outcome.origin {
                    Origin::Step => {
                        self.history.older(version).and_then(|older| older.outcome.body.whole())
                    }
                    Origin::Birth => None,
                    Origin::Foreign | Origin::Void => continue,
                };
                let entry = self.entry(before, version.outcome.body.whole(), territory, reach);
                frame.entries.extend(entry.map(|entry| (self.history.id(version.slot), entry)));
            }
        }

        let sent = self.messages_of(if newborn { &log.made } else { &log.border });
        let sent = sent.filter(|message| message.may_arrive_in(territory, rules));
        frame.messages.extend(sent.map(|message| self.model.message_record(message)));
        frame.encode()
    }

    pub fn messages_of<'a>(
        &'a self,
        versions: &'a [VersionId],
    ) -> impl Iterator<Item = &'a Message<G::Msg>> {
        let effects = versions.iter().filter_map(|&id| self.history[id].outcome.effects.as_deref());
        effects.flat_map(|effects| &effects.messages)
    }

    /// What the zone of `territory` must be told of an entity.
    fn entry(
        &self,
        before: Option<&Entity<G>>,
        after: Option<&Entity<G>>,
        territory: Territory,
        reach: u32,
    ) -> Option<Entry> {
        let is_readable = |entity: &&Entity<G>| can_read(territory, reach, entity);
        let known = before.filter(is_readable);
        let Some(after) = after.filter(is_readable) else {
            return known.map(|_| Entry::Gone);
        };
        if territory.contains(after.pos) {
            return Some(Entry::Whole(Box::new(self.model.entity_record(after))));
        }
        let known = known.filter(|known| known.public_hash == after.public_hash);
        let is_same = known.map_or(after.spatial.is_none(), |known| known.spatial == after.spatial);
        if is_same && known.is_some_and(|known| known.pos == after.pos) {
            return None;
        }
        let velocity = before
            .map_or((0, 0), |before| (after.pos.x - before.pos.x, after.pos.y - before.pos.y));
        let public = known.is_none().then(|| (self.model.stored(&after.public), after.is_player()));
        if is_same {
            return Some(Entry::Mirror { pos: after.pos, velocity, public });
        }
        let spatial = after.spatial.as_deref().copied().unwrap_or_default();
        Some(Entry::Spatial { pos: after.pos, velocity, public, spatial })
    }
}

/// Whether a step in `territory` can read the entity, so that its zone must own or mirror it.
#[inline]
pub fn can_read<G: Game>(territory: Territory, reach: u32, entity: &Entity<G>) -> bool {
    territory.grown(Spatial::sight(entity.spatial.as_deref(), reach)).contains(entity.pos)
}

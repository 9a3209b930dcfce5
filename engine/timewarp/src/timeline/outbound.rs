//! The frames that a tick gives the neighbors.

use bytes::Bytes;
use gamegrid_contract::layout::Span;
use gamegrid_world::{
    Game, Rect, Tick,
    entity::{Entity, Message},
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

    /// The frame of a repaired tick for the zone `to`.
    pub fn frame_for(&self, tick: Tick, to: &Span) -> Bytes {
        let rules = self.model.rules();
        let reach = rules.reach;
        #[cfg(feature = "planted-faults")]
        let reach = reach - u32::from(self.settings.fault == Some(crate::Fault::ShortBand));
        let band = to.rect.grown(reach);
        let log = self.log(tick);
        assert!(tick > self.committed && !log.needs_pass(), "frames come of open, repaired ticks");
        let mut frame = WireFrame::default();

        let newborn = to.born == tick + 1;
        if newborn {
            for entity in self.history.slots().filter_map(|slot| self.history.result(slot, tick)) {
                frame.entries.extend(
                    self.entry(None, Some(entity), to.rect, band).map(|entry| (entity.id, entry)),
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
                let entry = self.entry(before, version.outcome.body.whole(), to.rect, band);
                frame.entries.extend(entry.map(|entry| (self.history.id(version.slot), entry)));
            }
        }

        let area = to.rect.grown(rules.max_step);
        let sent = self.messages_of(if newborn { &log.made } else { &log.border });
        let sent = sent.filter(|message| area.contains(message.head.at));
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

    /// What the zone of `rect`, which mirrors `band`, must be told of an entity.
    fn entry(
        &self,
        before: Option<&Entity<G>>,
        after: Option<&Entity<G>>,
        rect: Rect,
        band: Rect,
    ) -> Option<Entry> {
        let known = before.filter(|before| band.contains(before.pos));
        let Some(after) = after.filter(|after| band.contains(after.pos)) else {
            return known.map(|_| Entry::Gone);
        };
        if rect.contains(after.pos) {
            return Some(Entry::Whole(Box::new(self.model.entity_record(after))));
        }
        let known = known.filter(|known| known.public_hash == after.public_hash);
        if known.is_some_and(|known| known.pos == after.pos) {
            return None;
        }
        let velocity = before
            .map_or((0, 0), |before| (after.pos.x - before.pos.x, after.pos.y - before.pos.y));
        let public = known.is_none().then(|| (self.model.stored(&after.public), after.is_player()));
        Some(Entry::Mirror { pos: after.pos, velocity, public })
    }
}

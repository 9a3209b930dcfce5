//! Neighbors' frames, real and guessed, and what they make of entities that the zone does not own.

use gamegrid_contract::layout::ZoneId;
use gamegrid_world::{Game, Tick};

use super::Timeline;
use crate::{
    Cause,
    frame::{Claim, Frame},
    history::{Body, Origin, Outcome, Slot},
};

impl<G: Game> Timeline<G> {
    /// Whether there is a frame, real or guessed, from `zone` for an executed tick.
    pub fn has_frame(&self, tick: Tick, zone: ZoneId) -> bool {
        self.frame(tick, zone).is_some()
    }

    /// Sets the frame from `zone` for an executed tick, and cancels the one that it had.
    pub fn set_frame(&mut self, tick: Tick, zone: ZoneId, frame: Frame<G>) {
        let frames = &mut self.log_mut(tick).frames;
        let known = frames.iter().position(|&(each, _)| each == zone);
        let old = known.map_or_else(Frame::still, |index| frames.swap_remove(index).1);

        assert!(known.is_none() || !frame.guessed, "a guess replaces no frame");

        let next = &mut self.logs[(tick + 1 - self.committed) as usize];
        next.revise(&old.messages, &frame.messages, self.territory, self.model.rules());
        self.log_mut(tick + 1).blame(Cause::Frame);
        let log = self.log_mut(tick);
        log.dirty.extend(old.differences(&frame).chain(frame.differences(&old)));
        log.frames.push((zone, frame));
        // Frames can disagree until they are final. Then a real one counts before a guess.
        log.frames.sort_by_key(|(zone, frame)| (frame.guessed, *zone));
    }

    /// Dead-reckons the missing frame from `zone`, from the latest real one.
    pub fn guess_frame(&mut self, tick: Tick, zone: ZoneId) {
        let guess = (self.committed..tick).rev().find_map(|earlier| {
            let frame = self.frame(earlier, zone).filter(|frame| !frame.guessed)?;
            Some(frame.reckon((tick - earlier).min(MAX_RECKONED_TICKS) as i32))
        });
        self.set_frame(tick, zone, guess.unwrap_or_else(Frame::still));
        self.counters.guessed_frames += 1;
    }

    /// What `tick` makes of an entity that the zone does not own at its start.
    pub(super) fn claimed(&self, slot: Slot, tick: Tick) -> Option<Outcome<G>> {
        let (log, id) = (self.log(tick), self.history.id(slot));
        if let Some(entity) = log.births.get(&id) {
            return Some(Outcome::new(Origin::Birth, Body::Whole(entity.clone())));
        }
        let body = match log.frames.iter().find_map(|(_, frame)| frame.claim(id))? {
            Claim::Gone => Body::Gone,
            Claim::Whole(entity) => Body::Whole((**entity).clone()),
            Claim::Mirror { pos, public, spatial, .. } => {
                let before = || self.history.at(slot, tick).map(|version| &version.outcome.body);
                let (public, public_hash) = match public {
                    Some((public, hash)) => (public, *hash),
                    None => before()?.seen().map(|(_, public, hash)| (public, hash))?,
                };
                let spatial = spatial.clone().unwrap_or_else(|| before()?.spatial().cloned());
                Body::Mirror { pos: *pos, public: public.clone(), public_hash, spatial }
            }
        };
        Some(Outcome::new(Origin::Foreign, body))
    }

    fn frame(&self, tick: Tick, zone: ZoneId) -> Option<&Frame<G>> {
        self.log(tick).frames.iter().find(|&&(each, _)| each == zone).map(|(_, frame)| frame)
    }
}

/// After this long, standing still is as good a guess as going on.
const MAX_RECKONED_TICKS: Tick = 10;

//! Watches what zones write, apart from the store's own records, and replays it on `Reference`.

use std::{collections::BTreeMap, sync::Arc};

use gamegrid_contract::{
    append::{Answer, Append, Restore, Revisions},
    layout::{ZoneGeometry, ZoneId},
};
use gamegrid_world::{
    Game, Rect, Reference, Tick, entity::Snapshot, globals::Revision, journal::TickJournal,
    output::Output, step::Model, telemetry::Telemetry,
};

use crate::tally::Tally;

#[derive(Clone, Default)]
pub struct Oracle {
    rects: BTreeMap<ZoneId, Rect>,
    journals: BTreeMap<(Tick, ZoneId), TickJournal>,
    hashes: BTreeMap<(Tick, ZoneId), u64>,
    revisions: BTreeMap<Tick, Revision>,
    /// The build that committed each tick.
    binaries: BTreeMap<Tick, u64>,
    /// What nodes have logged and counted for the game.
    pub released: Telemetry,
}

impl Oracle {
    /// Notes what any incarnation says that it committed, even one that is about to be fenced.
    pub fn sent(&mut self, append: &Append, binary: u64) -> Result<(), String> {
        for committed in &append.committed {
            if self.binaries.insert(committed.tick, binary).is_some_and(|other| other != binary) {
                return Err(format!("two builds committed tick {}", committed.tick));
            }
            let known = self.hashes.insert((committed.tick, append.zone), committed.hash);
            if known.is_some_and(|hash| hash != committed.hash) {
                return Err(format!(
                    "zone {} committed tick {} twice, differently",
                    append.zone, committed.tick
                ));
            }
        }
        Ok(())
    }

    /// Notes what the store tells a zone of the ticks after `known`. A start replaces those that were
    /// still to come.
    pub fn revised(&mut self, known: Tick, Revisions { list, through }: &Revisions) {
        self.revisions.extract_if(known + 1.., |tick, _| tick <= through).for_each(drop);
        self.revisions.extend(list.iter().cloned());
    }

    /// Notes a zone's start, and returns how many entities the store has set aside in its journal.
    pub fn restored(&mut self, restore: &Restore) -> u64 {
        self.rects.insert(restore.span.id, restore.span.rect);
        let mut amended = 0;
        for (tick, journal) in &restore.journal {
            for offer in journal.offers.iter().filter(|offer| offer.item.runaway().is_some()) {
                let known = &mut self.journals.entry((*tick, restore.span.id)).or_default().offers;
                if !known.contains(offer) {
                    known.push(offer.clone());
                    amended += 1;
                }
            }
        }
        amended
    }

    /// Notes an append that the store took, whether or not the zone hears of it.
    pub fn stored(&mut self, append: &Append, answer: &Answer) {
        self.revised(append.known_globals, &answer.revisions);
        for (tick, journal) in &append.journal {
            self.journals.entry((*tick, append.zone)).or_insert_with(|| journal.clone());
        }
        if !answer.arrivals.is_empty() || !answer.closings.is_empty() {
            let journal = self.journals.entry((append.sealed, append.zone)).or_default();
            (journal.arrivals, journal.closings) =
                (answer.arrivals.clone(), answer.closings.clone());
        }
    }

    /// Compares every tick through `last`, calling `watch` after each with its outputs.
    pub fn replay<G: Game>(
        &self,
        model_of: &dyn Fn(u64) -> Arc<Model<G>>,
        last: Tick,
        tally: &mut Tally,
        mut watch: impl FnMut(&Reference<G>, Tick, &[Output]),
    ) -> Result<Reference<G>, String> {
        let (model, mut binary) = (model_of(0), 0);
        let rules = model.rules();
        let mut reference = Reference::new(model.clone(), 1, &Snapshot::default())
            .map_err(|error| error.to_string())?;
        for tick in 1..=last {
            if let Some(&next) = self.binaries.get(&tick).filter(|next| **next != binary) {
                let converted = Reference::new(model_of(next), tick, &reference.snapshot());
                (reference, binary) = (converted.map_err(|error| error.to_string())?, next);
            }
            let zones = (tick, ZoneId(0))..=(tick, ZoneId(u64::MAX));
            let rects: Vec<Rect> =
                self.hashes.range(zones.clone()).map(|((_, zone), _)| self.rects[zone]).collect();
            if rects.iter().map(|rect| rect.area()).sum::<u64>() != rules.extent().area() {
                return Err(format!(
                    "the zones that committed tick {tick} do not tile the world: {rects:?}"
                ));
            }
            let before: Vec<_> =
                reference.entities().map(|entity| (entity.id, entity.pos)).collect();
            let journals = self
                .journals
                .range(zones.clone())
                .map(|((_, zone), journal)| (self.rects[zone], journal));
            self.revisions.get(&tick).into_iter().for_each(|it| reference.revise(it));
            let expected =
                reference.step(&journals.collect::<Vec<_>>()).map_err(|error| error.to_string())?;
            let hash = self.hashes.range(zones).map(|(_, &hash)| hash).fold(0, u64::wrapping_add);
            if hash != expected.hash {
                return Err(format!("tick {tick} differs from Reference"));
            }

            let corners = before.into_iter().filter(|&(id, from)| {
                let owner = rects.iter().find(|rect| rect.contains(from));
                owner.zip(reference.entity(id)).is_some_and(|(rect, entity)| {
                    !(rect.x0..rect.x1).contains(&entity.pos.x)
                        && !(rect.y0..rect.y1).contains(&entity.pos.y)
                })
            });
            tally.add("corner crossings", corners.count() as u64);
            watch(&reference, tick, &expected.outputs);
        }
        let mut ran: Vec<ZoneId> = self.hashes.keys().map(|&(_, zone)| zone).collect();
        ran.sort();
        ran.dedup();
        let narrowest = |zone: &ZoneId| {
            self.rects[zone]
                .x1
                .abs_diff(self.rects[zone].x0)
                .min(self.rects[zone].y1.abs_diff(self.rects[zone].y0))
        };
        tally.add(
            "thin zones",
            ran.iter().filter(|zone| narrowest(zone) < rules.reach).count() as u64,
        );
        tally.add("ticks", last);
        Ok(reference)
    }
}

//! Joins the zones' reports of a tick, until they cover the world.

use std::collections::BTreeMap;

use gamegrid_contract::{
    layout::{Span, ZoneId},
    publication::{Publication, Published},
};
use gamegrid_world::{Tick, collections::Set};

/// It may forget any report, as the store has them all.
#[derive(Default)]
pub struct Assembly {
    ticks: BTreeMap<Tick, Reports>,
    world_area: u64,
    bytes: usize,
    max_bytes: usize,
}

#[derive(Default)]
struct Reports {
    zones: Set<ZoneId>,
    /// The zones that commit one tick never overlap.
    area: u64,
    publications: Vec<Publication>,
}

/// Beyond so many ticks, or `max_bytes`, the oldest are forgotten.
const MAX_TICKS: usize = 256;

impl Assembly {
    pub fn new(world_area: u64, max_bytes: usize) -> Self {
        Self { world_area, max_bytes, ..Self::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.ticks.is_empty()
    }

    /// Takes what `zone`, or with `None` the herald, reports of the ticks from `wanted` on.
    pub fn add(
        &mut self,
        zone: Option<Span>,
        Published { ticks, publications }: Published,
        wanted: Tick,
    ) {
        let first = ticks.start.max(wanted).max(ticks.end.saturating_sub(MAX_TICKS as u64));
        let mut publications = publications.into_iter().skip_while(|it| it.tick < first).peekable();
        for tick in first..ticks.end {
            let reports = self.ticks.entry(tick).or_default();
            let is_new = reports.area < self.world_area
                && zone.is_none_or(|zone| reports.zones.insert(zone.id));
            match zone {
                Some(zone) if is_new => reports.area += zone.rect.area(),
                None if is_new => {
                    self.bytes -= reports.publications.drain(..).map(|it| it.size()).sum::<usize>();
                    reports.area = self.world_area;
                }
                _ => {}
            }
            while let Some(publication) = publications.next_if(|it| it.tick == tick) {
                if is_new {
                    self.bytes += publication.size();
                    reports.publications.push(publication);
                }
            }
        }
        while self.ticks.len() > MAX_TICKS || self.bytes > self.max_bytes {
            self.pop();
        }
    }

    /// Forgets the ticks before `tick`, and gives that one if it is whole.
    pub fn take(&mut self, tick: Tick) -> Option<Published> {
        while *self.ticks.first_key_value()?.0 < tick {
            self.pop();
        }
        self.ticks.get(&tick).filter(|reports| reports.area == self.world_area)?;
        Some(Published { ticks: tick..tick + 1, publications: self.pop() })
    }

    fn pop(&mut self) -> Vec<Publication> {
        let (_, Reports { publications, .. }) = self.ticks.pop_first().expect("it holds a tick");
        self.bytes -= publications.iter().map(Publication::size).sum::<usize>();
        publications
    }
}

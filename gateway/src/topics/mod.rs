//! Gets each publication to each subscriber once.
//!
//! All gateways put the world's publications in one order: by tick, sender and the sender's count.
//!
//! 1. Feeds say what each zone published in the ticks that it has committed. A tick is whole when
//!    the zones that have reported it cover the world (`assembly`). Only the herald hears every
//!    zone, and it relays each whole tick to the other gateways.
//! 2. Whole ticks enter the `log`, in order. Feeds are never sent again: if the next tick stays
//!    incomplete, the gateway reads it from the store, which has every committed output.
//! 3. Each client has a cursor into the log (`reader`), so nothing queues for a slow one. The
//!    client keeps a copy, its `bookmark`, with which it can go on at any gateway.
//! 4. A subscription begins with the message that its topic has `retained`, if there is one.

mod announcements;
mod assembly;
mod bookmark;
mod log;
mod reader;
mod retained;
mod subscriber;

use gamegrid_contract::{
    Micros,
    layout::{Span, ZoneGeometry},
    publication::{Backlog, BacklogRequest, Published},
};
use gamegrid_proto::client::v1;
use gamegrid_world::{Rules, RulesExt};

use self::{assembly::Assembly, retained::Retained};
pub use self::{bookmark::Grantor, log::Log, reader::Delivery, subscriber::Subscriber};
use crate::Settings;

#[derive(Default)]
pub struct Topics {
    pub log: Log,
    /// On the herald: the ticks that have become whole, until they are relayed.
    pub to_relay: Option<Vec<Published>>,
    assembly: Assembly,
    read: Read,
    tick_micros: u64,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Read {
    /// The rules are not known.
    #[default]
    Never,
    /// Unless the log advances first.
    At(Micros),
    UnderWay,
    /// It is under way, for a log that has been dropped since.
    Obsolete,
}

/// The next tick is read from the store when it has been incomplete for so many ticks' time.
const PATIENCE_TICKS: u64 = 3;
/// While no zone reports anything, the last feeds may still have been lost.
const IDLE_READ_MICROS: Micros = 1_000_000;

impl Topics {
    /// Starts with an empty log, which it fills from the store.
    pub fn start(&mut self, now: Micros, rules: &Rules, settings: &Settings) {
        let (tick_micros, max_bytes) = (rules.tick_micros(), settings.max_publication_bytes);
        *self = Self {
            log: Log::new(settings.keep_publications_micros / tick_micros, max_bytes),
            to_relay: self.to_relay.take().map(|_| Vec::new()),
            assembly: Assembly::new(rules.extent().area(), max_bytes),
            read: match self.read {
                Read::Never | Read::At(_) => Read::At(now),
                Read::UnderWay | Read::Obsolete => Read::Obsolete,
            },
            tick_micros,
        };
    }

    /// Takes the publications of a zone, or with `None` those of the whole world. They may be a
    /// repeat, or out of order.
    pub fn handle_published(&mut self, now: Micros, zone: Option<Span>, published: Published) {
        self.log.note_present(published.ticks.start);
        self.assembly.add(zone, published, self.log.end());
        if !self.take_whole_ticks(now) && !self.assembly.is_empty() {
            self.read_by(now + PATIENCE_TICKS * self.tick_micros);
        }
    }

    pub fn handle_backlog(&mut self, now: Micros, backlog: Backlog) {
        let Backlog { published, released, retained } = backlog;
        if self.read == Read::Obsolete {
            self.read = Read::At(now);
            return;
        }
        self.log.note_present(released + 1);
        if let Some(all) = retained {
            self.log.retained = Retained::new(all, released);
        }
        self.log.extend(published);
        self.read = Read::At(now + self.patience());
        self.take_whole_ticks(now);
        if self.log.end() <= released {
            self.read_by(now);
        }
    }

    /// The read of the store that is due, if there is one.
    pub fn poll_read(&mut self, now: Micros) -> Option<BacklogRequest> {
        (self.due_at() <= now).then(|| {
            self.read = Read::UnderWay;
            BacklogRequest { from: self.log.end(), max_age_ticks: self.log.kept_ticks }
        })
    }

    pub fn due_at(&self) -> Micros {
        if let Read::At(time) = self.read { time } else { Micros::MAX }
    }

    /// Returns whether there was one.
    fn take_whole_ticks(&mut self, now: Micros) -> bool {
        let before = self.log.end();
        while let Some(whole) = self.assembly.take(self.log.end()) {
            self.to_relay.iter_mut().for_each(|all| all.push(whole.clone()));
            self.log.extend(whole);
        }
        let advanced = self.log.end() > before;
        if advanced && matches!(self.read, Read::At(_)) {
            self.read = Read::At(now + self.patience());
        }
        advanced
    }

    fn patience(&self) -> Micros {
        let ticks = PATIENCE_TICKS * self.tick_micros;
        if self.assembly.is_empty() { ticks.max(IDLE_READ_MICROS) } else { ticks }
    }

    fn read_by(&mut self, time: Micros) {
        if let Read::At(at) = &mut self.read {
            *at = time.min(*at);
        }
    }
}

/// The bytes that a publication counts for in a message.
fn size(topic: &str, payload: &[u8]) -> usize {
    size_of::<v1::Notice>() + topic.len() + payload.len()
}

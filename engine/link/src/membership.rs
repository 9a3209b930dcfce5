//! Which directives a member obeys, and what it can attest of its store.
//!
//! A member obeys only a leader that uses the same store. For a moment after a failover of the
//! database the two see different servers, so a member gives up only when the difference lasts
//! while both keep reading their stores.

use std::collections::BTreeMap;

use gamegrid_contract::{
    Micros,
    control::Directive,
    epoch::{Epoch, Marks, Reading, StoreId, Witness},
    layout::ZoneId,
};

/// A state machine with no IO. Hand it each reading of the store, and each directive.
#[derive(Debug, Default)]
pub struct Membership {
    /// The latest, and when it came.
    reading: Option<(Micros, Reading)>,
    /// The highest so far.
    marks: Marks,
    /// The incarnation and the sealed tick of each zone's last answered append.
    sealed: BTreeMap<ZoneId, (u64, u64)>,
    /// Of the last directive that it obeyed.
    obeyed: Option<((u64, u64), Epoch)>,
    mismatch: Option<Mismatch>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// With news for the log, if the directive begins an epoch.
    Obey(Option<String>),
    Ignore,
    /// This member does not belong to the leader's cluster. With the cause.
    Stranger(String),
}

/// How often a member reads its store.
pub const READING_MICROS: Micros = 500_000;

impl Membership {
    /// Returns news for the log, if the store is not as it was.
    pub fn handle_reading(&mut self, now: Micros, reading: Reading) -> Option<String> {
        let last = self.reading.replace((now, reading)).map(|(_, last)| last);
        self.raise(reading.marks);
        self.sealed.retain(|_, (_, sealed)| *sealed >= self.marks.released);
        let last = last.filter(|_| self.obeyed.is_some())?;
        if reading.marks.are_behind(last.marks) {
            let (from, to) = (last.marks.released, reading.marks.released);
            Some(format!("the store went back in time, from tick {from} to tick {to}"))
        } else {
            let news = "the store was restarted or replaced: waiting for the leader to check it";
            (reading.store != last.store).then(|| news.into())
        }
    }

    /// Notes what the store held after some logins, before their clients are told.
    pub fn handle_marks(&mut self, marks: Marks) {
        self.raise(marks);
    }

    /// Notes an append that the store has answered.
    pub fn handle_sealed(&mut self, zone: ZoneId, incarnation: u64, sealed: u64) {
        let known = self.sealed.entry(zone).or_default();
        *known = (*known).max((incarnation, sealed));
    }

    pub fn handle_directive(&mut self, now: Micros, directive: &Directive) -> Verdict {
        let Some((read_at, Reading { store, .. })) = self.reading else { return Verdict::Ignore };
        let epoch = directive.epoch;
        if store != epoch.store {
            return self.doubt(now, read_at, store, directive);
        }
        self.mismatch = None;
        if self.obeyed.is_some_and(|(serial, _)| directive.serial <= serial) {
            return Verdict::Ignore;
        }
        self.raise(Marks { epoch: epoch.number, term: directive.serial.0, ..Marks::default() });
        let last = self.obeyed.replace((directive.serial, epoch)).map(|(_, last)| last);
        Verdict::Obey(last.filter(|last| last.number != epoch.number).map(|last| {
            match epoch.rewind.filter(|_| epoch.rewind != last.rewind) {
                Some(rewind) => rewind.to_string(),
                None => "the leader has checked the store, and every zone starts again".into(),
            }
        }))
    }

    /// Whether its store is the one of the last directive that came.
    pub fn is_accepted(&self) -> bool {
        self.obeyed.is_some() && self.mismatch.is_none()
    }

    /// That of the last directive that it obeyed. Parcels pass only within one epoch.
    pub fn epoch(&self) -> u64 {
        self.obeyed.map_or(0, |(_, epoch)| epoch.number)
    }

    /// For its reports. `None` before the first reading.
    pub fn witness(&self) -> Option<Witness> {
        let sealed = self.sealed.iter().filter(|(_, (it, _))| *it >= self.marks.epoch);
        let sealed = sealed.map(|(&zone, &(_, sealed))| (zone, sealed)).collect();
        Some(Witness { store: self.reading?.1.store, marks: self.marks, sealed })
    }

    fn raise(&mut self, seen: Marks) {
        let marks = &mut self.marks;
        if seen.epoch > marks.epoch {
            *marks = seen;
            self.sealed.retain(|_, (incarnation, _)| *incarnation >= seen.epoch);
        } else if seen.epoch == marks.epoch {
            marks.term = marks.term.max(seen.term);
            marks.renewals = marks.renewals.max(seen.renewals);
            marks.released = marks.released.max(seen.released);
            marks.requests = marks.requests.max(seen.requests);
        }
    }

    fn doubt(
        &mut self,
        now: Micros,
        read_at: Micros,
        own: StoreId,
        directive: &Directive,
    ) -> Verdict {
        let stores = (own, directive.epoch.store);
        let lasting = self.mismatch.filter(|it| it.stores == stores && directive.store_answers);
        let first = Mismatch { stores, rounds: 0, at: now };
        let mismatch = self.mismatch.insert(lasting.unwrap_or(first));
        if read_at >= mismatch.at + READING_MICROS {
            (mismatch.rounds, mismatch.at) = (mismatch.rounds + 1, now);
        }
        if mismatch.rounds < MISMATCH_ROUNDS {
            return Verdict::Ignore;
        }
        Verdict::Stranger(format!("its store {}", own.difference(directive.epoch.store)))
    }
}

/// Counted and not timed, so that a frozen process does not judge by what it knew before.
const MISMATCH_ROUNDS: u32 = 6;

#[derive(Clone, Copy, Debug)]
struct Mismatch {
    /// The member's and the leader's.
    stores: (StoreId, StoreId),
    /// How often a fresh reading was followed by a directive of a leader whose store answers.
    rounds: u32,
    at: Micros,
}

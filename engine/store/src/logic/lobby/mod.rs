//! The logins that wait: for the game's word, or for a place in a full world.
//!
//! Each gets a ticket as it reaches the store, and the store itself logs them in, in the order of
//! their tickets. So the queue is fair over all gateways. Until then nothing of a login is in its
//! key's row. One whose client has gone leaves the queue, and for a while a new login of its key or
//! of its client gets the ticket back.

mod records;
mod screenings;

use gamegrid_contract::{
    layout::MemberId,
    login::{Attempt, LoginAnswer, LoginEnd, ResumeSecret, Waiting},
};
use gamegrid_world::Key;

use self::records::Records;
pub(super) use self::screenings::{for_zone as screenings_for_zone, to_read as screenings_to_read};
use super::{
    logins::{self, MAX_REPLACED_SECRETS},
    writer::WorldWriter,
};
use crate::{
    error::Result,
    rows::{Line, NEVER, Stage, Waiter, World},
    table::{Place, Table},
    tx::{NO_LIMIT, Tx},
};

/// A further login is told to try again.
pub const MAX_QUEUE: usize = 100_000;
/// How long a client that has gone keeps its place, and a refusal waits for its gateway.
pub const KEEP_PLACE_MS: u64 = 30_000;
/// The game is asked again about a login that it admitted longer ago.
const VERDICT_HOLDS_MS: u64 = 5_000;
/// The most logins that one transaction lets in, forgets, or puts to the game again.
const MAX_BATCH: usize = 512;

pub(super) struct Lobby<'w, 'a> {
    pub writer: &'w mut WorldWriter<'a>,
    line: Line,
    records: Records,
}

/// What the gateways are told, or `None` if the lobby must be [advanced](Lobby::advance) first.
pub(super) fn waiting(tx: &mut dyn Tx, world: &World, unix_ms: u64) -> Result<Option<Waiting>> {
    let line = read_line(tx, world)?;
    let is_due = line.expired(unix_ms).next().is_some()
        || line.screenings.iter().any(|asked| asked.is_stale(unix_ms))
        || line.next_up(world).any(|ticket| line.screening_of(ticket).is_none());
    Ok((!is_due).then(|| line.waiting(world)))
}

impl<'a> Lobby<'_, 'a> {
    /// In a world where nobody waits, this reads and writes nothing.
    pub fn run<T>(
        writer: &mut WorldWriter<'a>,
        body: impl FnOnce(&mut Lobby<'_, 'a>) -> Result<T>,
    ) -> Result<T> {
        let before = read_line(writer.tx, &writer.world)?;
        let mut lobby = Lobby { writer, line: before.clone(), records: Records::default() };
        let result = body(&mut lobby)?;
        let Lobby { writer, line, .. } = lobby;
        let live = line.screenings.iter().filter(|asked| asked.is_live).count();
        let counts = &mut writer.world.lobby;
        (counts.is_in_use, counts.queued) = (line != Line::default(), line.queue.0.len() as u64);
        counts.live_screenings = live as u64;
        counts.stored_screenings = (line.screenings.len() - live) as u64;
        if line != before {
            writer.tx.put(Table::Line.at(0, 0), &line)?;
        }
        Ok(result)
    }

    pub fn waiting(&self) -> Waiting {
        self.line.waiting(&self.writer.world)
    }

    /// Reads what these logins will need.
    pub fn fetch(&mut self, logins: &[(&Key, Option<Attempt>)]) -> Result<()> {
        if self.is_empty() && !self.writer.world.policy.screens && self.free_places() > 0 {
            return Ok(());
        }
        let places = logins.iter().flat_map(|&(key, attempt)| index_places(key, attempt));
        self.records.fetch(self.writer.tx, places)?;
        self.fetch_subjects(&logins.iter().map(|(key, _)| *key).collect::<Vec<_>>())
    }

    /// Logs in at once if nothing stands in the way, and otherwise has the login wait.
    pub fn apply(&mut self, mut new: Waiter) -> Result<LoginAnswer> {
        let earlier = self.waiters_of(&new.key, new.attempt)?;
        for (ticket, old) in &earlier {
            if let Some(answer) = self.answer_from(*ticket, old, &new) {
                return Ok(answer);
            }
        }
        let kept = self.supersede(earlier, &mut new)?;

        let (screens, needs_place) = (self.writer.world.policy.screens, !self.has_login(&new.key)?);
        let has_room = self.line.queue.0.is_empty() && self.free_places() > 0;
        if !screens && (has_room || !needs_place) {
            return logins::log_in(self.writer, new);
        } else if needs_place && kept.is_none() && self.line.queue.0.len() >= MAX_QUEUE {
            return Ok(LoginAnswer::Ended(LoginEnd::Full));
        }
        let ticket = kept.unwrap_or_else(|| self.writer.world.next_ticket());
        self.put_waiter(ticket, &new)?;
        self.index(ticket, &new)?;
        if needs_place {
            self.enqueue(ticket);
        }
        if screens {
            self.ask(ticket, &new)?;
        }
        Ok(LoginAnswer::Waiting { ticket })
    }

    /// Turns a login down. An earlier attempt of its client may still be on its way, and must not
    /// replace a login that comes after the refusal, so this one is kept for a while.
    pub fn refuse(&mut self, mut new: Waiter, end: LoginEnd) -> Result<LoginAnswer> {
        if new.attempt.is_some_and(|attempt| attempt.number > 1) {
            let earlier = self.waiters_of(&new.key, new.attempt)?;
            if earlier.iter().all(|(ticket, old)| self.answer_from(*ticket, old, &new).is_none()) {
                self.supersede(earlier, &mut new)?;
                let ticket = self.writer.world.next_ticket();
                self.index(ticket, &new)?;
                self.set_back(ticket, new, Stage::Refused(end.clone()))?;
            }
        }
        Ok(LoginAnswer::Ended(end))
    }

    pub fn withdraw(&mut self, key: &Key, secret: &ResumeSecret) -> Result<()> {
        match self.waiters_of(key, None)?.pop().filter(|(_, it)| it.secret == *secret) {
            Some((_, Waiter { stage: Stage::Refused(_), .. })) | None => Ok(()),
            Some((ticket, waiter)) => self.set_back(ticket, waiter, Stage::Withdrawn),
        }
    }

    /// Forgets the key's login, whose repeat then finds out why.
    pub fn dismiss(&mut self, key: &Key) -> Result<()> {
        let found = self.waiters_of(key, None)?;
        found.iter().try_for_each(|(ticket, waiter)| self.forget(*ticket, waiter))
    }

    /// Takes the logins of a gateway out of the queue. If it is alive after all, it repeats them.
    pub fn lose_gateway(&mut self, gateway: MemberId) -> Result<()> {
        if self.is_empty() {
            return Ok(());
        }
        for record in self.writer.tx.scan(Table::Waiters.majors(0..=NEVER), NO_LIMIT)? {
            let ticket = record.place.major;
            if let Ok(waiter) = record.read::<Waiter>()
                && waiter.gateway == gateway
                && self.line.holds(ticket)
            {
                self.set_back(ticket, waiter, Stage::Away)?;
            }
        }
        Ok(())
    }

    /// Does what is due, and gives the free places to the first of the queue.
    pub fn advance(&mut self) -> Result<()> {
        let (now, policy) = (self.writer.unix_ms, self.writer.world.policy.clone());
        let expired: Vec<_> = self.line.expired(now).take(MAX_BATCH).collect();
        self.line.expiring.retain(|(ticket, _)| !expired.contains(ticket));
        for (ticket, waiter) in self.fetch_waiters(&expired)? {
            self.forget(ticket, &waiter)?;
        }
        let stale = self.line.screenings.iter().filter(|asked| asked.is_stale(now));
        let stale: Vec<_> = stale.map(|asked| asked.ticket).take(MAX_BATCH).collect();
        for (ticket, waiter) in self.fetch_waiters(&stale)? {
            self.ask(ticket, &waiter)?;
        }

        let next_up = || self.line.next_up(&self.writer.world);
        let is_screened = |ticket: &u64| self.line.screening_of(*ticket).is_some();
        let mut first_screened = next_up().find(is_screened).unwrap_or(u64::MAX);
        let ready: Vec<_> = next_up().filter(|it| !is_screened(it)).take(MAX_BATCH).collect();
        for (ticket, waiter) in self.fetch_waiters(&ready)? {
            let is_admitted =
                matches!(waiter.stage, Stage::Admitted { at_ms } if now < at_ms + VERDICT_HOLDS_MS);
            if policy.screens && !is_admitted {
                self.ask(ticket, &waiter)?;
                first_screened = first_screened.min(ticket);
            } else if ticket < first_screened || policy.max_players.is_none() {
                self.let_in(ticket, waiter)?;
            }
        }
        Ok(())
    }

    /// The answer to a login that repeats one that waits, or that is older than it.
    fn answer_from(&self, ticket: u64, old: &Waiter, new: &Waiter) -> Option<LoginAnswer> {
        if old.secret != new.secret {
            let is_outdated = old.replaced.contains(&new.secret)
                || logins::is_abandoned(new.attempt, old.attempt.iter().chain(&old.others));
            return is_outdated.then_some(LoginAnswer::Ended(LoginEnd::Replaced));
        }
        match &old.stage {
            Stage::Refused(end) => Some(LoginAnswer::Ended(end.clone())),
            Stage::Withdrawn => Some(LoginAnswer::Ended(LoginEnd::Left)),
            _ => self.line.holds(ticket).then_some(LoginAnswer::Waiting { ticket }),
        }
    }

    /// Has `new` take the place of `earlier`, and returns the ticket that it inherits.
    fn supersede(&mut self, earlier: Vec<(u64, Waiter)>, new: &mut Waiter) -> Result<Option<u64>> {
        let mut kept = None;
        for (ticket, old) in earlier {
            self.forget(ticket, &old)?;
            if !matches!(old.stage, Stage::Refused(_)) {
                kept = Some(kept.unwrap_or(ticket).min(ticket));
            }
            let secrets = [old.secret].into_iter().chain(old.replaced);
            new.replaced.extend(secrets.filter(|secret| *secret != new.secret));
            logins::remember(&mut new.others, old.attempt.into_iter().chain(old.others));
        }
        new.replaced.truncate(MAX_REPLACED_SECRETS);
        Ok(kept)
    }

    fn index(&mut self, ticket: u64, waiter: &Waiter) -> Result<()> {
        index_places(&waiter.key, waiter.attempt)
            .try_for_each(|place| self.records.put(self.writer.tx, place, &ticket))
    }

    fn let_in(&mut self, ticket: u64, waiter: Waiter) -> Result<()> {
        self.forget(ticket, &waiter)?;
        if logins::prior_answer(self.writer, &waiter)?.is_none() {
            logins::log_in(self.writer, waiter)?;
        }
        Ok(())
    }

    fn enqueue(&mut self, ticket: u64) {
        if let Err(index) = self.line.queue.0.binary_search(&ticket) {
            self.line.queue.0.insert(index, ticket);
        }
    }

    /// Takes a login out of the line, and keeps its row for a while.
    fn set_back(&mut self, ticket: u64, waiter: Waiter, stage: Stage) -> Result<()> {
        self.leave_line(ticket)?;
        self.line.expiring.push((ticket, self.writer.unix_ms + KEEP_PLACE_MS));
        self.put_waiter(ticket, &Waiter { stage, ..waiter })
    }

    fn forget(&mut self, ticket: u64, waiter: &Waiter) -> Result<()> {
        self.leave_line(ticket)?;
        let mut places = index_places(&waiter.key, waiter.attempt).chain([place_of(ticket)]);
        places.try_for_each(|place| self.records.delete(self.writer.tx, place))
    }

    fn leave_line(&mut self, ticket: u64) -> Result<()> {
        if let Ok(index) = self.line.queue.0.binary_search(&ticket) {
            self.line.queue.0.remove(index);
        }
        self.line.expiring.retain(|(other, _)| *other != ticket);
        self.end_screening(ticket).map(drop)
    }

    /// The logins that wait under the key, or of the same client.
    fn waiters_of(&mut self, key: &Key, attempt: Option<Attempt>) -> Result<Vec<(u64, Waiter)>> {
        let mut found = Vec::new();
        let is_empty = self.is_empty();
        for place in index_places(key, attempt).filter(|_| !is_empty) {
            if let Some(ticket) = self.records.find(self.writer.tx, place)?
                && found.iter().all(|(other, _)| *other != ticket)
            {
                found.extend(self.waiter(ticket)?.map(|waiter| (ticket, waiter)));
            }
        }
        Ok(found)
    }

    fn fetch_waiters(&mut self, tickets: &[u64]) -> Result<Vec<(u64, Waiter)>> {
        self.records.fetch(self.writer.tx, tickets.iter().copied().map(place_of))?;
        let mut found = Vec::new();
        for &ticket in tickets {
            found.extend(self.waiter(ticket)?.map(|waiter| (ticket, waiter)));
        }
        if !found.is_empty() {
            self.fetch_subjects(&found.iter().map(|(_, it)| &it.key).collect::<Vec<_>>())?;
        }
        Ok(found)
    }

    /// A ticket that has lost its row leaves the line.
    fn waiter(&mut self, ticket: u64) -> Result<Option<Waiter>> {
        let waiter = self.records.find(self.writer.tx, place_of(ticket))?;
        if waiter.is_none() {
            self.leave_line(ticket)?;
        }
        Ok(waiter)
    }

    fn put_waiter(&mut self, ticket: u64, waiter: &Waiter) -> Result<()> {
        self.records.put(self.writer.tx, place_of(ticket), waiter)
    }

    fn has_login(&mut self, key: &Key) -> Result<bool> {
        Ok(self.writer.peek(key)?.is_some_and(|row| row.gateway().is_some()))
    }

    fn free_places(&self) -> u64 {
        self.writer.world.free_places()
    }

    fn is_empty(&self) -> bool {
        let Line { queue, screenings, expiring } = &self.line;
        queue.0.is_empty() && screenings.is_empty() && expiring.is_empty()
    }
}

impl Line {
    fn waiting(&self, world: &World) -> Waiting {
        let screened = self.screenings.iter().map(|asked| asked.ticket).collect();
        Waiting { queue: self.queue.0.clone(), free_places: world.free_places(), screened }
    }

    /// The first of the queue, for whom there is a place.
    fn next_up(&self, world: &World) -> impl Iterator<Item = u64> + use<'_> {
        self.queue.0.iter().copied().take(world.free_places().try_into().unwrap_or(usize::MAX))
    }

    fn expired(&self, unix_ms: u64) -> impl Iterator<Item = u64> {
        self.expiring.iter().filter(move |(_, end)| *end <= unix_ms).map(|(ticket, _)| *ticket)
    }

    fn screening_of(&self, ticket: u64) -> Option<usize> {
        self.screenings.binary_search_by_key(&ticket, |asked| asked.ticket).ok()
    }

    fn holds(&self, ticket: u64) -> bool {
        self.queue.0.binary_search(&ticket).is_ok() || self.screening_of(ticket).is_some()
    }
}

/// A damaged one counts as empty, and the gateways fill it again.
fn read_line(tx: &mut dyn Tx, world: &World) -> Result<Line> {
    let place = Table::Line.at(0, 0);
    let line = if world.lobby.is_in_use { Records::default().find(tx, place)? } else { None };
    Ok(line.unwrap_or_default())
}

fn place_of(ticket: u64) -> Place {
    Table::Waiters.at(ticket, 0)
}

fn index_places(key: &Key, attempt: Option<Attempt>) -> impl Iterator<Item = Place> + use<> {
    let of_client = attempt.map(|it| Table::Tickets.at(it.client >> 1, it.client & 1));
    [Table::Tickets.of(key.id())].into_iter().chain(of_client)
}

//! Logins on their way to the game's `admit` in a zone, and the verdicts that come back.

use gamegrid_contract::login::{LoginEnd, Screening, Subject, Verdict};
use gamegrid_world::{
    Key,
    step::{Applicant, Refusal},
};

use super::Lobby;
use crate::{
    KeyStatus,
    error::Result,
    logic::operator::check_state,
    rows::{Asked, Stage, Waiter, World},
    table::{Place, Record, Region, Table},
    tx::{Read, Tx},
};

/// The most of each kind in one answer to a zone.
const MAX_SCREENINGS: usize = 128;
/// A live entity may have parked before its zone was asked, so the store then looks again.
const LOOK_AGAIN_MS: u64 = 1_000;

/// What a zone is to judge. Those whose entity is not live go to the zone that creates keys.
pub(in crate::logic) fn for_zone(
    tx: &mut dyn Tx,
    world: &World,
    creates_keys: bool,
) -> Result<Vec<Screening>> {
    let found = tx.scan_each(&regions(world, creates_keys).collect::<Vec<_>>(), MAX_SCREENINGS)?;
    Ok(found.iter().flatten().flat_map(Record::read::<Screening>).collect())
}

/// What [`for_zone`] reads.
pub(in crate::logic) fn to_read(world: &World, creates_keys: bool) -> impl Iterator<Item = Read> {
    regions(world, creates_keys).map(|region| Read::Scan(region, MAX_SCREENINGS))
}

fn regions(world: &World, creates_keys: bool) -> impl Iterator<Item = Region> {
    let lobby = world.lobby;
    let are_wanted = [creates_keys && lobby.stored_screenings > 0, lobby.live_screenings > 0];
    let majors = (0..).zip(are_wanted).filter(|(_, is_wanted)| *is_wanted);
    majors.map(|(major, _)| Table::Screenings.majors(major..=major))
}

impl Asked {
    pub(super) fn is_stale(&self, unix_ms: u64) -> bool {
        let patience = if self.is_live { LOOK_AGAIN_MS } else { 10 * LOOK_AGAIN_MS };
        self.at_ms.abs_diff(unix_ms) >= patience
    }

    fn place(&self) -> Place {
        Table::Screenings.at(self.is_live.into(), self.id)
    }
}

impl Lobby<'_, '_> {
    pub(in crate::logic) fn take_verdicts(&mut self, verdicts: &[Verdict]) -> Result<()> {
        let ticket_of = |id| Some(self.line.screenings.iter().find(|it| it.id == id)?.ticket);
        let verdicts: Vec<_> =
            verdicts.iter().filter_map(|it| Some((ticket_of(it.id)?, &it.result))).collect();
        let tickets: Vec<_> = verdicts.iter().map(|(ticket, _)| *ticket).collect();
        self.fetch_waiters(&tickets)?;
        for (ticket, result) in verdicts {
            self.end_screening(ticket)?;
            let Some(mut waiter) = self.waiter(ticket)? else { continue };
            if let Err(refusal) = result.clone() {
                let end = match refusal {
                    Refusal::Denied(text) => LoginEnd::Denied(text),
                    Refusal::Failed(cause) => LoginEnd::Refused(cause),
                };
                self.set_back(ticket, waiter, Stage::Refused(end))?;
            } else if self.has_login(&waiter.key)? {
                self.let_in(ticket, waiter)?;
            } else {
                waiter.stage = Stage::Admitted { at_ms: self.writer.unix_ms };
                self.put_waiter(ticket, &waiter)?;
                self.enqueue(ticket);
            }
        }
        self.advance()
    }

    /// Has a zone judge the login. One that is being judged keeps its id, so any verdict counts.
    pub(super) fn ask(&mut self, ticket: u64, waiter: &Waiter) -> Result<()> {
        let id = self.end_screening(ticket)?.unwrap_or_else(|| self.writer.world.next_ticket());
        let (subject, at_ms) = (self.subject(&waiter.key)?, self.writer.unix_ms);
        let asked = Asked { ticket, id, is_live: subject == Subject::Live, at_ms };
        let (key, claims) = (waiter.key.clone(), waiter.claims.clone());
        let applicant = Applicant { key, claims, unix_ms: at_ms };
        self.writer.tx.put(asked.place(), &Screening { id, applicant, subject })?;
        let index = self.line.screenings.partition_point(|it| it.ticket < ticket);
        self.line.screenings.insert(index, asked);
        Ok(())
    }

    /// Returns the id that it had.
    pub(super) fn end_screening(&mut self, ticket: u64) -> Result<Option<u64>> {
        let Some(index) = self.line.screening_of(ticket) else { return Ok(None) };
        let asked = self.line.screenings.remove(index);
        self.writer.tx.delete(asked.place().region()).map(|()| Some(asked.id))
    }

    /// Reads the keys' rows, and the parked states that the game will be shown.
    pub(super) fn fetch_subjects(&mut self, keys: &[&Key]) -> Result<()> {
        self.writer.load(keys.iter().copied())?;
        let mut places = Vec::new();
        for key in keys.iter().filter(|_| self.writer.world.policy.screens).collect::<Vec<_>>() {
            let parked = self.writer.peek(key)?.filter(|row| row.is_parked());
            places.extend(parked.map(|row| Table::States.at(row.number, 0)));
        }
        self.records.fetch(self.writer.tx, places)
    }

    fn subject(&mut self, key: &Key) -> Result<Subject> {
        Ok(match self.writer.peek(key)?.cloned() {
            Some(row) if row.status == KeyStatus::Live => Subject::Live,
            Some(row) if row.is_parked() => {
                let place = Table::States.at(row.number, 0);
                let found = self.records.record(self.writer.tx, place)?;
                Subject::Parked(check_state(&row, place, found)?)
            }
            _ => Subject::None,
        })
    }
}

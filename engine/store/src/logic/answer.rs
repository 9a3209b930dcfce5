//! What a zone is told once its append is written. All of it is read with the commit.

use gamegrid_contract::append::{Answer, Append, Cursors, Unborn};
use gamegrid_world::{Pos, journal::TickJournal};

use super::{
    globals, layout, lobby,
    mailbox::Selection,
    passengers,
    queues::{MAX_UNBORN, Page, Search, first_stamp},
};
use crate::{
    error::Result,
    rows::{KeyRow, Lane, World, Zone},
    tx::{Lock, NO_LIMIT, Read, Then, Tx},
};

/// An append that is written, and all that its answer rests on.
pub(super) struct Written<'a> {
    pub append: &'a Append,
    pub world: World,
    pub zone: Zone,
    /// What the store has added to the journal of the sealed tick.
    pub added: TickJournal,
    /// The live keys with mail, if they have been read since `world`.
    pub mailboxes: Option<Page>,
    /// How many [addresses](super::addresses) it has moved.
    pub moved: usize,
}

/// It is the last thing that a transaction does.
pub(super) fn answer_each(tx: &mut dyn Tx, written: Vec<Written<'_>>) -> Result<Vec<Answer>> {
    let drafts = written.into_iter().map(|written| Draft::new(tx, written));
    let drafts = drafts.collect::<Result<Vec<_>>>()?;
    tx.read_ahead(&drafts.iter().flat_map(Draft::reads).collect::<Vec<_>>(), Then::Commit)?;
    drafts.into_iter().map(|draft| draft.finish(tx)).collect()
}

struct Draft<'a> {
    written: Written<'a>,
    search: Search,
    mailboxes: Page,
    letters: Selection,
}

impl<'a> Draft<'a> {
    fn new(tx: &mut dyn Tx, mut written: Written<'a>) -> Result<Self> {
        let Written { append, world, zone, mailboxes, .. } = &mut written;
        let search = Search::new(world, zone, append);
        let mailboxes = match mailboxes.take() {
            _ if !zone.decided || zone.until() <= world.floor => Page::default(),
            Some(page) => page,
            None => {
                let turns = search.mailboxes();
                tx.read_ahead(&turns.map(|turn| Read::Queued(turn, Lock::None)), Then::Continue)?;
                Page::read(tx, &turns)?
            }
        };
        let letters = Selection::new(&mailboxes.rows, &append.mail_read);
        Ok(Self { written, search, mailboxes, letters })
    }

    fn reads(&self) -> Vec<Read> {
        let Self { written: Written { append, world, zone, .. }, search, .. } = self;
        let mut reads = self.letters.reads(&self.mailboxes.rows);
        let mut turns = Vec::from_iter(search.passengers());
        turns.extend(Lane::BOTH.into_iter().filter_map(|lane| search.first_due(lane, world)));
        if has_origin(zone) {
            reads.push(Read::Zones(world.floor));
            turns.extend(search.unborn());
        }
        reads.extend(turns.into_iter().map(|turn| Read::Queued(turn, Lock::None)));
        let news = [
            layout::unknown_changes(world, append.known_change),
            globals::unknown_revisions(world, append.known_globals),
        ];
        reads.extend(news.into_iter().flatten().map(|region| Read::Scan(region, NO_LIMIT)));
        reads.extend(lobby::screenings_to_read(world, has_origin(zone)));
        reads
    }

    fn finish(self, tx: &mut dyn Tx) -> Result<Answer> {
        let Self { written, search, mailboxes, letters } = self;
        let Written { append, world, zone, added, .. } = written;
        let mut cursors =
            Cursors { areas: Some(search.areas), is_behind: world.is_behind, ..search.cursors };

        let mail = letters.read(tx, &mailboxes.rows)?;
        mailboxes.advance(&mut cursors.mailboxes, mail.len(), &world);
        let mail = mailboxes.rows.iter().map(|row| row.id).zip(mail).collect();

        for lane in Lane::BOTH {
            if let Some(turn) = search.first_due(lane, &world) {
                cursors.due[lane as usize] = first_stamp(&tx.queued(turn, Lock::None)?, &world);
            }
        }
        let creates_keys = creates_keys(tx, &world, &zone)?;
        let mut unborn = Vec::new();
        if creates_keys {
            let page = Page::read(tx, &search.unborn())?;
            let of = |row: &KeyRow| Unborn { key: row.key().clone(), generation: row.generation };
            unborn.extend(page.rows.iter().take(MAX_UNBORN).map(of));
            page.advance(&mut cursors.unborn, unborn.len(), &world);
        }
        Ok(Answer {
            arrivals: added.arrivals,
            closings: added.closings,
            passengers: passengers::waiting(tx, &world, &search, &mut cursors.passengers)?,
            mail,
            unborn,
            changes: layout::changes_after(tx, &world, append.known_change)?,
            update: world.update,
            floor: world.floor,
            interim_ticks: world.interim_ticks,
            released: world.released,
            revisions: globals::after(tx, &world, append.known_globals)?,
            screenings: lobby::screenings_for_zone(tx, &world, creates_keys)?,
            full_mailboxes: world.full_mailboxes,
            cursors,
        })
    }
}

pub(super) fn has_origin(zone: &Zone) -> bool {
    zone.placement.span.rect.contains(Pos::default())
}

/// Nothing records who was given a key, so none is lost with a zone that retires or crashes.
fn creates_keys(tx: &mut dyn Tx, world: &World, zone: &Zone) -> Result<bool> {
    let zones = if has_origin(zone) { tx.zones(world.floor)? } else { Vec::new() };
    let still_seals = |it: &&Zone| it.decided && has_origin(it) && it.sealed + 1 < it.until();
    let creator = zones.iter().filter(still_seals).min_by_key(|it| it.until());
    Ok(creator.is_some_and(|it| it.id() == zone.id()))
}

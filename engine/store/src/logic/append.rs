//! A zone's fenced write.
//!
//! A plain append takes two round trips, however many share its transaction: one locks and reads,
//! and one writes, reads the [answer](super::answer) and commits. One that changes more than its
//! own zone, its arrivals and its keys' addresses goes alone, under the world's lock.

use std::collections::BTreeSet;

use gamegrid_contract::append::Append;
use gamegrid_world::journal::TickJournal;

use super::{
    addresses::Addresses,
    answer::{Written, answer_each, has_origin},
    arrivals::{self, Arriving},
    damage, epoch, globals, instances, interims, layout,
    lobby::Lobby,
    log, passengers,
    queues::{Page, Search},
    release, runaways,
    writer::WorldWriter,
};
use crate::{
    Appended, ReleaseTurn,
    error::{Error, Result},
    rows::{World, Zone},
    table::{Record, Table},
    tx::{Access, Backend, Lock, Read, Then, Tx},
};

/// Who releases outputs, if it is the zone's turn.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Release {
    BeforeTheAnswer,
    ByTheCaller,
}

/// Releasing reads the row of every zone, so only about this many appends a tick have a turn at it.
const RELEASES_PER_TICK: u64 = 8;

/// Whether the append takes the world's lock, whatever the store holds.
pub(crate) fn changes_the_world(append: &Append) -> bool {
    append.vote.is_some() || !append.births.is_empty() || !append.verdicts.is_empty()
}

/// Those that cannot share the transaction follow it, each in its own.
pub(super) fn together(
    backend: &impl Backend,
    appends: &[&Append],
    unix_ms: u64,
) -> Vec<Result<Appended>> {
    let requests: Vec<_> = appends.iter().map(|append| Request::new(append)).collect();
    let mut zones = BTreeSet::new();
    let can_share = |append: &&Append| !changes_the_world(append) && zones.insert(append.zone);
    let shares: Vec<_> = appends.iter().map(can_share).collect();
    let shared = requests.iter().zip(&shares).filter(|(_, shares)| **shares);
    let shared: Vec<_> = shared.map(|(request, _)| request).collect();
    let transact = |tx: &mut dyn Tx| {
        // To wait for one zone while holding another could deadlock with the world's holder.
        let results = write_plain(tx, &shared, Lock::Skip, Release::ByTheCaller, unix_ms)?;
        let mut written = Vec::new();
        let mut turn_of = |each| {
            let (turn, Written { moved, .. }) = (release_turn(&each), &each);
            let rest = (turn, *moved);
            written.push(each);
            rest
        };
        let turns: Vec<_> = results.into_iter().map(|it| Some(it?.map(&mut turn_of))).collect();
        let mut answers = answer_each(tx, written)?.into_iter();
        let mut answer =
            |(turn, moved)| Appended { answer: answers.next().expect("each has one"), turn, moved };
        Ok(turns.into_iter().map(|it| Some(it?.map(&mut answer))).collect())
    };
    let results: Vec<_> = match shared.len() {
        0 | 1 => Vec::new(),
        count => damage::transact(backend, Access::Write, unix_ms, transact)
            .unwrap_or_else(|error| vec![Some(Err(error)); count]),
    };
    let mut results = results.into_iter();
    let finish = |(request, shares): (&Request<'_>, bool)| {
        let result = if shares { results.next().flatten() } else { None };
        result.unwrap_or_else(|| alone(backend, request, Release::ByTheCaller, unix_ms))
    };
    requests.iter().zip(shares).map(finish).collect()
}

pub(super) fn alone(
    backend: &impl Backend,
    request: &Request<'_>,
    release: Release,
    unix_ms: u64,
) -> Result<Appended> {
    let (appended, set_aside) = damage::transact(backend, Access::Write, unix_ms, |tx| {
        let plain = match changes_the_world(request.append) {
            true => None,
            false => write_plain(tx, &[request], Lock::Wait, release, unix_ms)?.pop().flatten(),
        };
        let mut written = plain.unwrap_or_else(|| write_locked(tx, request, unix_ms))?;
        let (mut turn, mut set_aside) = (release_turn(&written), Vec::new());
        if let Some(turn) = turn.take_if(|_| release == Release::BeforeTheAnswer) {
            // Of zones that release at once, the last to commit must see the others' marks.
            tx.yield_locks()?;
            let turn = ReleaseTurn { waits: false, ..turn };
            (written.world, set_aside) = release::settle(tx, turn, unix_ms)?;
        }
        let moved = written.moved;
        Ok((Appended { answer: answer_each(tx, vec![written])?.remove(0), turn, moved }, set_aside))
    })?;
    log(set_aside);
    Ok(appended)
}

pub(super) struct Request<'a> {
    append: &'a Append,
    records: Vec<Record>,
}

impl<'a> Request<'a> {
    /// Compresses the append's records, before any lock is taken.
    pub fn new(append: &'a Append) -> Self {
        let zone = append.zone.0;
        let journal =
            append.journal.iter().map(|(tick, each)| Table::Journal.at(*tick, zone).holding(each));
        let commits =
            append.committed.iter().map(|each| Table::Commits.at(each.tick, zone).holding(each));
        let checkpoints = append.checkpoints.iter().flat_map(|each| {
            let link = Table::Links.at(each.tick, zone).holding(&each.full);
            [Table::Checkpoints.at(each.tick, zone).holding(each), link]
        });
        let interim = append.interim.checkpoint.iter();
        let interim = interim.map(|each| Table::Interims.at(each.tick, zone).holding(each));
        Self { append, records: journal.chain(commits).chain(checkpoints).chain(interim).collect() }
    }
}

/// Gives `None` for an append that needs the world's lock, or whose zone was skipped.
///
/// Everything is read before anything is written, since a write voids what was read ahead.
fn write_plain<'a>(
    tx: &mut dyn Tx,
    requests: &[&'a Request<'a>],
    lock: Lock,
    release: Release,
    unix_ms: u64,
) -> Result<Vec<Option<Result<Written<'a>>>>> {
    let reads_mail = release == Release::ByTheCaller;
    let reads_of = |search: Search| {
        let mailboxes = search.mailboxes().map(|turn| Read::Queued(turn, Lock::None));
        search.reads().chain(mailboxes.into_iter().filter(move |_| reads_mail))
    };
    let echoed: Option<Vec<_>> = requests.iter().map(|it| Search::echoed(it.append)).collect();
    let mut reads = vec![Read::World(Lock::None)];
    reads.extend(requests.iter().map(|it| Read::Zone(it.append.zone, lock)));
    reads.extend(echoed.iter().flatten().copied().flat_map(reads_of));
    reads.extend(requests.iter().flat_map(|it| Addresses::reads(it.append)));
    tx.read_ahead(&reads, Then::Continue)?;

    let world = tx.world(Lock::None)?;
    epoch::check(tx, &world)?;
    let mut drafts = Vec::new();
    for &request in requests {
        drafts.push(match tx.zone(request.append.zone, lock)? {
            None if lock == Lock::Skip => None,
            Some(zone) if has_business_with(&world, &zone, request.append, unix_ms) => None,
            zone => Some(Draft::new(request, zone)),
        });
    }
    if echoed.is_none() {
        let searches = drafts.iter().flatten().flatten().map(|draft| draft.search(&world));
        tx.read_ahead(&searches.flat_map(reads_of).collect::<Vec<_>>(), Then::Continue)?;
    }
    let mut taken = BTreeSet::new();
    for draft in drafts.iter_mut().flatten().flatten() {
        let search = draft.search(&world);
        draft.mailboxes = reads_mail.then(|| Page::read(tx, &search.mailboxes())).transpose()?;
        if draft.admits {
            draft.arriving = arrivals::find_due(tx, world.geometry, &search, &mut taken)?;
        }
    }
    for draft in drafts.iter_mut().flatten().flatten().filter(|draft| draft.admits) {
        let (search, append) = (draft.search(&world), draft.request.append);
        draft.arriving.extend(passengers::find(tx, &world, &search, append, &mut taken)?);
    }
    let fresh = drafts.iter().flatten().flatten().filter(|draft| !draft.is_repeat);
    let mut addresses = Addresses::lock(tx, fresh.map(|draft| draft.request.append))?;
    let write = |draft| match draft {
        Some(Ok(draft)) => {
            Draft::write(draft, tx, world.clone(), &mut addresses).map(|it| Some(Ok(it)))
        }
        Some(Err(refusal)) => Ok(Some(Err(refusal))),
        None => Ok(None),
    };
    let written = drafts.into_iter().map(write).collect::<Result<_>>()?;
    addresses.write(tx).map(|()| written)
}

fn write_locked<'a>(
    tx: &mut dyn Tx,
    request: &'a Request<'a>,
    unix_ms: u64,
) -> Result<Written<'a>> {
    let append = request.append;
    // Whoever needs the world takes it first.
    tx.yield_locks()?;
    tx.read_ahead(&[Read::World(Lock::Wait), Read::Zone(append.zone, Lock::Wait)], Then::Continue)?;
    let world = tx.world(Lock::Wait)?;
    epoch::check(tx, &world)?;
    let mut draft = Draft::new(request, tx.zone(append.zone, Lock::Wait)?)?;
    // Its moves are left to release, which the world's lock holds up in any case.
    let addresses = &mut Addresses::default();
    if draft.is_repeat {
        return draft.write(tx, world, addresses);
    }

    let due = append.due.filter(|&due| globals::has_drifted(&world, due, unix_ms));
    let (mut writer, span) = (WorldWriter::new(tx, world, unix_ms), draft.zone.placement.span);
    writer.load(append.births.iter().map(|birth| &birth.unborn.key))?;
    append.births.iter().try_for_each(|birth| writer.give_birth(birth))?;
    if !append.verdicts.is_empty() {
        Lobby::run(&mut writer, |lobby| lobby.take_verdicts(&append.verdicts))?;
    }
    due.map_or(Ok(()), |due| globals::set_clock(&mut writer, due))?;
    if draft.admits {
        draft.added.arrivals = arrivals::take_retried(&mut writer, span.rect, append.sealed)?;
        draft.added.closings = instances::take_closings(&mut writer.world, span);
    }
    let world = writer.close()?;
    if draft.admits {
        let (search, taken) = (draft.search(&world), &mut BTreeSet::new());
        tx.read_ahead(&search.reads().collect::<Vec<_>>(), Then::Continue)?;
        draft.arriving = arrivals::find_due(tx, world.geometry, &search, taken)?;
        draft.arriving.extend(passengers::find(tx, &world, &search, append, taken)?);
    }
    let mut written = draft.write(tx, world, addresses)?;

    // Last, because a decision rewrites or deletes this zone's row too.
    if let Some(vote) = append.vote {
        let mut writer = WorldWriter::new(tx, written.world, unix_ms);
        layout::vote(&mut writer, &written.zone, vote)?;
        written.world = writer.close()?;
        written.zone = tx.zone(append.zone, Lock::None)?.unwrap_or(written.zone);
    }
    Ok(written)
}

/// Whether the world's row has something for the zone, or the zone must set the clock in it.
fn has_business_with(world: &World, zone: &Zone, append: &Append, unix_ms: u64) -> bool {
    let (geometry, rect) = (world.geometry, zone.placement.span.rect);
    let sites = geometry.sites();
    let closes = |&layer| !sites.is_instance(layer) || rect.contains(sites.of_instance(layer));
    append.due.is_some_and(|due| globals::has_drifted(world, due, unix_ms))
        || world.retried.iter().any(|&(_, pos)| arrivals::is_retried_in(geometry, rect, pos))
        || world.instances.closing.iter().any(closes)
}

/// An append that has passed its fence.
struct Draft<'a> {
    request: &'a Request<'a>,
    /// Locked, and as it was before the append.
    zone: Zone,
    is_repeat: bool,
    admits: bool,
    added: TickJournal,
    arriving: Vec<Arriving>,
    mailboxes: Option<Page>,
}

impl<'a> Draft<'a> {
    fn new(request: &'a Request<'a>, zone: Option<Zone>) -> Result<Self> {
        let append = request.append;
        let zone = zone.filter(|zone| zone.placement.incarnation == append.incarnation);
        let zone = zone.ok_or(Error::Fenced)?;
        let (next, is_repeat) = (zone.seq + 1, append.seq <= zone.seq);
        if append.seq > next {
            // Its rows were put back under a running server. The leader will see that too.
            let cause = format!("it has gone back in time, and lost append {next}");
            return Err(Error::Unavailable(cause));
        } else if !is_repeat {
            check(append, &zone).map_err(|what| {
                Error::Invalid(format!("append {} of zone {} {what}", append.seq, append.zone))
            })?;
        }
        // An arrival changes its tick, which therefore must be neither sealed before nor committed.
        let admits = !is_repeat && zone.decided && append.sealed > zone.sealed.max(append.progress);
        let (added, arriving, mailboxes) = Default::default();
        Ok(Self { request, zone, is_repeat, admits, added, arriving, mailboxes })
    }

    fn search(&self, world: &World) -> Search {
        Search::new(world, &self.zone, self.request.append)
    }

    fn write(
        self,
        tx: &mut dyn Tx,
        world: World,
        addresses: &mut Addresses,
    ) -> Result<Written<'a>> {
        let Self {
            request: &Request { append, ref records }, mut zone, mut added, mailboxes, ..
        } = self;
        let sealed_at = Table::Journal.at(append.sealed, append.zone.0);
        if self.is_repeat {
            // An older append's answer has been had, or the zone would not have sent a later one.
            if append.seq == zone.seq && zone.took_arrivals {
                added = tx.require(sealed_at)?;
            }
            return Ok(Written { append, world, zone, added, mailboxes, moved: 0 });
        }
        for record in records {
            let settled = match record.place.table {
                Table::Commits => zone.written,
                Table::Journal => zone.sealed,
                _ => world.floor,
            };
            if record.place.major > settled {
                tx.put_record(record.clone())?;
            }
        }
        let moved = addresses.take(world.geometry, &mut zone, append);
        advance(&mut zone, append, &world);
        for arriving in self.arriving {
            added.arrivals.push(arriving.make_live(tx, world.geometry, append.sealed)?);
        }
        zone.took_arrivals = !added.is_empty();
        if zone.took_arrivals {
            let sent = append.journal.last().filter(|(tick, _)| *tick == append.sealed);
            let sent = sent.map(|(_, journal)| journal.clone()).unwrap_or_default();
            added = TickJournal { arrivals: added.arrivals, closings: added.closings, ..sent };
            tx.put(sealed_at, &added)?;
        }
        tx.put_zone(&zone)?;
        Ok(Written { append, world, zone, added, mailboxes, moved })
    }
}

/// Zones tile the world, so turns in proportion to area add up to the same in any layout.
///
/// A zone that votes, is not yet decided or has an end takes every turn, so that no change waits for
/// one. So does the zone at the origin, which alone waits for the world's lock: in a rush of logins
/// the others may never find it free.
fn release_turn(Written { append, world, zone, .. }: &Written<'_>) -> Option<ReleaseTurn> {
    let span = zone.placement.span;
    let period = world.geometry.bounds.area() / RELEASES_PER_TICK / span.rect.area().max(1);
    let has_turn = append.vote.is_some()
        || !zone.decided
        || span.until.is_some()
        || has_origin(zone)
        || (zone.seq + span.id.0).is_multiple_of(period.max(1));
    has_turn.then_some(ReleaseTurn { floor: world.floor, waits: has_origin(zone) })
}

fn check(append: &Append, zone: &Zone) -> Result<(), String> {
    let Append { sealed, progress, .. } = *append;
    let journal = append.journal.iter().map(|(tick, _)| *tick);
    let committed = append.committed.iter().map(|each| each.tick);
    if sealed < zone.sealed {
        Err(format!("lowers the sealed tick from {} to {sealed}", zone.sealed))
    } else if sealed >= zone.until() {
        Err(format!("seals tick {sealed}, and the zone ends before tick {}", zone.until()))
    } else if progress > sealed {
        Err(format!("commits tick {progress}, and seals only tick {sealed}"))
    } else if ![zone.sealed].into_iter().chain(journal).chain([sealed + 1]).is_sorted_by(u64::lt) {
        Err(format!("journals ticks that are not in order after {} through {sealed}", zone.sealed))
    } else if append
        .journal
        .iter()
        .any(|(_, it)| !it.arrivals.is_empty() || !it.closings.is_empty())
    {
        Err("journals arrivals or closings of its own".into())
    } else if !committed.skip_while(|tick| *tick <= zone.written).eq(zone.written + 1..=progress) {
        Err(format!("does not carry each tick after {} through {progress}", zone.written))
    } else if append.all_checkpoints().any(|checkpoint| checkpoint.tick > progress + 1) {
        Err(format!("carries a checkpoint of a tick after {progress}"))
    } else {
        Ok(())
    }
}

fn advance(zone: &mut Zone, append: &Append, world: &World) {
    (zone.seq, zone.sealed) = (append.seq, append.sealed);
    zone.written = zone.written.max(append.progress);
    zone.progress = zone.progress.max(append.progress);
    zone.known_change = zone.known_change.max(append.known_change);
    zone.checkpoints.extend(append.checkpoints.iter().map(|checkpoint| checkpoint.tick));
    zone.checkpoints.retain(|tick| *tick > world.floor);
    zone.checkpoints.sort_unstable();
    zone.checkpoints.dedup();
    zone.moves_left.retain(|tick| *tick > world.released);
    interims::note(zone, &append.interim, world);
    runaways::expire(zone, append);
}

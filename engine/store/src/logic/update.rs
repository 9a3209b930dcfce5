//! The life of an update. [`gamegrid_contract::update`] has the protocol.

use gamegrid_contract::{
    control::Build,
    layout::{Decision, Proposal, Vote},
    login::LoginPolicy,
    update::{Candidate, Update, rule_that_takes_a_stop},
};

use super::{layout, logins, retained, writer::WorldWriter};
use crate::{
    Stretch,
    error::{Error, Result},
    rows::{ChangeRow, NEVER, World, Zone},
    table::{Place, Table},
    tx::{Lock, Tx},
};

pub(super) fn propose(
    writer: &mut WorldWriter<'_>,
    proposal: &Proposal,
    build: &Build,
) -> Result<()> {
    if writer.world.update.is_some_and(|last| last.tick > writer.world.floor)
        || !layout::propose(writer, proposal)?
    {
        return Ok(());
    }
    let (change, old): (_, Build) = (&proposal.change, writer.tx.require(Table::Build.at(0, 0))?);
    let invalid = |what: &str| Err(Error::Invalid(format!("update {} {what}", change.id)));
    let running = writer.tx.zones(NEVER - 1)?;
    let is_renewed = |zone: &Zone| {
        change.retired.contains(&zone.id())
            && change.created.iter().any(|span| span.rect == zone.placement.span.rect)
    };
    if let Some(rule) = rule_that_takes_a_stop(&old.rules, &build.rules) {
        return invalid(&format!("changes the rule `{rule}`"));
    } else if !running.iter().filter(|zone| zone.decided).all(is_renewed) {
        return invalid("does not replace every zone by one of its rectangle");
    }
    let incarnation = writer.world.fence_after(0);
    writer.world.update =
        Some(Update { change: change.id, tick: change.tick, incarnation, decision: None });
    writer.tx.put(candidate_place(), &Candidate { build: build.clone(), rejection: None })
}

/// Takes a zone's `Accept` or `Reject`, which it repeats in every append until the decision.
pub(super) fn vote(writer: &mut WorldWriter<'_>, voter: &Zone, vote: Vote) -> Result<()> {
    let is_on_trial = |update: &Update| voter.decided && update.is_on_trial(voter.placement.span);
    let Some(update) = writer.world.update.filter(is_on_trial) else { return Ok(()) };
    if vote != (Vote::Accept { change: update.change }) {
        let id = voter.id();
        let why = format!("zone {id} cannot keep all of its entities, and its node's log says why");
        return reject(writer, &why);
    }
    let place = Table::Changes.at(update.change, 0);
    let mut row: ChangeRow = writer.tx.require(place)?;
    if !row.promised.contains(&voter.id()) {
        row.promised.push(voter.id());
        writer.tx.put(place, &row)?;
    }
    if row.promised.len() < row.proposal.change.created.len()
        || writer.world.released + 1 < update.tick
    {
        return Ok(());
    }
    let has_saved = |zone: &Zone| {
        zone.progress + 1 == zone.until()
            && (zone.until() < update.tick || zone.checkpoints.contains(&update.tick))
    };
    let zones = writer.tx.zones(writer.world.floor)?;
    let mut old = zones.iter().filter(|zone| zone.placement.span.born < update.tick);
    if old.all(has_saved) { accept(writer, update) } else { Ok(()) }
}

/// Gives each zone on trial to the node of the zone that it replaces. The change must be decided.
pub(super) fn reject(writer: &mut WorldWriter<'_>, why: &str) -> Result<()> {
    let Some(update) = writer.world.update.filter(|it| it.decision.is_none()) else {
        return Ok(());
    };
    let zones = writer.tx.zones(writer.world.floor)?;
    for old in zones.iter().filter(|zone| zone.until() == update.tick) {
        let is_heir = |zone: &&Zone| {
            update.is_on_trial(zone.placement.span)
                && zone.placement.span.rect == old.placement.span.rect
        };
        let missing = || Error::Damaged(format!("the row of zone {}'s heir is missing", old.id()));
        let heir = zones.iter().find(is_heir).ok_or_else(missing)?;
        let mut heir = writer.tx.zone(heir.id(), Lock::Wait)?.ok_or_else(missing)?;
        if heir.sealed >= update.tick {
            return Err(Error::Invalid(format!("zone {} sealed a tick on trial", heir.id())));
        }
        heir.runaways.clear();
        layout::reincarnate(writer, heir, old.placement.node)?;
    }
    writer.world.update = Some(Update { decision: Some(Decision::Abort), ..update });
    let Candidate { build, .. } = writer.tx.require(candidate_place())?;
    writer.tx.put(candidate_place(), &Candidate { build, rejection: Some(why.into()) })
}

pub(super) fn candidate(tx: &mut dyn Tx, world: &World) -> Result<Option<Candidate>> {
    let unaccepted = world.update.filter(|it| it.decision != Some(Decision::Commit));
    unaccepted.map(|_| tx.require(candidate_place())).transpose()
}

/// What is kept of the ticks of builds that an update replaced, oldest first.
pub(super) fn earlier(tx: &mut dyn Tx, world: &World) -> Result<Vec<Stretch>> {
    let all: Vec<Stretch> = tx.read_all(Table::Build.majors(world.kept_from..=NEVER))?;
    Ok(all.into_iter().map(|it| Stretch { first: it.first.max(world.kept_from), ..it }).collect())
}

fn accept(writer: &mut WorldWriter<'_>, update: Update) -> Result<()> {
    let World { started: first, kept_from, .. } = writer.world;
    let (old, last) = (writer.tx.require(Table::Build.at(0, 0))?, update.tick - 1);
    let Candidate { build, .. } = writer.tx.require(candidate_place())?;
    if kept_from > 1 {
        writer.tx.delete(Table::Build.majors(1..=kept_from - 1))?;
    }
    writer.tx.delete(candidate_place().region())?;
    writer.tx.put(Table::Build.at(last, 0), &Stretch { build: old, first, last })?;
    retained::drop_retyped(writer, &build.rules)?;
    writer.tx.put(Table::Build.at(0, 0), &build)?;
    // The votes say that no zone needs an earlier frame again.
    (writer.world.floor, writer.world.started) = (update.tick, update.tick);
    writer.world.update = Some(Update { decision: Some(Decision::Commit), ..update });

    let (screens, connection_events) = (build.rules.screens_logins, build.rules.connection_events);
    let policy = LoginPolicy { screens, connection_events, ..writer.world.policy.clone() };
    logins::set_policy(writer, &policy)?;
    layout::boot(writer, &build.rules)
}

fn candidate_place() -> Place {
    Table::Build.at(0, 1)
}

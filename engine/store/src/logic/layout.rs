//! The leader's orders, and the life of a layout change.

use gamegrid_contract::{
    control::{Build, NextEpoch, Order, Overview, Placement, Relocation, ZoneRow},
    layout::{Change, Decision, MemberId, Proposal, Vote, ZoneId},
};
use gamegrid_world::Rules;

use super::{
    commands, damage, epoch, globals, instances, lobby::Lobby, logins, relocation::relocate,
    retained, runaways, update, writer::WorldWriter,
};
use crate::{
    error::{Error, Result},
    rows::{ChangeRow, Geometry, NEVER, World, Zone},
    table::{Region, Table},
    tx::{Lock, Tx},
};

pub(super) fn overview(tx: &mut dyn Tx) -> Result<Overview> {
    let world = tx.world(Lock::None)?;
    let row = |Zone { placement, sealed, written, seq, .. }| ZoneRow {
        placement,
        sealed,
        written,
        appends: seq,
    };
    let committed = change_row(tx, world.committed_change)?;
    Ok(Overview {
        term: world.term,
        build: tx.find(Table::Build.at(0, 0))?,
        update: world.update,
        candidate: update::candidate(tx, &world)?,
        floor: world.floor,
        released: world.released,
        zones: tx.zones(world.floor)?.into_iter().map(row).collect(),
        latest_change: change_row(tx, world.latest_change)?.map(|row| row.proposal.change),
        tree: committed.map(|row| row.proposal.tree).unwrap_or_default(),
        next_zone: world.next_zone,
        splits: world.splits,
        merges: world.merges,
        gateways: logins::gateways(tx)?,
        epoch: world.epoch,
        server: tx.server(),
        lease: world.lease,
        commands: world.commands,
        logins: world.logins,
        instructions: commands::instructions(tx)?,
        queued: world.lobby.queued.saturating_sub(world.free_places()),
        login_policy: world.policy,
    })
}

pub(super) fn order(writer: &mut WorldWriter<'_>, term: u64, order: &Order) -> Result<()> {
    let is_entitled = match order {
        Order::BeginEpoch(_) => term >= writer.world.term,
        _ => term == writer.world.term && epoch::holds(writer.tx, &writer.world),
    };
    if !is_entitled {
        return Err(Error::Fenced);
    }
    match order {
        Order::Start { proposal, build, relocations } => {
            start(writer, proposal, build, relocations)
        }
        Order::Propose(proposal) => propose(writer, proposal).map(drop),
        Order::Update { proposal, build } => update::propose(writer, proposal, build),
        Order::Abort { change } => match open_change(writer.tx, &writer.world)? {
            Some(row) if row.proposal.change.id == *change => abort(writer, row),
            _ if writer.world.update.is_some_and(|it| it.change == *change) => {
                update::reject(writer, "one of its zones lost its node, or did not vote in time")
            }
            _ => Ok(()),
        },
        Order::Assign { zone, incarnation, node } => {
            let floor = writer.world.floor;
            let current =
                |zone: &Zone| zone.placement.incarnation == *incarnation && zone.until() > floor;
            match writer.tx.zone(*zone, Lock::Wait)?.filter(current) {
                Some(zone) => reincarnate(writer, zone, *node),
                None => Ok(()),
            }
        }
        &Order::Adopt { binary } => {
            let build = writer.tx.require(Table::Build.at(0, 0))?;
            // Only from there on is it known to compute the same.
            writer.world.started = writer.world.floor;
            writer.tx.put(Table::Build.at(0, 0), &Build { binary, ..build })
        }
        Order::Reap { gateway } => logins::reap(writer, *gateway),
        Order::SetLoginPolicy(policy) => logins::set_policy(writer, policy),
        Order::Done { serial } => commands::done(writer, *serial),
        Order::Renew { cluster, name } => {
            epoch::renew(writer, *cluster, *name);
            Ok(())
        }
        Order::BeginEpoch(next) => begin_epoch(writer, next),
    }
}

pub(super) fn vote(writer: &mut WorldWriter<'_>, voter: &Zone, vote: Vote) -> Result<()> {
    let (Vote::Promise { change: id } | Vote::Abort { change: id }) = vote else {
        return update::vote(writer, voter, vote);
    };
    let Some(mut row) = open_change(writer.tx, &writer.world)? else { return Ok(()) };
    let change = &row.proposal.change;
    if change.id != id || !change.participants.contains(&voter.id()) {
        return Ok(());
    }
    // Its successors would execute a tick that it has already sealed.
    let too_late = change.retired.contains(&voter.id()) && voter.sealed >= change.tick;
    if too_late || matches!(vote, Vote::Abort { .. }) {
        return abort(writer, row);
    }
    if !row.promised.contains(&voter.id()) {
        row.promised.push(voter.id());
    }
    if change.participants.iter().all(|zone| row.promised.contains(zone)) {
        return commit(writer, row);
    }
    writer.tx.put(Table::Changes.at(id, 0), &row)
}

pub(super) fn unknown_changes(world: &World, known: u64) -> Option<Region> {
    (known < world.latest_change).then(|| Table::Changes.majors(known + 1..=world.latest_change))
}

pub(super) fn changes_after(tx: &mut dyn Tx, world: &World, known: u64) -> Result<Vec<Change>> {
    let Some(region) = unknown_changes(world, known) else { return Ok(Vec::new()) };
    let rows = tx.read_all::<ChangeRow>(region)?;
    Ok(rows.into_iter().map(|row| row.proposal.change).collect())
}

pub(super) fn open_change(tx: &mut dyn Tx, world: &World) -> Result<Option<ChangeRow>> {
    Ok(change_row(tx, world.latest_change)?.filter(|row| row.proposal.change.decision.is_none()))
}

fn change_row(tx: &mut dyn Tx, id: u64) -> Result<Option<ChangeRow>> {
    (id > 0).then(|| tx.require(Table::Changes.at(id, 0))).transpose()
}

/// Fences the zone's holder. The next one starts from the floor, or from an interim checkpoint.
pub(super) fn reincarnate(
    writer: &mut WorldWriter<'_>,
    mut zone: Zone,
    node: MemberId,
) -> Result<()> {
    runaways::amend_journal(writer.tx, &zone)?;
    zone.placement.incarnation = writer.world.fence_after(zone.placement.incarnation);
    (zone.placement.node, zone.seq, zone.took_arrivals) = (node, 0, false);
    zone.progress = writer.world.restore_tick().max(zone.placement.span.born) - 1;
    writer.tx.put_zone(&zone)
}

fn begin_epoch(writer: &mut WorldWriter<'_>, next: &NextEpoch) -> Result<()> {
    if !epoch::is_due(writer, next) {
        return Ok(());
    }
    epoch::begin(writer, next)?;
    if let Some(row) = open_change(writer.tx, &writer.world)? {
        abort(writer, row)?;
    }
    update::reject(writer, "the store was restarted or replaced")?;
    for id in writer.tx.zones(writer.world.floor)?.iter().map(Zone::id) {
        if let Some(zone) = writer.tx.zone(id, Lock::Wait)? {
            let node = zone.placement.node;
            reincarnate(writer, zone, node)?;
        }
    }
    Ok(())
}

fn start(
    writer: &mut WorldWriter<'_>,
    proposal: &Proposal,
    build: &Build,
    relocations: &[Relocation],
) -> Result<()> {
    let (floor, rules) = (writer.world.floor, &build.rules);
    if proposal.change.id != writer.world.latest_change + 1 || !writer.tx.zones(floor)?.is_empty() {
        return Ok(());
    }
    let before: Option<Build> = writer.tx.find(Table::Build.at(0, 0))?;
    if let Some(name) = before.map(|build| build.rules.name).filter(|name| *name != rules.name) {
        return Err(Error::refused(
            format!("the store holds a world of {name:?}, and this game is {:?}", rules.name),
            "run that game, or give this one a folder or database of its own",
        ));
    }
    let mut proposal = proposal.clone();
    proposal.change.tick = floor;
    proposal.change.created.iter_mut().for_each(|span| span.born = floor);
    let row = create(writer, proposal, &[])?;
    commit(writer, row)?;
    relocate(writer, relocations)?;

    retained::drop_retyped(writer, rules)?;
    writer.tx.put(Table::Build.at(0, 0), build)?;
    (writer.world.started, writer.world.update) = (floor, None);
    let (old, new) = (writer.world.geometry, Geometry::of(rules));
    // A sleeper keeps the address that it had under earlier rules, and must still get its mail.
    writer.world.geometry =
        Geometry { address_slack: new.address_slack.max(old.address_slack), ..new };
    if (old.has_instances || new.has_instances) && old.sites() != new.sites() {
        instances::move_sites(writer)?;
    }
    if writer.world.seen_since_ms == 0 {
        writer.world.seen_since_ms = writer.unix_ms;
    }
    damage::recount(writer)?;
    globals::start(writer, rules)?;
    boot(writer, rules)
}

/// Has the boot keys that are new created, and ends every login of a boot key.
pub(super) fn boot(writer: &mut WorldWriter<'_>, rules: &Rules) -> Result<()> {
    Lobby::run(writer, |lobby| rules.boot_keys.iter().try_for_each(|key| lobby.dismiss(key)))?;
    writer.load(&rules.boot_keys)?;
    rules.boot_keys.iter().try_for_each(|key| super::logins::boot(writer, key))
}

/// Returns whether it was the proposal's turn.
pub(super) fn propose(writer: &mut WorldWriter<'_>, proposal: &Proposal) -> Result<bool> {
    let id = proposal.change.id;
    if id != writer.world.latest_change + 1 || open_change(writer.tx, &writer.world)?.is_some() {
        return Ok(false);
    }
    let running = writer.tx.zones(NEVER - 1)?;
    let row = create(writer, proposal.clone(), &running)?;
    writer.tx.put(Table::Changes.at(id, 0), &row).map(|()| true)
}

/// Checks the proposal against the zones that are not retired, and adds those that it creates.
pub(super) fn create(
    writer: &mut WorldWriter<'_>,
    mut proposal: Proposal,
    running: &[Zone],
) -> Result<ChangeRow> {
    let Proposal { change, nodes, .. } = &mut proposal;
    let invalid = |what: &str| Err(Error::Invalid(format!("change {} {what}", change.id)));
    if nodes.len() != change.created.len() {
        return invalid("does not name one node for each zone that it creates");
    } else if change.created.iter().any(|span| span.id < writer.world.next_zone) {
        return invalid("uses a zone's id again");
    } else if change.tick == 0 || change.created.iter().any(|span| span.born != change.tick) {
        return invalid("creates a zone that is not born at its tick");
    } else if !change.retired.iter().all(|id| running.iter().any(|zone| zone.id() == *id)) {
        return invalid("retires a zone that is unknown or already retired");
    }
    for (&span, &node) in change.created.iter().zip(&*nodes) {
        let placement = Placement { span, node, incarnation: writer.world.fence_after(0) };
        writer.tx.put_zone(&Zone::new(placement, change.id - 1))?;
        writer.world.next_zone = writer.world.next_zone.max(ZoneId(span.id.0 + 1));
    }
    change.decision = None;
    writer.world.latest_change = change.id;
    Ok(ChangeRow { proposal, promised: Vec::new() })
}

pub(super) fn commit(writer: &mut WorldWriter<'_>, mut row: ChangeRow) -> Result<()> {
    let Proposal { change, splits, merges, .. } = &mut row.proposal;
    for id in change.retired.iter().copied().chain(change.created.iter().map(|span| span.id)) {
        let missing = || Error::Damaged(format!("the row of zone {id} is missing"));
        let mut zone = writer.tx.zone(id, Lock::Wait)?.ok_or_else(missing)?;
        zone.placement.span.until = change.retired.contains(&id).then_some(change.tick);
        zone.decided = true;
        writer.tx.put_zone(&zone)?;
    }
    change.decision = Some(Decision::Commit);
    row.promised.clear();
    writer.world.committed_change = change.id;
    writer.world.splits += *splits;
    writer.world.merges += *merges;
    writer.tx.put(Table::Changes.at(change.id, 0), &row)
}

pub(super) fn abort(writer: &mut WorldWriter<'_>, mut row: ChangeRow) -> Result<()> {
    let change = &mut row.proposal.change;
    change.created.iter().try_for_each(|span| writer.tx.delete_zone(span.id))?;
    change.decision = Some(Decision::Abort);
    writer.world.update.take_if(|update| update.change == change.id);
    writer.tx.put(Table::Changes.at(change.id, 0), &row)
}

//! A zone's reports of game code that never returned. See [`gamegrid_contract::runaway`].

use gamegrid_contract::{
    append::Append,
    runaway::{RUNAWAY_TICKS, RunawayReport},
};
use gamegrid_world::{
    journal::{Item, Offer, TickJournal},
    output::OutputKind,
};

use super::epoch;
use crate::{
    error::Result,
    rows::Zone,
    table::Table,
    tx::{Lock, Tx},
};

/// Beyond this a zone's oldest report is dropped, and made again if it is still true.
const MAX_REPORTS: usize = 1_024;

pub(super) fn file(tx: &mut dyn Tx, report: &RunawayReport) -> Result<()> {
    let world = tx.world(Lock::None)?;
    epoch::check(tx, &world)?;
    // Its tick may be one that the store has lost. If the code still runs away, that is reported anew.
    if report.incarnation < world.epoch.number {
        return Ok(());
    }
    let Some(mut zone) = tx.zone(report.zone, Lock::Wait)? else { return Ok(()) };
    let is_void =
        world.update.is_some_and(|it| it.has_rejected(zone.placement.span, report.incarnation));
    if is_void || zone.runaways.contains(report) || has_lapsed(report, &zone) {
        return Ok(());
    }
    if zone.runaways.len() == MAX_REPORTS {
        zone.runaways.remove(0);
    }
    zone.runaways.push(*report);
    tx.put_zone(&zone)
}

/// Sets the reported entities aside in the sealed ticks that could otherwise never be replayed.
/// Call it in the transaction that fences the zone's incarnation, before that is raised.
pub(super) fn amend_journal(tx: &mut dyn Tx, zone: &Zone) -> Result<()> {
    for report in &zone.runaways {
        if (zone.written + 1..=zone.sealed).contains(&report.tick)
            && report.proves_uncommitted(zone.placement.incarnation)
        {
            let place = Table::Journal.at(report.tick, zone.id().0);
            let mut journal: TickJournal = tx.find(place)?.unwrap_or_default();
            let offer = Offer { to: report.entity, item: Item::SetAside(report.cause) };
            if !journal.offers.contains(&offer) {
                journal.offers.push(offer);
                tx.put(place, &journal)?;
            }
        }
    }
    Ok(())
}

/// Drops the reports that an append, which the zone's row has taken in, makes needless.
pub(super) fn expire(zone: &mut Zone, append: &Append) {
    let mut reports = std::mem::take(&mut zone.runaways);
    reports.retain(|report| {
        let mut outputs = append.committed.iter().flat_map(|each| &each.outputs);
        !has_lapsed(report, zone)
            && !outputs.any(|it| {
                it.from == report.entity && matches!(it.kind, OutputKind::SetAside { .. })
            })
    });
    zone.runaways = reports;
}

fn has_lapsed(report: &RunawayReport, zone: &Zone) -> bool {
    zone.written > report.tick + RUNAWAY_TICKS
}

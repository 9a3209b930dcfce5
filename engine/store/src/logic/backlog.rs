//! The publications of released ticks, for a gateway that has missed them.

use gamegrid_contract::{
    append::Committed,
    publication::{Backlog, BacklogRequest, Publication, Published},
};

use super::retained;
use crate::{
    error::Result,
    table::Table,
    tx::{Lock, NO_LIMIT, Tx},
};

const MAX_TICKS: u64 = 32;
/// An answer ends with the tick in which it passes this.
const MAX_BYTES: usize = 1 << 20;

pub(super) fn read(tx: &mut dyn Tx, request: BacklogRequest) -> Result<Backlog> {
    let world = tx.world(Lock::None)?;
    let (released, end) = (world.released, world.released + 1);
    let oldest = end.saturating_sub(request.max_age_ticks).max(world.kept_from);
    let first = request.from.max(oldest).min(end);
    let (mut ticks, mut publications) = (first..end.min(first + MAX_TICKS), Vec::new());
    let records = match ticks.is_empty() {
        true => Vec::new(),
        false => tx.scan(Table::Commits.majors(first..=ticks.end - 1), NO_LIMIT)?,
    };
    let mut bytes = 0;
    for record in records {
        let tick = record.place.major;
        if !ticks.contains(&tick) {
            continue;
        }
        match record.read() {
            Ok(Committed { outputs, .. }) => {
                for publication in Publication::among(tick, &outputs) {
                    bytes += publication.size();
                    publications.push(publication);
                }
            }
            // A damaged tick is left out like a pruned one. The ticks before it are answered first.
            Err(_) if tick == ticks.start => ticks.start += 1,
            Err(_) => ticks.end = tick,
        }
        if bytes > MAX_BYTES {
            ticks.end = ticks.end.min(tick + 1);
        }
    }
    publications.retain(|publication| ticks.contains(&publication.tick));
    let retained = (ticks.start > request.from).then(|| retained::all(tx, &world)).transpose()?;
    Ok(Backlog { published: Published { ticks, publications }, released, retained })
}

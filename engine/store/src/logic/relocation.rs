//! Moves the entities of a stopped world, wherever the store has their positions.

use gamegrid_contract::control::Relocation;
use gamegrid_world::collections::Map;

use super::{checkpoints::Chains, writer::WorldWriter};
use crate::{SetAside, error::Result, rows::CheckpointRow, table::Table};

pub(super) fn relocate(writer: &mut WorldWriter<'_>, relocations: &[Relocation]) -> Result<()> {
    if relocations.is_empty() {
        return Ok(());
    }
    let places: Map<_, _> = relocations.iter().map(|each| (each.id, each.to)).collect();
    // A start reads the checkpoints of all zones, so an entity need not change to another's.
    for record in Chains::read(writer.tx, writer.world.floor, |_| true)?.into_records() {
        let mut checkpoint: CheckpointRow = record.read()?;
        for entity in &mut checkpoint.entities.0 {
            let Some(&to) = places.get(&entity.id) else { continue };
            entity.pos = to;
            entity.keyed.iter_mut().for_each(|keyed| keyed.address = to);
        }
        writer.tx.put(record.place, &checkpoint)?;
    }
    for (id, pos) in &mut writer.world.retried {
        *pos = places.get(id).copied().unwrap_or(*pos);
    }
    writer.tx.each_record(Table::SetAside, |tx, record| {
        // A damaged one has no place to correct.
        let Ok(row) = record.read::<SetAside>() else { return Ok(()) };
        places.get(&row.id).map_or(Ok(()), |&pos| tx.put(record.place, &SetAside { pos, ..row }))
    })?;
    for batch in relocations.chunks(KEYS_PER_READ) {
        writer.load(batch.iter().filter_map(|each| each.key.as_ref()))?;
        for Relocation { key, to, .. } in batch {
            if let Some(key) = key {
                let row = writer.row(key)?;
                (row.pos, row.keyed.address) = (*to, *to);
            }
        }
    }
    Ok(())
}

const KEYS_PER_READ: usize = 256;

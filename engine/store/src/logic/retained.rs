//! The message that each topic retains.

use std::collections::BTreeMap;

use gamegrid_contract::{
    control::Build,
    publication::{MAX_RETAINED_BYTES, Publication},
};
use gamegrid_schema::RetypedTopics;
use gamegrid_world::{Rules, Tick, digest};
use xxhash_rust::xxh3::xxh3_128_with_seed;

use super::writer::WorldWriter;
use crate::{
    error::Result,
    rows::{NEVER, World},
    table::{Record, Table},
    tx::{NO_LIMIT, Tx},
};

/// Keeps the last of each topic and tick among these, which are in their order.
pub(super) fn keep(
    writer: &mut WorldWriter<'_>,
    publications: impl Iterator<Item = Publication>,
) -> Result<()> {
    let all: Vec<_> = publications.collect();
    all.chunk_by(|a, b| a.tick == b.tick).try_for_each(|of_tick| keep_tick(writer, of_tick))
}

fn keep_tick(writer: &mut WorldWriter<'_>, publications: &[Publication]) -> Result<()> {
    let last: BTreeMap<_, _> = publications.iter().map(|it| (it.topic.clone(), it)).collect();
    // Players can choose topics, and must not find two with one place.
    let seed = digest::bytes(&writer.world.secret.bytes);
    let place = |topic: &String| Table::Retained.hashed(xxh3_128_with_seed(topic.as_bytes(), seed));
    let regions: Vec<_> = last.keys().map(|topic| place(topic).region()).collect();
    for ((topic, &new), mut found) in last.iter().zip(writer.tx.scan_each(&regions, 1)?) {
        if let Some(old) = found.pop() {
            remove(writer, new.tick, old)?;
        }
        let bytes = writer.world.retained_bytes + new.size() as u64;
        if new.payload.is_empty() {
            continue;
        } else if bytes > MAX_RETAINED_BYTES as u64 {
            tracing::error!(
                topic,
                "a message was not retained: topics keep {MAX_RETAINED_BYTES} bytes"
            );
            continue;
        }
        writer.world.retained_bytes = bytes;
        writer.insert_at(new.tick, place(topic), new)?;
    }
    Ok(())
}

/// Removes those that clients would misread under `rules`. Call it before the build is replaced.
pub(super) fn drop_retyped(writer: &mut WorldWriter<'_>, rules: &Rules) -> Result<()> {
    let Some(old) = writer.tx.find::<Build>(Table::Build.at(0, 0))? else { return Ok(()) };
    let retyped = RetypedTopics::between(&old.rules.schema, &rules.schema);
    if retyped.is_empty() {
        return Ok(());
    }
    for record in writer.tx.scan(Table::Retained.majors(0..=NEVER), NO_LIMIT)? {
        if record.read::<Publication>().is_ok_and(|kept| retyped.contains(&kept.topic)) {
            remove(writer, writer.world.released + 1, record)?;
        }
    }
    Ok(())
}

/// Deletes a topic's message as a change of `tick`, and frees its bytes.
pub(super) fn remove(writer: &mut WorldWriter<'_>, tick: Tick, record: Record) -> Result<()> {
    let size = record.read::<Publication>()?.size() as u64;
    writer.world.retained_bytes = writer.world.retained_bytes.saturating_sub(size);
    writer.remove_at(tick, record)
}

/// Leaves out a damaged one, which `verify` names, and its topic's next message sets aside.
pub(super) fn all(tx: &mut dyn Tx, world: &World) -> Result<Vec<Publication>> {
    if world.counts.retained == 0 {
        return Ok(Vec::new());
    }
    let records = tx.scan(Table::Retained.majors(0..=NEVER), NO_LIMIT)?;
    Ok(records.iter().flat_map(Record::read).collect())
}

//! Opens and closes instances.
//!
//! Closing has two steps. From the release of the output on, whoever arrives there is marked as
//! evicted. The zone that holds the site then finds the closing in its journal, as it finds arrivals,
//! and so after every arrival that was not marked.

use std::collections::BTreeMap;

use bytes::Bytes;
use gamegrid_contract::{
    control::Placement,
    layout::{MemberId, Span},
};
use gamegrid_world::{
    Sites,
    sites::{INSTANCE_LAYERS, NEW_INSTANCE},
};

use super::writer::WorldWriter;
use crate::{
    error::Result,
    rows::{Geometry, KeyRow, NEVER, World},
    table::Table,
    tx::{NO_LIMIT, Tx},
};

/// Opens the instances of one transaction, each on the node that has the fewest.
#[derive(Default)]
pub(super) struct Opener {
    /// The running zones, and how many instances each has.
    zones: Option<Vec<(Placement, u64)>>,
}

/// How many of the next layers an instance can choose from, by their sites.
const CANDIDATES: u32 = 128;
/// Beyond this many, the even spread of the sites is enough, and instances are not counted.
const MAX_COUNTED: u64 = 1_024;
const KEYS_PER_READ: usize = 256;

impl Opener {
    /// Opens an instance if the row asks for one, and gives the row its site.
    pub fn place(&mut self, tx: &mut dyn Tx, world: &mut World, row: &mut KeyRow) -> Result<()> {
        while world.geometry.has_instances && row.pos.layer == NEW_INSTANCE {
            let layer = self.choose(tx, world)?;
            // After two billion, the numbers come round again.
            if tx.scan(Table::Instances.at(layer.into(), 0).region(), 1)?.is_empty() {
                tx.put(Table::Instances.at(layer.into(), 0), &true)?;
                (row.pos.layer, world.instances.open) = (layer, world.instances.open + 1);
            }
        }
        row.site = world.geometry.site(row.pos);
        Ok(())
    }

    fn choose(&mut self, tx: &mut dyn Tx, world: &mut World) -> Result<u32> {
        let (sites, passed) = (world.geometry.sites(), world.instances.passed);
        let zones = match &mut self.zones {
            Some(zones) => zones,
            none => none.insert(count_by_zone(tx, world)?),
        };
        let mut nodes = BTreeMap::<MemberId, u64>::new();
        zones.iter().for_each(|(zone, count)| *nodes.entry(zone.node).or_default() += count);
        let layer = |skipped: u32| {
            INSTANCE_LAYERS.start + (passed + skipped) % INSTANCE_LAYERS.len() as u32
        };
        let crowding = |skipped: &u32| {
            let (zone, count) = zones[zone_of(zones, sites, layer(*skipped))?];
            Some((nodes[&zone.node], count))
        };
        let skipped = (0..CANDIDATES).min_by_key(crowding).unwrap_or(0);
        if let Some(index) = zone_of(zones, sites, layer(skipped)) {
            zones[index].1 += 1;
        }
        world.instances.passed = layer(skipped + 1) - INSTANCE_LAYERS.start;
        Ok(layer(skipped))
    }
}

pub(super) fn close(writer: &mut WorldWriter<'_>, layer: u32) -> Result<()> {
    let row = Table::Instances.at(layer.into(), 0).region();
    let Some(open) = writer.tx.scan(row, 1)?.pop() else { return Ok(()) };
    writer.world.instances.open = writer.world.instances.open.saturating_sub(1);
    writer.world.instances.closing.push(layer);
    writer.delete(open)
}

/// A zone with an end leaves them to its successors, which may have admitted to later ticks already.
pub(super) fn take_closings(world: &mut World, zone: Span) -> Vec<u32> {
    let sites = world.geometry.sites();
    // Those from before a start without instances are void.
    world.instances.closing.retain(|layer| sites.is_instance(*layer));
    let is_here =
        |layer: &mut u32| zone.until.is_none() && zone.rect.contains(sites.of_instance(*layer));
    world.instances.closing.extract_if(.., is_here).collect()
}

/// Those of the layers that are instances and not open.
pub(super) fn closed_among(
    tx: &mut dyn Tx,
    geometry: Geometry,
    layers: impl Iterator<Item = u32>,
) -> Result<Vec<u32>> {
    let layers: Vec<_> = layers.filter(|layer| geometry.sites().is_instance(*layer)).collect();
    if layers.is_empty() {
        return Ok(layers);
    }
    let regions: Vec<_> =
        layers.iter().map(|&it| Table::Instances.at(it.into(), 0).region()).collect();
    let found = layers.into_iter().zip(tx.scan_each(&regions, 1)?);
    Ok(found.filter(|(_, open)| open.is_empty()).map(|(layer, _)| layer).collect())
}

/// Has the rows written again whose sites are others under new rules.
pub(super) fn move_sites(writer: &mut WorldWriter<'_>) -> Result<()> {
    let mut after = Bytes::new();
    loop {
        let page = writer.tx.keys_after(&after, KEYS_PER_READ)?;
        let Some((last, _)) = page.last() else { return Ok(()) };
        after = last.clone();
        // A damaged row gets its site when it is mended.
        for row in page.into_iter().filter_map(|(_, row)| row.ok()) {
            if row.site != writer.world.geometry.site(row.pos) {
                writer.row(row.key())?;
            }
        }
    }
}

fn count_by_zone(tx: &mut dyn Tx, world: &World) -> Result<Vec<(Placement, u64)>> {
    if world.instances.open > MAX_COUNTED {
        return Ok(Vec::new());
    }
    let running = tx.zones(NEVER - 1)?.into_iter().filter(|zone| zone.decided);
    let mut zones: Vec<_> = running.map(|zone| (zone.placement, 0)).collect();
    for record in tx.scan(Table::Instances.majors(0..=NEVER), NO_LIMIT)? {
        if let Some(index) = zone_of(&zones, world.geometry.sites(), record.place.major as u32) {
            zones[index].1 += 1;
        }
    }
    Ok(zones)
}

fn zone_of(zones: &[(Placement, u64)], sites: Sites, layer: u32) -> Option<usize> {
    let site = sites.of_instance(layer);
    zones.iter().position(|(zone, _)| zone.span.rect.contains(site))
}

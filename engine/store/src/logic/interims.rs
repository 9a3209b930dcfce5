//! [Interim checkpoints](gamegrid_contract::append::Interim), which shorten a restore's replay.
//!
//! Each is a difference from the checkpoint at the floor, and no later one rests on it. So the floor,
//! the kept past and the replay of `verify` know nothing of them, and only the latest need be kept.

use gamegrid_contract::append::Interim;

use crate::rows::{World, Zone};

/// Takes in an append that the zone's row has not had yet.
pub(super) fn note(zone: &mut Zone, interim: &Interim, world: &World) {
    zone.interim_ticks = interim.wanted_ticks;
    zone.interims.extend(interim.checkpoint.as_ref().map(|checkpoint| checkpoint.tick));
    zone.interims.retain(|tick| *tick > world.restore_tick());
}

/// Chooses where restores start, and passes on what the zones want. `zones` are the decided ones
/// that had not ended at the floor.
///
/// A zone that was born since the floor has no interim checkpoint, and one that has ended commits no
/// more. So from a layout change until the next regular checkpoint, no later tick is chosen.
pub(super) fn settle(world: &mut World, zones: &[Zone]) {
    let has_passed = |zone: &Zone, tick| {
        zone.placement.span.born > tick || (zone.interims.contains(&tick) && zone.progress >= tick)
    };
    let oldest = zones.iter().min_by_key(|zone| zone.placement.span.born);
    let candidates = oldest.into_iter().flat_map(|zone| zone.interims.iter().copied());
    let is_whole =
        |&tick: &_| tick <= world.released + 1 && zones.iter().all(|zone| has_passed(zone, tick));
    world.interim = candidates.filter(is_whole).fold(world.interim, Ord::max);
    let running = zones.iter().filter(|zone| zone.placement.span.until.is_none());
    world.interim_ticks = running.filter_map(|zone| zone.interim_ticks).min();
}

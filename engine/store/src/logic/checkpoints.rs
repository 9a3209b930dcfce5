//! Builds the world at a checkpoint from each zone's chain: its last `MAX_CHAIN` checkpoints, or
//! those from its last full one on.

use gamegrid_contract::{append::MAX_CHAIN, layout::Span};
use gamegrid_world::{Tick, collections::Set, entity::Snapshot};

use crate::{
    error::{Error, Result},
    rows::{CheckpointRow, World},
    table::{Place, Record, Table},
    tx::{NO_LIMIT, Tx},
};

/// Read in a transaction and unpacked after it, which takes much longer.
#[derive(Default)]
pub(crate) struct Chains(Vec<Record>);

impl Chains {
    /// The chains of the wanted zones among those that executed the tick before `tick`.
    pub fn read(tx: &mut dyn Tx, tick: Tick, wanted: impl Fn(&Span) -> bool) -> Result<Self> {
        find_places(tx, tick, wanted).and_then(|places| tx.require_each(&places)).map(Self)
    }

    /// The same at the floor, each with its interim checkpoint if restores start at one.
    pub fn for_restore(
        tx: &mut dyn Tx,
        world: &World,
        wanted: impl Fn(&Span) -> bool,
    ) -> Result<Self> {
        let mut places = find_places(tx, world.floor, wanted)?;
        if world.interim > world.floor {
            let last = places.iter().filter(|place| place.major == world.floor);
            let interim = |place: &Place| Table::Interims.at(world.interim, place.minor);
            places.extend(last.map(interim).collect::<Vec<_>>());
            places.sort_by_key(|place| (place.minor, place.major));
        }
        tx.require_each(&places).map(Self)
    }

    /// The oldest checkpoint that the world at `tick` is built from.
    pub fn base(tx: &mut dyn Tx, tick: Tick) -> Result<Tick> {
        Ok(find_places(tx, tick, |_| true)?.iter().map(|place| place.major).min().unwrap_or(tick))
    }

    /// Those that the world at `tick` is built from, by zone and then by tick.
    pub fn places(tx: &mut dyn Tx, tick: Tick) -> Result<Vec<Place>> {
        find_places(tx, tick, |_| true)
    }

    pub fn into_records(self) -> Vec<Record> {
        self.0
    }

    /// An entity that two zones hold is there twice, for `Reference` to refuse.
    pub fn unpack(self) -> Result<Snapshot> {
        let mut world = Snapshot::default();
        for chain in self.0.chunk_by(|a, b| a.place.minor == b.place.minor) {
            // Newest first, so that an entity's first mention is the one that counts.
            let mut mentioned = Set::default();
            for (age, record) in chain.iter().rev().enumerate() {
                let checkpoint: CheckpointRow = record.read()?;
                let entities = checkpoint.entities.0;
                mentioned.reserve(entities.len());
                world.entities.reserve(entities.len());
                world.entities.extend(entities.into_iter().filter(|it| mentioned.insert(it.id)));
                mentioned.extend(checkpoint.removed);
                if age == 0 {
                    world.messages.extend(checkpoint.messages);
                }
            }
        }
        world.entities.sort_unstable_by_key(|entity| entity.id);
        world.messages.sort_by_key(|message| (message.head.from, message.head.n));
        Ok(world)
    }
}

/// By zone, and then by tick.
fn find_places(tx: &mut dyn Tx, tick: Tick, wanted: impl Fn(&Span) -> bool) -> Result<Vec<Place>> {
    if tick == 1 {
        return Ok(Vec::new());
    }
    if tx.last_major(Table::Links, tick)? != Some(tick) {
        return Err(Error::Invalid(format!("there is no checkpoint at tick {tick}")));
    }
    let zones = tx.zones(tick - 1)?;
    let spans = zones.iter().filter(|zone| zone.decided).map(|zone| zone.placement.span);
    let spans = spans.filter(|span| span.executes(tick - 1) && wanted(span));
    let mut unfinished: Vec<u64> = spans.map(|span| span.id.0).collect();

    let (mut places, mut at) = (Vec::new(), tick);
    for length in 1..=MAX_CHAIN {
        let links = tx.scan(Table::Links.majors(at..=at), NO_LIMIT)?;
        for zone in std::mem::take(&mut unfinished) {
            let place = Table::Checkpoints.at(at, zone);
            let link = links.iter().find(|link| link.place.minor == zone);
            if !link.ok_or_else(|| place.missing())?.read::<bool>()? && length < MAX_CHAIN {
                unfinished.push(zone);
            }
            places.push(place);
        }
        let Some(zone) = unfinished.first() else { break };
        let broken = || Error::Damaged(format!("zone {zone} lacks a checkpoint before tick {at}"));
        at = tx.last_major(Table::Links, at - 1)?.ok_or_else(broken)?;
    }
    places.sort_by_key(|place| (place.minor, place.major));
    Ok(places)
}

//! One entity, as any number of zones show it.

use gamegrid_contract::{
    Micros,
    feed::{Move, PlayerState, Shown},
    layout::ZoneId,
};
use gamegrid_world::{EntityId, Pos, Sites, Tick, Visibility, spatial::Transform, view::Items};
use smallvec::SmallVec;

use super::{grid::Place, motion::Motion, parts::Parts, travel::Way, zones::Zones};

#[derive(Debug)]
pub struct Entity {
    pub id: EntityId,
    pub pos: Pos,
    pub motion: Motion,
    /// Of a carrier, a passenger, and one that has turned.
    pub transform: Option<Box<Transform>>,

    pub parts: Parts,
    pub player: Option<PlayerState>,
    /// The zone whose word counts. While there is none, the entity lingers as it was.
    pub owner: Option<ZoneId>,
    pub(super) sightings: SmallVec<[Sighting; 1]>,
    /// How its last owner let go of it.
    pub(super) loss: Option<Loss>,
    /// `None` while clients cannot see it.
    pub(super) place: Option<Place>,
    pub(super) way: Way,
    /// The last round in which it got to its place by other means than walking.
    pub(super) arrived_in: u64,
    /// The zone in whose list of moving entities it is.
    pub(super) moving_in: Option<ZoneId>,
    pub(super) unsettled: bool,
    /// It is listed for a new picture.
    pub(super) has_changed: bool,
}

#[derive(Debug)]
pub struct Sighting {
    pub zone: ZoneId,
    pub pos: Pos,
    pub view: Items,
    pub visibility: Visibility,
    pub transform: Option<Box<Transform>>,
    pub player: Option<PlayerState>,
}

#[derive(Clone, Copy, Debug)]
pub struct Loss {
    pub tick: Tick,
    pub at: Micros,
    pub gone: bool,
}

/// How long an entity that no zone shows stays in view, in case a rollback or a neighbor shows it.
const LINGER_TICKS: u64 = 2;

impl Entity {
    pub(super) fn new(id: EntityId, tick: Tick, pos: Pos) -> Self {
        Self {
            id,
            pos,
            motion: Motion::new(tick, pos),
            transform: None,

            parts: Parts::default(),
            player: None,
            owner: None,
            sightings: SmallVec::new(),
            loss: None,
            place: None,
            way: Way::default(),
            arrived_in: 0,
            moving_in: None,
            unsettled: false,
            has_changed: false,
        }
    }

    /// Reads the fields that a move needs.
    #[inline]
    pub(super) fn touch_course(&self) -> u64 {
        let sighting = self.sightings.first().map_or(0, |sighting| sighting.zone.0);
        let filed = u64::from(self.place.is_some()) + u64::from(self.moving_in == self.owner);
        sighting ^ filed ^ self.motion.touch() ^ self.pos.x as u64
    }

    /// Reads what a change of its view needs.
    #[inline]
    pub(super) fn touch_view(&self) -> usize {
        let items = self.sightings.iter().flat_map(|sighting| sighting.view.encoded());
        items.take(4).map(|item| item.len()).sum::<usize>() + self.parts.touch()
    }

    /// Reads the fields that its player's update needs.
    #[inline]
    pub fn touch(&self) -> u64 {
        let player = self.player.map_or(0, |player| player.input_seq);
        let id = u64::from(self.id.to_bytes()[0]);
        id ^ player ^ self.pos.x as u64 ^ u64::from(self.parts.version)
    }

    pub(super) fn show(
        &mut self,
        zone: ZoneId,
        Shown { pos, view, visibility, transform, player, .. }: Shown,
    ) {
        let known = self.sightings.iter().position(|sighting| sighting.zone == zone);
        let index = known.unwrap_or_else(|| {
            self.sightings.push(Sighting {
                zone,
                pos,
                view: Items::default(),
                visibility,
                transform: None,
                player,
            });
            self.sightings.len() - 1
        });
        let sighting = &mut self.sightings[index];
        (sighting.pos, sighting.visibility, sighting.player) = (pos, visibility, player);
        sighting.transform = transform;
        if let Some(difference) = view {
            sighting.view.apply(&difference);
        }
    }

    /// Moves a zone's sighting, if there is one, and returns its position.
    #[inline]
    pub(super) fn shift(&mut self, zone: ZoneId, Move { dx, dy, .. }: Move) -> Option<Pos> {
        let sighting = self.sightings.iter_mut().find(|sighting| sighting.zone == zone)?;
        sighting.pos = sighting.pos.offset(dx, dy);
        Some(sighting.pos)
    }

    /// Forgets a zone's sighting, and says whether there was one.
    pub(super) fn hide(&mut self, zone: ZoneId, loss: Loss) -> bool {
        let count = self.sightings.len();
        self.sightings.retain(|sighting| sighting.zone != zone);
        if self.owner == Some(zone) {
            (self.owner, self.loss) = (None, Some(loss));
        }
        self.sightings.len() < count
    }

    /// Which sighting to believe, and its zone's tick.
    ///
    /// The owner stays unless another zone is clearly ahead, or else two zones that both show the
    /// entity would take turns as their feeds arrive.
    pub(super) fn choose(&self, zones: &Zones, sites: Sites) -> Option<(usize, Tick)> {
        let lost_at = self.loss.map_or(0, |loss| loss.tick);
        let ranked = self.sightings.iter().enumerate().filter_map(|(index, sighting)| {
            let zone = zones.all.get(&sighting.zone)?;
            let is_owner = self.owner == Some(sighting.zone);
            // A dead zone still shows what has long since left it.
            let stale = !is_owner && zone.tick.saturating_add(LINGER_TICKS) < lost_at;
            let keeps = is_owner
                && zone.span.rect.contains(sites.of(sighting.pos))
                && zone.span.executes(zone.tick.saturating_add(1));
            let rank = (zone.tick.saturating_add(keeps.into()), is_owner);
            (!stale).then_some((rank, index, zone.tick))
        });
        ranked.max().map(|(_, index, tick)| (index, tick))
    }

    /// Whether the zone that should have it has gone on without showing it. A quiet zone has had
    /// its time if the loss is older than `stale`.
    pub(super) fn is_given_up(&self, zones: &Zones, sites: Sites, stale: Micros) -> bool {
        let due = self.loss.map_or(0, |loss| loss.tick.saturating_add(LINGER_TICKS));
        let is_old = self.loss.is_none_or(|loss| loss.at < stale);
        zones.all.values().any(|zone| {
            !zone.ended
                && zone.span.rect.contains(sites.of(self.pos))
                && (zone.tick >= due.max(zone.span.born) || is_old && !zone.is_wanted())
        })
    }
}

//! A login that this gateway holds: where its entity is, and what its client has been told.

use bytes::Bytes;
use gamegrid_contract::Micros;
use gamegrid_proto::client::v1::{self, PauseReason, notice};
use gamegrid_world::{EntityId, Key, Pos, Rules, RulesExt, Tick};

use super::{
    channel::Channel, close::Close, inputs::Inputs, interest::Interest, moves::Departure,
    output::Output,
};
use crate::{
    Settings,
    mirror::{
        Entity, Mirror,
        grid::WatchedCells,
        zones::{Area, Zone},
    },
    sight::{Additions, Changes, Scratch, Sight, Viewpoint},
    topics::{Grantor, Log, Subscriber},
};

#[derive(Debug)]
pub struct Player {
    pub key: Key,
    pub entity: EntityId,
    pub login: u64,
    pub connection: u64,
    pub leaving: Leaving,
    pub inputs: Inputs,
    /// Its client's, to compare with that of the game's next build.
    pub schema: Bytes,
    /// It is listed for the next batch of inputs.
    pub offering: bool,
    /// The slot that its entity had in the mirror, which another may have now.
    pub slot: u32,
    pub last_seen: Option<(Pos, Tick)>,
    /// Set while no zone shows its entity with this login.
    pub lost: Option<Lost>,
    pub cells: WatchedCells,
    pub subscriber: Subscriber,
    pub departure: Departure,
    sight: Sight,
    told: Told,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Leaving {
    No,
    /// The connection broke, and the login stands until then.
    UnlessResumedBy(Micros),
    /// It asked then, and leaves as soon as its inputs are committed and its topics are read.
    Since(Micros),
    /// The store has been asked.
    Asked,
}

#[derive(Clone, Copy, Debug)]
pub struct Lost {
    since: Micros,
    /// When to have every zone look for it, if that is still to come.
    seek_at: Option<Micros>,
    /// When to ask the store whether the login still stands.
    pub check_at: Micros,
}

/// What the client has of the fields that are sent only when they change.
#[derive(Debug, Default)]
struct Told {
    tick: Tick,
    applied: Option<u64>,
    committed: u64,
    layer: u32,
    pause: Option<PauseReason>,
}

/// What the mirror says of a player.
enum Whereabouts<'a> {
    /// In this zone, with its inputs applied through this one.
    Found(&'a Zone, u64),
    Lost,
    /// The login has left.
    Left,
    NewerConnection,
    NewerLogin,
}

const FIRST_CHECK_MICROS: Micros = 1_000_000;
/// So many ticks are enough to find a player where its ticket or the store says that it is.
const EXPECTED_TICKS: u64 = 5;
/// So many missed ticks are a pause if the cause is known.
const PAUSE_TICKS: u64 = 3;
/// So much longer a silence is a pause without one.
const SILENCE_MICROS: Micros = 350_000;

impl Lost {
    fn new(now: Micros) -> Self {
        Self { since: now, seek_at: Some(now), check_at: now + FIRST_CHECK_MICROS }
    }
}

impl Player {
    pub fn new(now: Micros, key: Key, login: u64, connection: u64, resumed: bool) -> Self {
        Self {
            entity: key.id(),
            key,
            login,
            connection,
            leaving: Leaving::No,
            inputs: Inputs::new(resumed),
            schema: Bytes::new(),
            offering: false,
            slot: 0,
            last_seen: None,
            lost: Some(Lost::new(now)),
            cells: WatchedCells::default(),
            subscriber: Subscriber::default(),
            departure: Departure::default(),
            sight: Sight::default(),
            told: Told::default(),
        }
    }

    /// It has moved here, and should be near `pos`.
    pub fn expect_at(&mut self, now: Micros, pos: Pos, mirror: &mut Mirror) {
        mirror.grid.watch(&mut self.cells, pos);
        self.put_off_seeking(now, &mirror.rules);
        (self.departure, self.sight) = (Departure::after_arrival(now), Sight::after_move());
    }

    /// The zones where it is expected get some time to show it, before all are asked.
    pub fn put_off_seeking(&mut self, now: Micros, rules: &Rules) {
        let seek_at = Some(now + EXPECTED_TICKS * rules.tick_micros());
        self.lost = Some(Lost { seek_at, ..Lost::new(now) });
    }

    /// After a move: says whether it can be shown all that its last gateway showed. Its first update
    /// then replaces that view whole.
    pub fn try_to_arrive(&mut self, mirror: &Mirror, log: &Log) -> bool {
        self.sight.is_answered =
            self.last_seen.is_some_and(|(_, tick)| mirror.is_filled(&self.cells, tick));
        self.sight.is_answered && self.subscriber.has_overlap(log)
    }

    pub fn seek_if_due(&mut self, now: Micros, interest: &mut Interest, out: &mut Output) {
        if self.lost.as_mut().and_then(|lost| lost.seek_at.take_if(|at| *at <= now)).is_some() {
            interest.seek(now, self.entity, Some(Area::Anywhere), out);
        }
    }

    /// Reads what its update starts from, to bring that into the cache.
    #[inline]
    pub fn touch(&self, mirror: &Mirror) -> u64 {
        self.sight.touch() ^ mirror.entities.get(self.slot as usize).map_or(0, Entity::touch)
    }

    /// Moves its cells along with its entity. If its zone has a new tick ready, this returns the
    /// last input that the entity has applied. It fails if the entity is another connection's now.
    #[inline]
    pub fn follow(
        &mut self,
        now: Micros,
        mirror: &mut Mirror,
        interest: &mut Interest,
        out: &mut Output,
    ) -> Result<Option<u64>, Close> {
        let (tick, applied) = match self.locate(mirror) {
            Whereabouts::Found(zone, _) if zone.gathering_until.is_some() => return Ok(None),
            Whereabouts::Found(zone, applied) => (zone.tick, applied),
            Whereabouts::NewerLogin => return Err(Close::replaced()),
            Whereabouts::NewerConnection => return Err(Close::taken_over()),
            missing @ (Whereabouts::Lost | Whereabouts::Left) => {
                if self.lost.is_none() && self.leaving != Leaving::Asked {
                    let lost = self.lost.insert(Lost::new(now));
                    if matches!(missing, Whereabouts::Left) {
                        lost.check_at = now;
                    }
                }
                self.seek_if_due(now, interest, out);
                return Ok(None);
            }
        };
        let pos = mirror.entities[self.slot as usize].pos;
        mirror.grid.watch(&mut self.cells, pos);
        self.last_seen = Some((pos, tick));
        if self.lost.take().is_some() {
            interest.seek(now, self.entity, None, out);
        }
        Ok((tick > self.told.tick).then_some(applied))
    }

    /// Returns the update for the tick in which it was last seen. Its entities are left in `scratch`.
    #[inline]
    pub fn update(
        &mut self,
        applied: u64,
        additions: Additions,
        mirror: &Mirror,
        settings: &Settings,
        scratch: &mut Scratch,
    ) -> v1::Update {
        let (pos, tick) = self.last_seen.expect("an update follows a sighting");
        let from = Viewpoint {
            mirror,
            settings,
            own_slot: self.slot,
            centre: pos,
            since: self.sight.round,
            cells: &self.cells,
            topics: self.subscriber.topics(),
            tick,
            additions,
        };
        self.sight.look(from, scratch);
        let (told, committed) = (&self.told, self.inputs.committed);
        let update = v1::Update {
            tick,
            entities: Bytes::new(),
            nudges: Bytes::new(),
            applied: Some(applied).filter(|applied| told.applied != Some(*applied)),
            committed: if committed > told.committed { committed } else { 0 },
            layer: Some(pos.layer).filter(|layer| told.layer != *layer),
            emits: std::mem::take(&mut scratch.emits),
            complete: scratch.complete,
        };
        self.told = Told { tick, applied: Some(applied), committed, layer: pos.layer, pause: None };
        update
    }

    /// Sends the update that [`update`](Self::update) has made.
    #[inline]
    pub fn send(
        &mut self,
        now: Micros,
        channel: &mut Channel,
        update: (&v1::Update, &Changes),
        out: &mut Output,
    ) {
        let extra = channel.send_update(now, update, self.sight.spare_bytes(), out);
        self.sight.charge(extra);
    }

    /// The slots of the entities in its last update, each with its bytes.
    pub fn sizes(&self, changes: &Changes) -> impl Iterator<Item = (u32, f32)> {
        self.sight.sizes(self.slot, changes)
    }

    /// Takes its topics from the view in which it was last seen.
    #[inline]
    pub fn follow_topics(&mut self, mirror: &Mirror, log: &Log) {
        let (_, tick) = self.last_seen.expect("topics follow a sighting");
        self.subscriber.follow(mirror, self.slot, tick, log);
    }

    /// Adds the publications that it is due to the next message, as far as that has room.
    #[inline]
    pub fn read_topics(
        &mut self,
        channel: &mut Channel,
        log: &Log,
        settings: &Settings,
        out: &mut Output,
    ) {
        if let Some(room) = channel.room(settings)
            && let Some(delivery) = self.subscriber.read(log, room, self.grantor(settings))
        {
            channel.deliver(delivery, out);
        }
    }

    /// Whether its part of the world stands still.
    pub fn is_paused(&mut self, now: Micros, mirror: &Mirror, stopped: bool) -> bool {
        let (since, explained) = match self.locate(mirror) {
            Whereabouts::Found(zone, _) => (zone.advanced_at, zone.paused),
            _ => (self.lost.map_or(now, |lost| lost.since), false),
        };
        let patience = if explained || stopped { 0 } else { SILENCE_MICROS };
        now >= since + PAUSE_TICKS * mirror.rules.tick_micros() + patience
    }

    pub fn tell_pause(&mut self, channel: &mut Channel, stopped: bool) {
        let reason = if stopped { PauseReason::Stopped } else { PauseReason::Waiting };
        if self.told.pause.replace(reason) != Some(reason) {
            let pause = v1::Pause { reason: reason.into(), tick: self.told.tick };
            channel.notify(notice::Kind::Pause(pause));
        }
    }

    /// Its next update is as the first of a connection.
    pub fn restart_view(&mut self) {
        self.sight = Sight::default();
        self.told = Told { tick: self.told.tick, ..Told::default() };
    }

    /// Starts a logout, unless one is under way.
    pub fn leave(&mut self, now: Micros) {
        if matches!(self.leaving, Leaving::No | Leaving::UnlessResumedBy(_)) {
            self.leaving = Leaving::Since(now);
        }
    }

    /// It has no connection. Unless it is leaving, its login waits for a resume until `deadline`.
    pub fn detach(&mut self, deadline: Micros) {
        (self.sight, self.departure) = Default::default();
        if self.leaving == Leaving::No {
            self.leaving = Leaving::UnlessResumedBy(deadline);
        }
    }

    #[inline]
    fn grantor<'a>(&self, settings: &'a Settings) -> Grantor<'a> {
        Grantor { settings, entity: self.entity, login: self.login }
    }

    /// Looks for the entity, and leaves `slot` at it if it is found.
    fn locate<'a>(&mut self, mirror: &'a Mirror) -> Whereabouts<'a> {
        if mirror.entities.get(self.slot as usize).is_none_or(|entity| entity.id != self.entity) {
            let Some(slot) = mirror.slot_of(self.entity) else { return Whereabouts::Lost };
            self.slot = slot;
        }
        let entity = &mirror.entities[self.slot as usize];
        let zone = entity.owner.and_then(|zone| mirror.zones.all.get(&zone));
        match (entity.player, zone) {
            (Some(state), _) if state.login > self.login => Whereabouts::NewerLogin,
            (Some(state), _) if state.login < self.login => Whereabouts::Lost,
            // A client that moves is served here until it has changed over.
            (Some(state), _)
                if state.connection > self.connection && !self.departure.is_asked() =>
            {
                Whereabouts::NewerConnection
            }
            (Some(state), _) if !state.joined => Whereabouts::Left,
            (Some(state), Some(zone)) => Whereabouts::Found(zone, state.input_seq),
            _ => Whereabouts::Lost,
        }
    }
}

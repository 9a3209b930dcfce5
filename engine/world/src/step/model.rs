//! A loaded game, and every way into its code but the step.

use std::sync::Arc;

use gamegrid_schema::{InputFilter, Schema};
use serde::Serialize;

use super::motion::Motion;
use crate::{
    Assets, Attachment, EntityId, Error, Game, Input, Key, Pos, Ring, Rules, RulesExt, Secret,
    Stored, Surroundings, View,
    digest::{self, Measure, Unhashable},
    entity::{
        Backlog, Entity, EntityRecord, Keyed, MAX_VALUE_BYTES, Message, MessageHead, MessageRecord,
    },
    guard::guarded,
    journal::{Arrival, Offer},
    output::{Output, OutputKind},
    route::Route,
    secret::{Dice, Salt},
    sites::NEW_INSTANCE,
    spatial::{Spatial, Transform},
};

/// Why [`Model::create`] fails if the game declines a key. Any other reason is a failure.
pub const NO_SUCH_KEY: &str = "the game has no such key";

/// A game with its checked rules. Errors are the reasons to show to an operator.
pub struct Model<G: Game> {
    game: Arc<G>,
    rules: Rules,
    inputs: InputFilter,
    pub(crate) dice: Dice,
    pub(crate) salt: Option<Salt>,
}

impl<G: Game> Model<G> {
    /// It has the [known](Secret::KNOWN) secret, until it is put [`under`](Self::under) a world's.
    pub fn new(game: G, mut rules: Rules) -> Result<Arc<Self>, Error> {
        rules.schema = Schema::trace(G::SCHEMA).map_err(Error::new)?.to_bytes().into();
        rules.check()?;
        rules.screens_logins = super::admission::screens_logins(&game);
        Ok(Self::assemble(Arc::new(game), rules, &Secret::KNOWN))
    }

    /// The same game in the world of `secret`. Whoever steps a stored world needs this.
    pub fn under(&self, secret: &Secret) -> Arc<Self> {
        Self::assemble(self.game.clone(), self.rules.clone(), secret)
    }

    /// The same game, as if it had no `admit`.
    pub fn admitting_all(&self) -> Arc<Self> {
        let rules = Rules { screens_logins: false, ..self.rules.clone() };
        Self::assemble(self.game.clone(), rules, &Secret::KNOWN)
    }

    fn assemble(game: Arc<G>, rules: Rules, secret: &Secret) -> Arc<Self> {
        let inputs = InputFilter::new(G::SCHEMA);
        Arc::new(Self { dice: secret.dice(rules.seed), salt: secret.salt(), game, rules, inputs })
    }

    pub fn load(assets: &Assets) -> Result<Arc<Self>, Error> {
        let (game, rules) = G::load(assets)?;
        Self::new(game, rules)
    }

    #[inline]
    pub fn game(&self) -> &G {
        &self.game
    }

    #[inline]
    pub fn rules(&self) -> &Rules {
        &self.rules
    }

    /// Asks the game for the first state of a key.
    pub fn create(&self, key: &Key) -> Result<(Pos, Stored), String> {
        guarded(|| {
            let (pos, state) = self.game.create(key).ok_or(NO_SUCH_KEY)?;
            measure("state", &state)?;
            Ok((self.entry_point(pos)?, self.store("state", &state)?))
        })
    }

    /// Asks the game where an entity goes that is outside the world.
    pub fn relocate(&self, state: &G::State, pos: Pos) -> Result<Pos, String> {
        let moved = guarded(|| Ok(self.game.relocate(state, pos)))?;
        match moved.ok_or("`Game::relocate` gives it no place")? {
            moved if self.rules.bounds().contains(moved) => Ok(moved),
            Pos { x, y, .. } => Err(format!("`Game::relocate` puts it outside too, at {x}, {y}")),
        }
    }

    /// Makes the entity of an arrival, or sets it aside. `offers` are those of the same journal.
    pub fn admit(&self, arrival: &Arrival, offers: &[Offer]) -> Result<Entity<G>, Box<Output>> {
        let Arrival { id, pos, state, keyed, mail } = arrival.clone();
        let keyed = keyed.map(|keyed| Keyed { address: pos, ..keyed });
        let record = EntityRecord { mail, ..EntityRecord::arriving(id, pos, state, keyed) };
        let runaway = offers.iter().find_map(|it| it.item.runaway().filter(|_| it.to == id));
        let entity =
            runaway.map_or_else(|| self.entity(&record), |cause| Err(cause.reason().into()));
        entity.map_err(|reason| {
            let EntityRecord { keyed, state, .. } = record;
            let kind = OutputKind::SetAside { keyed, pos, state, reason, letter: None };
            Box::new(Output { from: id, n: 0, kind })
        })
    }

    /// Where a passenger from the store must arrive in the tick that `world` is the start of, if its
    /// carrier is there.
    pub fn berth(&self, world: &dyn Surroundings<G>, attachment: Attachment) -> Option<Pos> {
        Motion { rules: &self.rules, world, reader: None }.berth(attachment)
    }

    /// Writes an entity's view over `view`. On an error, that holds all that could be written.
    pub fn view(&self, state: &G::State, view: &mut View) -> Result<(), String> {
        view.rewrite(|view| self.game.view(state, view))
    }

    /// Says why the game must not get `input`.
    #[inline]
    pub(crate) fn check_input(&self, input: &Input) -> Result<(), String> {
        if self.inputs.is_open() {
            return Ok(());
        }
        guarded(|| self.inputs.check(input.bytes()).map_err(|error| error.to_string()))
    }

    /// How near another player must be to notice that `input` was late, if any can.
    pub fn noticed_within(&self, state: &G::State, input: &Input) -> Option<u32> {
        self.check_input(input).ok()?;
        let influence = guarded(|| Ok(self.game.influence(state, input))).ok()?;
        let rings = match &self.rules.perception_rings[..] {
            [] => &[Ring::new(self.rules.reach, 1)],
            rings => rings,
        };
        rings.iter().filter(|ring| ring.min_influence <= influence).map(|ring| ring.within).max()
    }

    pub fn entity(&self, record: &EntityRecord) -> Result<Entity<G>, String> {
        let state = self.read_state(&record.state)?;
        let pos = self.rules.bounds().clamp(record.pos);
        let transform = record.transform.as_deref().copied();
        let mut entity = guarded(|| self.unhashed(record.id, pos, state, (transform, &None)))?;
        (entity.wake, entity.fresh) = (record.wake, record.fresh);
        entity.keyed = record.keyed.clone().map(Arc::new);
        if !record.messages.is_empty() || !record.mail.is_empty() {
            let messages = record.messages.iter().map(|each| self.read_message(each));
            let messages = messages.collect::<Result<_, _>>()?;
            entity.backlog = Some(Box::new(Backlog { messages, mail: record.mail.clone() }));
        }
        Ok(entity.with_hash())
    }

    pub fn entity_record(&self, entity: &Entity<G>) -> EntityRecord {
        let backlog = entity.backlog.as_deref();
        let messages = backlog.iter().flat_map(|backlog| &backlog.messages);
        EntityRecord {
            id: entity.id,
            pos: entity.pos,
            state: self.stored(&entity.state),
            wake: entity.wake,
            fresh: entity.fresh,
            keyed: entity.keyed.as_deref().cloned(),
            messages: messages.map(|message| self.message_record(message)).collect(),
            mail: backlog.map(|backlog| backlog.mail.clone()).unwrap_or_default(),
            transform: entity.transform().boxed(),
        }
    }

    pub fn read_message(&self, record: &MessageRecord) -> Result<Message<G::Msg>, String> {
        self.message(record.head, self.read_msg(&record.msg)?, record.route.as_deref().copied())
    }

    pub fn message_record(&self, message: &Message<G::Msg>) -> MessageRecord {
        MessageRecord {
            head: message.head,
            msg: self.stored(&message.msg),
            route: message.route.clone(),
        }
    }

    /// Encodes a value that the step function has already hashed, which proves it serialisable.
    pub fn stored<T: Serialize>(&self, value: &T) -> Stored {
        Stored::encode(self.rules.version, value).expect("a value that hashes also encodes")
    }

    pub fn read_state(&self, stored: &Stored) -> Result<G::State, String> {
        self.read("state", stored, G::upgrade_state)
    }

    pub fn read_msg(&self, stored: &Stored) -> Result<G::Msg, String> {
        self.read("message", stored, G::upgrade_msg)
    }

    fn read<T: crate::Data>(
        &self,
        what: &str,
        stored: &Stored,
        upgrade: fn(&G, &Stored) -> Result<T, Error>,
    ) -> Result<T, String> {
        let version = stored.version();
        guarded(|| {
            let value = if version == self.rules.version {
                stored.decode()
            } else {
                upgrade(&self.game, stored)
            };
            value.map_err(|error| {
                format!("the {what} of game version {version} does not decode: {error}")
            })
        })
    }

    pub(crate) fn store<T: Serialize>(&self, what: &str, value: &T) -> Result<Stored, String> {
        Stored::encode(self.rules.version, value)
            .map_err(|error| format!("the {what} cannot be stored: {error}"))
    }

    /// Where an entity is put that is created at `pos` or teleports there.
    pub(crate) fn entry_point(&self, pos: Pos) -> Result<Pos, String> {
        if pos.layer == NEW_INSTANCE && !self.rules.instances {
            return Err("the world has no instances to open: set `Rules::instances`".into());
        }
        Ok(self.rules.bounds().clamp(pos))
    }

    pub(crate) fn newborn(
        &self,
        id: EntityId,
        pos: Pos,
        state: G::State,
    ) -> Result<Entity<G>, String> {
        self.unhashed(id, pos, state, (None, &None)).map(Entity::with_hash)
    }

    /// A fresh entity without a key, which the caller completes and then hashes. It shares
    /// `before` if that has not changed.
    #[inline(always)]
    pub(crate) fn unhashed(
        &self,
        id: EntityId,
        pos: Pos,
        state: G::State,
        (transform, before): (Option<Transform>, &Option<Arc<Spatial>>),
    ) -> Result<Entity<G>, String> {
        let spatial = match (self.game.collider(&state), self.game.carries(&state), transform) {
            (None, None, None) => None,
            (collider, radius, transform) => {
                let transform = transform.unwrap_or_default();
                self.share(Spatial { collider, radius, transform }, before)?
            }
        };
        let (public, visibility) = (self.game.public(&state), self.game.visibility(&state));
        let (state_hash, public_hash) =
            (measure("state", &state)?, measure("public part", &public)?);
        let (keyed, backlog) = (None, None);
        Ok(Entity {
            id,
            pos,
            state,
            public,
            wake: 0,
            fresh: true,
            sight_range: visibility.range,
            priority: visibility.priority,
            keyed,
            backlog,
            spatial,
            state_hash,
            public_hash,
            hash: 0,
        })
    }

    pub(crate) fn message(
        &self,
        head: MessageHead,
        msg: G::Msg,
        route: Option<Route>,
    ) -> Result<Message<G::Msg>, String> {
        let address = route.map_or_else(|| digest::of(&head), |route| digest::of(&(head, route)));
        let hash = digest::words(&[address, measure("message", &msg)?]);
        Ok(Message { head, msg, route: route.map(Box::new), hash })
    }

    fn share(
        &self,
        spatial: Spatial,
        before: &Option<Arc<Spatial>>,
    ) -> Result<Option<Arc<Spatial>>, String> {
        let range = self.rules.range();
        if let Some(radius) = spatial.radius.filter(|radius| *radius > range) {
            return Err(format!(
                "it carries within {radius}, and the limit is {range}: raise `Rules::long_range`"
            ));
        }
        Ok(if before.as_deref() == Some(&spatial) { before.clone() } else { spatial.shared() })
    }
}

/// The hash of a game's value, if it is within the size limit.
#[inline(always)]
pub(crate) fn measure<T: Serialize>(what: &str, value: &T) -> Result<u64, String> {
    match digest::measure(value) {
        Ok(measure) if measure.size_bytes <= MAX_VALUE_BYTES => Ok(measure.hash),
        refused => Err(why_refused(what, refused)),
    }
}

#[cold]
fn why_refused(what: &str, measure: Result<Measure, Unhashable>) -> String {
    match measure {
        Ok(Measure { size_bytes, .. }) => {
            format!("the {what} has {size_bytes} bytes, and the limit is {MAX_VALUE_BYTES}")
        }
        Err(error) => format!("the {what} cannot be stored: {error}"),
    }
}

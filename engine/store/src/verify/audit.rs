//! Checks what entered the world against what had left it.
//!
//! A replay takes the journal on trust, so it cannot see a letter or an entity that the store made
//! up or handed out twice. What left before the first replayed tick is unknown, and is let pass.
//! The audit holds a few words for each key that it meets, and for each letter until it is read.

mod operators;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use gamegrid_world::{
    CallId, EntityId, Game, Key, Pos, Reference, RulesExt, Stored, Tick, digest,
    entity::Keyed,
    journal::{Arrival, Item, Letter, Mail},
    output::{Output, OutputKind},
    sites::INSTANCE_LAYERS,
    step::Model,
};

use super::{
    Mismatch,
    counters::Counters,
    difference::first_unequal,
    stock::{Excused, Post, Stock},
};
use crate::{Delivery, Origin, Replayable, TickRecord, rows::NEVER};

pub(super) struct Audit<G: Game> {
    model: Arc<Model<G>>,
    first_tick: Tick,
    whereabouts: BTreeMap<EntityId, Whereabouts>,
    mailboxes: BTreeMap<EntityId, Mailbox>,
    /// The posts that have not entered a mailbox.
    posts: BTreeMap<Origin, Post>,
    /// The timed posts from before the first tick that have.
    earlier_posts: BTreeSet<Origin>,
    /// Every timed post, delivered or not, with the hash that it has without its sender.
    timed: BTreeMap<Origin, u64>,
    erased: BTreeSet<EntityId>,
    /// Letters that were replaced in their mailbox. A zone may still have offered the old ones.
    rewritten: BTreeSet<(EntityId, u64)>,
    /// The hash of every call.
    calls: BTreeMap<CallId, u64>,
    excused: Excused,
    pub arrivals: u64,
    pub letters: u64,
}

impl<G: Game> Audit<G> {
    pub fn new(model: Arc<Model<G>>, first_tick: Tick, excused: Excused) -> Self {
        let (whereabouts, mailboxes, posts, earlier_posts, timed, calls) = Default::default();
        Self {
            model,
            first_tick,
            whereabouts,
            mailboxes,
            posts,
            earlier_posts,
            timed,
            calls,
            erased: BTreeSet::new(),
            rewritten: BTreeSet::new(),
            excused,
            arrivals: 0,
            letters: 0,
        }
    }

    /// `outputs` are those of the replay.
    pub fn check(&mut self, record: &TickRecord, outputs: &[Output]) -> Result<(), Mismatch> {
        let tick = record.tick;
        for journal in record.zones.iter().map(|zone| &zone.journal) {
            for offer in &journal.offers {
                if let Item::Mail(mail) = &offer.item
                    && !self.rewritten.contains(&(offer.to, mail.seq))
                {
                    self.check_letter(tick, offer.to, mail)?;
                }
            }
            for arrival in &journal.arrivals {
                self.check_arrival(tick, arrival)?;
                arrival
                    .mail
                    .iter()
                    .try_for_each(|mail| self.check_letter(tick, arrival.id, mail))?;
            }
        }
        outputs.iter().for_each(|output| self.note(tick, output));
        for delivery in &record.deliveries {
            match *delivery {
                Delivery::Post { to, seq, letter_hash, origin } => {
                    self.check_post(tick, (to, seq), letter_hash, origin)?
                }
                Delivery::Cleared { to, through } => self.note_cleared(to, through),
                Delivery::Put { ref keyed, old_hash, new_hash, pos, is_moved, is_set_aside } => {
                    let put =
                        operators::Put { keyed, old_hash, new_hash, pos, is_moved, is_set_aside };
                    self.check_put(tick, &put)?;
                }
                Delivery::Rewritten { to, seq, letter_hash } => {
                    self.check_rewritten(tick, (to, seq), letter_hash)?;
                }
                Delivery::Erased { ref key } => self.check_erasure(tick, key)?,
                Delivery::Dropped { origin } => self.check_dropped(tick, origin)?,
                Delivery::Anonymized { origin } => self.check_anonymized(tick, origin)?,
            }
        }
        let of_tick = Origin { tick, from: EntityId::from_bytes([0; 16]), n: 0 }..;
        match self.posts.range(of_tick).find(|(_, post)| post.at_unix_ms.is_none()) {
            Some((origin, _)) => Err(Mismatch::new(tick, "its post never entered a mailbox")
                .of(origin.from)
                .at(format!("outputs[{}]", origin.n))),
            None => Ok(()),
        }
    }

    /// After the last tick: what left the world and has not come back is what the store holds.
    /// Returns how many of its items were compared.
    pub fn check_stock(&self, stock: &Stock, span: &Replayable) -> Result<u64, Mismatch> {
        let wrong =
            |id, field: &str, what| Err(Mismatch::new(span.released, what).of(id).at(field));
        let (mut compared, arriving) = (0, BTreeSet::from_iter(&span.arriving));
        for (&id, whereabouts) in &self.whereabouts {
            if let &Whereabouts::Erased { created } = whereabouts
                && stock.states.get(&id).is_some_and(|held| Some(held.hash) != created)
            {
                return wrong(id, "state", "it was erased, and the store has a state of it");
            }
            let &Whereabouts::Stored { counters, pos, state_hash, .. } = whereabouts else {
                continue;
            };
            if arriving.contains(&id) || self.excused.entities.contains(&id) {
                continue;
            }
            let field = match stock.states.get(&id) {
                // An operator may have retried or discarded one without a key.
                None if counters == Counters::of(None) => continue,
                None => return wrong(id, "state", "it left the world, and the store has no state"),
                Some(held) if held.hash != state_hash => "state",
                Some(held) if held.counters.is_some_and(|held| held != counters) => "keyed",
                Some(held) if !is_place(pos, held.pos) => "pos",
                Some(_) => {
                    compared += 1;
                    continue;
                }
            };
            return wrong(id, field, "what the store holds of it is not what it left with");
        }
        for (&(to, seq), held) in &stock.letters {
            let mailbox = self.mailboxes.get(&to).filter(|each| seq > each.checked_after);
            let Some(posted) = mailbox.map(|each| each.unread.get(&seq).copied()) else { continue };
            if posted != *held && !self.excused.letters.contains(&(to, seq)) {
                let what = "its mailbox holds a letter that is not the one that was posted";
                return wrong(to, &format!("mail[{seq}]"), what);
            }
            compared += u64::from(posted.is_some());
        }
        for (origin, post) in &self.posts {
            let due = post.at_unix_ms.map(|at| at.min(NEVER));
            match stock.timed.get(origin) {
                Some(held) if held == post => compared += 1,
                None if due.is_some_and(|due| self.excused.timed.contains(&due)) => {}
                _ => {
                    let what = "the store does not hold the timed post that it made";
                    return wrong(origin.from, &format!("outputs[{}]", origin.n), what);
                }
            }
        }
        let is_made_up = |it: &&Origin| it.tick >= self.first_tick && !self.timed.contains_key(it);
        if let Some(origin) = stock.timed.keys().find(is_made_up) {
            let what = "the store holds a timed post that it never made";
            return wrong(origin.from, &format!("outputs[{}]", origin.n), what);
        }
        for (call, held) in &stock.calls {
            match self.calls.get(call) {
                Some(made) if made != held => {
                    let what = format!("the store's call {call} is not the one that was made");
                    return Err(Mismatch::new(span.released, what));
                }
                made => compared += u64::from(made.is_some()),
            }
        }
        Ok(compared)
    }

    fn check_arrival(&mut self, tick: Tick, arrival: &Arrival) -> Result<(), Mismatch> {
        self.arrivals += 1;
        let Arrival { id, pos, state, keyed, .. } = arrival;
        let wrong = |what: &str| Mismatch::new(tick, what).of(*id);
        if keyed.as_ref().is_some_and(|keyed| keyed.key.id() != *id) {
            return Err(wrong("it arrived under the key of another entity").at("keyed.key"));
        }
        let as_created = |counters| {
            let created = keyed.as_ref().and_then(|keyed| self.model.create(&keyed.key).ok());
            let (pos, state) =
                created.ok_or_else(|| wrong("it arrived, and the game does not create it"))?;
            Ok((counters, pos, digest::of(&state), "a new entity of its key has"))
        };
        let (counters, place, state_hash, source) =
            match self.whereabouts.insert(*id, Whereabouts::Arrived) {
                None => return Ok(()),
                Some(Whereabouts::Arrived) => {
                    return Err(wrong("it arrived twice, and did not leave in between"));
                }
                Some(_) if self.excused.entities.contains(id) => return Ok(()),
                Some(Whereabouts::Stored { counters, pos, state_hash, .. }) => {
                    (counters, pos, state_hash, "it left with")
                }
                Some(Whereabouts::Despawned { counters }) => as_created(counters)?,
                Some(Whereabouts::Erased { .. }) => {
                    let new =
                        |it: &Keyed| Keyed { mail_seq: it.mail_seq, ..Keyed::new(it.key.clone()) };
                    as_created(Counters::of(keyed.as_ref().map(new).as_ref()))?
                }
            };
        let field = if digest::of(state) != state_hash {
            "state"
        } else if Counters::of(keyed.as_ref()) != counters {
            "keyed"
        } else if keyed.as_ref().and_then(Keyed::boards).is_none()
            && !is_place(self.model.rules().bounds().clamp(place), *pos)
        {
            "pos"
        } else {
            return Ok(());
        };
        Err(wrong(&format!("what it arrived with is not what {source}")).at(field))
    }

    fn check_letter(&mut self, tick: Tick, to: EntityId, mail: &Mail) -> Result<(), Mismatch> {
        let Some(mailbox) = self.mailboxes.get(&to).filter(|each| mail.seq > each.checked_after)
        else {
            return Ok(());
        };
        let is_post = matches!(mail.letter, Letter::Post { .. });
        if mailbox.unread.get(&mail.seq).copied() == is_post.then(|| digest::of(&mail.letter))
            || self.excused.letters.contains(&(to, mail.seq))
        {
            return Ok(());
        }
        let what = "the journal has a letter for it that is not the one in its mailbox";
        Err(Mismatch::new(tick, what).of(to).at(format!("mail[{}]", mail.seq)))
    }

    fn check_post(
        &mut self,
        tick: Tick,
        (to, seq): (EntityId, u64),
        letter_hash: u64,
        origin: Option<Origin>,
    ) -> Result<(), Mismatch> {
        self.letters += 1;
        let wrong = |what| Err(Mismatch::new(tick, what).of(to).at(format!("mail[{seq}]")));
        let mailbox = self.mailboxes.entry(to).or_insert_with(|| Mailbox::before(seq));
        if seq <= mailbox.last_seq {
            return wrong("two letters have one place in its mailbox");
        }
        mailbox.last_seq = seq;
        mailbox.unread.insert(seq, letter_hash);
        let Some(origin) = origin else { return Ok(()) };
        match self.posts.remove(&origin) {
            None if origin.tick < self.first_tick && self.earlier_posts.insert(origin) => Ok(()),
            None => wrong("it got a letter twice, or one that nobody posted"),
            Some(post) if (post.to, post.letter_hash) != (to, letter_hash) => {
                wrong("it got a letter that is not the one that was posted")
            }
            Some(post)
                if post.at_unix_ms.is_none()
                    && mailbox.last_post.replace(origin) > Some(origin) =>
            {
                wrong("it got its letters out of order")
            }
            Some(_) => Ok(()),
        }
    }

    fn note(&mut self, tick: Tick, &Output { from, n, ref kind }: &Output) {
        match kind {
            OutputKind::Post { to, from: sender, msg, at_unix_ms } => {
                let letter_hash =
                    digest::of(&Letter::Post { from: sender.clone(), msg: msg.clone() });
                let post = Post { to: to.id(), letter_hash, at_unix_ms: *at_unix_ms };
                let anonymous = || digest::of(&Letter::Post { from: None, msg: msg.clone() });
                self.timed.extend(at_unix_ms.map(|_| (Origin { tick, from, n }, anonymous())));
                self.posts.insert(Origin { tick, from, n }, post);
            }
            OutputKind::Call { key, call, service, payload } => {
                self.calls.insert(*call, digest::of(&(key, service, payload)));
            }
            OutputKind::Read { through, .. } => self.note_read(from, *through),
            OutputKind::Parked { keyed, pos, state, .. } => {
                self.store(from, Some(keyed), *pos, state, false)
            }
            OutputKind::SetAside { keyed, pos, state, .. } => {
                self.store(from, keyed.as_ref(), *pos, state, true);
            }
            OutputKind::Despawned { keyed } => {
                let counters = Counters::of(Some(keyed));
                self.whereabouts.insert(from, Whereabouts::Despawned { counters });
            }
            _ => {}
        }
    }

    fn note_read(&mut self, id: EntityId, through: u64) {
        if let Some(mailbox) = self.mailboxes.get_mut(&id).filter(|it| it.checked_after < through) {
            mailbox.unread = mailbox.unread.split_off(&(through + 1));
            mailbox.checked_after = through;
        }
    }

    /// The key could not be created, or an operator discarded its entity. That explains nothing
    /// of one that is parked or in the world.
    fn note_cleared(&mut self, id: EntityId, through: u64) {
        let Some(whereabouts) = self.whereabouts.get_mut(&id) else { return };
        if let Whereabouts::Despawned { counters }
        | Whereabouts::Stored { counters, is_set_aside: true, .. } = *whereabouts
        {
            *whereabouts = Whereabouts::Despawned { counters: counters.cleared(through) };
            self.note_read(id, through);
        }
    }

    fn store(
        &mut self,
        id: EntityId,
        keyed: Option<&Keyed>,
        pos: Pos,
        state: &Stored,
        is_set_aside: bool,
    ) {
        let (counters, state_hash) = (Counters::of(keyed), digest::of(state));
        self.whereabouts
            .insert(id, Whereabouts::Stored { counters, pos, state_hash, is_set_aside });
    }
}

/// A key is live from the append that takes it until its departure is released.
pub(super) fn check_live_keys<G: Game>(
    reference: &Reference<G>,
    replayable: &Replayable,
) -> Result<(), Mismatch> {
    let mut stored: Vec<_> = replayable.live.iter().map(Key::id).collect();
    let keyed = reference.entities().filter(|entity| entity.keyed.is_some());
    let mut replayed: Vec<_> = keyed.map(|entity| entity.id).collect();
    replayed.extend(&replayable.arriving);
    stored.sort_unstable();
    replayed.sort_unstable();
    let Some(id) = first_unequal(&stored, &replayed, |id| *id) else { return Ok(()) };
    let what = match replayed.iter().filter(|each| **each == id).count() {
        0 => "the store calls its key live, and it is not in the world",
        1 => "it is in the world, and the store does not call its key live",
        _ => "it is in the world, and is journaled to arrive again",
    };
    Err(Mismatch::new(replayable.released, what).of(id))
}

enum Whereabouts {
    Arrived,
    Stored {
        counters: Counters,
        pos: Pos,
        state_hash: u64,
        is_set_aside: bool,
    },
    Despawned {
        counters: Counters,
    },
    /// With the hash of the state that a new entity of its key gets.
    Erased {
        created: Option<u64>,
    },
}

struct Mailbox {
    /// Letters up to here have been read, or were delivered before the first tick.
    checked_after: u64,
    last_seq: u64,
    last_post: Option<Origin>,
    /// The hash of each post, by its place.
    unread: BTreeMap<u64, u64>,
}

impl Mailbox {
    fn before(seq: u64) -> Self {
        let last_seq = seq.saturating_sub(1);
        Self { checked_after: last_seq, last_seq, last_post: None, unread: BTreeMap::new() }
    }
}

/// Whether an entity that left for `wanted` can be at `found`.
fn is_place(wanted: Pos, found: Pos) -> bool {
    found == wanted || INSTANCE_LAYERS.contains(&found.layer) && found.in_new_instance() == wanted
}

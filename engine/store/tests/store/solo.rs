//! An honest world: `Reference`, acting as its one zone.

use gamegrid_contract::{
    append::{Answer, Birth, Checkpoint, Committed},
    control::Order,
    layout::{MemberId, Vote},
    login::{LoginAnswer, LoginRequest},
};
use gamegrid_store::{
    Store,
    verify::{Verdict, verify},
};
use gamegrid_world::{
    Reference, Tick,
    entity::Snapshot,
    journal::{Item, Offer, TickJournal},
};

use crate::{
    game::{Errands, State, key, model},
    puppet::{NOW, Puppet, WHOLE, order, proposal, start},
};

pub const CHECKPOINT_TICKS: u64 = 5;

pub struct Solo<'a> {
    pub zone: Puppet<'a>,
    pub reference: Reference<Errands>,
    pub unix_ms: u64,
    /// Changes the next answer that has an arrival, as a faulty store would.
    pub fault: Option<fn(&mut Answer)>,
    /// Why `create` fails, while it does.
    pub birth_failure: Option<&'static str>,
    /// What `create` gives in place of the game's state, as a faulty store would.
    pub birth_state: Option<gamegrid_world::Stored>,
    answer: Answer,
    /// The tick that was computed last, until it is appended.
    committed: Option<Committed>,
    checkpointed: Option<Snapshot>,
}

impl<'a> Solo<'a> {
    pub fn start(store: &'a dyn Store) -> Self {
        let [zone] = start(store, [WHOLE]);
        let restore = store.restore(zone.last.zone, 1).unwrap();
        let reference = Reference::new(model(), restore.floor, &restore.snapshot).unwrap();
        let (answer, committed, checkpointed, fault, birth_failure) = Default::default();
        Self {
            zone,
            reference,
            unix_ms: NOW,
            fault,
            birth_failure,
            birth_state: None,
            answer,
            committed,
            checkpointed,
        }
    }

    pub fn run(&mut self, ticks: u64) {
        for _ in 0..ticks {
            let tick = self.reference.tick();
            let mail = self.answer.mail.iter().flat_map(|(to, mail)| {
                mail.iter().map(|mail| Offer { to: *to, item: Item::Mail(mail.clone()) })
            });
            let mut journal = TickJournal { offers: mail.collect(), ..TickJournal::default() };
            self.append(tick, &journal, tick.is_multiple_of(CHECKPOINT_TICKS));
            if let Some(fault) = self.fault.take_if(|_| !self.answer.arrivals.is_empty()) {
                fault(&mut self.answer);
            }
            journal.arrivals = self.answer.arrivals.clone();
            let result = self.reference.step(&[(WHOLE, &journal)]).unwrap();
            self.committed = Some(Committed { tick, hash: result.hash, outputs: result.outputs });
        }
    }

    /// Mails an errand, and runs until it and all that follows from it are done.
    pub fn tell(&mut self, name: &str, errand: &str) {
        self.zone.store.send(&key(name), errand, self.unix_ms).unwrap();
        self.run(8);
    }

    pub fn state(&self, name: &str) -> Option<&State> {
        self.reference.entity(key(name).id()).map(|entity| &entity.state)
    }

    pub fn stop(mut self) -> Tick {
        let (store, tick) = (self.zone.store, self.reference.tick());
        let stop = proposal(store, tick, &[self.zone.last.zone.0], &[]);
        let change = stop.change.id;
        order(store, Order::Propose(stop));
        self.zone.vote(Vote::Promise { change });
        self.append(tick - 1, &TickJournal::default(), true);
        tick
    }

    fn append(&mut self, sealed: Tick, journal: &TickJournal, checkpoint: bool) {
        let tick = self.reference.tick();
        let mut append = self.zone.draft(sealed, tick - 1);
        append.committed = self.committed.take().into_iter().collect();
        append.journal.extend((!journal.is_empty()).then(|| (sealed, journal.clone())));
        let birth = |unborn: gamegrid_contract::append::Unborn| Birth {
            result: self
                .birth_failure
                .map_or_else(|| model().create(&unborn.key), |it| Err(it.into()))
                .map(|(pos, state)| (pos, self.birth_state.clone().unwrap_or(state))),
            unborn,
        };
        append.births = self.answer.unborn.drain(..).map(birth).collect();
        if checkpoint && !append.committed.is_empty() {
            append.checkpoints.push(self.checkpoint(tick));
        }
        append.known_change =
            self.answer.changes.last().map_or(append.known_change, |each| each.id);
        self.answer = self.zone.send(append, self.unix_ms);
    }

    /// Every third is full.
    fn checkpoint(&mut self, tick: Tick) -> Checkpoint {
        let mut now = self.reference.snapshot();
        let before = self.checkpointed.replace(now.clone());
        let before = before.filter(|_| !tick.is_multiple_of(3 * CHECKPOINT_TICKS));
        let (full, before) = (before.is_none(), before.unwrap_or_default().entities);
        let ids = before.iter().map(|entity| entity.id);
        let removed = ids.filter(|id| self.reference.entity(*id).is_none()).collect();
        now.entities.retain(|entity| !before.contains(entity));
        let entities = now.entities.into_iter().collect();
        Checkpoint { tick, full, entities, removed, messages: now.messages }
    }
}

pub fn verdict(store: &dyn Store) -> Verdict {
    verify(store, model(), &mut |_, _| {}).unwrap()
}

pub fn assert_honest(store: &dyn Store) -> Verdict {
    let verdict = verdict(store);
    assert!(verdict.ok && verdict.ticks > 0, "{verdict:?}");
    verdict
}

pub fn ask(store: &dyn Store, gateway: u64, request: LoginRequest) -> LoginAnswer {
    store.logins(MemberId(gateway), &[request], NOW).unwrap().remove(0)
}

pub fn login(name: &str, secret: u8) -> LoginRequest {
    LoginRequest::Login { key: key(name), claims: "{}".into(), secret: [secret; 16], attempt: None }
}

pub fn check(store: &dyn Store, name: &str, connection: u64) -> LoginAnswer {
    ask(store, 1, LoginRequest::Check { key: key(name), connection })
}

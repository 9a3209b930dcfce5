//! The one zone of a test world: `Reference` computes its ticks, and each commits at once.

use std::{collections::VecDeque, mem, sync::Arc};

use gamegrid_contract::{
    append::{Answer, Append, Birth, Committed, Passenger, Unborn},
    control::{Build, Order},
    layout::{Change, MemberId, Proposal, Span, ZoneGeometry, ZoneId},
    login::{LoginPolicy, Screening, Subject, Verdict},
    publication::Publication,
};
use gamegrid_store::{CoordinatorStore, MemoryStore, ReadStore, ZoneStore};
use gamegrid_world::{
    EntityId, Game, Pos, Reference, RulesExt, Tick,
    entity::Snapshot,
    globals::{Clock, Revision},
    journal::{Item, Offer, TickJournal},
    output::{Output, OutputKind},
    step::Model,
};

use super::stored;

pub(super) struct Zone<G: Game> {
    pub model: Arc<Model<G>>,
    pub world: Reference<G>,
    pub store: MemoryStore,
    id: ZoneId,
    appends: u64,
    /// Those whose tick is still to come.
    revisions: VecDeque<(Tick, Revision)>,
    known_globals: Tick,
    verdicts: Vec<Verdict>,
    /// From the store's last answer.
    passengers: Vec<Passenger>,
}

pub(super) struct Stepped {
    pub published: Vec<Publication>,
    /// Unless this is set, the tick has added no failure to the store.
    pub may_have_failed: bool,
}

/// The node and the gateway.
pub(super) const MEMBER: MemberId = MemberId(1);

impl<G: Game> Zone<G> {
    pub fn start(model: Arc<Model<G>>, unix_ms: u64) -> Self {
        let (store, rules) = (MemoryStore::new(), model.rules().clone());
        let id = stored(store.overview()).next_zone;
        let change = Change {
            id: 1,
            tick: 1,
            retired: Vec::new(),
            created: vec![Span { id, rect: rules.extent(), born: 1, until: None }],
            participants: Vec::new(),
            decision: None,
        };
        let proposal =
            Proposal { change, nodes: vec![MEMBER], tree: Vec::new().into(), splits: 0, merges: 0 };
        let start = Order::Start {
            proposal,
            build: Build { binary: 0, assets: 0, rules },
            relocations: Vec::new(),
        };
        stored(store.order(stored(store.lead()), &start, unix_ms));
        let world = Reference::new(model.clone(), 1, &Snapshot::default());
        let world = world.expect("an empty world is readable");
        let (appends, revisions, known_globals, verdicts, passengers) = Default::default();
        let zone = Self {
            world,
            model,
            store,
            id,
            appends,
            revisions,
            known_globals,
            verdicts,
            passengers,
        };
        zone.set_login_policy(None);
        zone
    }

    pub fn set_login_policy(&self, max_players: Option<u32>) {
        let (rules, term) = (self.model.rules(), stored(self.store.overview()).term);
        let policy = LoginPolicy {
            max_players,
            screens: rules.screens_logins,
            connection_events: rules.connection_events,
            silent_gateways: Vec::new(),
        };
        stored(self.store.order(term, &Order::SetLoginPolicy(policy), 0));
    }

    pub fn step(&mut self, offers: Vec<Offer>, deliver: bool, unix_ms: u64) -> Stepped {
        let tick = self.world.tick();
        let mut journal = TickJournal { offers, ..TickJournal::default() };
        let mut births = Vec::new();
        // The store admits arrivals only to a tick that is sealed before it is committed.
        if deliver {
            let answer = self.append(tick, None, Vec::new(), unix_ms);
            for (to, mail) in answer.mail {
                let offer = |mail| Offer { to, item: Item::Mail(mail) };
                journal.offers.extend(mail.into_iter().map(offer));
            }
            (journal.arrivals, journal.closings) = (answer.arrivals, answer.closings);
            let birth = |unborn: Unborn| Birth { result: self.model.create(&unborn.key), unborn };
            births.extend(answer.unborn.into_iter().map(birth));
            self.verdicts = answer.screenings.iter().filter_map(|it| self.screen(it)).collect();
        }

        // The test's own clock is exact, and follows `advance_clock` at once.
        let clock = Clock { tick, unix_ms, ..Clock::default() };
        self.world.revise(&Revision { clock, ..Revision::default() });
        let result = self.world.step(&[(self.model.rules().bounds(), &journal)]);
        let result = result.expect("the store makes a key live at most once");
        let outputs = result.outputs;
        let published = Publication::among(tick, &outputs).collect();
        let failed = |output: &Output| {
            matches!(output.kind, OutputKind::SetAside { .. } | OutputKind::Undeliverable { .. })
        };
        let may_have_failed =
            outputs.iter().any(failed) || births.iter().any(|birth| birth.result.is_err());
        self.append(tick, Some(Committed { tick, hash: result.hash, outputs }), births, unix_ms);
        while let Some((_, revision)) = self.revisions.pop_front_if(|(from, _)| *from <= tick + 1) {
            self.world.revise(&revision);
        }
        Stepped { published, may_have_failed }
    }

    /// Returns whether the entity is live.
    pub fn edit(&mut self, id: EntityId, change: impl FnOnce(&mut Pos, &mut G::State)) -> bool {
        let Some(mut state) = self.world.entity(id).map(|entity| entity.state.clone()) else {
            return false;
        };
        let mut snapshot = self.world.snapshot();
        if let Some(record) = snapshot.entities.iter_mut().find(|record| record.id == id) {
            let before = record.pos;
            change(&mut record.pos, &mut state);
            if let Some(transform) = record.transform.as_mut().filter(|_| record.pos != before) {
                (transform.attachment, transform.plan) = (None, None);
            }
            (record.state, record.wake) = (self.model.stored(&state), 0);
        }
        self.world = Reference::new(self.model.clone(), self.world.tick(), &snapshot)
            .unwrap_or_else(|error| panic!("the edited world does not load: {error}"));
        true
    }

    fn screen(&self, screening: &Screening) -> Option<Verdict> {
        let live = match screening.subject {
            Subject::Live => Some(&self.world.entity(screening.applicant.key.id())?.state),
            Subject::None | Subject::Parked(_) => None,
        };
        Some(screening.judge(&self.model, live, self.world.globals()))
    }

    /// Nothing replays a test world, so neither its journal nor checkpoints are written.
    fn append(
        &mut self,
        sealed: Tick,
        committed: Option<Committed>,
        births: Vec<Birth>,
        unix_ms: u64,
    ) -> Answer {
        self.appends += 1;
        let berth = |it: &Passenger| Some((it.clone(), self.world.berth(it.attachment)?));
        let berths =
            self.passengers.iter().filter(|_| committed.is_none()).filter_map(berth).collect();
        let append = Append {
            zone: self.id,
            incarnation: 1,
            seq: self.appends,
            sealed,
            journal: Vec::new(),
            progress: if committed.is_some() { sealed } else { sealed - 1 },
            committed: committed.into_iter().collect(),
            checkpoints: Vec::new(),
            births,
            berths,
            vote: None,
            known_change: 1,
            verdicts: mem::take(&mut self.verdicts),
            known_globals: self.known_globals,
            due: None,
            cursors: Default::default(),
            mail_read: Vec::new(),
            interim: Default::default(),
        };
        let mut answer = stored(self.store.append(&append, unix_ms));
        self.known_globals = answer.revisions.through;
        self.revisions.extend(answer.revisions.list.drain(..));
        self.passengers = mem::take(&mut answer.passengers);
        answer
    }
}

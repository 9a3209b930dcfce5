//! A real node under a scripted coordinator.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use gamegrid_contract::{
    control::{Anchor, Build, Directive, Holdup, Order, RoleReport, ZoneReport},
    layout::{Change, MemberId, Proposal, Span, ZoneGeometry, ZoneId},
};
use gamegrid_link::{Hub, HubEvent, Leadership, Registry, Security, now};
use gamegrid_store::{CoordinatorStore, MemoryStore, ReadStore};
use gamegrid_world::{Assets, Ctx, Error, Event, Game, Key, Pos, Rules, View, step::Model};
use gamegrid_zone_node::Config;
use tokio::{net::TcpListener, sync::mpsc, task::JoinHandle, time::timeout};
use tokio_util::sync::CancellationToken;

const ZONE: ZoneId = ZoneId(1);
const PATIENCE: Duration = Duration::from_secs(60);

/// Its one entity passes through the gate in each step.
struct Gated(Arc<Mutex<()>>);

impl Game for Gated {
    type State = ();
    type Public = ();
    type Msg = ();

    fn load(_: &Assets) -> Result<(Self, Rules), Error> {
        let mut rules = Rules::new("gated", 1_024, 1_024);
        rules.boot_keys = vec![Key::new("walker").unwrap()];
        Ok((Self(Arc::default()), rules))
    }

    fn create(&self, _: &Key) -> Option<(Pos, ())> {
        Some((Pos::new(1, 1), ()))
    }

    fn step(&self, (): &mut (), _: &[Event<()>], _: &mut Ctx<'_, Self>) {
        drop(self.0.lock());
    }

    fn public(&self, (): &()) {}

    fn view(&self, (): &(), _: &mut View) {}
}

struct Rig {
    gate: Arc<Mutex<()>>,
    store: Arc<MemoryStore>,
    term: u64,
    events: mpsc::Receiver<HubEvent>,
    stop: CancellationToken,
    node: JoinHandle<Result<(), gamegrid_zone_node::Error>>,
    _leadership: Leadership,
}

impl Rig {
    /// Returns once the entity is in the world.
    async fn start() -> Self {
        let listen = async || {
            let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
            (listener.local_addr().unwrap().to_string(), listener)
        };
        let model = Model::<Gated>::load(&Assets::new()).unwrap();
        let (gate, rules) = (model.game().0.clone(), model.rules().clone());
        let build = Build { binary: 0, assets: 0, rules: rules.clone() };
        let (registry, security) = (Registry::memory(), Security::random());
        let (store, stop) = (Arc::new(MemoryStore::new()), CancellationToken::new());
        let (address, listener) = listen().await;
        let (hub, mut events) = Hub::serve(listener, security.clone(), build.clone(), stop.clone());
        let _leadership = registry.campaign(&address).await;
        let (advertise, listener) = listen().await;
        let node = tokio::spawn(gamegrid_zone_node::run(Config {
            step_limit: PATIENCE,
            on_nondeterminism: None,
            name: "node".into(),
            slots: 1,
            model,
            build: build.clone(),
            handover: false,
            settings: Default::default(),
            services: Vec::new(),
            store: store.clone(),
            registry,
            security,
            listener,
            advertise,
            ready: Arc::default(),
            drain: CancellationToken::new(),
            drain_timeout: Duration::ZERO,
            stop: stop.clone(),
        }));

        let Some(HubEvent::Report(report, _)) = events.recv().await else {
            panic!("no report came")
        };
        let created = vec![Span { id: ZONE, rect: rules.extent(), born: 1, until: None }];
        let (retired, participants) = (Vec::new(), vec![ZONE]);
        let change = Change { id: 1, tick: 1, retired, created, participants, decision: None };
        let (nodes, tree) = (vec![report.member], Default::default());
        let proposal = Proposal { change, nodes, tree, splits: 0, merges: 0 };
        let term = store.lead().unwrap();
        store.order(term, &Order::Start { proposal, build, relocations: Vec::new() }, 0).unwrap();
        hub.direct(Some(Directive {
            serial: (term, 1),
            sent: now(),
            anchor: Anchor { tick: 1, at: now() },
            rules,
            zones: vec![store.overview().unwrap().zones[0].placement],
            members: Vec::new(),
            gateways: Vec::new(),
            homes: Vec::new(),
            drain: Vec::new(),
            refuse_logins: None,
            stopped: false,
            want_dots: false,
            lookups: Vec::new(),
            epoch: Default::default(),
            store_answers: true,
            build: Default::default(),
            next_rules: None,
            announcements: Vec::new(),
        }));
        let mut rig = Self { gate, store, term, events, stop, node, _leadership };
        rig.report_when(|zones| zones.iter().any(|zone| zone.entities == 1)).await;
        rig
    }

    async fn report_when(&mut self, wanted: impl Fn(&[ZoneReport]) -> bool) -> Vec<ZoneReport> {
        let wait = async {
            loop {
                if let HubEvent::Report(report, _) = self.events.recv().await.unwrap()
                    && let RoleReport::Node { zones, .. } = report.role
                    && wanted(&zones)
                {
                    return zones;
                }
            }
        };
        timeout(PATIENCE, wait).await.expect("the report comes")
    }
}

#[tokio::test]
#[expect(clippy::await_holding_lock, reason = "holding the gate is what hangs the step")]
async fn a_hung_step_is_named_and_does_not_keep_the_node_from_ending() {
    let mut rig = Rig::start().await;
    let gate = rig.gate.clone();
    let _shut = gate.lock().unwrap();
    let zones = rig.report_when(|zones| matches!(zones[0].holdup, Some(Holdup::Step { .. }))).await;
    let walker = Key::new("walker").unwrap().id().to_string();
    assert!(matches!(&zones[0].holdup, Some(Holdup::Step { entity, .. }) if *entity == walker));
    rig.stop.cancel();
    timeout(PATIENCE, rig.node).await.unwrap().unwrap().unwrap();
}

#[tokio::test]
async fn a_fenced_zone_is_dropped_and_the_node_goes_on() {
    let mut rig = Rig::start().await;
    let assign = Order::Assign { zone: ZONE, incarnation: 1, node: MemberId(7) };
    rig.store.order(rig.term, &assign, 0).unwrap();
    rig.report_when(<[_]>::is_empty).await;
    rig.report_when(<[_]>::is_empty).await;
    assert!(!rig.node.is_finished());
}

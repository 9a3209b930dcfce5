//! Coordinators, and a node whose zones are empty and keep time.

use std::{collections::BTreeMap, net::SocketAddr, sync::Arc, time::Duration};

use gamegrid_contract::{
    append::{Append, Checkpoint, Committed},
    control::{Build, Directive, Placement, Report, RoleReport, ZoneReport},
    layout::{Vote, ZoneId},
};
use gamegrid_coordinator::{AdminClient, Config, Handle, NodeNotice, Settings};
use gamegrid_link::{Member, MemberConfig, Refusal, Registry, Security};
use gamegrid_store::{MemoryStore, Store};
use gamegrid_world::{Rules, RulesExt};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
};
use tokio_util::sync::CancellationToken;

#[derive(Clone)]
pub struct Rig {
    pub store: Arc<dyn Store>,
    pub build: Build,
    pub registry: Registry,
    pub security: Security,
    pub handover: bool,
}

pub struct Running {
    pub handle: Handle,
    pub admin: SocketAddr,
    pub stop: CancellationToken,
}

impl Rig {
    pub fn new() -> Self {
        Self {
            store: Arc::new(MemoryStore::new()),
            build: Build { binary: 1, assets: 1, rules: Rules::new("test", 8_000, 8_000) },
            registry: Registry::memory(),
            security: Security::random(),
            handover: false,
        }
    }

    pub async fn coordinator(&self, adjust: impl FnOnce(&mut Config)) -> Running {
        let (listener, stop) = (listen().await, CancellationToken::new());
        let admin_listener = listen().await;
        let admin = admin_listener.local_addr().unwrap();
        let mut config = Config {
            // The node below cannot restore a zone, so it must never be thought dead.
            settings: Settings {
                silence_micros: 600_000_000,
                roll_call_micros: 600_000_000,
                ..Settings::default()
            },
            build: self.build.clone(),
            store: self.store.clone(),
            registry: self.registry.clone(),
            security: self.security.clone(),
            advertise: listener.local_addr().unwrap().to_string(),
            listener,
            admin_advertise: Some(admin.to_string()),
            admin_token: None,
            game_url: None,
            editor: None,
            check_upgrade: None,
            check_value: None,
            past: None,
            stop: stop.clone(),
        };
        adjust(&mut config);
        let handle = gamegrid_coordinator::start(config);
        tokio::spawn(axum::serve(admin_listener, handle.router()).into_future());
        Running { handle, admin, stop }
    }

    pub async fn node(&self, name: &'static str) {
        tokio::spawn(self.clone().run_node(name));
    }

    /// A node of any build, which waits for its turn.
    pub fn patient_node(&self, name: &'static str, build: Build) {
        NodeNotice::new(&build, 1).post(&self.registry, &CancellationToken::new());
        tokio::spawn(Self { build, handover: true, ..self.clone() }.run_node(name));
    }

    /// Runs until it is refused.
    pub async fn run_node(self, name: &'static str) -> Refusal {
        let (listener, build) = (listen().await, self.build.id());
        let config = MemberConfig {
            id: gamegrid_link::random_member(),
            registry: self.registry,
            security: self.security,
            advertise: listener.local_addr().unwrap().to_string(),
            listener,
            build: Some(self.build).filter(|_| !self.handover),
        };
        let (store, reader, stop) = (self.store.clone(), self.store, CancellationToken::new());
        let _leave = stop.clone().drop_guard();
        let member =
            Member::join(config, Arc::new(move || reader.reading().ok()), Arc::new(drop), stop);
        let work = async {
            let mut appends = BTreeMap::new();
            loop {
                let directive = member.directives().borrow().clone();
                let zones = directive.iter().flat_map(|directive| {
                    directive.zones.iter().map(move |placement| (directive, placement))
                });
                let zones = zones.filter(|(_, placement)| placement.node == member.id());
                let zones = zones.filter_map(|(directive, placement)| {
                    run_zone(&*store, directive, placement, &mut appends)
                });
                member.report(Report {
                    member: member.id(),
                    name: name.into(),
                    address: member.address().into(),
                    draining: false,
                    role: RoleReport::Node { build, slots: 1, zones: zones.collect() },
                });
                tokio::time::sleep(PAUSE).await;
            }
        };
        tokio::select! {
            refusal = member.refused() => refusal,
            never = work => never,
        }
    }
}

impl Running {
    pub fn client(&self, token: Option<&str>) -> AdminClient {
        AdminClient::new(&format!("http://{}", self.admin), token).unwrap()
    }

    /// The whole HTTP response. Each of `headers` ends in CRLF.
    pub async fn http(&self, method_and_path: &str, headers: &str) -> String {
        let mut stream = TcpStream::connect(self.admin).await.unwrap();
        let request = format!("{method_and_path} HTTP/1.1\r\nconnection: close\r\n{headers}\r\n");
        stream.write_all(request.as_bytes()).await.unwrap();
        let mut response = String::new();
        stream.read_to_string(&mut response).await.unwrap();
        response
    }
}

pub async fn soon<T>(future: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(60), future).await.expect("it took over a minute")
}

pub async fn until(holds: impl AsyncFn() -> bool) {
    soon(async {
        while !holds().await {
            tokio::time::sleep(PAUSE).await;
        }
    })
    .await;
}

const PAUSE: Duration = Duration::from_millis(20);

pub async fn listen() -> TcpListener {
    TcpListener::bind("127.0.0.1:0").await.unwrap()
}

/// Commits a zone's next tick if it is due, promises any open change, and accepts any update.
fn run_zone(
    store: &dyn Store,
    directive: &Directive,
    placement: &Placement,
    appends: &mut BTreeMap<ZoneId, u64>,
) -> Option<ZoneReport> {
    let overview = store.overview().unwrap();
    let row = overview.zones.iter().find(|row| row.placement.span.id == placement.span.id)?;
    let Placement { span, incarnation, .. } = row.placement;
    let open = overview.latest_change.as_ref().filter(|change| change.decision.is_none());
    let due = directive.anchor.tick_at(gamegrid_link::now(), directive.rules.tick_micros());
    let trial = overview.update.filter(|update| update.is_on_trial(span));
    let promise = open.map(|change| Vote::Promise { change: change.id });
    let vote = promise.or(trial.map(|update| Vote::Accept { change: update.change }));
    let steps = vote.is_none() && row.written < due && span.executes(row.written + 1);
    let tick = row.written + u64::from(steps);
    let last = Checkpoint {
        tick: tick + 1,
        full: true,
        entities: Default::default(),
        removed: Vec::new(),
        messages: Vec::new(),
    };
    let append = Append {
        zone: span.id,
        incarnation,
        seq: *appends.entry(span.id).and_modify(|seq| *seq += 1).or_insert(1),
        sealed: tick,
        journal: Vec::new(),
        progress: tick,
        committed: Vec::from_iter(steps.then_some(Committed {
            tick,
            hash: 0,
            outputs: Vec::new(),
        })),
        checkpoints: Vec::from_iter((steps && span.until == Some(tick + 1)).then_some(last)),
        births: Vec::new(),
        berths: Vec::new(),
        vote,
        known_change: 0,
        verdicts: Vec::new(),
        known_globals: 0,
        due: None,
        cursors: Default::default(),
        mail_read: Vec::new(),
        interim: Default::default(),
    };
    store.append(&append, 0).unwrap();
    Some(ZoneReport {
        zone: span.id,
        incarnation,
        executed: tick,
        committed: tick,
        holdup: None,
        players: 0,
        entities: 0,
        load: 0.0,
        cells: None,
        recent: Vec::new(),
        dots: Vec::new(),
        found: Vec::new(),
        kinds: Vec::new(),
        counters: Default::default(),
    })
}

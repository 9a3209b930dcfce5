//! Times the appends of an idle zone beside 20,000 resting keys.

use std::time::Instant;

use gamegrid_contract::{
    append::{Append, Committed},
    control::{Build, Order},
    layout::{Change, MemberId, Proposal, Span, ZoneGeometry, ZoneId},
};
use gamegrid_servers::Postgres;
use gamegrid_store::{Error, MemoryStore, Mode, Store, open};
use gamegrid_world::{
    Key, Pos, Rules, Stored,
    entity::Keyed,
    output::{Output, OutputKind},
};

const APPENDS: u64 = 2_000;
const KEYS: u32 = 20_000;

pub fn run() -> Result<(), Box<dyn std::error::Error>> {
    measure("memory", &MemoryStore::new())?;
    let folder = tempfile::tempdir()?;
    measure("SQLite", &*open(&folder.path().to_string_lossy(), Mode::Exclusive)?)?;
    let server = Postgres::start();
    Ok(measure("PostgreSQL", &*open(&server.url(), Mode::Shared)?)?)
}

fn measure(name: &str, store: &dyn Store) -> Result<(), Error> {
    store.order(store.lead()?, &start(), 0)?;
    let mut times = Vec::new();
    for tick in 1..=APPENDS {
        let outputs = if tick == 1 { (0..KEYS).map(park).collect() } else { Vec::new() };
        let append = Append {
            zone: ZoneId(1),
            incarnation: 1,
            seq: tick,
            sealed: tick + 1,
            journal: Vec::new(),
            progress: tick,
            committed: vec![Committed { tick, hash: tick, outputs }],
            checkpoints: Vec::new(),
            births: Vec::new(),
            berths: Vec::new(),
            vote: None,
            known_change: 1,
            verdicts: Vec::new(),
            known_globals: 0,
            due: None,
            cursors: Default::default(),
            mail_read: Vec::new(),
            interim: Default::default(),
        };
        let began = Instant::now();
        store.append(&append, 0)?;
        times.push(began.elapsed());
    }
    let parking = times[0];
    times.sort_unstable();
    let [median, tail] = [50, 99].map(|percent| times[times.len() * percent / 100]);
    println!("{name}: median {median:.1?}, p99 {tail:.1?}; parking {KEYS} keys took {parking:.1?}");
    Ok(())
}

fn start() -> Order {
    let rules = Rules::new("idle", 1_024, 1_024);
    let created = vec![Span { id: ZoneId(1), rect: rules.extent(), born: 1, until: None }];
    let (retired, participants, tree) = Default::default();
    let change = Change { id: 1, tick: 1, retired, created, participants, decision: None };
    let proposal = Proposal { change, nodes: vec![MemberId(1)], tree, splits: 0, merges: 0 };
    Order::Start { proposal, build: Build { binary: 0, assets: 0, rules }, relocations: Vec::new() }
}

fn park(number: u32) -> Output {
    let keyed = Keyed::new(Key::new(number.to_string()).expect("a number is a key"));
    let (from, state) = (keyed.key.id(), Stored::encode(1, &number).expect("a number encodes"));
    let kind = OutputKind::Parked { keyed, pos: Pos::default(), state, teleport: false };
    Output { from, n: 0, kind }
}

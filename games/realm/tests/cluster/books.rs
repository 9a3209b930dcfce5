//! Realm's books, on a real cluster whose nodes and gateways are killed, or which is updated.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpListener,
    thread,
    time::Duration,
};

use gamegrid_cluster::{
    Program, Signal, alone,
    faults::{
        Stage,
        scenarios::{self, Setup},
    },
    number, wait_for,
};
use gamegrid_realm::{Audit, Deed, audit};
use gamegrid_store::{Holding, Mode, Store};
use gamegrid_world::journal::Letter;

const BOTS: u64 = 300;
const DEEDS: [Deed; 6] = [
    Deed::Traded,
    Deed::Looted,
    Deed::PortalTaken,
    Deed::DungeonEntered,
    Deed::Logout,
    Deed::Bought,
];

#[test]
fn gold_and_items_add_up_after_nodes_and_gateways_are_killed() {
    let _alone = alone();
    let program = Program::new(env!("CARGO_BIN_EXE_realm"));
    let mut stage =
        Stage::empty(&program.with("GAMEGRID_SERVICE", &format!("shop={}", open_shop())));
    stage.add_gateway();
    stage.add_gateway();
    stage.fill("--split-at 80", 3);
    let store = gamegrid_store::open(&stage.cluster.postgres.url(), Mode::ReadOnly).unwrap();

    let urls = stage.door().urls.join(",");
    let mut bots = stage.cluster.program.start(&format!("bots --json --count {BOTS} --url {urls}"));
    bots.wait_for("all were in", |it| {
        it.log().contains(&format!(" {BOTS} bots are in")).then_some(())
    });
    stage.wait_until_spread();

    // Each round of kills falls among trades, and is followed by more.
    let mut trades = 0;
    let mut wait_for_trades = || {
        trades = wait_for("more trades", || {
            Some(books(&*store).count(Deed::Traded)).filter(|&now| now > trades)
        });
    };
    for _ in 0..2 {
        wait_for_trades();
        let failovers = number(&stage.status(), "/totals/failovers");
        stage.take_node(&stage.busiest_node()).process.end_with(Signal::KILL);
        stage.gateways.remove(0).process.end_with(Signal::KILL);
        stage.add_nodes(1);
        stage.status_when("a failover", |status| number(status, "/totals/failovers") > failovers);
    }
    wait_for_trades();
    wait_for("every deed", || {
        Some(books(&*store)).filter(|sum| DEEDS.iter().all(|&deed| sum.count(deed) > 0))
    });

    // A stop in the middle of play leaves goods in escrows and in the mail.
    stage.admin("stop");
    let sum = books(&*store);
    assert!(sum.is_balanced() && sum.held != Default::default(), "{sum:?}");
    stage.verify();

    stage.admin("start");
    let report = bots.end_with(Signal::TERM).json();
    assert_eq!((number(&report, "/connected"), number(&report, "/dropped")), (BOTS, 0), "{report}");
    stage.admin("stop");
    let sum = books(&*store);
    assert!(sum.is_balanced() && sum.count(Deed::Login) > BOTS, "{sum:?}");
    stage.verify();
}

#[test]
fn a_new_season_converts_every_player_once_drops_nobody_and_balances_the_books() {
    let _alone = alone();
    let game = Program::new(env!("CARGO_BIN_EXE_realm"));
    let setup = Setup { game, bots: 500, calm: Duration::ZERO, fault: Duration::ZERO };
    let (stage, _) = scenarios::update(&setup, scenarios::next_season);

    stage.admin("stop");
    let store = gamegrid_store::open(&stage.cluster.postgres.url(), Mode::ReadOnly).unwrap();
    let sum = books(&*store);
    assert!(sum.is_balanced() && sum.count(Deed::Gifted) == 500, "{sum:?}");
}

/// Exact for a stopped world. For a running one, only the counts of deeds mean anything.
fn books(store: &dyn Store) -> Audit {
    let world = store.world_at(store.overview().unwrap().floor).unwrap();
    let mut states: Vec<_> = world.entities.into_iter().map(|entity| entity.state).collect();
    let mut mail = Vec::new();
    let visited = store.holdings(&mut |holding| match holding {
        Holding::Parked { state, .. } => states.push(state),
        Holding::Timed { msg, .. } => mail.push(msg),
        Holding::Mail { mail: unread, .. } => {
            if let Letter::Post { msg, .. } = unread.letter {
                mail.push(msg);
            }
        }
        failed => panic!("realm failed: {failed:?}"),
    });
    visited.unwrap();
    audit(
        states.iter().map(|state| state.decode().unwrap()),
        mail.iter().map(|msg| msg.decode().unwrap()),
    )
}

/// The URL of a service that approves every purchase.
fn open_shop() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/", listener.local_addr().unwrap());
    thread::spawn(move || {
        for mut socket in listener.incoming().flatten() {
            let mut request = BufReader::new(&socket);
            let head =
                request.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
            let lengths = head.filter_map(|line| {
                line.to_lowercase().strip_prefix("content-length: ")?.parse().ok()
            });
            let mut body = vec![0; lengths.last().unwrap_or(0)];
            // A node can be killed in the middle of its call.
            let _ = request.read_exact(&mut body);
            let _ = socket
                .write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 0\r\nconnection: close\r\n\r\n");
        }
    });
    url
}

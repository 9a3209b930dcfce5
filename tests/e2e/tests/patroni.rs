//! Failovers of PostgreSQL under Patroni, behind HAProxy. They take minutes, so only
//! `cargo test -p gamegrid-e2e --test patroni` runs them.

use gamegrid_cluster::{Program, alone, faults::Stage, number};
use gamegrid_servers::{Patroni, Replication};

const BOTS: u32 = 12;

fn stage_on(patroni: &Patroni) -> Stage {
    let mut stage = Stage::empty(&Program::new(env!("CARGO_BIN_EXE_e2e-trial")));
    stage.cluster.postgres.stop();
    stage.cluster.program = stage.cluster.program.clone().with("GAMEGRID_STORE", &patroni.url());
    stage.fill("--split-at 4", 3);
    stage
}

#[test]
fn with_a_synchronous_replica_killing_the_primary_loses_no_commit() {
    let _alone = alone();
    let mut patroni = Patroni::start(Replication::Synchronous);
    let stage = stage_on(&patroni);
    let audience = stage.admit(BOTS);
    let before = stage.wait_until_spread();
    patroni.kill_primary();

    // Each witness checks that the world has applied every input of its login, once and in order.
    let played = stage.finish(audience);
    assert!(played.witnesses.iter().all(|seen| seen.stats.resumes == 0), "{:?}", played.witnesses);
    let after = stage.status();
    assert_ne!(after["store_id"], before["store_id"]);
    assert!(after["rewind"].is_null(), "{after}");
    assert!(number(&after, "/resumed_from") >= number(&before, "/gvt"), "{after}");
}

#[test]
fn with_an_asynchronous_replica_that_lags_the_world_goes_on_by_itself() {
    let _alone = alone();
    let patroni = std::cell::RefCell::new(Patroni::start(Replication::Asynchronous));
    let mut stage = stage_on(&patroni.borrow());
    let _bots = stage.start_bots(BOTS);
    stage.wait_until_spread();
    stage
        .go_back(|_| patroni.borrow().stall_replication(), |_| patroni.borrow_mut().kill_primary());
}

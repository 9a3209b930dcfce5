use gamegrid_cluster::{Cluster, Program, Signal, alone, faults::list, number};
use serde_json::Value;

const BOTS: u64 = 30;

#[test]
fn players_spread_over_a_new_gateway_and_leave_one_that_stops_with_no_break() {
    let _alone = alone();
    let mut cluster = Cluster::start(&Program::new(env!("CARGO_BIN_EXE_e2e-arena")));
    let _others = ["coordinator", "zone-node"].map(|line| cluster.role(line));
    let mut first = cluster.role("gateway --name first --public-url ws://LISTEN");
    first.wait_until_ready();
    let mut bots =
        cluster.program.start(&format!("bots --json --count {BOTS} --url ws://{}", first.listen));
    let clients = |status: &Value| -> Vec<u64> {
        list(status, "gateways").iter().map(|gateway| number(gateway, "/clients")).collect()
    };
    cluster.status_when("all bots to be in", |status| number(status, "/players") == BOTS);

    let _second = cluster.role("gateway --name second --public-url ws://LISTEN/second");
    cluster.status_when(
        "both gateways to hold a share",
        |status| matches!(clients(status)[..], [first, second] if first.min(second) >= BOTS / 5),
    );
    first.process.end_with(Signal::TERM).success();
    cluster.status_when("the second to hold all", |status| clients(status) == [BOTS]);

    let report = bots.end_with(Signal::INT).json();
    let [connected, dropped, moves, resumes, sent, committed] =
        ["/connected", "/dropped", "/moves", "/resumes", "/inputs_sent", "/inputs_committed"]
            .map(|path| number(&report, path));
    assert!((connected, dropped, resumes) == (BOTS, 0, 0) && moves >= BOTS, "{report}");
    assert!(sent > 0 && sent == committed, "{report}");
    cluster.program.verify(&cluster.postgres.url());
}

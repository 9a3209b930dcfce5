use gamegrid_sim::{Options, Tamper, play, run, run_tampered, tally::Tally};
use gamegrid_store::ReadStore;
use gamegrid_timewarp::Fault;
use gamegrid_world::journal::Item;

const CALM: Options = Options { faults: false, planted: None };
const STORMY: Options = Options { faults: true, planted: None };

fn hold(seeds: std::ops::Range<u64>, options: Options) {
    let mut tally = Tally::default();
    for seed in seeds {
        tally.merge(
            &run(seed, options).unwrap_or_else(|failure| panic!("seed {seed} failed: {failure}")),
        );
    }
    assert_eq!(tally.missing(options.faults), [""; 0], "{tally}");
}

#[test]
fn seeds_hold_through_delay_jitter_and_spikes() {
    hold(0..20, CALM);
}

#[test]
fn seeds_hold_through_every_fault() {
    hold(0..60, STORMY);
}

#[test]
fn a_seed_always_runs_the_same_way() {
    assert_eq!(run(7, STORMY).unwrap(), run(7, STORMY).unwrap());
}

fn is_caught(fault: Fault) {
    let failure =
        (0..20).find_map(|seed| run(seed, Options { planted: Some(fault), ..CALM }).err());
    let failure = failure.expect("every seed passed");
    assert!(failure.contains("differs from Reference"), "{failure}");
}

#[test]
fn a_band_that_is_one_unit_short_is_caught() {
    is_caught(Fault::ShortBand);
}

#[test]
fn a_skipped_rollback_is_caught() {
    is_caught(Fault::SkippedRollback);
}

#[test]
fn each_check_of_the_clients_and_the_far_path_can_fail() {
    for (tamper, complaint) in [
        (Tamper::LostLeave, "is not the world"),
        (Tamper::StaleView, "other parts"),
        (Tamper::LostPublication, "missed a publication"),
        (Tamper::DoubledPublication, "twice"),
        (Tamper::EmptyReply, "were minted"),
        (Tamper::IdleOperator, "set-aside keys to return"),
    ] {
        let mut failures = (0..20).filter_map(|seed| run_tampered(seed, tamper).err());
        assert!(
            failures.any(|it| it.contains(complaint)),
            "no seed with {tamper:?} says {complaint:?}"
        );
    }
}

#[test]
fn a_changed_journal_record_fails_verify() {
    let mut cluster = play(1, CALM).unwrap();
    cluster.finish(|_| {}).unwrap();

    let history = cluster.store.history(1..=cluster.overview().released).unwrap();
    let mut zones =
        history.iter().flat_map(|record| record.zones.iter().map(|zone| (record.tick, zone)));
    let has_input = |item: &Item| matches!(item, Item::Input { .. });
    let (tick, zone) = zones
        .find(|(_, zone)| zone.journal.offers.iter().any(|offer| has_input(&offer.item)))
        .unwrap();
    cluster.store.rewrite_journal(zone.span.id, tick, |journal| journal.offers.clear()).unwrap();

    let failure = cluster.verify().unwrap_err();
    assert!(
        failure.contains("verify failed") && failure.contains(&format!("tick: {tick}")),
        "{failure}"
    );
}

//! `verify` passes an honest world, and finds each planted fault.

use gamegrid_contract::{append::Answer, layout::ZoneId};
use gamegrid_store::{
    CoordinatorStore, Error, MemoryStore, ReadStore, Store,
    verify::{Mismatch, verify},
};
use gamegrid_world::{
    Stored, Tick,
    journal::{Item, Letter, Mail, Offer, TickJournal},
    step::Model,
};

use crate::{
    game::{Errands, State, key, model, rules},
    puppet::{NOW, WEST, start, stored},
    solo::{Solo, ask, assert_honest, login, verdict},
};

contract!(
    an_honest_world_passes_at_every_tick_and_across_a_stop,
    pruning_keeps_the_last_ticks_replayable,
    other_rules_are_refused_by_name,
    a_key_begins_anew_after_a_failed_birth_or_a_discard,
);

const ZONE: ZoneId = ZoneId(1);

fn busy(store: &dyn Store) -> Solo<'_> {
    let mut world = Solo::start(store);
    ask(store, 1, login("ann", 1));
    for errand in ["earn", "post bob 1", "teleport 900", "post bad 2", "publish", "post bob 3"] {
        world.tell("ann", errand);
    }
    world.tell("bob", "park");
    world.tell("ann", "post bob 4");
    world
}

fn an_honest_world_passes_at_every_tick_and_across_a_stop(store: &dyn Store) {
    assert_eq!((verdict(store).ok, verdict(store).first_mismatch), (false, None));
    let mut world = busy(store);
    store.send(&key("ann"), "teleport 7", NOW).unwrap();
    for _ in 0..7 {
        world.run(1);
        assert_honest(store);
    }
    let end = world.stop();
    let mut last = (0, 0);
    let passed = verify(store, model(), &mut |done, total| last = (done, total)).unwrap();
    assert_eq!((passed.ok, passed.ticks, last), (true, end - 1, (end - 1, end - 1)));
    assert_eq!((passed.checkpoints, passed.arrivals, passed.letters), (end / 5 + 1, 5, 4));

    let mut world = Solo::start(store);
    world.tell("ann", "post bob 5");
    assert_eq!(world.state("bob").unwrap().letters, [1, 3, 4, 5]);
    assert_eq!(assert_honest(store).first_tick, end);
}

fn pruning_keeps_the_last_ticks_replayable(store: &dyn Store) {
    let mut world = busy(store);
    world.tell("ann", "post bob 9 5000");
    for round in 0..12 {
        world.unix_ms += 500;
        world.tell("ann", &format!("post bob {round}"));
        store.prune(20).unwrap();
        assert!((20..25).contains(&assert_honest(store).ticks));
    }
    assert!(world.state("bob").unwrap().letters.contains(&9));
    assert!(matches!(store.history(1..=2), Err(Error::Pruned { .. })));
    store.prune(0).unwrap();
    assert_eq!(store.restore(ZONE, 1).unwrap().snapshot.entities.len(), 2);
}

fn a_key_begins_anew_after_a_failed_birth_or_a_discard(store: &dyn Store) {
    let mut world = busy(store);
    world.tell("bob", "despawn");
    world.birth_failure = Some("its code did not return in time");
    world.tell("ann", "post bob 5");
    assert_eq!(world.state("bob"), None);
    world.birth_failure = None;
    world.tell("ann", "post bob 6");
    assert_eq!(world.state("bob").unwrap().letters, [6]);
    assert_honest(store);

    world.tell("bob", "light");
    world.tell("ann", "post bob 7");
    assert!(store.discard_set_aside(key("bob").id(), NOW).unwrap());
    assert_honest(store);
    world.tell("ann", "post bob 8");
    assert_eq!(world.state("bob").unwrap().letters, [8]);
    assert_honest(store);
}

fn other_rules_are_refused_by_name(store: &dyn Store) {
    Solo::start(store).run(3);
    let mut rules = rules();
    rules.seed = 9;
    let error = verify(store, Model::new(Errands, rules).unwrap(), &mut |_, _| {}).unwrap_err();
    assert!(error.to_string().contains("`seed` is 0 there, and 9 in this game"), "{error}");
}

#[test]
fn a_replay_that_pruning_overtakes_begins_again() {
    let store = MemoryStore::new();
    busy(&store);
    let passed = verify(&store, model(), &mut |_, _| store.prune(10).unwrap()).unwrap();
    assert!(passed.ok && passed.first_tick > 1, "{passed:?}");
}

/// What `verify` says of a busy world after the fault.
fn mismatch(plant: impl FnOnce(&MemoryStore)) -> Mismatch {
    let store = MemoryStore::new();
    busy(&store);
    assert_honest(&store);
    plant(&store);
    failure(&store)
}

fn failure(store: &dyn Store) -> Mismatch {
    let verdict = verdict(store);
    assert!(!verdict.ok);
    verdict.first_mismatch.unwrap()
}

/// The first tick whose journal is `wanted`.
fn find(store: &dyn Store, wanted: impl Fn(&TickJournal) -> bool) -> (Tick, TickJournal) {
    let journals = store.history(1..=99).unwrap().into_iter();
    let mut journals = journals.map(|mut record| (record.tick, record.zones.remove(0).journal));
    journals.find(|(_, journal)| wanted(journal)).unwrap()
}

fn named(mismatch: &Mismatch) -> (Option<String>, Option<&str>) {
    (mismatch.entity.clone(), mismatch.field.as_deref())
}

fn entity(name: &str) -> Option<String> {
    Some(key(name).id().to_string())
}

#[test]
fn a_changed_journal_record_fails_and_the_next_checkpoint_names_the_field() {
    let found = mismatch(|store| {
        let change = |journal: &mut TickJournal| {
            journal.arrivals[0].mail[1].letter = Letter::Boot;
        };
        store.rewrite_journal(ZONE, 2, change).unwrap();
    });
    assert_eq!((found.tick, named(&found)), (2, (entity("ann"), Some("state.gold"))));
}

#[test]
fn a_changed_hash_fails() {
    let found = mismatch(|store| store.rewrite_committed(ZONE, 17, |each| each.hash ^= 1).unwrap());
    assert_eq!((found.tick, named(&found)), (17, (None, None)));
}

#[test]
fn a_lost_output_fails() {
    let found =
        mismatch(|store| store.rewrite_committed(ZONE, 3, |each| each.outputs.clear()).unwrap());
    assert_eq!((found.tick, named(&found)), (3, (entity("ann"), Some("outputs[0]"))));
}

#[test]
fn a_changed_checkpoint_fails() {
    let state = State { gold: 1, letters: vec![8], ..State::default() };
    let state = Stored::encode(1, &state).unwrap();
    let found = mismatch(|store| {
        let change = |each: &mut gamegrid_contract::append::Checkpoint| {
            let mut entities = each.entities.records().collect::<Vec<_>>();
            entities[0].state = state;
            each.entities = entities.into_iter().collect();
        };
        store.rewrite_checkpoint(ZONE, 5, change).unwrap();
    });
    assert_eq!((found.tick, named(&found)), (5, (entity("ann"), Some("state.letters[0]"))));
    let found = mismatch(|store| {
        store.rewrite_checkpoint(ZONE, 30, |each| each.entities = Default::default()).unwrap()
    });
    assert_eq!((found.tick, found.field.as_deref()), (30, Some("copies")));
}

#[test]
fn a_doubled_arrival_fails() {
    // The second tick is not released yet, so only the audit of live keys can see it.
    for tick in [9, 64] {
        let found = mismatch(|store| {
            let (_, first) = find(store, |journal| !journal.arrivals.is_empty());
            store.rewrite_journal(ZONE, tick, |each| each.arrivals = first.arrivals).unwrap();
        });
        assert_eq!((found.tick, found.entity), (tick.min(63), entity("ann")));
    }
}

/// A store that hands out a faulty arrival and journals it, so that every hash agrees.
fn faulty_arrival(fault: fn(&mut Answer)) -> Mismatch {
    let store = MemoryStore::new();
    let mut world = busy(&store);
    world.tell("bob", "park");
    let first = world.reference.tick();
    world.fault = Some(fault);
    world.tell("ann", "post bob 5");
    let mut ticks = store.history(first..=first + 8).unwrap().into_iter();
    let tick = ticks.find(|each| !each.zones[0].journal.arrivals.is_empty()).unwrap().tick;
    let change = |journal: &mut TickJournal| {
        let mut answer = Answer { arrivals: journal.arrivals.clone(), ..Answer::default() };
        fault(&mut answer);
        journal.arrivals = answer.arrivals;
    };
    store.rewrite_journal(ZONE, tick, change).unwrap();
    failure(&store)
}

#[test]
fn an_arrival_that_is_not_the_last_park_fails() {
    let found = faulty_arrival(|answer| {
        answer.arrivals[0].state = Stored::encode(1, &State::default()).unwrap();
    });
    assert_eq!(named(&found), (entity("bob"), Some("state")));
    let found = faulty_arrival(|answer| answer.arrivals[0].keyed.as_mut().unwrap().input_seq = 9);
    assert_eq!(named(&found), (entity("bob"), Some("keyed")));
}

#[test]
fn a_doubled_or_changed_letter_fails() {
    let found = faulty_arrival(|answer| {
        let mail = &mut answer.arrivals[0].mail;
        mail.push(Mail { seq: mail[0].seq + 1, ..mail[0].clone() });
    });
    assert_eq!(named(&found), (entity("bob"), Some("mail[7]")));
    let found = mismatch(|store| {
        let is_second = |offer: &Offer| {
            offer.to == key("bob").id() && matches!(&offer.item, Item::Mail(mail) if mail.seq == 2)
        };
        let (tick, _) = find(store, |journal| journal.offers.iter().any(is_second));
        let change = |journal: &mut TickJournal| {
            let letter = Letter::Post { from: Some(key("ann")), msg: stored(99) };
            let offer = journal.offers.iter_mut().find(|offer| is_second(offer)).unwrap();
            offer.item = Item::Mail(Mail { seq: 2, unix_ms: NOW, letter });
        };
        store.rewrite_journal(ZONE, tick, change).unwrap();
    });
    assert_eq!(named(&found), (entity("bob"), Some("mail[2]")));
}

#[test]
fn a_live_key_without_an_entity_fails() {
    let found = faulty_arrival(|answer| answer.arrivals.clear());
    assert!(found.entity == entity("bob") && found.what.contains("calls its key live"), "{found}");
}

#[test]
fn zones_that_do_not_tile_the_world_fail() {
    let store = MemoryStore::new();
    start(&store, [WEST])[0].append(1, 1);
    assert!(failure(&store).what.contains("do not cover"));
    let store = MemoryStore::new();
    start(&store, [WEST, WEST]).iter_mut().for_each(|zone| drop(zone.append(1, 1)));
    assert!(failure(&store).what.contains("overlap"));
}

/// Each row is whole, and agrees with the store's other rows.
#[test]
fn a_state_letter_timed_post_or_call_that_is_not_what_left_the_world_fails() {
    let altered = |plant: &dyn Fn(&MemoryStore) -> Result<(), Error>| {
        let store = MemoryStore::new();
        let mut world = busy(&store);
        world.tell("bob", "park");
        world.tell("cat", "light");
        for errand in ["post cat 1", "post bob 2 5000", "call"] {
            world.tell("ann", errand);
        }
        assert_eq!(assert_honest(&store).audited.compared, 5);
        plant(&store).unwrap();
        failure(&store).what
    };
    let (bob, cat) = (key("bob"), key("cat"));
    let rich = Stored::encode(1, &State { gold: 99, ..State::default() }).unwrap();
    let unreadable = Stored::encode(1, &"text").unwrap();
    let post = |msg: &Stored| Letter::Post { from: Some(key("ann")), msg: msg.clone() };
    for (what, words) in [
        (altered(&|it| it.rewrite_state(&bob, &rich)), "not what it left with"),
        (altered(&|it| it.rewrite_state(&bob, &unreadable)), "does not decode"),
        (altered(&|it| it.rewrite_letter(&cat, |it| it.letter = post(&stored(9)))), "was posted"),
        (altered(&|it| it.rewrite_letter(&cat, |it| it.letter = post(&unreadable))), "not decode"),
        (altered(&|it| it.rewrite_timed(|it| it.msg = stored(9))), "does not hold the timed post"),
        (altered(&|it| it.rewrite_timed(|it| it.msg = unreadable.clone())), "does not decode"),
        (altered(&|it| it.rewrite_call(|it| it.payload = "axe".into())), "the one that was made"),
    ] {
        assert!(what.contains(words), "{words:?} is not in: {what}");
    }
}

#[test]
fn a_world_with_no_tick_to_replay_does_not_pass() {
    let store = MemoryStore::new();
    busy(&store).stop();
    store.prune(0).unwrap();
    let verdict = verdict(&store);
    assert_eq!((verdict.ok, verdict.ticks, verdict.first_mismatch), (false, 0, None));
    assert_eq!(verdict.audited.keys, 3);
}

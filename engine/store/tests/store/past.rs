//! Any entity at any kept tick, its steps, and a whole world restored to a tick.

use std::{collections::BTreeMap, ops::ControlFlow, sync::Arc};

use gamegrid_contract::publication::BacklogRequest;
use gamegrid_store::{
    Command, Entry, Error, Holding, KeyStatus, MemoryStore, Mode, RequestId, Store, open,
    past::{Debugger, Past, Query, Restoration, Step},
};
use gamegrid_world::{Tick, journal::Letter, step::Model};
use serde_json::{Value, json};

use crate::{
    backends::Database,
    game::{Errands, build, key, model, rules},
    puppet::NOW,
    solo::{Solo, ask, assert_honest, login},
};

databases!(
    every_entity_is_found_at_every_tick_as_it_was,
    a_restored_world_is_whole_at_its_tick_and_goes_on_from_there,
    pruning_takes_the_past_with_the_journal,
);

const NAMES: [&str; 5] = ["ann", "bad", "bob", "cat", "dan"];

/// What a world was seen to be while it ran, by tick.
#[derive(Default)]
struct Seen {
    /// The status and the state of each key that had an entity.
    entities: BTreeMap<Tick, BTreeMap<&'static str, (&'static str, Value)>>,
    /// Left out for a tick in which a key was created, which no caller can see the end of.
    outside: BTreeMap<Tick, Vec<String>>,
}

/// Plays every way into and out of the store.
fn play(store: &dyn Store) -> (Solo<'_>, Seen) {
    let (mut world, mut seen, mut count) = (Solo::start(store), Seen::default(), 0);
    let mut command = |command| {
        count += 1;
        store.command(RequestId::new(&count.to_string(), &[]), &command, NOW).unwrap();
    };
    let set = |json: &str| Command::Set { name: "wage".into(), json: json.into() };
    for line in [
        "login",
        "ann earn",
        "bob earn",
        "bob park",
        "ann post bob 1",
        "bob earn",
        "bob park",
        "ann post bob 2 5000",
        "ann call",
        "ann pin first",
        "ban",
        "set 1",
        "ann post bad 3",
        "ann teleport 900",
        "cat light",
        "ann post cat 4",
        "dan light",
        "ann post dan 5",
        "ann throw",
        "reply",
        "wait",
        "unban",
        "set 2",
        "ann pin second",
        "retry",
        "discard",
        "bob despawn",
        "bob earn",
        "ann earn",
    ] {
        match line.split_once(' ').unwrap_or((line, "")) {
            ("login", _) => drop(ask(store, 1, login("ann", 1))),
            ("ban", _) => command(Command::Ban { key: key("eve"), reason: "no".into(), end: None }),
            ("unban", _) => command(Command::Unban(key("eve"))),
            ("set", json) => command(set(json)),
            ("retry", _) => command(Command::RetryEntity(key("cat").id())),
            ("discard", _) => command(Command::DiscardEntity(key("dan").id())),
            ("wait", _) => world.unix_ms = 6_000,
            ("reply", _) => {
                let ticket = store.take_calls(1, 0, NOW).unwrap()[0].ticket;
                assert!(store.reply(ticket, &Ok(Vec::new()), NOW).unwrap());
            }
            (name, errand) => store.send(&key(name), errand, NOW).unwrap(),
        }
        (0..6).for_each(|_| seen.run(&mut world));
    }
    (world, seen)
}

impl Seen {
    fn run(&mut self, world: &mut Solo<'_>) {
        let (store, released) = (world.zone.store, world.reference.tick().saturating_sub(2));
        let infos = NAMES.map(|name| (name, store.key(&key(name)).unwrap()));
        let infos = infos.into_iter().filter_map(|(name, info)| Some((name, info?)));
        let mut is_whole = released > 0;
        for (name, info) in infos {
            is_whole &= info.status != KeyStatus::Stateless || info.unread == 0;
            let status = match info.status {
                KeyStatus::Parked => "parked",
                KeyStatus::Teleporting => "teleporting",
                _ => "set-aside",
            };
            let state = info.state.map(|state| gamegrid_store::to_json(&state).unwrap());
            self.entities.entry(released).or_default().extend(state.map(|it| (name, (status, it))));
        }
        if is_whole {
            self.outside.insert(released, outside(store));
        }
        world.run(1);
        let live =
            NAMES.iter().filter_map(|&name| Some((name, ("live", json!(world.state(name)?)))));
        self.entities.entry(world.reference.tick() - 1).or_default().extend(live);
    }
}

/// All that a store holds but parked states, and but the letter that ends a login.
fn outside(store: &dyn Store) -> Vec<String> {
    let mut all = Vec::new();
    let mut visit = |entry| match entry {
        Entry::Held(Holding::Mail { mail, .. }) if matches!(mail.letter, Letter::Left { .. }) => {}
        Entry::Held(Holding::Parked { .. }) => {}
        Entry::Call(call) => all.push(format!("Call {} {:?}", call.call, call.payload)),
        entry => all.push(format!("{entry:?}")),
    };
    let released = store.inventory(&mut visit).unwrap().released;
    let backlog = store.backlog(BacklogRequest { from: released, max_age_ticks: 0 }).unwrap();
    all.extend(backlog.retained.unwrap().iter().map(|it| format!("retained {:?}", it.payload)));
    all.extend(store.bans(None, 9).unwrap().iter().map(|ban| format!("{ban:?}")));
    all.extend(store.latest_globals().unwrap().to_vec().iter().map(|it| format!("value {it:?}")));
    all
}

fn exported(
    past: &Debugger<Errands>,
    prefix: &str,
    tick: Tick,
) -> BTreeMap<String, (&'static str, Value)> {
    let mut all = BTreeMap::new();
    let visited = past.export(prefix, Some(tick), &mut |entity| {
        all.insert(entity.key.unwrap().to_string(), (entity.status, entity.state));
        ControlFlow::Continue(())
    });
    visited.map(|()| all).unwrap()
}

fn steps(past: &dyn Past, name: &str, mut query: Query) -> Vec<Step> {
    let mut steps = Vec::new();
    loop {
        let page = past.replay(name, &query).unwrap();
        steps.extend(page.steps);
        let Some(next) = page.next else { return steps };
        query.ticks = next..=*query.ticks.end();
    }
}

fn every_entity_is_found_at_every_tick_as_it_was(database: &Database) {
    let store = database.open();
    let (_, seen) = play(&*store);
    let before = database.rows();
    let past = Debugger::new(open(&database.location(), Mode::ReadOnly).unwrap(), model());
    let last = past.kept().unwrap().last;
    let mut statuses = BTreeMap::<_, u32>::new();
    for (&tick, entities) in seen.entities.range(1..=last) {
        let all = exported(&past, "", tick);
        for (name, expected) in entities {
            *statuses.entry(expected.0).or_default() += 1;
            assert_eq!(all.get(*name), Some(expected), "{name} at {tick}");
            if tick % 3 == 0 || expected.0 != "live" {
                let found = past.inspect(&key(name).id().to_string(), Some(tick)).unwrap();
                assert_eq!(&(found.status, found.state), expected, "{name} at {tick}");
            }
        }
        // The store takes a key for an arrival before its tick is released, so it is seen no more.
        let unseen = all.iter().filter(|(name, _)| !entities.contains_key(name.as_str()));
        for (name, (status, _)) in unseen {
            let arrives =
                |tick| seen.entities[&tick].get(name.as_str()).is_some_and(|it| it.0 == "live");
            assert!(
                *status != "live" && (arrives(tick + 1) || arrives(tick + 2)),
                "{name} at {tick}"
            );
        }
    }
    assert!(["live", "parked", "set-aside"].iter().all(|it| statuses[it] > 5), "{statuses:?}");
    assert_eq!(Vec::from_iter(exported(&past, "b", last).into_keys()), ["bob"]);
    assert_eq!(Vec::from_iter(exported(&past, "ann", last).into_keys()), ["ann"]);
    assert!(past.inspect("dan", None).unwrap_err().to_string().contains("has no entity"));
    assert!(
        past.inspect("ann", Some(last + 1))
            .unwrap_err()
            .to_string()
            .contains("keeps the ticks 1..")
    );
    assert!(database.rows() == before, "something was written");
}

fn a_restored_world_is_whole_at_its_tick_and_goes_on_from_there(database: &Database) {
    let store = database.open();
    let (_, seen) = play(&*store);
    let original = Debugger::new(store.clone(), model());
    let restore = |source: &dyn Store, target: &dyn Store, tick| {
        Restoration::prepare(source, &model(), &build(), tick)?.write(target, NOW, &mut |_| {})
    };
    let check = |target: &Arc<dyn Store>, tick| {
        assert_eq!(outside(&**target), seen.outside[&tick], "at {tick}");
        assert_honest(&**target);
        let entities = exported(&Debugger::new(target.clone(), model()), "", tick);
        assert_eq!(entities, exported(&original, "", tick), "at {tick}");
        assert!(target.overview().unwrap().gateways.is_empty());
    };
    let all = seen.outside.values().flatten().cloned().collect::<String>();
    for kind in
        ["Mail", "Timed", "Call ", "SetAside", "Undeliverable", "first", "second", "Ban", "wage"]
    {
        assert!(all.contains(kind), "no {kind} was ever outside the world");
    }
    let stride = if matches!(database, Database::Sqlite(_)) { 1 } else { 7 };
    for &tick in seen.outside.keys().step_by(stride) {
        let target: Arc<dyn Store> = Arc::new(MemoryStore::new());
        restore(&*store, &*target, tick).unwrap();
        check(&target, tick);
        // It has a past of its own.
        if tick % 5 > 0 && seen.outside.contains_key(&(tick - 1)) {
            let again: Arc<dyn Store> = Arc::new(MemoryStore::new());
            restore(&*target, &*again, tick - 1).unwrap();
            check(&again, tick - 1);
        }
    }

    let is_busy = |all: &Vec<String>| {
        ["Timed", "Call ", "Ban", "Mail"].iter().all(|it| all.concat().contains(it))
    };
    let tick = *seen.outside.iter().rfind(|(_, all)| is_busy(all)).unwrap().0;
    let place = if stride == 1 { Database::sqlite() } else { Database::postgres() };
    let target = place.open();
    restore(&*store, &*target, tick).unwrap();
    check(&target, tick);
    let refused = restore(&*store, &*target, tick).unwrap_err();
    assert!(refused.to_string().contains("holds a world already"), "{refused}");

    let mut world = Solo::start(&*target);
    world.unix_ms = 6_000;
    world.tell("cat", "earn");
    world.tell("ann", "earn");
    assert_eq!(world.state("bob").unwrap().letters, [1, 2]);
    assert_eq!((world.state("ann").unwrap().gold, world.state("ann").unwrap().replies), (2, 0));
    assert!(!world.reference.entity(key("ann").id()).unwrap().is_player());
    assert_eq!(assert_honest(&*target).first_tick, tick + 1);
}

fn pruning_takes_the_past_with_the_journal(database: &Database) {
    let store = database.open();
    let (mut world, _) = play(&*store);
    let rows = |table| database.number(&format!("SELECT count(*) FROM gamegrid_{table}"));
    assert!(rows("undo") > 0 && rows("stays") > 0);
    world.run(40);
    store.prune(7).unwrap();
    assert_eq!((rows("undo"), rows("stays")), (0, 0));
    let past = Debugger::new(store.clone(), model());
    let kept = past.kept().unwrap();
    assert!(kept.last - kept.first >= 6);
    assert_eq!(past.inspect("ann", Some(kept.first)).unwrap().state["gold"], 2);
    assert!(matches!(past.inspect("ann", Some(kept.first - 1)), Err(Error::Refused { .. })));
}

#[test]
fn a_replay_tells_each_event_change_and_post_in_pages_of_any_size() {
    let store = Arc::new(MemoryStore::new());
    play(&*store);
    let past = Debugger::new(store, model());
    let all = Query::new(0..=Tick::MAX);
    let story = |name, query: &Query| {
        let steps = steps(&past, name, query.clone());
        let paged = Query { max_steps: 2, max_ticks: 3, ..query.clone() };
        assert_eq!(self::steps(&past, name, paged), steps);
        steps.into_iter().map(|step| json!(step)).collect::<Vec<_>>()
    };
    let changed = story("bob", &Query { only_changes: true, ..all.clone() });
    let statuses: Vec<_> = changed.iter().map(|step| step["status"].as_str().unwrap()).collect();
    assert_eq!(statuses[..6], ["parked", "live", "live", "parked", "live", "live"]);
    assert_eq!(changed[0]["events"], json!([{ "type": "created" }]));
    assert_eq!(changed[1]["events"], json!([{ "type": "arrived" }]));
    assert_eq!(changed[5]["events"][1], json!({ "type": "mail", "from": "ann", "msg": 1 }));
    assert_eq!(changed[5]["changes"], json!([{ "field": "state.letters[0]", "to": 1 }]));
    assert!(statuses.contains(&"none"));

    let gold = story("ann", &Query { field: Some("gold".into()), ..all.clone() });
    let earned: Vec<_> = gold.iter().map(|step| &step["changes"][0]["to"]).collect();
    assert_eq!(earned, [1, 2]);
    let ann = story("ann", &all);
    let post = json!([{ "type": "post", "to": "bob", "msg": 2, "at_unix_ms": 5_000 }]);
    assert!(ann.iter().any(|step| step["sent"] == post));

    let spawn = ann.iter().find(|step| step["sent"][0]["type"] == "spawn").unwrap();
    let thrown = story(spawn["sent"][0]["id"].as_str().unwrap(), &all);
    assert_eq!(
        (&thrown[0]["tick"], &thrown[0]["events"][0]["type"]),
        (&spawn["tick"], &json!("spawned"))
    );
    assert_eq!(thrown.last().unwrap()["status"], "set-aside");
    let cat = story("cat", &all);
    assert!(cat.iter().any(|step| step["events"][0]["type"] == "retried"));

    let step = &ann[ann.len() / 2];
    assert_eq!(past.tick_at(step["unix_ms"].as_u64().unwrap() + 1).unwrap(), step["tick"]);
}

#[test]
fn a_build_that_computes_another_world_says_so_and_still_reads_checkpoints_and_parked_states() {
    let store = Arc::new(MemoryStore::new());
    let (_, seen) = play(&*store);
    let mut rules = rules();
    rules.width = 50;
    let other = Model::new(Errands, rules).unwrap();
    let past = Debugger::new(store.clone(), other.clone());
    let refusal = past.inspect("ann", Some(12)).unwrap_err().to_string();
    assert!(
        refusal.contains("cannot replay tick 10") && refusal.contains("tick 9, a checkpoint"),
        "{refusal}"
    );
    assert_eq!(past.inspect("ann", Some(9)).unwrap().state, seen.entities[&9]["ann"].1);
    let is_parked = |all: &BTreeMap<_, (_, _)>| all.get("bob").is_some_and(|it| it.0 == "parked");
    let (&tick, _) =
        seen.entities.iter().rfind(|(tick, all)| is_parked(all) && *tick % 5 == 2).unwrap();
    assert_eq!(past.inspect("bob", Some(tick)).unwrap().status, "parked");
    assert!(past.replay("ann", &Query::new(12..=20)).is_err());
    assert!(Restoration::prepare(&*store, &other, &build(), 12).is_err());
}

#[test]
fn an_erasure_shows_in_a_replay_and_a_restore_lands_on_either_side_of_it() {
    let store: Arc<dyn Store> = Arc::new(MemoryStore::new());
    let (mut world, past) = (Solo::start(&*store), Debugger::new(store.clone(), model()));
    for (name, errand) in [("ann", "earn"), ("bob", "park"), ("cat", "post ann 2 9000")] {
        world.tell(name, errand);
    }
    let before = past.kept().unwrap().last;
    world.run(1);
    for name in ["ann", "bob"] {
        store.command(RequestId::new(name, &[]), &Command::Erase(key(name)), NOW).unwrap();
    }
    world.run(8);
    store.sweep_erased(NOW).unwrap();
    world.run(4);

    for (name, event) in [("ann", "erase"), ("bob", "deleted")] {
        let last = steps(&past, name, Query::new(0..=Tick::MAX)).pop().unwrap();
        assert_eq!((last.status, &last.events[0]["type"]), ("none", &json!(event)), "{name}");
    }
    let keys_at = |tick| {
        let target = Arc::new(MemoryStore::new());
        let restoration = Restoration::prepare(&*store, &model(), &build(), tick).unwrap();
        restoration.write(&*target, NOW, &mut |_| {}).unwrap();
        assert_honest(&*target);
        let entities = exported(&Debugger::new(target, model()), "", tick);
        assert_eq!(entities, exported(&past, "", tick), "at {tick}");
        entities.into_keys().collect::<Vec<_>>().join(" ")
    };
    let mut keys: Vec<_> = (before..=past.kept().unwrap().last).map(keys_at).collect();
    keys.dedup();
    assert_eq!(keys, ["ann bob cat", "ann cat", "cat"]);
}

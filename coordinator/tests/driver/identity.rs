use std::sync::Arc;

use gamegrid_contract::epoch::Server;
use gamegrid_coordinator::Error;
use gamegrid_link::{Refusal, Registry};
use gamegrid_store::{MemoryStore, ReadStore};

use crate::rig::{Rig, Running, soon, until};

async fn running_world() -> (Arc<MemoryStore>, Rig, Running) {
    let store = Arc::new(MemoryStore::new());
    let rig = Rig { store: store.clone(), ..Rig::new() };
    let leader = rig.coordinator(|_| {}).await;
    rig.node("alpha").await;
    soon(leader.handle.running()).await.unwrap();
    (store, rig, leader)
}

/// An empty store, that of another world and a restored copy, each with what sets it apart.
async fn other_stores(original: &MemoryStore) -> [(Arc<MemoryStore>, &'static str); 3] {
    [
        (Arc::new(MemoryStore::new()), "holds no world"),
        (running_world().await.0, "holds another world"),
        (Arc::new(original.copy(Server { database: 1, run: 0 })), "holds another copy"),
    ]
}

async fn assert_unharmed(store: &MemoryStore, leader: &Running) {
    let before = store.overview().unwrap();
    assert_eq!((before.term, before.epoch.number), (1, 0));
    until(async || store.overview().unwrap().released > before.released).await;
    let nodes = leader.client(None).status().await.unwrap().nodes;
    assert_eq!(nodes.iter().map(|node| &node.name[..]).collect::<Vec<_>>(), ["alpha"]);
}

#[tokio::test]
async fn a_node_with_another_store_is_refused_by_name_and_never_counts() {
    let (store, rig, leader) = running_world().await;
    let world = leader.client(None).status().await.unwrap().world_id;
    let strangers = other_stores(&store).await.map(|(store, words)| {
        (tokio::spawn(Rig { store, ..rig.clone() }.run_node("stranger")), words)
    });
    for (stranger, words) in strangers {
        let refusal = soon(stranger).await.unwrap();
        let names_it = |why: &String| why.contains(words) && why.contains(&world);
        assert!(matches!(&refusal, Refusal::Store(why) if names_it(why)), "{refusal:?}");
    }
    let view = leader.http("GET /console/view.json", "host: localhost\r\n").await;
    assert!(view.contains(r#"node \"stranger\" is refused"#), "{view}");
    assert!(!view.contains(r#"node \"stranger\" joined"#), "{view}");
    assert_unharmed(&store, &leader).await;
}

#[tokio::test]
async fn a_coordinator_with_another_store_stays_out_of_the_election_even_when_nobody_leads() {
    let (store, rig, leader) = running_world().await;
    let (_, leaderless, gone) = running_world().await;
    gone.stop.cancel();
    soon(gone.handle.finished()).await.unwrap();
    let mut cases =
        Vec::from(other_stores(&store).await.map(|(store, words)| (&rig, store, words)));
    cases.push((&leaderless, Arc::new(MemoryStore::new()), "the member at"));

    let mut strangers = Vec::new();
    for (rig, store, words) in cases {
        let term = store.overview().unwrap().term;
        let stranger = rig.coordinator(|config| config.store = store.clone()).await;
        strangers.push((stranger, store, term, words));
    }
    for (stranger, store, term, words) in strangers {
        let result = soon(stranger.handle.finished()).await;
        assert!(matches!(&result, Err(Error::Refused(why)) if why.contains(words)), "{result:?}");
        assert_eq!(store.overview().unwrap().term, term);
    }
    assert_unharmed(&store, &leader).await;
}

#[tokio::test]
async fn a_second_cluster_is_refused_while_the_first_lives_and_takes_the_world_afterwards() {
    let (store, rig, first) = running_world().await;
    let elsewhere = Rig { registry: Registry::memory(), ..rig };
    let result = soon(elsewhere.coordinator(|_| {}).await.handle.finished()).await;
    let world = first.client(None).status().await.unwrap().world_id;
    let names_it = |why: &String| why.contains("another cluster") && why.contains(&world);
    assert!(matches!(&result, Err(Error::Refused(why)) if names_it(why)), "{result:?}");
    assert_unharmed(&store, &first).await;

    soon(first.handle.stop_world()).await.unwrap();
    first.stop.cancel();
    soon(first.handle.finished()).await.unwrap();
    let second = elsewhere.coordinator(|config| config.settings.lease_micros = 500_000).await;
    elsewhere.node("beta").await;
    soon(second.handle.running()).await.unwrap();
    assert_eq!(second.client(None).status().await.unwrap().world_id, world);
}

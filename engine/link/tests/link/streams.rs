use bytes::Bytes;
use gamegrid_contract::{
    control::{Build, Directive},
    feed::Feed,
    layout::{MemberId, ZoneId},
    peer::{Parcel, PeerMessage},
};
use gamegrid_link::{Delivery, Edition, HubEvent, Registry, Security};
use gamegrid_world::Rules;
use tokio::{io::copy_bidirectional, net::TcpStream};
use tokio_util::sync::CancellationToken;

use crate::rig::{Coordinator, Node, build, listen, security, soon};

fn bytes(length: usize) -> Bytes {
    (0..length).map(|index| (index % 251) as u8).collect()
}

fn frame(to: u64, tick: u64, length: usize) -> Parcel {
    let message = PeerMessage::Frame { tick, revision: (1, 0), bytes: bytes(length) };
    Parcel::Peer { from: ZoneId(0), to: ZoneId(to), message }
}

fn feed(to: u64, seq: u64, length: usize) -> Parcel {
    let feed = Feed {
        zone: ZoneId(1),
        incarnation: 1,
        stream: 1,
        seq,
        version: 1,
        tick: seq,
        paused: false,
        ended: false,
        shown: Vec::new(),
        moved: Vec::new(),
        hidden: Vec::new(),
        emits: vec![(Default::default(), bytes(length))],
        committed: Vec::new(),
        published: Default::default(),
    };
    Parcel::Feed { to: MemberId(to).into(), feed }
}

#[tokio::test]
async fn parcels_reach_their_zone_in_order_even_without_a_leader() {
    let (registry, coordinator) = (Registry::memory(), Coordinator::start().await);
    let leadership = registry.campaign(&coordinator.address).await;
    let (mut one, mut two) = (Node::join(1, &registry).await, Node::join(2, &registry).await);
    coordinator.direct((1, 1), &[&one, &two]).await;
    leadership.resign().await;
    drop(coordinator);

    one.member.send(frame(99, 0, 1));
    one.member.send(frame(1, 0, 1));
    assert_eq!(one.parcels.try_recv(), Ok(frame(1, 0, 1)));
    (0..1_000).for_each(|tick| one.member.send(frame(2, tick, 1_000)));
    for tick in 0..1_000 {
        assert_eq!(two.parcel().await, frame(2, tick, 1_000));
    }
}

#[tokio::test]
async fn a_large_frame_lets_small_ones_pass_and_a_large_feed_does_not() {
    const LARGE: usize = 20 << 20;
    let (registry, coordinator) = (Registry::memory(), Coordinator::start().await);
    let _leadership = registry.campaign(&coordinator.address).await;
    let (one, mut two) = (Node::join(1, &registry).await, Node::join(2, &registry).await);
    coordinator.direct((1, 1), &[&one, &two]).await;

    one.member.send(frame(2, 1, LARGE));
    one.member.send(frame(2, 2, 1));
    assert!([two.parcel().await, two.parcel().await] == [frame(2, 2, 1), frame(2, 1, LARGE)]);
    let feeds = [feed(2, 0, LARGE / 4), feed(2, 1, 1)];
    feeds.iter().for_each(|feed| one.member.send(feed.clone()));
    assert!([two.parcel().await, two.parcel().await] == feeds);
}

#[tokio::test]
async fn members_hold_the_same_directive_whether_it_came_whole_or_in_patches() {
    let (registry, coordinator) = (Registry::memory(), Coordinator::start().await);
    let _leadership = registry.campaign(&coordinator.address).await;
    let one = Node::join(1, &registry).await;
    for count in 1..5 {
        coordinator.direct((1, count), &[&one]).await;
    }
    let two = Node::join(2, &registry).await;
    coordinator.direct((1, 5), &[&one, &two]).await;
    let [patched, other] = [&one, &two].map(|it| it.member.directives().borrow().clone().unwrap());
    assert_eq!((&patched, patched.zones.len()), (&other, 2));

    let (first, mut sent) = (Edition::after(None, &patched), None);
    let second = Edition::after(Some(&first), &Directive { sent: 7, ..(*patched).clone() });
    assert!(matches!(first.deliver(&mut sent), Delivery::Whole(_)));
    assert!(matches!(second.deliver(&mut sent), Delivery::Patch(it) if it.len() < 8));
    assert!(matches!(second.deliver(&mut None), Delivery::Whole(_)));
}

#[tokio::test]
async fn a_member_follows_the_lead_to_a_standby() {
    let registry = Registry::memory();
    let (mut first, mut second) = (Coordinator::start().await, Coordinator::start().await);
    let leadership = registry.campaign(&first.address).await;
    let node = Node::join(1, &registry).await;
    assert!(matches!(first.event().await, HubEvent::Report(it, _) if it.member == MemberId(1)));

    let (_leadership, ()) = tokio::join!(registry.campaign(&second.address), leadership.resign());
    assert!(matches!(second.event().await, HubEvent::Report(_, _)));
    assert!(matches!(first.event().await, HubEvent::Disconnected(MemberId(1))));
    second.direct((2, 1), &[&node]).await;
}

#[tokio::test]
async fn a_member_that_differs_is_told_in_what() {
    let (registry, mut coordinator) = (Registry::memory(), Coordinator::start().await);
    let _leadership = registry.campaign(&coordinator.address).await;
    for (security, build, what) in [
        (Security::new("wrong"), build(), "secret"),
        (security(), Build { binary: 9, ..build() }, "build"),
        (security(), Build { assets: 9, ..build() }, "assets"),
        (security(), Build { rules: Rules::new("test", 9, 9), ..build() }, "rules"),
    ] {
        let node = Node::join_as(1, &registry, security, Some(build)).await;
        let reason = soon(node.member.refused()).await.to_string();
        assert!(reason.ends_with(what), "{reason}");
    }
    let _gateway = Node::join_as(2, &registry, security(), None).await;
    assert!(
        matches!(coordinator.event().await, HubEvent::Report(it, _) if it.member == MemberId(2))
    );
}

#[tokio::test]
async fn a_link_that_is_cut_without_closing_is_noticed_by_both_ends() {
    let (registry, mut coordinator) = (Registry::memory(), Coordinator::start().await);
    let ((relay, relay_address), cut) = (listen().await, CancellationToken::new());
    let (hub_address, cutter) = (coordinator.address.clone(), cut.clone());
    let (mend, mended) = tokio::sync::oneshot::channel();
    tokio::spawn(async move {
        let connect = async || {
            (relay.accept().await.unwrap().0, TcpStream::connect(&hub_address).await.unwrap())
        };
        let mut first = connect().await;
        cut.run_until_cancelled(copy_bidirectional(&mut first.0, &mut first.1)).await;
        mended.await.unwrap();
        loop {
            let mut next = connect().await;
            let _ = copy_bidirectional(&mut next.0, &mut next.1).await;
        }
    });
    let _leadership = registry.campaign(&relay_address).await;
    let _node = Node::join(1, &registry).await;
    assert!(matches!(coordinator.event().await, HubEvent::Report(_, _)));

    cutter.cancel();
    assert!(matches!(coordinator.event().await, HubEvent::Disconnected(_)));
    mend.send(()).unwrap();
    assert!(matches!(coordinator.event().await, HubEvent::Report(_, _)));
}

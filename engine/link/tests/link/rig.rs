use std::{sync::Arc, time::Duration};

use gamegrid_contract::{
    control::{Anchor, Build, Directive, MemberAddress, Placement, Report, RoleReport},
    layout::{MemberId, Span, ZoneGeometry, ZoneId},
    peer::Parcel,
};
use gamegrid_link::{Hub, HubEvent, Member, MemberConfig, Registry, Security};
use gamegrid_world::Rules;
use tokio::{net::TcpListener, sync::mpsc};
use tokio_util::sync::{CancellationToken, DropGuard};

pub struct Coordinator {
    pub hub: Hub,
    pub address: String,
    events: mpsc::Receiver<HubEvent>,
    _stop: DropGuard,
}

pub struct Node {
    pub member: Member,
    pub parcels: mpsc::Receiver<Parcel>,
    _stop: DropGuard,
}

pub async fn soon<T>(work: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(60), work).await.expect("it happens within a minute")
}

pub fn build() -> Build {
    Build { binary: 1, assets: 2, rules: Rules::new("test", 100, 100) }
}

pub fn security() -> Security {
    Security::new("secret")
}

pub async fn listen() -> (TcpListener, String) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap().to_string();
    (listener, address)
}

impl Coordinator {
    pub async fn start() -> Self {
        let ((listener, address), stop) = (listen().await, CancellationToken::new());
        let (hub, events) = Hub::serve(listener, security(), build(), stop.clone());
        Self { hub, address, events, _stop: stop.drop_guard() }
    }

    pub async fn event(&mut self) -> HubEvent {
        soon(self.events.recv()).await.unwrap()
    }

    /// Gives each node the zone of its own number, and waits until they all know.
    pub async fn direct(&self, serial: (u64, u64), nodes: &[&Node]) {
        let (rules, members) = (build().rules, nodes.iter().map(|node| &node.member));
        let place = |member: &Member| Placement {
            span: Span { id: ZoneId(member.id().0), rect: rules.extent(), born: 1, until: None },
            node: member.id(),
            incarnation: 1,
        };
        let list = |it: &Member| MemberAddress { member: it.id(), address: it.address().into() };
        self.hub.direct(Some(Directive {
            serial,
            sent: 0,
            anchor: Anchor { tick: 1, at: 0 },
            zones: members.clone().map(place).collect(),
            members: members.clone().map(list).collect(),
            gateways: Vec::new(),
            homes: Vec::new(),
            rules,
            drain: Vec::new(),
            refuse_logins: None,
            stopped: false,
            want_dots: false,
            lookups: Vec::new(),
            epoch: Default::default(),
            store_answers: true,
            build: Default::default(),
            next_rules: None,
            announcements: Vec::new(),
        }));
        for member in members {
            let mut directives = member.directives();
            let arrived =
                directives.wait_for(|it| it.as_ref().is_some_and(|it| it.serial == serial));
            soon(arrived).await.unwrap();
        }
    }
}

impl Node {
    pub async fn join(id: u64, registry: &Registry) -> Self {
        Self::join_as(id, registry, security(), Some(build())).await
    }

    pub async fn join_as(
        id: u64,
        registry: &Registry,
        security: Security,
        build: Option<Build>,
    ) -> Self {
        let ((listener, advertise), stop) = (listen().await, CancellationToken::new());
        let (id, registry, address) = (MemberId(id), registry.clone(), advertise.clone());
        let config = MemberConfig { id, registry, security, listener, advertise, build };
        let (sender, parcels) = mpsc::channel(10_000);
        let member = Member::join(
            config,
            Arc::new(|| Some(Default::default())),
            Arc::new(move |it| drop(sender.try_send(it))),
            stop.clone(),
        );
        let role = RoleReport::Gateway { clients: 0, homes: Vec::new() };
        member.report(Report { member: id, name: "test".into(), address, draining: false, role });
        Self { member, parcels, _stop: stop.drop_guard() }
    }

    pub async fn parcel(&mut self) -> Parcel {
        soon(self.parcels.recv()).await.unwrap()
    }
}

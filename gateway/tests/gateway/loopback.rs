//! Real gateways on loopback, with the real link and store, and a scripted world.

use std::{
    net::SocketAddr,
    sync::{Arc, Mutex},
    time::Duration,
};

use futures_util::{SinkExt, StreamExt};
use gamegrid_client::{Client, Event, Options};
use gamegrid_contract::{
    control::{Build, MemberAddress},
    epoch::Reading,
    layout::MemberId,
    login::{LoginAnswer, LoginRequest, Waiting},
    peer::Parcel,
    publication::{Backlog, BacklogRequest},
};
use gamegrid_gateway::Config;
use gamegrid_link::{Hub, HubEvent, Member, MemberConfig, Registry, Security, random_member};
use gamegrid_proto::client::v1;
use gamegrid_store::{Error, GatewayStore, MemoryStore, StoreIdentity};
use gamegrid_world::Key;
use prost::Message as _;
use tokio::{
    net::{TcpListener, TcpStream},
    task::JoinHandle,
    time::{interval, sleep, timeout},
};
use tokio_tungstenite::{WebSocketStream, client_async, tungstenite::Message};
use tokio_util::sync::CancellationToken;

use crate::{rig::settings, script::World};

pub const PATIENCE: Duration = Duration::from_secs(60);

/// A coordinator and a node that play a scripted world.
pub struct Cluster {
    pub world: Arc<Mutex<World>>,
    registry: Registry,
    security: Security,
    pub store: Arc<MemoryStore>,
}

pub struct Running {
    pub address: SocketAddr,
    pub stop: CancellationToken,
    pub task: JoinHandle<Result<(), gamegrid_gateway::Error>>,
}

/// The real store, with the publications of the scripted world.
struct Archive(Arc<MemoryStore>, Arc<Mutex<World>>);

impl StoreIdentity for Archive {
    fn reading(&self) -> Result<Reading, Error> {
        self.0.reading()
    }
}

impl GatewayStore for Archive {
    fn backlog(&self, request: BacklogRequest) -> Result<Backlog, Error> {
        Ok(self.1.lock().unwrap().backlog(request))
    }

    fn waiting(&self, unix_ms: u64) -> Result<Waiting, Error> {
        self.0.waiting(unix_ms)
    }

    fn logins(
        &self,
        gateway: MemberId,
        requests: &[LoginRequest],
        unix_ms: u64,
    ) -> Result<Vec<LoginAnswer>, Error> {
        self.0.logins(gateway, requests, unix_ms)
    }
}

impl Cluster {
    pub async fn start() -> Self {
        let cluster = Self {
            world: Arc::new(Mutex::new(World::new(&[]))),
            registry: Registry::memory(),
            security: Security::random(),
            store: Arc::new(MemoryStore::new()),
        };
        let (world, never) = (cluster.world.clone(), CancellationToken::new());
        let build = Build { binary: 0, assets: 0, rules: world.lock().unwrap().rules.clone() };
        let listener = listen().await;
        let leadership =
            cluster.registry.campaign(&listener.local_addr().unwrap().to_string()).await;
        let (hub, mut reports) =
            Hub::serve(listener, cluster.security.clone(), build.clone(), never.clone());
        let inbox = world.clone();
        let deliver = Arc::new(move |parcel| {
            if let Parcel::Gateway { from, to, message } = parcel {
                inbox.lock().unwrap().handle(from, to, message);
            }
        });
        let (config, read_store) =
            (cluster.member(MemberId(0), Some(build)).await, Arc::new(|| Some(Default::default())));
        let node = Member::join(config, read_store, deliver, never);
        tokio::spawn(async move {
            let _leadership = leadership;
            let mut members =
                vec![MemberAddress { member: node.id(), address: node.address().into() }];
            let mut ticks = interval(Duration::from_millis(50));
            loop {
                ticks.tick().await;
                while let Ok(event) = reports.try_recv() {
                    if let HubEvent::Report(report, _) = event {
                        members.retain(|member| member.member != report.member);
                        members
                            .push(MemberAddress { member: report.member, address: report.address });
                    }
                }
                let mut world = world.lock().unwrap();
                let mut directive = world.directive();
                directive.members.clone_from(&members);
                directive.gateways = members[1..].iter().map(|it| it.member).collect();
                directive.gateways.sort();
                hub.direct(Some(directive));
                world
                    .step()
                    .into_iter()
                    .for_each(|(to, feed)| node.send(Parcel::Feed { to, feed }));
            }
        });
        cluster
    }

    pub async fn member(&self, id: MemberId, build: Option<Build>) -> MemberConfig {
        let listener = listen().await;
        let advertise = listener.local_addr().unwrap().to_string();
        let (registry, security) = (self.registry.clone(), self.security.clone());
        MemberConfig { id, registry, security, listener, advertise, build }
    }

    /// Starts a gateway, and waits until it is ready.
    pub async fn gateway(&self, configure: impl FnOnce(&mut Config)) -> Running {
        let (listener, stop) = (listen().await, CancellationToken::new());
        let (address, member) =
            (listener.local_addr().unwrap(), self.member(random_member(), None).await);
        let mut config = Config::new(
            listener,
            member,
            Arc::new(Archive(self.store.clone(), self.world.clone())),
            stop.clone(),
        );
        config.settings = settings();
        configure(&mut config);
        let ready = config.ready.clone();
        let task = tokio::spawn(gamegrid_gateway::run(config));
        let waiting = async {
            while !ready.load(std::sync::atomic::Ordering::Relaxed) {
                sleep(Duration::from_millis(10)).await;
            }
        };
        timeout(PATIENCE, waiting).await.unwrap();
        Running { address, stop, task }
    }

    /// Logs in, tells the scripted world as the store's mail would, and waits for the first update.
    pub async fn client(&self, options: Options) -> Client {
        let mut client = Client::connect(options).await.unwrap();
        let key = Key::new(client.session().key().unwrap()).unwrap();
        self.world.lock().unwrap().answer(LoginRequest::Login {
            attempt: None,
            key,
            claims: String::new(),
            secret: [0; 16],
        });
        until(&mut client, |client, _| client.session().me().is_some()).await;
        client
    }
}

impl Running {
    pub fn url(&self) -> String {
        format!("ws://{}", self.address)
    }

    pub async fn socket(&self) -> WebSocketStream<TcpStream> {
        client_async(self.url(), TcpStream::connect(self.address).await.unwrap()).await.unwrap().0
    }

    /// Sends a hello on a new socket, and returns the first notice.
    pub async fn greet(
        &self,
        credential: v1::hello::Credential,
    ) -> (WebSocketStream<TcpStream>, v1::notice::Kind) {
        let hello =
            Some(v1::Hello { version: 1, credential: Some(credential), ..Default::default() });
        let hello = v1::ClientMessage { hello, ..Default::default() }.encode_to_vec();
        let mut socket = self.socket().await;
        socket.send(Message::binary(hello)).await.unwrap();
        loop {
            let message =
                v1::ServerMessage::decode(socket.next().await.unwrap().unwrap().into_data());
            if let Some(kind) = message.unwrap().notices.into_iter().find_map(|it| it.kind) {
                return (socket, kind);
            }
        }
    }
}

pub async fn listen() -> TcpListener {
    TcpListener::bind("127.0.0.1:0").await.unwrap()
}

pub async fn until(client: &mut Client, mut done: impl FnMut(&Client, &Event) -> bool) {
    let reading = async {
        loop {
            let event = client.next().await.unwrap();
            if done(client, &event) {
                break;
            }
        }
    };
    timeout(PATIENCE, reading).await.unwrap();
}

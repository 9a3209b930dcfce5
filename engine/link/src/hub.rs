//! The coordinator's end of the streams from its members.

use std::{collections::BTreeMap, convert::Infallible, sync::Arc};

use gamegrid_contract::{
    control::{Build, Directive, Report},
    epoch::Witness,
    layout::MemberId,
};
use tokio::{
    net::TcpListener,
    sync::{Mutex, mpsc, watch},
};
use tokio_util::sync::CancellationToken;
use tonic::service::Routes;

use crate::{
    Edition, Security,
    handshake::{Credentials, Introduction},
    stream::{self, Failure, Receiver, Sender, Stream},
};

/// Takes reports from members, and sends them directives.
#[derive(Clone)]
pub struct Hub(Arc<Shared>);

#[derive(Debug)]
pub enum HubEvent {
    Report(Report, Witness),
    /// The member's latest stream broke.
    Disconnected(MemberId),
}

impl Hub {
    /// Accepts members until `stop`. Reports that are not read in time are dropped.
    pub fn serve(
        listener: TcpListener,
        security: Security,
        build: Build,
        stop: CancellationToken,
    ) -> (Self, mpsc::Receiver<HubEvent>) {
        Self::serve_beside(Routes::default(), listener, security, build, stop)
    }

    /// The same, on a listener that also serves `others`.
    pub fn serve_beside(
        others: Routes,
        listener: TcpListener,
        security: Security,
        build: Build,
        stop: CancellationToken,
    ) -> (Self, mpsc::Receiver<HubEvent>) {
        let (events, receiver) = mpsc::channel(MAX_EVENTS);
        let introduction = Introduction { member: None, build: Some(build) };
        let shared = Arc::new(Shared {
            credentials: watch::Sender::new(Credentials {
                security: security.clone(),
                introduction,
            }),
            directive: watch::Sender::new(None),
            events,
            sessions: Mutex::default(),
        });
        let hub = Self(shared.clone());
        stream::serve(listener, &security, others, stop, move |stream, from| {
            shared.clone().attend(stream, from)
        });
        (hub, receiver)
    }

    /// From now on, a node that insists on a build must have this one.
    pub fn expect(&self, build: Build) {
        self.0.credentials.send_modify(|it| it.introduction.build = Some(build));
    }

    /// Sends a directive to every member. A slow member gets only the latest.
    ///
    /// `None` says that this coordinator no longer leads, and closes the members' streams.
    pub fn direct(&self, directive: Option<Directive>) {
        self.0.directive.send_if_modified(|latest| {
            let is_news = latest.is_some() || directive.is_some();
            *latest = directive.map(|it| Arc::new(Edition::after(latest.as_deref(), &it)));
            is_news
        });
    }
}

const MAX_EVENTS: usize = 1_024;

struct Shared {
    credentials: watch::Sender<Credentials>,
    directive: watch::Sender<Option<Arc<Edition>>>,
    events: mpsc::Sender<HubEvent>,
    /// Cancels each member's session when the member opens another.
    sessions: Mutex<BTreeMap<MemberId, CancellationToken>>,
}

impl Shared {
    async fn attend(self: Arc<Self>, mut stream: Stream, from: String) {
        let credentials = self.credentials.borrow().clone();
        let Some(member) = credentials.admit(&mut stream, &from).await else { return };
        let replaced = CancellationToken::new();
        if let Some(earlier) = self.sessions.lock().await.insert(member, replaced.clone()) {
            earlier.cancel();
        }
        let Err(cause) = tokio::select! {
            () = replaced.cancelled() => return,
            ended = self.read_reports(&mut stream.receiver) => ended,
            ended = self.write_directives(&stream.sender) => ended,
        };
        drop(stream);
        tracing::debug!("the stream from the member at {from} ended: {cause}");
        let Ok(permit) = self.events.reserve().await else { return };
        // Under the lock, so that the news never follows a report of the member's next stream.
        let mut sessions = self.sessions.lock().await;
        if !replaced.is_cancelled() {
            sessions.remove(&member);
            permit.send(HubEvent::Disconnected(member));
        }
    }

    async fn read_reports(&self, receiver: &mut Receiver) -> Result<Infallible, Failure> {
        loop {
            let (report, witness) = receiver.next_message().await?;
            let _ = self.events.try_send(HubEvent::Report(report, witness));
        }
    }

    async fn write_directives(&self, sender: &Sender) -> Result<Infallible, Failure> {
        let mut directives = self.directive.subscribe();
        let mut latest = directives.borrow_and_update().clone();
        let mut sent = None;
        loop {
            if let Some(edition) = &latest {
                sender.send_message(&edition.deliver(&mut sent)).await?;
            }
            directives.changed().await.map_err(Failure::broken)?;
            latest = directives.borrow_and_update().clone();
            if latest.is_none() {
                return Err(Failure::Broken("this coordinator no longer leads".into()));
            }
        }
    }
}

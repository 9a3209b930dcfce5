//! Feeds the machine from the link, the store and the clock, and carries out its actions.

use std::{
    future::ready,
    rc::Rc,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use gamegrid_contract::{
    Micros,
    control::{HEARTBEAT_MICROS, Report, RoleReport},
    feed::Feed,
};
use gamegrid_link::{Member, now, unix_ms};
use gamegrid_store::GatewayStore;
use tokio::{
    net::TcpListener,
    runtime::Handle,
    sync::mpsc,
    task::{JoinError, JoinSet, coop::unconstrained, spawn_local},
    time::sleep,
};
use tokio_util::sync::CancellationToken;

use super::{
    Error,
    accept::accept,
    http::HttpServer,
    metrics::Metrics,
    naps::Naps,
    sockets::Shared,
    store_calls::{StoreAnswer, backlog, logins, waiting},
};
use crate::{Action, Gateway};

pub struct EventLoop {
    pub name: String,
    pub member: Member,
    pub feeds: mpsc::Receiver<Feed>,
    pub store: Arc<dyn GatewayStore>,
    /// Makes the store's calls, so that one that hangs cannot keep this thread from ending.
    pub blocking: Handle,
    pub ready: Arc<AtomicBool>,
    pub stop: CancellationToken,
}

/// A drain gives up on the store and on unread closes after this long.
const DRAIN_MICROS: Micros = 5_000_000;
/// So many sockets are fetched at once.
const GROUP: usize = 32;

impl EventLoop {
    pub async fn run(
        mut self,
        gateway: Gateway,
        listener: TcpListener,
        http: HttpServer,
    ) -> Result<(), Error> {
        let shared = Rc::new(Shared::new(gateway));
        let accepting = accept(listener, Rc::new(http), shared.clone());
        spawn_local(self.stop.clone().run_until_cancelled_owned(accepting));
        spawn_local(super::keys::follow(shared.clone()));
        let metrics = Metrics::new();
        let mut directives = self.member.directives();
        directives.mark_changed();
        let member = self.member.clone();
        let mut refused = std::pin::pin!(member.refused());
        let mut store_calls = JoinSet::new();
        let (mut actions, mut naps) = (Vec::new(), Naps::default());
        let (mut next_report_at, mut drain_deadline) = (0, None);
        loop {
            let started = now();
            if next_report_at <= started {
                next_report_at = started + HEARTBEAT_MICROS;
                let mut gateway = shared.gateway.borrow_mut();
                gateway.set_wall_clock(started, unix_ms());
                self.report(&gateway, drain_deadline.is_some());
                metrics.record(&gateway);
            }
            // Waiting feeds go first, or a busy gateway would take its own delay for a zone's.
            for _ in 0..self.feeds.len() {
                let Ok(feed) = self.feeds.try_recv() else { break };
                shared.gateway.borrow_mut().handle_feed(started, feed);
            }
            // Below, a gateway whose rounds outlast a heartbeat would only ever find a directive.
            while let Some(answer) = store_calls.try_join_next() {
                take_answer(&shared, answer)?;
            }
            shared.gateway.borrow_mut().poll(now(), &mut actions);
            let wrote = matches!(actions.first(), Some(Action::Write { .. }));
            // Tokio would otherwise report each socket as full after the first 128 writes.
            unconstrained(async {
                // Parcels go first, as the writes of a round take a while.
                let parcels = actions.extract_if(.., |action| matches!(action, Action::Send(_)));
                self.member.send_all(parcels.filter_map(|action| match action {
                    Action::Send(parcel) => Some(parcel),
                    _ => None,
                }));
                for group in actions.chunks(GROUP) {
                    shared.fetch(group);
                    for action in group {
                        self.perform(action, &shared, &metrics, &mut store_calls);
                    }
                }
                actions.clear();
            })
            .await;
            let round = now() - started;
            if wrote {
                metrics.note_round(round);
            }
            let drained = || shared.gateway.borrow().is_drained() && shared.is_empty();
            if drain_deadline.is_some_and(|deadline| deadline <= now() || drained()) {
                return Ok(());
            }
            if wrote {
                shared.let_sockets_read(round).await;
            }
            let wake_at = shared.sleep_until(next_report_at);
            let slack = shared.gateway.borrow().reading_slack();
            let has_napped =
                self.feeds.is_empty() && naps.take(now(), wake_at, slack, shared.turns());
            // A feed's updates go out first.
            if has_napped && self.feeds.is_empty() {
                shared.let_sockets_read(round).await;
            }
            tokio::select! {
                biased;
                () = self.stop.cancelled(), if drain_deadline.is_none() => {
                    shared.gateway.borrow_mut().drain(now());
                    (next_report_at, drain_deadline) = (0, Some(now() + DRAIN_MICROS));
                }
                reason = &mut refused => return Err(Error::Refused(reason)),
                Ok(()) = directives.changed() => {
                    if let Some(directive) = directives.borrow_and_update().clone() {
                        shared.gateway.borrow_mut().handle_directive(now(), &directive);
                    }
                }
                Some(answer) = store_calls.join_next() => take_answer(&shared, answer)?,
                Some(feed) = self.feeds.recv() => shared.gateway.borrow_mut().handle_feed(now(), feed),
                () = shared.woken.notified() => {}
                () = ready(()), if has_napped => {}
                () = sleep(Duration::from_micros(wake_at.saturating_sub(now()))) => {}
            }
        }
    }

    fn perform(
        &self,
        action: &Action,
        shared: &Shared,
        metrics: &Metrics,
        store_calls: &mut JoinSet<Result<StoreAnswer, Error>>,
    ) {
        match action {
            Action::Write { connection, bytes } => shared.write(*connection, bytes),
            Action::Close { connection, reason } => {
                metrics.note_close(*reason);
                shared.close(*connection, *reason);
            }
            Action::Send(parcel) => self.member.send(parcel.clone()),
            Action::Logins(requests) => {
                let call = logins(self.store.clone(), self.member.clone(), requests.clone());
                store_calls.spawn_on(call, &self.blocking);
            }
            Action::ReadWaiting => {
                store_calls.spawn_on(waiting(self.store.clone()), &self.blocking);
            }
            Action::ReadBacklog(request) => {
                store_calls.spawn_on(backlog(self.store.clone(), *request), &self.blocking);
            }
        }
    }

    fn report(&self, gateway: &Gateway, draining: bool) {
        self.ready.store(gateway.is_ready(), Ordering::Relaxed);
        self.member.report(Report {
            member: self.member.id(),
            name: self.name.clone(),
            address: self.member.address().into(),
            draining,
            role: RoleReport::Gateway { clients: gateway.connections() as u32 },
        });
    }
}

fn take_answer(
    shared: &Shared,
    answer: Result<Result<StoreAnswer, Error>, JoinError>,
) -> Result<(), Error> {
    let mut gateway = shared.gateway.borrow_mut();
    match answer.map_err(|_| Error::Panicked)?? {
        StoreAnswer::Logins(answers) => gateway.handle_login_answers(now(), answers),
        StoreAnswer::Backlog(backlog) => gateway.handle_backlog(now(), backlog),
        StoreAnswer::Waiting(waiting) => gateway.handle_waiting(now(), &waiting),
    }
    Ok(())
}

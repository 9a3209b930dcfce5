//! Feeds one thread's machine from the link, the store and the clock, and carries out its actions.

use std::{
    future::ready,
    rc::Rc,
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Duration,
};

use gamegrid_contract::{Micros, control::HEARTBEAT_MICROS, peer::Parcel};
use gamegrid_link::{now, unix_ms};
use tokio::{
    sync::mpsc,
    task::{JoinError, JoinSet, coop::unconstrained, spawn_local},
    time::sleep,
};

use super::{
    Error,
    naps::Naps,
    process::Process,
    sockets::Shared,
    store_calls::{StoreAnswer, backlog, logins, waiting},
    threads::{Adoption, Inlet, Standing},
};
use crate::{Action, Gateway};

pub struct EventLoop {
    pub process: Arc<Process>,
    pub index: u8,
    pub inlet: Arc<Inlet>,
    pub parcels: mpsc::Receiver<Parcel>,
    pub sockets: mpsc::UnboundedReceiver<Adoption>,
}

/// A drain gives up on the store and on unread closes this long after its last connection closed.
const DRAIN_MICROS: Micros = 5_000_000;
/// A thread is busy if its rounds take this share of its time, on average over about a second.
const BUSY_SHARE: f64 = 0.4;
const BUSY_MICROS: f64 = 1e6;
/// So many sockets are fetched at once.
const GROUP: usize = 32;

impl EventLoop {
    pub async fn run(mut self, gateway: Gateway) -> Result<(), Error> {
        let (shared, process) = (Rc::new(Shared::new(self.index, gateway)), self.process.clone());
        spawn_local(super::keys::follow(shared.clone()));
        let mut directives = process.member.directives();
        if let Some(directive) = directives.borrow_and_update().clone() {
            shared.gateway.borrow_mut().handle_directive(now(), &directive);
        }
        let mut store_calls = JoinSet::new();
        let (mut actions, mut naps) = (Vec::new(), Naps::default());
        let (mut next_report_at, mut drain_deadline) = (0, None);
        let (mut busy_micros, mut reported_at) = (0.0, now());
        loop {
            let started = now();
            if next_report_at <= started {
                next_report_at = started + HEARTBEAT_MICROS;
                let elapsed = started - std::mem::replace(&mut reported_at, started);
                shared.gateway.borrow_mut().set_wall_clock(started, unix_ms());
                if let Some(offer) = process.datagram_offer(self.index) {
                    shared.gateway.borrow_mut().offer_datagrams(offer);
                }
                *self.inlet.standing() =
                    Standing::of(&shared, busy_micros > BUSY_SHARE * BUSY_MICROS);
                busy_micros *= (-(elapsed as f64) / BUSY_MICROS).exp();
                process.report();
            }
            // Waiting feeds go first, or a busy gateway would take its own delay for a zone's.
            for _ in 0..self.parcels.len() {
                let Ok(parcel) = self.parcels.try_recv() else { break };
                take_parcel(&shared, started, parcel);
            }
            while let Ok(adoption) = self.sockets.try_recv() {
                self.adopt(&shared, adoption);
            }
            // Below, a gateway whose rounds outlast a heartbeat would only ever find a directive.
            while let Some(answer) = store_calls.try_join_next() {
                take_answer(&shared, answer)?;
            }
            shared.gateway.borrow_mut().poll(now(), &mut actions);
            self.inlet
                .connections
                .store(shared.gateway.borrow().connections() + self.sockets.len(), Relaxed);
            let wrote =
                matches!(actions.first(), Some(Action::Write { .. } | Action::Datagram { .. }));
            // Tokio would otherwise report each socket as full after the first 128 writes.
            unconstrained(async {
                // Parcels go first, as the writes of a round take a while.
                let parcels = actions.extract_if(.., |action| matches!(action, Action::Send(_)));
                process.member.send_all(parcels.filter_map(|action| match action {
                    Action::Send(parcel) => Some(parcel),
                    _ => None,
                }));
                for group in actions.chunks(GROUP) {
                    shared.fetch(group);
                    for action in group {
                        self.perform(action, &shared, &mut store_calls);
                    }
                }
                actions.clear();
            })
            .await;
            let round = now() - started;
            busy_micros += round as f64;
            if wrote {
                process.metrics.note_round(round);
            }
            if shared.gateway.borrow().connections() > 0 {
                drain_deadline = drain_deadline.map(|_| now() + DRAIN_MICROS);
            }
            let drained = || shared.gateway.borrow().is_drained() && shared.is_empty();
            if drain_deadline.is_some_and(|deadline| deadline <= now() || drained()) {
                *self.inlet.standing() =
                    Standing { has_ended: true, ..Standing::of(&shared, false) };
                return Ok(());
            }
            if wrote {
                shared.let_sockets_read(round).await;
            }
            let wake_at = shared.sleep_until(next_report_at);
            let slack = shared.gateway.borrow().reading_slack();
            let has_napped =
                self.parcels.is_empty() && naps.take(now(), wake_at, slack, shared.turns());
            // A feed's updates go out first.
            if has_napped && self.parcels.is_empty() {
                shared.let_sockets_read(round).await;
            }
            tokio::select! {
                biased;
                () = process.stop.cancelled(), if drain_deadline.is_none() => {
                    shared.gateway.borrow_mut().drain(now());
                    (next_report_at, drain_deadline) = (0, Some(now() + DRAIN_MICROS));
                }
                Ok(()) = directives.changed() => {
                    if let Some(directive) = directives.borrow_and_update().clone() {
                        shared.gateway.borrow_mut().handle_directive(now(), &directive);
                    }
                }
                Some(answer) = store_calls.join_next() => take_answer(&shared, answer)?,
                Some(parcel) = self.parcels.recv() => take_parcel(&shared, now(), parcel),
                Some(adoption) = self.sockets.recv() => self.adopt(&shared, adoption),
                () = shared.woken.notified() => {}
                () = ready(()), if has_napped => {}
                () = sleep(Duration::from_micros(wake_at.saturating_sub(now()))) => {}
            }
        }
    }

    fn adopt(&self, shared: &Rc<Shared>, adoption: Adoption) {
        let others = self.process.threads.connections_beside(self.index);
        shared.gateway.borrow_mut().set_other_connections(others);
        adoption(shared.clone());
    }

    fn perform(
        &self,
        action: &Action,
        shared: &Shared,
        store_calls: &mut JoinSet<Result<StoreAnswer, Error>>,
    ) {
        let Process { member, store, runtime, metrics, .. } = &*self.process;
        match action {
            Action::Write { connection, bytes } => shared.write(*connection, bytes),
            Action::Datagram { connection, bytes } => shared.send_datagram(*connection, bytes),
            Action::Close { connection, reason } => {
                metrics.note_close(*reason);
                shared.close(*connection, *reason);
            }
            Action::Send(parcel) => member.send(parcel.clone()),
            Action::Logins(requests) => {
                store_calls
                    .spawn_on(logins(store.clone(), member.clone(), requests.clone()), runtime);
            }
            Action::ReadWaiting => drop(store_calls.spawn_on(waiting(store.clone()), runtime)),
            Action::ReadBacklog(request) => {
                store_calls.spawn_on(backlog(store.clone(), *request), runtime);
            }
        }
    }
}

fn take_parcel(shared: &Shared, now: Micros, parcel: Parcel) {
    match parcel {
        Parcel::Feed { feed, .. } => shared.gateway.borrow_mut().handle_feed(now, feed),
        Parcel::Relay { relay, .. } => shared.gateway.borrow_mut().handle_relay(now, relay),
        Parcel::Peer { .. } | Parcel::Gateway { .. } => {}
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

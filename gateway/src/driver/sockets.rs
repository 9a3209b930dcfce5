//! The open WebSockets. Each has a task that reads it, while the event loop writes to all of them.

use std::{
    cell::{Cell, RefCell},
    future::poll_fn,
    hint::black_box,
    io,
    rc::Rc,
    task::{Context, Poll, Waker},
};

use bytes::Bytes;
use futures_util::{FutureExt, SinkExt, StreamExt};
use gamegrid_contract::Micros;
use gamegrid_link::now;
use gamegrid_world::collections::Map;
use tokio::{sync::Notify, task::yield_now, time::timeout};
use tokio_tungstenite::{
    WebSocketStream,
    tungstenite::{
        Error, Message,
        error::ProtocolError,
        protocol::{CloseFrame, Role, WebSocketConfig, frame::coding::CloseCode},
    },
};

use super::{
    http::{LINGER, Opened, linger},
    transport::{self, Transport},
};
use crate::{Action, CloseReason, ConnectionId, Gateway, Settings, Violation};

pub struct Shared {
    #[cfg_attr(not(feature = "webtransport"), expect(dead_code))]
    pub thread: u8,
    pub gateway: RefCell<Gateway>,
    /// Wakes the event loop before the time that it went to sleep for.
    pub woken: Notify,
    loop_wakes_at: Cell<Micros>,
    sockets: RefCell<Map<ConnectionId, Entry>>,
    pub sessions: RefCell<Map<ConnectionId, Rc<dyn Session>>>,
    frame: RefCell<Vec<u8>>,
    turns: Cell<u64>,
}

/// A connection over WebTransport. Both sends return whether it can take more.
pub trait Session {
    fn write(&self, bytes: &[u8]) -> bool;
    fn send_datagram(&self, bytes: &Bytes) -> bool;
    fn close(&self, reason: CloseReason);
}

struct Entry {
    /// `None` once a close frame may have been sent, as no message may follow it.
    transport: Option<Transport>,
    socket: Rc<RefCell<Socket>>,
}

struct Socket {
    stream: WebSocketStream<Transport>,
    task: Waker,
    /// A write is unfinished. The task finishes it, and until then the machine sends nothing more.
    blocked: bool,
    closing: Option<CloseReason>,
}

/// A WebSocket's close code is this plus the reason.
pub const FIRST_CLOSE_CODE: u16 = 4000;
const READ_BUFFER_BYTES: usize = 512;

impl Shared {
    pub fn new(thread: u8, gateway: Gateway) -> Self {
        Self {
            thread,
            sessions: RefCell::default(),
            gateway: RefCell::new(gateway),
            woken: Notify::new(),
            loop_wakes_at: Cell::new(0),
            sockets: RefCell::default(),
            frame: RefCell::default(),
            turns: Cell::new(0),
        }
    }

    /// When the event loop must wake: at `latest`, or when the machine is due.
    pub fn sleep_until(&self, latest: Micros) -> Micros {
        self.loop_wakes_at.set(latest.min(self.gateway.borrow().wake_at()));
        self.loop_wakes_at.get()
    }

    /// Returns when the sockets have read what has come, or have had their time.
    ///
    /// One yield runs only a few dozen tasks. A gateway with a round always due would then miss
    /// acknowledgements, and stop writing to clients that keep up. So their time grows with that of
    /// the last `round`.
    pub async fn let_sockets_read(&self, round: Micros) {
        let (deadline, mut idle_yields) = (now() + READING_MICROS.max(round / 2), 0);
        // The first yield may only find out which sockets are readable.
        while idle_yields < 2 && now() < deadline {
            let before = self.turns.get();
            yield_now().await;
            if !self.sessions.borrow().is_empty() {
                // QUIC has tasks of its own, which count no turns. This one runs after them.
                let _ = tokio::spawn(async {}).await;
            }
            idle_yields = if self.turns.get() == before { idle_yields + 1 } else { 0 };
        }
    }

    /// How often the sockets' tasks have run.
    pub fn turns(&self) -> u64 {
        self.turns.get()
    }

    pub fn count_turn(&self) {
        self.turns.set(self.turns.get() + 1);
    }

    pub fn is_empty(&self) -> bool {
        self.sockets.borrow().is_empty() && self.sessions.borrow().is_empty()
    }

    /// Brings the sockets that `actions` write to into the cache, all at once.
    pub fn fetch(&self, actions: &[Action]) {
        let sockets = self.sockets.borrow();
        let transports = actions.iter().filter_map(|action| match action {
            Action::Write { connection, .. } => sockets.get(connection)?.transport.as_ref(),
            _ => None,
        });
        black_box(transports.map(Transport::touch).sum::<usize>());
    }

    pub fn write(&self, id: ConnectionId, bytes: &[u8]) {
        let (sockets, mut frame) = (self.sockets.borrow(), self.frame.borrow_mut());
        let Some(Entry { transport: Some(transport), socket }) = sockets.get(&id) else {
            return self.with_session(id, |session| session.write(bytes));
        };
        transport::frame(bytes, &mut frame);
        if !transport.send(&frame) {
            let mut socket = socket.borrow_mut();
            socket.blocked = true;
            socket.task.wake_by_ref();
            self.gateway.borrow_mut().handle_writable(now(), id, false);
        }
    }

    pub fn send_datagram(&self, id: ConnectionId, bytes: &Bytes) {
        self.with_session(id, |session| session.send_datagram(bytes));
    }

    fn with_session(&self, id: ConnectionId, send: impl FnOnce(&dyn Session) -> bool) {
        if self.sessions.borrow().get(&id).is_some_and(|session| !send(&**session)) {
            self.gateway.borrow_mut().handle_writable(now(), id, false);
        }
    }

    pub fn close(&self, id: ConnectionId, reason: CloseReason) {
        self.sessions.borrow().get(&id).inspect(|session| session.close(reason));
        if let Some(Entry { socket, .. }) = self.sockets.borrow().get(&id) {
            let mut socket = socket.borrow_mut();
            socket.closing = Some(reason);
            socket.task.wake_by_ref();
        }
    }

    /// Hands a WebSocket to the machine, and reads it until it ends.
    pub fn adopt(
        self: Rc<Self>,
        Opened { stream, rest, accepted_at, held, .. }: Opened,
        settings: &Settings,
    ) -> io::Result<impl Future<Output = ()> + use<>> {
        let limit = Some(settings.max_message_bytes as usize);
        let config = WebSocketConfig::default()
            .read_buffer_size(READ_BUFFER_BYTES)
            .max_message_size(limit)
            .max_frame_size(limit);
        let stream = WebSocketStream::from_partially_read(
            Transport::new(stream)?,
            rest,
            Role::Server,
            Some(config),
        );
        let stream = stream.now_or_never().expect("it does no IO");
        let id = self.tell(|gateway| gateway.handle_open(now(), accepted_at));
        let transport = Some(stream.get_ref().clone());
        let socket = Socket { stream, task: Waker::noop().clone(), blocked: false, closing: None };
        let socket = Rc::new(RefCell::new(socket));
        self.sockets.borrow_mut().insert(id, Entry { transport, socket: socket.clone() });
        Ok(async move {
            let _held = held;
            let mut reading = true;
            poll_fn(|cx| self.poll_socket(id, &mut socket.borrow_mut(), &mut reading, cx)).await;
            self.sockets.borrow_mut().entry(id).and_modify(|entry| entry.transport = None);
            let _ = Box::pin(timeout(LINGER, send_close_frame(&socket))).await;
            self.sockets.borrow_mut().remove(&id);
            if let Some(socket) = Rc::into_inner(socket) {
                Box::pin(linger(socket.into_inner().stream.into_inner())).await;
            }
        })
    }

    /// Is ready when either side has ended the connection.
    fn poll_socket(
        &self,
        id: ConnectionId,
        socket: &mut Socket,
        reading: &mut bool,
        cx: &mut Context<'_>,
    ) -> Poll<()> {
        socket.task.clone_from(cx.waker());
        self.count_turn();
        if socket.closing.is_some() {
            return Poll::Ready(());
        }
        let ended = |clean| {
            self.tell(|gateway| gateway.handle_closed(now(), id, clean));
            Poll::Ready(())
        };
        if socket.blocked
            && let Poll::Ready(result) = socket.stream.poll_flush_unpin(cx)
        {
            if result.is_err() {
                return ended(false);
            }
            socket.blocked = false;
            self.tell(|gateway| gateway.handle_writable(now(), id, true));
        }
        for _ in 0..MAX_MESSAGES_PER_TURN {
            let Poll::Ready(message) =
                (if *reading { socket.stream.poll_next_unpin(cx) } else { Poll::Pending })
            else {
                return Poll::Pending;
            };
            let result = match message {
                Some(Ok(Message::Binary(bytes))) => Ok(bytes),
                // An empty message says nothing, and counts against the rate.
                Some(Ok(Message::Ping(_) | Message::Pong(_))) => Ok(Bytes::new()),
                Some(Ok(Message::Close(frame))) => {
                    // A proxy that reloads closes with 1001 or no code, and its players come back.
                    return ended(frame.is_some_and(|frame| frame.code == CloseCode::Normal));
                }
                Some(Err(Error::Capacity(_))) => Err(Violation::TooLarge),
                Some(Err(Error::Protocol(ProtocolError::ResetWithoutClosingHandshake))) => {
                    return ended(false);
                }
                Some(Ok(_) | Err(Error::Protocol(_) | Error::Utf8(_))) => Err(Violation::NotBinary),
                Some(Err(_)) | None => return ended(false),
            };
            *reading = result.is_ok();
            self.tell(|gateway| match result {
                Ok(bytes) => gateway.handle_message(now(), id, bytes),
                Err(violation) => gateway.handle_violation(now(), id, violation),
            });
        }
        cx.waker().wake_by_ref();
        Poll::Pending
    }

    pub fn tell<T>(&self, handle: impl FnOnce(&mut Gateway) -> T) -> T {
        let mut gateway = self.gateway.borrow_mut();
        let result = handle(&mut gateway);
        if gateway.wake_at() < self.loop_wakes_at.get() {
            self.loop_wakes_at.set(gateway.wake_at());
            self.woken.notify_one();
        }
        result
    }
}

/// The longest that reading puts off the next round, while rounds are short.
const READING_MICROS: Micros = 10_000;
/// After so many, the other sockets get their turn.
const MAX_MESSAGES_PER_TURN: usize = 32;

/// Sends our close frame, or the answer to the client's.
async fn send_close_frame(socket: &RefCell<Socket>) {
    let frame = socket.borrow().closing.map(|reason| CloseFrame {
        code: (FIRST_CLOSE_CODE + reason as u16).into(),
        reason: reason.as_str_name().trim_start_matches("CLOSE_REASON_").into(),
    });
    if frame.is_some() {
        let _ = socket.borrow_mut().stream.start_send_unpin(Message::Close(frame));
    }
    let _ = poll_fn(|cx| socket.borrow_mut().stream.poll_flush_unpin(cx)).await;
}

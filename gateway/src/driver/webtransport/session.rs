//! One open session. The event loop sends, one task reads its datagrams, and another does all else.

use std::{
    cell::{Cell, RefCell},
    convert::Infallible,
    future::poll_fn,
    io,
    pin::Pin,
    rc::Rc,
    task::{Context, Poll, Waker, ready},
    time::Duration,
};

use bytes::{Buf, BufMut, Bytes, BytesMut};
use futures_util::StreamExt;
use gamegrid_contract::Micros;
use gamegrid_link::now;
use tokio::{
    io::AsyncWrite,
    sync::Notify,
    task::spawn_local,
    time::{sleep, timeout},
};
use tokio_util::codec::{LengthDelimitedCodec, LengthDelimitedCodecError};
use web_transport_quinn::{RecvStream, SendStream};

use crate::{
    CloseReason, ConnectionId, Settings, Violation,
    driver::{
        http::LINGER,
        sockets::{FIRST_CLOSE_CODE, Session, Shared},
    },
};

pub struct Opened {
    pub session: web_transport_quinn::Session,
    pub stream: (SendStream, RecvStream),
}

struct Link {
    session: web_transport_quinn::Session,
    stream: RefCell<SendStream>,
    /// The messages that QUIC has yet to take, each after its length.
    unwritten: RefCell<BytesMut>,
    /// The machine has been told to send no more.
    is_blocked: Cell<bool>,
    closing: Cell<Option<CloseReason>>,
    /// Wakes the writer, and the task's end.
    work: Notify,
    closed: Notify,
    datagram_sent_at: Cell<Micros>,
    /// QUIC's room for datagrams when none waits.
    datagram_space: usize,
}

/// A datagram that has waited so long is held up by congestion, and not by the round that sent it.
const CONGESTED_MICROS: Micros = 20_000;

/// An update has the bytes of at most half a second, and some that earlier ones left.
pub fn datagram_buffer_bytes(settings: &Settings) -> usize {
    settings.bytes_per_second.clamp(16 << 10, 2 << 20) as usize
}

/// Hands the session to the machine, and reads it until it ends.
pub async fn serve(shared: Rc<Shared>, opened: Opened, accepted_at: Micros, settings: &Settings) {
    let Opened { session, stream: (send, receive) } = opened;
    let id = shared.tell(|gateway| gateway.handle_open_with_datagrams(now(), accepted_at));
    let link = Rc::new(Link {
        datagram_space: session.datagram_send_buffer_space(),
        session,
        stream: RefCell::new(send),
        unwritten: RefCell::default(),
        is_blocked: Cell::new(false),
        closing: Cell::new(None),
        work: Notify::new(),
        closed: Notify::new(),
        datagram_sent_at: Cell::new(0),
    });
    shared.sessions.borrow_mut().insert(id, link.clone());
    // In this task, each datagram would also have the stream polled. It ends with the session.
    spawn_local(link.clone().read_datagrams(shared.clone(), id));
    let lingered = async {
        link.closed.notified().await;
        sleep(LINGER).await;
    };
    tokio::select! {
        biased;
        () = link.read_messages(&shared, id, receive, settings) => {}
        _ = link.finish_writes(&shared, id) => {}
        () = lingered => {}
    }
    shared.tell(|gateway| gateway.handle_closed(now(), id, false));
    shared.sessions.borrow_mut().remove(&id);
    let reason = link.closing.get().unwrap_or(CloseReason::Unspecified);
    link.session.close(u32::from(FIRST_CLOSE_CODE) + reason as u32, &[]);
    let _ = timeout(LINGER, link.session.closed()).await;
}

impl Session for Link {
    fn write(&self, bytes: &[u8]) -> bool {
        let is_behind = !self.unwritten.borrow().is_empty();
        {
            let mut unwritten = self.unwritten.borrow_mut();
            unwritten.reserve(size_of::<u32>() + bytes.len());
            unwritten.put_u32(bytes.len() as u32);
            unwritten.put_slice(bytes);
        }
        // Written at once, it shares a packet with the round's datagram.
        let flush = || self.poll_flush(&mut Context::from_waker(Waker::noop()));
        if !is_behind && !matches!(flush(), Poll::Ready(Ok(()))) {
            self.work.notify_one();
        }
        self.block_if(is_behind)
    }

    fn send_datagram(&self, bytes: &Bytes) -> bool {
        let now = now();
        let is_later_round = self.datagram_sent_at.replace(now) + CONGESTED_MICROS < now;
        let is_congested = is_later_round && self.has_waiting_datagrams();
        // An error comes again with the next read.
        let _ = self.session.send_datagram(bytes.clone());
        self.block_if(is_congested)
    }

    /// The client ends the session when it has read the `Close`.
    fn close(&self, reason: CloseReason) {
        self.closing.set(Some(reason));
        self.closed.notify_one();
    }
}

impl Link {
    fn block_if(&self, blocks: bool) -> bool {
        if blocks && !self.is_blocked.replace(true) {
            self.work.notify_one();
        }
        !blocks
    }

    fn has_waiting_datagrams(&self) -> bool {
        self.session.datagram_send_buffer_space() < self.datagram_space
    }

    fn poll_flush(&self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let (mut stream, mut unwritten) = (self.stream.borrow_mut(), self.unwritten.borrow_mut());
        while !unwritten.is_empty() {
            let count = ready!(Pin::new(&mut *stream).poll_write(cx, &unwritten))?;
            unwritten.advance(count);
        }
        // The room of a large message is given back.
        *unwritten = BytesMut::new();
        Poll::Ready(Ok(()))
    }

    /// Writes what QUIC did not take at once, and tells the machine when it may send again.
    async fn finish_writes(&self, shared: &Shared, id: ConnectionId) -> io::Result<Infallible> {
        loop {
            poll_fn(|cx| self.poll_flush(cx)).await?;
            if !self.is_blocked.get() {
                self.work.notified().await;
            } else if self.has_waiting_datagrams() {
                sleep(Duration::from_micros(CONGESTED_MICROS / 4)).await;
            } else {
                self.is_blocked.set(false);
                shared.tell(|gateway| gateway.handle_writable(now(), id, true));
            }
        }
    }

    async fn read_messages(
        &self,
        shared: &Shared,
        id: ConnectionId,
        stream: RecvStream,
        settings: &Settings,
    ) {
        let limit = settings.max_message_bytes as usize;
        let mut messages = LengthDelimitedCodec::builder().max_frame_length(limit).new_read(stream);
        loop {
            match messages.next().await {
                Some(Ok(bytes)) => {
                    shared.tell(|gateway| gateway.handle_message(now(), id, bytes.freeze()))
                }
                Some(Err(error))
                    if error.get_ref().is_some_and(|it| it.is::<LengthDelimitedCodecError>()) =>
                {
                    shared.tell(|gateway| gateway.handle_violation(now(), id, Violation::TooLarge));
                    return std::future::pending().await;
                }
                _ => return,
            }
            shared.count_turn();
        }
    }

    async fn read_datagrams(self: Rc<Self>, shared: Rc<Shared>, id: ConnectionId) {
        while let Ok(bytes) = self.session.read_datagram().await {
            shared.tell(|gateway| gateway.handle_datagram(now(), id, bytes));
            shared.count_turn();
        }
        self.closed.notify_one();
    }
}

//! The bytes under a WebSocket.
//!
//! The library reads the socket and writes its control frames. Updates are framed here and go
//! straight out, as the library's buffers and wakers would be read from cold memory for each client
//! in each tick. Both take turns frame by frame, since a write is always taken whole.

use std::{
    cell::RefCell,
    io,
    pin::Pin,
    rc::Rc,
    task::{Context, Poll, Waker, ready},
};

use bytes::{Buf, Bytes};
use socket2::SockRef;
use tokio::{
    io::{AsyncRead, AsyncWrite, ReadBuf},
    net::TcpStream,
};
use tokio_rustls::server::TlsStream;
use tokio_tungstenite::tungstenite::protocol::frame::{
    FrameHeader,
    coding::{Data, OpCode},
};
use tokio_util::either::Either;

/// Clones share the connection.
#[derive(Clone)]
pub struct Transport(Rc<RefCell<Buffered>>);

/// Plain, or with TLS.
pub type Stream = Either<TcpStream, Box<TlsStream<TcpStream>>>;

/// Replaces the contents of `frame` by a binary message.
pub fn frame(message: &[u8], frame: &mut Vec<u8>) {
    frame.clear();
    let header = FrameHeader { opcode: OpCode::Data(Data::Binary), ..FrameHeader::default() };
    header.format(message.len() as u64, frame).expect("a Vec takes every write");
    frame.extend_from_slice(message);
}

impl Transport {
    /// Takes the connection over from the runtime that accepted it, so that it wakes this thread.
    pub fn new(mut stream: Stream) -> io::Result<Self> {
        let tcp = match &mut stream {
            Either::Left(tcp) => tcp,
            Either::Right(tls) => tls.get_mut().0,
        };
        *tcp = TcpStream::from_std(SockRef::from(&*tcp).try_clone()?.into())?;
        Ok(Self(Rc::new(RefCell::new(Buffered { stream, backlog: Bytes::new() }))))
    }

    /// Takes a frame, and says whether it has gone out. If not, flush to finish it or to get the
    /// error.
    pub fn send(&self, frame: &[u8]) -> bool {
        let (inner, cx) = (&mut *self.0.borrow_mut(), &mut Context::from_waker(Waker::noop()));
        match &inner.stream {
            // Tokio would first ask its own record of the socket, which is one more cold read.
            Either::Left(tcp) if inner.backlog.is_empty() => {
                let count = SockRef::from(tcp).send(frame).unwrap_or(0);
                inner.keep(&frame[count..]);
                count == frame.len()
            }
            _ => {
                inner.take(cx, frame);
                matches!(inner.poll_flush(cx), Poll::Ready(Ok(())))
            }
        }
    }

    /// Brings the connection into the cache.
    pub fn touch(&self) -> usize {
        self.0.borrow().backlog.len()
    }
}

impl AsyncRead for Transport {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        self.0.borrow_mut().duplex().poll_read(cx, buffer)
    }
}

impl AsyncWrite for Transport {
    fn poll_write(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let mut inner = self.0.borrow_mut();
        ready!(inner.poll_backlog(cx))?;
        inner.take(cx, bytes);
        Poll::Ready(Ok(bytes.len()))
    }

    fn poll_flush(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.0.borrow_mut().poll_flush(cx)
    }

    fn poll_shutdown(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let mut inner = self.0.borrow_mut();
        ready!(inner.poll_backlog(cx))?;
        inner.duplex().poll_shutdown(cx)
    }
}

struct Buffered {
    stream: Stream,
    /// What was taken and is not written. The machine sends a blocked client only its close.
    backlog: Bytes,
}

impl Buffered {
    fn duplex(&mut self) -> Pin<&mut Stream> {
        Pin::new(&mut self.stream)
    }

    /// An error leaves the bytes in the backlog, and comes again when that is written.
    fn take(&mut self, cx: &mut Context<'_>, mut bytes: &[u8]) {
        if self.backlog.is_empty()
            && let Poll::Ready(Ok(count)) = self.duplex().poll_write(cx, bytes)
        {
            bytes.advance(count);
        }
        self.keep(bytes);
    }

    fn keep(&mut self, bytes: &[u8]) {
        if !bytes.is_empty() {
            self.backlog = [&self.backlog, bytes].concat().into();
        }
    }

    fn poll_backlog(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        while !self.backlog.is_empty() {
            let backlog = self.backlog.clone();
            match ready!(self.duplex().poll_write(cx, &backlog))? {
                0 => return Poll::Ready(Err(io::ErrorKind::WriteZero.into())),
                count if count == backlog.len() => self.backlog = Bytes::new(),
                count => self.backlog.advance(count),
            }
        }
        Poll::Ready(Ok(()))
    }

    fn poll_flush(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        ready!(self.poll_backlog(cx))?;
        self.duplex().poll_flush(cx)
    }
}

//! The bytes under a WebSocket.
//!
//! The library reads the socket and writes its control frames. Updates are framed here and go
//! straight out, as the library's buffers and wakers would be read from cold memory for each client
//! in each tick. Both take turns frame by frame, since a write is always taken whole.

use std::{
    io,
    pin::Pin,
    task::{Context, Poll, Waker, ready},
};

use bytes::{Buf, Bytes};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio_tungstenite::tungstenite::protocol::frame::{
    FrameHeader,
    coding::{Data, OpCode},
};

use super::http::Stream;

pub struct Wire {
    pub stream: Stream,
    /// What was taken and is not written. The machine sends a blocked client only its close.
    backlog: Bytes,
}

/// Replaces the contents of `frame` by a binary message.
pub fn frame(message: &[u8], frame: &mut Vec<u8>) {
    frame.clear();
    let header = FrameHeader { opcode: OpCode::Data(Data::Binary), ..FrameHeader::default() };
    header.format(message.len() as u64, frame).expect("a Vec takes every write");
    frame.extend_from_slice(message);
}

impl Wire {
    pub fn new(stream: Stream) -> Self {
        Self { stream, backlog: Bytes::new() }
    }

    /// Takes a frame, and says whether it has gone out. If not, flush to finish it or to get the
    /// error.
    pub fn send(&mut self, frame: &[u8]) -> bool {
        let cx = &mut Context::from_waker(Waker::noop());
        self.take(cx, frame);
        matches!(Pin::new(self).poll_flush(cx), Poll::Ready(Ok(())))
    }

    fn take(&mut self, cx: &mut Context<'_>, mut bytes: &[u8]) {
        if self.backlog.is_empty()
            && let Poll::Ready(Ok(count)) = Pin::new(&mut self.stream).poll_write(cx, bytes)
        {
            bytes.advance(count);
        }
        if !bytes.is_empty() {
            self.backlog = [&self.backlog, bytes].concat().into();
        }
    }

    fn poll_backlog(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        while !self.backlog.is_empty() {
            match ready!(Pin::new(&mut self.stream).poll_write(cx, &self.backlog))? {
                0 => return Poll::Ready(Err(io::ErrorKind::WriteZero.into())),
                count if count == self.backlog.len() => self.backlog = Bytes::new(),
                count => self.backlog.advance(count),
            }
        }
        Poll::Ready(Ok(()))
    }
}

impl AsyncRead for Wire {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(cx, buffer)
    }
}

impl AsyncWrite for Wire {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        ready!(self.poll_backlog(cx))?;
        self.take(cx, bytes);
        Poll::Ready(Ok(bytes.len()))
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        ready!(self.poll_backlog(cx))?;
        Pin::new(&mut self.stream).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        ready!(self.poll_backlog(cx))?;
        Pin::new(&mut self.stream).poll_shutdown(cx)
    }
}

//! A client's WebSocket that never blocks, and takes one system call to read a message.

use std::io::{self, ErrorKind::WouldBlock, Read, Write};

use bytes::Bytes;
use mio::{Interest, Registry, Token, net::TcpStream};
use tokio_tungstenite::tungstenite::{
    ClientHandshake, Error, HandshakeError, Message, WebSocket,
    client::client_with_config,
    handshake::{MidHandshake, client::Response},
    protocol::WebSocketConfig,
};

pub struct Socket {
    opening: Option<Box<MidHandshake<ClientHandshake<Wire>>>>,
    open: Option<WebSocket<Wire>>,
}

type Handshake = Result<(WebSocket<Wire>, Response), HandshakeError<ClientHandshake<Wire>>>;

impl Socket {
    pub fn connect(url: &str, registry: &Registry, token: Token) -> io::Result<Self> {
        let address = url.split('/').nth(2).ok_or(io::ErrorKind::InvalidInput)?;
        let stream = std::net::TcpStream::connect(address)?;
        stream.set_nodelay(true)?;
        stream.set_nonblocking(true)?;
        let mut stream = TcpStream::from_std(stream);
        registry.register(&mut stream, token, Interest::READABLE)?;
        let config = WebSocketConfig::default().read_buffer_size(2_048);
        let wire = Wire { stream, is_drained: true };
        let mut socket = Self { opening: None, open: None };
        socket.go_on(client_with_config(url, wire, Some(config)))?;
        Ok(socket)
    }

    pub fn is_open(&self) -> bool {
        self.open.is_some()
    }

    /// Call it when the poll reports the socket, and then [`receive`](Self::receive) until `None`.
    pub fn handle_readable(&mut self) -> io::Result<()> {
        if let Some(mut opening) = self.opening.take() {
            opening.get_mut().get_mut().is_drained = false;
            self.go_on(opening.handshake())?;
        } else if let Some(open) = &mut self.open {
            open.get_mut().is_drained = false;
        }
        Ok(())
    }

    pub fn receive(&mut self) -> io::Result<Option<Bytes>> {
        match self.open.as_mut().map(WebSocket::read) {
            None => Ok(None),
            Some(Ok(Message::Binary(bytes))) => Ok(Some(bytes)),
            Some(Ok(other)) => Err(io::Error::other(format!("the gateway sent {other:?}"))),
            Some(Err(Error::Io(error))) if error.kind() == WouldBlock => Ok(None),
            Some(Err(error)) => Err(io::Error::other(error)),
        }
    }

    pub fn send(&mut self, bytes: Vec<u8>) -> io::Result<()> {
        let open = self.open.as_mut().ok_or(io::ErrorKind::NotConnected)?;
        open.send(Message::Binary(bytes.into())).map_err(io::Error::other)
    }

    fn go_on(&mut self, handshake: Handshake) -> io::Result<()> {
        match handshake {
            Ok((open, _)) => self.open = Some(open),
            Err(HandshakeError::Interrupted(opening)) => self.opening = Some(Box::new(opening)),
            Err(HandshakeError::Failure(error)) => return Err(io::Error::other(error)),
        }
        Ok(())
    }
}

struct Wire {
    stream: TcpStream,
    /// A read that did not fill its buffer took all there was, and the poll reports any more.
    is_drained: bool,
}

impl Read for Wire {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.is_drained {
            return Err(WouldBlock.into());
        }
        let count = self.stream.read(buffer)?;
        self.is_drained = count < buffer.len();
        Ok(count)
    }
}

impl Write for Wire {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.stream.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

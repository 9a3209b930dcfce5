//! A loopback proxy whose connections can be cut without being closed.

use std::{io, net::SocketAddr};

use tokio::{
    io::copy_bidirectional,
    net::{TcpListener, TcpStream},
    runtime::Runtime,
    sync::watch,
};

/// It ends, with all its connections, when it is dropped.
pub struct Proxy {
    address: SocketAddr,
    is_cut: watch::Sender<bool>,
    _runtime: Runtime,
}

impl Proxy {
    /// Forwards to this port of loopback.
    pub fn start(port: u16) -> Self {
        let runtime = super::runtime();
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).expect("a port is free");
        let address = listener.local_addr().expect("it listens");
        let (is_cut, watched) = watch::channel(false);
        runtime.spawn(async move {
            while let Ok((near, _)) = listener.accept().await {
                tokio::spawn(forward(near, port, watched.clone()));
            }
        });
        Self { address, is_cut, _runtime: runtime }
    }

    pub fn address(&self) -> String {
        self.address.to_string()
    }

    /// Silences, for good, the open connections and those that come before [`mend`](Self::mend).
    pub fn cut(&self) {
        self.is_cut.send_replace(true);
    }

    /// Lets new connections through.
    pub fn mend(&self) {
        self.is_cut.send_replace(false);
    }
}

async fn forward(
    mut near: TcpStream,
    port: u16,
    mut is_cut: watch::Receiver<bool>,
) -> io::Result<()> {
    let mut far = TcpStream::connect(("127.0.0.1", port)).await?;
    near.set_nodelay(true)?;
    far.set_nodelay(true)?;
    tokio::select! {
        biased;
        _ = is_cut.wait_for(|is_cut| *is_cut) => {}
        copied = copy_bidirectional(&mut near, &mut far) => return copied.map(drop),
    }
    std::future::pending().await
}

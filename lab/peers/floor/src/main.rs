//! The least that a WebSocket server can do: one ready message to each client, 20 times a second.
//!
//! `floor server|client`, with N and PORT in the environment.

use std::{
    env,
    net::SocketAddr,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
    time::{Duration, Instant},
};

use futures_util::{SinkExt, StreamExt};
use tokio::{net::TcpListener, time::MissedTickBehavior};
use tokio_tungstenite::tungstenite::{Bytes, Message, protocol::WebSocketConfig};

static PAYLOAD: [u8; 300] = [0x5a; 300];
const LIFE: Duration = Duration::from_secs(120);

fn main() {
    let setting = |name| env::var(name).ok().and_then(|it| it.parse::<u16>().ok()).expect(name);
    let (clients, address) = (setting("N").into(), ([127, 0, 0, 1], setting("PORT")).into());
    // The default is 128 KiB for each socket.
    let config = WebSocketConfig::default().read_buffer_size(4_096);
    let run = async {
        match env::args().nth(1).as_deref() {
            Some("server") => serve(address, clients, config).await,
            _ => drain(address, clients, config).await,
        }
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(async { tokio::time::timeout(LIFE, run).await.ok() });
}

async fn serve(address: SocketAddr, clients: usize, config: WebSocketConfig) {
    let report = |ticks, players| println!(r#"STAT {{"ticks":{ticks},"players":{players}}}"#);
    let listener = TcpListener::bind(address).await.unwrap();
    report(0, 0);
    let mut sockets = Vec::new();
    while sockets.len() < clients {
        let (stream, _) = listener.accept().await.unwrap();
        stream.set_nodelay(true).unwrap();
        let socket = tokio_tungstenite::accept_async_with_config(stream, Some(config)).await;
        sockets.push(socket.unwrap());
    }
    let mut interval = tokio::time::interval(Duration::from_millis(50));
    interval.set_missed_tick_behavior(MissedTickBehavior::Skip);
    for tick in 0.. {
        interval.tick().await;
        if tick % 20 == 0 {
            report(tick, clients);
        }
        for socket in &mut sockets {
            socket.send(Message::Binary(Bytes::from_static(&PAYLOAD))).await.unwrap();
        }
    }
}

async fn drain(address: SocketAddr, clients: usize, config: WebSocketConfig) {
    static BYTES: AtomicUsize = AtomicUsize::new(0);
    for _ in 0..clients {
        let url = format!("ws://{address}");
        let connected = tokio_tungstenite::connect_async_with_config(url, Some(config), true).await;
        let (mut socket, _) = connected.unwrap();
        tokio::spawn(async move {
            while let Some(Ok(message)) = socket.next().await {
                BYTES.fetch_add(message.len(), Relaxed);
            }
        });
    }
    let (mut report_at, mut seen) = (Instant::now(), 0);
    loop {
        // Nap between polls, so that the server does not pay to wake this process.
        if std::mem::replace(&mut seen, BYTES.load(Relaxed)) == seen {
            std::thread::sleep(Duration::from_millis(2));
        }
        tokio::task::yield_now().await;
        if Instant::now() >= report_at {
            report_at += Duration::from_secs(1);
            println!(r#"STAT {{"bytes":{}}}"#, BYTES.load(Relaxed));
        }
    }
}

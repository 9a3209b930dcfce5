use std::{
    io::{self, Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, Ordering::SeqCst},
        mpsc,
    },
    thread,
    time::{Duration, Instant},
};

/// Forwards to a port of loopback, with a delay, and counts what its clients do.
pub struct Relay {
    port: u16,
    counts: Arc<Counts>,
}

#[derive(Default)]
struct Counts {
    connections: AtomicU64,
    round_trips: AtomicU64,
    is_closed: AtomicBool,
}

impl Relay {
    pub fn start(to_port: u16, round_trip: Duration) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").expect("a port is free");
        let port = listener.local_addr().expect("it listens").port();
        let relay = Self { port, counts: Arc::default() };
        let counts = relay.counts.clone();
        thread::spawn(move || {
            for near in listener.incoming().flatten().take_while(|_| !counts.is_closed.load(SeqCst))
            {
                counts.connections.fetch_add(1, SeqCst);
                let counts = counts.clone();
                thread::spawn(move || serve(&near, to_port, round_trip / 2, &counts));
            }
        });
        relay
    }

    /// A URL of the server's, made to lead through the relay.
    pub fn url(&self, server: &crate::Postgres) -> String {
        server.url().replace(&format!(":{}/", server.port()), &format!(":{}/", self.port))
    }

    /// How many have been opened.
    pub fn connections(&self) -> u64 {
        self.counts.connections.load(SeqCst)
    }

    /// How often a client has sent something after the server had.
    pub fn round_trips(&self) -> u64 {
        self.counts.round_trips.load(SeqCst)
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.counts.is_closed.store(true, SeqCst);
        // It wakes the listener. Each open connection ends with its client.
        TcpStream::connect(("127.0.0.1", self.port)).ok();
    }
}

fn serve(near: &TcpStream, port: u16, delay: Duration, counts: &Counts) -> io::Result<()> {
    let far = TcpStream::connect(("127.0.0.1", port))?;
    near.set_nodelay(true)?;
    far.set_nodelay(true)?;
    let is_answered = AtomicBool::new(true);
    let asked = || _ = counts.round_trips.fetch_add(is_answered.swap(false, SeqCst).into(), SeqCst);
    thread::scope(|scope| {
        scope.spawn(|| forward(near, &far, delay, asked, || ()));
        forward(&far, near, delay, || (), || is_answered.store(true, SeqCst));
    });
    Ok(())
}

fn forward(
    mut from: &TcpStream,
    mut to: &TcpStream,
    delay: Duration,
    after_read: impl Fn(),
    before_write: impl Fn() + Send,
) {
    let (sender, under_way) = mpsc::sync_channel::<(Instant, Vec<u8>)>(1_024);
    thread::scope(|scope| {
        scope.spawn(move || {
            for (due, bytes) in under_way {
                thread::sleep(due.saturating_duration_since(Instant::now()));
                before_write();
                if to.write_all(&bytes).is_err() {
                    break;
                }
            }
            to.shutdown(Shutdown::Both).ok();
        });
        let mut buffer = vec![0; 1 << 16];
        while let Ok(count @ 1..) = from.read(&mut buffer) {
            after_read();
            if sender.send((Instant::now() + delay, buffer[..count].to_vec())).is_err() {
                break;
            }
        }
        drop(sender);
    });
}

//! What commands that run long print: their lines, and their progress.

use std::{
    io::{self, BufWriter, Write},
    ops::ControlFlow,
    time::{Duration, Instant},
};

use crate::cli::failure::Failure;

/// Standard output, for many lines. It breaks off when the reader has gone, as `head` does.
pub(super) struct Lines {
    out: BufWriter<io::Stdout>,
    pub count: u64,
    pub error: Option<io::Error>,
}

impl Lines {
    pub fn new() -> Self {
        Self { out: BufWriter::new(io::stdout()), count: 0, error: None }
    }

    pub fn write(&mut self, line: &str) -> ControlFlow<()> {
        self.count += 1;
        self.error = self.error.take().or_else(|| writeln!(self.out, "{line}").err());
        if self.error.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    pub fn flush(&mut self) -> Result<(), Failure> {
        self.error = self.error.take().or_else(|| self.out.flush().err());
        match self.error.as_ref().filter(|error| error.kind() != io::ErrorKind::BrokenPipe) {
            Some(error) => {
                Err(Failure::new(format!("the output is cut short: {error}"), "make room for it"))
            }
            None => Ok(()),
        }
    }
}

/// When it last told.
pub(super) struct Progress(Instant);

impl Progress {
    const INTERVAL: Duration = Duration::from_secs(2);

    pub fn new() -> Self {
        Self(Instant::now())
    }

    pub fn tell(&mut self, text: impl FnOnce() -> String) {
        if self.0.elapsed() >= Self::INTERVAL {
            self.0 = Instant::now();
            tracing::info!("{}", text());
        }
    }
}

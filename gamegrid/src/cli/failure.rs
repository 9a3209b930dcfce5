//! Why a command ends badly.

use std::{
    fmt::Display,
    io::{self, Write},
    process::ExitCode,
};

/// The cause, and usually a line that starts with `help:` and gives the way out.
#[derive(Debug)]
pub(crate) struct Failure {
    pub(crate) text: String,
    code: u8,
}

impl Failure {
    pub(crate) fn new(cause: impl Display, help: impl Display) -> Self {
        Self { text: format!("{cause}\nhelp: {help}"), code: 1 }
    }

    /// A mistake in the flags, variables or configuration file.
    pub(crate) fn usage(cause: impl Display, help: impl Display) -> Self {
        Self { code: 2, ..Self::new(cause, help) }
    }

    /// Such a mistake, as another crate has worded it.
    pub(crate) fn of_setting(error: impl std::error::Error) -> Self {
        Self { code: 2, ..error.into() }
    }

    /// Gives `help`, unless the cause has brought its own.
    pub(crate) fn or_help(cause: impl Display, help: impl Display) -> Self {
        let text = cause.to_string();
        if text.contains("\nhelp: ") { Self { text, code: 1 } } else { Self::new(text, help) }
    }

    pub(crate) fn report(&self) -> ExitCode {
        let _ = writeln!(io::stderr(), "error: {}", self.text);
        ExitCode::from(self.code)
    }

    /// Reports it as an event of the log, unless the log's filter would hide it.
    pub(crate) fn log(&self) -> ExitCode {
        if !tracing::event_enabled!(tracing::Level::ERROR) {
            return self.report();
        }
        tracing::error!("{}", self.text);
        ExitCode::from(self.code)
    }
}

/// The errors of the other crates word their own help.
impl<E: std::error::Error> From<E> for Failure {
    fn from(error: E) -> Self {
        Self { text: error.to_string(), code: 1 }
    }
}

//! Losses that the world survives, and that an operator must hear of.

use std::fmt;

use crate::Input;

/// Something that went wrong for one entity, which goes on. It is no part of the world's hash.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Incident {
    /// The step failed with this input, and ran again without it.
    FailedInput { input: Input, reason: String },
    /// The input is no value of a declared type, so the game did not get it.
    MalformedInput { input: Input, reason: String },
    /// This many messages did not fit into the backlog of a skipped tick.
    DroppedMessages(usize),
    /// Some of the view is missing.
    FailedView { reason: String },
}

/// Continues a sentence that has named the entity. A reason is quoted, as it can hold a player's text.
impl fmt::Display for Incident {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::FailedInput { input, reason } | Self::MalformedInput { input, reason } => {
                let bytes = input.bytes();
                let shown = bytes[..bytes.len().min(MAX_SHOWN_BYTES)].escape_ascii();
                let why = match self {
                    Self::FailedInput { .. } => "on which its step failed",
                    _ => "which is malformed",
                };
                write!(f, "lost the input \"{shown}\", {why}: {reason:?}")
            }
            Self::DroppedMessages(count) => write!(
                f,
                "lost {count} messages, as {} already wait for it in an overloaded zone",
                crate::step::MAX_BACKLOG_MESSAGES
            ),
            Self::FailedView { reason } => write!(f, "has an incomplete view: {reason:?}"),
        }
    }
}

const MAX_SHOWN_BYTES: usize = 200;

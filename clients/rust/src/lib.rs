//! The Rust client of a gamegrid world.
//!
//! [`Client`] connects with tokio, and resumes or logs in again by itself. It is built on
//! [`Session`], which does no IO, for programs that bring their own sockets.
//!
//! ```no_run
//! use gamegrid_client::{Client, Credential, Event, Options};
//!
//! # async fn play() -> Result<(), gamegrid_client::Error> {
//! let options = Options::new(["ws://127.0.0.1:7777"], Credential::Guest("Ada".into()));
//! let mut client = Client::connect(options).await?;
//! client.input(b"jump".to_vec())?;
//! while client.session().pending_inputs() > 0 {
//!     if let Event::Entered(id) = client.next().await? {
//!         println!("{id} came into view");
//!     }
//! }
//! client.logout().await
//! # }
//! ```

#![warn(missing_docs)]

mod body;
mod client;
mod clock;
mod error;
mod event;
mod generations;
mod inputs;
mod options;
mod session;
mod socket;
mod tokens;
mod typed;
mod view;
#[cfg(feature = "webtransport")]
mod webtransport;

pub use body::Attachment;
pub use client::Client;
pub use error::{Ban, CloseReason, Closed, Error};
pub use event::{Credential, Event, PauseReason, Rules, Stats};
pub use gamegrid_schema::{
    Declaration, Declarations, EmitType, InputType, PartType, RawInputs, TopicType,
};
pub use inputs::Timing;
pub use options::Options;
pub use session::Session;
pub use typed::Schema;
pub use view::{Entity, EntityId, Position, View};

//! The gamegrid role that holds the clients. It knows no game code, and clients know no zones.
//!
//! [`Gateway`] makes every decision and does no IO. [`run`] drives one with sockets, the cluster's
//! link and the store.

mod driver;
mod machine;
mod mirror;
mod rate;
mod settings;
mod sight;
mod token;
mod topics;

pub use driver::{Config, Error, Page, run};
pub use machine::{
    Action, CloseReason, ConnectionId, Counters, DatagramOffer, Gateway, KeyFetch, Violation,
};
pub use settings::Settings;
pub use token::{Issuer, KeySet, KeySource, TokenKeyError, TokenKeys, sign_token, sign_token_for};

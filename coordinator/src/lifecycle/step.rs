//! What the machine asks of its driver.

use gamegrid_contract::{
    control::{Build, Directive, Order},
    epoch::StoreId,
};

use crate::machine::EventKind;

/// What the driver must do.
#[derive(Clone, Debug, PartialEq)]
#[expect(clippy::large_enum_variant, reason = "few are made, and none is kept")]
pub enum Step {
    /// Make this call, again and again if need be. No other is asked for until it is answered, or
    /// until [`Lifecycle::handle_lost`](crate::Lifecycle::handle_lost), which abandons it.
    Call(Call),
    /// Find out whether this build can take over the world that the given one wrote, and tell
    /// [`Lifecycle::handle_check`](crate::Lifecycle::handle_check).
    Check(Build),
    /// A term begins, on this store, whose world runs this build. Take new streams from members.
    Admit(Build, StoreId),
    /// The term goes on, and an update has given the world to this build.
    Expect(Build),
    /// Send this to every member.
    Direct(Directive),
    Log(EventKind, String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Call {
    /// Raise the term.
    Lead,
    /// Run these orders, up to the first that is fenced, and then read an overview.
    Refresh { term: u64, orders: Vec<Order> },
}

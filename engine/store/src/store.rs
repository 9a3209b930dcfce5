//! The store as each of its callers sees it.
//!
//! Every call blocks, so make it off the async workers. One that returns `Ok` is durable. `unix_ms`
//! is the caller's wall clock.

use std::ops::RangeInclusive;

use gamegrid_contract::{
    append::{Answer, Append, Restore},
    control::{Order, Overview},
    epoch::Reading,
    layout::{MemberId, ZoneId},
    login::{Ban, LoginAnswer, LoginRequest, Waiting},
    publication::{Backlog, BacklogRequest},
    runaway::RunawayReport,
};
use gamegrid_world::{EntityId, Key, Secret, Tick, entity::Snapshot, globals::Globals};

use crate::{
    Call, Command, Entry, Error, Holding, KeyInfo, KeyPage, KeyQuery, LetterStatus, Receipt,
    Replayable, RequestId, SetAside, TickRecord, Undeliverable, past::Transaction,
    recover::NewPast,
};

/// All of one world's durable state, for whoever opens it and hands each role its part.
pub trait Store: NodeStore + GatewayStore + CoordinatorStore + RecoveryStore {}

impl<S: NodeStore + GatewayStore + CoordinatorStore + RecoveryStore> Store for S {}

/// What every role needs.
pub trait StoreIdentity: Send + Sync {
    /// Which store this is, and how far it has come.
    fn reading(&self) -> Result<Reading, Error>;
}

/// What a zone node needs.
pub trait NodeStore: ZoneStore + CourierStore + StoreIdentity {}

impl<S: ZoneStore + CourierStore + StoreIdentity> NodeStore for S {}

/// What a zone needs.
pub trait ZoneStore: Send + Sync {
    fn restore(&self, zone: ZoneId, incarnation: u64) -> Result<Restore, Error>;

    /// Writes the append, then releases outputs and raises the floor, and then reads the answer.
    fn append(&self, append: &Append, unix_ms: u64) -> Result<Answer, Error>;

    /// Whether round trips are worth saving, by the next two calls in place of the last.
    /// [`Appender`](crate::Appender) makes that choice for a node.
    fn is_remote(&self) -> bool;

    /// Writes the appends of several zones, as far as it can in one transaction, and releases no tick.
    fn append_each(&self, appends: &[&Append], unix_ms: u64) -> Vec<Result<Appended, Error>>;

    /// Releases a bounded number of outputs, and raises the floor. Returns a turn for the rest.
    fn release(&self, turn: ReleaseTurn, unix_ms: u64) -> Result<Option<ReleaseTurn>, Error>;

    /// Keeps the report for the zone's next incarnations. A repeat changes nothing.
    fn report_runaway(&self, report: &RunawayReport) -> Result<(), Error>;
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Appended {
    pub answer: Answer,
    pub turn: Option<ReleaseTurn>,
    /// How many of its outputs moved a key's address at once, and so need no release.
    pub moved: usize,
}

/// Asks for a call of [`ZoneStore::release`]. Nothing is lost with one, as later appends bring more.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ReleaseTurn {
    pub(crate) floor: Tick,
    /// For the world's lock.
    pub(crate) waits: bool,
}

impl ReleaseTurn {
    /// The one turn that does for both.
    pub fn and(self, other: Self) -> Self {
        Self { floor: self.floor.min(other.floor), waits: self.waits || other.waits }
    }
}

/// What a node's courier needs, which carries calls to services.
pub trait CourierStore: Send + Sync {
    /// Leases up to `limit` calls. One that gets no reply within `lease_ms` is handed out again.
    fn take_calls(&self, limit: usize, lease_ms: u64, unix_ms: u64) -> Result<Vec<Call>, Error>;

    /// Mails the reply to a call, or returns `false` if it already has one.
    fn reply(
        &self,
        ticket: u64,
        result: &Result<Vec<u8>, String>,
        unix_ms: u64,
    ) -> Result<bool, Error>;
}

/// What a gateway needs.
pub trait GatewayStore: StoreIdentity {
    /// What was published in some released ticks.
    fn backlog(&self, request: BacklogRequest) -> Result<Backlog, Error>;

    /// Lets in the logins whose turn has come, and says which still wait.
    fn waiting(&self, unix_ms: u64) -> Result<Waiting, Error>;

    /// Answers the requests in order.
    fn logins(
        &self,
        gateway: MemberId,
        requests: &[LoginRequest],
        unix_ms: u64,
    ) -> Result<Vec<LoginAnswer>, Error>;
}

/// What a coordinator needs. It also serves operators.
pub trait CoordinatorStore: OperatorStore + StoreIdentity {
    /// Raises the term, which fences every earlier leader, and returns it.
    ///
    /// It also migrates a world of an earlier format, which until then can only be read. So call it
    /// only once the world is accepted.
    fn lead(&self) -> Result<u64, Error>;

    /// Gives a new world its secret, unless another process was first. Any other stays as it is.
    fn give_secret(&self, secret: &Secret) -> Result<(), Error>;

    fn order(&self, term: u64, order: &Order, unix_ms: u64) -> Result<(), Error>;

    /// Deletes a bounded amount of the history that neither the floor nor a replay of the last
    /// `keep_ticks` needs.
    fn prune(&self, keep_ticks: u64) -> Result<(), Error>;
}

/// What the admin API needs.
pub trait OperatorStore: ReadStore {
    /// Applies the command, unless this request is among the last [`MAX_RECEIPTS`](crate::MAX_RECEIPTS).
    fn command(&self, id: RequestId, command: &Command, unix_ms: u64) -> Result<Receipt, Error>;

    /// `None` if the request has not been applied.
    fn receipt(&self, id: RequestId) -> Result<Option<Receipt>, Error>;

    /// Ends the key's login, and returns whether it had one.
    fn kick(&self, key: &Key, reason: &str, unix_ms: u64) -> Result<bool, Error>;

    /// Mails an operator's text to the key. A repeat mails it again.
    fn send(&self, key: &Key, text: &str, unix_ms: u64) -> Result<(), Error>;

    /// A page of the bans, in a fixed order. Some may have ended.
    fn bans(&self, after: Option<&Key>, limit: usize) -> Result<Vec<Ban>, Error>;

    /// The globals with all revisions so far, also those whose tick is still to come.
    fn latest_globals(&self) -> Result<Globals, Error>;

    /// `None` if the key has never had a login or a letter.
    fn key(&self, key: &Key) -> Result<Option<KeyInfo>, Error>;

    fn list_keys(&self, query: &KeyQuery) -> Result<KeyPage, Error>;

    /// Of the letter that a command was [mailed](crate::Outcome::Mailed) as.
    fn letter_status(&self, key: &Key, seq: u64, released: Tick) -> Result<LetterStatus, Error>;

    /// Removes what names erased keys in the rows of others. Pruning does that too.
    fn sweep_erased(&self, unix_ms: u64) -> Result<(), Error>;

    /// A page of the set-aside entities, in a fixed order.
    fn set_aside(&self, after: Option<EntityId>, limit: usize) -> Result<Vec<SetAside>, Error>;

    /// Returns a set-aside entity to the world, or `false` if there is no such entity. One whose
    /// state is lost is refused until its row is whole again.
    fn retry_set_aside(&self, id: EntityId) -> Result<bool, Error>;

    /// Deletes a set-aside entity, or returns `false` if there is no such entity. Its unread mail
    /// becomes undeliverable.
    fn discard_set_aside(&self, id: EntityId, unix_ms: u64) -> Result<bool, Error>;

    /// How many letters all mailboxes hold. It stops counting at `limit`.
    fn unread_letters(&self, limit: usize) -> Result<u64, Error>;

    /// A page of the undeliverable mail, oldest first. The first page is after 0.
    fn undeliverable(&self, after: u64, limit: usize) -> Result<Vec<Undeliverable>, Error>;

    /// Mails an undeliverable letter again, or returns `false` if there is no such letter.
    fn retry_undeliverable(&self, id: u64, unix_ms: u64) -> Result<bool, Error>;

    /// Deletes an undeliverable letter, or returns `false` if there is no such letter.
    fn discard_undeliverable(&self, id: u64) -> Result<bool, Error>;
}

/// What [`recover`](crate::recover::recover) needs, and a [restoration](crate::past::Restoration).
pub trait RecoveryStore: ReadStore {
    /// Fences every role, and leaves the world stopped. It is refused if the world has gone on.
    fn replace_past(&self, past: &NewPast, unix_ms: u64) -> Result<(), Error>;

    #[doc(hidden)]
    fn write_with(&self, body: &mut Body<'_>) -> Result<(), Error>;
}

/// What `verify` and the checks before a start need. None of it writes.
pub trait ReadStore: Send + Sync {
    fn overview(&self) -> Result<Overview, Error>;

    /// A world that was given none has the [known](Secret::KNOWN) one. So has one of format 1, until
    /// it is migrated, which does not change its ids.
    fn secret(&self) -> Result<Secret, Error>;

    /// Visits every parked state and all mail in flight, a page at a time. With the world at the
    /// floor, that is all that a stopped world holds. On a running one, things move between pages.
    ///
    /// It leaves out damaged rows, which are set aside when they are needed.
    fn holdings(&self, visit: &mut dyn FnMut(Holding)) -> Result<(), Error>;

    /// The world at the start of a kept checkpoint's tick, such as the floor. Entities are in the
    /// order of their ids, and messages in that of `(from, n)`.
    fn world_at(&self, tick: Tick) -> Result<Snapshot, Error>;

    fn replayable(&self) -> Result<Replayable, Error>;

    /// The same, with a visit to all that is outside the world at that very instant. `visit` must
    /// not call the store.
    fn inventory(&self, visit: &mut dyn FnMut(Entry)) -> Result<Replayable, Error>;

    /// One record for each of the ticks. Ask for a few at a time.
    fn history(&self, ticks: RangeInclusive<Tick>) -> Result<Vec<TickRecord>, Error>;

    #[doc(hidden)]
    fn read_with(&self, body: &mut Body<'_>) -> Result<(), Error>;
}

/// What [`past`](crate::past) runs in a transaction of a store whose type it does not know.
pub(crate) type Body<'a> = dyn FnMut(Transaction<'_>) -> Result<(), Error> + 'a;

/// How a process opens a store.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// For all roles in one process. It creates the world, and locks its folder.
    Exclusive,
    /// For one role of a cluster. It creates the world.
    Shared,
    /// For reading a world, even one that is running.
    ReadOnly,
}

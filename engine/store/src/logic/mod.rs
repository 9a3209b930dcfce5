//! The store's rules, written once over [`Tx`](crate::tx::Tx).

mod addresses;
mod answer;
mod append;
mod arrivals;
mod backlog;
mod bans;
mod checkpoints;
mod commands;
pub(crate) mod damage;
mod edits;
mod epoch;
mod erasure;
mod globals;
mod history;
mod instances;
mod interims;
mod inventory;
mod layout;
mod listing;
mod lobby;
mod logins;
mod mailbox;
mod new_past;
mod operator;
mod passengers;
mod presence;
mod prune;
pub(crate) mod queues;
mod release;
mod relocation;
pub(crate) mod restoration;
mod retained;
mod rewound;
mod runaways;
mod secret;
pub(crate) mod stays;
mod undo;
mod update;
mod writer;

use std::ops::RangeInclusive;

use gamegrid_contract::{
    append::{Answer, Append, Restore},
    control::{Order, Overview},
    epoch::Reading,
    incident::Incident,
    layout::{MemberId, ZoneId},
    login::{Ban, LoginAnswer, LoginEnd, LoginRequest, Waiting},
    publication::{Backlog, BacklogRequest},
    runaway::RunawayReport,
};
use gamegrid_world::{
    EntityId, Key, Secret, Tick, entity::Snapshot, globals::Globals, journal::Letter,
};

pub(crate) use self::{
    append::changes_the_world, checkpoints::Chains, globals::unix_ms_at, prune::delete_batch,
    rewound::Rewound, writer::WorldWriter,
};
pub use self::{
    commands::{MAX_ANNOUNCEMENTS, MAX_RECEIPTS},
    erasure::{ERASED, ERASURE_GRACE_TICKS},
    lobby::{KEEP_PLACE_MS, MAX_QUEUE},
    mailbox::MAX_LETTERS,
    operator::MAX_PAGE,
    queues::{MAILBOX_CAPACITY, MAX_ARRIVALS, MAX_MAILBOXES, MAX_UNBORN},
    secret::draw_secret,
};
use crate::{
    Appended, Call, Command, CoordinatorStore, CourierStore, Entry, GatewayStore, Holding, KeyInfo,
    KeyPage, KeyQuery, LetterStatus, OperatorStore, ReadStore, Receipt, RecoveryStore, ReleaseTurn,
    Replayable, RequestId, SetAside, StoreIdentity, TickRecord, Undeliverable, ZoneStore,
    error::Result,
    format::{FORMAT_VERSION, migration},
    past::Transaction,
    recover::NewPast,
    rows::NEVER,
    store::Body,
    tx::{Access, Backend, Lock},
};

impl<B: Backend> StoreIdentity for B {
    fn reading(&self) -> Result<Reading> {
        self.transact(Access::Read, epoch::reading)
    }
}

impl<B: Backend> ZoneStore for B {
    fn restore(&self, zone: ZoneId, incarnation: u64) -> Result<Restore> {
        self.transact(Access::Read, |tx| history::Restoring::read(tx, zone, incarnation))?.unpack()
    }

    fn append(&self, append: &Append, unix_ms: u64) -> Result<Answer> {
        let (request, release) = (append::Request::new(append), append::Release::BeforeTheAnswer);
        append::alone(self, &request, release, unix_ms).map(|appended| appended.answer)
    }

    fn is_remote(&self) -> bool {
        B::IS_REMOTE
    }

    fn append_each(&self, appends: &[&Append], unix_ms: u64) -> Vec<Result<Appended>> {
        append::together(self, appends, unix_ms)
    }

    fn release(&self, turn: ReleaseTurn, unix_ms: u64) -> Result<Option<ReleaseTurn>> {
        let (world, set_aside) = damage::transact(self, Access::Write, unix_ms, |tx| {
            release::settle(tx, turn, unix_ms)
        })?;
        log(set_aside);
        // Only a turn that waits goes on, as any other would spin while the world is held.
        Ok((turn.waits && world.is_behind).then_some(ReleaseTurn { floor: world.floor, ..turn }))
    }

    fn report_runaway(&self, report: &RunawayReport) -> Result<()> {
        self.transact(Access::Write, |tx| runaways::file(tx, report))
    }
}

impl<B: Backend> RecoveryStore for B {
    fn replace_past(&self, past: &NewPast, unix_ms: u64) -> Result<()> {
        let records = new_past::pack(past);
        under_world_lock(self, unix_ms, |writer| new_past::write(writer, past, &records)).map(log)
    }

    fn write_with(&self, body: &mut Body<'_>) -> Result<()> {
        self.transact(Access::Write, |tx| body(Transaction(tx)))
    }
}

impl<B: Backend> CourierStore for B {
    fn take_calls(&self, limit: usize, lease_ms: u64, unix_ms: u64) -> Result<Vec<Call>> {
        // Couriers poll, and mostly find nothing.
        if !self.transact(Access::Read, |tx| operator::any_call_due(tx, unix_ms))? {
            return Ok(Vec::new());
        }
        in_epoch(self, unix_ms, |writer| operator::take_calls(writer, limit, lease_ms))
    }

    fn reply(&self, ticket: u64, result: &Result<Vec<u8>, String>, unix_ms: u64) -> Result<bool> {
        in_epoch(self, unix_ms, |writer| operator::reply(writer, ticket, result))
    }
}

impl<B: Backend> GatewayStore for B {
    fn logins(
        &self,
        gateway: MemberId,
        requests: &[LoginRequest],
        unix_ms: u64,
    ) -> Result<Vec<LoginAnswer>> {
        if requests.iter().all(|request| matches!(request, LoginRequest::Check { .. })) {
            return damage::transact(self, Access::Read, unix_ms, |tx| logins::check(tx, requests));
        }
        in_epoch(self, unix_ms, |writer| logins::answer(writer, gateway, requests))
    }

    fn waiting(&self, unix_ms: u64) -> Result<Waiting> {
        // Gateways poll, and mostly find that nobody's turn has come.
        let unchanged = self.transact(Access::Read, |tx| {
            let world = tx.world(Lock::None)?;
            lobby::waiting(tx, &world, unix_ms)
        });
        let advance = |writer: &mut WorldWriter<'_>| {
            lobby::Lobby::run(writer, |lobby| lobby.advance().map(|()| lobby.waiting()))
        };
        unchanged?.map_or_else(|| in_epoch(self, unix_ms, advance), Ok)
    }

    fn backlog(&self, request: BacklogRequest) -> Result<Backlog> {
        self.transact(Access::Read, |tx| backlog::read(tx, request))
    }
}

impl<B: Backend> CoordinatorStore for B {
    fn lead(&self) -> Result<u64> {
        self.transact(Access::Migrate, |tx| {
            let mut world = tx.world(Lock::Wait)?;
            if tx.format() < FORMAT_VERSION {
                migration::migrate(tx, &mut world)?;
            }
            world.term += 1;
            tx.put_world(&world)?;
            Ok(world.term)
        })
    }

    fn give_secret(&self, secret: &Secret) -> Result<()> {
        secret::give(self, secret)
    }

    fn order(&self, term: u64, order: &Order, unix_ms: u64) -> Result<()> {
        under_world_lock(self, unix_ms, |writer| layout::order(writer, term, order))
    }

    fn prune(&self, keep_ticks: u64) -> Result<()> {
        prune::prune(self, keep_ticks)
    }
}

impl<B: Backend> OperatorStore for B {
    fn command(&self, id: RequestId, command: &Command, unix_ms: u64) -> Result<Receipt> {
        in_epoch(self, unix_ms, |writer| commands::apply(writer, id, command))
    }

    fn receipt(&self, id: RequestId) -> Result<Option<Receipt>> {
        self.transact(Access::Read, |tx| commands::receipt(tx, id))
    }

    fn kick(&self, key: &Key, reason: &str, unix_ms: u64) -> Result<bool> {
        under_world_lock(self, unix_ms, |writer| {
            writer.end_login(key, LoginEnd::Kicked(reason.into()))
        })
    }

    fn send(&self, key: &Key, text: &str, unix_ms: u64) -> Result<()> {
        operator::check_size("text", text.len())?;
        under_world_lock(self, unix_ms, |writer| {
            writer.post(key, Letter::Admin { text: text.into() }, None)
        })
    }

    fn bans(&self, after: Option<&Key>, limit: usize) -> Result<Vec<Ban>> {
        damage::transact(self, Access::Read, 0, |tx| bans::page(tx, after, limit))
    }

    fn latest_globals(&self) -> Result<Globals> {
        self.transact(Access::Read, |tx| globals::before(tx, NEVER))
    }

    fn key(&self, key: &Key) -> Result<Option<KeyInfo>> {
        damage::transact(self, Access::Read, 0, |tx| operator::key(tx, key))
    }

    fn list_keys(&self, query: &KeyQuery) -> Result<KeyPage> {
        damage::transact(self, Access::Read, 0, |tx| listing::page(tx, query))
    }

    fn letter_status(&self, key: &Key, seq: u64, released: Tick) -> Result<LetterStatus> {
        damage::transact(self, Access::Read, 0, |tx| edits::letter_status(tx, key, seq, released))
    }

    fn sweep_erased(&self, unix_ms: u64) -> Result<()> {
        erasure::traces::sweep(self, unix_ms)
    }

    fn set_aside(&self, after: Option<EntityId>, limit: usize) -> Result<Vec<SetAside>> {
        damage::transact(self, Access::Read, 0, |tx| operator::set_aside(tx, after, limit))
    }

    fn retry_set_aside(&self, id: EntityId) -> Result<bool> {
        under_world_lock(self, 0, |writer| operator::retry_set_aside(writer, id))
    }

    fn discard_set_aside(&self, id: EntityId, unix_ms: u64) -> Result<bool> {
        under_world_lock(self, unix_ms, |writer| operator::discard_set_aside(writer, id))
    }

    fn unread_letters(&self, limit: usize) -> Result<u64> {
        self.transact(Access::Read, |tx| Ok(tx.world(Lock::None)?.unread_letters.min(limit as u64)))
    }

    fn undeliverable(&self, after: u64, limit: usize) -> Result<Vec<Undeliverable>> {
        damage::transact(self, Access::Read, 0, |tx| operator::undeliverable(tx, after, limit))
    }

    fn retry_undeliverable(&self, id: u64, unix_ms: u64) -> Result<bool> {
        under_world_lock(self, unix_ms, |writer| operator::retry_undeliverable(writer, id))
    }

    fn discard_undeliverable(&self, id: u64) -> Result<bool> {
        under_world_lock(self, 0, |writer| Ok(operator::take_undeliverable(writer, id)?.is_some()))
    }
}

impl<B: Backend> ReadStore for B {
    fn overview(&self) -> Result<Overview> {
        self.transact(Access::Read, layout::overview)
    }

    fn secret(&self) -> Result<Secret> {
        self.transact(Access::Read, |tx| Ok(tx.world(Lock::None)?.secret))
    }

    fn holdings(&self, visit: &mut dyn FnMut(Holding)) -> Result<()> {
        inventory::holdings(self, visit)
    }

    fn world_at(&self, tick: Tick) -> Result<Snapshot> {
        let (chains, globals) = self.transact(Access::Read, |tx| {
            history::check_kept(&tx.world(Lock::None)?, tick)?;
            Ok((Chains::read(tx, tick, |_| true)?, globals::before(tx, tick)?))
        })?;
        Ok(Snapshot { globals, ..chains.unpack()? })
    }

    fn replayable(&self) -> Result<Replayable> {
        self.transact(Access::Read, history::replayable)
    }

    fn inventory(&self, visit: &mut dyn FnMut(Entry)) -> Result<Replayable> {
        let (chains, replayable) = self.transact(Access::Read, |tx| {
            Ok((inventory::all(tx, visit)?, history::replayable(tx)?))
        })?;
        inventory::check_chains(chains, visit).map(|()| replayable)
    }

    fn history(&self, ticks: RangeInclusive<Tick>) -> Result<Vec<TickRecord>> {
        self.transact(Access::Read, |tx| history::PackedHistory::read(tx, ticks))?.unpack()
    }

    fn read_with(&self, body: &mut Body<'_>) -> Result<()> {
        self.transact(Access::Read, |tx| body(Transaction(tx)))
    }
}

/// Runs `body` in a transaction that holds the world's lock.
fn under_world_lock<T>(
    backend: &impl Backend,
    unix_ms: u64,
    mut body: impl FnMut(&mut WorldWriter<'_>) -> Result<T>,
) -> Result<T> {
    damage::transact(backend, Access::Write, unix_ms, |tx| WorldWriter::run(tx, unix_ms, &mut body))
}

/// The same, for a role's write, which waits while the store is not its epoch's.
fn in_epoch<T>(
    backend: &impl Backend,
    unix_ms: u64,
    mut body: impl FnMut(&mut WorldWriter<'_>) -> Result<T>,
) -> Result<T> {
    under_world_lock(backend, unix_ms, |writer| {
        epoch::check(writer.tx, &writer.world)?;
        body(writer)
    })
}

fn log(set_aside: Vec<SetAside>) {
    for SetAside { id, key, tick, reason, .. } in set_aside {
        let incident =
            key.as_ref().and_then(|key| Incident::of(key, &reason)).map(|it| it.to_string());
        let key = key.as_ref().map(Key::as_str);
        tracing::error!(entity = %id, key, tick, incident, reason, "an entity was set aside");
    }
}

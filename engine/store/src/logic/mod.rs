//! The store's rules, written once over [`Tx`](crate::tx::Tx).

mod append;
mod checkpoints;
mod history;
mod layout;
mod logins;
mod mailbox;
mod office;
mod operator;
mod prune;
mod release;

use std::ops::RangeInclusive;

use gamegrid_contract::{
    append::{Answer, Append, Restore},
    control::{Order, Overview},
    layout::{MemberId, ZoneId},
    login::{LoginAnswer, LoginEnd, LoginRequest},
};
use gamegrid_world::{EntityId, Key, Tick, entity::Snapshot, journal::Letter};

use self::{checkpoints::Chains, office::Office};
pub use self::{
    mailbox::{MAX_ARRIVALS, MAX_LETTERS, MAX_MAILBOXES, MAX_UNBORN},
    operator::MAX_PAGE,
};
use crate::{
    Call, Holding, KeyInfo, Replayable, SetAside, Store, TickRecord, Undeliverable,
    error::Result,
    tx::{Access, Backend, Lock, Table},
};

impl<B: Backend> Store for B {
    fn lead(&self) -> Result<u64> {
        self.transact(Access::Write, |tx| {
            let mut world = tx.world(Lock::Wait)?;
            world.term += 1;
            tx.put_world(&world)?;
            Ok(world.term)
        })
    }

    fn overview(&self) -> Result<Overview> {
        self.transact(Access::Read, layout::overview)
    }

    fn order(&self, term: u64, order: &Order, unix_ms: u64) -> Result<()> {
        in_office(self, unix_ms, |office| layout::order(office, term, order))
    }

    fn restore(&self, zone: ZoneId, incarnation: u64) -> Result<Restore> {
        self.transact(Access::Read, |tx| history::Restoring::read(tx, zone, incarnation))?.unpack()
    }

    fn append(&self, append: &Append, unix_ms: u64) -> Result<Answer> {
        let records = append::pack(append);
        let (answer, set_aside) = self.transact(Access::Write, |tx| {
            let mut written = append::write(tx, append, records, unix_ms)?;
            let settled = match written.unsettled.take() {
                Some(unsettled) => unsettled,
                None => {
                    // Of zones that settle at once, the last to commit must see the others' marks.
                    tx.yield_locks()?;
                    release::settle(tx, written.floor, unix_ms)?
                }
            };
            Ok((append::answer(tx, append, written, &settled)?, settled.set_aside))
        })?;
        log(set_aside);
        Ok(answer)
    }

    fn logins(
        &self,
        gateway: MemberId,
        requests: &[LoginRequest],
        unix_ms: u64,
    ) -> Result<Vec<LoginAnswer>> {
        if requests.iter().all(|request| matches!(request, LoginRequest::Check { .. })) {
            return self.transact(Access::Read, |tx| logins::check(tx, requests));
        }
        let (answers, (_, set_aside)) = in_office(self, unix_ms, |office| {
            // In a rush of logins, appends would always find the world held and never release.
            Ok((logins::answer(office, gateway, requests)?, release::catch_up(office)?))
        })?;
        log(set_aside);
        Ok(answers)
    }

    fn prune(&self, keep_ticks: u64) -> Result<()> {
        prune::prune(self, keep_ticks)
    }

    fn kick(&self, key: &Key, reason: &str, unix_ms: u64) -> Result<bool> {
        in_office(self, unix_ms, |office| office.end_login(key, LoginEnd::Kicked(reason.into())))
    }

    fn send(&self, key: &Key, text: &str, unix_ms: u64) -> Result<()> {
        operator::check_size("text", text.len())?;
        in_office(self, unix_ms, |office| {
            office.post(key, Letter::Admin { text: text.into() }, None)
        })
    }

    fn key(&self, key: &Key) -> Result<Option<KeyInfo>> {
        self.transact(Access::Read, |tx| operator::key(tx, key))
    }

    fn set_aside(&self, after: Option<EntityId>, limit: usize) -> Result<Vec<SetAside>> {
        self.transact(Access::Read, |tx| operator::set_aside(tx, after, limit))
    }

    fn retry_set_aside(&self, id: EntityId) -> Result<bool> {
        in_office(self, 0, |office| operator::retry_set_aside(office, id))
    }

    fn discard_set_aside(&self, id: EntityId, unix_ms: u64) -> Result<bool> {
        in_office(self, unix_ms, |office| operator::discard_set_aside(office, id))
    }

    fn unread_letters(&self, limit: usize) -> Result<u64> {
        self.transact(Access::Read, |tx| tx.count(Table::Mail, limit))
    }

    fn undeliverable(&self, after: u64, limit: usize) -> Result<Vec<Undeliverable>> {
        self.transact(Access::Read, |tx| operator::undeliverable(tx, after, limit))
    }

    fn retry_undeliverable(&self, id: u64, unix_ms: u64) -> Result<bool> {
        in_office(self, unix_ms, |office| match operator::take_undeliverable(office, id)? {
            Some(taken) => office.post(&taken.key, taken.mail.letter, None).map(|()| true),
            None => Ok(false),
        })
    }

    fn discard_undeliverable(&self, id: u64) -> Result<bool> {
        in_office(self, 0, |office| Ok(operator::take_undeliverable(office, id)?.is_some()))
    }

    fn take_calls(&self, limit: usize, lease_ms: u64, unix_ms: u64) -> Result<Vec<Call>> {
        // Couriers poll, and mostly find nothing.
        if !self.transact(Access::Read, |tx| operator::any_call_due(tx, unix_ms))? {
            return Ok(Vec::new());
        }
        in_office(self, unix_ms, |office| operator::take_calls(office, limit, lease_ms))
    }

    fn reply(&self, ticket: u64, result: &Result<Vec<u8>, String>, unix_ms: u64) -> Result<bool> {
        in_office(self, unix_ms, |office| operator::reply(office, ticket, result))
    }

    fn holdings(&self, visit: &mut dyn FnMut(Holding)) -> Result<()> {
        operator::holdings(self, visit)
    }

    fn world_at(&self, tick: Tick) -> Result<Snapshot> {
        let chains = self.transact(Access::Read, |tx| {
            history::check_kept(&tx.world(Lock::None)?, tick)?;
            Chains::read(tx, tick, |_| true)
        });
        chains?.unpack()
    }

    fn replayable(&self) -> Result<Replayable> {
        self.transact(Access::Read, history::replayable)
    }

    fn history(&self, ticks: RangeInclusive<Tick>) -> Result<Vec<TickRecord>> {
        self.transact(Access::Read, |tx| history::Stretch::read(tx, ticks))?.unpack()
    }
}

/// Runs `body` in a transaction that holds the world's lock.
fn in_office<T>(
    backend: &impl Backend,
    unix_ms: u64,
    body: impl FnOnce(&mut Office<'_>) -> Result<T>,
) -> Result<T> {
    backend.transact(Access::Write, |tx| {
        let world = tx.world(Lock::Wait)?;
        let mut office = Office::new(tx, world, unix_ms);
        let result = body(&mut office)?;
        office.close()?;
        Ok(result)
    })
}

fn log(set_aside: Vec<SetAside>) {
    for SetAside { id, key, tick, reason, .. } in set_aside {
        let key = key.as_ref().map(Key::as_str);
        tracing::error!(entity = %id, key, tick, reason, "an entity was set aside");
    }
}

//! When signers' keys are read again, and the hellos that wait for that.
//!
//! A token that names an unknown key may be the first after a rotation. Its hello is held until a
//! fetch that began after it has ended, so the first player with a new key gets in like any other.

use std::collections::BTreeMap;

use gamegrid_contract::Micros;
use gamegrid_proto::client::v1::{Hello, hello::Credential};

use super::{CloseReason, ConnectionId, Gateway, clients::Slot, close::Close};
use crate::{KeySet, KeySource};

/// Fetch these keys, and then call [`Gateway::handle_keys`].
#[derive(Clone, Debug)]
pub struct KeyFetch {
    pub source: KeySource,
    /// How many wait for it.
    pub hellos: usize,
    signer: usize,
}

/// By signer.
pub type KeyFetches = BTreeMap<usize, Schedule>;

#[derive(Default)]
pub struct Schedule {
    due_at: Micros,
    /// So that made-up keys cannot make the gateway flood the provider.
    earliest: Micros,
    /// The hellos that the fetch under way will decide, if there is one.
    asked: Option<BTreeMap<ConnectionId, Hello>>,
    waiting: BTreeMap<ConnectionId, Hello>,
}

/// The least time between the starts of two fetches. Files are read this often.
const MIN_PAUSE_MICROS: Micros = 2_000_000;
/// A key that was withdrawn is honoured for at most this long.
const MAX_PAUSE_MICROS: Micros = 300_000_000;
const RETRY_PAUSE_MICROS: Micros = 10_000_000;
/// For each signer. Further clients are told to come back.
const MAX_WAITING: usize = 4_096;

impl Gateway {
    /// The next fetch that is due. Ask about ten times a second.
    pub fn poll_key_fetch(&mut self, now: Micros) -> Option<KeyFetch> {
        self.settings.token_keys.sources().find_map(|(signer, source)| {
            let schedule = self.key_fetches.entry(signer).or_default();
            let is_wanted = schedule.due_at <= now || !schedule.waiting.is_empty();
            (is_wanted && schedule.earliest <= now && schedule.asked.is_none()).then(|| {
                schedule.earliest = now + MIN_PAUSE_MICROS;
                schedule.due_at = Micros::MAX;
                let hellos = schedule.waiting.len();
                schedule.asked = Some(std::mem::take(&mut schedule.waiting));
                KeyFetch { source: source.clone(), hellos, signer }
            })
        })
    }

    /// Takes the keys, and how long their source says that they keep. With `None` the old ones stay.
    pub fn handle_keys(&mut self, now: Micros, fetch: &KeyFetch, keys: Option<(KeySet, Micros)>) {
        let schedule = self.key_fetches.get_mut(&fetch.signer).expect("it made the fetch");
        let asked = schedule.asked.take().expect("a fetch has one answer");
        let pause =
            keys.as_ref().map_or(RETRY_PAUSE_MICROS, |(_, keep)| MAX_PAUSE_MICROS.min(*keep));
        schedule.due_at = schedule.due_at.min(now + pause);
        let (waiting, has_failed) = (std::mem::take(&mut schedule.waiting), keys.is_none());
        if let Some((keys, _)) = keys {
            self.settings.token_keys.replace(fetch.signer, keys);
        }
        let hellos =
            asked.into_iter().map(|it| (it, true)).chain(waiting.into_iter().map(|it| (it, false)));
        for ((connection, hello), was_asked) in hellos {
            let slot = self.clients.slot_of(connection);
            let Some(slot) = slot.filter(|slot| !self.clients[*slot].login.is_greeted()) else {
                continue;
            };
            let read = match (was_asked, has_failed) {
                (true, true) => Err(come_back()),
                (true, false) => self.read_hello(now, slot, hello),
                (false, _) => self.read_hello_with_keys(now, slot, hello),
            };
            if let Err(close) = read {
                self.close(now, slot, close);
            }
        }
        self.out.wake_by(now);
    }

    /// Makes every fetch due.
    pub fn expire_keys(&mut self) {
        self.key_fetches.values_mut().for_each(|schedule| schedule.due_at = 0);
    }

    /// Reads a hello now, or once its signer's keys have been fetched.
    pub(super) fn read_hello_with_keys(
        &mut self,
        now: Micros,
        slot: Slot,
        hello: Hello,
    ) -> Result<(), Close> {
        let signer = match &hello.credential {
            Some(Credential::Token(token)) => self.settings.token_keys.signer_to_ask(token),
            _ => None,
        };
        let Some(signer) = signer else { return self.read_hello(now, slot, hello) };
        let waiting = &mut self.key_fetches.entry(signer).or_default().waiting;
        if waiting.len() >= MAX_WAITING {
            return Err(come_back());
        }
        waiting.insert(self.clients.id(slot), hello);
        Ok(())
    }
}

fn come_back() -> Close {
    Close::retry(CloseReason::Unavailable, "the keys of the token's issuer cannot be fetched now")
}

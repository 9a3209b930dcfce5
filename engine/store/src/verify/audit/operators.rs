//! The audit of what operators did in the store. A receipt explains a change only where the store
//! could have made it: outside the world, and starting from what the replay left there.

use gamegrid_world::{EntityId, Game, Key, Pos, Tick, digest, entity::Keyed};

use super::{Audit, Counters, Mismatch, Whereabouts};
use crate::{ERASURE_GRACE_TICKS, Origin};

/// The fields of [`Delivery::Put`](crate::Delivery::Put).
pub(super) struct Put<'a> {
    pub keyed: &'a Keyed,
    pub old_hash: Option<u64>,
    pub new_hash: u64,
    pub pos: Pos,
    pub is_moved: bool,
    pub is_set_aside: bool,
}

impl<G: Game> Audit<G> {
    pub(super) fn check_put(&mut self, tick: Tick, put: &Put<'_>) -> Result<(), Mismatch> {
        let Put { keyed, old_hash, new_hash, pos, is_moved, is_set_aside } = *put;
        let (id, found) = (keyed.key.id(), Counters::of(Some(keyed)));
        let agrees = match self.whereabouts.get(&id) {
            None => true,
            Some(Whereabouts::Arrived) => false,
            Some(Whereabouts::Erased { .. }) => old_hash.is_none(),
            Some(&Whereabouts::Despawned { counters }) => old_hash.is_none() && counters == found,
            Some(&Whereabouts::Stored { counters, pos: left_for, state_hash, .. }) => {
                (old_hash, counters) == (Some(state_hash), found)
                    && (is_moved || super::is_place(left_for, pos))
            }
        };
        if !agrees && !self.excused.entities.contains(&id) {
            let what = "what an operator changed in the store is not what it left with";
            return Err(Mismatch::new(tick, what).of(id).at("state"));
        }
        let mut keyed = keyed.clone();
        if is_moved {
            keyed.displace(pos);
        }
        let (counters, state_hash) = (Counters::of(Some(&keyed)), new_hash);
        self.whereabouts
            .insert(id, Whereabouts::Stored { counters, pos, state_hash, is_set_aside });
        Ok(())
    }

    pub(super) fn check_erasure(&mut self, tick: Tick, key: &Key) -> Result<(), Mismatch> {
        let created = self.model.create(key).ok().map(|(_, state)| digest::of(&state));
        self.check_outside(tick, key.id(), "it was erased")?;
        self.whereabouts.insert(key.id(), Whereabouts::Erased { created });
        self.erased.insert(key.id());
        Ok(())
    }

    pub(super) fn check_rewritten(
        &mut self,
        tick: Tick,
        (to, seq): (EntityId, u64),
        letter_hash: Option<u64>,
    ) -> Result<(), Mismatch> {
        self.check_outside(tick, to, "its mail was changed")?;
        self.rewritten.insert((to, seq));
        if let Some(mailbox) = self.mailboxes.get_mut(&to) {
            mailbox.unread.remove(&seq);
            mailbox.unread.extend(letter_hash.map(|hash| (seq, hash)));
        }
        Ok(())
    }

    pub(super) fn check_dropped(&mut self, tick: Tick, origin: Origin) -> Result<(), Mismatch> {
        let may_be_erased =
            |to| self.erased.contains(&to) || origin.tick < self.first_tick + ERASURE_GRACE_TICKS;
        if self.posts.get(&origin).is_some_and(|post| !may_be_erased(post.to)) {
            return Err(of_post(tick, origin, "its post was dropped, and its key is not erased"));
        }
        self.posts.remove(&origin);
        Ok(())
    }

    pub(super) fn check_anonymized(&mut self, tick: Tick, origin: Origin) -> Result<(), Mismatch> {
        let Some(post) = self.posts.get_mut(&origin) else { return Ok(()) };
        let anonymous = self.timed.get(&origin).filter(|_| self.erased.contains(&origin.from));
        let wrong = || of_post(tick, origin, "its post lost its sender, which is not erased");
        post.letter_hash = *anonymous.ok_or_else(wrong)?;
        Ok(())
    }

    fn check_outside(&self, tick: Tick, id: EntityId, what: &str) -> Result<(), Mismatch> {
        match self.whereabouts.get(&id) {
            Some(Whereabouts::Arrived) => {
                Err(Mismatch::new(tick, format!("{what} while it was in the world")).of(id))
            }
            _ => Ok(()),
        }
    }
}

fn of_post(tick: Tick, origin: Origin, what: &str) -> Mismatch {
    Mismatch::new(tick, what).of(origin.from).at(format!("outputs[{}]", origin.n))
}

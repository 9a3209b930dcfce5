//! Committing a tick, and collecting the fossils that it leaves.

use gamegrid_contract::{append::Committed, feed::InputsCommitted};
use gamegrid_world::{
    Game,
    entity::Keyed,
    output::{Output, OutputKind},
};

use super::Timeline;
use crate::{census::Census, checkpoint::Checkpoints, history::Origin};

/// A tick that can no longer change.
pub struct Commit {
    pub committed: Committed,
    pub inputs: Vec<InputsCommitted>,
}

impl<G: Game> Timeline<G> {
    /// Commits the next tick. Its journal must be durable, the frames of the tick before must be
    /// final, and it must be repaired.
    pub fn commit(&mut self, census: &mut Census, checkpoints: &mut Checkpoints) -> Commit {
        self.settle(census, checkpoints);
        census.end_tick();
        let tick = self.committed;
        let mut outputs = std::mem::take(&mut self.log_mut(tick).outputs);
        let mut hash = outputs.iter().map(Output::hash).fold(self.owned_hash, u64::wrapping_add);
        let mut inputs = Vec::new();
        let sampled = Census::samples(tick) && !self.is_skipped(tick);

        let log = &mut self.logs[0];
        for index in 0..log.made.len() {
            let id = log.made[index];
            let version = &self.history[id];
            let outcome = &version.outcome;
            if !outcome.origin.is_own() {
                continue;
            }
            let after = outcome.body.whole();
            hash = hash.wrapping_add(after.map_or(0, |after| after.hash));
            if let Some(effects) = &outcome.effects {
                hash = hash.wrapping_add(effects.hash());
                outputs.extend_from_slice(&effects.outputs);
            }
            if outcome.origin != Origin::Step {
                continue;
            }
            let before = self.history.older(version).and_then(|older| older.outcome.body.whole());
            let before = before.expect("a step starts from an entity");
            hash = hash.wrapping_sub(before.hash);
            if let Some(after) = after {
                self.counters.crossings += u64::from(!self.rect.contains(after.pos));
                if let (Some(old), Some(new)) = (&before.keyed, &after.keyed)
                    && old.input_seq != new.input_seq
                {
                    inputs.push(InputsCommitted {
                        player: after.id,
                        login: new.login,
                        through: new.input_seq,
                    });
                }
            }
            if sampled {
                census.add_step(before, outcome.reading);
            }
            // Most steps settle here, while both versions are in the cache. The check needs both.
            if let Some(after) = after.filter(|_| !self.settings.check)
                && self.history.is_plain_step(before, after, outcome)
            {
                self.owned_hash =
                    self.owned_hash.wrapping_add(after.hash.wrapping_sub(before.hash));
                checkpoints.touch(version.slot);
                self.history.settle_plain_step(id);
                log.made.swap(log.settled, index);
                log.settled += 1;
            }
        }
        outputs.sort_by_key(|output| (output.from, output.n));
        for output in &outputs {
            if let OutputKind::Parked { keyed, .. } | OutputKind::Despawned { keyed } = &output.kind
            {
                let Keyed { login, input_seq, .. } = *keyed;
                inputs.push(InputsCommitted { player: output.from, login, through: input_seq });
            }
        }
        Commit { committed: Committed { tick, hash, outputs }, inputs }
    }

    /// Drops the log of the committed tick, whose versions have become final with its frames.
    fn settle(&mut self, census: &mut Census, checkpoints: &mut Checkpoints) {
        let log = self.logs.pop_front().expect("the head has a log");
        self.committed += 1;
        for &id in &log.made[log.settled..] {
            let version = &self.history[id];
            let older = self.history.older(version).map(|older| &older.outcome.body);
            let before = older.and_then(|older| older.owned(self.rect));
            let after = version.outcome.body.owned(self.rect);
            let hashes = [before, after].map(|entity| entity.map_or(0, |entity| entity.hash));
            self.owned_hash = self.owned_hash.wrapping_sub(hashes[0]).wrapping_add(hashes[1]);
            census.replace(before, after);
            if after.is_some() {
                checkpoints.touch(version.slot);
            } else if version.outcome.origin.is_own() {
                checkpoints.leave(self.history.id(version.slot));
            }
            self.history.settle(id);
        }
    }
}

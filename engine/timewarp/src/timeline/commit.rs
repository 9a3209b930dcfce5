//! Committing a tick, and collecting the fossils that it leaves.

use gamegrid_contract::{append::Committed, feed::InputsCommitted};
use gamegrid_world::{
    EntityId, Game, Pos,
    entity::{Entity, Keyed},
    output::{Output, OutputKind},
    telemetry::Telemetry,
};

use super::Timeline;
use crate::{
    IncidentReport,
    history::{Origin, Slot},
};

/// A tick that can no longer change.
pub struct Commit {
    pub committed: Committed,
    pub inputs: Vec<InputsCommitted>,
    pub incidents: Vec<IncidentReport>,
    pub telemetry: Telemetry,
    pub changes: OwnedChanges,
}

/// What a commit made final of the entities that the zone owns.
#[derive(Default)]
pub struct OwnedChanges {
    /// They have a new version.
    pub touched: Vec<Slot>,
    /// They ended or crossed out.
    pub left: Vec<EntityId>,
    /// Before and after, of each that came or went, and of each player that moved.
    pub replaced: Vec<[Option<Occupant>; 2]>,
    /// If they were asked for: who stepped, and how many neighbors it read.
    pub steps: Vec<(Occupant, u16)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Occupant {
    pub pos: Pos,
    pub is_player: bool,
}

impl<G: Game> Timeline<G> {
    /// Commits the next tick. Its journal must be durable, the frames of the tick before must be
    /// final, and it must be repaired.
    pub fn commit(&mut self, lists_steps: bool) -> Commit {
        self.assert_can_commit();
        let touched = Vec::with_capacity(self.logs[1].made.len());
        let mut changes = OwnedChanges { touched, ..OwnedChanges::default() };
        self.settle(&mut changes);
        let tick = self.committed;
        let mut outputs = std::mem::take(&mut self.log_mut(tick).outputs);
        let mut hash = outputs.iter().map(Output::hash).fold(self.owned_hash, u64::wrapping_add);
        let (mut inputs, mut incidents) = (Vec::new(), Vec::new());
        let mut telemetry = Telemetry::default();
        let lists_steps = lists_steps && !self.is_skipped(tick);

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
            if let Some(effects) = &outcome.effects {
                let report = |incident| IncidentReport::new(before, incident);
                incidents.extend(effects.incidents.iter().cloned().map(report));
                telemetry.add(tick, before, &effects.notes);
            }
            if let Some(after) = after {
                self.counters.crossings += u64::from(!self.territory.contains(after.pos));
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
            if lists_steps {
                changes.steps.push((Occupant::of(before), outcome.reading.neighbors));
            }
            // Most steps settle here, while both versions are in the cache.
            if let Some(after) = after
                && self.history.is_plain_step(before, after, outcome)
            {
                self.owned_hash =
                    self.owned_hash.wrapping_add(after.hash.wrapping_sub(before.hash));
                changes.touched.push(version.slot);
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
        Commit {
            committed: Committed { tick, hash, outputs },
            inputs,
            incidents,
            telemetry,
            changes,
        }
    }

    /// Drops the log of the committed tick, whose versions have become final with its frames.
    fn settle(&mut self, changes: &mut OwnedChanges) {
        let log = self.logs.pop_front().expect("the head has a log");
        self.committed += 1;
        for &id in &log.made[log.settled..] {
            let version = &self.history[id];
            let older = self.history.older(version).map(|older| &older.outcome.body);
            let before = older.and_then(|older| older.owned(&self.territory));
            let after = version.outcome.body.owned(&self.territory);
            let hashes = [before, after].map(|entity| entity.map_or(0, |entity| entity.hash));
            self.owned_hash = self.owned_hash.wrapping_sub(hashes[0]).wrapping_add(hashes[1]);
            let occupants = [before, after].map(|entity| entity.map(Occupant::of));
            let is_news = match occupants {
                [Some(old), Some(new)] => old != new && (old.is_player || new.is_player),
                [old, new] => old != new,
            };
            if is_news {
                changes.replaced.push(occupants);
            }
            if after.is_some() {
                changes.touched.push(version.slot);
            } else if version.outcome.origin.is_own() {
                changes.left.push(self.history.id(version.slot));
            }
            self.history.settle(id);
        }
        if cfg!(debug_assertions) && self.committed.is_multiple_of(AUDIT_TICKS) {
            self.audit();
        }
    }

    fn assert_can_commit(&self) {
        assert!(self.committed + 1 < self.head(), "only an executed tick commits");
        let (before, log) = (&self.logs[0], &self.logs[1]);
        assert!(!before.needs_pass() && !log.needs_pass(), "only a repaired tick commits");
        assert!(
            before.frames.iter().all(|(_, frame)| !frame.guessed),
            "no commit rests on a guess"
        );
        assert_eq!(log.settled, 0, "an uncommitted tick keeps what its steps started from");
    }

    /// Checks what is kept up by differences against the whole. Call it between `settle` and the
    /// steps of the committed tick.
    fn audit(&self) {
        self.history.audit(self.committed);
        let owned =
            self.history.slots().filter_map(|slot| self.history.owned(slot, self.committed));
        let hash = owned.fold(0_u64, |sum, entity| sum.wrapping_add(entity.hash));
        assert_eq!(self.owned_hash, hash, "the zone's hash is the sum over what it owns");
    }
}

/// How often a build with debug assertions walks the whole history.
const AUDIT_TICKS: u64 = 16;

impl Occupant {
    #[inline]
    fn of<G: Game>(entity: &Entity<G>) -> Self {
        Self { pos: entity.pos, is_player: entity.is_player() }
    }
}

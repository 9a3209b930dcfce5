//! Replays a stored world on `Reference`, and audits it.

mod audit;
mod counters;
mod difference;
mod stock;
mod values;
mod verdict;

use std::sync::Arc;

use gamegrid_contract::{control::Build, layout::ZoneGeometry};
use gamegrid_world::{
    Game, Rect, Reference, Rules, Tick,
    difference::of_values,
    output::Output,
    reference::{ReferenceError, TickResult},
    step::Model,
};

pub use self::verdict::{Audited, Mismatch, Verdict};
use self::{audit::Audit, stock::Stock, values::ValueAudit};
use crate::{Error, ReadStore, Replayable, Stretch, TickRecord};

/// Replays the journal from the oldest kept checkpoint since the last start or update, through the
/// tick that is released now, and compares every hash, output and checkpoint. It also audits all that
/// the store holds outside the world.
///
/// The world may be running. `progress` gets the ticks that are done, and their total.
pub fn verify<G: Game>(
    store: &dyn ReadStore,
    model: Arc<Model<G>>,
    progress: &mut dyn FnMut(u64, u64),
) -> Result<Verdict, Error> {
    verify_as(store, model, None, progress)
}

/// The same, but if an update has replaced `build`, this replays that build's ticks up to the update.
/// What the store holds now is its successor's to audit.
pub fn verify_as<G: Game>(
    store: &dyn ReadStore,
    model: Arc<Model<G>>,
    build: Option<&Build>,
    progress: &mut dyn FnMut(u64, u64),
) -> Result<Verdict, Error> {
    for _ in 0..MAX_ATTEMPTS {
        match attempt(store, &model, build, progress) {
            Err(Error::Pruned { .. }) => {}
            result => return result,
        }
    }
    Err(Error::refused(
        "the running world pruned its history faster than it could be replayed",
        "keep more history, or verify a stopped world or a backup",
    ))
}

/// Pruning can overtake a replay that has only just begun, which then begins again.
const MAX_ATTEMPTS: usize = 4;
const TICKS_PER_READ: u64 = 64;

fn attempt<G: Game>(
    store: &dyn ReadStore,
    model: &Arc<Model<G>>,
    build: Option<&Build>,
    progress: &mut dyn FnMut(u64, u64),
) -> Result<Verdict, Error> {
    let model = &model.under(&store.secret()?);
    let mut stock = Stock::default();
    let mut replayable = store.inventory(&mut |entry| stock.add(model, entry))?;
    let replaced = build.and_then(|build| replayable.of(build)).cloned();
    if let Some(Stretch { build, first, last }) = replaced.clone() {
        (replayable.build, replayable.first, replayable.released) = (Some(build), first, last);
        replayable.last_deliveries = usize::MAX;
        stock.keep_only_damage();
    }
    if let Some(build) = &replayable.build {
        check_rules(&build.rules, model.rules())?;
    }
    let mut verdict = Verdict::new(replayable.first, replayable.format);
    verdict.replaced_at = replaced.map(|it| it.last + 1);
    (verdict.audited, verdict.damaged) = (stock.audited, stock.faults);
    if let Some((entity, what)) = stock.first_fault.take() {
        let (mismatch, entity) =
            (Mismatch::new(replayable.released, what), entity.map(|id| id.to_string()));
        verdict.first_mismatch = Some(Mismatch { entity, ..mismatch });
        return Ok(verdict);
    }
    match Reference::new(model.clone(), replayable.first, &store.world_at(replayable.first)?) {
        Ok(reference) => {
            let audit =
                Audit::new(model.clone(), replayable.first, stock.excused(replayable.first));
            let (rules, first) = (model.rules(), replayable.first);
            let values = ValueAudit::new(rules, first);
            let mut replay = Replay { store, rules, reference, audit, values, verdict };
            replay.run(&replayable, progress)?;
            let Replay { audit, verdict: replayed, .. } = replay;
            verdict = Verdict { arrivals: audit.arrivals, letters: audit.letters, ..replayed };
            if verdict.first_mismatch.is_none() && verdict.replaced_at.is_none() {
                match audit.check_stock(&stock, &replayable) {
                    Ok(compared) => verdict.audited.compared = compared,
                    Err(mismatch) => verdict.first_mismatch = Some(mismatch),
                }
            }
        }
        Err(error) => verdict.first_mismatch = Some(refusal(replayable.first, &error)),
    }
    Ok(Verdict { ok: verdict.first_mismatch.is_none() && verdict.ticks > 0, ..verdict })
}

struct Replay<'a, G: Game> {
    store: &'a dyn ReadStore,
    rules: &'a Rules,
    reference: Reference<G>,
    audit: Audit<G>,
    values: ValueAudit,
    verdict: Verdict,
}

impl<G: Game> Replay<'_, G> {
    fn run(&mut self, span: &Replayable, progress: &mut dyn FnMut(u64, u64)) -> Result<(), Error> {
        let total = (span.released + 1).saturating_sub(span.first);
        progress(0, total);
        while self.reference.tick() <= span.released {
            let first = self.reference.tick();
            let last = span.released.min(first + TICKS_PER_READ - 1);
            for mut record in self.store.history(first..=last)? {
                if record.tick == span.released {
                    record.deliveries.truncate(span.last_deliveries);
                }
                if !self.step(&record)? {
                    return Ok(());
                }
            }
            progress(self.verdict.ticks, total);
        }
        if self.verdict.first_mismatch.is_none() && self.verdict.replaced_at.is_none() {
            self.verdict.first_mismatch = audit::check_live_keys(&self.reference, span).err();
        }
        Ok(())
    }

    /// Returns whether to go on. After a mismatch it does, until a checkpoint names the field.
    fn step(&mut self, record: &TickRecord) -> Result<bool, Error> {
        let tick = record.tick;
        let stepped = check_tiling(record, self.rules.extent())
            .and_then(|()| self.values.check(record, self.reference.globals()))
            .and_then(|()| {
                record.replay(&mut self.reference).map_err(|error| refusal(tick, &error))
            });
        let result = match stepped {
            Ok(result) => result,
            Err(mismatch) => {
                self.verdict.first_mismatch.get_or_insert(mismatch);
                return Ok(false);
            }
        };
        self.values.note(tick, &result.outputs);
        self.verdict.ticks += 1;
        if self.verdict.first_mismatch.is_none() {
            if let Err(mismatch) = self.audit.check(record, &result.outputs) {
                self.verdict.first_mismatch = Some(mismatch);
                return Ok(false);
            }
            self.verdict.first_mismatch = check_commits(record, &result).err();
        }
        if !record.checkpointed {
            return Ok(true);
        }
        self.verdict.checkpoints += 1;
        let (stored, replayed) = (self.store.world_at(tick + 1)?, self.reference.snapshot());
        let Some(found) = difference::of_snapshots(tick + 1, &stored, &replayed) else {
            return Ok(true);
        };
        self.verdict.first_mismatch = Some(match self.verdict.first_mismatch.take() {
            Some(first) => Mismatch {
                tick: first.tick,
                what: format!("{}; {}", first.what, found.what),
                ..found
            },
            None => found,
        });
        Ok(false)
    }
}

pub(crate) fn check_rules(journal: &Rules, game: &Rules) -> Result<(), Error> {
    let Some(found) = of_values("", journal, game) else { return Ok(()) };
    Err(Error::refused(
        format!(
            "the journal was written under other rules: `{}` is {} there, and {} in this game",
            found.field, found.left, found.right
        ),
        format!("use the build and assets of {:?} that runs the world", journal.name),
    ))
}

fn check_tiling(record: &TickRecord, extent: Rect) -> Result<(), Mismatch> {
    let (mut area, wrong) = (0, |what| Err(Mismatch::new(record.tick, what)));
    for (index, zone) in record.zones.iter().enumerate() {
        let (id, rect) = (zone.span.id, zone.span.rect);
        let inside = extent.x0 <= rect.x0 && rect.x0 < rect.x1 && rect.x1 <= extent.x1;
        if !(inside && extent.y0 <= rect.y0 && rect.y0 < rect.y1 && rect.y1 <= extent.y1) {
            return wrong(format!("zone {id} does not lie within the world"));
        }
        if let Some(other) = record.zones[..index].iter().find(|each| each.span.rect.overlaps(rect))
        {
            return wrong(format!("the zones {} and {id} overlap", other.span.id));
        }
        area += rect.area();
    }
    if area == extent.area() { Ok(()) } else { wrong("the zones do not cover the world".into()) }
}

fn check_commits(record: &TickRecord, result: &TickResult) -> Result<(), Mismatch> {
    let (mut hash, mut stored) = (0u64, Vec::new());
    for zone in &record.zones {
        let missing = || Mismatch::new(record.tick, format!("zone {} has no hash", zone.span.id));
        let committed = zone.committed.as_ref().ok_or_else(missing)?;
        hash = hash.wrapping_add(committed.hash);
        stored.extend(&committed.outputs);
    }
    let outputs = |outputs: Vec<&Output>| {
        let mut hashes: Vec<_> =
            outputs.into_iter().map(|each| (each.from, each.n, each.hash())).collect();
        hashes.sort_unstable();
        hashes
    };
    let (stored, replayed) = (outputs(stored), outputs(result.outputs.iter().collect()));
    let mismatch = if hash != result.hash {
        let what = format!("the zones' hash is {hash:016x}, and the replay's {:016x}", result.hash);
        Mismatch::new(record.tick, what)
    } else if stored != replayed {
        Mismatch::new(record.tick, "the stored outputs are not those of the replay")
    } else {
        return Ok(());
    };
    Err(match difference::first_unequal(&stored, &replayed, |output| (output.0, output.1)) {
        Some((from, n)) => mismatch.of(from).at(format!("outputs[{n}]")),
        None => mismatch,
    })
}

fn refusal(tick: Tick, error: &ReferenceError) -> Mismatch {
    let (ReferenceError::Unreadable { id, .. } | ReferenceError::Doubled { id, .. }) = error;
    Mismatch::new(tick, error.to_string()).of(*id)
}

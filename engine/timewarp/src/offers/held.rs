//! One login's inputs in a zone, and the choice of a tick or a tombstone for each.

use std::collections::VecDeque;

use gamegrid_contract::{
    feed::{MAX_HELD_INPUTS, OFFER_TICKS, PlayerInput},
    layout::GatewayId,
};
use gamegrid_world::{
    EntityId, Game, Input, LateInput, Rules, Tick,
    journal::{Item, Offer},
    step::Model,
};

use super::{bucket::Bucket, keyed_at, owned_keyed, perception};
use crate::timeline::Timeline;

pub struct Held {
    player: EntityId,
    pub login: u64,
    pub gateway: GatewayId,
    pub expires: Tick,
    pub highest_seq: u64,
    /// Otherwise none of its inputs can be late.
    has_named: bool,
    bucket: Bucket,
    /// In the order of `seq`, which can have gaps.
    inputs: VecDeque<Waiting>,
}

struct Waiting {
    seq: u64,
    kind: u32,
    input: Input,
    due: Tick,
    /// It named its tick. No other input can be late.
    named: bool,
    /// It came late, and the game drops such inputs. One that the zone itself delays is kept.
    doomed: bool,
    /// It has been journaled, or has had its one chance of a rollback.
    tried: bool,
    counted: bool,
}

impl Held {
    pub fn new(player: EntityId, login: u64, gateway: GatewayId) -> Self {
        let (expires, highest_seq, has_named, bucket, inputs) = Default::default();
        Self { player, login, gateway, expires, highest_seq, has_named, bucket, inputs }
    }

    /// Returns whether it is new.
    pub fn insert(&mut self, offered: PlayerInput, head: Tick, rules: &Rules) -> bool {
        let PlayerInput { seq, tick, kind, sent_millis, input, .. } = offered;
        let place = match seq > self.highest_seq {
            true => Err(self.inputs.len()),
            false => self.inputs.binary_search_by_key(&seq, |each| each.seq),
        };
        let Err(index) = place else { return false };
        let named = tick != 0;
        (self.highest_seq, self.has_named) = (self.highest_seq.max(seq), self.has_named || named);
        let due = match named {
            true => tick.min(head + OFFER_TICKS / 2) + Tick::from(rules.input_delay_ticks),
            false => self.bucket.release(sent_millis, head, rules),
        };
        let doomed = due < head && rules.late_input == LateInput::Drop;
        let (tried, counted) = (false, false);
        self.inputs.insert(index, Waiting { seq, kind, input, due, named, doomed, tried, counted });
        // A zone that does not own the player hears of no commit, but this offer implies one.
        self.forget_through(seq.saturating_sub(MAX_HELD_INPUTS as u64));
        self.inputs.truncate(MAX_HELD_INPUTS);
        true
    }

    pub fn forget_through(&mut self, seq: u64) {
        while self.inputs.pop_front_if(|input| input.seq <= seq).is_some() {}
    }

    pub fn place_late<G: Game>(
        &mut self,
        model: &Model<G>,
        timeline: &mut Timeline<G>,
        sealed: Tick,
    ) {
        if !self.has_named {
            return;
        }
        self.has_named = self.inputs.iter().any(|input| input.named);
        let head = timeline.head();
        let for_all = model.rules().late_input == LateInput::RollBack;
        // The last that this call placed: it shows in the history only after the repair.
        let (mut earliest, mut placed_seq) = (sealed + 1, 0);
        for index in 0..self.inputs.len() {
            let input = &mut self.inputs[index];
            if !input.is_late(head) || std::mem::replace(&mut input.tried, true) {
                continue;
            }
            let Waiting { due, seq, .. } = *input;
            let matters =
                || perception::matters(model, timeline, self.player, &self.inputs[index].input);
            if self.is_superseded(index, head) || !for_all && !matters() {
                continue;
            }
            let fit = |tick| Some((tick, self.run_to(index, tick, placed_seq, timeline)?));
            if let Some((tick, first)) = (due.max(earliest)..head).find_map(fit) {
                (first..=index).for_each(|each| self.journal(each, tick, timeline));
                (earliest, placed_seq) = (tick, seq);
            }
        }
    }

    pub fn place<G: Game>(&mut self, timeline: &mut Timeline<G>) {
        let head = timeline.head();
        if !self.inputs.is_empty()
            && let Some(keyed) = owned_keyed(timeline, self.player, head)
            && keyed.joined
            && keyed.login == self.login
        {
            let next = keyed.input_seq + 1;
            // It is usually the last, and the others have left the cache.
            let later = self.inputs.iter().rev().take_while(|input| input.seq >= next).count();
            let first = self.inputs.len() - later;
            let count = self.due_from(first, next, head).count();
            (first..first + count).for_each(|index| self.journal(index, head, timeline));
        }
    }

    /// The inputs from `index` on that count from `seq` without a gap, and are all due by `tick`.
    fn due_from(&self, index: usize, seq: u64, tick: Tick) -> impl Iterator<Item = &Waiting> {
        let numbered = self.inputs.range(index..).zip(0..);
        numbered.map_while(move |(input, step)| {
            (input.seq.wrapping_sub(seq) == step && input.due <= tick).then_some(input)
        })
    }

    /// If the input at `index` can apply in the executed `tick`, the first of those that must go
    /// there with it. Inputs keep their order, so it takes along any that were not worth a rollback.
    fn run_to<G: Game>(
        &self,
        index: usize,
        tick: Tick,
        placed_seq: u64,
        timeline: &Timeline<G>,
    ) -> Option<usize> {
        owned_keyed(timeline, self.player, tick).filter(|_| !timeline.is_skipped(tick))?;
        let after = keyed_at(timeline, self.player, tick + 1)?;
        let next = after.input_seq.max(placed_seq) + 1;
        let first = self.inputs.partition_point(|input| input.seq < next);
        let reaches = self.due_from(first, next, tick).nth(index.checked_sub(first)?).is_some();
        (reaches && after.login == self.login).then_some(first)
    }

    /// Whether a later input of its kind is due too, with no input of kind 0 between them.
    fn is_superseded(&self, index: usize, head: Tick) -> bool {
        let Waiting { seq, kind, .. } = self.inputs[index];
        let unrelated = self.due_from(index, seq, head).take_while(|input| input.kind != 0);
        unrelated.skip(1).any(|later| later.kind == kind && !later.doomed)
    }

    fn journal<G: Game>(&mut self, index: usize, tick: Tick, timeline: &mut Timeline<G>) {
        let head = timeline.head();
        let superseded = self.is_superseded(index, head);
        let (input, login) = (&mut self.inputs[index], self.login);
        let item = match superseded || input.doomed {
            true => Item::Dropped { login, seq: input.seq },
            false => Item::Input { login, seq: input.seq, input: input.input.clone() },
        };
        timeline.offer(tick, Offer { to: self.player, item });
        input.tried = true;
        if std::mem::replace(&mut input.counted, true) {
            return;
        }
        let counters = &mut timeline.counters;
        if superseded {
            counters.superseded_inputs += 1;
        } else if input.doomed {
            counters.late_inputs_dropped += 1;
        } else if tick < head {
            counters.late_inputs_rolled_back += 1;
        } else if input.is_late(head) {
            counters.late_inputs_applied += 1;
        }
    }
}

impl Waiting {
    fn is_late(&self, head: Tick) -> bool {
        self.named && self.due < head
    }
}

//! One player's inputs, from their arrival to their commit.

use std::{collections::VecDeque, sync::Arc};

use gamegrid_contract::{
    Micros,
    feed::{MAX_HELD_INPUTS, OFFER_TICKS},
};
use gamegrid_proto::client::v1;
use gamegrid_schema::InputTranslation;
use gamegrid_world::{SmallBytes, Tick};

use super::{CloseReason, close::Close};
use crate::Settings;

/// One player's inputs that are not committed.
#[derive(Debug, Default)]
pub struct Inputs {
    pending: VecDeque<Pending>,
    /// The last seq that came. A resumed connection starts wherever its client does.
    last: Option<u64>,
    /// How many of `pending` have been offered since the last resend.
    offered: usize,
    /// When the oldest was offered, or the last commit came.
    progress_at: Micros,
    pub committed: u64,
    /// For a client whose schema lacks some of the game's fields.
    translation: Option<Arc<InputTranslation>>,
}

/// See `Input` in `client.proto`.
#[derive(Debug)]
pub struct Pending {
    pub seq: u64,
    /// As the client wrote it, since the game's types can change while it waits.
    pub payload: SmallBytes,
    pub tick: Tick,
    pub seen_tick: Tick,
    pub kind: u32,
    pub sent_millis: u32,
}

/// How many times the limit on inputs one may be, once the fields that its client lacks are in it.
const MAX_GROWTH: usize = 4;

impl Inputs {
    pub fn new(resumed: bool) -> Self {
        Self { last: (!resumed).then_some(0), ..Self::default() }
    }

    /// The last seq that came, or 0.
    pub fn last(&self) -> u64 {
        self.last.unwrap_or(0)
    }

    /// Whether it can come next. A client that hears of a commit while it sends its backlog again
    /// leaves those inputs out.
    pub fn is_next(&self, seq: u64) -> bool {
        self.last.is_none_or(|last| last < seq && seq - 1 <= last.max(self.committed))
    }

    pub fn push(
        &mut self,
        now: Micros,
        input: v1::Input,
        settings: &Settings,
    ) -> Result<(), Close> {
        if input.seq == 0 {
            return Err(Close::malformed("inputs count from 1"));
        }
        if !self.is_next(input.seq) {
            // The client keeps what is not committed, so a resume mends any disorder.
            let why = "inputs must count from 1 without gaps";
            return Err(Close::retry(CloseReason::Malformed, why));
        }
        if input.payload.len() > settings.max_input_bytes as usize {
            return Err(Close::limit("the bytes of an input", settings.max_input_bytes));
        }
        if self.pending.len() >= settings.max_pending_inputs as usize {
            return Err(Close::limit("uncommitted inputs", settings.max_pending_inputs));
        }
        self.last = Some(input.seq);
        if input.seq > self.committed {
            let payload = input.payload[..].into();
            let sent_millis = match input.sent_millis {
                0 => (now / 1_000) as u32,
                stamp => stamp,
            };
            let v1::Input { seq, tick, seen_tick, kind, .. } = input;
            self.pending.push_back(Pending { seq, payload, tick, seen_tick, kind, sent_millis });
        }
        Ok(())
    }

    /// Only for a player without a connection.
    pub fn forget(&mut self) {
        self.pending.clear();
        self.offered = 0;
    }

    /// Has all that waits offered again, in these types.
    pub fn translate_anew(&mut self, translation: Option<Arc<InputTranslation>>) {
        (self.translation, self.offered) = (translation, 0);
    }

    pub fn is_empty(&self) -> bool {
        self.pending.is_empty()
    }

    pub fn has_unoffered(&self) -> bool {
        self.offered < self.pending.len().min(MAX_HELD_INPUTS)
    }

    /// Starts over if nothing has been committed for half the time that a zone holds an offer.
    pub fn resend_if_overdue(&mut self, now: Micros, tick_micros: u64) {
        if self.offered > 0 && now >= self.progress_at + OFFER_TICKS / 2 * tick_micros {
            self.offered = 0;
        }
    }

    pub fn commit(&mut self, now: Micros, through: u64) {
        self.committed = self.committed.max(through);
        while self.pending.pop_front_if(|input| input.seq <= through).is_some() {
            (self.offered, self.progress_at) = (self.offered.saturating_sub(1), now);
        }
    }

    /// Each with its payload as the game reads it.
    pub fn take_unoffered(
        &mut self,
        now: Micros,
        settings: &Settings,
    ) -> impl Iterator<Item = (&Pending, SmallBytes)> + Clone + use<'_> {
        if self.offered == 0 {
            self.progress_at = now;
        }
        let end = self.pending.len().min(MAX_HELD_INPUTS);
        let unoffered = self.pending.range(std::mem::replace(&mut self.offered, end)..end);
        let max_bytes = MAX_GROWTH * settings.max_input_bytes as usize;
        let translation = self.translation.as_deref();
        unoffered.map(move |input| match translation {
            Some(translation) => (input, translation.input(&input.payload, max_bytes)[..].into()),
            None => (input, input.payload.clone()),
        })
    }
}

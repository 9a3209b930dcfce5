//! The datagrams of a connection over WebTransport. `docs/webtransport.md` has the rules.
//!
//! Only [`Client`](crate::Client) and the engine's simulation drive them, so the calls are hidden.

use bytes::Bytes;
use gamegrid_proto::client::{
    datagrams::{MAX_BYTES, Receipt},
    v1,
};
use prost::Message;

use super::{Session, path::Path, push};
use crate::{Error, error::malformed, generations::Generations};

#[derive(Default)]
pub(super) struct Datagrams {
    pub generations: Generations,
    /// The tick of the last `Pause`, which datagrams from before it do not end.
    pub paused_after: u64,
    /// The tick and `applied` of the latest.
    latest: (u64, u64),
    receipt: Receipt,
    /// How many more times a gap is reported, as a report can be lost too.
    nacks_due: u8,
    /// One has come since the last was sent.
    has_news: bool,
    sent_at: u64,
    /// The last input that one has carried.
    carried: u64,
    path: Path,
}

/// The rest is for the receipt, the count and the ping.
pub(super) const INPUT_BYTES: usize = MAX_BYTES - 40;
const NACKS: u8 = 3;
const REPEAT_MICROS: u64 = 15_000;
const REPORT_MICROS: u64 = 500_000;

impl Session {
    /// Lets a gateway [move](Self::set_moves) later connections to WebTransport. It starts off, and
    /// with the feature `webtransport` [`Client`](crate::Client) turns it on.
    #[doc(hidden)]
    pub fn set_datagrams(&mut self, on: bool) {
        self.takes_datagrams = on;
    }

    /// Whether the present connection is over WebTransport.
    pub fn has_datagrams(&self) -> bool {
        self.connection.as_ref().is_some_and(|connection| connection.datagrams.is_some())
    }

    /// Whether datagrams come, but inputs do not seem to reach the gateway.
    #[doc(hidden)]
    pub fn is_one_way(&self) -> bool {
        let datagrams = self.connection.as_ref().and_then(|it| it.datagrams.as_ref());
        datagrams.is_some_and(|datagrams| datagrams.path.is_one_way())
    }

    /// A datagram came on the present connection. After an error, close that.
    #[doc(hidden)]
    pub fn handle_datagram(&mut self, now_micros: u64, bytes: Bytes) -> Result<(), Error> {
        let Some(connection) = &mut self.connection else { return Ok(()) };
        let Some(datagrams) = &mut connection.datagrams else { return Ok(()) };
        self.stats.payload_bytes += bytes.len() as u64;
        let v1::ServerDatagram { number, tick, applied, committed, last_input, tracks, pong } =
            Message::decode(bytes).map_err(|_| Error::Malformed("it is no ServerDatagram"))?;
        let is_first = datagrams.receipt.latest == 0;
        let Some(skipped) = datagrams.receipt.note(number) else { return Ok(()) };
        datagrams.has_news = true;
        if skipped > 0 {
            datagrams.nacks_due = NACKS;
        }
        // Those before the first may only have overtaken the welcome.
        if skipped > 0 && !is_first {
            datagrams.path.note_loss(now_micros);
        }
        datagrams.latest = (tick, applied);
        let advances = connection.updated && tick > self.view.tick();
        let report = |event| {
            if self.entity_events {
                push(&mut self.events, event);
            }
        };
        let generations = &mut datagrams.generations;
        self.view
            .apply_tracks((tick, advances), &tracks, generations, report)
            .map_err(malformed)?;
        self.inputs.acknowledge(None, committed);
        let acknowledged = self.inputs.note_arrival(last_input);
        let round_trip = self.clock.round_trip_micros().unwrap_or(0);
        datagrams.path.note_acknowledged(now_micros, acknowledged, round_trip);
        self.take_applied_of_datagram();
        if let Some(pong) = pong {
            self.clock.note_pong(now_micros, pong);
        }
        self.abandon_move_if_overdue(now_micros);
        if advances {
            self.note_tick(now_micros, tick);
        }
        Ok(())
    }

    /// The next datagram to send. Call it after [`poll_transmit`](Self::poll_transmit) has no more.
    #[doc(hidden)]
    pub fn poll_datagram(&mut self, now_micros: u64) -> Option<Vec<u8>> {
        let stamp = self.stamp(now_micros);
        let connection = self.connection.as_mut()?;
        let datagrams = connection.datagrams.as_mut()?;
        datagrams.path.note_sent(now_micros, self.inputs.last);
        let has_inputs = !self.inputs.all_sent() && self.inputs.fit_datagram(INPUT_BYTES);
        let quiet = now_micros.saturating_sub(datagrams.sent_at);
        let repeats = has_inputs && datagrams.path.is_lossy(now_micros);
        let answers =
            datagrams.nacks_due > 0 || quiet >= if repeats { REPEAT_MICROS } else { REPORT_MICROS };
        let has_new_input = has_inputs && datagrams.carried < self.inputs.last;
        if !(has_new_input || datagrams.has_news && answers) {
            return None;
        }
        datagrams.nacks_due = datagrams.nacks_due.saturating_sub(datagrams.has_news.into());
        (datagrams.has_news, datagrams.sent_at) = (false, now_micros);
        datagrams.carried = self.inputs.last;
        let Receipt { latest, missing } = datagrams.receipt;
        let inputs = if has_inputs { self.inputs.copy_unsent(stamp) } else { Vec::new() };
        let (received, ping) = (connection.received, self.clock.ping(now_micros));
        Some(v1::ClientDatagram { latest, missing, inputs, received, ping }.encode_to_vec())
    }

    /// Takes the latest datagram's `applied`, unless the player's own parts for it are still to come.
    pub(super) fn take_applied_of_datagram(&mut self) {
        let connection = self.connection.as_ref().filter(|connection| connection.updated);
        if let Some(Datagrams { generations, latest: (tick, applied), .. }) =
            connection.and_then(|connection| connection.datagrams.as_deref())
            && *tick >= self.applied_at
            && !generations.is_own_behind()
        {
            self.applied_at = *tick;
            self.inputs.acknowledge(Some(*applied), 0);
        }
    }

    /// Returns whether a pause after `tick` still holds, as a later datagram can overtake its notice.
    pub(super) fn note_pause(&mut self, tick: u64) -> bool {
        let datagrams = self.connection.as_mut().and_then(|it| it.datagrams.as_mut());
        datagrams.is_none_or(|datagrams| {
            datagrams.paused_after = tick;
            datagrams.latest.0 <= tick
        })
    }
}

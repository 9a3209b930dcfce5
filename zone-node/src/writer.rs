//! A zone's calls to the store.

use std::{
    cell::Cell,
    sync::{Arc, mpsc::Receiver},
    time::{Duration, Instant},
};

use gamegrid_contract::append::Append;
use gamegrid_store::{Error, ZoneStore};
use gamegrid_world::telemetry::Telemetry;

use crate::worker::{End, Shared};

/// An append, and what the steps of its ticks logged and counted.
pub(crate) type Write = (Append, Telemetry);

/// Writes each append, until `None` comes.
pub(crate) fn write(zone: &Shared, appends: Receiver<Option<Write>>) -> Result<(), End> {
    while let Ok(Some((append, telemetry))) = appends.recv() {
        let (started, is_repeat, append) = (Instant::now(), Cell::new(false), Arc::new(append));
        let answer = persist(zone, |_| {
            // The tick that was due is so no longer, and must not set the world's clock.
            let repeat = || Arc::new(Append { due: None, ..Append::clone(&append) });
            zone.host
                .appender
                .append(is_repeat.replace(true).then(repeat).as_ref().unwrap_or(&append))
        })?;
        zone.host.meters.append_seconds.record(started.elapsed());
        zone.host.member.note_sealed(zone.id, zone.incarnation, append.sealed);
        zone.inbox.put(|inbox| inbox.put_answer(answer));
        zone.host.meters.game.release(telemetry);
    }
    Ok(())
}

/// Repeats a call while the store is unavailable and the zone is wanted.
pub(crate) fn persist<T>(
    zone: &Shared,
    call: impl Fn(&dyn ZoneStore) -> Result<T, Error>,
) -> Result<T, End> {
    let (mut pause, mut last_cause) = (FIRST_PAUSE, None);
    loop {
        match call(&*zone.host.store) {
            Ok(value) if pause == FIRST_PAUSE => return Ok(value),
            Ok(value) => {
                tracing::info!("zone {} reaches the store again", zone.id);
                return Ok(value);
            }
            Err(Error::Fenced) => return Err(End::Fenced),
            Err(Error::Unavailable(cause)) => {
                zone.host.meters.store_failures.increment(1);
                if last_cause.replace(cause.clone()).as_ref() != Some(&cause) {
                    tracing::warn!("zone {} waits for the store: {cause}", zone.id);
                }
            }
            Err(fatal) => return Err(End::Failed(fatal.to_string())),
        }
        if !zone.inbox.stays_open_for(pause) {
            return Err(End::Stopped);
        }
        pause = (pause * 2).min(LONGEST_PAUSE);
    }
}

const FIRST_PAUSE: Duration = Duration::from_millis(20);
const LONGEST_PAUSE: Duration = Duration::from_millis(500);

//! `admin ban` and `admin bans`.

use gamegrid_link::unix_ms;
use gamegrid_proto::admin::v1::{Ban, ListBansResponse, ban_request::End};
use gamegrid_store::{BanEnd, Error, MAX_PAGE, OperatorStore};
use gamegrid_world::Key;
use tonic::Status;

/// The end of the year 9999.
pub(super) const LATEST_UNIX_MS: u64 = 253_402_300_799_000;

pub(super) fn end_of(end: End) -> Result<BanEnd, Status> {
    let end = match end {
        End::UntilUnixMs(unix_ms) => BanEnd::At { unix_ms },
        End::ForMillis(millis) => BanEnd::After { millis },
    };
    let late = "the ban would end after the year 9999\nhelp: give it no end";
    (end.unix_ms(unix_ms()) <= LATEST_UNIX_MS).then_some(end).ok_or(Status::invalid_argument(late))
}

pub(super) fn list(
    store: &dyn OperatorStore,
    after: Option<Key>,
) -> Result<ListBansResponse, Error> {
    let (page, now) = (store.bans(after.as_ref(), MAX_PAGE)?, unix_ms());
    let next_page = page.get(MAX_PAGE - 1).map(|last| last.key.to_string());
    let bans = page.into_iter().filter(|ban| ban.holds_at(now)).map(|ban| Ban {
        key: ban.key.to_string(),
        reason: ban.reason,
        until_unix_ms: ban.until_unix_ms,
    });
    Ok(ListBansResponse { bans: bans.collect(), next_page })
}

/// For the log.
pub(super) fn describe(end: Option<BanEnd>) -> String {
    let until = |end: BanEnd| format!("until {}", super::render_time(end.unix_ms(unix_ms())));
    end.map_or("for good".into(), until)
}

//! Who may play.

use gamegrid::Login;

use crate::{Realm, State, values};

pub(crate) fn admit(login: &Login<'_, Realm>) -> Result<(), String> {
    if let Some(State::Player(player)) = login.state()
        && player.banned_until_ms > login.unix_ms()
    {
        let minutes = (player.banned_until_ms - login.unix_ms()).div_ceil(60_000);
        return Err(format!("You flooded the chat. Come back in {minutes} min."));
    }
    match login.value::<String>(values::CLOSED) {
        Some(notice) if login.claim("staff") != Some(true) => Err(notice.clone()),
        _ => Ok(()),
    }
}

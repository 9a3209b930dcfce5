//! Which builds may run a stored world.

use gamegrid_contract::control::{Build, Overview};

use crate::settings::Settings;

/// Refuses with the cause and the way out, or accepts, perhaps with a warning.
pub(crate) fn check(
    settings: &Settings,
    build: &Build,
    overview: &Overview,
) -> Result<Option<String>, String> {
    let Some(stored) = &overview.build else { return Ok(None) };
    if stored.rules.name != build.rules.name {
        return Err(other_game(&stored.rules.name, &build.rules.name));
    }
    if overview.zones.is_empty() {
        return Ok(None);
    }
    let other = match stored.difference(build) {
        None => return Ok(None),
        Some("build") if settings.allow_other_binary => {
            let warning = "the world was not stopped cleanly, and another build wrote its \
                           journal; this one goes on, as it replays the same since the last checkpoint";
            return Ok(Some(warning.into()));
        }
        Some("build") => "another build".into(),
        Some(what) => format!("a build with other {what}"),
    };
    Err(format!(
        "the stored world is not stopped, and only the build that wrote its journal can replay \
         it: that was {other}\n\
         help: run the old build, stop the world with `admin stop`, then start this build"
    ))
}

/// The refusal of a world that belongs to another game.
pub fn other_game(stored: &str, ours: &str) -> String {
    format!(
        "the stored world belongs to the game {stored:?}, and this is {ours:?}\n\
         help: run that game, or choose another store or data folder"
    )
}

//! Seasons. Each is a version of the game, whose conversion gives every player a gift.

use gamegrid::{Assets, Error, Stored};

use crate::{Deed, Goods, State};

/// The asset that holds the season's number. Without it the season is 0.
pub(crate) const FILE: &str = "season";
/// What is minted for each player who was there before a season began.
pub const GIFT: Goods = Goods { gold: 25, potions: 1, swords: 0, gems: 0 };

const FIRST_VERSION: u32 = 2;

pub(crate) fn version(assets: &Assets) -> Result<u32, Error> {
    let text = String::from_utf8_lossy(assets.read(FILE).unwrap_or(b"0"));
    let wrong = |_| Error::new(format!("the asset {FILE:?} must hold a number below 65,536"));
    Ok(FIRST_VERSION + u32::from(text.trim().parse::<u16>().map_err(wrong)?))
}

/// A player who has been parked through several seasons gets the gift of each.
pub(crate) fn convert(old: &Stored, version: u32) -> Result<State, Error> {
    let mut state = old.decode()?;
    if let State::Player(player) = &mut state {
        for _ in old.version().max(FIRST_VERSION)..version {
            player.goods += GIFT;
            player.books.minted += GIFT;
            player.books.note(Deed::Gifted);
        }
    }
    Ok(state)
}

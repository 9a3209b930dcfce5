//! Compares a client's schema with the game's, which comes as data in the rules.

use gamegrid_schema::{Agreement, Schema};
use gamegrid_world::Rules;

use super::{CloseReason, close::Close};

/// `None` if the client has sent no schema, or the game's own.
pub fn agree(client: &[u8], rules: &Rules) -> Result<Option<Agreement>, Close> {
    if client.is_empty() || rules.schema == client {
        return Ok(None);
    }
    Schema::from_bytes(&rules.schema).and_then(|game| game.agree(client)).map(Some).map_err(|why| {
        let message = format!("this client does not fit the game's version, so update it: {why}");
        Close::fatal(CloseReason::Incompatible, message)
    })
}

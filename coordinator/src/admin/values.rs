//! What `admin set` accepts.

use std::sync::Arc;

use serde::de::IgnoredAny;
use tonic::Status;

/// The game's check of a name and its JSON.
pub type ValueCheck = Arc<dyn Fn(&str, &str) -> Result<(), String> + Send + Sync>;

/// Returns the JSON to store.
pub(super) fn check(name: &str, json: &str, game: Option<&ValueCheck>) -> Result<String, Status> {
    let refuse =
        |cause: String| Status::invalid_argument(format!("{name:?} cannot be set: {cause}"));
    let json = json.trim();
    serde_json::from_str::<IgnoredAny>(json).map_err(|error| {
        refuse(format!("its value is no JSON ({error})\nhelp: put a text in double quotes"))
    })?;
    if let Some(check) = game {
        let help = "help: `admin values` shows what is set";
        check(name, json).map_err(|cause| refuse(format!("{cause}\n{help}")))?;
    }
    Ok(json.into())
}

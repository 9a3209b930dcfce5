//! An entity's past, for the console and for `admin put --if-tick`.

use std::time::{Duration, Instant};

use gamegrid_store::{
    Error,
    past::{Past, Query},
};
use gamegrid_world::{Key, Tick};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tonic::Status;

use super::access::{Access, store_status};

/// So many ticks are replayed at a time, going back.
const WINDOW_TICKS: Tick = 400;
const MAX_STEPS: usize = 30;
/// After this long, no further window is begun.
const SEARCH_TIME: Duration = Duration::from_secs(1);
const MAX_SHOWN_CHARS: usize = 300;

#[derive(Deserialize)]
pub(super) struct StepsRequest {
    pub name: String,
    /// The latest tick to look at.
    through: Option<Tick>,
    /// Only changes to fields whose path holds this.
    field: String,
}

/// A browser would round large numbers, so every value of the game's is JSON in a text.
#[derive(Serialize)]
pub(super) struct Steps {
    /// Newest first.
    steps: Vec<Step>,
    /// The `through` that goes on from here, unless this is the start of what is kept.
    earlier: Option<Tick>,
}

#[derive(Serialize)]
struct Step {
    tick: Tick,
    unix_ms: Value,
    events: Vec<String>,
    changes: Vec<Change>,
    sent: Vec<String>,
}

#[derive(Serialize)]
struct Change {
    field: String,
    from: Option<String>,
    to: Option<String>,
}

impl Access {
    /// Takes no turn from the commands, as a replay is slow.
    pub(super) async fn past<T: Send + 'static>(
        &self,
        read: impl FnOnce(&dyn Past) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Status> {
        let past = self.game.past.clone().ok_or(Status::unimplemented("it has no game"))?;
        let turn = self.replay_turn.clone().acquire_owned().await;
        let result = tokio::task::spawn_blocking(move || (read(&*past), turn)).await;
        result.map_err(|error| Status::internal(error.to_string()))?.0.map_err(store_status)
    }

    /// The key's state as JSON, and its version.
    pub(super) async fn state_at(&self, key: &Key, tick: Tick) -> Result<(String, u32), Status> {
        // A zone commits a tick a little before the store has it.
        super::edits::await_tick(self, tick).await?;
        let name = key.to_string();
        let then = self.past(move |past| past.inspect(&name, Some(tick))).await?;
        Ok((then.state.to_string(), then.version))
    }
}

pub(super) fn steps(past: &dyn Past, request: &StepsRequest) -> Result<Steps, Error> {
    let (kept, began, mut steps) = (past.kept()?, Instant::now(), Vec::new());
    let (mut through, field) = (request.through.unwrap_or(kept.last), request.field.to_lowercase());
    while through >= kept.first && steps.len() < MAX_STEPS && began.elapsed() < SEARCH_TIME {
        let first = kept.first.max(through.saturating_sub(WINDOW_TICKS - 1));
        let (mut window, mut next) = (Vec::new(), Some(first));
        while let Some(from) = next {
            let query = Query { only_changes: true, ..Query::new(from..=through) };
            let page = past.replay(&request.name, &query)?;
            window.extend(page.steps.iter().filter_map(|it| step(&serde_json::json!(it), &field)));
            next = page.next;
        }
        steps.extend(window.into_iter().rev());
        through = first - 1;
    }
    if steps.len() > MAX_STEPS {
        through = steps[MAX_STEPS].tick;
        steps.truncate(MAX_STEPS);
    }
    Ok(Steps { steps, earlier: Some(through).filter(|tick| *tick >= kept.first) })
}

/// Sets the field that a [`Change`] names, or removes it. `None` if the state has no place for it.
pub(super) fn set_field(state: &mut Value, path: &str, new: Option<Value>) -> Option<()> {
    if path.is_empty() {
        *state = new?;
        return Some(());
    }
    match state {
        Value::Array(items) => {
            let (index, rest) = path.strip_prefix('[')?.split_once(']')?;
            match (index.parse().ok().filter(|index| *index < items.len()), new) {
                (Some(index), None) if rest.is_empty() => drop(items.remove(index)),
                (Some(index), new) => set_field(&mut items[index], rest, new)?,
                (None, new) => items.push(new.filter(|_| rest.is_empty())?),
            }
        }
        Value::Object(fields) => {
            // A map's key can hold dots and brackets itself.
            let path = path.strip_prefix('.')?;
            let leads = |name: &&String| {
                path.strip_prefix(name.as_str()).is_some_and(|it| it.starts_with(['.', '[']))
            };
            let parent = fields.keys().filter(leads).max_by_key(|name| name.len()).cloned();
            match (parent.filter(|_| !fields.contains_key(path)), new) {
                (Some(name), new) => set_field(&mut fields[&name], &path[name.len()..], new)?,
                (None, Some(new)) => drop(fields.insert(path.into(), new)),
                (None, None) => drop(fields.shift_remove(path)?),
            }
        }
        _ => return None,
    }
    Some(())
}

fn step(step: &Value, wanted: &str) -> Option<Step> {
    let list = |name: &str| step[name].as_array().into_iter().flatten();
    let changes = list("changes").filter_map(|change| {
        let field = change["field"].as_str().filter(|it| it.to_lowercase().contains(wanted))?;
        let side = |name| change.get(name).map(Value::to_string);
        Some(Change { field: field.into(), from: side("from"), to: side("to") })
    });
    let changes = Some(changes.collect::<Vec<_>>()).filter(|changes| !changes.is_empty())?;
    let (events, sent) = (list("events").map(line).collect(), list("sent").map(line).collect());
    Some(Step {
        tick: step["tick"].as_u64()?,
        unix_ms: step["unix_ms"].clone(),
        events,
        changes,
        sent,
    })
}

/// Its type, and then the rest.
fn line(item: &Value) -> String {
    let fields = item.as_object().into_iter().flatten();
    let fields = fields.filter(|(name, value)| *name != "type" && !value.is_null());
    let fields = fields.map(|(name, value)| format!(" {name}={value}"));
    let line = item["type"].as_str().unwrap_or_default().to_owned() + &fields.collect::<String>();
    line.chars().take(MAX_SHOWN_CHARS).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_field_is_put_back_added_or_removed_at_its_path() {
        let set = |path: &str, new: Option<Value>| {
            let mut state = json!({ "bag": [{ "n": 1 }], "pals": { "a": { "b": 1 }, "a.b": 2 } });
            set_field(&mut state, path, new).map(|()| state)
        };
        assert_eq!(set(".bag[0].n", Some(json!(5))).unwrap()["bag"], json!([{ "n": 5 }]));
        assert_eq!(set(".bag[3]", Some(json!(5))).unwrap()["bag"], json!([{ "n": 1 }, 5]));
        assert_eq!(set(".bag[0]", None).unwrap()["bag"], json!([]));
        assert_eq!(set(".pals.a.b", None).unwrap()["pals"], json!({ "a": { "b": 1 } }));
        assert_eq!(set(".pals.c", Some(json!(3))).unwrap()["pals"]["c"], 3);
        assert_eq!(set(".bag[3].n", Some(json!(5))), None);
    }
}

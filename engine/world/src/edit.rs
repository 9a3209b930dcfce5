//! An operator's change to an entity, and how it meets what the entity has become meanwhile.

use rmpv::Value;
use serde::{Deserialize, Serialize};

use crate::{
    EntityId, Game, Pos, Stored, entity::EntityRecord, guard::guarded, json, step::Model,
    step::measure,
};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Edit {
    pub state: Option<Stored>,
    pub pos: Option<Pos>,
    /// Without one, `state` replaces whatever is there.
    pub base: Option<Base>,
}

/// The state that the operator saw.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Base {
    /// The edit is refused unless the state is still this.
    Whole(Stored),
    /// Only the fields that differ from this are written, and only they must be unchanged.
    Fields(Stored),
}

/// What an operator's tools need of a game's types. Errors are for the operator.
pub trait Editor: Send + Sync {
    /// That of the states which it returns.
    fn version(&self) -> u32;

    /// Reads a state as `admin get` prints it for this version of the game.
    fn parse_state(&self, json: &str, version: u32) -> Result<Stored, String>;

    /// The state that an entity has after the edit.
    fn apply(&self, edit: &Edit, current: &Stored) -> Result<Stored, String>;
}

impl<G: Game> Editor for Model<G> {
    fn version(&self) -> u32 {
        self.rules().version
    }

    fn parse_state(&self, json: &str, version: u32) -> Result<Stored, String> {
        let value =
            serde_json::from_str(json).map_err(|error| format!("it is no JSON: {error}"))?;
        let state = if version == self.rules().version {
            guarded(|| json::parse("state", &value))?
        } else {
            // Its type is gone, so nothing says whether a key such as "7" is a number.
            let read = |parses_keys| self.read_state(&json::untyped(version, &value, parses_keys));
            read(true).or_else(|_| read(false))?
        };
        self.checked(&self.restored(&state)?)
    }

    fn apply(&self, edit: &Edit, current: &Stored) -> Result<Stored, String> {
        let today = |stored: &Stored| self.restored(&self.read_state(stored)?);
        if let Some(Base::Whole(base)) = &edit.base
            && today(base)? != today(current)?
        {
            return Err("its state has changed since that tick".into());
        }
        let Some(state) = &edit.state else { return Ok(current.clone()) };
        let Some(Base::Fields(base)) = &edit.base else { return self.checked(&today(state)?) };
        let tree = |stored| today(stored)?.tree().ok_or("the state nests too deeply".to_owned());
        let merged = merge("state", &tree(base)?, &tree(state)?, &tree(current)?)?;
        self.checked(&today(&Stored::from_tree(self.rules().version, &merged))?)
    }
}

impl<G: Game> Model<G> {
    fn restored(&self, state: &G::State) -> Result<Stored, String> {
        guarded(|| measure("state", state).and_then(|_| self.store("state", state)))
    }

    /// The state, if an entity can be made of it.
    fn checked(&self, state: &Stored) -> Result<Stored, String> {
        let id = EntityId::from_bytes([0; 16]);
        let record = EntityRecord::arriving(id, Pos::default(), state.clone(), None);
        self.entity(&record).map(|_| record.state)
    }
}

/// `current`, with what `wanted` has changed of `base`.
fn merge(path: &str, base: &Value, wanted: &Value, current: &Value) -> Result<Value, String> {
    if is_same(base, wanted) {
        return Ok(current.clone());
    } else if is_same(base, current) {
        return Ok(wanted.clone());
    }
    let has_keys_of = |a: &[(Value, Value)], b: &[(Value, Value)]| {
        a.iter().map(|entry| &entry.0).eq(b.iter().map(|entry| &entry.0))
    };
    match (base, wanted, current) {
        (Value::Map(base), Value::Map(wanted), Value::Map(current))
            if has_keys_of(base, wanted) && has_keys_of(base, current) =>
        {
            let entries = base.iter().zip(wanted).zip(current).map(|((base, wanted), current)| {
                let name = base.0.as_str().map_or_else(|| base.0.to_string(), str::to_owned);
                let path = format!("{path}.{name}");
                Ok((base.0.clone(), merge(&path, &base.1, &wanted.1, &current.1)?))
            });
            entries.collect::<Result<_, String>>().map(Value::Map)
        }
        (Value::Array(base), Value::Array(wanted), Value::Array(current))
            if base.len() == wanted.len() && base.len() == current.len() =>
        {
            let items = (0..base.len())
                .map(|at| merge(&format!("{path}[{at}]"), &base[at], &wanted[at], &current[at]));
            items.collect::<Result<_, _>>().map(Value::Array)
        }
        _ => Err(format!("{path} has changed meanwhile")),
    }
}

/// By their bytes, so that a NaN equals itself.
fn is_same(a: &Value, b: &Value) -> bool {
    Stored::from_tree(0, a) == Stored::from_tree(0, b)
}

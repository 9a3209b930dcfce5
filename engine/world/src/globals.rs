//! What every step of a tick reads alike, wherever it runs: wall time and the world-wide values.
//!
//! They change only by a [`Revision`], which the store journals for a tick that lies
//! [`revision_delay`] ticks past the one that it has released. So the globals of all nearer ticks
//! are final, and a zone normally knows them before it gets there.

use std::{
    any::Any,
    collections::BTreeMap,
    fmt,
    sync::{Arc, OnceLock},
};

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{
    EntityId, Error, Rules, Tick,
    output::{Output, OutputKind},
};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Globals {
    pub clock: Clock,
    values: BTreeMap<String, Arc<WorldValue>>,
}

/// Wall time as a function of the tick.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Clock {
    pub tick: Tick,
    /// The time of `tick`.
    pub unix_ms: u64,
    pub tick_micros: u64,
    /// A clock that was ahead stands at this time until its ticks have caught up.
    pub not_before_ms: u64,
}

/// How the globals of a tick differ from those of the tick before.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Revision {
    /// Now and then, every value as it was before, so that earlier revisions can be pruned.
    pub base: Option<Vec<(String, String)>>,
    pub clock: Clock,
    /// In the order in which they apply: an operator's come first.
    pub assignments: Vec<Assignment>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Assignment {
    pub name: String,
    /// `null` removes the value.
    pub json: String,
    /// `None` for an operator.
    pub by: Option<EntityId>,
}

/// A [world-wide value](crate::Ctx::value), as JSON.
#[derive(Serialize, Deserialize)]
pub struct WorldValue {
    json: String,
    #[serde(skip)]
    decoded: Decoded,
}

/// The most bytes of all values and their names together.
pub const MAX_GLOBALS_BYTES: usize = 1 << 20;
pub const MAX_VALUES: usize = 1_024;

/// How many ticks after it was set a value is read: half a second, and at least 10.
pub fn revision_delay(rules: &Rules) -> Tick {
    Tick::from(rules.tick_rate / 2).max(10)
}

impl Globals {
    /// No value, and a clock that stands at 0.
    pub fn none() -> &'static Self {
        static NONE: OnceLock<Globals> = OnceLock::new();
        NONE.get_or_init(Self::default)
    }

    pub fn value<T: DeserializeOwned + Send + Sync + 'static>(&self, name: &str) -> Option<&T> {
        let value = self.values.get(name)?;
        value.decoded.get_or_insert_with(|| value.decode().ok()).as_ref()
    }

    /// Each name with its JSON, in order.
    pub fn to_vec(&self) -> Vec<(String, String)> {
        self.values.iter().map(|(name, value)| (name.clone(), value.json.clone())).collect()
    }

    /// Says which limit the assignment would pass, if any.
    pub fn check_room(&self, name: &str, json: &str) -> Result<(), String> {
        let others = || self.values.iter().filter(|(other, _)| *other != name);
        let bytes: usize = others().map(|(name, value)| name.len() + value.json.len()).sum();
        let fits =
            others().count() < MAX_VALUES && bytes + name.len() + json.len() <= MAX_GLOBALS_BYTES;
        if fits || json == NULL {
            return Ok(());
        }
        Err(format!(
            "there is no room for the value {name:?}: a world has up to {MAX_VALUES} values, with \
             {MAX_GLOBALS_BYTES} bytes in all"
        ))
    }

    pub fn revise(&mut self, Revision { base, clock, assignments }: &Revision) {
        if let Some(base) = base {
            self.values.retain(|name, _| base.binary_search_by(|it| it.0.cmp(name)).is_ok());
            base.iter().for_each(|(name, json)| self.assign(name, json));
        }
        self.clock = *clock;
        assignments.iter().for_each(|it| self.assign(&it.name, &it.json));
    }

    /// Applies an assignment, unless it would pass a limit.
    pub fn try_assign(&mut self, Assignment { name, json, .. }: &Assignment) -> Result<(), String> {
        self.check_room(name, json).map(|()| self.assign(name, json))
    }

    fn assign(&mut self, name: &str, json: &str) {
        if json == NULL {
            self.values.remove(name);
        } else if self.values.get(name).is_none_or(|value| value.json != json) {
            self.values.insert(name.into(), Arc::new(WorldValue::new(json.into())));
        }
    }
}

impl Clock {
    /// What a step of `tick` reads.
    #[inline]
    pub fn read(self, tick: Tick) -> u64 {
        self.due(tick).max(self.not_before_ms)
    }

    /// The time of a tick, if ticks have kept their pace.
    #[inline]
    pub fn due(self, tick: Tick) -> u64 {
        let micros = (tick.wrapping_sub(self.tick) as i64).saturating_mul(self.tick_micros as i64);
        self.unix_ms.saturating_add_signed(micros.div_euclid(1_000))
    }
}

impl Assignment {
    /// Those of one tick's outputs, which are in their order, by name. Of each name the last counts.
    pub fn among<'a>(outputs: impl IntoIterator<Item = &'a Output>) -> Vec<Self> {
        let set = |output: &'a Output| match &output.kind {
            OutputKind::SetValue { name, json } => Some((name, (json, output.from))),
            _ => None,
        };
        let last: BTreeMap<_, _> = outputs.into_iter().filter_map(set).collect();
        let each = last.into_iter();
        each.map(|(name, (json, by))| Self { name: name.clone(), json: json.clone(), by: Some(by) })
            .collect()
    }
}

impl WorldValue {
    #[doc(hidden)]
    pub fn new(json: String) -> Self {
        Self { json, decoded: Decoded::default() }
    }

    /// Reads it as a `T`.
    pub fn decode<T: DeserializeOwned>(&self) -> Result<T, Error> {
        serde_json::from_str(&self.json).map_err(Error::new)
    }
}

impl fmt::Debug for WorldValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.json)
    }
}

impl PartialEq for WorldValue {
    fn eq(&self, other: &Self) -> bool {
        self.json == other.json
    }
}

impl Eq for WorldValue {}

pub const NULL: &str = "null";

/// A list of what a value has been read as, so that it is parsed once for each type.
#[derive(Default)]
struct Decoded(OnceLock<Box<(Box<dyn Any + Send + Sync>, Decoded)>>);

impl Decoded {
    fn get_or_insert_with<T: Any + Send + Sync>(&self, make: impl Fn() -> T) -> &T {
        let (first, rest) = &**self.0.get_or_init(|| Box::new((Box::new(make()), Self::default())));
        match first.downcast_ref() {
            Some(value) => value,
            None => rest.get_or_insert_with(make),
        }
    }
}

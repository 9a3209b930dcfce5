use serde::{Serialize, de::DeserializeOwned};

use super::{Ctx, or_panic};
use crate::{
    Game, entity::MAX_VALUE_BYTES, globals::Globals, output::OutputKind, step::Reading,
    view::check_name,
};

/// Wall time and world-wide values, which are the same in every step of a tick.
impl<'a, G: Game> Ctx<'a, G> {
    /// Wall time, in milliseconds since 1970. It is journaled, so a replay reads the same.
    ///
    /// It follows the real clock to within half a second, and catches up a moment after a pause. It
    /// never goes back, unless a machine's clock is set back by over a minute.
    pub fn unix_ms(&self) -> u64 {
        self.globals().clock.read(self.tick)
    }

    /// The world-wide value of this name, or `None` if it is not set or is no `T`.
    ///
    /// It is parsed once, however many steps read it. A change wakes no sleeper.
    pub fn value<T: DeserializeOwned + Send + Sync + 'static>(&self, name: &str) -> Option<&'a T> {
        self.globals().value(name)
    }

    /// Sets a world-wide value, as `admin set` does. All steps read it from half a second later on,
    /// or from 10 ticks later if that is longer. It lasts through stops and updates.
    ///
    /// It is kept as JSON, and `null`, such as `&()`, removes it. If several entities set one value
    /// in a tick, the one with the highest id wins.
    ///
    /// # Panics
    /// If the world would have over 1,024 values, or over 1 MiB of them.
    #[track_caller]
    pub fn set_value<T: Serialize + ?Sized>(&mut self, name: &str, value: &T) {
        or_panic(check_name("value", name));
        let json = serde_json::to_string(value);
        let json =
            or_panic(json.map_err(|error| format!("the value {name:?} is no JSON: {error}")));
        let size = json.len();
        assert!(
            size <= MAX_VALUE_BYTES,
            "the value {name:?} has {size} bytes, and the limit is {MAX_VALUE_BYTES}"
        );
        or_panic(self.globals().check_room(name, &json));
        self.output(OutputKind::SetValue { name: name.to_owned(), json });
    }

    fn globals(&self) -> &'a Globals {
        self.reading.update(Reading::with_globals);
        self.world.globals()
    }
}

//! Random values of the zoo, random edits of them, and a description that owes nothing to serde.

use std::collections::{BTreeMap, BTreeSet};

use bytes::Bytes;
use fastrand::Rng;
use gamegrid_world::{EntityId, Key, Pos, Shared};

use crate::zoo::later::*;

/// A text for each member at each depth, by its path. The clients' test programs print the same.
pub type Description = BTreeMap<String, String>;

pub trait Arbitrary: Sized {
    fn random(rng: &mut Rng) -> Self;

    /// Changes one small thing, or by chance nothing.
    fn edit(&mut self, rng: &mut Rng) {
        *self = Self::random(rng);
    }

    /// Says what it is, and describes its members.
    fn text(&self, path: &str, out: &mut Description) -> String;

    fn describe(&self, path: String, out: &mut Description) {
        let text = self.text(&path, out);
        out.insert(path, text);
    }

    fn description(&self) -> Description {
        let mut out = Description::new();
        self.describe(String::new(), &mut out);
        out
    }
}

pub fn hex(bytes: impl AsRef<[u8]>) -> String {
    bytes.as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}

macro_rules! scalars {
    ($($type:ty: |$rng:ident| $random:expr, |$it:ident| $text:expr;)*) => {$(
        impl Arbitrary for $type {
            fn random($rng: &mut Rng) -> Self {
                $random
            }

            fn text(&self, _: &str, _: &mut Description) -> String {
                let $it = self;
                $text
            }
        }
    )*};
}

macro_rules! integers {
    ($($type:ident),*) => {$(scalars! {
        $type: |rng| match rng.u8(..6) {
            0 => $type::MIN,
            1 => $type::MAX,
            _ => rng.$type(..) >> rng.u32(..$type::BITS),
        }, |it| it.to_string();
    })*};
}

integers!(u8, u16, u32, u64, i8, i16, i32, i64);

scalars! {
    bool: |rng| rng.bool(), |it| it.to_string();
    f32: |rng| pick(rng, [0.0, -0.0, 0.1, -7.0, 1e-45, f32::MAX]), |it| float((*it).into());
    f64: |rng| pick(rng, [0.0, -0.0, 0.1, 3.0, 5e-324, f64::MIN]), |it| float(*it);
    char: |rng| pick(rng, ['a', 'b', '\0', 'ß', '\u{feff}', '龍', '🐉']), |it| hex(it.to_string());
    String: |rng| (0..pick(rng, [0, 1, 2, 3, 70])).map(|_| char::random(rng)).collect(), |it| hex(it);
    Bytes: |rng| Vec::random(rng).into(), |it| format!("x{}", hex(it));
    EntityId: |rng| EntityId::from_bytes(rng.u128(..).to_le_bytes()), |it| hex(it.to_string());
    Key: |rng| Key::new(format!("ké{}", rng.u8(..))).unwrap(), |it| hex(it.as_str());
    Mood: |rng| pick(rng, [Mood::Calm, Mood::Angry, Mood::Asleep]), |it| hex(format!("{it:?}"));
}

fn pick<T: Copy, const N: usize>(rng: &mut Rng, values: [T; N]) -> T {
    values[rng.usize(..N)]
}

/// TypeScript cannot tell a whole float from an integer.
fn float(number: f64) -> String {
    let is_whole = (f64::from(number as i32)).to_bits() == number.to_bits();
    if is_whole { number.to_string() } else { format!("f{:016x}", number.to_bits()) }
}

fn any<T: Arbitrary>(rng: &mut Rng) -> T {
    T::random(rng)
}

/// Each is a struct or a tuple: how to make one, and its fields.
macro_rules! records {
    ($([$($generic:ident)*] $type:ty: |$rng:ident| $random:expr, [$($field:tt)*];)*) => {$(
        impl<$($generic: Arbitrary),*> Arbitrary for $type {
            fn random($rng: &mut Rng) -> Self {
                $random
            }

            fn edit(&mut self, rng: &mut Rng) {
                let name = pick(rng, [$(stringify!($field)),*]);
                $(if name == stringify!($field) {
                    self.$field.edit(rng);
                })*
            }

            fn text(&self, path: &str, out: &mut Description) -> String {
                $(let name = stringify!($field).replace('_', "");
                self.$field.describe(format!("{path}/{name}"), out);)*
                "*".into()
            }
        }
    )*};
}

macro_rules! structs {
    ($([$($generic:ident)*] $type:ty: $($field:ident)*;)*) => {$(records! {
        [$($generic)*] $type: |rng| Self { $($field: any(rng)),* }, [$($field)*];
    })*};
}

records! {
    [A B] (A, B): |rng| (any(rng), any(rng)), [0 1];
    [A B C] (A, B, C): |rng| (any(rng), any(rng), any(rng)), [0 1 2];
    [A B C D] (A, B, C, D): |rng| (any(rng), any(rng), any(rng), any(rng)), [0 1 2 3];
}

structs! {
    [] Zoo: added_first flag small large floats text letter blob added_middle id pos key mood act bag
        gear grid maybe target quests friends moods ranks tiles seen tree pairs;
    [] Slot: name added_wear count;
    [] Pos: layer x y z;
    [T] Pair<T>: left right;
}

impl<T: Arbitrary> Arbitrary for Option<T> {
    fn random(rng: &mut Rng) -> Self {
        (rng.u8(..3) > 0).then(|| any(rng))
    }

    fn edit(&mut self, rng: &mut Rng) {
        match self {
            Some(value) if rng.bool() => value.edit(rng),
            _ => *self = any(rng),
        }
    }

    fn text(&self, path: &str, out: &mut Description) -> String {
        let Some(value) = self else { return "null".into() };
        if !std::any::type_name::<T>().starts_with("core::option::Option") {
            return value.text(path, out);
        }
        value.describe(format!("{path}/value"), out);
        "*".into()
    }
}

fn slots<'a, T: Arbitrary + 'a>(
    items: impl IntoIterator<Item = &'a T>,
    path: &str,
    out: &mut Description,
) -> String {
    items
        .into_iter()
        .zip(0..)
        .for_each(|(item, slot)| item.describe(format!("{path}/{slot}"), out));
    "*".into()
}

impl<T: Arbitrary> Arbitrary for Vec<T> {
    fn random(rng: &mut Rng) -> Self {
        (0..rng.u8(..4)).map(|_| any(rng)).collect()
    }

    fn edit(&mut self, rng: &mut Rng) {
        let slot = rng.usize(..=self.len());
        match rng.u8(..4) {
            0 if slot < self.len() => drop(self.remove(slot)),
            1 | 2 if slot < self.len() => self[slot].edit(rng),
            _ => self.insert(slot, any(rng)),
        }
    }

    fn text(&self, path: &str, out: &mut Description) -> String {
        slots(self, path, out)
    }
}

impl<T: Arbitrary> Arbitrary for [T; 2] {
    fn random(rng: &mut Rng) -> Self {
        [any(rng), any(rng)]
    }

    fn edit(&mut self, rng: &mut Rng) {
        self[rng.usize(..2)].edit(rng);
    }

    fn text(&self, path: &str, out: &mut Description) -> String {
        slots(self, path, out)
    }
}

impl Arbitrary for BTreeSet<u32> {
    fn random(rng: &mut Rng) -> Self {
        (0..pick(rng, [0, 1, 2, 3, 3, 3, 3, 200])).map(|_| any(rng)).collect()
    }

    fn text(&self, path: &str, out: &mut Description) -> String {
        slots(self, path, out)
    }
}

impl<K: Arbitrary + Ord + Clone, V: Arbitrary> Arbitrary for BTreeMap<K, V> {
    fn random(rng: &mut Rng) -> Self {
        Vec::random(rng).into_iter().collect()
    }

    fn edit(&mut self, rng: &mut Rng) {
        let key = self.keys().nth(rng.usize(..=self.len())).cloned();
        match (key, rng.u8(..4)) {
            (Some(key), 0) => drop(self.remove(&key)),
            (Some(key), 1 | 2) => self.get_mut(&key).unwrap().edit(rng),
            _ => drop(self.insert(any(rng), any(rng))),
        }
    }

    /// Clients have a map with tuples for keys as a list of entries.
    fn text(&self, path: &str, out: &mut Description) -> String {
        for (slot, (key, value)) in self.iter().enumerate() {
            match key.text("", &mut Description::new()).as_str() {
                "*" => {
                    out.insert(format!("{path}/{slot}"), "*".into());
                    key.describe(format!("{path}/{slot}/key"), out);
                    value.describe(format!("{path}/{slot}/value"), out);
                }
                key => value.describe(format!("{path}/{key}"), out),
            }
        }
        "*".into()
    }
}

impl<T: Arbitrary + Clone> Arbitrary for Shared<T> {
    fn random(rng: &mut Rng) -> Self {
        Self::new(any(rng))
    }

    fn edit(&mut self, rng: &mut Rng) {
        T::edit(self, rng);
    }

    fn text(&self, path: &str, out: &mut Description) -> String {
        T::text(self, path, out)
    }
}

impl Arbitrary for Act {
    fn random(rng: &mut Rng) -> Self {
        match rng.u8(..4) {
            0 => Self::Wait,
            1 => Self::Walk { x: any(rng), added_gait: any(rng), y: any(rng) },
            2 => Self::Hold(any(rng)),
            _ => Self::Throw(any(rng), any(rng)),
        }
    }

    fn edit(&mut self, rng: &mut Rng) {
        match (&mut *self, rng.bool()) {
            (Self::Walk { y, .. }, true) => y.edit(rng),
            (Self::Hold(slot), true) => slot.edit(rng),
            _ => *self = any(rng),
        }
    }

    fn text(&self, path: &str, out: &mut Description) -> String {
        match self {
            Self::Wait => "Wait",
            Self::Walk { x, added_gait, y } => {
                x.describe(format!("{path}/x"), out);
                added_gait.describe(format!("{path}/addedgait"), out);
                y.describe(format!("{path}/y"), out);
                "Walk"
            }
            Self::Hold(slot) => {
                slot.describe(format!("{path}/value"), out);
                "Hold"
            }
            Self::Throw(force, cry) => {
                (*force, cry.clone()).text(path, out);
                "Throw"
            }
        }
        .into()
    }
}

impl Arbitrary for Tree {
    fn random(rng: &mut Rng) -> Self {
        match rng.u8(..6) {
            0 => Self::Fork(Box::new(any(rng)), Box::new(any(rng))),
            1 => Self::Bush { twigs: any(rng) },
            _ => Self::Leaf(any(rng)),
        }
    }

    fn edit(&mut self, rng: &mut Rng) {
        match (&mut *self, rng.u8(..4) > 0) {
            (Self::Fork(_, right), true) => right.edit(rng),
            (Self::Bush { twigs }, true) => twigs.edit(rng),
            _ => *self = any(rng),
        }
    }

    fn text(&self, path: &str, out: &mut Description) -> String {
        match self {
            Self::Fork(left, right) => {
                slots([&**left, &**right], path, out);
                "Fork"
            }
            Self::Bush { twigs } => {
                twigs.describe(format!("{path}/twigs"), out);
                "Bush"
            }
            Self::Leaf(number) => {
                number.describe(format!("{path}/value"), out);
                "Leaf"
            }
        }
        .into()
    }
}

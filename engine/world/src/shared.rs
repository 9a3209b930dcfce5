//! Parts of a state that cost nothing while they do not change.

use std::{
    cmp::Ordering,
    fmt,
    ops::{Deref, DerefMut},
    sync::{Arc, OnceLock},
};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::digest::Summary;

/// A large value in a state, such as an inventory, that is paid for only in the ticks that change it.
///
/// Each step copies and hashes its entity's whole state. A `Shared` is copied as a pointer and
/// remembers its hash, and a part of a [`View`](crate::View) that is made from it is not encoded
/// again. Borrowing it mutably makes a copy and forgets the hash, so do that only to change it.
///
/// It is stored, hashed and shown exactly as a `T`. Wrapping a field in it, or unwrapping one, needs
/// no new [version](crate::Rules::version).
///
/// `T` must not change behind a `&T`, as a `Mutex` or an atomic can. The hash would go stale, which
/// `verify` and the determinism check report.
///
/// # Examples
///
/// ```
/// # use gamegrid_world as gamegrid;
/// use gamegrid::Shared;
///
/// #[derive(Clone, serde::Serialize, serde::Deserialize)]
/// struct Player {
///     health: u8,
///     bag: Shared<Vec<String>>,
/// }
///
/// fn drink(me: &mut Player) {
///     // Looking costs no copy. Removing does.
///     if let Some(slot) = me.bag.iter().position(|item| item == "potion") {
///         me.bag.remove(slot);
///         me.health = 100;
///     }
/// }
///
/// let before = Player { health: 7, bag: vec!["potion".into()].into() };
/// let mut after = before.clone();
/// drink(&mut after);
/// assert_eq!((before.bag.len(), after.bag.len()), (1, 0));
/// ```
#[derive(Default)]
pub struct Shared<T>(Arc<Inner<T>>);

#[derive(Default)]
struct Inner<T> {
    value: T,
    /// `None` if the value cannot be hashed.
    summary: OnceLock<Option<Summary>>,
}

impl<T> Shared<T> {
    /// Wraps a value.
    pub fn new(value: T) -> Self {
        Self(Arc::new(Inner { value, summary: OnceLock::new() }))
    }
}

impl<T> Deref for Shared<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        &self.0.value
    }
}

impl<T: Clone> DerefMut for Shared<T> {
    fn deref_mut(&mut self) -> &mut T {
        let inner = Arc::make_mut(&mut self.0);
        inner.summary.take();
        &mut inner.value
    }
}

impl<T> Clone for Shared<T> {
    #[inline]
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

/// The copy is made to be changed.
impl<T: Clone> Clone for Inner<T> {
    fn clone(&self) -> Self {
        Self { value: self.value.clone(), summary: OnceLock::new() }
    }
}

impl<T: Serialize> Serialize for Shared<T> {
    #[inline]
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Inner { value, summary } = &*self.0;
        if Summary::is_wanted_by::<S>()
            && let Some(summary) = summary.get_or_init(|| Summary::of(value))
        {
            return summary.hand_to(serializer);
        }
        value.serialize(serializer)
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Shared<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        T::deserialize(deserializer).map(Self::new)
    }
}

impl<T> From<T> for Shared<T> {
    fn from(value: T) -> Self {
        Self::new(value)
    }
}

impl<T: FromIterator<I>, I> FromIterator<I> for Shared<T> {
    fn from_iter<Items: IntoIterator<Item = I>>(items: Items) -> Self {
        Self::new(T::from_iter(items))
    }
}

impl<'a, T> IntoIterator for &'a Shared<T>
where
    &'a T: IntoIterator,
{
    type Item = <&'a T as IntoIterator>::Item;
    type IntoIter = <&'a T as IntoIterator>::IntoIter;

    fn into_iter(self) -> Self::IntoIter {
        (&self.0.value).into_iter()
    }
}

impl<T: fmt::Debug> fmt::Debug for Shared<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.value.fmt(f)
    }
}

/// It never goes by the pointer, which another machine would not share.
impl<T: PartialEq> PartialEq for Shared<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0.value == other.0.value
    }
}

impl<T: Eq> Eq for Shared<T> {}

impl<T: PartialOrd> PartialOrd for Shared<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        self.0.value.partial_cmp(&other.0.value)
    }
}

impl<T: Ord> Ord for Shared<T> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.value.cmp(&other.0.value)
    }
}

//! Hash tables with a fixed seed, so that a seeded run iterates them the same way every time.

use foldhash::fast::FixedState;

/// A hash map with a fixed seed. Make one with `default()`.
pub type Map<K, V> = std::collections::HashMap<K, V, FixedState>;
/// A hash set with a fixed seed. Make one with `default()`.
pub type Set<K> = std::collections::HashSet<K, FixedState>;

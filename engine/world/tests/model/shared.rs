//! `Shared` against the plain values that it stands for.

use std::{
    collections::BTreeMap,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

use gamegrid_world::{Shared, Stored, digest};
use serde::{Deserialize, Serialize, Serializer};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Hero<Bag, Title, Level> {
    gold: u32,
    bag: Bag,
    title: Title,
    level: Level,
}

type Plain = Hero<Vec<BTreeMap<String, u8>>, Option<String>, u8>;
type Wrapped = Hero<Shared<Vec<Shared<BTreeMap<String, u8>>>>, Shared<Option<String>>, Shared<u8>>;

#[test]
fn wrapping_a_field_changes_neither_the_stored_bytes_nor_the_hash_nor_the_size() {
    let mut random = fastrand::Rng::with_seed(14);
    let mut plain = Plain { gold: 1, bag: vec![BTreeMap::new(); 5], title: None, level: 0 };
    let mut wrapped: Wrapped = Stored::encode(1, &plain).unwrap().decode().unwrap();
    for _ in 0..500 {
        let (slot, name, count) =
            (random.usize(..5), random.lowercase().to_string(), random.u8(..));
        let before = (wrapped.clone(), digest::of(&plain));
        match random.u8(..3) {
            0 => {
                _ = [&mut plain.bag[slot], &mut wrapped.bag[slot]]
                    .map(|it| it.insert(name.clone(), count))
            }
            1 => (plain.title, *wrapped.title) = (Some(name.clone()), Some(name)),
            _ => (plain.level, *wrapped.level) = (count, count),
        }
        let [ours, theirs] =
            [digest::measure(&wrapped), digest::measure(&plain)].map(Result::unwrap);
        assert_eq!((ours.hash, ours.size_bytes), (theirs.hash, theirs.size_bytes));
        assert_eq!(Stored::encode(1, &wrapped), Stored::encode(1, &plain));
        assert_eq!(serde_json::to_value(&wrapped).unwrap(), serde_json::to_value(&plain).unwrap());
        assert_eq!(digest::of(&before.0), before.1, "an earlier copy has changed");
    }
}

#[test]
fn a_value_is_read_once_for_each_change() {
    static READS: AtomicUsize = AtomicUsize::new(0);
    #[derive(Clone)]
    struct Counted(u8);
    impl Serialize for Counted {
        fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
            READS.fetch_add(1, Relaxed);
            self.0.serialize(out)
        }
    }
    let mut bag = Shared::new(Counted(1));
    let hashes: Vec<_> = (0..3).map(|_| digest::of(&(7, bag.clone()))).collect();
    bag.0 += 1;
    assert_ne!(digest::of(&(7, &bag)), hashes[0]);
    assert_eq!((READS.load(Relaxed), digest::measure(&(7, &bag)).unwrap().read_values), (2, 1));
}

#[test]
fn what_nests_too_deeply_does_so_with_its_hashes_kept() {
    #[derive(Clone, Serialize)]
    struct Link([Option<Shared<Link>>; 1]);
    let mut chain = Link([None]);
    for depth in 1..=101 {
        assert_eq!(digest::measure(&chain).is_ok(), depth <= 100, "{depth}");
        chain = Link([Some(chain.into())]);
    }
}

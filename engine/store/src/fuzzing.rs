//! The readers of the stored format, for `tests/fuzz/`. Each function returns whether its input decoded,
//! and panics only on a bug.

use std::collections::BTreeMap;

use bytes::Bytes;
use gamegrid_contract::{append::Committed, control::Build, decode, encode};
use gamegrid_world::{
    EntityId, Key, Pos, Stored,
    journal::{Mail, TickJournal},
};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::{
    Call, Delivery, SetAside, TimedPost, Undeliverable,
    format::{
        Decode, Encode,
        blob::{pack, unpack},
    },
    rows::{ChangeRow, CheckpointRow, KeyRow, World, Zone},
    to_json,
};

/// The first byte chooses the type. The others are a blob without its checksum, which is added.
pub fn read_record(data: &[u8]) -> bool {
    let [kind, rest @ ..] = data else { return false };
    let blob = [&xxh3_64(rest).to_le_bytes(), rest].concat();
    READERS[usize::from(*kind) % READERS.len()](&blob)
}

/// Reads a game's value, both without its type and as one that has a little of everything.
pub fn read_value(data: &[u8]) -> bool {
    let stored: Stored = decode(&encode(&(1_u32, data))).expect("any bytes can be stored");
    let typed = stored.decode::<State>().is_ok();
    to_json(&stored).is_ok() || typed
}

const READERS: [fn(&[u8]) -> bool; 18] = [
    read::<TickJournal>,
    read::<CheckpointRow>,
    read::<KeyRow>,
    read::<Committed>,
    read::<World>,
    read::<Zone>,
    read::<ChangeRow>,
    read::<Build>,
    read::<gamegrid_contract::update::Candidate>,
    read::<crate::Stretch>,
    read::<Vec<Delivery>>,
    read::<Stored>,
    read::<Mail>,
    read::<Key>,
    read::<TimedPost>,
    read::<Call>,
    read::<SetAside>,
    read::<Undeliverable>,
];

#[derive(Serialize, Deserialize)]
enum State {
    Idle,
    Named(Key, EntityId, Pos),
    Fields { a: Option<f64>, b: String, c: Bytes, d: BTreeMap<i64, char> },
    Nested(Vec<State>),
}

/// What was read must survive being stored again.
fn read<T: Encode + Decode>(blob: &[u8]) -> bool {
    let Ok(value) = unpack::<T>(blob, 0) else { return false };
    let stored = pack(&value, 0);
    assert_eq!(pack(&unpack::<T>(&stored, 0).expect("what is stored reads"), 0), stored);
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Mostly small numbers, which make lengths and tags that decode.
    fn noise(seed: u64) -> Vec<u8> {
        let draw = |index: u64| xxh3_64(&encode(&(seed, index)));
        let byte = |draw: u64| if draw.is_multiple_of(16) { draw >> 8 } else { draw >> 63 } as u8;
        (1..draw(0) % 200).map(draw).map(byte).collect()
    }

    #[test]
    fn noise_is_read_or_refused_as_every_kind_of_record() {
        for kind in 0..READERS.len() as u8 {
            let read = |seed: &u64| read_record(&[&[kind][..], &noise(*seed)].concat());
            let accepted = (0..5_000).filter(read).count();
            assert!((1..5_000).contains(&accepted), "{accepted} of kind {kind} were read");
        }
    }

    #[test]
    fn only_a_size_that_lz4_cannot_reach_is_refused() {
        let zeros = Bytes::from(vec![0; 4_000_000]);
        assert_eq!(unpack::<Bytes>(&pack(&zeros, 0), 0).unwrap(), zeros);
        let claim = [1, 0xff, 0xff, 0xff, 0xff, 0];
        let blob = [&xxh3_64(&claim).to_le_bytes()[..], &claim].concat();
        let error = unpack::<Bytes>(&blob, 0).unwrap_err();
        assert!(error.contains("impossible size"), "{error}");
    }

    #[test]
    fn a_damaged_value_is_read_or_refused() {
        let fields =
            State::Fields { a: Some(0.5), b: "b".into(), c: "c".into(), d: [(1, 'd')].into() };
        let stored = Stored::encode(1, &State::Nested(vec![State::Idle, fields])).unwrap();
        let (_, original): (u32, Vec<u8>) = decode(&encode(&stored)).unwrap();
        let mut outcomes = [0, 0];
        for (index, byte) in (0..original.len()).flat_map(|at| (0..=255).map(move |b| (at, b))) {
            let mut damaged = original.clone();
            damaged[index] = byte;
            outcomes[usize::from(read_value(&damaged))] += 1;
        }
        assert!(outcomes[0] > 0 && outcomes[1] > 0, "{outcomes:?}");
    }
}

use fastrand::Rng;

use super::*;

/// The patch, which is checked to give `new`.
fn patch(old: &[u8], new: &[u8]) -> Vec<u8> {
    let (mut patch, mut made) = (Vec::new(), Vec::new());
    write(old, new, &mut patch);
    assert_eq!(apply(old, &patch, &mut made), Some(()));
    assert!(made == new, "{old:?} became {made:?}, and not {new:?}");
    patch
}

fn slot(random: &mut Rng) -> String {
    let name = ["iron sword", "bread", "arrow", "healing potion"][random.usize(..4)];
    let [count, wear, stat] = [200, 10_000, 50].map(|most| random.u32(..most));
    format!(r#"{{"name":"{name}","count":{count},"wear":{wear},"stats":[{stat},3,9]}},"#)
}

#[test]
fn any_bytes_become_any_others() {
    let mut random = Rng::with_seed(1);
    for _ in 0..5_000 {
        let (length, letters) = (random.usize(..300), [1, 2, 255][random.usize(..3)]);
        let old: Vec<_> = (0..length).map(|_| random.u8(..=letters)).collect();
        let mut new = old.clone();
        for _ in 0..random.usize(..6) {
            let start = random.usize(..=new.len());
            let end = random.usize(start..=new.len().min(start + 40));
            let added = match random.bool() {
                true => (0..random.usize(..9)).map(|_| random.u8(..=letters)).collect(),
                false => {
                    old[random.usize(..=length)..].iter().take(50).copied().collect::<Vec<_>>()
                }
            };
            new.splice(start..end, added);
        }
        patch(&old, &new);
    }
}

#[test]
fn a_patch_costs_what_has_changed_wherever_that_is() {
    for seed in 0..200 {
        let mut random = Rng::with_seed(seed);
        let bag: Vec<_> = (0..100).map(|_| slot(&mut random)).collect();
        let (early, late, other) = (random.usize(..20), random.usize(80..99), slot(&mut random));
        let cost = |edit: &dyn Fn(&mut Vec<String>)| {
            let mut new = bag.clone();
            edit(&mut new);
            patch(bag.concat().as_bytes(), new.concat().as_bytes()).len()
        };
        let recount = |slot: &mut String| *slot = slot.replace(r#""count":"#, r#""count":1"#);
        assert!(cost(&|bag| recount(&mut bag[late])) <= 5, "seed {seed}");
        assert!(cost(&|bag| bag[late] = other.clone()) <= 48, "seed {seed}");
        assert!(cost(&|bag| _ = bag.remove(early)) <= 5, "seed {seed}");
        let three = |bag: &mut Vec<_>| [early, 50, late].map(|index| recount(&mut bag[index]));
        assert!(cost(&|bag| _ = three(bag)) <= 15, "seed {seed}");
        assert!(cost(&|bag| bag.swap(early, late)) <= 96, "seed {seed}");
        let shuffle = |bag: &mut Vec<_>| {
            bag.insert(early, other.clone());
            bag.remove(50);
            recount(&mut bag[late]);
        };
        assert!(cost(&shuffle) <= 300, "seed {seed}: {}", cost(&shuffle));
    }
}

#[test]
fn a_patch_that_does_not_fit_is_refused() {
    let made = |patch: &[u8]| apply(b"abc", patch, &mut Vec::new());
    assert_eq!(made(b"\x01\x01x\x02"), Some(()));
    for wrong in [&b"\x04\x00\x00"[..], b"\x01\x00\x03", b"\x01\x00\x06", b"\x01\x02x", b"\x01"] {
        assert_eq!(made(wrong), None, "{wrong:?}");
    }
    let again_and_again = b"\x03\x00\x05".repeat(MAX_BYTES / 3);
    assert_eq!(made(&again_and_again[3..]), Some(()));
    assert_eq!(made(&again_and_again), None);
}

//! Only whole and valid values get past the filter.

use std::num::NonZeroU8;

use fastrand::Rng;
use gamegrid_schema::{
    Declaration, Declarations, InputFilter, InputType, RawInputs, Schema, Translation,
};
use gamegrid_world::Key;

use crate::{
    arbitrary::Arbitrary,
    hostile,
    zoo::{earlier, later, later::Tree},
};

const TREE: InputType<Tree> = InputType::new(7, "tree");
const INPUTS: Declarations = &[
    &InputType::<(bool, Option<u8>)>::new(0, "flags"),
    &InputType::<u16>::new(1, "number"),
    &InputType::<Vec<u64>>::new(2, "list"),
    &InputType::<String>::new(3, "text"),
    &InputType::<f32>::new(4, "float"),
    &InputType::<(Key, NonZeroU8)>::new(5, "checked"),
    &InputType::<char>::new(6, "letter"),
    &TREE,
];

#[test]
fn each_kind_of_malformed_input_is_refused_with_its_cause() {
    let filter = InputFilter::new(INPUTS);
    let largest = [[0xff; 9].as_slice(), &[1]].concat();
    for (valid, malformed, cause) in [
        (&[0, 1, 1, 9][..], &[][..], "does not start with the number"),
        (&[0, 0, 0], br#"{"x":1}"#, "does not start with the number"),
        (&[0, 0, 0], &[0, 0], "no valid `flags`: the bytes end too early"),
        (&[0, 0, 0], &[0, 0, 0, 0], "more bytes follow"),
        (&[0, 1, 0], &[0, 2, 0], "neither 0 nor 1"),
        (&[0, 1, 1, 9], &[0, 1, 2, 9], "neither 0 nor 1"),
        (&[1, 0xff, 0xff, 3], &[1, 0xff, 0xff, 4], "out of range"),
        (&[1, 1], &[1, 0x81, 0], "too many bytes"),
        (&[&[2, 1], &largest[..]].concat(), &[&[2, 1, 0xff], &largest[..]].concat(), "too many"),
        (&[2, 0], &[&[2], &largest[..]].concat(), "end too early"),
        (&[3, 2, 0xc3, 0x9f], &[3, 2, 0xc3, 0x28], "not UTF-8"),
        (&[3, 0], &[3, 0xff, 0xff, 0xff, 0xff, 0x0f], "end too early"),
        (&[4, 0, 0, 0x80, 0x3f], &[4, 0, 0, 0xc0, 0x7f], "not finite"),
        (&[4, 0, 0, 0, 0x80], &[4, 0, 0, 0x80, 0xff], "not finite"),
        (&[5, 1, b'a', 1], &[5, 1, b'\n', 1], "control character"),
        (&[5, 1, b'a', 1], &[5, 1, b'a', 0], "nonzero"),
        (&[6, 1, b'a'], &[6, 2, b'a', b'b'], "too many characters"),
        (&[7, 2, 9], &[7, 3, 9], "`Tree` has no variant number 3"),
        (&[7, 0, 2, 1, 2, 1], &[&[7], &[0; 100_000][..]].concat(), "deeper than 100 levels"),
    ] {
        assert_eq!(filter.check(valid), Ok(()), "{valid:?}");
        let error = filter.check(malformed).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}, and not {cause}");
    }
}

#[test]
fn what_can_be_written_can_be_read_however_deep_it_is() {
    let fork = |tree, _| Tree::Fork(Box::new(tree), Box::new(Tree::Leaf(0)));
    let deepest = (1..100).fold(Tree::Leaf(0), fork);
    assert_eq!(TREE.decode(&TREE.encode(&deepest)).as_ref(), Some(&deepest));
    assert!(gamegrid_schema::encode_into(&fork(deepest, 0), &mut Vec::new()).is_err());
}

#[test]
fn raw_inputs_pass_in_a_game_that_has_no_typed_ones_or_asks_for_them() {
    const BOTH: [&dyn Declaration; 2] = [&TREE, &RawInputs];
    let (raw, both) = (InputFilter::new(&[]), InputFilter::new(&BOTH));
    assert_eq!((raw.check(&[7]), both.check(b"{}"), both.check(&[])), (Ok(()), Ok(()), Ok(())));
    assert!(both.check(&[7]).is_err());
}

#[test]
fn damaged_inputs_and_schemas_are_judged_alike_with_and_without_a_translation() {
    let (game, client) = (Schema::trace(later::SCHEMA), Schema::trace(earlier::SCHEMA).unwrap());
    let agreement = game.unwrap().agree(&client.to_bytes()).unwrap();
    let translation = Translation::new(&client, &agreement.for_client).unwrap();
    let (mut rng, mut inputs, mut schemas) = (Rng::with_seed(1), [0; 2], [0; 2]);
    for _ in 0..1_000 {
        let written = later::ECHO.encode(&later::Zoo::random(&mut rng));
        let value = translation.part(later::ZOO.number(), &written[1..]).unwrap();
        let mut payload = [&written[..1], &value].concat();
        let place = rng.usize(..payload.len());
        match rng.u8(..4) {
            0 => payload.truncate(place),
            1 => payload.insert(place, rng.u8(..)),
            _ => payload[place] ^= 1 << rng.u8(..8),
        }
        inputs[usize::from(hostile::send_input(&payload))] += 1;
        schemas[usize::from(hostile::send_schema(&[rng.u8(..), rng.u8(..), rng.u8(..4)]))] += 1;
    }
    assert!([inputs, schemas].concat().iter().all(|count| *count > 50), "{inputs:?} {schemas:?}");
    assert!(hostile::send_input(&[0]) && !hostile::send_input(&[0, 0]));
}

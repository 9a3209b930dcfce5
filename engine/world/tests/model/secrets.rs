use gamegrid_world::{IdsInUse, Pos, Secret};

use crate::script::{Notes, Stage, id, rules};

/// A roll, the id of a spawn and that of a call.
fn draws(byte: u8, salts_ids: bool, seed: u64) -> [String; 3] {
    let (mut rules, secret) = (rules(), Secret { bytes: [byte; 32], salts_ids });
    rules.seed = seed;
    let mut stage = Stage::under(rules, &secret, &[("p", Pos::new(0, 0))], |me, _, cx| {
        me.push(cx.random().to_string());
        me.push(cx.spawn(cx.pos(), Notes::new()).to_string());
        me.push(cx.call("shop", "sword").to_string());
    });
    stage.run(1);
    stage.notes("p").to_vec().try_into().unwrap()
}

fn same(a: [String; 3], b: [String; 3]) -> [bool; 3] {
    std::array::from_fn(|index| a[index] == b[index])
}

#[test]
fn rolls_follow_the_secret_and_the_seed_and_new_ids_the_secret() {
    assert_eq!(same(draws(1, true, 0), draws(1, true, 0)), [true; 3]);
    assert_eq!(same(draws(1, true, 0), draws(2, true, 0)), [false; 3]);
    assert_eq!(same(draws(1, true, 0), draws(1, true, 1)), [false, true, true]);
}

#[test]
fn a_world_with_unsalted_ids_keeps_them_and_still_has_rolls_of_its_own() {
    assert_eq!(same(draws(1, false, 0), draws(2, false, 0)), [false, true, true]);
}

#[test]
fn a_tick_that_is_played_again_names_a_call_alike_only_if_it_asks_the_same() {
    let name = |salts_ids, service: &'static str, payload: &'static str| {
        let secret = Secret { bytes: [1; 32], salts_ids };
        let mut stage =
            Stage::under(rules(), &secret, &[("p", Pos::new(0, 0))], move |me, _, cx| {
                me.push(cx.call(service, payload).to_string());
            });
        stage.run(1);
        stage.notes("p")[0].clone()
    };
    for salts_ids in [true, false] {
        let lost = name(salts_ids, "shop", "sword");
        assert_eq!(name(salts_ids, "shop", "sword"), lost);
        for (service, payload) in [("shop", "shield"), ("bank", "sword"), ("shops", "word")] {
            assert_ne!(name(salts_ids, service, payload), lost, "{service} {payload}");
        }
    }
}

#[test]
fn a_process_never_gives_a_key_two_ids() {
    let before = id("ada");
    assert_eq!(Secret { bytes: [1; 32], salts_ids: true }.adopt(), Err(IdsInUse));
    assert_eq!(Secret { bytes: [1; 32], salts_ids: false }.adopt(), Ok(()));
    assert_eq!(id("ada"), before);
}

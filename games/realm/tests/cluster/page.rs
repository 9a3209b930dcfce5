//! The page, in Chromium.

use gamegrid_cluster::{Program, alone, script};

const REALM: &str = env!("CARGO_BIN_EXE_realm");

#[test]
fn a_hero_keeps_its_potion_through_a_reload_a_frozen_tab_and_a_restart() {
    let _alone = alone();
    script("tests/browser/realm.ts", &[REALM]).wait().success();
}

#[test]
fn an_operator_finds_the_tick_in_which_a_player_lost_an_item_and_puts_it_back() {
    let _alone = alone();
    script("tests/browser/console.ts", &[REALM]).wait().success();
}

#[test]
fn the_generated_types_are_current() {
    let check = "schema --lang typescript --out page/src/generated --frozen";
    Program::new(REALM).run(check).success();
}

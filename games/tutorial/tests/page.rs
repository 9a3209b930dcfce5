//! The tutorial's page says what its code and its commands do.

use gamegrid_cluster::{Dev, Program, Signal, number, wait_for};

const PAGE: &str = include_str!("../../../docs/tutorial.md");
const CODE: &str = include_str!("../src/main.rs");

#[test]
fn the_blocks_of_the_page_make_up_the_game_in_under_100_lines() {
    let blocks = PAGE.split("```rust\n").skip(1).map(|rest| rest.split("```").next().unwrap());
    assert_eq!(blocks.collect::<Vec<_>>().join("\n"), CODE);
    assert!(CODE.lines().count() < 100);
}

#[test]
fn the_commands_of_the_page_run_it_on_four_zones() {
    let commands: Vec<_> = PAGE.lines().filter_map(|it| it.strip_prefix("cargo run -- ")).collect();
    let [run, status, send, get, verify] = commands[..] else { panic!("{commands:?}") };
    let (program, data) = (Program::new(env!("CARGO_BIN_EXE_tag")), tempfile::tempdir().unwrap());
    let data = data.path().to_str().unwrap();
    let mut dev = Dev::start(&program, data, run.strip_prefix("dev ").unwrap());
    dev.status_when("four zones with crossings", |status| {
        status["zones"].as_array().unwrap().len() == 4 && number(status, "/totals/crossings") > 0
    });
    let program = program.with("GAMEGRID_ADMIN", &dev.admin).with("GAMEGRID_STORE", data);
    for command in [status, send] {
        program.run(command).success();
    }
    wait_for("ada's state", || program.run(get).output.contains("\"is_it\"").then_some(()));
    dev.process.end_with(Signal::INT).success();
    assert!(program.run(verify).success().output.starts_with("ok: "));
}

#[test]
fn the_page_and_every_sample_game_check_for_overflow_in_a_release_build() {
    assert!(PAGE.contains("[profile.release.package.tag]\noverflow-checks = true\n"));
    let workspace = include_str!("../../../Cargo.toml");
    let (_, profile) = workspace.split_once("[profile.release.package]").unwrap();
    for game in std::fs::read_dir("..").unwrap() {
        let name = game.unwrap().file_name().into_string().unwrap();
        assert!(profile.contains(&format!("gamegrid-{name}.overflow-checks = true")), "{name}");
    }
}

//! The tutorial's page says what its code and its commands do.

use std::{fs, process::Command};

use gamegrid::{
    InputType, PartType,
    client::{Client, Credential, Options, Schema},
};
use gamegrid_cluster::{
    Dev, PATIENCE, Process, Program, Signal, alone, http_get, number, wait_for,
};

const PAGE: &str = include_str!("../../../docs/tutorial.md");
const CODE: &str = include_str!("../src/main.rs");
const TAG: &str = env!("CARGO_BIN_EXE_tag");

fn blocks(language: &str) -> Vec<&'static str> {
    let fence = format!("```{language}\n");
    PAGE.split(&fence).skip(1).map(|rest| rest.split("```").next().unwrap()).collect()
}

#[test]
fn the_blocks_of_the_page_make_up_the_game_in_under_100_lines() {
    let mut blocks = blocks("rust");
    let (with_page, without) = (blocks.pop().unwrap(), "    gamegrid::main::<Tag>()\n");
    let main = |body| format!("fn main() -> std::process::ExitCode {{\n{body}}}\n");
    assert_eq!(blocks.join("\n").replace(&main(without), with_page), CODE);
    assert!(CODE.lines().count() < 100);
}

#[test]
fn the_commands_of_the_page_run_it_on_four_zones() {
    let commands: Vec<_> = PAGE.lines().filter_map(|it| it.strip_prefix("cargo run -- ")).collect();
    let [run, status, send, get, verify, ..] = commands[..] else { panic!("{commands:?}") };
    let (program, data) = (Program::new(TAG), tempfile::tempdir().unwrap());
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
    let folders = fs::read_dir("..").unwrap().map(Result::unwrap);
    for game in folders.filter(|folder| folder.path().join("Cargo.toml").exists()) {
        let name = game.file_name().into_string().unwrap();

        assert!(profile.contains(&format!("gamegrid-{name}.overflow-checks = true")), "{name}");
    }
}

#[test]
fn the_browser_page_is_built_from_the_games_types_and_plays_in_chromium() {
    let html = include_str!("../page/index.html");
    let script = include_str!("../page/src/main.ts");
    assert_eq!((blocks("html"), blocks("ts")), (vec![html], vec![script]));

    let (program, data) = (Program::new(TAG), tempfile::tempdir().unwrap());
    let data = data.path().to_str().unwrap();
    let command = PAGE.lines().find_map(|it| it.strip_prefix("cargo run -- schema ")).unwrap();
    // `npm run check` compiles the committed code, and compares the committed bundle with it.
    program.run(&format!("schema {command} --frozen")).success();
    let elsewhere = format!("schema {}", command.replace("--out ", &format!("--out {data}/")));
    assert!(program.run(&format!("{elsewhere} --frozen")).log.contains("missing or out of date"));
    program.run(&elsewhere).success();
    let generated = fs::read_to_string(format!("{data}/page/src/generated/schema.ts")).unwrap();
    assert_eq!(generated, include_str!("../page/src/generated/schema.ts"));

    let (_alone, world) = (alone(), format!("{data}/world"));
    let mut dev = Dev::start(&program, &world, "--nodes 1 --check");
    let mut node = Command::new("node");
    node.current_dir("../..").args(["xtask/web/run.js", "tests/browser/tutorial.ts"]);
    Process::start(node.args([TAG, &dev.listen, &dev.admin])).wait().success();

    tokio::runtime::Runtime::new().unwrap().block_on(play_with_other_releases(&dev.listen));
    wait_for("the malformed input in the metrics", || {
        let (_, page) = http_get(&dev.admin, "/metrics")?;
        let mut counts = page.lines().filter(|it| it.starts_with("gamegrid_node_malformed_inputs"));
        counts.any(|line| !line.ends_with(" 0")).then_some(())
    });
    dev.process.end_with(Signal::INT).success();
    program.verify(&world);
}

async fn play_with_other_releases(gateway: &str) {
    #[derive(serde::Serialize, serde::Deserialize)]
    struct Goal {
        y: i32,
    }
    const GOAL: InputType<Goal> = InputType::new(0, "goal");
    let connect = |schema| {
        let mut options = Options::new([format!("ws://{gateway}")], Credential::Guest("".into()));
        options.schema = Schema::new(schema).unwrap();
        Client::connect(options)
    };
    let refusal = connect(const { &[&GOAL, &PartType::<String>::new(1, "tags")] }).await;
    assert!(refusal.unwrap_err().to_string().ends_with("the part `tags` has another type"));

    // The goal of this one has an `x` of 0, so it heads for a corner.
    let mut client = connect(&[&GOAL]).await.unwrap();
    let walk = async {
        while client.session().me().is_none() {
            client.next().await.unwrap();
        }
        let start = client.session().me().unwrap().position();
        client.input(GOAL.encode(&Goal { y: if start.y < 8_000 { 16_000 } else { 0 } })).unwrap();
        // Were this to reach the game, it would end the walk.
        client.input("garbage").unwrap();
        while client.session().me().unwrap().position().y.abs_diff(start.y) < 100 {
            client.next().await.unwrap();
        }
        assert!(client.session().me().unwrap().position().x <= start.x);
    };
    tokio::time::timeout(PATIENCE, walk).await.expect("it does not walk");
}

//! Clients in other languages, and in a real browser, against real processes.

use std::{fs, path::Path, process::Command};

use gamegrid_cluster::{Cluster, Dev, Process, Signal, alone, root, script};

use crate::{arena, scratch};

#[test]
fn two_players_in_chromium_fight_across_a_border_and_outlive_their_gateway() {
    let _alone = alone();
    let mut cluster = Cluster::start(&arena());
    let coordinator = cluster.role("coordinator --split-at 3");
    let _nodes = [(); 2].map(|()| cluster.role("zone-node --slots 1"));
    let mut gateway = cluster.role("gateway");
    gateway.wait_until_ready();

    let arguments = [&gateway.listen, &coordinator.admin, Cluster::SECRET];
    let mut browser = script("tests/browser/arena.ts", &arguments);
    let mut asked_to = |step| browser.wait_for(step, |it| it.output().contains(step).then_some(()));
    asked_to("cross the border");
    asked_to("kill the gateway");
    gateway.process.end_with(Signal::KILL);
    asked_to("start the gateway");
    let _gateway = cluster.program.start(&format!("gateway --listen {}", gateway.listen));
    browser.wait().success();
    cluster.program.verify(&cluster.postgres.url());
}

#[test]
fn a_guest_plays_by_touch_behind_a_proxy() {
    let _alone = alone();
    script("tests/browser/arena-phone.ts", &[env!("CARGO_BIN_EXE_e2e-arena")]).wait().success();
}

#[test]
fn chromium_plays_arena_over_webtransport_and_over_websocket_when_udp_is_dropped() {
    let _alone = alone();
    let arena = env!("CARGO_BIN_EXE_e2e-arena");
    script("tests/browser/arena-webtransport.ts", &[arena]).wait().success();
}

#[test]
fn the_python_client_plays_resumes_and_logs_out() {
    let python = root().join("target/python/bin/python");
    assert!(python.exists(), "there is no {python:?}\nhelp: `cargo xtask test` installs it");
    let (_alone, (_folder, data)) = (alone(), scratch());
    let arena = arena().with("GAMEGRID_TOKEN_SECRET", Cluster::SECRET);
    let dev = Dev::start(&arena, &data, "--nodes 1");
    let token = |key| arena.run(&format!("token {key}")).success().output.trim().to_owned();

    let mut tests = Command::new(python);
    tests.args(["-B", "-m", "unittest", "discover", "-v", "-s", "clients/python/tests"]);
    tests.current_dir(root()).env("PYTHONPATH", "clients/python:target/python/generated");
    tests.env("ARENA_URL", format!("ws://{}", dev.listen));
    // tests/harness/web/cast.ts says where these two start.
    tests.env("ADA_TOKEN", token("ada@8258")).env("BOB_TOKEN", token("bob@8253"));
    let log = Process::start(&mut tests).wait().success().log;
    assert!(log.contains("test_two_players_meet"), "{log}");
}

#[test]
fn every_abuse_is_closed_with_its_reason_while_bots_play_on() {
    let _alone = alone();
    let arguments = [env!("CARGO_BIN_EXE_e2e-arena"), "20", "1"];
    script("tests/clients/abuse.ts", &arguments).wait().success();
}

#[test]
fn the_packed_typescript_client_installs_and_imports_with_its_types() {
    let (_alone, (folder, _)) = (alone(), scratch());
    let run = |program: &Path, line: &str, within: &Path| {
        let mut command = Command::new(program);
        Process::start(command.args(line.split(' ')).current_dir(within)).wait().success().output
    };
    let (npm, project) = (Path::new("npm"), folder.path());
    // The dependency is packed too, so that the test needs no registry.
    let pack = format!("pack --silent --pack-destination {}", project.display());
    let client = run(npm, &format!("{pack} --workspace @gamegrid/client"), root());
    let line = format!("{pack} --ignore-scripts ./node_modules/@bufbuild/protobuf");
    let protobuf = run(npm, &line, root());

    fs::write(project.join("package.json"), r#"{ "type": "module" }"#).unwrap();
    let source = "import { Client, decodeNumbers, encodeNumbers } from '@gamegrid/client';\n\
                  const numbers: number[] = decodeNumbers(encodeNumbers([-7]));\n\
                  console.log(typeof Client, numbers.join());";
    fs::write(project.join("main.ts"), source).unwrap();
    let line = format!("install --offline --no-audit ./{} ./{}", client.trim(), protobuf.trim());
    run(npm, &line, project);
    run(&root().join("node_modules/.bin/tsc"), "--strict --module nodenext main.ts", project);
    assert_eq!(run(Path::new("node"), "main.js", project), "function -7\n");
}

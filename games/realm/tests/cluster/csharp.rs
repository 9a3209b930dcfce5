//! The C# client's sample, on the types that this build generates.

use std::process::Command;

use gamegrid_cluster::{
    Process, Program, Signal, alone,
    faults::{Stage, list},
    number, root,
};

const SAMPLE: &str = "clients/csharp/Samples~/Realm";
const BUILT: &str = "clients/csharp/Build~/bin/Realm/debug/Realm.dll";
/// It has one start, and no monster near that.
const MEADOW: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cluster/meadow");

#[test]
fn two_console_programs_trade_cross_a_border_and_outlive_their_gateway() {
    let _alone = alone();
    let realm = Program::new(env!("CARGO_BIN_EXE_realm"));
    let mut schema = realm.command(&format!("schema --lang csharp --out {SAMPLE}/Generated"));
    Process::start(schema.current_dir(root())).wait().success();
    let mut build = Process::start(&mut dotnet(&["build", "--verbosity", "quiet", SAMPLE]));

    let realm = realm.with("GAMEGRID_ASSETS", MEADOW).with("GAMEGRID_ALLOW_GUESTS", "true");
    let mut stage = Stage::empty(&realm);
    stage.add_gateway();
    stage.fill("--split-at 1", 2);
    stage.gateways.iter_mut().for_each(|gateway| gateway.wait_until_ready());
    let build = build.wait();
    assert_eq!(build.code, Some(0), "{build:?}\nhelp: `cargo xtask test` installs the .NET SDK");

    let urls = stage.door().urls;
    let hero = |name| Process::start_with_input(&mut dotnet(&[BUILT, name, &urls[0], &urls[1]]));
    let (mut ada, mut bob) = (hero("Ada"), hero("Bob"));
    hears(&mut ada, "you see Bob", 1);
    ada.write_line("offer 10");
    hears(&mut bob, "Ada offers gold 10, potions 0 for gold 0, potions 1", 1);
    bob.write_line("accept");
    hears(&mut ada, "you have gold 40, potions 3", 1);
    hears(&mut bob, "you have gold 60, potions 1", 1);

    walk(&mut ada, "go 1100 0");
    let apart = stage.status_when("a zone for each", |status| {
        list(status, "zones").iter().map(|zone| number(zone, "/players")).eq([1, 1])
    });
    walk(&mut ada, "follow");
    stage.status_when("a crossing", |status| {
        number(status, "/totals/crossings") > number(&apart, "/totals/crossings")
    });

    // This offer has no gateway to go to until the client has resumed.
    stage.gateways.remove(0).process.end_with(Signal::KILL);
    ada.write_line("offer 5");
    hears(&mut bob, "Ada offers gold 5,", 1);
    bob.write_line("accept");
    hears(&mut ada, "you have gold 35, potions 4", 1);
    hears(&mut bob, "you have gold 65, potions 0", 1);
    bob.write_line("say well met");
    hears(&mut ada, "Bob: well met", 1);

    for mut hero in [ada, bob] {
        hero.write_line("quit");
        let ended = hero.wait().success();
        let is_one_login = ended.output.matches("joined").count() == 1;
        assert!(is_one_login && ended.output.contains("resumed"), "{}", ended.output);
        assert_eq!(ended.log, "", "a handler threw");
    }
    stage.verify();
}

fn dotnet(arguments: &[&str]) -> Command {
    let mut command = Command::new(root().join("xtask/dotnet"));
    command.args(arguments).current_dir(root());
    command
}

#[track_caller]
fn walk(hero: &mut Process, order: &str) {
    let stops = hero.output().matches("you stand at").count();
    hero.write_line(order);
    hears(hero, "you stand at", stops + 1);
}

#[track_caller]
fn hears(hero: &mut Process, words: &str, times: usize) {
    hero.wait_for(words, |it| (it.output().matches(words).count() >= times).then_some(()));
}

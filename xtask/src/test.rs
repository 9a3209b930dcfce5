//! The linters and every test.

use std::{thread, time::Duration};

use crate::{
    csharp, python,
    shell::{Outcome, cargo, command, run},
    tools,
};

/// The workspace's commands share one set of features, so each dependency is compiled only once.
const ALL: &str = "--locked --workspace --features etcd,webtransport";
/// Lets the tests' cargo see that all is built before clippy locks the target folder.
const HEAD_START: Duration = Duration::from_secs(10);

pub(crate) fn test() -> Outcome {
    tools::install_packages(tools::FOR_TESTS)?;
    tools::install_rust_components()?;
    run(&mut cargo("fmt --all --check"))?;
    run(&mut cargo("fmt --manifest-path tests/fuzz/Cargo.toml --check"))?;
    // Installing mostly waits for the network, and the build needs none of it.
    let clients = thread::spawn(prepare_clients);
    let build = run(&mut cargo(&format!("test {ALL} --no-run")));
    clients.join().expect("installing does not panic").and(build)?;

    // The end-to-end tests mostly wait for ticks. Linters and simulation take the time that is left.
    let background = thread::spawn(|| {
        thread::sleep(HEAD_START);
        let lints = clippy().and(run(&mut command("nice -n 19 npm run check")));
        let simulation = format!("nice -n 19 cargo test {ALL} --quiet --test sim");
        lints.and(python::check()).and(run(&mut command(&simulation)))
    });
    let others = format!("test {ALL} --no-fail-fast --exclude gamegrid-sim-tests");
    let tests = run(&mut cargo(&others));
    background.join().expect("running commands does not panic").and(tests)
}

fn prepare_clients() -> Outcome {
    tools::install_helm()?;
    tools::install_node_modules()?;
    python::install()?;
    csharp::install()?;
    // Other tests build in its folder, so it cannot run beside them.
    csharp::check()
}

fn clippy() -> Outcome {
    let clippy = |what| command(&format!("nice -n 19 cargo clippy --quiet {what} -- -D warnings"));
    run(&mut clippy(format!("{ALL} --all-targets")))?;
    // What a newcomer builds, who has no protoc.
    run(clippy("--locked --bin arena".into()).env("PROTOC", "/absent"))
}

//! The linters and every test.

use std::{thread, time::Duration};

use crate::{
    csharp, python,
    shell::{Outcome, cargo, command, run},
    tools,
};

/// The workspace's commands share one set of features, so each dependency is compiled only once.
const ALL: &str = "--locked --workspace --features etcd";
/// Lets the tests' cargo see that all is built before clippy locks the target folder.
const HEAD_START: Duration = Duration::from_secs(10);

pub(crate) fn test() -> Outcome {
    tools::install_packages(tools::FOR_TESTS)?;
    tools::install_helm()?;
    csharp::install()?;
    tools::install_rust_components()?;
    tools::install_node_modules()?;
    run(&mut cargo("fmt --all --check"))?;
    run(&mut cargo("fmt --manifest-path tests/fuzz/Cargo.toml --check"))?;
    // Each of these keeps one core busy.
    let csharp = thread::spawn(csharp::check);
    let web = run(&mut command("npm run check"));
    csharp.join().expect("the checks do not panic").and(web)?;
    python::install()?;
    python::check()?;
    run(&mut cargo(&format!("test {ALL} --no-run")))?;

    // The end-to-end tests mostly wait for ticks, and clippy takes the time that they leave.
    let lints = thread::spawn(|| {
        thread::sleep(HEAD_START);
        clippy()
    });
    let tests = run(&mut cargo(&format!("test {ALL} --no-fail-fast")));
    lints.join().expect("the lints do not panic").and(tests)
}

fn clippy() -> Outcome {
    let clippy = |what| command(&format!("nice -n 19 cargo clippy --quiet {what} -- -D warnings"));
    run(&mut clippy(format!("{ALL} --all-targets")))?;
    // What a newcomer builds, who has no protoc.
    run(clippy("--locked --bin arena".into()).env("PROTOC", "/absent"))
}

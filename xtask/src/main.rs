//! Developer commands. This crate has no dependencies, so that it starts at once on a cold cache.

mod csharp;
mod k8s;
mod lab;
mod python;
mod release;
mod shell;
mod test;
mod tools;

use std::{env, process::ExitCode};

use shell::{Outcome, cargo, run};

const USAGE: &str = "\
usage: cargo xtask COMMAND

  test              check formatting and lints, and run every test
  sim --seeds A..B  run the seeded cluster simulation
  lab NAME          run a measurement; alone it lists them
  bench [NAME...]   short for `lab bench`; --help lists the options
  k8s-test          test the Helm chart on a Kubernetes cluster; alone it lists the options
  release-check     build and run games outside the checkout; --dev builds faster
  cluster           run arena as a cluster on loopback, until Ctrl-C";

fn main() -> ExitCode {
    let arguments: Vec<_> = env::args().skip(1).collect();
    let outcome = match arguments.iter().map(String::as_str).collect::<Vec<_>>().as_slice() {
        ["test"] => test::test(),
        ["sim", rest @ ..] => run(cargo("run --release --package gamegrid-sim --").args(rest)),
        all @ ["bench", ..] => lab::lab(all),
        ["k8s-test", rest @ ..] => k8s::test(rest),
        ["lab", rest @ ..] => lab::lab(rest),
        ["release-check", rest @ ..] => release::check(rest),
        ["cluster"] => cluster(),
        ["help" | "--help" | "-h"] => {
            println!("{USAGE}");
            Ok(())
        }
        _ => Err(format!("there is no such command\n{USAGE}")),
    };
    outcome.map(|()| ExitCode::SUCCESS).unwrap_or_else(|message| {
        eprintln!("error: {message}");
        ExitCode::FAILURE
    })
}

fn cluster() -> Outcome {
    tools::install_packages(tools::FOR_CLUSTER)?;
    run(&mut cargo("build --package gamegrid-arena --package gamegrid-e2e --bin arena"))?;
    shell::replace_with(&mut cargo("run --quiet --package gamegrid-e2e --bin local-cluster"))
}

//! The one entry point to the measurements in `lab/`: it builds what each needs, and runs it.

use std::io::stderr;

use crate::{
    shell::{self, Outcome, cargo, command, root, run},
    tools,
};

/// Each with its name, and what it shows.
const MEASUREMENTS: &[(&str, Program, &str)] = &[
    ("bench", Program::Bench, "what a real world costs, and what clients see when its parts fail"),
    ("partition", Program::Crate, "the partition planner against its rivals"),
    ("sync", Program::Crate, "Time Warp and the input policies against their rivals"),
    ("scale", Program::Crate, "a zone's work as the world grows, and what one PostgreSQL takes"),
    ("loss", Program::Loss, "WebTransport against WebSocket, on a path that loses packets"),
    ("past", Program::Crate, "inspect, replay and restore on an hour of 500 players"),
    ("append-time", Program::Micro, "one append to each kind of store"),
    ("desk", Program::Micro, "`admin list` and `admin export` over many parked characters"),
    ("planning-time", Program::Micro, "one call of the partition planner"),
    ("update-cost", Program::Micro, "what a gateway spends on a client in a tick"),
    ("prediction", Program::Script("lab/prediction/main.ts"), "corrections over a slow connection"),
    ("abuse", Program::Script("tests/clients/abuse.ts"), "what bad clients cost the honest ones"),
];

enum Program {
    Bench,
    Loss,
    /// The package `gamegrid-lab-NAME`.
    Crate,
    /// A subcommand of `gamegrid-lab-micro`.
    Micro,
    /// TypeScript, whose first argument is the program `arena`.
    Script(&'static str),
}

pub(crate) fn lab(arguments: &[&str]) -> Outcome {
    let (name, rest) = match arguments {
        [] | ["--help" | "-h"] => {
            println!("{}", usage());
            return Ok(());
        }
        [name, rest @ ..] => (name, rest),
    };
    let Some((_, program, _)) = MEASUREMENTS.iter().find(|(known, ..)| known == name) else {
        return Err(format!("there is no measurement `{name}`\n{}", usage()));
    };
    match program {
        Program::Bench => bench(rest),
        Program::Loss => {
            tools::install_packages(&[("socat", "socat"), ("ip", "iproute2")])?;
            run(&mut cargo(
                "build --release --package gamegrid-lab-loss --package gamegrid-plaza \
                 --package gamegrid-bazaar --features webtransport --target-dir target",
            ))?;
            run(command("target/release/gamegrid-lab-loss").args(rest))
        }
        Program::Crate => {
            run(cargo(&format!("run --release --package gamegrid-lab-{name} --")).args(rest))
        }
        Program::Micro => {
            if *name == "desk" {
                run(&mut cargo("build --release --bin realm --target-dir target"))?;
            }
            run(cargo("run --release --package gamegrid-lab-micro --").args(arguments))
        }
        Program::Script(path) => {
            tools::install_packages(NODE)?;
            tools::install_node_modules()?;
            run(&mut cargo("build --release --bin arena --target-dir target"))?;
            run(command(&format!("node xtask/web/run.js {path} target/release/arena")).args(rest))
        }
    }
}

const NODE: &[(&str, &str)] = &[("node", "nodejs"), ("npm", "npm")];

fn usage() -> String {
    let lines = MEASUREMENTS.iter().map(|(name, _, shows)| format!("\n  {name:<15}{shows}"));
    format!("usage: cargo xtask lab NAME [ARGUMENT...]\n{}", lines.collect::<String>())
}

fn bench(arguments: &[&str]) -> Outcome {
    tools::install_packages(tools::FOR_CLUSTER)?;
    if !root().join("lab/peers/colyseus/node_modules").exists() {
        tools::install_packages(NODE)?;
        let install = "npm ci --prefix lab/peers/colyseus --ignore-scripts --no-audit --no-fund";
        // Standard output is for the results.
        run(command(install).stdout(stderr()))?;
    }
    if arguments.contains(&"floor") {
        let mut build = cargo("build --release --locked --target-dir target");
        run(build.current_dir(root().join("lab/peers/floor")))?;
    }
    // One build, so that cargo compiles the engine with one set of features.
    run(&mut cargo(
        "build --release --package gamegrid-bench --package gamegrid-e2e --package gamegrid-plaza \
         --package gamegrid-bazaar --package gamegrid-realm --features gamegrid-plaza/etcd \
         --bin gamegrid-bench --bin realm --bin e2e-arena --bin e2e-trial --bin plaza --bin bazaar",
    ))?;
    shell::replace_with(cargo("run --release --package gamegrid-bench --").args(arguments))
}

//! The frozen game's program, with one more command: `record [GUARD]…`.

use std::{env, fs, process::ExitCode};

use gamegrid_cluster::Program;
use gamegrid_compat::{api, exchange, frozen::Frozen, golden, protos, recorded, repository, world};

const GUARDS: [&str; 5] = ["api", "exchange", "golden", "protos", "world"];

fn main() -> ExitCode {
    let arguments: Vec<_> = env::args().skip(1).collect();
    let arguments: Vec<_> = arguments.iter().map(String::as_str).collect();
    let ["record", named @ ..] = &arguments[..] else { return gamegrid::main::<Frozen>() };
    let program = Program::new(env::current_exe().expect("the program has a path"));
    for guard in if named.is_empty() { &GUARDS } else { named } {
        let (name, contents) = match *guard {
            "api" => ("api.txt", api::record(&api::read_source).into_bytes()),
            "exchange" => ("exchange.txt", exchange::record(&program).into_bytes()),
            "golden" => ("golden.txt", golden::record(golden::SEED).into_bytes()),
            "protos" => ("protos.binpb", protos::record(&repository().join("proto"))),
            "world" => (world::FILE, world::record(&program)),
            _ => {
                eprintln!("error: {guard:?} is no guard\nhelp: name any of {GUARDS:?}");
                return ExitCode::FAILURE;
            }
        };
        fs::write(recorded(name), contents).expect("the folder is writable");
        println!("recorded {name}");
    }
    ExitCode::SUCCESS
}

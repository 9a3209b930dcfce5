//! The frozen game's program, with two more commands: `record [GUARD]…`, and
//! `record-worlds PROGRAM FOLDER`.

use std::{env, fs, process::ExitCode};

use gamegrid_cluster::Program;
use gamegrid_compat::{api, exchange, frozen::Frozen, golden, protos, recorded, repository, world};

const GUARDS: [&str; 4] = ["api", "exchange", "golden", "protos"];

fn main() -> ExitCode {
    let arguments: Vec<_> = env::args().skip(1).collect();
    let arguments: Vec<_> = arguments.iter().map(String::as_str).collect();
    if let ["record-worlds", program, folder] = arguments[..] {
        world::record(&Program::new(program), &recorded(folder));
        return ExitCode::SUCCESS;
    }
    let ["record", named @ ..] = &arguments[..] else { return gamegrid::main::<Frozen>() };
    let program = Program::new(env::current_exe().expect("the program has a path"));
    for guard in if named.is_empty() { &GUARDS } else { named } {
        let (name, contents) = match *guard {
            "api" => ("api.txt", api::record(&api::read_source).into_bytes()),
            "exchange" => ("exchange.txt", exchange::record(&program).into_bytes()),
            "golden" => ("golden.txt", golden::record(golden::SEED).into_bytes()),
            "protos" => ("protos.binpb", protos::record(&repository().join("proto"))),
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

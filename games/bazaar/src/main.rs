use std::process::ExitCode;

use gamegrid_bazaar::{Bazaar, Thumb};

fn main() -> ExitCode {
    gamegrid::App::<Bazaar>::new().bots::<Thumb>().run()
}

use std::process::ExitCode;

use gamegrid_plaza::{Plaza, Stroller};

fn main() -> ExitCode {
    gamegrid::App::<Plaza>::new().bots::<Stroller>().run()
}

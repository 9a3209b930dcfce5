use std::process::ExitCode;

use gamegrid_realm::{Realm, bot::Adventurer};

fn main() -> ExitCode {
    gamegrid::App::<Realm>::new()
        .page(&[
            ("index.html", include_bytes!("../page/index.html")),
            ("style.css", include_bytes!("../page/style.css")),
            ("realm.js", include_bytes!("../page/dist/realm.js")),
        ])
        .bots::<Adventurer>()
        .run()
}

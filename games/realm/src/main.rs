use std::process::ExitCode;

use gamegrid_realm::{Realm, bot::Adventurer, wire::SHOP_SERVICE};

fn main() -> ExitCode {
    gamegrid::App::<Realm>::new()
        .page(&[
            ("index.html", include_bytes!("../page/index.html")),
            ("style.css", include_bytes!("../page/style.css")),
            ("realm.js", include_bytes!("../page/dist/realm.js")),
        ])
        // It approves every purchase. A real shop is given by `--service shop=URL`.
        .service(SHOP_SERVICE, |_| Ok(Vec::new()))
        .bots::<Adventurer>()
        .run()
}

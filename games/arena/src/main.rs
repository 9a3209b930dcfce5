use std::process::ExitCode;

use gamegrid_arena::{Arena, bot::Fighter};

fn main() -> ExitCode {
    gamegrid::App::<Arena>::new()
        .page(&[
            ("index.html", include_bytes!("../page/index.html")),
            ("style.css", include_bytes!("../page/style.css")),
            ("arena.js", include_bytes!("../page/dist/arena.js")),
        ])
        .bots::<Fighter>()
        .run()
}

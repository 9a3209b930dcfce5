//! Runs a comparison from `lab/`.

use crate::shell::{Outcome, cargo, root, run};

pub(crate) fn lab(arguments: &[&str]) -> Outcome {
    let names = names();
    match arguments {
        [name, rest @ ..] if names.iter().any(|known| known == name) => {
            run(cargo(&format!("run --release --package gamegrid-lab-{name} --")).args(rest))
        }
        _ => Err(format!("`lab` needs the name of a comparison: {}", names.join(", "))),
    }
}

fn names() -> Vec<String> {
    let folders = root().join("lab").read_dir().into_iter().flatten().flatten();
    let crates = folders.filter(|folder| folder.path().join("src/main.rs").exists());
    let mut names: Vec<_> = crates.filter_map(|it| it.file_name().into_string().ok()).collect();
    names.sort();
    names
}

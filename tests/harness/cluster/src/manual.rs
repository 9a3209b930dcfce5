use std::{fs, path::Path, process::Command};

use crate::{Ended, Process, Program};

/// The one block of code in a page of `docs/` that holds `words`.
#[track_caller]
pub fn recipe(page: &str, words: &str) -> String {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../docs").join(page);
    let text = fs::read_to_string(path).expect("the page is there");
    let blocks = text.split("```").skip(1).step_by(2).filter(|block| block.contains(words));
    let [block] = blocks.collect::<Vec<_>>()[..] else { panic!("{page} has not one {words:?}") };
    block.split_once('\n').map_or("", |(_, code)| code).to_owned()
}

impl Program {
    /// Runs shell commands in `folder`, with the variables, and with this program as `arena`.
    #[track_caller]
    pub fn run_script(&self, script: &str, folder: &Path) -> Ended {
        let script = format!("arena() {{ \"$0\" \"$@\"; }}\n{script}");
        let (game, mut shell) = (self.command(""), Command::new("sh"));
        shell.args(["-ec", &script]).arg(game.get_program()).current_dir(folder);
        for (name, value) in game.get_envs() {
            match value {
                Some(value) => shell.env(name, value),
                None => shell.env_remove(name),
            };
        }
        Process::start(&mut shell).wait()
    }
}

//! The Python client's tools, in a virtual environment under `target/`.

use std::fs;

use crate::{
    shell::{Outcome, command, output, root, run},
    tools,
};

pub(crate) fn install() -> Outcome {
    let read = |name: &str| fs::read_to_string(root().join(name)).unwrap_or_default();
    let wanted = read("clients/python/requirements.txt") + &read(REQUIREMENTS);
    if read(INSTALLED) != wanted {
        // Debian leaves this module out of Python, and `venv` needs it.
        let has_module = |name: &str| output(&format!("python3 -m {name} --version")).is_some();
        tools::install_unless(&[("ensurepip", "python3-venv")], has_module)?;
        run(&mut command("python3 -m venv --clear target/python"))?;
        run(&mut command(&format!("target/python/bin/pip install --quiet -r {REQUIREMENTS}")))
            .map_err(|message| format!("{message}\nhelp: it needs a network and Python 3.11"))?;
        fs::create_dir(root().join(GENERATED))
            .and_then(|()| fs::write(root().join(INSTALLED), wanted))
            .map_err(|error| format!("cannot write in target/python: {error}"))?;
    }
    run(&mut command(&format!(
        "protoc -I proto --python_out {GENERATED} --pyi_out {GENERATED} \
         gamegrid/client/v1/client.proto"
    )))
}

/// The client's tests need a world, so `tests/e2e` runs them.
pub(crate) fn check() -> Outcome {
    run(&mut command("target/python/bin/ruff format --no-cache --check clients/python"))?;
    run(&mut command("target/python/bin/ruff check --no-cache clients/python"))?;
    let mypy = "target/python/bin/mypy --config-file clients/python/mypy.ini \
                --cache-dir target/python/mypy clients/python/gamegrid_client";
    run(command(mypy).env("MYPYPATH", GENERATED))
}

const REQUIREMENTS: &str = "clients/python/requirements-dev.txt";
const INSTALLED: &str = "target/python/installed.txt";
const GENERATED: &str = "target/python/generated";

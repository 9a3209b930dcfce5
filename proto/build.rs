//! Compiles every `.proto` under `gamegrid/` with protox, so that building needs no `protoc`.

use std::{error::Error, fs, io, path::PathBuf};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=gamegrid");
    let mut files = Vec::new();
    collect("gamegrid".into(), &mut files)?;
    files.sort();
    tonic_prost_build::configure()
        .bytes(".")
        .type_attribute(".gamegrid.admin", "#[derive(serde::Serialize, serde::Deserialize)]")
        .message_attribute(".gamegrid.admin", "#[serde(default)]")
        .compile_fds(protox::compile(files, ["."])?)?;
    Ok(())
}

fn collect(path: PathBuf, files: &mut Vec<PathBuf>) -> io::Result<()> {
    if path.is_dir() {
        for entry in fs::read_dir(path)? {
            collect(entry?.path(), files)?;
        }
    } else if path.extension().is_some_and(|extension| extension == "proto") {
        files.push(path);
    }
    Ok(())
}

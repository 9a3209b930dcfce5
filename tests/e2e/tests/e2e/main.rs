mod backups;
mod clients;
mod cluster;
mod dev;
mod handover;
mod mistakes;
mod monitoring;
mod proxies;

use std::{collections::BTreeMap, fs, path::PathBuf};

use gamegrid_cluster::{Program, number};
use serde_json::Value;
use tempfile::TempDir;

fn arena() -> Program {
    Program::new(env!("CARGO_BIN_EXE_e2e-arena"))
}

/// A temporary folder, and the path of a folder in it that does not exist yet.
fn scratch() -> (TempDir, String) {
    let folder = TempDir::new().unwrap();
    let data = folder.path().join("data").to_str().unwrap().to_owned();
    (folder, data)
}

/// Every file in a folder, with its contents.
fn files(folder: &str) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.map(|path| (path.clone(), fs::read(path).unwrap())).collect()
}

fn zones(status: &Value) -> usize {
    status["zones"].as_array().unwrap().len()
}

#[track_caller]
fn assert_nothing_lost(report: &Value, bots: u64) {
    assert_eq!((number(report, "/connected"), number(report, "/dropped")), (bots, 0), "{report}");
    assert!(number(report, "/inputs_sent") > 0, "{report}");
    assert_eq!(report["inputs_sent"], report["inputs_committed"], "{report}");
}

//! A world in a folder, and folders that cannot be used.

use std::{
    collections::BTreeMap,
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
};

use gamegrid_store::{Error, Mode, open, verify::verify};
use tempfile::{TempDir, tempdir};

use crate::{
    backends::refusal,
    game::model,
    solo::{Solo, assert_honest},
};

const MODES: [Mode; 3] = [Mode::Exclusive, Mode::Shared, Mode::ReadOnly];

fn name(path: &Path) -> &str {
    path.to_str().unwrap()
}

/// A folder whose name needs quoting in a URI, with a closed world in it, and the world's file.
fn saved() -> (TempDir, PathBuf) {
    let folder = TempDir::with_prefix("a world? 100% #").unwrap();
    let store = open(name(folder.path()), Mode::Exclusive).unwrap();
    Solo::start(&*store).tell("ann", "post bob 1");
    let file = folder.path().join("world.db");
    (folder, file)
}

#[test]
fn only_its_owner_can_read_a_new_world() {
    let folder = tempdir().unwrap();
    let store = open(name(folder.path()), Mode::Exclusive).unwrap();
    Solo::start(&*store).tell("ann", "post bob 1");
    for file in ["world.db", "world.db-wal"] {
        let metadata = fs::metadata(folder.path().join(file)).unwrap();
        assert_eq!(std::os::unix::fs::MetadataExt::mode(&metadata) & 0o077, 0, "{file}");
    }
}

/// The files as `kill -9` leaves them: with a log, and with nobody holding them.
fn killed() -> TempDir {
    let (running, copy) = (tempdir().unwrap(), tempdir().unwrap());
    let store = open(name(running.path()), Mode::Exclusive).unwrap();
    Solo::start(&*store).tell("ann", "post bob 1");
    for (file, bytes) in contents(running.path()) {
        fs::write(copy.path().join(file), bytes).unwrap();
    }
    assert!(fs::metadata(copy.path().join("world.db-wal")).unwrap().len() > 0);
    copy
}

fn contents(folder: &Path) -> BTreeMap<OsString, Vec<u8>> {
    let entries = fs::read_dir(folder).unwrap().map(Result::unwrap);
    entries.map(|entry| (entry.file_name(), fs::read(entry.path()).unwrap())).collect()
}

#[track_caller]
fn assert_refused(folder: &Path, modes: &[Mode], cause: &str) {
    let before = contents(folder);
    for &mode in modes {
        let message = refusal(name(folder), mode).to_string();
        let complete = [name(folder), cause, "\nhelp: "].iter().all(|part| message.contains(part));
        assert!(complete, "{mode:?}: {message}");
        assert!(contents(folder) == before, "{mode:?} changed the folder");
    }
}

fn edit(file: &Path, change: impl FnOnce(&mut Vec<u8>)) {
    let mut bytes = fs::read(file).unwrap();
    change(&mut bytes);
    fs::write(file, bytes).unwrap();
}

#[test]
fn a_folder_in_use_is_locked_to_writers_and_open_to_readers() {
    let (folder, _) = saved();
    let running = open(name(folder.path()), Mode::Exclusive).unwrap();
    let reader = open(name(folder.path()), Mode::ReadOnly).unwrap();
    assert_eq!(assert_honest(&*reader).ticks, 7);
    assert_eq!(running.lead().unwrap(), reader.overview().unwrap().term);
    assert!(matches!(reader.lead(), Err(Error::Refused { .. })));
    assert_refused(folder.path(), &[Mode::Exclusive, Mode::Shared], "is locked");
}

#[test]
fn a_killed_world_has_every_written_tick() {
    for mode in MODES {
        let folder = killed();
        assert_eq!(assert_honest(&*open(name(folder.path()), mode).unwrap()).ticks, 7);
    }
}

#[test]
fn a_damaged_database_is_refused_untouched() {
    let damages: [fn(&mut Vec<u8>); 5] = [
        |bytes| bytes.fill(0x5a),
        |bytes| bytes.truncate(3 * 4_096),
        |bytes| bytes.truncate(bytes.len() - 100),
        |bytes| bytes.clear(),
        |bytes| bytes[68..72].fill(0),
    ];
    for damage in damages {
        let (folder, file) = saved();
        edit(&file, damage);
        assert_refused(folder.path(), &MODES, "is damaged");
    }
    let (folder, file) = saved();
    edit(&file, |bytes| bytes[5 * 4_096..6 * 4_096].fill(0x5a));
    assert_refused(folder.path(), &[Mode::Exclusive], "is damaged");
}

#[test]
fn a_damaged_database_with_a_log_is_refused_untouched() {
    let folder = killed();
    let file = folder.path().join("world.db");
    edit(&file, |bytes| bytes.fill(0x5a));
    assert_refused(folder.path(), &[Mode::Exclusive], "is damaged");
    edit(&file, Vec::clear);
    assert_refused(folder.path(), &MODES, "is damaged");
    fs::remove_file(file).unwrap();
    assert_refused(folder.path(), &MODES, "is damaged");
}

#[test]
fn a_backup_that_is_put_beside_the_log_of_a_crash_is_refused_untouched() {
    let ((_saved, file), crashed) = (saved(), killed());
    let backup = file.with_file_name("backup.db");
    rusqlite::Connection::open(file).unwrap().execute("VACUUM INTO ?1", [name(&backup)]).unwrap();
    fs::copy(backup, crashed.path().join("world.db")).unwrap();
    assert_refused(crashed.path(), &[Mode::Exclusive, Mode::ReadOnly], "is a backup");
}

#[test]
fn a_newer_format_is_refused_untouched() {
    let (folder, file) = saved();
    edit(&file, |bytes| bytes[60..64].copy_from_slice(&3u32.to_be_bytes()));
    assert_refused(folder.path(), &MODES, "has format 3, and this binary reads formats 1 to 2");
}

#[test]
fn a_read_only_folder_can_be_read_and_not_run() {
    let (folder, _) = saved();
    let writable = fs::metadata(&folder).unwrap().permissions();
    let mut protected = writable.clone();
    protected.set_readonly(true);
    fs::set_permissions(&folder, protected).unwrap();
    assert_refused(folder.path(), &[Mode::Exclusive], "cannot be written");
    assert_honest(&*open(name(folder.path()), Mode::ReadOnly).unwrap());
    fs::set_permissions(&folder, writable).unwrap();
}

#[test]
fn a_file_or_a_missing_world_is_refused() {
    let folder = tempdir().unwrap();
    assert_refused(folder.path(), &[Mode::ReadOnly], "there is no world");
    let file = folder.path().join("notes");
    assert!(refusal(name(&file), Mode::ReadOnly).to_string().contains("there is no world"));
    fs::write(&file, "mine").unwrap();
    for mode in MODES {
        assert!(refusal(name(&file), mode).to_string().contains("is a file"));
    }
    let below = file.join("world");
    assert!(refusal(name(&below), Mode::Exclusive).to_string().contains("cannot be written"));
    assert_eq!(fs::read(file).unwrap(), b"mine");
}

#[test]
fn a_flipped_bit_is_an_error_that_names_the_record() {
    let (folder, file) = saved();
    edit(&file, |bytes| {
        let at = bytes.windows(10).position(|window| window == b"post bob 1").unwrap();
        for at in at..bytes.len() - 10 {
            if &bytes[at..at + 10] == b"post bob 1" {
                bytes[at] ^= 1;
            }
        }
    });
    let store = open(name(folder.path()), Mode::ReadOnly).unwrap();
    let message = verify(&*store, model(), &mut |_, _| {}).unwrap_err().to_string();
    assert!(message.contains("zone 1 at tick 2 in gamegrid_journal is damaged"), "{message}");
}

#[test]
fn a_pruned_file_stops_growing() {
    let folder = tempdir().unwrap();
    let store = open(name(folder.path()), Mode::Exclusive).unwrap();
    let pages = || {
        let reader = rusqlite::Connection::open(folder.path().join("world.db")).unwrap();
        reader.pragma_query_value(None, "page_count", |row| row.get::<_, i64>(0)).unwrap()
    };
    let mut world = Solo::start(&*store);
    let mut run = |rounds| {
        for _ in 0..rounds {
            world.tell("ann", "teleport 5");
            world.tell("ann", "post bob 1");
            world.tell("bob", "despawn");
            store.prune(50).unwrap();
        }
        pages()
    };
    let (settled, later) = (run(15), run(45));
    assert!(later <= settled + 2, "it grew from {settled} to {later} pages");
    assert_honest(&*store);
}

//! Each mistake gets an error that names it, and leaves the data as it was.

use std::{
    fs::{self, Permissions},
    net::TcpListener,
    os::unix::{fs::PermissionsExt, process::CommandExt},
    path::Path,
};

use gamegrid_cluster::{Dev, Process, Program, Signal, alone, free_port, number};

use crate::{arena, files, scratch};

fn save_a_world(data: &str) {
    Dev::start(&arena(), data, "").process.end_with(Signal::INT).success();
}

#[test]
fn a_bad_setting_or_a_port_in_use_creates_no_folder() {
    let (folder, data) = scratch();
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let taken = taken.local_addr().unwrap().to_string();
    let config = folder.path().join("config.toml");
    fs::write(&config, "splt-at = 5").unwrap();
    for (line, words) in [
        (Dev::line(&data, "--nodes 0"), "--nodes"),
        (Dev::line(&data, "--bots many"), "--bots"),
        (Dev::line(&data, "--turbo"), "--turbo"),
        (Dev::line(&data, "--assets no-such-folder"), "no-such-folder"),
        (Dev::line(&data, &format!("--config {}", config.display())), "splt-at"),
        (format!("dev --data {data} --listen 7777"), "HOST:PORT"),
        (format!("dev --data {data} --listen {taken} --admin 127.0.0.1:0"), &taken),
        (format!("dev --data {data} --listen 127.0.0.1:0 --admin {taken}"), "--admin"),
        (format!("verify --store {data}"), &data),
        (format!("admin status --admin 127.0.0.1:{}", free_port()), "no leading coordinator"),
        ("token ada".into(), "GAMEGRID_TOKEN_SECRET"),
    ] {
        arena().run(&line).failure(words);
    }
    arena().with("GAMEGRID_NODES", "-1").run(&Dev::line(&data, "")).failure("GAMEGRID_NODES");
    assert!(!Path::new(&data).exists());
}

#[test]
fn a_role_does_not_start_without_its_secrets() {
    let (_folder, data) = scratch();
    let etcd = format!("http://127.0.0.1:{}", free_port());
    let flags = format!("--store {data} --etcd {etcd} --listen 127.0.0.1:0 --admin 127.0.0.1:0");
    arena().run(&format!("zone-node {flags}")).failure("GAMEGRID_CLUSTER_SECRET");
    let arena = arena().with("GAMEGRID_CLUSTER_SECRET", "secret");
    arena.run(&format!("coordinator {flags}")).failure("GAMEGRID_ADMIN_TOKEN");
    arena.run(&format!("gateway {flags}")).failure("GAMEGRID_TOKEN_SECRET");
    let weak = arena.with("GAMEGRID_TOKEN_SECRET", "x");
    for line in [format!("gateway {flags}"), Dev::line(&data, ""), "token ada".into()] {
        assert_eq!(weak.run(&line).failure("fewer than 32 bytes").code, Some(2));
    }
    assert!(!Path::new(&data).exists());
}

#[test]
fn a_second_dev_on_one_folder_is_refused_and_the_first_goes_on() {
    let (_alone, (_folder, data)) = (alone(), scratch());
    let mut first = Dev::start(&arena(), &data, "");
    arena().run(&Dev::line(&data, "")).failure(&data);
    let tick = number(&first.status_when("a status", |_| true), "/tick");
    first.status_when("new ticks", |it| number(it, "/gvt") > tick);
    first.process.end_with(Signal::INT).success();
    arena().verify(&data);
}

#[test]
fn a_damaged_or_newer_folder_is_left_as_it_is() {
    let (_alone, (_folder, data)) = (alone(), scratch());
    save_a_world(&data);
    let path = Path::new(&data).join("world.db");
    let whole = fs::read(&path).unwrap();
    let (mut newer, mut scribbled) = (whole.clone(), whole.clone());
    // SQLite's header has the application's format version here.
    newer[60..64].copy_from_slice(&999u32.to_be_bytes());
    scribbled[4_096..].fill(0x55);
    for (bytes, words) in
        [(&newer[..], "999"), (&scribbled[..], "damaged"), (&whole[..1_000], "damaged")]
    {
        fs::write(&path, bytes).unwrap();
        let before = files(&data);
        arena().run(&Dev::line(&data, "")).failure(words);
        arena().run(&format!("verify --store {data}")).failure(words);
        assert!(files(&data) == before);
    }
}

#[test]
fn an_unwritable_folder_is_left_as_it_is() {
    const NOBODY: u32 = 65_534;
    let (_alone, (folder, data)) = (alone(), scratch());
    save_a_world(&data);
    let before = files(&data);
    let set_mode = |path: &Path, mode| fs::set_permissions(path, Permissions::from_mode(mode));
    before.keys().for_each(|file| set_mode(file, 0o444).unwrap());
    set_mode(Path::new(&data), 0o555).unwrap();
    set_mode(folder.path(), 0o755).unwrap();

    let mut command = arena().command(&Dev::line(&data, ""));
    // Root can write anywhere, so it runs a copy that another user can reach, as that user.
    if rustix::process::geteuid().is_root() {
        let copy = folder.path().join("arena");
        Process::start(std::process::Command::new("cp").arg(command.get_program()).arg(&copy))
            .wait()
            .success();
        command = Program::new(copy).command(&Dev::line(&data, ""));
        command.uid(NOBODY).gid(NOBODY);
    }
    let ended = Process::start(&mut command).wait();
    set_mode(Path::new(&data), 0o755).unwrap();
    assert!(ended.failure(&data).log.contains("writ"));
    assert!(files(&data) == before);
}

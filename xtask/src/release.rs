//! `release-check`: builds and runs games outside the checkout, as users get them.
//!
//! It needs the network, and it checks the last commit, so the work tree must be clean.

use std::{
    env,
    fs::{self, File},
    io::{Read, Write},
    net::TcpStream,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::{self, Child, Command},
    thread,
    time::{Duration, Instant},
};

use crate::shell::{self, Outcome, root, run};

pub(crate) fn check(options: &[&str]) -> Outcome {
    let profile = match options {
        [] => "release",
        ["--dev"] => "dev",
        _ => return Err("usage: cargo xtask release-check [--dev]".into()),
    };
    if shell::output("git status --porcelain").is_none_or(|changes| !changes.is_empty()) {
        return Err("the check uses the last commit, and there are changes since\n\
                    help: commit them first"
            .into());
    }
    let place = Place::prepare(profile)?;
    let git = format!("file://{}", root().display());

    let mut install = place.cargo("install --locked gamegrid-arena", &place.folder);
    run(install.args(["--profile", profile, "--git", &git, "--root"]).arg(&place.folder))?;
    place.play(&place.folder.join("bin/arena"))?;
    place.tutorial("tag-from-git", &format!("{{ git = {git:?} }}"))?;

    let names = published()?.into_iter().map(|name| format!("--package={name}"));
    run(place.cargo("package --locked --no-verify", root()).args(names))?;
    let packages = place.unpack()?;
    let arena = packages.join(format!("gamegrid-arena-{VERSION}"));
    run(place.cargo("build --profile", &arena).arg(profile))?;
    place.play(&place.built("arena"))?;
    place.tutorial("packages/tag-from-packages", &format!("{VERSION:?}"))?;

    fs::remove_dir_all(&place.folder).map_err(at(&place.folder))?;
    eprintln!("ok: arena and the tutorial's game run from git and from the packages");
    Ok(())
}

const VERSION: &str = env!("CARGO_PKG_VERSION");
const PATIENCE: Duration = Duration::from_secs(120);

struct Place {
    /// Outside the checkout. It is kept if the check fails.
    folder: PathBuf,
    /// All builds share it, so other people's crates are compiled once.
    target: PathBuf,
    profile: &'static str,
}

impl Place {
    fn prepare(profile: &'static str) -> Result<Self, String> {
        let folder = env::temp_dir().join(format!("gamegrid-release-check-{}", process::id()));
        fs::create_dir(&folder).map_err(at(&folder))?;
        for tool in ["protoc", "node", "npm", "npx"] {
            let path = folder.join("absent").join(tool);
            write(&path, &format!("#!/bin/sh\necho 'the build ran {tool}' >&2\nexit 127\n"))?;
            fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).map_err(at(&path))?;
        }
        Ok(Self { folder, target: root().join("target/release-check"), profile })
    }

    /// A cargo for which protoc and Node.js fail.
    fn cargo(&self, arguments: &str, folder: &Path) -> Command {
        let (mut command, absent) = (shell::cargo(arguments), self.folder.join("absent"));
        let path = format!("{}:{}", absent.display(), env::var("PATH").unwrap_or_default());
        command.current_dir(folder).env("PATH", path).env("PROTOC", absent.join("protoc"));
        // The workspace's profiles, which a project outside of it would otherwise not share.
        command.env("CARGO_TARGET_DIR", &self.target).envs([
            ("CARGO_PROFILE_DEV_OPT_LEVEL", "1"),
            ("CARGO_PROFILE_DEV_DEBUG", "false"),
            ("CARGO_PROFILE_DEV_BUILD_OVERRIDE_OPT_LEVEL", "0"),
        ]);
        command
    }

    fn built(&self, name: &str) -> PathBuf {
        self.target.join(if self.profile == "dev" { "debug" } else { self.profile }).join(name)
    }

    /// Projects below the returned folder get the packages in place of the registry's.
    fn unpack(&self) -> Result<PathBuf, String> {
        let (archives, packages) = (self.target.join("package"), self.folder.join("packages"));
        fs::create_dir(&packages).map_err(at(&packages))?;
        let mut patches = String::from("[patch.crates-io]\n");
        for name in published()? {
            let archive = archives.join(format!("{name}-{VERSION}.crate"));
            run(Command::new("tar").arg("-xzmf").arg(archive).current_dir(&packages))?;
            if name != "gamegrid-arena" {
                patches += &format!("{name} = {{ path = \"{name}-{VERSION}\" }}\n");
            }
        }
        write(&packages.join(".cargo/config.toml"), &patches)?;
        Ok(packages)
    }

    fn tutorial(&self, path: &str, dependency: &str) -> Outcome {
        let project = self.folder.join(path);
        run(self.cargo("new --vcs none --name tag", &self.folder).arg(&project))?;
        let page = read(&root().join("docs/tutorial.md"))?;
        let manifest = read(&project.join("Cargo.toml"))?
            + &format!("gamegrid = {dependency}\n")
            + "serde = { version = \"1\", features = [\"derive\"] }\n"
            + page.split("```toml").nth(1).and_then(|rest| rest.split("```").next()).unwrap_or("");
        write(&project.join("Cargo.toml"), &manifest)?;
        for file in ["src/main.rs", "page/index.html", "page/dist/tutorial.js"] {
            write(&project.join(file), &read(&root().join("games/tutorial").join(file))?)?;
        }
        // The same versions of other people's crates, which are then already built.
        write(&project.join("Cargo.lock"), &read(&root().join("Cargo.lock"))?)?;
        run(self.cargo("build --profile", &project).arg(self.profile))?;
        self.play(&self.built("tag"))
    }

    /// Runs the game with bots until it has four zones, then stops and verifies it.
    fn play(&self, game: &Path) -> Outcome {
        let (data, printed) = (self.folder.join("gamegrid-data"), self.folder.join("printed"));
        let command = |line: &str| {
            let mut command = Command::new(game);
            command.args(line.split(' ')).current_dir(&self.folder).env_clear();
            command
        };
        let mut dev = command("dev --nodes 4 --bots 80 --pattern roam --split-at 25");
        dev.args(["--listen", "127.0.0.1:0", "--admin", "127.0.0.1:0"]);
        let dev = dev.stdout(File::create(&printed).map_err(at(&printed))?).spawn();
        let mut dev = Running(dev.map_err(at(game))?);
        let (listen, admin) = dev.wait_for("its addresses", || {
            let text = read(&printed).ok()?;
            let mut addresses =
                text.lines().filter_map(|it| Some(it.split_once("://")?.1.to_owned()));
            addresses.next().zip(addresses.next())
        })?;
        if !fetch(&listen).is_some_and(|page| page.contains("<script")) {
            return Err(format!("{} does not serve its page", game.display()));
        }
        dev.wait_for("four zones", || {
            let status = command(&format!("admin status --json --admin {admin}")).output().ok()?;
            let zones = String::from_utf8_lossy(&status.stdout).matches("\"node\":").count();
            (zones == 4).then_some(())
        })?;
        run(&mut command(&format!("admin stop --admin {admin}")))?;
        drop(dev);
        run(&mut command("verify"))?;
        fs::remove_dir_all(&data).map_err(at(&data))
    }
}

struct Running(Child);

impl Running {
    fn wait_for<T>(&mut self, what: &str, probe: impl Fn() -> Option<T>) -> Result<T, String> {
        let deadline = Instant::now() + PATIENCE;
        while matches!(self.0.try_wait(), Ok(None)) && Instant::now() < deadline {
            if let Some(answer) = probe() {
                return Ok(answer);
            }
            thread::sleep(Duration::from_millis(200));
        }
        Err(format!("`dev` never showed {what}"))
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.0.kill().ok();
        self.0.wait().ok();
    }
}

/// Arena, and the crates of this workspace that it needs.
fn published() -> Result<Vec<String>, String> {
    let tree = shell::output("cargo tree --package gamegrid-arena --edges no-dev --prefix none");
    let tree = tree.ok_or("`cargo tree` failed")?;
    let names = tree.lines().filter_map(|line| line.split(' ').next());
    let mut names: Vec<_> =
        names.filter(|it| it.starts_with("gamegrid")).map(String::from).collect();
    names.sort();
    names.dedup();
    Ok(names)
}

fn fetch(address: &str) -> Option<String> {
    let mut socket = TcpStream::connect(address).ok()?;
    socket.set_read_timeout(Some(PATIENCE)).ok()?;
    let request = format!("GET / HTTP/1.1\r\nHost: {address}\r\nConnection: close\r\n\r\n");
    socket.write_all(request.as_bytes()).ok()?;
    let mut response = String::new();
    socket.read_to_string(&mut response).ok().map(|_| response)
}

fn read(path: &Path) -> Result<String, String> {
    fs::read_to_string(path).map_err(at(path))
}

fn write(path: &Path, text: &str) -> Outcome {
    let folder = path.parent().map_or(Ok(()), fs::create_dir_all);
    folder.and_then(|()| fs::write(path, text)).map_err(at(path))
}

fn at(path: &Path) -> impl Fn(std::io::Error) -> String {
    move |error| format!("{}: {error}", path.display())
}

//! The programs that tests need: installs what is missing, or says how to.

use std::{env, fs, path::PathBuf};

use crate::shell::{Outcome, command, output, root, run};

/// A program, and the Debian packages that it takes.
pub(crate) type Tool = (&'static str, &'static str);

pub(crate) const FOR_CLUSTER: &[Tool] = &[PROTOC, ETCD, POSTGRES];
pub(crate) const FOR_KUBERNETES: &[Tool] = &[PROTOC, ETCD, POSTGRES, ("buildah", "buildah")];
pub(crate) const FOR_TESTS: &[Tool] = &[
    PROTOC,
    ETCD,
    POSTGRES,
    ("pgbouncer", "pgbouncer"),
    ("nginx", "nginx"),
    ("haproxy", "haproxy"),
    ("sqlite3", "sqlite3"),
    ("openssl", "openssl"),
    ("chromium", "chromium"),
    ("node", "nodejs"),
    ("npm", "npm"),
    ("python3", "python3"),
    ("promtool", "prometheus"),
];

pub(crate) fn install_packages(tools: &[Tool]) -> Outcome {
    install_unless(tools, is_installed)
}

/// The same, with another way to tell what is there.
pub(crate) fn install_unless(tools: &[Tool], is_there: impl Fn(&str) -> bool) -> Outcome {
    let missing = || {
        let missing = tools.iter().filter(|(program, _)| !is_there(program));
        missing.map(|(_, package)| *package).collect::<Vec<_>>().join(" ")
    };
    let packages = missing();
    if packages.is_empty() {
        return Ok(());
    }
    let is_root = output("id -u").is_some_and(|user| user == "0");
    if is_installed("apt-get") && (is_root || output("sudo -n true").is_some()) {
        let sudo = if is_root { "" } else { "sudo -n " };
        let apt = |arguments: &str| {
            let line = format!("{sudo}env DEBIAN_FRONTEND=noninteractive apt-get {arguments}");
            run(&mut command(&line)).unwrap_or_else(|message| eprintln!("warning: {message}"));
        };
        apt("update");
        apt(&format!("install -y --no-install-recommends {packages}"));
    }
    match missing().as_str() {
        "" => Ok(()),
        packages => Err(format!(
            "these packages are missing: {packages}\n\
             help: on Debian, run: sudo apt-get update && sudo apt-get install -y {packages}"
        )),
    }
}

/// Debian has no Helm.
pub(crate) fn install_helm() -> Outcome {
    if is_installed("helm") {
        return Ok(());
    }
    install_from_conda("helm", "kubernetes-helm").map_err(|message| {
        format!("{message}\nhelp: or install it as helm.sh/docs/intro/install says")
    })
}

/// Puts `program` in `target/tools/PROGRAM/bin`, where the tests look for it.
pub(crate) fn install_from_conda(program: &str, package: &str) -> Outcome {
    let folder = root().join("target/tools").join(program);
    if folder.join("bin").join(program).exists() {
        return Ok(());
    } else if !is_installed("micromamba") {
        return Err(format!(
            "{program} is missing\nhelp: install micromamba, which can fetch it from conda-forge"
        ));
    }
    let create = "micromamba create --quiet --yes --override-channels --channel conda-forge";
    run(command(&format!("{create} {package} --prefix")).arg(folder))
}

pub(crate) fn install_rust_components() -> Outcome {
    let line = "rustup component add rustfmt clippy";
    if output("cargo fmt --version").and(output("cargo clippy --version")).is_some() {
        return Ok(());
    }
    run(&mut command(line)).map_err(|_| format!("rustfmt or clippy is missing\nhelp: run: {line}"))
}

pub(crate) fn install_node_modules() -> Outcome {
    let version = output("node --version").unwrap_or_default();
    let major = version.trim_start_matches('v').split('.').next().and_then(|it| it.parse().ok());
    if major < Some(NODE_MAJOR) {
        return Err(format!(
            "Node.js is at {version}, and the tests need {NODE_MAJOR} or later\n\
             help: with nvm, run: nvm install {NODE_MAJOR}"
        ));
    }
    let modified = |path| fs::metadata(root().join(path)).and_then(|file| file.modified()).ok();
    if modified("node_modules/.package-lock.json") >= modified("package-lock.json") {
        return Ok(());
    }
    run(&mut command("npm ci --no-audit --no-fund"))
        .map_err(|message| format!("{message}\nhelp: with a network, run: npm ci"))
}

/// The second package has the `.proto` files that etcd's client imports.
const PROTOC: Tool = ("protoc", "protobuf-compiler libprotobuf-dev");
const ETCD: Tool = ("etcd", "etcd-server");
const POSTGRES: Tool = ("initdb", "postgresql");
const NODE_MAJOR: u32 = 20;

fn is_installed(program: &str) -> bool {
    let path = env::var_os("PATH").unwrap_or_default();
    // Debian keeps PostgreSQL's server off the path, and other servers off that of all but root.
    let postgres = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let servers = postgres.map(|it| it.path().join("bin")).chain(["/usr/sbin".into()]);
    let mut folders = env::split_paths(&path).chain(servers);
    folders.any(|folder: PathBuf| folder.join(program).is_file())
}

//! The test's images. All start from scratch, so that the cluster need pull nothing.

use std::{
    env, fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result};
use tempfile::TempDir;

use crate::shell::{command, output, path, say};

pub const GAME: &str = "localhost/gamegrid-test-game";
/// This machine's etcd, PostgreSQL and Prometheus.
pub const SERVERS: &str = "localhost/gamegrid-test-servers:1";

/// Returns the archives. The game's are made by the Dockerfile that users get.
pub fn build() -> Result<Vec<PathBuf>> {
    let program = env::current_exe()?;
    let folder = program.with_file_name("k8s-images");
    fs::create_dir_all(&folder)?;
    let mut archives = vec![folder.join("servers.tar")];
    servers(&archives[0])?;
    // The last differs from the second in its assets alone, which also makes it another build.
    for (tag, version, assets) in [("1", 1, ""), ("2", 2, ""), ("2-assets", 2, "assets")] {
        let context = TempDir::new()?;
        copy(&program.with_file_name(format!("k8s-game-{version}")), &context.path().join("game"))?;
        if !assets.is_empty() {
            copy(&path("LICENSE-MIT"), &context.path().join("assets/licence"))?;
        }
        let archive = folder.join(format!("game-{tag}.tar"));
        let arguments = format!("--target prebuilt --build-arg ASSETS={assets}");
        let name = format!("{GAME}:{tag}");
        bake(&path("k8s/Dockerfile"), context.path(), &arguments, &name, &archive)?;
        archives.push(archive);
    }
    Ok(archives)
}

fn servers(archive: &Path) -> Result<()> {
    let context = TempDir::new()?;
    let root = context.path().join("root");
    let inside = |path: &Path| root.join(path.strip_prefix("/").unwrap_or(path));
    let add_program = |from: &Path, to: &Path| {
        // It fails on a static program, which needs nothing.
        let needed = output(Command::new("ldd").arg(from)).unwrap_or_default();
        for library in needed.split_whitespace().filter(|word| word.starts_with('/')) {
            copy(Path::new(library), &inside(Path::new(library)))?;
        }
        copy(from, &inside(to))
    };
    for name in ["etcd", "sh", "chmod", "mv", "rm"] {
        let found = on_path(name).next().with_context(|| format!("{name} is not installed"))?;
        add_program(&found, &Path::new("/bin").join(name))?;
    }
    add_program(&prometheus()?, Path::new("/bin/prometheus"))?;

    let versions = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let postgres = versions.map(|it| it.path()).filter(|it| it.join("bin/initdb").exists()).max();
    let postgres = postgres.context("Debian's package postgresql is not installed")?;
    for part in
        ["bin/initdb", "bin/postgres", "bin/pg_isready", "lib/plpgsql.so", "lib/dict_snowball.so"]
    {
        add_program(&postgres.join(part), &postgres.join(part))?;
    }
    let shared = Path::new("/usr/share/postgresql").join(postgres.file_name().unwrap_or_default());
    for folder in [&shared, Path::new("/usr/share/zoneinfo")] {
        fs::create_dir_all(inside(folder))?;
        output(command("cp -RT").arg(folder).arg(inside(folder)))?;
    }
    fs::create_dir_all(root.join("etc"))?;
    fs::write(root.join("etc/passwd"), "postgres:x:999:999::/data:/bin/sh\n")?;
    output(command("chmod -R a+rX").arg(&root))?;

    let dockerfile = context.path().join("Dockerfile");
    let text = format!("FROM scratch\nCOPY root /\nENV PATH=/bin:{}/bin\n", postgres.display());
    fs::write(&dockerfile, text)?;
    bake(&dockerfile, context.path(), "", SERVERS, archive)
}

fn prometheus() -> Result<PathBuf> {
    let discovers_pods = |program: &PathBuf| {
        output(command("grep -q __meta_kubernetes_pod_name").arg(program)).is_ok()
    };
    let installed = path("target/tools/prometheus/bin/prometheus");
    [installed].into_iter().chain(on_path("prometheus")).find(discovers_pods).context(
        "there is no Prometheus with Kubernetes discovery, which Debian's lacks\n\
         help: put that of prometheus.io on the path, or install micromamba and run --prepare",
    )
}

fn bake(
    dockerfile: &Path,
    context: &Path,
    arguments: &str,
    name: &str,
    archive: &Path,
) -> Result<()> {
    say(format!("building {name}"));
    let storage = TempDir::new()?;
    let buildah = |line: &str| {
        let mut buildah = command("buildah --storage-driver vfs --root");
        buildah.arg(storage.path().join("root")).arg("--runroot").arg(storage.path().join("run"));
        buildah.args(line.split_whitespace());
        buildah
    };
    let build = format!("build --isolation chroot --pull-never {arguments} --tag {name} --file");
    output(buildah(&build).arg(dockerfile).arg(context))?;
    // Buildah does not overwrite one.
    let _ = fs::remove_file(archive);
    let target = format!("docker-archive:{}:{name}", archive.display());
    output(buildah(&format!("push {name}")).arg(target)).map(drop)
}

fn copy(from: &Path, to: &Path) -> Result<()> {
    fs::create_dir_all(to.parent().unwrap_or(to))?;
    fs::copy(from, to).with_context(|| format!("cannot copy {}", from.display()))?;
    Ok(fs::set_permissions(to, fs::Permissions::from_mode(0o755))?)
}

fn on_path(name: &str) -> impl Iterator<Item = PathBuf> {
    let folders: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    folders.into_iter().map(move |folder| folder.join(name)).filter(|it| it.is_file())
}

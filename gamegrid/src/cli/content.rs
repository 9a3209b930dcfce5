//! Loads the game, and works out which build this is.

use std::{
    any::type_name,
    fs::{self, File},
    io::{self, Read},
    path::Path,
    sync::Arc,
};

use gamegrid_contract::control::Build;
use gamegrid_world::{Assets, Game, digest, step::Model};

use super::{failure::Failure, flags};

pub(crate) struct Loaded<G: Game> {
    pub(crate) model: Arc<Model<G>>,
    pub(crate) build: Build,
}

pub(crate) fn read(flags: &flags::Content) -> Result<Assets, Failure> {
    Ok(flags.assets.as_deref().map(read_assets).transpose()?.unwrap_or_default())
}

/// The process must know its world's secret by now, as the game may ask for the ids of keys.
pub(crate) fn load<G: Game>(assets: Assets) -> Result<Loaded<G>, Failure> {
    let model = Model::<G>::load(&assets).map_err(|error| {
        let help = "check the game's rules, and give --assets the folder that it needs";
        Failure::new(format!("the game does not load: {error}"), help)
    })?;
    let build = Build {
        binary: binary::<G>()?,
        assets: fingerprint(&assets),
        rules: model.rules().clone(),
    };
    Ok(Loaded { model, build })
}

/// [`Build::binary`] of this program.
pub(crate) fn binary<G: Game>() -> Result<u64, Failure> {
    let file = hash_executable().map_err(|error| {
        let cause = format!("cannot read this program's file, which names its build: {error}");
        Failure::new(cause, "make the file readable to the user who runs it")
    })?;
    // One program can hold several games, or several shapes of one.
    Ok(digest::of(&(file, [type_name::<G::State>(), type_name::<G::Msg>()])))
}

/// Assets are held in memory while the game loads. More than this is an error.
const MAX_ASSET_BYTES: u64 = 1 << 30;
const MAX_ASSET_ENTRIES: usize = 100_000;
/// It also ends a loop of symbolic links.
const MAX_ASSET_DEPTH: usize = 32;
const CHUNK_BYTES: u64 = 64 << 10;

/// A hash of every name and byte.
fn fingerprint(assets: &Assets) -> u64 {
    let texts = assets.names().flat_map(|name| [name.as_bytes(), assets.read(name).unwrap_or(&[])]);
    texts.fold(0, |sum, text| digest::words(&[sum, digest::bytes(text)]))
}

/// Names that start with a dot are left out, so that `.git` or a Kubernetes volume's `..data` does
/// not make two copies of the same assets differ.
fn read_assets(root: &Path) -> Result<Assets, Failure> {
    let (mut assets, mut total_bytes, mut entries) = (Assets::new(), 0, 0);
    let mut folders = vec![(root.to_owned(), String::new())];
    while let Some((folder, prefix)) = folders.pop() {
        if prefix.matches('/').count() > MAX_ASSET_DEPTH {
            let cause = format!("it lies more than {MAX_ASSET_DEPTH} folders deep");
            return Err(unusable(&folder, cause));
        }
        for entry in fs::read_dir(&folder).map_err(|error| unusable(&folder, error))? {
            let entry = entry.map_err(|error| unusable(&folder, error))?;
            let (path, name) = (entry.path(), entry.file_name());
            let name = name.to_str().ok_or_else(|| unusable(&path, "its name is not UTF-8"))?;
            if name.starts_with('.') {
                continue;
            }
            let metadata = fs::metadata(&path).map_err(|error| unusable(&path, error))?;
            entries += 1;
            total_bytes += if metadata.is_file() { metadata.len() } else { 0 };
            if entries > MAX_ASSET_ENTRIES || total_bytes > MAX_ASSET_BYTES {
                let limit = format!("{MAX_ASSET_ENTRIES} files or {} MiB", MAX_ASSET_BYTES >> 20);
                return Err(unusable(root, format!("it holds more than {limit}")));
            } else if metadata.is_dir() {
                folders.push((path, format!("{prefix}{name}/")));
            } else if metadata.is_file() {
                let contents = fs::read(&path).map_err(|error| unusable(&path, error))?;
                assets = assets.with(format!("{prefix}{name}"), contents);
            } else {
                return Err(unusable(&path, "it is neither a file nor a folder"));
            }
        }
    }
    // A game could not tell an empty folder from none, and would run on its built-in content.
    if assets.names().next().is_none() {
        return Err(unusable(root, "it holds no file"));
    }
    Ok(assets)
}

fn unusable(path: &Path, cause: impl std::fmt::Display) -> Failure {
    Failure::new(
        format!("cannot read the assets at {}: {cause}", path.display()),
        "give --assets a readable folder that holds only what the server needs",
    )
}

fn hash_executable() -> io::Result<u64> {
    // The first still is this program after a new build has replaced its file.
    let file = File::open("/proc/self/exe").or_else(|_| File::open(std::env::current_exe()?))?;
    let (mut hash, mut chunk) = (0, Vec::new());
    while (&file).take(CHUNK_BYTES).read_to_end(&mut chunk)? > 0 {
        hash = digest::words(&[hash, digest::bytes(&chunk)]);
        chunk.clear();
    }
    Ok(hash)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn assets_are_named_by_their_paths_and_hidden_files_are_left_out() {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir_all(folder.path().join("maps/.git")).unwrap();
        for name in ["items.json", "maps/town.txt", "maps/.git/HEAD", ".DS_Store"] {
            fs::write(folder.path().join(name), name).unwrap();
        }
        let assets = read_assets(folder.path()).unwrap();
        assert_eq!(assets.names().collect::<Vec<_>>(), ["items.json", "maps/town.txt"]);
        assert_eq!(assets.read("maps/town.txt").unwrap(), b"maps/town.txt");
    }

    #[test]
    fn an_empty_folder_is_an_error() {
        let folder = tempfile::tempdir().unwrap();
        assert!(read_assets(folder.path()).unwrap_err().text.contains("it holds no file"));
    }

    #[test]
    fn too_much_and_a_loop_of_links_are_errors() {
        let (large, looped) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        File::create(large.path().join("sparse")).unwrap().set_len(MAX_ASSET_BYTES + 1).unwrap();
        assert!(read_assets(large.path()).unwrap_err().text.contains("1024 MiB"));
        std::os::unix::fs::symlink(".", looped.path().join("again")).unwrap();
        assert!(read_assets(looped.path()).unwrap_err().text.contains("cannot read the assets"));
    }
}

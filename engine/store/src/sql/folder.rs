//! The folder of a SQLite world, and all that can be wrong with it before SQLite looks.

use std::{
    fs::{self, File, TryLockError},
    io::{self, ErrorKind, Read},
    path::{Path, PathBuf},
    sync::OnceLock,
    time::UNIX_EPOCH,
};

use gamegrid_world::digest;

use crate::{
    Mode,
    error::{Error, Result},
};

pub(super) struct Folder {
    path: PathBuf,
    /// `world.db` in the folder, or else a backup that is read where it lies.
    database: PathBuf,
    identity: OnceLock<u64>,
    /// The system drops the lock when the process ends, however it ends.
    lock: Option<File>,
}

impl Folder {
    /// For writing, makes the folder if need be and locks it. It changes no file.
    pub fn open(path: &Path, mode: Mode) -> Result<Self> {
        let database = path.join(super::DATABASE_FILE);
        let mut folder =
            Self { path: path.into(), database, identity: OnceLock::new(), lock: None };
        if mode == Mode::ReadOnly && path.is_file() && is_sqlite(path) {
            folder.database = path.into();
        } else if path.exists() && !path.is_dir() {
            let cause = match mode {
                Mode::ReadOnly => format!("{} is a file, and no backup of a world", path.display()),
                _ => format!("{} is a file, and a world needs a folder", path.display()),
            };
            return Err(Error::refused(cause, "name the folder of a world, or a new folder"));
        }
        if mode != Mode::ReadOnly {
            folder.check_is_local(mode)?;
            fs::create_dir_all(path).map_err(|error| folder.unwritable(error))?;
            folder.lock = Some(folder.lock(mode)?);
            if folder.is_write_protected() {
                return Err(folder.unwritable("it or a file in it is read-only"));
            }
        }
        Ok(folder)
    }

    pub fn name(&self) -> String {
        self.path.display().to_string()
    }

    /// The database, or with a suffix one of the files beside it.
    pub fn file(&self, suffix: &str) -> PathBuf {
        let mut file = self.database.clone().into_os_string();
        file.push(suffix);
        file.into()
    }

    /// Tells the database from its copies, by what the file system knows of the file.
    pub fn identity(&self) -> u64 {
        *self.identity.get_or_init(|| {
            let Ok(file) = fs::metadata(self.file("")) else { return 0 };
            let born = file.created().ok().and_then(|at| at.duration_since(UNIX_EPOCH).ok());
            #[cfg(unix)]
            let inode = std::os::unix::fs::MetadataExt::ino(&file);
            #[cfg(not(unix))]
            let inode = 0;
            digest::words(&[inode, born.unwrap_or_default().as_nanos() as u64])
        })
    }

    /// The size of the database, if there is one.
    pub fn size_bytes(&self) -> Result<Option<u64>> {
        match fs::metadata(self.file("")) {
            Ok(metadata) => Ok(Some(metadata.len())),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(self.unreadable(error)),
        }
    }

    /// Whether a copy by `VACUUM INTO`, which keeps no log, was put beside the log of a crashed world.
    /// SQLite would apply that log to it.
    pub fn has_foreign_log(&self) -> Result<bool> {
        if !fs::metadata(self.file("-wal")).is_ok_and(|log| log.len() > 0) {
            return Ok(false);
        }
        let mut header = [0; WRITE_VERSION_AT + 1];
        let read = File::open(self.file("")).and_then(|mut file| file.read_exact(&mut header));
        read.map_err(|error| self.unreadable(error))?;
        Ok(header.starts_with(b"SQLite") && header[WRITE_VERSION_AT] == 1)
    }

    pub fn is_write_protected(&self) -> bool {
        let protected = |path| fs::metadata(path).is_ok_and(|each| each.permissions().readonly());
        [self.path.clone(), self.file(""), self.file("-wal")].into_iter().any(protected)
    }

    /// Makes a finished draft the database, unless another process was first.
    pub fn install(&self, draft: &Path) -> io::Result<()> {
        match fs::hard_link(draft, self.file("")) {
            Ok(()) => fs::remove_file(draft)?,
            Err(error) if error.kind() == ErrorKind::AlreadyExists => fs::remove_file(draft)?,
            // Some file systems have no links.
            Err(_) => fs::rename(draft, self.file(""))?,
        }
        if cfg!(unix) { File::open(&self.path)?.sync_all() } else { Ok(()) }
    }

    pub fn unwritable(&self, cause: impl std::fmt::Display) -> Error {
        Error::refused(
            format!("the folder {} cannot be written: {cause}", self.name()),
            "give this user the right to write it, or choose another folder",
        )
    }

    pub fn unreadable(&self, cause: impl std::fmt::Display) -> Error {
        Error::refused(
            format!("the world in {} cannot be read: {cause}", self.name()),
            "give this user the right to read the folder and its files",
        )
    }

    pub fn damaged(&self, cause: impl std::fmt::Display) -> Error {
        Error::Damaged(format!("the world in {} is damaged: {cause}", self.name()))
    }

    /// SQLite's processes meet in shared memory, which machines do not share.
    fn check_is_local(&self, mode: Mode) -> Result<()> {
        let mounts = fs::read_to_string("/proc/self/mounts").unwrap_or_default();
        let absolute = std::path::absolute(&self.path).unwrap_or_default();
        let path = absolute.ancestors().find_map(|it| it.canonicalize().ok()).unwrap_or_default();
        let Some(kind) = network_file_system(&mounts, &path) else { return Ok(()) };
        let cause = format!("the folder {} is on a network file system ({kind})", self.name());
        if mode == Mode::Shared {
            let help = "give the roles PostgreSQL, or run all on one machine with a local folder";
            return Err(Error::refused(cause + ", where roles would damage the world", help));
        }
        tracing::warn!("{cause}: let no other machine open it, not even to verify it");
        Ok(())
    }

    fn lock(&self, mode: Mode) -> Result<File> {
        // Where the folder itself can be locked, a refused start leaves no file behind.
        let file =
            if cfg!(unix) { File::open(&self.path) } else { File::create(self.file(".lock")) };
        let file = file.map_err(|error| self.unwritable(error))?;
        match if mode == Mode::Exclusive { file.try_lock() } else { file.try_lock_shared() } {
            Ok(()) => Ok(file),
            Err(TryLockError::WouldBlock) => Err(Error::refused(
                format!("the folder {} is locked: another process is using it", self.name()),
                "stop that process, or choose another folder",
            )),
            Err(TryLockError::Error(error)) => Err(self.unwritable(error)),
        }
    }
}

impl Drop for Folder {
    /// Closing would not do: a child process shares the lock from its fork until its exec.
    fn drop(&mut self) {
        if let Some(lock) = &self.lock {
            lock.unlock().ok();
        }
    }
}

fn is_sqlite(path: &Path) -> bool {
    let mut start = [0; 6];
    File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == *b"SQLite"
}

/// In the header of a database: 1 with a rollback journal, and 2 with a write-ahead log.
const WRITE_VERSION_AT: usize = 18;
const NETWORK_FILE_SYSTEMS: [&str; 19] = [
    "afs",
    "beegfs",
    "blobfuse2",
    "ceph",
    "ceph-fuse",
    "cifs",
    "gcsfuse",
    "gfs2",
    "glusterfs",
    "gpfs",
    "juicefs",
    "lustre",
    "nfs",
    "nfs4",
    "ocfs2",
    "rclone",
    "s3fs",
    "smb3",
    "sshfs",
];

/// The kind of the file system that holds `path`, if other machines can mount it too.
fn network_file_system<'a>(mounts: &'a str, path: &Path) -> Option<&'a str> {
    let holders = mounts.lines().filter_map(|line| {
        let mut fields = line.split(' ').skip(1);
        let (place, kind) = (fields.next()?.replace("\\040", " "), fields.next()?);
        path.starts_with(&place).then_some((place.len(), kind.trim_start_matches("fuse.")))
    });
    let (_, kind) = holders.max_by_key(|(depth, _)| *depth)?;
    NETWORK_FILE_SYSTEMS.contains(&kind).then_some(kind)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_is_on_the_network_if_its_innermost_mount_is() {
        let mounts = "/dev/vda / ext4 rw 0 0\n\
                      systemd-1 /mnt/our\\040share autofs rw 0 0\n\
                      files:/ /mnt/our\\040share nfs4 rw 0 0\n\
                      tmpfs /mnt/our\\040share/local tmpfs rw 0 0\n\
                      me@files: /home/me/far fuse.sshfs rw 0 0\n";
        for (path, kind) in [
            ("/mnt/our share/world", Some("nfs4")),
            ("/mnt/our share/local/world", None),
            ("/home/me/far", Some("sshfs")),
            ("/home/me/farm", None),
        ] {
            assert_eq!(network_file_system(mounts, Path::new(path)), kind, "{path}");
        }
    }
}

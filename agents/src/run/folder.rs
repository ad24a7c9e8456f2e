//! The files of a run, and the lock that keeps a second run out.

use std::fs::{self, File, TryLockError};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use crate::archive::draft_of;
use crate::{Error, Result};

pub(crate) const CHECKPOINT: &str = "checkpoint.safetensors";
pub(crate) const CURVE: &str = "curve.svg";
pub(crate) const DEMONSTRATIONS: &str = "demonstrations.safetensors";
/// TensorBoard reads the files that have `tfevents` in their name.
pub(crate) const EVENTS: &str = "events.out.tfevents.bitgym";
pub(crate) const METRICS: &str = "metrics.jsonl";
pub(crate) const RESUME: &str = "resume.safetensors";
pub(crate) const SETTINGS: &str = "settings.toml";
/// It is never removed: two processes could then each lock a file of this name.
const LOCK: &str = ".lock";

/// `RESUME` is first, so that a run that is partly removed cannot be resumed.
const FILES: [&str; 7] = [RESUME, CHECKPOINT, CURVE, DEMONSTRATIONS, EVENTS, METRICS, SETTINGS];

/// A folder that no other run can use until this is dropped, or the process dies.
#[derive(Debug)]
pub(crate) struct Folder {
    path: PathBuf,
    _lock: File,
}

impl Folder {
    /// Makes the folder if it is missing.
    pub(crate) fn lock(path: &Path) -> Result<Self> {
        fs::create_dir_all(path).map_err(Error::io("create the folder", path))?;
        let lock = File::options().append(true).create(true).open(path.join(LOCK));
        let lock = lock.map_err(Error::io("write in", path))?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => Err(Error::RunInUse(path.to_owned())),
            // The shared file system of a cluster may have no locks.
            _ => Ok(Self { path: path.to_owned(), _lock: lock }),
        }
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn file(&self, name: &str) -> PathBuf {
        self.path.join(name)
    }

    pub(crate) fn holds_a_run(&self) -> bool {
        FILES.iter().any(|name| self.file(name).symlink_metadata().is_ok())
    }

    /// Removes the files of a run, and nothing else.
    pub(crate) fn clear(&self) -> Result<()> {
        let files = FILES.map(|name| self.file(name));
        files.into_iter().flat_map(|file| [draft_of(&file), file]).try_for_each(|file| {
            match fs::remove_file(&file) {
                Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(()),
                removed => removed.map_err(Error::io("remove", &file)),
            }
        })
    }

    /// Opens a log, and drops what follows its first `keep` bytes: a run that was killed
    /// has logged steps that it will now take again.
    pub(crate) fn journal(&self, name: &str, keep: u64) -> Result<Journal> {
        let path = self.file(name);
        let open = || {
            let file = File::options().append(true).create(true).open(&path)?;
            let len = file.metadata()?.len().min(keep);
            file.set_len(len).map(|()| (file, len))
        };
        let (file, len) = open().map_err(Error::io("write", &path))?;
        Ok(Journal { path, file, len })
    }
}

/// Whether `path` is one of the files of a run in `folder`, which need not exist yet.
pub(crate) fn owns(folder: &Path, path: &Path) -> bool {
    let real = |path: &Path| {
        let path = Path::new(".").join(path);
        path.canonicalize().or_else(|_| std::path::absolute(&path)).ok()
    };
    path.file_name().is_some_and(|name| FILES.iter().any(|own| name == *own))
        && real(path.parent().unwrap_or(path)) == real(folder)
}

/// A file that only grows.
pub(crate) struct Journal {
    path: PathBuf,
    file: File,
    len: u64,
}

impl Journal {
    /// One write a record, so that whoever follows the file sees whole ones.
    pub(crate) fn append(&mut self, record: &[u8]) -> Result<()> {
        self.len += record.len() as u64;
        self.file.write_all(record).map_err(Error::io("write", &self.path))
    }

    /// The bytes so far.
    pub(crate) fn len(&self) -> u64 {
        self.len
    }
}

//! The file of a recording: locked against a second writer, and kept beside an old one until it can
//! replace it.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process;

use bitgym_gym::text::printable_path;

use crate::lock;

/// A place that no other `Claim` can be made on, in any process.
pub(crate) struct Claim {
    file: LockedFile,
    before: Before,
}

/// What was in the place when it was claimed.
enum Before {
    Nothing,
    /// An empty file or a device, which has nothing to lose and is written to directly.
    Empty,
    /// A file that stays whole, and locked, until [`Claim::keep`].
    Old(LockedFile),
}

impl Claim {
    /// A file that is there already is an error, unless it is to be replaced.
    pub(crate) fn new(path: &Path, replace: bool) -> io::Result<Self> {
        match LockedFile::open(path, File::options().create_new(true)) {
            Err(error) if replace && error.kind() == ErrorKind::AlreadyExists => {}
            file => return Ok(Self { file: file?, before: Before::Nothing }),
        }
        let mut old = LockedFile::open(path, File::options().create(true).truncate(false))?;
        let metadata = old.file.metadata()?;
        if !metadata.is_file() || metadata.len() == 0 {
            return Ok(Self { file: old, before: Before::Empty });
        }
        if path.is_symlink() {
            old.absolute = path.canonicalize()?;
            old.path.clone_from(&old.absolute);
        }
        let file = LockedFile::beside(&old.path)?;
        // Some file systems have no permissions to set.
        _ = file.file.set_permissions(metadata.permissions());
        Ok(Self { file, before: Before::Old(old) })
    }

    /// The file that is being written.
    pub(crate) fn path(&self) -> &Path {
        &self.file.path
    }

    /// A stream into the file, whose errors name it.
    pub(crate) fn stream(&self) -> io::Result<impl Write + Send + 'static> {
        Ok(NamedStream { file: self.file.file.try_clone()?, name: printable_path(self.path()) })
    }

    /// Puts the file in the place of the old one, if there is one.
    pub(crate) fn keep(self) -> io::Result<()> {
        let Self { file: new, before: Before::Old(old) } = self else { return Ok(()) };
        let (target, old_name) = (old.absolute.clone(), printable_path(&old.path));
        // On Windows, not every file system can replace a file that is open.
        let _lock = cfg!(not(windows)).then_some(old);
        // A power cut must not trade the old file for an empty one.
        new.file.sync_data().and_then(|()| fs::rename(&new.absolute, target)).map_err(|cause| {
            let new_name = printable_path(&new.path);
            io::Error::new(cause.kind(), format!("{new_name} cannot replace {old_name}: {cause}"))
        })
    }

    /// Leaves the place as it was before the claim.
    pub(crate) fn discard(self) {
        _ = match self.before {
            Before::Empty => self.file.file.set_len(0),
            Before::Nothing | Before::Old(_) => fs::remove_file(&self.file.absolute),
        };
    }
}

struct LockedFile {
    file: File,
    /// As the user knows it.
    path: PathBuf,
    /// This still leads to the file when the process has changed its working directory.
    absolute: PathBuf,
    owner: u32,
}

impl LockedFile {
    fn open(path: &Path, options: &mut fs::OpenOptions) -> io::Result<Self> {
        let (absolute, file) = (std::path::absolute(path)?, lock::open(path, options)?.file);
        Ok(Self { file, path: path.into(), absolute, owner: process::id() })
    }

    /// Makes `NAME.partial`. If a killed writer has left one, it is `NAME.partial-2` and so on.
    fn beside(path: &Path) -> io::Result<Self> {
        let (mut ending, mut number) = ("partial".to_owned(), 1);
        loop {
            match Self::open(&path.with_added_extension(&ending), File::options().create_new(true))
            {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => number += 1,
                file => return file,
            }
            ending = format!("partial-{number}");
        }
    }
}

impl Drop for LockedFile {
    /// Closing would not be enough, since a forked process shares the lock.
    fn drop(&mut self) {
        if self.owner == process::id() {
            _ = self.file.unlock();
        }
    }
}

struct NamedStream {
    file: File,
    name: String,
}

impl Write for NamedStream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes).map_err(|e| io::Error::new(e.kind(), format!("{}: {e}", self.name)))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

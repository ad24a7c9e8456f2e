//! Files that appear whole or not at all.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use tempfile::NamedTempFile;

use crate::text::printable_path;

/// The temporary files of the process. The lock is held while a group of files takes its names.
static PENDING: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

fn pending() -> MutexGuard<'static, Vec<PathBuf>> {
    PENDING.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A file that is written under a temporary name and then renamed. A full disk or a crash leaves
/// the old file as it was, and a reader never sees half of the new one. Dropping it discards it.
///
/// Every error says which file could not be written.
#[derive(Debug)]
pub struct AtomicFile {
    path: PathBuf,
    /// None for a device or a pipe, such as /dev/stdout, which is written to directly.
    temporary: Option<PathBuf>,
}

impl AtomicFile {
    /// What the name of a temporary file starts with. A process that is killed may leave one.
    pub const PREFIX: &str = ".bitgym-tmp";

    /// Starts a file that will replace `path`. Close the handle before committing, since on Windows
    /// not every file system can rename an open file.
    pub fn create(path: &Path) -> io::Result<(Self, File)> {
        Self::open(path).map_err(cannot_write(path))
    }

    /// A file with this content, which is not committed yet.
    pub fn with_content(path: &Path, content: &[u8]) -> io::Result<Self> {
        let (this, mut file) = Self::create(path)?;
        file.write_all(content).map_err(cannot_write(path))?;
        Ok(this)
    }

    fn open(path: &Path) -> io::Result<(Self, File)> {
        let old = path.metadata().ok();
        if old.as_ref().map_or(path.is_symlink(), |old| !old.is_file()) {
            return Ok((Self { path: path.into(), temporary: None }, File::create(path)?));
        }
        let permissions = old.map(|old| old.permissions());
        if permissions.as_ref().is_some_and(|old| old.readonly()) {
            return Err(ErrorKind::PermissionDenied.into());
        }
        let path = path.canonicalize().unwrap_or_else(|_| path.into());
        let mut pending = pending();
        let (file, temporary) = temporary_beside(&path)?.keep()?;
        pending.push(temporary.clone());
        drop(pending);
        let this = Self { path, temporary: Some(temporary) };
        permissions.map_or(Ok(()), |old| file.set_permissions(old))?;
        Ok((this, file))
    }

    /// Waits until the content is on the disk. A commit does so only where it replaces a file.
    pub fn sync(&self) -> io::Result<()> {
        let sync = |name| File::options().write(true).open(name)?.sync_data();
        self.temporary.iter().try_for_each(sync).map_err(cannot_write(&self.path))
    }

    /// Gives the file its name.
    pub fn commit(self) -> io::Result<()> {
        let Some(temporary) = &self.temporary else { return Ok(()) };
        // A power cut must not trade an old file for an empty one.
        if self.path.exists() {
            self.sync()?;
        }
        fs::rename(temporary, &self.path).map_err(cannot_write(&self.path))
    }

    /// Commits all of `files` and removes the `stale` ones, or else changes nothing. The old files
    /// go before the first new one comes, so the two are never mixed.
    pub fn commit_all(files: Vec<Self>, stale: &[PathBuf]) -> io::Result<()> {
        let new = files.iter().filter_map(|file| Some((file.temporary.clone()?, &file.path)));
        let new = Vec::from_iter(new);
        let old = new.iter().map(|&(_, path)| path).filter(|path| path.exists()).chain(stale);
        let old = Vec::from_iter(old);
        if !old.is_empty() {
            files.iter().try_for_each(Self::sync)?;
        }
        let _uninterrupted = pending();
        // The old files are deleted with their backups, unless they have been moved back.
        let (mut backups, mut moves) = (Vec::new(), Vec::new());
        for path in old {
            let backup = temporary_beside(path).map_err(cannot_write(path))?.into_temp_path();
            moves.push((path.clone(), backup.to_path_buf(), path));
            backups.push(backup);
        }
        moves.extend(new.into_iter().map(|(temporary, path)| (temporary, path.clone(), path)));
        for (done, (from, to, path)) in moves.iter().enumerate() {
            if let Err(cause) = fs::rename(from, to) {
                moves[..done].iter().rev().for_each(|(from, to, _)| _ = fs::rename(to, from));
                return Err(cannot_write(path)(cause));
            }
        }
        Ok(())
    }

    /// Removes the temporary file of every `AtomicFile`, for a process that is about to end without
    /// unwinding. No new one can be made while the result is held.
    #[must_use]
    pub fn discard_all() -> impl Sized {
        let pending = pending();
        pending.iter().for_each(|temporary| _ = fs::remove_file(temporary));
        pending
    }
}

impl Drop for AtomicFile {
    fn drop(&mut self) {
        let Some(temporary) = &self.temporary else { return };
        let mut pending = pending();
        // After a commit there is no file of this name.
        _ = fs::remove_file(temporary);
        pending.retain(|other| other != temporary);
    }
}

/// It gets the usual permissions, where `tempfile` would make it private to its owner.
fn temporary_beside(path: &Path) -> io::Result<NamedTempFile> {
    let folder = path.parent().unwrap_or(Path::new(""));
    tempfile::Builder::new()
        .prefix(AtomicFile::PREFIX)
        .make_in(folder, |name| File::create_new(name))
}

fn cannot_write(path: &Path) -> impl FnOnce(io::Error) -> io::Error {
    move |cause| {
        io::Error::new(cause.kind(), format!("cannot write {}: {cause}", printable_path(path)))
    }
}

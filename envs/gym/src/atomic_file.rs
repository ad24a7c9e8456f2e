//! Files that appear whole or not at all.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use tempfile::NamedTempFile;

use crate::text::printable_path;

/// The temporary files of this process. `commit_all` holds the lock, so that `discard_all` cannot
/// interrupt it.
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
    /// `None` for a device or a pipe, such as /dev/stdout, which is written to directly.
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

    /// Renames the temporary file to its final path.
    pub fn commit(self) -> io::Result<()> {
        let Some(temporary) = &self.temporary else { return Ok(()) };
        // A power cut must not trade an old file for an empty one.
        if self.path.exists() {
            self.sync()?;
        }
        fs::rename(temporary, &self.path).map_err(cannot_write(&self.path))
    }

    /// Commits all of `files` and removes the `stale` ones, or else changes nothing. The old files
    /// are moved away before the first new one appears, so a reader never sees a mix.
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

/// Makes a temporary file in the folder of `path`, with default permissions. `tempfile` by itself
/// would make it private to its owner.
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

#[cfg(test)]
mod tests {
    use super::*;

    /// A folder whose files `a` and `b` hold "old".
    fn folder() -> (tempfile::TempDir, [PathBuf; 2]) {
        let folder = tempfile::tempdir().unwrap();
        let paths = ["a", "b"].map(|name| folder.path().join(name));
        paths.iter().for_each(|path| fs::write(path, "old").unwrap());
        (folder, paths)
    }

    /// The content of every file, temporary ones included, in the order of their names.
    fn contents(folder: &tempfile::TempDir) -> Vec<String> {
        let mut paths = Vec::from_iter(fs::read_dir(folder).unwrap().map(|e| e.unwrap().path()));
        paths.sort();
        paths.iter().map(|path| fs::read_to_string(path).unwrap()).collect()
    }

    fn pending_file(path: &Path) -> AtomicFile {
        AtomicFile::with_content(path, b"new").unwrap()
    }

    #[test]
    fn only_a_commit_replaces_the_file() {
        let (folder, [a, b]) = folder();
        pending_file(&a).commit().unwrap();
        drop(pending_file(&b));
        assert_eq!(contents(&folder), ["new", "old"]);
    }

    #[test]
    fn a_group_is_committed_whole_or_not_at_all() {
        let (folder, [a, b]) = folder();
        let broken = pending_file(&b);
        fs::remove_file(broken.temporary.as_ref().unwrap()).unwrap();
        assert!(AtomicFile::commit_all(vec![pending_file(&a), broken], &[]).is_err());
        // This one fails at a rename, after `a` has been moved away.
        assert!(AtomicFile::commit_all(vec![pending_file(&a)], &[b.with_extension("no")]).is_err());
        assert_eq!(contents(&folder), ["old", "old"]);
        AtomicFile::commit_all(vec![pending_file(&a)], &[b]).unwrap();
        assert_eq!(contents(&folder), ["new"]);
    }

    #[cfg(unix)]
    #[test]
    fn a_link_is_followed_and_a_read_only_file_is_refused() {
        use std::os::unix::fs::{PermissionsExt, symlink};
        let (folder, [a, b]) = folder();
        let link = folder.path().join("link");
        symlink(&a, &link).unwrap();
        pending_file(&link).commit().unwrap();
        fs::set_permissions(&b, fs::Permissions::from_mode(0o444)).unwrap();
        let error = AtomicFile::create(&b).unwrap_err().to_string();
        assert!(error.starts_with(&format!("cannot write {}", b.display())), "{error}");
        assert_eq!(contents(&folder), ["new", "old", "new"]);
    }
}

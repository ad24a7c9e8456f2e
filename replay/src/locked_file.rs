//! Files that one writer holds, while anyone may still read, rename or remove them.

use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process;

use bitgym_gym::text::printable_path;

/// A file that is open for writing, and locked against other writers until it is dropped.
#[derive(Debug)]
pub struct LockedFile {
    file: File,
    /// The path as it was given, for messages.
    path: PathBuf,
    /// This stays valid if the process changes its working directory.
    absolute: PathBuf,
    /// The id of the process that took the lock, if one could be taken.
    holder: Option<u32>,
}

impl LockedFile {
    /// Locks an existing file. If another writer has it, the error is [`ErrorKind::ResourceBusy`].
    pub fn open(path: &Path) -> io::Result<Self> {
        Self::open_with(path, &mut File::options())
    }

    /// Whether the lock is in effect. Devices and some file systems have no locks.
    pub fn is_held(&self) -> bool {
        self.holder.is_some()
    }

    /// Whether a writer has locked the file at `path`.
    pub fn is_locked(path: &Path) -> bool {
        if cfg!(windows) {
            return Self::open(path).is_err_and(|error| error.kind() == ErrorKind::ResourceBusy);
        }
        // A shared lock keeps two processes that only check from mistaking each other for a writer.
        File::open(path)
            .is_ok_and(|file| matches!(file.try_lock_shared(), Err(fs::TryLockError::WouldBlock)))
    }

    fn open_with(path: &Path, options: &mut OpenOptions) -> io::Result<Self> {
        // NFS gives an exclusive lock only on a file that is open for writing.
        let (absolute, (file, is_held)) =
            (std::path::absolute(path)?, lock(path, options.write(true))?);
        Ok(Self { file, path: path.into(), absolute, holder: is_held.then(process::id) })
    }

    /// Creates `NAME.partial`. If a killed writer has left one, it is `NAME.partial-2` and so on.
    fn create_partial(path: &Path) -> io::Result<Self> {
        let (mut extension, mut number) = ("partial".to_owned(), 1);
        loop {
            let partial = path.with_added_extension(&extension);
            match Self::open_with(&partial, File::options().create_new(true)) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => number += 1,
                file => return file,
            }
            extension = format!("partial-{number}");
        }
    }
}

impl Drop for LockedFile {
    /// A forked child shares the lock, so closing the file would not release it.
    fn drop(&mut self) {
        if self.holder == Some(process::id()) {
            _ = self.file.unlock();
        }
    }
}

/// Opens a file, and returns it with whether it could be locked.
#[cfg(not(windows))]
fn lock(path: &Path, options: &mut OpenOptions) -> io::Result<(File, bool)> {
    let file = options.open(path)?;
    match file.metadata()?.is_file().then(|| file.try_lock()) {
        Some(Err(fs::TryLockError::WouldBlock)) => Err(busy()),
        outcome => Ok((file, matches!(outcome, Some(Ok(()))))),
    }
}

/// A lock on Windows blocks readers too, so the file's share mode denies only writing instead.
#[cfg(windows)]
fn lock(path: &Path, options: &mut OpenOptions) -> io::Result<(File, bool)> {
    use std::os::windows::fs::OpenOptionsExt;

    const FILE_SHARE_READ: u32 = 1;
    const FILE_SHARE_DELETE: u32 = 4;
    const ERROR_SHARING_VIOLATION: i32 = 32;
    match options.share_mode(FILE_SHARE_READ | FILE_SHARE_DELETE).open(path) {
        Err(error) if error.raw_os_error() == Some(ERROR_SHARING_VIOLATION) => Err(busy()),
        file => Ok((file?, true)),
    }
}

fn busy() -> io::Error {
    io::Error::new(ErrorKind::ResourceBusy, "another recording is being written there")
}

/// The locked file that a recording is streamed into.
///
/// This is no `AtomicFile`, which hides its content until the commit and deletes it on a failure. A
/// recording is read while it grows, and its episodes must survive a crash.
pub(crate) struct RecordingFile {
    target: LockedFile,
    previous: Previous,
}

/// What was at the path before the recording began.
enum Previous {
    Nothing,
    /// An empty file or a device, which has nothing to lose and is written to directly.
    Empty,
    /// A file that stays intact, and locked, until [`RecordingFile::commit`].
    File(LockedFile),
}

impl RecordingFile {
    /// An existing file is an error, unless `replace` is set.
    pub(crate) fn new(path: &Path, replace: bool) -> io::Result<Self> {
        match LockedFile::open_with(path, File::options().create_new(true)) {
            Err(error) if replace && error.kind() == ErrorKind::AlreadyExists => {}
            target => return Ok(Self { target: target?, previous: Previous::Nothing }),
        }
        let mut old = LockedFile::open_with(path, File::options().create(true).truncate(false))?;
        let metadata = old.file.metadata()?;
        if !metadata.is_file() || metadata.len() == 0 {
            return Ok(Self { target: old, previous: Previous::Empty });
        }
        if path.is_symlink() {
            old.absolute = path.canonicalize()?;
            old.path.clone_from(&old.absolute);
        }
        let target = LockedFile::create_partial(&old.path)?;
        // Some file systems have no permissions to set.
        _ = target.file.set_permissions(metadata.permissions());
        Ok(Self { target, previous: Previous::File(old) })
    }

    /// The file that is being written.
    pub(crate) fn path(&self) -> &Path {
        &self.target.path
    }

    /// A stream into the file, whose errors include its name.
    pub(crate) fn stream(&self) -> io::Result<impl Write + Send + 'static> {
        Ok(NamedStream { file: self.target.file.try_clone()?, name: printable_path(self.path()) })
    }

    /// Replaces the old file with the new one, if there is an old file.
    pub(crate) fn commit(self) -> io::Result<()> {
        let Self { target: new, previous: Previous::File(old) } = self else { return Ok(()) };
        let (path, old_name) = (old.absolute.clone(), printable_path(&old.path));
        // On Windows, not every file system can replace a file that is open.
        let _lock = cfg!(not(windows)).then_some(old);
        // Without the sync, a power cut could leave an empty file in place of the old one.
        new.file.sync_data().and_then(|()| fs::rename(&new.absolute, path)).map_err(|cause| {
            let new_name = printable_path(&new.path);
            io::Error::new(cause.kind(), format!("{new_name} cannot replace {old_name}: {cause}"))
        })
    }

    /// Restores what was at the path before.
    pub(crate) fn discard(self) {
        _ = match self.previous {
            Previous::Empty => self.target.file.set_len(0),
            Previous::Nothing | Previous::File(_) => fs::remove_file(&self.target.absolute),
        };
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

#[cfg(test)]
mod tests {
    use super::*;

    /// `--push` reads a file of the outbox, and removes it, while it holds the lock.
    #[test]
    fn a_lock_keeps_out_a_second_writer_and_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.bgr");
        fs::write(&path, "episodes").unwrap();
        assert!(!LockedFile::is_locked(&path));
        let lock = LockedFile::open(&path).unwrap();
        assert!(lock.is_held() && LockedFile::is_locked(&path));
        assert_eq!(LockedFile::open(&path).unwrap_err().kind(), ErrorKind::ResourceBusy);
        assert_eq!(fs::read(&path).unwrap(), b"episodes");
        fs::remove_file(&path).unwrap();
    }
}

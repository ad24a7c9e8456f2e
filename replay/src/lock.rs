//! Taking a file for one writer, while anyone may still read, rename or remove it.

use std::fs::{File, OpenOptions};
use std::io::{self, ErrorKind};
use std::path::Path;

/// A file that is open for writing, and locked until it is dropped.
#[derive(Debug)]
pub struct Lock {
    pub(crate) file: File,
    /// False for a device, and on a file system that has no locks.
    pub is_held: bool,
}

/// Takes a file that is there. If another has it, the error is [`ErrorKind::ResourceBusy`].
pub fn existing(path: &Path) -> io::Result<Lock> {
    open(path, &mut File::options())
}

/// Whether a writer has the file.
pub fn is_taken(path: &Path) -> bool {
    if cfg!(windows) {
        return existing(path).is_err_and(|error| error.kind() == ErrorKind::ResourceBusy);
    }
    // With a shared lock, two commands that only look do not take each other for a writer.
    File::open(path)
        .is_ok_and(|file| matches!(file.try_lock_shared(), Err(std::fs::TryLockError::WouldBlock)))
}

#[cfg(not(windows))]
pub(crate) fn open(path: &Path, options: &mut OpenOptions) -> io::Result<Lock> {
    // NFS gives an exclusive lock only on a file that is open for writing.
    let file = options.write(true).open(path)?;
    match file.metadata()?.is_file().then(|| file.try_lock()) {
        Some(Err(std::fs::TryLockError::WouldBlock)) => Err(busy()),
        outcome => Ok(Lock { file, is_held: matches!(outcome, Some(Ok(()))) }),
    }
}

/// A lock on Windows keeps out readers too, even in this process. So instead the file is shared for
/// all but writing.
#[cfg(windows)]
pub(crate) fn open(path: &Path, options: &mut OpenOptions) -> io::Result<Lock> {
    use std::os::windows::fs::OpenOptionsExt;

    const FILE_SHARE_READ: u32 = 1;
    const FILE_SHARE_DELETE: u32 = 4;
    const ERROR_SHARING_VIOLATION: i32 = 32;
    match options.write(true).share_mode(FILE_SHARE_READ | FILE_SHARE_DELETE).open(path) {
        Err(error) if error.raw_os_error() == Some(ERROR_SHARING_VIOLATION) => Err(busy()),
        file => Ok(Lock { file: file?, is_held: true }),
    }
}

fn busy() -> io::Error {
    io::Error::new(ErrorKind::ResourceBusy, "another recording is being written there")
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    /// `--push` reads a file of the outbox, and removes it, while it holds the lock.
    #[test]
    fn a_lock_keeps_out_a_second_writer_and_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.bgr");
        fs::write(&path, "episodes").unwrap();
        assert!(!is_taken(&path));
        let lock = existing(&path).unwrap();
        assert!(lock.is_held && is_taken(&path));
        assert_eq!(existing(&path).unwrap_err().kind(), ErrorKind::ResourceBusy);
        assert_eq!(fs::read(&path).unwrap(), b"episodes");
        fs::remove_file(&path).unwrap();
    }
}

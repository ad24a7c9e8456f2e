//! A file that one writer has to itself.

use std::fs::{File, TryLockError};
use std::io::{self, Write};
use std::path::Path;
use std::process;

use bitgym_gym::text::shown;

/// A file that no other `Claim` can be made on, in any process.
pub(crate) struct Claim {
    file: File,
    name: String,
    owner: u32,
}

impl Claim {
    /// Makes the file, or with `replace` empties one that is there.
    pub(crate) fn new(path: &Path, replace: bool) -> io::Result<Self> {
        let file = File::options()
            .write(true)
            .create(true)
            .truncate(false)
            .create_new(!replace)
            .open(path)?;
        if file.metadata()?.is_file() {
            // Elsewhere a lock would keep readers out too. Not every file system has locks.
            if cfg!(unix) && matches!(file.try_lock(), Err(TryLockError::WouldBlock)) {
                let cause = "another recording is being written there";
                return Err(io::Error::new(io::ErrorKind::ResourceBusy, cause));
            }
            file.set_len(0)?;
        }
        Ok(Self { file, name: shown(path), owner: process::id() })
    }
}

impl Write for Claim {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes).map_err(|e| io::Error::new(e.kind(), format!("{}: {e}", self.name)))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

impl Drop for Claim {
    /// Closing would not be enough, since a forked process shares the lock.
    fn drop(&mut self) {
        if self.owner == process::id() {
            _ = self.file.unlock();
        }
    }
}

//! Where commands put files, and how they keep from losing what is there.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use bitgym::replay::Writer;
use etcetera::BaseStrategy;
use tempfile::TempPath;

use crate::output::shown;

/// A folder of bitgym's within the user's data folder.
pub(crate) fn data_folder(name: &str) -> Result<PathBuf> {
    let folders = etcetera::choose_base_strategy().context("cannot find your data folder")?;
    Ok(folders.data_dir().join("bitgym").join(name))
}

fn make_parent(path: &Path) -> Result<()> {
    let folder = path.parent().unwrap_or(Path::new(""));
    fs::create_dir_all(folder)
        .with_context(|| format!("cannot create the folder {}", shown(folder)))
}

/// A file that is written under another name. A full disk leaves the old file as it was, and
/// another process never sees half of the new one.
pub(crate) struct Draft {
    path: PathBuf,
    /// None for a device or a pipe, such as /dev/stdout, which has to stay what it is.
    own_name: Option<TempPath>,
}

impl Draft {
    /// Makes the folder if need be.
    pub(crate) fn new(path: &Path) -> Result<(Self, File)> {
        make_parent(path)?;
        check_idle(path)?;
        Self::open(path).with_context(|| cannot_write(path))
    }

    fn open(path: &Path) -> io::Result<(Self, File)> {
        let old = path.metadata().ok();
        if old.as_ref().map_or(path.is_symlink(), |old| !old.is_file()) {
            return Ok((Self { path: path.into(), own_name: None }, File::create(path)?));
        }
        let path = path.canonicalize().unwrap_or_else(|_| path.into());
        let folder = path.parent().unwrap_or(Path::new(""));
        // It is made as any other file, and not for its owner alone.
        let draft = tempfile::Builder::new().make_in(folder, |name| File::create_new(name))?;
        match old.map(|old| old.permissions()) {
            Some(old) if old.readonly() => return Err(ErrorKind::PermissionDenied.into()),
            Some(old) => draft.as_file().set_permissions(old)?,
            None => {}
        }
        let (file, own_name) = draft.into_parts();
        Ok((Self { path, own_name: Some(own_name) }, file))
    }

    /// Gives it its name, once all is written.
    pub(crate) fn keep(self) -> Result<()> {
        let Self { path, own_name: Some(own_name) } = self else { return Ok(()) };
        // A power cut must not trade an old file for an empty one.
        let sync = || File::options().write(true).open(&own_name)?.sync_data();
        let synced = if path.exists() { sync() } else { Ok(()) };
        synced.and_then(|()| Ok(own_name.persist(&path)?)).with_context(|| cannot_write(&path))
    }
}

pub(crate) fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", shown(path))
}

/// Writes a whole file, as a [`Draft`].
pub(crate) fn write(path: &Path, content: &[u8]) -> Result<()> {
    let (draft, mut file) = Draft::new(path)?;
    file.write_all(content).with_context(|| cannot_write(path))?;
    draft.keep()
}

/// Refuses the place of a recording that is under way, which holds a lock.
fn check_idle(path: &Path) -> Result<()> {
    let is_locked = |file: File| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock));
    let is_busy = path.is_file() && File::open(path).is_ok_and(is_locked);
    ensure!(!is_busy, "{}: another recording is being written there", cannot_write(path));
    Ok(())
}

/// Refuses to replace a file unasked. An empty one, such as `mktemp` leaves, has nothing to lose.
pub(crate) fn check_free(path: &Path, overwrite: bool) -> Result<()> {
    ensure!(!path.is_dir(), "{}: it is a folder", cannot_write(path));
    let is_free = overwrite || !path.metadata().is_ok_and(|file| file.len() > 0);
    ensure!(is_free, "{} exists already; pass --overwrite to replace it", shown(path));
    Ok(())
}

/// A new replay file, which others can read as it grows.
pub(crate) fn writer(path: &Path, overwrite: bool) -> Result<Writer> {
    check_free(path, overwrite)?;
    make_parent(path)?;
    Ok(Writer::overwrite(path)?)
}

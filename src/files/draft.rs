//! Files that appear whole or not at all.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::NamedTempFile;

use super::{cannot_write, check_idle, make_parent};
use crate::signals;

/// A file that is written under another name. A full disk or a signal leaves the old file as it
/// was, and another process never sees half of the new one.
pub(crate) struct Draft {
    path: PathBuf,
    /// None for a device or a pipe, such as /dev/stdout, which has to stay what it is.
    own_name: Option<PathBuf>,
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
        let permissions = old.map(|old| old.permissions());
        if permissions.as_ref().is_some_and(|old| old.readonly()) {
            return Err(ErrorKind::PermissionDenied.into());
        }
        let path = path.canonicalize().unwrap_or_else(|_| path.into());
        signals::protect_drafts()?;
        let mut drafts = signals::drafts();
        let (file, own_name) = hidden_beside(&path)?.keep()?;
        drafts.push(own_name.clone());
        drop(drafts);
        let draft = Self { path, own_name: Some(own_name) };
        permissions.map_or(Ok(()), |old| file.set_permissions(old))?;
        Ok((draft, file))
    }

    /// Gives it its name, once all is written.
    pub(crate) fn keep(self) -> Result<()> {
        let Some(own_name) = &self.own_name else { return Ok(()) };
        let synced = if self.path.exists() { self.sync() } else { Ok(()) };
        synced
            .and_then(|()| fs::rename(own_name, &self.path))
            .with_context(|| cannot_write(&self.path))
    }

    /// Gives all of `drafts` their names and removes the `stale` files, or else changes nothing.
    /// The old files go before the first new one comes, so the two are never mixed.
    pub(crate) fn keep_all(drafts: Vec<Self>, stale: &[PathBuf]) -> Result<()> {
        let new = drafts.iter().filter_map(|draft| Some((draft.own_name.clone()?, &draft.path)));
        let new = Vec::from_iter(new);
        let old = new.iter().map(|&(_, path)| path).filter(|path| path.exists()).chain(stale);
        let old = Vec::from_iter(old);
        for draft in drafts.iter().filter(|_| !old.is_empty()) {
            draft.sync().with_context(|| cannot_write(&draft.path))?;
        }
        let _no_signal = signals::drafts();
        // The old files are deleted with these, unless they have been moved back.
        let (mut backups, mut moves) = (Vec::new(), Vec::new());
        for path in old {
            let backup = hidden_beside(path).with_context(|| cannot_write(path))?.into_temp_path();
            moves.push((path.clone(), backup.to_path_buf(), path));
            backups.push(backup);
        }
        moves.extend(new.into_iter().map(|(own_name, path)| (own_name, path.clone(), path)));
        for (done, (from, to, path)) in moves.iter().enumerate() {
            if let Err(cause) = fs::rename(from, to) {
                moves[..done].iter().rev().for_each(|(from, to, _)| _ = fs::rename(to, from));
                return Err(cause).with_context(|| cannot_write(path));
            }
        }
        Ok(())
    }

    /// A power cut must not trade an old file for an empty one.
    fn sync(&self) -> io::Result<()> {
        self.own_name
            .iter()
            .try_for_each(|name| File::options().write(true).open(name)?.sync_data())
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        let Some(own_name) = &self.own_name else { return };
        let mut drafts = signals::drafts();
        // A draft that was kept has this name no more.
        _ = fs::remove_file(own_name);
        drafts.retain(|draft| draft != own_name);
    }
}

/// It is made as any other file, and not for its owner alone.
fn hidden_beside(path: &Path) -> io::Result<NamedTempFile> {
    let folder = path.parent().unwrap_or(Path::new(""));
    tempfile::Builder::new().make_in(folder, |name| File::create_new(name))
}

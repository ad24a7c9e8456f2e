//! Keeping a data folder to one host at a time.
//!
//! SQLite's WAL mode relies on shared memory, so two hosts that reach a database over a network
//! file system would corrupt it. Each host therefore keeps a marker file in `hosts` while any of
//! its processes uses the folder. Hosts check only the names of each other's markers, because not
//! every file system carries locks between hosts.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use bitgym_gym::text::{printable, printable_path};

use crate::service::problem::{ApiResult, Problem};

const SUFFIX: &str = ".host";

/// One process's claim on a data folder for its host.
#[derive(Debug)]
pub(super) struct HostLock {
    path: PathBuf,
    /// Every process of the host holds a shared lock on the marker, so the last one knows to remove
    /// it.
    file: File,
}

impl HostLock {
    pub(super) fn take(folder: &Path, host: &str) -> ApiResult<Self> {
        let is_plain = |c: char| c.is_alphanumeric() || "-_.".contains(c);
        let name = host.to_lowercase().replace(|c| !is_plain(c), "_") + SUFFIX;
        let hosts = folder.join("hosts");
        let failed = |cause| Problem::internal(format_args!("{}: {cause}", printable_path(&hosts)));
        // Our marker is created before we look, so that of two hosts that start at once, at least
        // one sees the other.
        let own = Self::join(&hosts, &name).map_err(failed)?;
        for entry in fs::read_dir(&hosts).map_err(failed)? {
            let entry = entry.map_err(failed)?;
            let other = entry.file_name().to_string_lossy().into_owned();
            // macOS keeps a file's attributes in `._NAME` on some file systems.
            let is_other = other != name && !other.starts_with("._");
            if let Some(other) = other.strip_suffix(SUFFIX).filter(|_| is_other) {
                return Err(Problem::internal(format_args!(
                    "the host `{}` is using it, and a database cannot be shared between hosts. Use \
                     the service there, or another folder here. If no bitgym runs there any more, \
                     or this folder is a copy or has moved, delete {}",
                    printable(other),
                    printable_path(&entry.path())
                )));
            }
        }
        Ok(own)
    }

    fn join(hosts: &Path, name: &str) -> io::Result<Self> {
        fs::create_dir_all(hosts)?;
        let (path, _guard) = (hosts.join(name), lock_markers(&hosts.join(name))?);
        let file = open(&path)?;
        file.lock_shared()?;
        Ok(Self { path, file })
    }

    /// Fails once someone has deleted this host's file, since another host may then have started.
    pub(super) fn check(&self) -> ApiResult<()> {
        // Opening the file makes NFS ask the server, whereas a `stat` might be answered from its
        // cache.
        File::open(&self.path).map(drop).map_err(|cause| {
            Problem::internal(format_args!(
                "another host may have taken over the data folder, so nothing is written until the \
                 service is started again: {}: {cause}",
                printable_path(&self.path)
            ))
        })
    }
}

impl Drop for HostLock {
    fn drop(&mut self) {
        if let Ok(_guard) = lock_markers(&self.path)
            && self.file.unlock().is_ok()
            && self.file.try_lock().is_ok()
        {
            _ = fs::remove_file(&self.path);
        }
    }
}

/// Serialises joining and leaving, so that no process locks a marker that is being removed.
fn lock_markers(host: &Path) -> io::Result<File> {
    let file = open(&host.with_file_name("lock"))?;
    file.lock().map(|()| file)
}

fn open(path: &Path) -> io::Result<File> {
    File::options().read(true).write(true).create(true).truncate(false).open(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_is_one_hosts_until_its_last_process_has_left() {
        let folder = tempfile::tempdir().unwrap();
        let take = |host| HostLock::take(folder.path(), host);
        let (serve, play) = (take("node1").unwrap(), take("NODE1").unwrap());
        drop(serve);
        assert!(take("node/2").unwrap_err().to_string().contains("the host `node1` is using it"));
        play.check().unwrap();
        drop(play);
        let second = take("node/2").unwrap();
        fs::remove_file(folder.path().join("hosts/node_2.host")).unwrap();
        assert!(second.check().unwrap_err().to_string().contains("taken over"));
    }
}

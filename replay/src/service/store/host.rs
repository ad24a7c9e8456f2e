//! Keeping a data folder to one host at a time.
//!
//! The processes that use a database in WAL mode share memory, so two hosts that reach it over a
//! network file system would corrupt it. A host therefore has a file in `hosts` for as long as any
//! of its processes uses the folder. Hosts only look at the names of each other's files, since
//! locks do not reach another host on every file system.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use bitgym_gym::text::{printable, printable_path};

use crate::service::problem::{Answer, Problem};

const SUFFIX: &str = ".host";

/// A process's share in its host's use of a data folder.
#[derive(Debug)]
pub(super) struct HostLock {
    path: PathBuf,
    /// Every process holds a shared lock on it, which shows the last one that it may remove it.
    file: File,
}

impl HostLock {
    pub(super) fn take(folder: &Path, host: &str) -> Answer<Self> {
        let is_plain = |c: char| c.is_alphanumeric() || "-_.".contains(c);
        let name = host.to_lowercase().replace(|c| !is_plain(c), "_") + SUFFIX;
        let hosts = folder.join("hosts");
        let failed = |cause| Problem::internal(format_args!("{}: {cause}", printable_path(&hosts)));
        // The own file is made first. Of two hosts that start at once, one then sees the other.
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
        let (path, _turn) = (hosts.join(name), turn(&hosts.join(name))?);
        let file = open(&path)?;
        file.lock_shared()?;
        Ok(Self { path, file })
    }

    /// Fails once someone has deleted this host's file, since another host may then have started.
    pub(super) fn check(&self) -> Answer<()> {
        // Opening the file makes NFS ask the server, where its cache might answer a mere look.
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
        if let Ok(_turn) = turn(&self.path)
            && self.file.unlock().is_ok()
            && self.file.try_lock().is_ok()
        {
            _ = fs::remove_file(&self.path);
        }
    }
}

/// Lets one process at a time come or go, so that none joins a host's file as it is removed.
fn turn(host: &Path) -> io::Result<File> {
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

//! The files of a run, and the lock that keeps a second run out.

use std::fs::{self, File, TryLockError};
use std::io::{ErrorKind, Seek, Write};
use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;

use bitgym_gym::AtomicFile;

use crate::archive::CHECKPOINT;
use crate::{Error, Network, Result, Settings};

pub(crate) const CURVE: &str = "curve.svg";
pub(crate) const DEMONSTRATIONS: &str = "demonstrations.safetensors";
pub(crate) const INFO: &str = "run.json";
pub(crate) const METRICS: &str = "metrics.jsonl";
pub(crate) const RESUME: &str = "resume.safetensors";
pub(crate) const SETTINGS: &str = "settings.toml";
/// The prefix of event files. TensorBoard reads the files with `tfevents` in their names, in order.
const EVENTS: &str = "events.out.tfevents.bitgym";
/// It is never removed: two processes could then each lock a file of this name.
const LOCK: &str = ".lock";

/// `RESUME` is first, so that a run that is partly removed cannot be resumed.
const FILES: [&str; 7] = [RESUME, CHECKPOINT, CURVE, DEMONSTRATIONS, INFO, METRICS, SETTINGS];

/// What a new run does about one that is already in its folder.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum IfExists {
    /// Fails with [`Error::RunExists`].
    Refuse,
    /// Replaces that run's files once the new one has learned from a rollout. Other files stay.
    Overwrite,
}

/// The name of the checkpoint that is kept of this step. The names sort as the steps do.
pub(crate) fn kept_checkpoint(steps: u64) -> String {
    format!("checkpoint-{steps:012}.safetensors")
}

fn is_kept_checkpoint(name: &str) -> bool {
    let steps = name.strip_prefix("checkpoint-").and_then(|rest| rest.strip_suffix(".safetensors"));
    steps.and_then(|steps| steps.parse().ok()).is_some_and(|steps| kept_checkpoint(steps) == name)
}

fn is_run_file(name: &str) -> bool {
    FILES.contains(&name) || name.starts_with(EVENTS) || is_kept_checkpoint(name)
}

/// A folder that no other run can use until this is dropped, or the process dies.
#[derive(Debug)]
pub(crate) struct RunFolder {
    path: PathBuf,
    _lock: File,
}

impl RunFolder {
    /// Makes the folder if it is missing.
    pub(crate) fn lock(path: &Path) -> Result<Self> {
        fs::create_dir_all(path).map_err(Error::io("create the folder", path))?;
        let lock = File::options().write(true).create(true).truncate(false).open(path.join(LOCK));
        let lock = lock.map_err(Error::io("write in", path))?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => Err(Error::RunInUse(path.to_owned())),
            // The shared file system of a cluster may have no locks.
            _ => Ok(Self { path: path.to_owned(), _lock: lock }),
        }
    }

    /// Locks the folder for a new run with these settings.
    pub(super) fn create(path: &Path, settings: &Settings, existing: IfExists) -> Result<Self> {
        let folder = Self::lock(path)?;
        match folder.file_at_stake(settings).filter(|_| existing == IfExists::Refuse) {
            None => Ok(folder),
            Some(name) if name == RESUME => Err(Error::RunExists(path.into())),
            Some(name) => Err(Error::FileExists(path.join(name))),
        }
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn file(&self, name: &str) -> PathBuf {
        self.path.join(name)
    }

    /// The names of its files, in order.
    fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(&self.path).into_iter().flatten().flatten();
        let mut names = Vec::from_iter(entries.filter_map(|it| it.file_name().into_string().ok()));
        names.sort();
        names
    }

    /// A file that a new run with these settings would destroy. The leftovers of a run that never
    /// took a step, or crashed before its first checkpoint, do not count.
    pub(crate) fn file_at_stake(&self, settings: &Settings) -> Option<String> {
        let is_ours = self.file(RESUME).exists() || self.has_written_settings();
        let is_at_stake = |name: &String| match name.as_str() {
            RESUME | CHECKPOINT => !Network::load(self.file(name)).is_ok_and(|it| it.steps() == 0),
            METRICS => !self.file(name).metadata().is_ok_and(|file| file.len() == 0),
            SETTINGS => !self.has_written_settings() && !self.has_settings(settings),
            CURVE | INFO => !is_ours,
            name => is_kept_checkpoint(name),
        };
        let mut at_stake = self.names().into_iter().filter(is_at_stake);
        let first = at_stake.next()?;
        Some(at_stake.find(|name| name == RESUME).unwrap_or(first))
    }

    /// Whether its settings file has these values. It is then left as it is, with any comments.
    pub(crate) fn has_settings(&self, settings: &Settings) -> bool {
        settings.are_those_of(self.file(SETTINGS))
    }

    /// Whether a run wrote its settings file: it sets everything, and has at most a heading.
    fn has_written_settings(&self) -> bool {
        let text = fs::read_to_string(self.file(SETTINGS)).unwrap_or_default();
        let has = |name: &&str| text.lines().any(|line| line.starts_with(&format!("{name} = ")));
        !text.lines().skip(1).any(|line| line.contains('#') || line.is_empty())
            && ["algo", "checkpoint_seconds", "review_share", "trail_coef"].iter().all(has)
    }

    /// Writes and syncs all the files, and only then renames them into place, in order. With
    /// `replaces`, an earlier run's files, except its settings, are removed in between.
    pub(crate) fn commit(&self, files: &[(String, Vec<u8>)], replaces: bool) -> Result<()> {
        let write = |(name, bytes): &(String, Vec<u8>)| {
            let path = self.file(name);
            // An `AtomicFile` would write through a link, which may lead into another run.
            if path.is_symlink() {
                fs::remove_file(&path).map_err(Error::io("write", &path))?;
            }
            let file = AtomicFile::with_content(&path, bytes).map_err(Error::Write)?;
            file.sync().map(|()| file).map_err(Error::Write)
        };
        let written = files.iter().map(write).collect::<Result<Vec<_>>>()?;
        if replaces {
            self.clear()?;
        }
        written.into_iter().try_for_each(AtomicFile::commit).map_err(Error::Write)
    }

    /// Removes the temporary files that a killed run left. Those of bitgym 0.1 end in `.partial`.
    pub(super) fn remove_temporary_files(&self) {
        let is_temporary = |name: &&String| {
            name.starts_with(AtomicFile::PREFIX)
                || name.strip_suffix(".partial").is_some_and(is_run_file)
        };
        self.names().iter().filter(is_temporary).for_each(|it| _ = fs::remove_file(self.file(it)));
    }

    fn clear(&self) -> Result<()> {
        let (names, own) = (self.names(), FILES.into_iter().filter(|&name| name != SETTINGS));
        let kept = names.iter().map(String::as_str).filter(|name| is_kept_checkpoint(name));
        for file in own.chain(kept).map(|name| self.file(name)) {
            match fs::remove_file(&file) {
                Err(cause) if cause.kind() == ErrorKind::NotFound => {}
                removed => removed.map_err(Error::io("remove", &file))?,
            }
        }
        // TensorBoard's Python reader never gets past a file that has gone while it was reading it.
        // So an empty file takes the place of each, and is only removed the next time.
        for name in names.into_iter().filter(|name| name.starts_with(EVENTS)) {
            // Windows refuses both while TensorBoard has the file open. The new one overrides it.
            match self.file(&name).metadata().is_ok_and(|file| file.len() > 0) {
                true => _ = self.commit(&[(name, Vec::new())], false),
                false => _ = fs::remove_file(self.file(&name)),
            }
        }
        Ok(())
    }

    /// Opens a log, and drops what follows its first `keep` bytes: a run that was killed
    /// has logged steps that it will now take again.
    pub(crate) fn append_log(&self, name: &str, keep: u64) -> Result<AppendLog> {
        let path = self.file(name);
        let open = || {
            let mut file = File::options().write(true).create(true).truncate(false).open(&path)?;
            let len = file.metadata()?.len().min(keep);
            file.set_len(len)?;
            file.seek(std::io::SeekFrom::Start(len)).map(|_| (file, len))
        };
        let (file, len) = open().map_err(Error::io("write", &path))?;
        Ok(AppendLog { path, file, len })
    }

    /// Starts an event file whose name sorts after the others, even if the clock has gone back.
    pub(crate) fn new_events(&self) -> Result<AppendLog> {
        let time = |name: &String| name.strip_prefix(EVENTS)?.strip_prefix('.')?.parse().ok();
        let latest: u64 = self.names().iter().filter_map(time).max().unwrap_or(0);
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        self.append_log(&format!("{EVENTS}.{:010}", now.max(latest.saturating_add(1))), 0)
    }
}

/// Whether `path` is one of the files of a run in `folder`, which need not exist yet.
pub(crate) fn owns(folder: &Path, path: &Path) -> bool {
    let is_own = |name: &str| is_run_file(name.strip_suffix(".partial").unwrap_or(name));
    // The path may be a link to such a file, or such a file may be a link.
    [path, &resolved(path)].iter().any(|path| {
        path.file_name().and_then(|name| name.to_str()).is_some_and(is_own)
            && resolved(path.parent().unwrap_or(path)) == resolved(folder)
    })
}

/// Where a path will lead once its missing folders are made.
fn resolved(path: &Path) -> PathBuf {
    path.components().fold(std::env::current_dir().unwrap_or_default(), |mut resolved, part| {
        match part {
            Component::ParentDir => _ = resolved.pop(),
            part => resolved.push(part),
        }
        resolved.canonicalize().unwrap_or(resolved)
    })
}

/// A file that only grows.
pub(crate) struct AppendLog {
    path: PathBuf,
    file: File,
    /// The bytes so far.
    pub len: u64,
}

impl AppendLog {
    /// One write a record, so that whoever follows the file sees whole ones.
    pub(crate) fn append(&mut self, record: &[u8]) -> Result<()> {
        self.file.write_all(record).map_err(Error::io("write", &self.path))?;
        self.len += record.len() as u64;
        Ok(())
    }
}

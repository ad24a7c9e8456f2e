//! Writing replay files, and pushing them.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{io, mem, process};

use bitgym_gym::{Recorder, Task, Trajectory};
use bitgym_replay::{About, Client};
use pyo3::prelude::*;

use crate::convert::json;
use crate::errors::{Result, invalid};
use crate::replays::Replay;
use crate::work::{cancel_flag, detached};

const FORKED: &str = "a recording belongs to the process that opened it; open one in each worker";

/// The keywords of Python's `Recording`.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct RecordingArgs {
    player: String,
    player_class: Option<String>,
    run: Option<String>,
    run_id: Option<String>,
    tags: Vec<String>,
    trained_for: Option<u64>,
    training_from: Option<u64>,
}

impl RecordingArgs {
    fn into_about(self) -> Result<About> {
        let class = self.player_class.map(|name| name.parse()).transpose()?;
        let about = class.into_iter().fold(About::new(self.player), About::class);
        let about = self.run.into_iter().fold(about, About::run);
        let about = self.run_id.into_iter().fold(about, About::run_id);
        let about = self.trained_for.into_iter().fold(about, About::trained_for);
        let about = self.training_from.into_iter().fold(about, About::training_from);
        Ok(self.tags.into_iter().fold(about, About::tag))
    }
}

/// A file that a recording shares with the environments that write to it.
struct SharedFile {
    /// None once it is closed.
    file: Mutex<Option<bitgym_replay::Writer>>,
    /// A fork inherits the descriptor, and whatever it wrote would damage the file.
    process: u32,
    /// Whether it has been handed an episode.
    is_used: AtomicBool,
}

impl SharedFile {
    fn file(&self) -> io::Result<MutexGuard<'_, Option<bitgym_replay::Writer>>> {
        if self.process != process::id() {
            return Err(io::Error::other(FORKED));
        }
        Ok(self.file.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl Drop for SharedFile {
    fn drop(&mut self) {
        if self.process != process::id() {
            mem::forget(mem::take(&mut self.file));
        }
    }
}

/// A recorder that does nothing once the file is closed, so that its environments can go on.
struct SharedFileRecorder {
    shared: Arc<SharedFile>,
    recorder: Box<dyn Recorder>,
}

impl Recorder for SharedFileRecorder {
    fn record(&mut self, task: &Task, trajectory: &Trajectory<'_>) -> io::Result<()> {
        self.shared.is_used.store(true, Ordering::Relaxed);
        match &*self.shared.file()? {
            Some(_) => self.recorder.record(task, trajectory),
            None => Ok(()),
        }
    }
}

#[pyclass(frozen)]
pub(crate) struct Writer {
    shared: Arc<SharedFile>,
    path: PathBuf,
    about: About,
    share: f64,
}

#[pymethods]
impl Writer {
    #[new]
    fn new(path: PathBuf, overwrite: bool, share: f64, labels: RecordingArgs) -> Result<Self> {
        use bitgym_replay::Writer as File;
        let about = labels.into_about()?;
        about.check()?;
        let file = if overwrite { File::overwrite(&path) } else { File::create(&path) }?;
        let shared = Arc::new(SharedFile {
            file: Mutex::new(Some(file)),
            process: process::id(),
            is_used: false.into(),
        });
        Ok(Self { shared, path, about, share })
    }

    fn add(&self, replay: &Replay) -> Result<()> {
        self.shared.is_used.store(true, Ordering::Relaxed);
        self.with_file(|file| file.copy(&replay.0))
    }

    fn is_used(&self) -> bool {
        self.shared.is_used.load(Ordering::Relaxed)
    }

    fn flush(&self) -> Result<()> {
        self.with_file(bitgym_replay::Writer::flush)
    }

    /// Finishes the file. It does nothing the second time, or in a fork.
    fn close(&self) -> Result<()> {
        if let Some(file) = self.shared.file().ok().and_then(|mut file| file.take()) {
            file.finish()?;
        }
        Ok(())
    }

    /// Closes the file, but replaces no old one with it. If that leaves its episodes under another
    /// name than the one that was asked for, it returns that name.
    fn abandon(&self) -> Option<PathBuf> {
        let file = self.shared.file().ok()?.take()?;
        let written = file.path().filter(|&written| written != self.path).map(PathBuf::from);
        drop(file);
        written.filter(|written| written.exists())
    }
}

impl Writer {
    pub(crate) fn recorder(&self) -> Result<Box<dyn Recorder>> {
        let recorder = self.with_file(|file| Ok(file.sampler(self.about.clone(), self.share)))?;
        Ok(Box::new(SharedFileRecorder { shared: self.shared.clone(), recorder }))
    }

    fn with_file<T>(
        &self,
        work: impl FnOnce(&bitgym_replay::Writer) -> bitgym_replay::Result<T>,
    ) -> Result<T> {
        let file = self.shared.file().map_err(invalid)?;
        Ok(work(file.as_ref().ok_or_else(|| invalid("the recording is closed"))?)?)
    }
}

#[pyfunction]
pub(crate) fn push(
    py: Python<'_>,
    path: PathBuf,
    url: &str,
    token: Option<String>,
) -> Result<String> {
    let mut client = Client::new(url, token)?.cancel_on(cancel_flag());
    detached(py, move || {
        client.push(path)?;
        Ok(json((client.pushed(), client.unranked())))
    })
}

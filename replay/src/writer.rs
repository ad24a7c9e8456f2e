//! Streaming episodes into a file.

use std::io::{self, Write};
use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};
use std::{fmt, mem, thread};

use bitgym_gym::{Recorder, Rng, Spec, Task, Trajectory};
use hashbrown::HashMap;

use crate::format::{Framer, Segment, SegmentRow, replies};
use crate::locked_file::RecordingFile;
use crate::{About, Ending, Error, Replay, Result, Setup, Totals};

/// Episodes must reach the file within a second. This leaves time to compress and write them.
const FLUSH_EVERY: Duration = Duration::from_millis(750);

/// A replay file that is being written, in constant memory.
///
/// Every episode reaches the file within a second, so a killed process loses at most one second of
/// them. A writer that is dropped without [`finish`](Self::finish) closes its file but does not
/// replace an old one, and leaves no file if it recorded nothing.
pub struct Writer {
    stream: SharedStream,
    /// `None` when writing to a caller's stream.
    file: Option<RecordingFile>,
    /// Dropping this ends the thread that flushes.
    _alive: mpsc::Sender<()>,
}

impl Writer {
    /// Starts a new file. If there is one at `path`, the error is [`Error::Exists`].
    pub fn create(path: impl AsRef<Path>) -> Result<Self> {
        Self::open(path.as_ref(), false)
    }

    /// Starts a file that will replace any at `path`. It fails if another writer has that file
    /// locked.
    ///
    /// An old file stays whole until [`finish`](Self::finish) replaces it. Until then the episodes
    /// go to `NAME.partial` beside it, or to `NAME.partial-2` and so on if that name is taken.
    pub fn overwrite(path: impl AsRef<Path>) -> Result<Self> {
        Self::open(path.as_ref(), true)
    }

    fn open(path: &Path, replace: bool) -> Result<Self> {
        let file = RecordingFile::new(path, replace).map_err(|cause| match cause.kind() {
            io::ErrorKind::AlreadyExists => Error::Exists(path.into()),
            _ => Error::Open { path: path.into(), cause },
        })?;
        match file.stream().map_err(Error::Write).and_then(Self::new) {
            Ok(mut writer) => {
                writer.file = Some(file);
                Ok(writer)
            }
            Err(error) => {
                file.discard();
                Err(error)
            }
        }
    }

    /// Writes to any stream, which needs neither buffering nor seeking.
    pub fn new(out: impl Write + Send + 'static) -> Result<Self> {
        let ((framer, preamble), (pending, totals)) = (Framer::start(), Default::default());
        let mut stream =
            SegmentStream { out: Ok(Box::new(out)), framer, pending, totals, is_empty: true };
        stream.write(Ok(preamble))?;
        let stream = SharedStream(Arc::new(Mutex::new(stream)));
        let (flushed, (_alive, dropped)) = (stream.clone(), mpsc::channel());
        let flush = move || {
            while dropped.recv_timeout(FLUSH_EVERY) == Err(RecvTimeoutError::Timeout) {
                // The stream remembers an error and returns it to the next caller.
                _ = flushed.lock().flush();
            }
        };
        thread::Builder::new().name("replay-flush".into()).spawn(flush).map_err(Error::Write)?;
        Ok(Self { stream, file: None, _alive })
    }

    /// The file that the episodes go to until the writer is finished. A stream has none.
    pub fn path(&self) -> Option<&Path> {
        self.file.as_ref().map(RecordingFile::path)
    }

    /// A recorder for [`VecEnv::set_recorder`](bitgym_gym::VecEnv::set_recorder). Any number can
    /// share a file. Once the writer is finished or has failed, they fail every episode.
    pub fn recorder(&self, about: About) -> Box<dyn Recorder> {
        self.sampler(about, 1.0)
    }

    /// Like [`recorder`](Self::recorder), but keeps only a `share` of the episodes, from 0 to 1.
    /// The choice depends on the episode's seed alone, so it is unbiased by length and outcome.
    pub fn sampler(&self, about: About, share: f64) -> Box<dyn Recorder> {
        Box::new(FileRecorder { stream: self.stream.clone(), about, share })
    }

    /// Adds an episode from another file, as it is.
    pub fn copy(&self, replay: &Replay) -> Result<()> {
        self.stream.lock().add(|pending| pending.segment.add_replay(replay))
    }

    /// Adds one episode of `task`, finished or not.
    pub fn record(&self, task: &Task, trajectory: &Trajectory<'_>, about: &About) -> Result<()> {
        self.stream.lock().add(|pending| pending.add(task, trajectory, about, SystemTime::now()))
    }

    /// Writes all pending episodes now.
    pub fn flush(&self) -> Result<()> {
        self.stream.lock().flush()
    }

    /// Closes the file, replaces the old file if there is one, and returns the totals. If any write
    /// has failed, this fails too and the old file stays.
    pub fn finish(mut self) -> Result<Totals> {
        let totals = self.stream.lock().close()?;
        self.file.take().map_or(Ok(()), RecordingFile::commit).map_err(Error::Write)?;
        Ok(totals)
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        let mut stream = self.stream.lock();
        // A crashed run keeps its episodes, but must not pass for a complete one.
        _ = if thread::panicking() { stream.flush() } else { stream.close().map(drop) };
        if let Some(file) = self.file.take().filter(|_| stream.is_empty) {
            file.discard();
        }
    }
}

impl fmt::Debug for Writer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Writer").finish_non_exhaustive()
    }
}

impl Replay {
    /// An episode of `task` that was played at `time`, as the only one of a file.
    pub fn new(
        task: &Task,
        trajectory: &Trajectory<'_>,
        about: &About,
        time: SystemTime,
    ) -> Result<Self> {
        let mut pending = PendingSegment::default();
        pending.add(task, trajectory, about, time)?;
        Ok(pending.segment.replay(&pending.segment.rows[0], 0))
    }

    /// A whole replay file that holds only this episode.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let ((mut framer, preamble), mut segment) = (Framer::start(), Segment::default());
        segment.add_replay(self)?;
        let record = framer.segment(1, &segment.encode().map_err(Error::Write)?);
        Ok([preamble, record, framer.close()].concat())
    }
}

/// The [`Recorder`] that a `VecEnv` calls for each finished episode.
struct FileRecorder {
    stream: SharedStream,
    about: About,
    share: f64,
}

impl Recorder for FileRecorder {
    fn record(&mut self, task: &Task, trajectory: &Trajectory<'_>) -> io::Result<()> {
        let uniform = (Rng::new(!trajectory.episode.seed).next_u64() >> 11) as f64 / 2f64.powi(53);
        if uniform >= self.share {
            return Ok(());
        }
        let (about, now) = (&self.about, SystemTime::now());
        let added = self.stream.lock().add(|pending| pending.add(task, trajectory, about, now));
        added.map_err(|error| match error {
            Error::Write(cause) => cause,
            other => io::Error::new(io::ErrorKind::InvalidInput, other),
        })
    }
}

#[derive(Clone)]
struct SharedStream(Arc<Mutex<SegmentStream>>);

impl SharedStream {
    fn lock(&self) -> MutexGuard<'_, SegmentStream> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

struct SegmentStream {
    /// The destination, or the error that ended the stream.
    out: io::Result<Box<dyn Write + Send>>,
    framer: Framer,
    pending: PendingSegment,
    /// The episodes that have been written.
    totals: Totals,
    /// Whether no episode has been added.
    is_empty: bool,
}

impl SegmentStream {
    fn add(&mut self, episode: impl FnOnce(&mut PendingSegment) -> Result<()>) -> Result<()> {
        self.out()?;
        episode(&mut self.pending)?;
        self.is_empty = false;
        if self.pending.segment.is_full() { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> Result<()> {
        self.out()?;
        let segment = mem::take(&mut self.pending).segment;
        if !segment.rows.is_empty() {
            let record =
                segment.encode().map(|body| self.framer.segment(segment.rows.len() as u32, &body));
            self.write(record)?;
            segment.rows.iter().for_each(|row| self.totals.add(row));
        }
        Ok(())
    }

    fn close(&mut self) -> Result<Totals> {
        self.flush()?;
        self.write(Ok(self.framer.close()))?;
        self.out = Err(io::Error::other("the recording is finished"));
        Ok(self.totals)
    }

    /// Any failure to encode or to write ends the stream, so the file reads as truncated. Writing
    /// on after a lost or torn record would hide the loss, or make the file read as damaged.
    fn write(&mut self, bytes: io::Result<Vec<u8>>) -> Result<()> {
        let out = self.out()?;
        if let Err(cause) = bytes.and_then(|bytes| out.write_all(&bytes)).and_then(|()| out.flush())
        {
            self.out = Err(cause);
        }
        self.out().map(drop)
    }

    fn out(&mut self) -> Result<&mut Box<dyn Write + Send>> {
        let again = |cause: &mut io::Error| io::Error::new(cause.kind(), cause.to_string());
        self.out.as_mut().map_err(again).map_err(Error::Write)
    }
}

/// The segment that is being filled, with lookup tables that deduplicate its setups and levels.
#[derive(Default)]
struct PendingSegment {
    segment: Segment,
    /// These also avoid regenerating a pool's level for every episode.
    sources: Vec<Source>,
}

impl PendingSegment {
    /// Adds an episode. On an error the segment is unchanged.
    fn add(
        &mut self,
        task: &Task,
        trajectory: &Trajectory<'_>,
        about: &About,
        time: SystemTime,
    ) -> Result<()> {
        let Trajectory { episode, actions, replies, state_hash, .. } = *trajectory;
        if actions.len() != episode.length as usize || episode.length > Spec::MAX_STEPS {
            let (given, steps) = (actions.len(), episode.length);
            return Err(Error::Invalid(format!("got {given} actions for {steps} steps")));
        }
        let replies = replies::within_limits(replies, actions.len()).map_err(Error::Invalid)?;
        let row = SegmentRow {
            level: self.level(task, about, episode.level)?,
            replies: self.segment.add_replies(replies),
            seed: episode.seed,
            actions: self.segment.add_actions(actions),
            ending: Ending::new(&episode, state_hash),
            help: about.help,
            training_step: about.training_step(trajectory),
            time: SegmentRow::millis(time),
        };
        self.segment.rows.push(row);
        Ok(())
    }

    fn level(&mut self, task: &Task, about: &About, index: usize) -> Result<usize> {
        // Tasks with equal options can have different levels, so tasks are compared by identity.
        let source = self.sources.iter().position(|it| it.task.ptr_eq(task) && it.about == *about);
        if let Some(&known) = source.and_then(|source| self.sources[source].levels.get(&index)) {
            return Ok(known);
        }
        let level = task.level(index).map_err(|error| Error::Invalid(error.to_string()))?;
        Segment::check_level(&level)?;
        if source.is_none() {
            let setup = Setup::new(task, about);
            let setup = match self.segment.setups.iter().rposition(|known| **known == setup) {
                Some(known) => known,
                None => self.segment.add_setup(setup)?,
            };
            self.sources.drain(..self.sources.len().saturating_sub(MAX_SOURCES));
            self.sources.push(Source {
                task: task.clone(),
                about: about.clone(),
                setup,
                levels: HashMap::new(),
            });
        }
        let source = source.unwrap_or(self.sources.len() - 1);
        let Source { setup, levels, .. } = &mut self.sources[source];
        Ok(*levels.entry(index).or_insert(self.segment.add_level(*setup, level)))
    }
}

/// A batch has a new task after each change to its levels, and the old ones must not pile up.
const MAX_SOURCES: usize = 32;

/// A task and a player whose episodes are in the open segment.
struct Source {
    task: Task,
    about: About,
    /// The number of their setup in the segment, and of each of the task's levels that is there.
    setup: usize,
    levels: HashMap<usize, usize>,
}

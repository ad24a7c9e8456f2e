//! Streaming episodes into a file.

use std::io::{self, Write};
use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};
use std::{fmt, mem, thread};

use bitgym_gym::{Recorder, Rng, Spec, Task, Trajectory};
use hashbrown::HashMap;

use crate::claim::Claim;
use crate::format::{Framer, Row, Segment};
use crate::{About, Ending, Error, Replay, Result, Setup, Totals};

/// Under the promised second, which leaves time to compress and write.
const FLUSH_EVERY: Duration = Duration::from_millis(750);

/// A replay file that is being written, in constant memory.
///
/// An episode reaches the file within a second, also when no other follows it, so a process that
/// is killed loses no more than that. A writer that is dropped without [`finish`](Self::finish)
/// closes its file, but replaces no old one with it. If it got no episode, it leaves no file.
pub struct Writer {
    stream: Shared,
    /// None for a stream that the caller opened.
    claim: Option<Claim>,
    /// Dropping this ends the thread that flushes.
    _alive: mpsc::Sender<()>,
}

impl Writer {
    /// Starts a new file. If there is one at `path`, the error is [`Error::Exists`].
    pub fn create(path: impl AsRef<Path>) -> Result<Self> {
        Self::opened(path.as_ref(), false)
    }

    /// Starts a new file in place of any that is at `path`, unless another writer is at work there.
    ///
    /// An old file stays whole until [`finish`](Self::finish) replaces it. Until then the episodes
    /// go to `NAME.partial` beside it, or to `NAME.partial-2` and so on if that name is taken.
    pub fn overwrite(path: impl AsRef<Path>) -> Result<Self> {
        Self::opened(path.as_ref(), true)
    }

    fn opened(path: &Path, replace: bool) -> Result<Self> {
        let claim = Claim::new(path, replace).map_err(|cause| match cause.kind() {
            io::ErrorKind::AlreadyExists => Error::Exists(path.into()),
            _ => Error::Open { path: path.into(), cause },
        })?;
        match claim.stream().map_err(Error::Write).and_then(Self::new) {
            Ok(mut writer) => {
                writer.claim = Some(claim);
                Ok(writer)
            }
            Err(error) => {
                claim.discard();
                Err(error)
            }
        }
    }

    /// Writes to any stream. It needs no buffer, and is never asked to seek.
    pub fn new(out: impl Write + Send + 'static) -> Result<Self> {
        let ((framer, preamble), (pending, tally)) = (Framer::start(), Default::default());
        let mut stream = Stream { out: Ok(Box::new(out)), framer, pending, tally, is_empty: true };
        stream.write(Ok(preamble))?;
        let stream = Shared(Arc::new(Mutex::new(stream)));
        let (flushed, (_alive, dropped)) = (stream.clone(), mpsc::channel());
        let flush = move || {
            while dropped.recv_timeout(FLUSH_EVERY) == Err(RecvTimeoutError::Timeout) {
                // The stream keeps a failure, and gives it to the next caller.
                _ = flushed.lock().flush();
            }
        };
        thread::Builder::new().name("replay-flush".into()).spawn(flush).map_err(Error::Write)?;
        Ok(Self { stream, claim: None, _alive })
    }

    /// The file that the episodes go to until the writer is finished. A stream has none.
    pub fn path(&self) -> Option<&Path> {
        self.claim.as_ref().map(Claim::path)
    }

    /// A recorder for [`VecEnv::set_recorder`](bitgym_gym::VecEnv::set_recorder). Any number can
    /// share a file. Once the writer is finished or has failed, they fail every episode.
    pub fn recorder(&self, about: About) -> Box<dyn Recorder> {
        self.sampler(about, 1.0)
    }

    /// As [`recorder`](Self::recorder), for a `share` of the episodes from 0 to 1. An episode's
    /// seed decides, so neither its length nor its outcome makes it more likely to be kept.
    pub fn sampler(&self, about: About, share: f64) -> Box<dyn Recorder> {
        Box::new(Tap { stream: self.stream.clone(), about, share })
    }

    /// Adds an episode from another file, as it is.
    pub fn copy(&self, replay: &Replay) -> Result<()> {
        self.stream.lock().add(|pending| pending.segment.add_replay(replay))
    }

    /// Adds one episode of `task`, finished or not.
    pub fn record(&self, task: &Task, trajectory: &Trajectory<'_>, about: &About) -> Result<()> {
        self.stream.lock().add(|pending| pending.add(task, trajectory, about))
    }

    /// Writes out every episode so far, without waiting for the second to pass.
    pub fn flush(&self) -> Result<()> {
        self.stream.lock().flush()
    }

    /// Closes the file, puts it in the place of the one to overwrite, and counts its episodes. It
    /// fails if any write has, and then replaces nothing.
    pub fn finish(mut self) -> Result<Totals> {
        let tally = self.stream.lock().close()?;
        self.claim.take().map_or(Ok(()), Claim::keep).map_err(Error::Write)?;
        Ok(tally)
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        let mut stream = self.stream.lock();
        // A crashed run keeps its episodes, but must not pass for a complete one.
        _ = if thread::panicking() { stream.flush() } else { stream.close().map(drop) };
        if let Some(claim) = self.claim.take().filter(|_| stream.is_empty) {
            claim.discard();
        }
    }
}

impl fmt::Debug for Writer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Writer").finish_non_exhaustive()
    }
}

/// What a batch holds of a writer.
struct Tap {
    stream: Shared,
    about: About,
    share: f64,
}

impl Recorder for Tap {
    fn record(&mut self, task: &Task, trajectory: &Trajectory<'_>) -> io::Result<()> {
        if (Rng::new(!trajectory.episode.seed).next_u64() >> 11) as f64
            >= self.share * 2f64.powi(53)
        {
            return Ok(());
        }
        let added = self.stream.lock().add(|pending| pending.add(task, trajectory, &self.about));
        added.map_err(|error| match error {
            Error::Write(cause) => cause,
            other => io::Error::new(io::ErrorKind::InvalidInput, other),
        })
    }
}

#[derive(Clone)]
struct Shared(Arc<Mutex<Stream>>);

impl Shared {
    fn lock(&self) -> MutexGuard<'_, Stream> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

struct Stream {
    /// Where records go, or why none can any more.
    out: io::Result<Box<dyn Write + Send>>,
    framer: Framer,
    pending: Pending,
    /// The episodes that have been written.
    tally: Totals,
    /// Whether no episode has been added.
    is_empty: bool,
}

impl Stream {
    fn add(&mut self, episode: impl FnOnce(&mut Pending) -> Result<()>) -> Result<()> {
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
            segment.rows.iter().for_each(|row| self.tally.add(row));
        }
        Ok(())
    }

    fn close(&mut self) -> Result<Totals> {
        self.flush()?;
        self.write(Ok(self.framer.close()))?;
        self.out = Err(io::Error::other("the recording is finished"));
        Ok(self.tally)
    }

    /// A failure, to make the bytes or to write them, ends the stream: what came after a lost or
    /// torn record would pass for whole or read as damage, where now the file reads as cut.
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

/// The segment that is being filled, and what finds the setups and levels that it already has.
#[derive(Default)]
struct Pending {
    segment: Segment,
    /// Where the segment's setups came from, each with its index.
    sources: Vec<(Task, About, usize)>,
    /// From a setup and a level of its task to a level of the segment. A pool builds a level anew
    /// whenever it is asked.
    levels: HashMap<(usize, usize), usize>,
}

impl Pending {
    /// Adds an episode, or nothing at all.
    fn add(&mut self, task: &Task, trajectory: &Trajectory<'_>, about: &About) -> Result<()> {
        let Trajectory { episode, actions, state_hash, .. } = *trajectory;
        if actions.len() != episode.length as usize || episode.length > Spec::MAX_STEPS {
            let (given, steps) = (actions.len(), episode.length);
            return Err(Error::Invalid(format!("got {given} actions for {steps} steps")));
        }
        let row = Row {
            level: self.level(task, about, episode.level)?,
            seed: episode.seed,
            actions: self.segment.add_actions(actions),
            ending: Ending::new(&episode, state_hash),
            help: about.help,
            training_step: about.training_step(trajectory),
            time: Row::millis(SystemTime::now()),
        };
        self.segment.rows.push(row);
        Ok(())
    }

    fn level(&mut self, task: &Task, about: &About, index: usize) -> Result<usize> {
        // Tasks with equal options can have different levels, so this goes by identity.
        let same = |(t, a, _): &&(Task, About, usize)| t.ptr_eq(task) && a == about;
        let setup = self.sources.iter().find(same).map(|&(.., setup)| setup);
        if let Some(&known) = setup.and_then(|setup| self.levels.get(&(setup, index))) {
            return Ok(known);
        }
        let level = task.level(index).map_err(|error| Error::Invalid(error.to_string()))?;
        Segment::check_level(&level)?;
        let setup = match setup {
            Some(setup) => setup,
            None => {
                let setup = self.segment.add_setup(Setup::new(task, about))?;
                self.sources.push((task.clone(), about.clone(), setup));
                setup
            }
        };
        let added = self.segment.add_level(setup, level);
        self.levels.insert((setup, index), added);
        Ok(added)
    }
}

//! Files in memory, and short ways to fill them.

use std::io::{self, Cursor, Write};
use std::sync::{Arc, Mutex};

use bitgym_gym::{Action, Episode, Rng, Task, Trajectory, VecEnv};
use bitgym_replay::{About, Reader, Replay, Result, Totals, Writer};

use crate::trek;

pub(crate) const FIXTURE: &[u8] = include_bytes!("../fixtures/v1.bgr");

/// An in-memory file of limited size, which can be read while a writer has it.
#[derive(Clone)]
pub(crate) struct Disk {
    bytes: Arc<Mutex<Vec<u8>>>,
    room: usize,
}

impl Disk {
    pub(crate) fn with_room(room: usize) -> (Self, Writer) {
        let disk = Self { bytes: Arc::default(), room };
        (disk.clone(), Writer::new(disk).unwrap())
    }

    pub(crate) fn bytes(&self) -> Vec<u8> {
        self.bytes.lock().unwrap().clone()
    }
}

impl Write for Disk {
    fn write(&mut self, more: &[u8]) -> io::Result<usize> {
        let mut bytes = self.bytes.lock().unwrap();
        match more.len().min(self.room - bytes.len()) {
            0 => Err(io::ErrorKind::StorageFull.into()),
            taken => bytes.write(&more[..taken]),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The finished file that `fill` writes.
pub(crate) fn file(fill: impl FnOnce(&Writer)) -> Vec<u8> {
    let (disk, writer) = Disk::with_room(usize::MAX);
    fill(&writer);
    writer.finish().unwrap();
    disk.bytes()
}

pub(crate) fn open(bytes: &[u8]) -> Result<Reader<Cursor<&[u8]>>> {
    Reader::new(Cursor::new(bytes))
}

pub(crate) fn verify(bytes: &[u8]) -> Result<Totals> {
    open(bytes)?.verify(&trek::registry())
}

pub(crate) fn replays(bytes: &[u8]) -> Vec<Replay> {
    open(bytes).unwrap().episodes().collect::<Result<_>>().unwrap()
}

/// Trek on its pool.
pub(crate) fn pool_task(options: &[(&str, &str)]) -> Task {
    trek::registry().task("trek").unwrap().options(options.iter().copied()).build().unwrap()
}

/// Trek on one row, with the longest time limit.
pub(crate) fn row_task(width: usize) -> Task {
    let builder = trek::registry().task("trek").unwrap().levels(vec![trek::level(width)]);
    builder.option("max_steps", 1_000_000).build().unwrap()
}

/// Plays and records one episode, as human play does.
pub(crate) fn play(writer: &Writer, task: &Task, about: &About, actions: &[Action]) -> Result<()> {
    let mut env = task.env(7);
    actions.iter().for_each(|&action| _ = env.step(action).unwrap());
    writer.record(task, &Trajectory::of(env.as_ref(), actions), about)
}

/// A file with an episode for each width of row and list of actions.
pub(crate) fn episodes(plays: &[(usize, &[Action])]) -> Vec<u8> {
    file(|writer| {
        for &(width, actions) in plays {
            play(writer, &row_task(width), &About::new("ada"), actions).unwrap();
        }
    })
}

/// Steps a batch at random, with an illegal action now and then. Returns the episodes that ended.
pub(crate) fn play_randomly(envs: &mut dyn VecEnv, steps: usize) -> Vec<Episode> {
    let (mut rng, mut actions) = (Rng::new(1), vec![0; envs.num_envs()]);
    let mut ended = Vec::new();
    for _ in 0..steps {
        envs.sample_legal(&mut rng, &mut actions).unwrap();
        actions[rng.below(envs.num_envs())] = trek::JUMP;
        ended.extend(envs.step(&actions).unwrap().episodes().map(|(_, episode)| *episode));
    }
    ended
}

//! Scoring a player on a list of episodes that is the same for every player.

use std::ops::Range;
use std::sync::mpsc::sync_channel;
use std::thread;

use bitgym_gym::{Action, Autoreset, Budget, Env, Episode, Policy, Recorder, Task};
use bitgym_gym::{Trajectory, VecOptions};

use crate::{Error, Result, Summary};

/// The most episodes played side by side. A group lasts as long as its longest episode, and a
/// finished slot is still drawn, so a small group wastes little on a few long ones.
const GROUP: u64 = 16;

/// How many groups a thread may finish ahead of the one that is being waited for.
const LEAD: usize = 4;

/// Plays a fixed list of episodes, each to its end.
///
/// Episode `k` is on level `k` modulo the number of levels. Its chance, and the player's, depend
/// on the seed and `k` alone. So the result is the same on any number of threads, and short
/// episodes count no more than long ones.
#[must_use]
pub struct Evaluation<'a> {
    list: List<'a>,
    threads: usize,
    recorder: Option<Box<dyn Recorder>>,
    on_episode: Box<dyn FnMut(&Episode) + 'a>,
}

#[derive(Clone, Copy)]
struct List<'a> {
    task: &'a Task,
    episodes: u64,
    seed: u64,
}

/// An environment at the end of an episode, and the actions that led there.
type Played = (Box<dyn Env>, Vec<Action>);

impl<'a> Evaluation<'a> {
    /// What the solver may spend on one plan or par. In states, so that every machine scores alike.
    pub fn solver_budget() -> Budget {
        Budget::default().states(200_000_000)
    }

    /// Refuses a number of threads that [`run`](Self::run) would refuse.
    pub fn check_threads(threads: usize) -> Result<()> {
        let most = VecOptions::MAX_THREADS;
        let refusal = || Error::Invalid(format!("threads must be from 1 to {most}, not {threads}"));
        (1..=most).contains(&threads).then_some(()).ok_or_else(refusal)
    }

    /// This many episodes of `task`, with seed 0, on one thread.
    pub fn new(task: &'a Task, episodes: u64) -> Self {
        let list = List { task, episodes, seed: 0 };
        Self { list, threads: 1, recorder: None, on_episode: Box::new(|_| {}) }
    }

    /// Sets all chance: the episodes' and the player's.
    pub fn seed(mut self, seed: u64) -> Self {
        self.list.seed = seed;
        self
    }

    /// Plays on up to this many threads, each with a copy of the player.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads, ..self }
    }

    /// Records every episode, in the order of the list.
    pub fn recorder(self, recorder: Box<dyn Recorder>) -> Self {
        Self { recorder: Some(recorder), ..self }
    }

    /// Calls `callback` with each finished episode, in the order of the list.
    pub fn on_episode(self, callback: impl FnMut(&Episode) + 'a) -> Self {
        Self { on_episode: Box::new(callback), ..self }
    }

    /// Plays the episodes.
    pub fn run(mut self, policy: impl Policy + Clone + Send) -> Result<Summary> {
        let list = self.list;
        Self::check_threads(self.threads)?;
        let threads = (self.threads as u64).min(list.episodes).max(1);
        // Several groups a thread even in a short list, so that slow episodes are spread out.
        let size = (list.episodes / (8 * threads)).clamp(1, GROUP);
        let groups = list.episodes.div_ceil(size);

        thread::scope(|scope| {
            // Threads take the groups in turn, so reading their queues in turn restores the order.
            let mut queues = Vec::new();
            for first in 0..threads {
                let (sender, queue) = sync_channel(LEAD);
                let policy = policy.clone();
                let work = move || {
                    (first..groups).step_by(threads as usize).try_for_each(|group| {
                        let end = (group + 1).saturating_mul(size).min(list.episodes);
                        sender.send(list.play(group * size..end, policy.clone())).ok()
                    })
                };
                thread::Builder::new().spawn_scoped(scope, work).map_err(Error::no_thread)?;
                queues.push(queue);
            }
            let mut failure = None;
            let episodes = (queues.iter().cycle())
                .map_while(|queue| queue.recv().ok())
                .map(|group| group?.iter().map(|played| self.report(played)).collect())
                .map_while(|group: Result<Vec<_>>| group.map_err(|e| failure = Some(e)).ok());
            let summary = Summary::of(list.task.spec(), episodes.flatten());
            let empty = || Error::Invalid("the number of episodes must be at least 1".into());
            failure.map_or_else(|| summary.ok_or_else(empty), Err)
        })
    }

    fn report(&mut self, (env, actions): &Played) -> Result<Episode> {
        if let Some(recorder) = &mut self.recorder {
            let trajectory = Trajectory::of(env.as_ref(), actions);
            recorder.record(self.list.task, &trajectory).map_err(bitgym_gym::Error::Recording)?;
        }
        let episode = env.episode();
        (self.on_episode)(&episode);
        Ok(episode)
    }
}

impl List<'_> {
    fn play(&self, group: Range<u64>, mut policy: impl Policy) -> Result<Vec<Played>> {
        let slots = (group.end - group.start) as usize;
        let mut env = self.task.vec_env(VecOptions::new(slots).autoreset(Autoreset::Disabled))?;
        for (slot, k) in group.enumerate() {
            let (start, player) = self.task.listed_episode(self.seed, k);
            env.reset_slot(slot, start)?;
            policy.begin(slot, player);
        }
        let (mut actions, mut logs) = (vec![0; slots], vec![Vec::new(); slots]);
        // A position that a user has written can be over from the start.
        let mut playing: Vec<_> =
            (0..slots).filter(|&slot| !env.current().terminated[slot]).collect();
        while !playing.is_empty() {
            policy.act(env.as_ref(), &mut actions)?;
            let step = env.step(&actions)?;
            playing.iter().for_each(|&slot| logs[slot].push(actions[slot]));
            playing.retain(|&slot| !step.terminated[slot] && !step.truncated[slot]);
        }
        logs.into_iter().enumerate().map(|(slot, log)| Ok((env.env(slot)?, log))).collect()
    }
}

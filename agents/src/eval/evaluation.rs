//! Scoring an agent on a list of episodes that is the same for every agent.

use std::borrow::Borrow;
use std::ops::Range;
use std::sync::mpsc::sync_channel;
use std::thread;

use bitgym_gym::{Action, Autoreset, Budget, CancelFlag, Env, Episode, Policy, Recorder, Task};
use bitgym_gym::{Diagnosis, Trajectory, VecEnv, VecOptions};
use rayon::prelude::*;

use crate::{Error, Failures, Result, Summary};

/// The most episodes in one batch. A batch lasts as long as its longest episode, and finished slots
/// are still observed, so a small batch wastes little on a few long episodes.
const MAX_BATCH: u64 = 16;

/// How many batches a thread may finish ahead of the one that is being waited for.
const QUEUE_LEN: usize = 4;

/// Plays a fixed list of episodes, each to its end.
///
/// Episode `k` is on level `k` modulo the number of levels. Its randomness, and the agent's, depend
/// on the seed and `k` alone. So the result is the same on any number of threads, and short
/// episodes count no more than long ones.
#[must_use]
pub struct Evaluation<'a> {
    list: EpisodeList<'a>,
    threads: usize,
    recorder: Option<Box<dyn Recorder>>,
    on_episode: Box<dyn FnMut(&Episode) + 'a>,
    /// Those of the episodes that have been reported, if the agent counts them.
    expansions: Option<u64>,
    failures: Failures,
}

#[derive(Clone, Copy)]
struct EpisodeList<'a> {
    task: &'a Task,
    episodes: u64,
    seed: u64,
    cancel: CancelFlag,
    /// What the solver may spend on each state, if episodes are diagnosed.
    diagnosis_budget: Option<Budget>,
}

/// What an agent did in one episode.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Play {
    /// Every action.
    pub actions: Vec<Action>,
    /// See [`Policy::expansions`].
    pub expansions: Option<u64>,
}

/// A batch whose episodes are over, the play of each slot, and the diagnoses of those that failed.
type FinishedBatch = (Box<dyn VecEnv>, Vec<Play>, Vec<(u64, Diagnosis)>);

impl<'a> Evaluation<'a> {
    /// What the solver may spend on one plan or par. It limits states and not time, so that every
    /// machine gets the same score.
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
        let list = EpisodeList {
            task,
            episodes,
            seed: 0,
            cancel: CancelFlag::default(),
            diagnosis_budget: None,
        };
        Self {
            list,
            threads: 1,
            recorder: None,
            on_episode: Box::new(|_| {}),
            expansions: None,
            failures: Failures::default(),
        }
    }

    /// Seeds the episodes and the agent.
    pub fn seed(mut self, seed: u64) -> Self {
        self.list.seed = seed;
        self
    }

    /// Fails at the next step once `cancel` is set.
    pub fn cancel_on(mut self, cancel: CancelFlag) -> Self {
        self.list.cancel = cancel;
        self
    }

    /// Has the solver find out why each episode that is not won has failed, with this budget for each
    /// state that it judges. It is refused for a game that cannot be won.
    pub fn diagnose(mut self, budget: Budget) -> Result<Self> {
        let bitgym_gym::Spec { id, winnable, .. } = self.list.task.spec();
        self.list.diagnosis_budget = Some(budget);
        let refusal =
            || Error::Invalid(format!("{id} cannot be won, so it has no failures to diagnose"));
        winnable.then_some(self).ok_or_else(refusal)
    }

    /// Plays on up to this many threads, each with a copy of the agent.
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
        // Each thread gets several batches even of a short list, so that slow episodes spread out.
        let size = (list.episodes / (8 * threads)).clamp(1, MAX_BATCH);
        let batches = list.episodes.div_ceil(size);

        thread::scope(|scope| {
            // Threads take the batches in turn, so reading their queues in turn restores the order.
            let mut queues = Vec::new();
            for first in 0..threads {
                let (sender, queue) = sync_channel(QUEUE_LEN);
                let policy = policy.clone();
                let work = move || {
                    (first..batches).step_by(threads as usize).try_for_each(|batch| {
                        let numbers = batch * size..(batch + 1).saturating_mul(size);
                        sender.send(list.play(numbers, policy.clone())).ok()
                    })
                };
                thread::Builder::new().spawn_scoped(scope, work).map_err(Error::no_thread)?;
                queues.push(queue);
            }
            let mut failure = None;
            let mut report = |(env, logs, diagnoses): FinishedBatch| -> Result<Vec<_>> {
                self.failures.episodes.extend(diagnoses);
                let slots = logs.iter().enumerate();
                slots.map(|(slot, play)| self.report(env.env(slot)?.as_ref(), play)).collect()
            };
            let episodes = (queues.iter().cycle())
                .map_while(|queue| queue.recv().ok())
                .map_while(|batch| batch.and_then(&mut report).map_err(|e| failure = Some(e)).ok());
            let summary = list.summarise(episodes.flatten());
            failure.map_or(summary, Err)
        })
        .map(|summary| self.complete(summary))
    }

    /// Plays the episodes with these numbers as one batch on this thread, and returns their
    /// plays. With [`score`](Self::score), it lets an evaluation be spread over several machines.
    pub fn play(&self, numbers: Range<u64>, policy: impl Policy) -> Result<Vec<Play>> {
        Ok(EpisodeList { diagnosis_budget: None, ..self.list }.play(numbers, policy)?.1)
    }

    /// As [`run`](Self::run), given the plays that [`play`](Self::play) returned, in order.
    pub fn score(self, plays: &[Play]) -> Result<Summary> {
        let numbered = Vec::from_iter((0..self.list.episodes).zip(plays));
        self.score_some(&numbered)
    }

    /// As [`score`](Self::score), for some of the episodes, each with its number.
    pub fn score_some(mut self, plays: &[(u64, impl Borrow<Play> + Sync)]) -> Result<Summary> {
        let (list, mut episodes) = (self.list, Vec::new());
        let mut env = list.task.env(0);
        for (number, play) in plays.iter().map(|(number, play)| (*number, play.borrow())) {
            list.cancel.check()?;
            env.reset(list.task.listed_episode(list.seed, number).0)?;
            env.step_all(&play.actions)?;
            episodes.push(self.report(env.as_ref(), play)?);
        }
        let diagnoses = plays
            .par_iter()
            .filter_map(|(number, play)| list.diagnose(*number, play.borrow()).transpose());
        self.failures.episodes = diagnoses.collect::<Result<_>>()?;
        list.summarise(episodes).map(|summary| self.complete(summary))
    }

    /// Adds what the episodes' own statistics lack.
    fn complete(self, summary: Summary) -> Summary {
        let mean_expansions = self.expansions.map(|sum| sum as f64 / summary.episodes as f64);
        Summary {
            mean_expansions,
            failures: self.list.diagnosis_budget.map(|_| self.failures),
            ..summary
        }
    }

    /// Passes a finished episode to the recorder and the callback.
    fn report(&mut self, env: &dyn Env, play: &Play) -> Result<Episode> {
        self.expansions = play.expansions.map(|own| own + self.expansions.unwrap_or(0));
        if let Some(recorder) = &mut self.recorder {
            let trajectory = Trajectory::of(env, &play.actions);
            recorder.record(self.list.task, &trajectory).map_err(bitgym_gym::Error::Recording)?;
        }
        let episode = env.episode();
        (self.on_episode)(&episode);
        Ok(episode)
    }
}

impl EpisodeList<'_> {
    fn play(&self, numbers: Range<u64>, mut policy: impl Policy) -> Result<FinishedBatch> {
        let numbers = numbers.start..numbers.end.min(self.episodes);
        let slots = numbers.end.saturating_sub(numbers.start) as usize;
        let mut env = self.task.vec_env(VecOptions::new(slots).autoreset(Autoreset::Disabled))?;
        for (slot, number) in numbers.clone().enumerate() {
            let (start, policy_seed) = self.task.listed_episode(self.seed, number);
            env.reset_slot(slot, start)?;
            policy.begin(slot, policy_seed);
        }
        let (mut actions, mut logs) = (vec![0; slots], vec![Vec::new(); slots]);
        // A position that a user has written can be over from the start.
        let mut playing: Vec<_> =
            (0..slots).filter(|&slot| !env.current().terminated[slot]).collect();
        while !playing.is_empty() {
            self.cancel.check()?;
            policy.act(env.as_ref(), &mut actions)?;
            let step = env.step(&actions)?;
            playing.iter().for_each(|&slot| logs[slot].push(actions[slot]));
            playing.retain(|&slot| !step.terminated[slot] && !step.truncated[slot]);
        }
        let play = |(slot, actions)| Play { actions, expansions: policy.expansions(slot) };
        let plays = Vec::from_iter(logs.into_iter().enumerate().map(play));
        let diagnoses = numbers
            .zip(&plays)
            .filter_map(|(number, play)| self.diagnose(number, play).transpose());
        let diagnoses = diagnoses.collect::<Result<_>>()?;
        Ok((env, plays, diagnoses))
    }

    fn diagnose(&self, number: u64, play: &Play) -> Result<Option<(u64, Diagnosis)>> {
        let Some(budget) = &self.diagnosis_budget else { return Ok(None) };
        self.cancel.check()?;
        let mut start = self.task.env(0);
        start.reset(self.task.listed_episode(self.seed, number).0)?;
        Ok(Diagnosis::of(start.as_ref(), &play.actions, budget)?.map(|it| (number, it)))
    }

    fn summarise(&self, episodes: impl IntoIterator<Item = Episode>) -> Result<Summary> {
        let empty = || Error::Invalid("the number of episodes must be at least 1".into());
        Summary::of(self.task.spec(), episodes).ok_or_else(empty)
    }
}

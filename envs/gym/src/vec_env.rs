//! A batch of environments that step together.

use std::ops::Range;

use ndarray::{ArrayView1, ArrayView2};

use crate::{Action, Afterstates, Env, Episode, LANES, Observations, Result, Rng, Snapshot, Start};
use crate::{Error, Level, Simulator, Task, lane_indices};

/// What a batch does when an episode ends. These are Gymnasium's three modes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Autoreset {
    /// The step that ends an episode returns the next one's first observation. The last
    /// observation is in [`Step::final_obs`].
    #[default]
    SameStep,
    /// The step that ends an episode returns its last observation. The next step ignores its
    /// action, has reward 0 and returns the first observation of the next episode.
    NextStep,
    /// A finished slot stays as it is, flags included, with reward 0 until it is reset.
    Disabled,
}

/// How to make a [`VecEnv`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[must_use]
pub struct VecOptions {
    pub(crate) num_envs: usize,
    pub(crate) seed: u64,
    pub(crate) autoreset: Autoreset,
    pub(crate) threads: usize,
}

impl VecOptions {
    pub(crate) const MAX_ENVS: usize = 1 << 22;
    /// The most bytes that one step of a batch may write.
    pub const MAX_BYTES: usize = 4_000_000_000;
    /// The most threads of a batch.
    pub const MAX_THREADS: usize = 1024;

    /// A batch of `num_envs` with seed 0 and same-step autoreset, on the calling thread.
    pub fn new(num_envs: usize) -> Self {
        Self { num_envs, seed: 0, autoreset: Autoreset::default(), threads: 1 }
    }

    /// Slot `i` starts the episode with seed `seed + i`.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Sets what happens when an episode ends.
    pub fn autoreset(self, autoreset: Autoreset) -> Self {
        Self { autoreset, ..self }
    }

    /// Steps on up to this many threads, the caller's included. Results do not depend on it.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads, ..self }
    }
}

/// The result of a step or a reset, as views of buffers that the next one reuses.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Step<'a> {
    /// The observations.
    pub obs: Observations<'a>,
    /// `[N, actions]`: which actions are legal. No row is all false.
    pub masks: ArrayView2<'a, bool>,
    /// `[N, ceil(actions / 64)]`: the masks as bits. Action `a` is bit `a % 64` of word `a / 64`.
    pub packed_masks: ArrayView2<'a, u64>,
    /// The rewards.
    pub rewards: ArrayView1<'a, f32>,
    /// Whether the rules ended the episode.
    pub terminated: ArrayView1<'a, bool>,
    /// Whether the time limit ended it. Never true together with `terminated`.
    pub truncated: ArrayView1<'a, bool>,
    /// Whether the action was illegal, and so did nothing but use up a step.
    pub illegal: ArrayView1<'a, bool>,
    /// The final observation of each episode that is flagged as terminated or truncated, in every
    /// autoreset mode. The other rows are unspecified, and so are all after [`VecEnv::advance`].
    pub final_obs: Observations<'a>,
    /// A bit for each slot whose episode ended in this very step.
    pub(crate) ended: &'a [u64],
    pub(crate) episodes: &'a [Episode],
}

impl<'a> Step<'a> {
    /// The episodes that this step ended, with their slots. Each is reported exactly once.
    pub fn episodes(&self) -> impl Iterator<Item = (usize, &'a Episode)> + use<'a> {
        Advance::from(self.clone()).episodes()
    }
}

/// The result of [`VecEnv::advance`]: a [`Step`] without observations.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Advance<'a> {
    /// See [`Step::packed_masks`].
    pub packed_masks: ArrayView2<'a, u64>,
    /// See [`Step::rewards`].
    pub rewards: ArrayView1<'a, f32>,
    /// See [`Step::terminated`].
    pub terminated: ArrayView1<'a, bool>,
    /// See [`Step::truncated`].
    pub truncated: ArrayView1<'a, bool>,
    /// See [`Step::illegal`].
    pub illegal: ArrayView1<'a, bool>,
    ended: &'a [u64],
    episodes: &'a [Episode],
}

impl<'a> From<Step<'a>> for Advance<'a> {
    fn from(step: Step<'a>) -> Self {
        let Step { packed_masks, rewards, terminated, truncated, illegal, ended, episodes, .. } =
            step;
        Self { packed_masks, rewards, terminated, truncated, illegal, ended, episodes }
    }
}

impl<'a> Advance<'a> {
    /// See [`Step::episodes`].
    pub fn episodes(&self) -> impl Iterator<Item = (usize, &'a Episode)> + use<'a> {
        let episodes = self.episodes;
        let blocks = self.ended.iter().enumerate();
        let slots =
            blocks.flat_map(|(block, &set)| lane_indices(set).map(move |i| LANES * block + i));
        slots.map(move |slot| (slot, &episodes[slot]))
    }
}

/// A finished episode, with all that is needed to play it again.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Trajectory<'a> {
    /// Its seed, level and outcome.
    pub episode: Episode,
    /// Every action, illegal ones too.
    pub actions: &'a [Action],
    /// The [`state_hash`](Env::state_hash) at its end.
    pub state_hash: u64,
    /// The batch's total number of steps when the episode ended, summed over its slots.
    pub batch_steps: u64,
    /// What the player wrote, if it is a language model.
    pub replies: &'a [Reply],
}

/// What a language model wrote in one turn of an episode.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize)]
pub struct Reply {
    /// The steps that had been played before it. The actions from there to the next reply are its.
    pub step: u32,
    /// Its words, reasoning included.
    pub text: String,
}

impl<'a> Trajectory<'a> {
    /// A trajectory with these fields.
    pub fn new(episode: Episode, actions: &'a [Action], state_hash: u64, batch_steps: u64) -> Self {
        Self { episode, actions, state_hash, batch_steps, replies: &[] }
    }

    /// The episode that `env` has played with these actions.
    pub fn of(env: &dyn Env, actions: &'a [Action]) -> Self {
        Self::new(env.episode(), actions, env.state_hash(), 0)
    }

    /// Sets the [`replies`](Self::replies).
    pub fn with_replies(self, replies: &'a [Reply]) -> Self {
        Self { replies, ..self }
    }
}

/// Receives the episodes of a [`VecEnv`] as they end, in the order of their slots within a step.
pub trait Recorder: Send + Sync {
    /// Takes one episode of `task`.
    fn record(&mut self, task: &Task, trajectory: &Trajectory<'_>) -> std::io::Result<()>;
}

/// A batch of environments, as in Gymnasium's `VectorEnv`. Slot `i` plays exactly like a single
/// [`Env`] with the same seed.
///
/// It comes from [`Task::vec_env`], and its buffers then stay at one address for as long as it
/// lives. A wrapper may implement it too: any method that is added later will have a default.
pub trait VecEnv: Send + Sync {
    /// The game, options and levels. It follows the batch's changes to its levels, which no other
    /// copy of the task sees.
    fn task(&self) -> &Task;

    /// The number of slots.
    fn num_envs(&self) -> usize;

    /// What happens when an episode ends.
    fn autoreset(&self) -> Autoreset;

    /// Starts the episode with seed `seed + i` in each slot `i`.
    fn reset(&mut self, seed: u64) -> Step<'_>;

    /// Starts an episode in each slot, with a seed or a level of its own.
    fn reset_each(&mut self, starts: &[Start]) -> Result<Step<'_>>;

    /// Starts an episode in one slot, and leaves the others as they are.
    fn reset_slot(&mut self, slot: usize, start: Start) -> Result<()>;

    /// Starts an episode in one slot on any level that fits the board. Only that slot gets the level,
    /// at a [private](crate::PRIVATE_LEVELS) index, and its next episode is on a sampled one again.
    fn reset_slot_to(&mut self, _slot: usize, _level: &Level, _start: Start) -> Result<()> {
        Err(fixed_levels())
    }

    /// Adds levels to those that are sampled, and returns their indices. If there are weights, each
    /// gets the mean of those above 0.
    fn add_levels(&mut self, _levels: &[Level]) -> Result<Range<usize>> {
        Err(fixed_levels())
    }

    /// Puts each level at its index. An episode that is under way there goes on with the old level,
    /// and reports a [private](crate::PRIVATE_LEVELS) index, so that it is not taken for the new one's.
    fn replace_levels(&mut self, _levels: &[(usize, Level)]) -> Result<()> {
        Err(fixed_levels())
    }

    /// Samples the levels of later episodes in proportion to these weights, one for each level, or
    /// with `None` uniformly.
    fn set_level_weights(&mut self, _weights: Option<&[f32]>) -> Result<()> {
        Err(fixed_levels())
    }

    /// Plays an action in each slot. If one is out of range or the length is wrong, no slot changes.
    fn step(&mut self, actions: &[Action]) -> Result<Step<'_>>;

    /// A [`step`](Self::step) that draws no observation, not even a final one, for search and
    /// scripted play. The observations and `masks` of [`current`](Self::current) are then stale until
    /// [`observe`](Self::observe) or the next `step`.
    fn advance(&mut self, actions: &[Action]) -> Result<Advance<'_>> {
        self.step(actions).map(Advance::from)
    }

    /// As [`step`](Self::step), but the observations go into the caller's memory, such as a row of a
    /// rollout buffer, which spares a copy. Both slices have the order of [`Observations`], and
    /// `planes` is written fastest if it starts at a multiple of 64 bytes.
    ///
    /// The batch's own observations are unspecified until the next `step` or
    /// [`observe`](Self::observe). So are the final ones, except with same-step autoreset.
    fn step_into(
        &mut self,
        actions: &[Action],
        planes: &mut [u8],
        features: &mut [f32],
    ) -> Result<()> {
        self.current().obs.check_room(planes, features)?;
        let obs = self.step(actions)?.obs;
        planes.iter_mut().zip(obs.planes).for_each(|(out, &byte)| *out = byte);
        features.iter_mut().zip(obs.features).for_each(|(out, &value)| *out = value);
        Ok(())
    }

    /// As [`current`](Self::current), after drawing any observations that are out of date.
    fn observe(&mut self) -> Step<'_> {
        self.current()
    }

    /// The result of the latest step, reset or restore.
    fn current(&self) -> Step<'_>;

    /// Samples a uniformly random legal action for each slot.
    fn sample_legal(&self, rng: &mut Rng, actions: &mut [Action]) -> Result<()>;

    /// Writes the afterstate of every legal action of every slot. It fails for a game that has
    /// none.
    fn afterstates(&self, out: &mut Afterstates) -> Result<()>;

    /// The episode that a slot is in.
    fn episode(&self, slot: usize) -> Result<Episode>;

    /// The level that a slot plays. [`Task::array_form`] turns it into an array.
    fn level(&self, slot: usize) -> Result<Level> {
        self.task().level(self.episode(slot)?.level)
    }

    /// Writes each slot's score so far, in a game that keeps one. It is faster than calling
    /// [`episode`](Self::episode) for each slot.
    fn scores(&self, out: &mut [i64]) {
        for (slot, score) in out.iter_mut().enumerate() {
            *score = self.episode(slot).ok().and_then(|episode| episode.score).unwrap_or(*score);
        }
    }

    /// A copy of one slot as a single environment, to look at or to search from.
    fn env(&self, slot: usize) -> Result<Box<dyn Env>>;

    /// A simulator that starts from the state of every slot, with future random events that come
    /// from `seed`. By default it is that of the task's own batch, restored from a snapshot.
    fn simulator(&self, seed: u64) -> Result<Box<dyn Simulator>> {
        let mut batch = self.task().vec_env(VecOptions::new(self.num_envs()))?;
        batch.restore(&self.snapshot())?;
        batch.simulator(seed)
    }

    /// Saves the whole state of every slot, with the random state and the changes to the levels that
    /// fix later episodes.
    fn snapshot(&self) -> Snapshot;

    /// Returns to a snapshot of as many environments, with the same game, options and levels.
    /// Rewards then read 0, and no episode is reported as having just ended.
    fn restore(&mut self, snapshot: &Snapshot) -> Result<()>;

    /// Puts a snapshot of one environment into one slot.
    fn restore_slot(&mut self, slot: usize, snapshot: &Snapshot) -> Result<()>;

    /// Sets or removes the recorder, and returns the previous one. Only episodes that start under
    /// the recorder are recorded, not those that were under way or are restored midway.
    fn set_recorder(&mut self, recorder: Option<Box<dyn Recorder>>) -> Option<Box<dyn Recorder>>;
}

fn fixed_levels() -> Error {
    Error::Invalid("this batch cannot change its levels".into())
}

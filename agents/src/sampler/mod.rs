//! Level samplers, which replay the levels that the agent has the most to learn from.
//!
//! This is prioritised level replay (Jiang et al., 2021). A buffer keeps the levels with the highest
//! scores. An episode is on one of those with the probability `level_replay_rate`, and otherwise on
//! any level of the task. `learnability` scores a level by p(1 − p) of its win rate, and `accel` also
//! puts [mutants](mutation) of the buffer's levels into it (Parker-Holder et al., 2022).

mod buffer;
mod mutation;
mod regret;

use bitgym_gym::{Episode, Level, PRIVATE_LEVELS, Rng, Start, Task, VecEnv};
use rayon::prelude::*;

use self::buffer::LevelBuffer;
use self::mutation::{Mutant, Mutator};
use self::regret::solver_return;
use crate::{LevelSampler, LevelScore, Result, Settings};

/// The states that the solver may visit for the regret on a level whose par is not known.
const SOLVER_STATES: u64 = 2_000_000;

/// The sums over an episode's steps from which its regret is estimated.
#[derive(Debug, Clone, Copy, Default)]
pub struct ValueSums {
    /// The values of its states.
    pub values: f32,
    /// Its GAE advantages that are above 0.
    pub positive_advantages: f32,
}

/// What every batch has to do to its levels before the next rollout.
#[derive(Debug, Default)]
pub struct LevelChanges {
    replaced: Vec<(usize, Level)>,
    added: Vec<Level>,
    weights: Vec<f32>,
}

impl LevelChanges {
    /// Changes the levels of a batch, and their weights.
    pub fn apply(&self, env: &mut dyn VecEnv) -> Result<()> {
        env.replace_levels(&self.replaced)?;
        env.add_levels(&self.added)?;
        Ok(env.set_level_weights(Some(&self.weights))?)
    }
}

/// Scores levels by the episodes on them, and chooses those that are played next.
pub struct Sampler {
    settings: Settings,
    /// The levels that the task started with. Mutants have the indices after those.
    num_levels: usize,
    buffer: LevelBuffer,
    mutator: Option<Mutator>,
}

impl Sampler {
    /// `None` for uniform sampling. No mutant will be one of the `held_out` levels.
    pub fn new(task: &Task, settings: &Settings, held_out: Option<&Task>) -> Result<Option<Self>> {
        settings.level_sampler.check(task)?;
        let mutates = settings.level_sampler == LevelSampler::Accel;
        let mutator =
            mutates.then(|| Mutator::new(task, held_out, settings.num_edits)).transpose()?;
        let (buffer, num_levels) = (LevelBuffer::default(), task.num_levels());
        let is_uniform = settings.level_sampler == LevelSampler::Uniform;
        Ok((!is_uniform).then(|| Self { settings: settings.clone(), num_levels, buffer, mutator }))
    }

    /// Its score, if that comes from the [`ValueSums`] of episodes.
    pub fn value_score(&self) -> Option<LevelScore> {
        let settings = &self.settings;
        (settings.uses_level_score() && !settings.uses_regret()).then_some(settings.level_score)
    }

    /// Scores the levels of these episodes, which were played on `task`.
    pub fn update(
        &mut self,
        task: &Task,
        episodes: &[(Episode, ValueSums)],
        rng: &mut Rng,
    ) -> Result<LevelChanges> {
        // A private index says that the episode's level has been replaced since it began.
        let episodes = Vec::from_iter(episodes.iter().filter(|(it, _)| it.level < PRIVATE_LEVELS));
        let replays = episodes.iter().filter(|(it, _)| self.buffer.has(it.level)).count();
        let best_returns = episodes.par_iter().map(|(episode, _)| self.best_return(task, episode));
        for (&&(episode, sums), best) in
            episodes.iter().zip(best_returns.collect::<Result<Vec<_>>>()?)
        {
            let prior = self.buffer.win_rate_on_new_levels();
            let entry = self.buffer.played(&episode, best);
            let length = episode.length.max(1) as f32;
            entry.score = match (self.settings.level_sampler, self.settings.level_score) {
                (LevelSampler::Learnability, _) => entry.learnability(prior),
                (_, LevelScore::Regret) => entry.best_return - entry.mean_return(),
                (_, LevelScore::MaxMc) => entry.best_return - sums.values / length,
                (_, LevelScore::PositiveValueLoss) => sums.positive_advantages / length,
            };
        }
        self.buffer.keep_best(self.settings.level_buffer_size);
        let mut changes = self.add_mutants(task, replays, rng)?;

        let rate =
            self.settings.level_replay_rate * self.buffer.fill(&self.settings, self.num_levels);
        changes.weights = vec![((1.0 - rate) / self.num_levels as f64) as f32; self.num_levels];
        changes.weights.resize(task.num_levels() + changes.added.len(), 0.0);
        for (level, probability) in self.buffer.probabilities(&self.settings) {
            changes.weights[level] += (rate * probability) as f32;
        }
        Ok(changes)
    }

    /// The return of the solver's plan, where the score needs it and the buffer does not know it.
    fn best_return(&self, task: &Task, episode: &Episode) -> Result<Option<f32>> {
        if !self.settings.uses_regret() || self.buffer.has(episode.level) {
            return Ok(None);
        }
        let start = Start::seed(episode.seed).on_level(episode.level);
        solver_return(task, task.level(episode.level)?, start, SOLVER_STATES)
    }

    /// Gives each mutant the index of one that has left the buffer, or else a new one.
    fn add_mutants(&mut self, task: &Task, replays: usize, rng: &mut Rng) -> Result<LevelChanges> {
        let mut changes = LevelChanges::default();
        let Some(mutator) = &self.mutator else { return Ok(changes) };
        let count = (replays as f64 * self.settings.mutation_rate + f64::from(rng.unit())) as usize;
        let parents = self.buffer.sample_played(&self.settings, count, rng);
        let parents = Vec::from_iter(parents.into_iter().map(|parent| (parent, rng.next_u64())));
        let mutants = parents.par_iter().map(|&(it, seed)| mutator.mutate(&task.level(it)?, seed));
        let free = (self.num_levels..task.num_levels()).filter(|&index| !self.buffer.has(index));
        let (mut free, stalest) = (Vec::from_iter(free.take(count)), self.buffer.stalest());
        for (&(parent, _), mutant) in parents.iter().zip(mutants.collect::<Result<Vec<_>>>()?) {
            let Some(Mutant { level, solver_return }) = mutant else { continue };
            let index = free.pop().unwrap_or(task.num_levels() + changes.added.len());
            let solver_return = self.settings.uses_regret().then_some(solver_return);
            self.buffer.add_child(parent, index, solver_return, stalest);
            match index < task.num_levels() {
                true => changes.replaced.push((index, level)),
                false => changes.added.push(level),
            }
        }
        Ok(changes)
    }

    /// The levels in its buffer, the mutants among them, and their mean score.
    pub fn metrics(&self) -> [(&'static str, f64); 3] {
        self.buffer.metrics(self.num_levels)
    }

    /// Its buffer, for [`restore`](Self::restore).
    pub fn to_bytes(&self) -> Vec<u8> {
        self.buffer.to_bytes()
    }

    /// Returns to a saved buffer. `task` has the levels as they were then.
    pub fn restore(&mut self, bytes: &[u8], task: &Task) -> bitgym_gym::Result<()> {
        self.buffer = LevelBuffer::from_bytes(bytes, task.num_levels())?;
        Ok(())
    }
}

//! The solver's labels for the states of an export.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};

use anyhow::Result;
use bitgym::agents::Label;
use bitgym::replay::StepLabel;
use bitgym::{Budget, Env, Verdict};
use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

/// The cache is cleared when it grows past this many labels.
const MAX_CACHED: usize = 1_000_000;

/// The solver samples future random events from this seed, so that a label depends only on the
/// state.
const SEED: u64 = 0;

/// Hashes of the game with its options and level, and of the state.
type StateKey = (u64, u64);

pub(super) struct SolverLabeller {
    budget: Budget,
    pool: ThreadPool,
    /// A cache, since states recur within an episode and between episodes on one level. `None`
    /// means that the solver had no answer.
    cache: HashMap<StateKey, Option<StepLabel>>,
    hasher: RandomState,
    /// The number of steps for which the solver had no answer.
    pub unknown: u64,
}

impl SolverLabeller {
    /// `states` is the budget of one search.
    pub(super) fn new(states: u64, threads: usize) -> Result<Self> {
        Ok(Self {
            budget: Budget::default().states(states),
            pool: ThreadPoolBuilder::new().num_threads(threads).build()?,
            cache: HashMap::new(),
            hasher: RandomState::new(),
            unknown: 0,
        })
    }

    pub(super) fn label(&mut self, envs: &[Box<dyn Env>]) -> bitgym::Result<Vec<StepLabel>> {
        if self.cache.len() > MAX_CACHED {
            self.cache.clear();
        }
        let keys = envs.iter().map(|env| self.key(env.as_ref())).collect::<Result<Vec<_>, _>>()?;
        let new = keys.iter().zip(envs).filter(|(key, _)| !self.cache.contains_key(key));
        let new = Vec::from_iter(HashMap::<_, _>::from_iter(new));
        // One search may take a thousand times as long as the next, so each is a job of its own.
        let found = new.into_par_iter().with_max_len(1);
        let found = found.map(|(&key, env)| Ok((key, search(env.as_ref(), &self.budget)?)));
        let found = self.pool.install(|| found.collect::<bitgym::Result<Vec<_>>>())?;
        self.cache.extend(found);

        let labels = keys.iter().map(|key| &self.cache[key]);
        self.unknown += labels.clone().filter(|label| label.is_none()).count() as u64;
        Ok(labels.map(|label| label.clone().unwrap_or_default()).collect())
    }

    fn key(&self, env: &dyn Env) -> bitgym::Result<StateKey> {
        let (task, level) = (env.task(), env.task().level(env.episode().level)?);
        let rules = (task.spec().id, Vec::from_iter(task.options().iter()), level.data());
        Ok((self.hasher.hash_one(rules), env.state_hash()))
    }
}

/// `None` if the solver does not know.
fn search(env: &dyn Env, budget: &Budget) -> bitgym::Result<Option<StepLabel>> {
    let label = Label::of(env, budget, SEED)?;
    // In a game that cannot be won, the label is also empty when every action is known to lose.
    let is_unknown = label == Label::default()
        && (env.task().spec().winnable || env.solve(budget, SEED).verdict == Verdict::Unknown);
    Ok((!is_unknown)
        .then(|| StepLabel::new(label.winnable, label.moves_to_win, label.best_actions)))
}

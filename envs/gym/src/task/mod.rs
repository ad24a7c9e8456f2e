//! A game with its options and levels settled: what environments are made from.

mod builder;
mod files;
mod unused;

use std::fmt;
use std::sync::{Arc, OnceLock};

pub use builder::TaskBuilder;

use crate::catalog;
use crate::engine::{Factory, Settings};
use crate::level::LevelSet;
use crate::registry::Entry;
use crate::{Env, Error, Generator, Isa, Level, Options, Pool, Result, Spaces, Spec, Split};
use crate::{Rng, Start, VecEnv, VecOptions};

/// A game with its options and levels settled. Cloning is cheap, and all the environments of a
/// task share its levels.
#[derive(Clone)]
pub struct Task {
    entry: Arc<Entry>,
    factory: Arc<dyn Factory>,
    /// The split of each given level, found on first use.
    splits: Arc<OnceLock<Vec<Split>>>,
}

impl Task {
    /// The game's id and facts.
    pub fn spec(&self) -> &Spec {
        &self.entry.spec
    }

    /// The options, with the defaults filled in.
    pub fn options(&self) -> &Options {
        &self.settings().options
    }

    /// The observation and action spaces.
    pub fn spaces(&self) -> &Spaces {
        self.factory.spaces()
    }

    /// The time limit.
    pub fn max_steps(&self) -> u32 {
        self.settings().max_steps
    }

    /// The option `split`, which chooses the pool and the stream of chance. Given levels may be of
    /// another split, which [`levels_split`](Self::levels_split) tells.
    pub fn split(&self) -> Split {
        self.settings().split
    }

    /// The split of a level of this game, wherever it came from.
    ///
    /// A level of any test or validation pool that ships is of that split, also when it is renamed,
    /// mirrored or turned. So is a level that was generated for that split and still has its id.
    /// Without their ids, eight or more of those in a row among the task's levels are test levels.
    /// Every other level is a training level. In a game without levels only chance is held out, so
    /// the answer is the option `split`.
    pub fn split_of(&self, level: &Level) -> Result<Split> {
        let given = match &self.settings().levels {
            _ if self.entry.listings().is_empty() => return Ok(self.split()),
            LevelSet::Given(levels) => &levels[..],
            LevelSet::Pool(..) => &[],
        };
        self.entry.split_among(level, given, |index| Ok(self.splits(given)?[index]))
    }

    /// The [split](Self::split_of) that all the task's levels have, or `None` if they are mixed.
    pub fn levels_split(&self) -> Result<Option<Split>> {
        match &self.settings().levels {
            LevelSet::Given(levels) if !self.entry.listings().is_empty() => {
                Ok(catalog::shared(self.splits(levels)?))
            }
            _ => Ok(Some(self.split())),
        }
    }

    fn splits(&self, given: &[Level]) -> Result<&[Split]> {
        if let Some(splits) = self.splits.get() {
            return Ok(splits);
        }
        let splits = self.entry.splits_of(given)?;
        Ok(self.splits.get_or_init(|| splits))
    }

    /// Whether an option hides from the player a part of the state that a search or the solver
    /// would use, as Castle's `view` does.
    pub fn hides_state(&self) -> bool {
        self.entry.definition.hides_state(self.options())
    }

    /// The instruction set that the environments run on.
    pub fn isa(&self) -> Isa {
        self.settings().isa
    }

    /// How many levels there are. A game without levels has one, its start.
    pub fn num_levels(&self) -> usize {
        self.settings().levels.len()
    }

    /// The level at `index`, with its name and par. A pool's level is built again on each call.
    pub fn level(&self, index: usize) -> Result<Level> {
        Ok(self.settings().levels.get(index)?.into_owned())
    }

    /// The pool that is played and its generator, unless levels were given or the game has none.
    pub fn pool(&self) -> Option<(&dyn Generator, &Pool)> {
        match &self.settings().levels {
            LevelSet::Pool(generator, pool) => Some((generator.as_ref(), pool)),
            LevelSet::Given(_) => None,
        }
    }

    /// Builds every level now, and not on first use. After this no step allocates.
    pub fn warm(&self) {
        self.factory.warm();
    }

    /// A single environment, at the start of the episode with this seed.
    pub fn env(&self, seed: u64) -> Box<dyn Env> {
        self.factory.single(self.clone(), seed)
    }

    /// A batch of environments, in which slot `i` starts the episode with seed `seed + i`.
    pub fn vec_env(&self, options: VecOptions) -> Result<Box<dyn VecEnv>> {
        let VecOptions { num_envs, threads, .. } = options;
        let most = VecOptions::MAX_ENVS.min(VecOptions::MAX_BYTES / self.spaces().bytes_per_step());
        if !(1..=most).contains(&num_envs) {
            return Err(Error::Invalid(format!(
                "the number of environments must be from 1 to {most} here, not {num_envs}"
            )));
        }
        if !(1..=VecOptions::MAX_THREADS).contains(&threads) {
            let most = VecOptions::MAX_THREADS;
            return Err(Error::Invalid(format!("threads must be from 1 to {most}, not {threads}")));
        }
        self.factory.batch(self.clone(), options)
    }

    /// Episode `number` of the list on which players are scored, and a seed for the player's own
    /// chance in it. The list takes the levels in order, and `seed` sets all else.
    pub fn listed_episode(&self, seed: u64, number: u64) -> (Start, u64) {
        let [episode, player] =
            [0, 1].map(|purpose| Rng::derive(Rng::derive(seed, purpose), number));
        (Start::seed(episode).on_level((number % self.num_levels() as u64) as usize), player)
    }

    /// Whether the two are clones of one task, and so have the same levels too.
    pub fn ptr_eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.factory, &other.factory)
    }

    /// A builder with this task's game, options, given levels and instruction set, to vary them.
    pub fn to_builder(&self) -> TaskBuilder {
        let builder = TaskBuilder::new(self.entry.clone());
        let builder = builder.options(self.options().iter()).isa(self.isa());
        match &self.settings().levels {
            LevelSet::Given(levels) => builder.levels(levels.clone()),
            LevelSet::Pool(..) => builder,
        }
    }

    fn settings(&self) -> &Settings {
        self.factory.settings()
    }
}

impl fmt::Display for Task {
    /// The id and the options.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.spec().id, self.options())
    }
}

impl fmt::Debug for Task {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Task({self})")
    }
}

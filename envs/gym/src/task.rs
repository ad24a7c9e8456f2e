//! A game with chosen options and levels, from which environments are made.

use std::fmt;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use crate::catalog::{self, RegisteredGame};
use crate::factory::{EnvFactory, TaskConfig};
use crate::level_set::{DatasetPart, LevelSet};
use crate::{Dataset, Spaces, Spec, Split, Start, VecEnv, VecOptions};
use crate::{Env, Error, Generator, Isa, Level, OptionSpec, Options, Pool, Result, Rng, Snapshot};

/// A game with chosen options and levels, from which environments are made. Cloning is cheap, and
/// all the environments of a task share its levels.
#[derive(Clone)]
pub struct Task {
    pub(crate) game: Arc<RegisteredGame>,
    pub(crate) factory: Arc<dyn EnvFactory>,
    /// The split of each given level, found on first use.
    pub(crate) splits: Arc<OnceLock<Vec<Split>>>,
}

impl Task {
    /// The game's id and facts.
    pub fn spec(&self) -> &Spec {
        &self.game.spec
    }

    /// The options, with the defaults filled in.
    pub fn options(&self) -> &Options {
        &self.config().options
    }

    /// The observation and action spaces.
    pub fn spaces(&self) -> &Spaces {
        self.factory.spaces()
    }

    /// The time limit.
    pub fn max_steps(&self) -> u32 {
        self.config().max_steps
    }

    /// The option `split`, which chooses the pool and the random stream. Levels that were given may
    /// belong to another split: see [`levels_split`](Self::levels_split).
    pub fn split(&self) -> Split {
        self.config().split
    }

    /// The split of a level of this game, wherever it came from.
    ///
    /// A level in a shipped test or validation pool is of that split, even if it is renamed,
    /// mirrored or rotated. So is a level that was generated for that split and still has its id.
    /// Eight or more such levels in a row among the task's levels count as test levels even without
    /// their ids. A level from a data set has the split that it has there. Every other level is a
    /// training level. For a game without levels, the answer is the option `split`.
    pub fn split_of(&self, level: &Level) -> Result<Split> {
        let given = match self.base_levels() {
            _ if self.game.generators().is_empty() => return Ok(self.split()),
            LevelSet::Given(levels) => &levels[..],
            _ => &[],
        };
        self.game.split_among(level, given, |index| Ok(self.splits(given)?[index]))
    }

    /// The [split](Self::split_of) of the level at `index`, without a search among the others.
    pub fn split_at(&self, index: usize) -> Result<Split> {
        let level = self.config().levels.get(index)?;
        match self.base_levels() {
            LevelSet::Given(given)
                if given.get(index) == Some(&level) && !self.game.generators().is_empty() =>
            {
                Ok(self.splits(given)?[index])
            }
            _ => self.split_of(&level),
        }
    }

    /// The [split](Self::split_of) that all the task's levels have, or `None` if they are mixed.
    pub fn levels_split(&self) -> Result<Option<Split>> {
        match self.base_levels() {
            LevelSet::Given(levels) if !self.game.generators().is_empty() => {
                Ok(catalog::common_split(self.splits(levels)?))
            }
            _ => Ok(Some(self.split())),
        }
    }

    fn splits(&self, given: &[Level]) -> Result<&[Split]> {
        if let Some(splits) = self.splits.get() {
            return Ok(splits);
        }
        let splits = self.game.splits_of(given)?;
        Ok(self.splits.get_or_init(|| splits))
    }

    /// Whether an option hides from the player a part of the state that a search or the solver
    /// would use, as Castle's `view` does.
    pub fn hides_state(&self) -> bool {
        self.game.definition.hides_state(self.options())
    }

    /// The instruction set that the environments run on.
    pub fn isa(&self) -> Isa {
        self.config().isa
    }

    /// How many levels there are. A game without levels has one, its start.
    pub fn num_levels(&self) -> usize {
        self.config().levels.len()
    }

    /// The level at `index`, with its name and par. A pool's level is built again on each call.
    pub fn level(&self, index: usize) -> Result<Level> {
        Ok(self.config().levels.get(index)?.into_owned())
    }

    /// The return of best play on a level, if the game can tell it from the level's par.
    pub fn best_return(&self, level: &Level) -> Option<f64> {
        let par = level.par().filter(|&par| par <= self.max_steps())?;
        self.game.definition.best_return(self.options(), level, par)
    }

    /// Fails unless the task's environments could play this level.
    pub fn check_level(&self, level: &Level) -> Result<()> {
        self.factory.check_level(level)
    }

    /// The pool that is played and its generator, if its levels are those of one pool.
    pub fn pool(&self) -> Option<(&dyn Generator, &Pool)> {
        match self.base_levels() {
            LevelSet::Pool(generator, pool) if self.config().levels.is_as_built() => {
                Some((generator.as_ref(), pool))
            }
            _ => None,
        }
    }

    /// The data set that is played and its tier, if it is one tier of one.
    pub fn dataset(&self) -> Option<(&Dataset, &str)> {
        let LevelSet::Dataset(DatasetPart { dataset, part, .. }) = self.base_levels() else {
            return None;
        };
        Some((dataset, &dataset.part(*part).tier))
    }

    /// An error message for each level of its data set that is left out, since it cannot be played.
    pub fn skipped_levels(&self) -> &[String] {
        let LevelSet::Dataset(part) = self.base_levels() else { return &[] };
        &part.table.skipped
    }

    /// The indices of each difficulty's levels, in a task that [mixes](crate::TaskBuilder::mix) some.
    pub fn difficulties(&self) -> Vec<(&str, Range<usize>)> {
        let LevelSet::Mixed(sets) = self.base_levels() else { return Vec::new() };
        let ranges = sets.iter().scan(0, |end, (name, set)| {
            *end += set.len();
            Some((&**name, *end - set.len()..*end))
        });
        ranges.collect()
    }

    /// The [weights](VecEnv::set_level_weights) of its levels, unless they are sampled uniformly.
    pub fn level_weights(&self) -> Option<&[f32]> {
        self.config().levels.weights()
    }

    pub(crate) fn base_levels(&self) -> &LevelSet {
        &self.config().levels.base
    }

    /// Loads every level now, instead of on first use. After this no step allocates.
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

    /// Episode `number` of the evaluation sequence, and a seed for the policy's own sampling in it.
    /// The sequence takes the levels in order, and derives all its seeds from `seed`. The difficulties
    /// of a mix take turns.
    pub fn listed_episode(&self, seed: u64, number: u64) -> (Start, u64) {
        let [episode, player] =
            [0, 1].map(|purpose| Rng::derive(Rng::derive(seed, purpose), number));
        let (levels, turn) = match &self.difficulties()[..] {
            [] => (0..self.num_levels(), number),
            all => (all[(number % all.len() as u64) as usize].1.clone(), number / all.len() as u64),
        };
        (
            Start::seed(episode).on_level(levels.start + (turn % levels.len() as u64) as usize),
            player,
        )
    }

    /// Whether the two are clones of one task, and so have the same levels too.
    pub fn ptr_eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.factory, &other.factory)
    }

    /// The id, and those options that affect play and pass `keep`.
    fn fingerprint(&self, keep: impl Fn(&str, &str) -> bool) -> String {
        let options = self.options().affecting_rules().filter(|(name, value)| keep(name, value));
        options.fold(self.spec().id.into(), |all, (name, value)| format!("{all} {name}={value}"))
    }

    pub(crate) fn snapshot(&self, slots: Vec<Vec<u8>>) -> Snapshot {
        let changes = self.config().levels.encode_changes();
        Snapshot { task: self.fingerprint(|_, _| true), slots, changes }
    }

    /// The encoded slots of a snapshot, if it is of this task and has `expected` of them.
    pub(crate) fn saved_slots<'a>(
        &self,
        saved: &'a Snapshot,
        expected: usize,
    ) -> Result<&'a [Vec<u8>]> {
        // An option that is newer than the snapshot has to be at its default.
        let wanted = self.fingerprint(|name, value| {
            let is_default = |spec: &OptionSpec| (spec.name, spec.default) == (name, Some(value));
            saved.task.contains(&format!(" {name}=")) || !self.spec().options.iter().any(is_default)
        });
        if saved.task != wanted {
            let found = crate::text::printable(&saved.task);
            return Err(Error::Invalid(format!("the snapshot is of `{found}`, not of `{wanted}`")));
        }
        match saved.slots.len() {
            got if got == expected => Ok(&saved.slots),
            got => Err(Error::Length { what: "saved states", got, expected }),
        }
    }

    pub(crate) fn config(&self) -> &TaskConfig {
        self.factory.config()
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

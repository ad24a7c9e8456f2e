//! Builds a [`Task`] from a game, options and levels.

mod files;
mod unused_options;

use std::sync::Arc;

use crate::catalog::{self, GeneratorInfo, RegisteredGame};
use crate::definition::Origin;
use crate::factory::TaskConfig;
use crate::level_set::LevelSet;
use crate::options::{option_name, parse_shard};
use crate::{Budget, Definition, Error, Generator, Isa, Level, ObsKind, Options, Pool, Result};
use crate::{Setup, Spec, Split, Start, Task};

/// The default time limit on levels from files, unless the pool's limit is longer.
const GIVEN_LEVEL_STEPS: u32 = 2000;

/// Sets up a [`Task`]. It comes from [`Registry::task`](crate::Registry::task).
#[derive(Clone)]
#[must_use]
pub struct TaskBuilder {
    game: Arc<RegisteredGame>,
    options: Vec<(String, String)>,
    levels: Option<Vec<Level>>,
    isa: Option<Isa>,
}

impl TaskBuilder {
    pub(crate) fn new(game: Arc<RegisteredGame>) -> Self {
        Self { game, options: Vec::new(), levels: None, isa: None }
    }

    /// The game's id and facts.
    pub fn spec(&self) -> &Spec {
        &self.game.spec
    }

    /// The game's definition, which reads and writes its level files.
    pub fn definition(&self) -> &dyn Definition {
        self.game.definition.as_ref()
    }

    /// Sets an option. It is checked by [`build`](Self::build), and a later value wins.
    pub fn option(mut self, name: impl ToString, value: impl ToString) -> Self {
        self.options.push((name.to_string(), value.to_string()));
        self
    }

    /// Sets several options.
    pub fn options(
        self,
        options: impl IntoIterator<Item = (impl ToString, impl ToString)>,
    ) -> Self {
        options.into_iter().fold(self, |builder, (name, value)| builder.option(name, value))
    }

    fn is_given(&self, name: &str) -> bool {
        self.options.iter().any(|(key, _)| option_name(key) == name)
    }

    /// Plays these levels instead of the pool. The options that choose a pool then have no value.
    ///
    /// Unless they are set, `split` is the [split](Task::split_of) that the levels share, and
    /// `max_steps` is their pool's if they are generated levels with their ids.
    pub fn levels(self, levels: Vec<Level>) -> Self {
        Self { levels: Some(levels), ..self }
    }

    /// Solves each given level that has no par yet, within `budget` each. One that is not solved
    /// stays without a par.
    pub fn find_pars(self, budget: &Budget) -> Result<Self> {
        if self.levels.is_none() || self.spec().par_kind.is_none() {
            return Ok(self);
        }
        let task = self.build()?;
        let (mut env, mut with_pars) = (task.env(0), task.to_builder());
        for (index, level) in with_pars.levels.iter_mut().flatten().enumerate() {
            if level.par().is_none() {
                env.reset(Start::next().on_level(index))?;
                let budget = task.game.definition.prove(level)?.budget_for_par(*budget);
                *level = level.clone().with_par(env.solve(&budget, 0).par());
                budget.cancel.check()?;
            }
        }
        Ok(with_pars)
    }

    /// Forces an instruction set. The default is [`Isa::detect`].
    pub fn isa(self, isa: Isa) -> Self {
        Self { isa: Some(isa), ..self }
    }

    /// The generator and the split that the options choose.
    pub fn generator(&self) -> Result<(Arc<dyn Generator>, Split)> {
        let options = self.check_options()?;
        match self.definition().source(&options)?.origin {
            Origin::Generator(generator) => Ok((generator, split(&options))),
            Origin::Fixed(_) => Err(Error::Invalid(format!("{} has no levels", self.spec().id))),
        }
    }

    /// The split of a level, as [`Task::split_of`] gives it.
    pub fn split_of(&self, level: &Level) -> Result<Split> {
        if self.game.generators().is_empty() {
            return Ok(split(&self.check_options()?));
        }
        let given = self.levels.as_deref().unwrap_or_default();
        self.game.split_among(level, given, |index| Ok(self.game.splits_of(given)?[index]))
    }

    /// Checks the options alone, and returns them with the fixed defaults filled in.
    pub fn check_options(&self) -> Result<Options> {
        Options::resolve(self.spec().id, &self.spec().options, &self.options)
    }

    /// Checks the options and the levels.
    pub fn build(self) -> Result<Task> {
        let mut options = self.check_options()?;
        if let Some(levels) = &self.levels {
            self.inherit_pool_options(levels, &mut options)?;
        }
        let Self { game, levels, isa, .. } = self;
        let (split, source) = (split(&options), game.definition.source(&options)?);
        let (mut levels, default_steps) = match (levels, source.origin) {
            (Some(levels), _) if levels.is_empty() => {
                return Err(Error::Invalid("the list of levels is empty".into()));
            }
            (Some(levels), Origin::Generator(_)) => {
                (LevelSet::Given(levels), GIVEN_LEVEL_STEPS.max(source.max_steps))
            }
            (Some(levels), Origin::Fixed(_)) => (LevelSet::Given(levels), source.max_steps),
            (None, Origin::Fixed(level)) => (LevelSet::Given(vec![level]), source.max_steps),
            (None, Origin::Generator(generator)) => {
                let pool = shipped_pool(generator.as_ref(), split)?;
                (LevelSet::Pool(generator, pool), source.max_steps)
            }
        };
        let shard = options.get("shard").and_then(parse_shard);
        source.unused.iter().for_each(|name| options.unset(name));
        if let LevelSet::Given(_) = levels {
            game.spec.options.iter().filter(|o| o.picks_pool).for_each(|o| options.unset(o.name));
        }
        levels.truncate(options.parse("num_levels").unwrap_or(usize::MAX));

        // Take the size before sharding, so that all shards have observations of the same shape.
        let needed = levels.size();
        shard.map_or(Ok(()), |(index, count)| levels.keep_shard(index, count))?;
        let size = options.parse("size").unwrap_or(needed);
        if !size.holds(needed) {
            return Err(Error::Invalid(format!(
                "size={size} is too small: the levels need {needed}"
            )));
        }
        if game.spec.options.iter().any(|option| option.name == "size") {
            options.set("size", size);
        }
        let max_steps = options.parse("max_steps").unwrap_or(default_steps);
        options.set("max_steps", max_steps);
        let obs = match options.get("obs") {
            Some("packed") => ObsKind::Packed,
            Some("flat") => ObsKind::Flat,
            _ => ObsKind::Planes,
        };
        let isa = isa.map_or_else(Isa::detect, Ok)?;
        let rules = game.definition.rules(&Setup { options: &options, size, isa })?;
        let factory = rules.0(TaskConfig { options, levels, max_steps, split, obs, isa })?;
        Ok(Task { game, factory, splits: Arc::default() })
    }

    /// Fills in `split`, `max_steps` and the generator's own option from the pools that `levels`
    /// came from, unless the user set them. A generated level then plays as it does in its pool.
    fn inherit_pool_options(&self, levels: &[Level], options: &mut Options) -> Result<()> {
        let game = &self.game;
        if !self.is_given("split")
            && levels.iter().all(|level| game.may_be_held_out(level))
            && let Some(split) = catalog::common_split(&game.splits_of(levels)?)
        {
            options.set("split", split);
        }
        // Look at the ids first, since regenerating the levels to compare them is slow.
        let named = levels.iter().map(|level| Some(game.parse_id(level.name())?.0));
        let mut generators: Vec<_> = named.collect::<Option<_>>().unwrap_or_default();
        generators.sort_by_key(|info| info.generator.name());
        generators.dedup_by_key(|info| info.generator.name());
        // An option such as Spark's `mode` chooses the rules as well as the pool.
        let rule = match generators[..] {
            [GeneratorInfo { choice: Some((name, value)), .. }] => Some((*name, value)),
            _ => None,
        };
        let rule = rule.filter(|(name, _)| !self.picks_pool(name) && !self.is_given(name));
        let needs_limit = !self.is_given("max_steps") && !generators.is_empty();
        if !needs_limit && rule.is_none() || levels.iter().any(|l| game.generator_of(l).is_none()) {
            return Ok(());
        }
        rule.into_iter().for_each(|(name, value)| options.set(name, value));
        let limits = generators.iter().map(|info| self.time_limit(info));
        if needs_limit && let Some(limits) = limits.collect::<Option<Vec<_>>>() {
            limits.into_iter().max().into_iter().for_each(|limit| options.set("max_steps", limit));
        }
        Ok(())
    }

    fn picks_pool(&self, name: &str) -> bool {
        self.spec().options.iter().any(|option| option.name == name && option.picks_pool)
    }

    /// The default time limit of a generator, or `None` if it conflicts with the other options.
    fn time_limit(&self, info: &GeneratorInfo) -> Option<u32> {
        let others = self.options.iter().filter(|(key, _)| !self.picks_pool(&option_name(key)));
        let game = Self::new(self.game.clone()).options(others.cloned());
        let options = game.options(info.choice.clone()).check_options().ok()?;
        Some(self.definition().source(&options).ok()?.max_steps)
    }
}

impl Task {
    /// A builder with this task's game, options, given levels and instruction set, to vary them.
    pub fn to_builder(&self) -> TaskBuilder {
        let builder = TaskBuilder::new(self.game.clone());
        let builder = builder.options(self.options().iter()).isa(self.isa());
        match &self.config().levels {
            LevelSet::Given(levels) => builder.levels(levels.clone()),
            LevelSet::Pool(..) => builder,
        }
    }
}

fn split(options: &Options) -> Split {
    options.get("split").and_then(Split::named).unwrap_or(Split::Train)
}

fn shipped_pool(generator: &dyn Generator, split: Split) -> Result<Pool> {
    Some(Pool::shipped(generator, split)?)
        .filter(|pool| !pool.entries().is_empty())
        .ok_or_else(|| Error::Invalid(format!("no {split} pool ships for {}", generator.name())))
}

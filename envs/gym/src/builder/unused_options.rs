//! Refusing the options that would have no effect.
//!
//! [`TaskBuilder::build`] ignores such options, since a task that is copied or replayed carries all
//! of its options. A command calls these checks on the options that a person typed.

use super::TaskBuilder;
use crate::{Error, OptionSpec, Result};

impl TaskBuilder {
    /// Fails if an option was set for which `is_unused` is true. `purpose` completes the message
    /// "`name=value` has no effect ...".
    pub fn refuse_unused_options(
        &self,
        purpose: &str,
        is_unused: impl Fn(&OptionSpec) -> bool,
    ) -> Result<()> {
        let options = self.check_options()?;
        let mut given = self.spec().options.iter().filter(|option| self.is_given(option.name));
        given.find(|option| is_unused(option)).map_or(Ok(()), |OptionSpec { name, .. }| {
            let value = options.get(name).unwrap_or_default();
            Err(Error::Invalid(format!("`{name}={value}` has no effect {purpose}; leave it out")))
        })
    }

    /// Whether this option is what [hides a part of the state](crate::Task::hides_state).
    pub fn option_hides_state(&self, option: &OptionSpec) -> bool {
        let Ok(mut options) = self.check_options() else { return false };
        let hides = self.definition().hides_state(&options);
        match option.default {
            Some(default) => options.set(option.name, default),
            None => options.unset(option.name),
        }
        hides && !self.definition().hides_state(&options)
    }

    /// Refuses an option that chooses a pool, unless that pool's levels are played.
    pub fn refuse_unused_pool_options(&self) -> Result<()> {
        let (Ok((chosen, _)), None) = (self.generator(), &self.dataset) else { return Ok(()) };
        let unused = self.definition().source(&self.check_options()?)?.unused;
        let purpose = format!("on the pool `{}`", chosen.name());
        self.refuse_unused_options(&purpose, |option| unused.contains(&option.name))?;
        let is_chosen = |level| {
            self.game.generator_of(level).is_some_and(|info| info.generator.name() == chosen.name())
        };
        self.refuse_unused_options("on levels that are not of that pool", |option| {
            option.picks_pool
                && option.name != "shard"
                && !self.levels.iter().flatten().all(is_chosen)
        })
    }

    /// Refuses every option that chooses neither the generator nor the split, except those in
    /// `kept`.
    pub fn refuse_non_generator_options(&self, kept: &[&str]) -> Result<()> {
        self.generator()?;
        let choices = self.game.generators().iter().filter_map(|info| info.choice.as_ref());
        let used = Vec::from_iter(choices.map(|(name, _)| name).chain(kept).chain(&["split"]));
        self.refuse_unused_options("on making or proving levels", |option| {
            !(used.contains(&&option.name) || option.picks_pool && option.name != "shard")
        })?;
        self.refuse_unused_pool_options()
    }
}

//! Turning the flags that many commands share into a task, a seed and a number of threads.

use anyhow::Result;
use bitgym::{Level, Rng, TaskBuilder};

use crate::cli::{EnvFlags, LevelFlags};
use crate::output::note;

/// Hashes a `--seed`. Slots and generators count upward from their seed, so unhashed seeds 1 and 2
/// would share nearly all episodes.
pub(crate) fn hashed(seed: u64) -> u64 {
    Rng::derive(seed, 0)
}

/// Whether an option only selects levels, and changes no rule.
pub(super) fn chooses_levels(spec: &bitgym::gym::Spec, name: &str) -> bool {
    name == "num_levels" || spec.options.iter().any(|it| it.name == name && it.picks_pool)
}

fn skipped(error: impl std::fmt::Display) {
    note(format_args!("leaving out {error}"));
}

pub(super) fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, |cores| cores.get())
}

impl EnvFlags {
    pub(crate) fn game(&self) -> Result<TaskBuilder> {
        self.game_with(&[])
    }

    /// The game with the command's own `defaults`, and the user's options over them.
    pub(crate) fn game_with(&self, defaults: &[(&str, &str)]) -> Result<TaskBuilder> {
        let game = bitgym::registry().task(&self.id)?.options(defaults.iter().copied());
        Ok(game.options(self.options.pairs.iter().cloned()))
    }
}

impl LevelFlags {
    pub(crate) fn is_given(&self) -> bool {
        !self.paths.is_empty() || !self.piped_levels.is_empty() || self.dataset.is_some()
    }

    /// The game on the levels of `--level` or `--dataset`, or unchanged without those flags.
    pub(crate) fn apply(&self, game: TaskBuilder) -> Result<TaskBuilder> {
        if let Some(path) = &self.dataset {
            let game = game.dataset(path)?;
            let first = game.clone().first_levels(1).build()?;
            first.skipped_levels().iter().for_each(skipped);
            return Ok(game);
        }
        let levels = self.read(&game)?;
        Ok(if levels.is_empty() { game } else { game.levels(levels) })
    }

    /// Reads these levels, and refuses any option of `game` that they would leave without effect.
    pub(super) fn read(&self, game: &TaskBuilder) -> Result<Vec<Level>> {
        let read = self.paths.iter().map(|path| game.read_supported_levels(path, skipped));
        let read = read.chain([Ok(self.piped_levels.clone())]);
        let levels = read.collect::<Result<Vec<_>, _>>()?.concat();
        let checked = if levels.is_empty() { game } else { &game.clone().levels(levels.clone()) };
        checked.refuse_unused_pool_options()?;
        Ok(levels)
    }
}

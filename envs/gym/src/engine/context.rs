//! What the environments of a task share: the rules, the loaded levels and the time limit.

use std::hint::select_unpredictable;
use std::sync::OnceLock;

use super::memory;
use crate::codec::digest;
use crate::factory::TaskConfig;
use crate::level_set::LevelSet;
use crate::{Action, Error, Game, Outcome, Result, Rng, Spaces, Start, Status, Transition};

/// Indices for [`Rng::derive`], which gives each use of an episode's seed an independent stream.
pub(super) const NEXT_EPISODE: u64 = 0;
const LEVEL: u64 = 1;
pub(super) const GAME_RNG: u64 = 2;
pub(super) const VALIDATION_GAME_RNG: u64 = 3;

/// What all the environments of a task share.
pub(super) struct TaskContext<G: Game> {
    pub game: G,
    pub config: TaskConfig,
    pub spaces: Spaces,
    /// Each level, loaded on first use. An entry never moves or changes once it is set.
    pub loaded: Box<[OnceLock<LoadedLevel<G>>]>,
}

/// A level after [`Game::load`].
pub(super) struct LoadedLevel<G: Game> {
    pub level: G::Level,
    pub par: Option<u32>,
    /// 32 bits of the hash of the level's data. A snapshot stores them to detect other levels.
    pub digest: u32,
}

impl<G: Game> TaskContext<G> {
    /// The `u64`s in a legal-action mask.
    pub(super) const MASK_WORDS: usize = G::ACTIONS.div_ceil(64);

    pub(super) fn new(game: G, config: TaskConfig) -> Result<Self> {
        const { assert!(G::ACTIONS > 0 && G::ACTIONS <= Action::MAX as usize) };
        let spaces = Spaces { layout: game.layout(), obs: config.obs, actions: G::ACTIONS };
        let loaded = memory::huge_page_table(config.levels.len(), OnceLock::new);
        let ctx = Self { game, config, spaces, loaded };
        // A user's levels can be faulty, so load them now, while an error can still be returned.
        if let LevelSet::Given(levels) = &ctx.config.levels {
            for (index, entry) in ctx.loaded.iter().enumerate() {
                let loaded = ctx.load(index).map_err(|e| e.in_level(levels[index].name()))?;
                entry.get_or_init(|| loaded);
            }
        }
        Ok(ctx)
    }

    fn load(&self, index: usize) -> Result<LoadedLevel<G>> {
        let level = self.config.levels.get(index)?;
        let (par, digest) = (level.par(), digest(level.data()) as u32);
        Ok(LoadedLevel { level: self.game.load(level.data())?, par, digest })
    }

    #[inline(always)]
    pub(super) fn level(&self, index: usize) -> &LoadedLevel<G> {
        self.loaded[index].get_or_init(|| {
            self.load(index).expect("a shipped pool lists only seeds that its generator accepts")
        })
    }

    /// The index of the level that an episode's seed selects, uniformly.
    #[inline(always)]
    pub(super) fn pick_level(&self, seed: u64) -> usize {
        ((u128::from(Rng::derive(seed, LEVEL)) * self.loaded.len() as u128) >> 64) as usize
    }

    #[inline(always)]
    pub(super) fn time_limit(&self) -> TimeLimit {
        TimeLimit { max_steps: self.config.max_steps, step_cost: self.game.step_cost() }
    }

    pub(super) fn check_action(action: Action, slot: Option<usize>) -> Result<()> {
        match usize::from(action) {
            action if action < G::ACTIONS => Ok(()),
            action => Err(Error::Action { slot, action, actions: G::ACTIONS }),
        }
    }

    pub(super) fn check_start(&self, start: Start) -> Result<()> {
        start.level.map_or(Ok(()), |index| self.config.levels.check_index(index))
    }
}

/// The time limit, with the cost of each step. See [`Game::step_cost`].
#[derive(Clone, Copy)]
pub(super) struct TimeLimit {
    max_steps: u32,
    step_cost: f32,
}

impl TimeLimit {
    /// Applies truncation and the step cost to the outcome of an episode's step number `length`.
    #[inline(always)]
    pub(super) fn apply(self, outcome: Outcome, length: u32) -> Transition {
        let left = self.max_steps.wrapping_sub(length) as i32;
        let out_of_time = (left == 0) & !outcome.status.is_over();
        let charged = 1 + select_unpredictable(outcome.status == Status::Lost, left, 0);
        Transition {
            reward: outcome.reward - self.step_cost * charged as f32,
            status: select_unpredictable(out_of_time, Status::Truncated, outcome.status),
            illegal: !outcome.legal,
        }
    }
}

//! What the environments of a task share: the rules, the loaded levels and the time limit.

use std::hint::select_unpredictable;
use std::sync::{Arc, OnceLock};

use hashbrown::HashMap;
use rayon::prelude::*;

use super::crop::Crop;
use super::memory;
use crate::codec::digest;
use crate::factory::TaskConfig;
use crate::{Action, Error, Game, Outcome, Result, Rng, Spaces, Start, Status, Transition};
use crate::{Level, ObsKind, Size, Snapshot};

/// Indices for [`Rng::derive`], which gives each use of an episode's seed an independent stream.
pub(super) const NEXT_EPISODE: u64 = 0;
const LEVEL: u64 = 1;
pub(super) const GAME_RNG: u64 = 2;
pub(super) const VALIDATION_GAME_RNG: u64 = 3;

/// Fewer levels than this are loaded without starting threads.
const PARALLEL_LOAD: usize = 10_000;

/// What all the environments of a task share. A batch that changes its levels has a copy of its own.
pub(super) struct TaskContext<G: Game> {
    pub game: Arc<G>,
    pub config: TaskConfig,
    pub spaces: Spaces,
    pub crop: Option<Arc<Crop>>,
    /// Empty unless the option `unit_scale` is on.
    pub feature_scales: Arc<[f32]>,
    /// The option `size`, in a game that has it.
    size: Option<Size>,
    /// Each level that the task started with, loaded on first use. An entry never moves or changes
    /// once it is set.
    loaded: Arc<Box<[OnceLock<LoadedLevel<G>>]>>,
    /// The levels that have been put in since, by their index.
    changed: HashMap<usize, Arc<LoadedLevel<G>>>,
}

impl<G: Game> Clone for TaskContext<G> {
    fn clone(&self) -> Self {
        let Self { game, config, spaces, crop, feature_scales, size, loaded, changed } = self;
        Self {
            game: game.clone(),
            config: config.clone(),
            spaces: spaces.clone(),
            crop: crop.clone(),
            feature_scales: feature_scales.clone(),
            size: *size,
            loaded: loaded.clone(),
            changed: changed.clone(),
        }
    }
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
        let spaces = Spaces::new(game.layout(), &config.options, G::ACTIONS)?;
        let (crop, feature_scales) =
            (Crop::new(&spaces).map(Arc::new), spaces.feature_scales().into());
        let loaded = Arc::new(memory::huge_page_table(config.levels.len(), OnceLock::new));
        let size = config.options.parse("size");
        let (game, changed) = (Arc::new(game), HashMap::new());
        let mut ctx = Self { game, config, spaces, crop, feature_scales, size, loaded, changed };
        // A user's levels can be faulty, so load them now, while an error can still be returned.
        if ctx.config.levels.base.is_from_files() {
            let load = |(index, entry): (usize, &OnceLock<_>)| {
                let loaded = ctx.config.levels.base.get(index).and_then(|level| ctx.load(&level));
                loaded.map(|loaded| _ = entry.set(loaded)).err()
            };
            let error = match ctx.loaded.len() {
                ..PARALLEL_LOAD => ctx.loaded.iter().enumerate().find_map(load),
                _ => ctx.loaded.par_iter().enumerate().find_map_first(load),
            };
            error.map_or(Ok(()), Err)?;
        }
        if ctx.spaces.obs == ObsKind::Rgb && ctx.spaces.crop.is_none() {
            // A scene may show more than the board, as Blast's does its tray.
            let level = &ctx.first_level(0).level;
            let scene = ctx.game.scene(level, &ctx.game.start(level, 0));
            ctx.spaces.size = Size::around([ctx.spaces.size, scene.size]);
        }
        Ok(ctx)
    }

    pub(super) fn load(&self, level: &Level) -> Result<LoadedLevel<G>> {
        let own = level.size();
        let loaded = match self.size.filter(|size| !size.holds(own)) {
            Some(size) => {
                Err(Error::Invalid(format!("it is {own}, and the boards have size={size}")))
            }
            None => self.game.load(level.data()),
        };
        let (par, digest) = (level.par(), digest(level.data()) as u32);
        Ok(LoadedLevel {
            level: loaded.map_err(|error| error.in_level(level.name()))?,
            par,
            digest,
        })
    }

    /// Puts a level at an index. No slot may point to the one that was put there before.
    pub(super) fn put(&mut self, index: usize, level: &Level, loaded: LoadedLevel<G>) {
        self.config.levels.put(index, level.clone());
        self.changed.insert(index, Arc::new(loaded));
    }

    /// A context that has the changes of a snapshot in place of its own.
    pub(super) fn for_snapshot(self: &Arc<Self>, snapshot: &Snapshot) -> Result<Arc<Self>> {
        if snapshot.changes == self.config.levels.encode_changes() {
            return Ok(self.clone());
        }
        let levels = self.config.levels.with_changes(&snapshot.changes)?;
        let load = |(index, level)| Ok((index, Arc::new(self.load(level)?)));
        let changed = levels.changed().map(load).collect::<Result<_>>()?;
        let config = TaskConfig { levels, ..self.config.clone() };
        Ok(Arc::new(Self { config, changed, ..Self::clone(self) }))
    }

    #[inline(always)]
    pub(super) fn level(&self, index: usize) -> &LoadedLevel<G> {
        match self.changed.is_empty() {
            true => self.first_level(index),
            false => self.changed_level(index),
        }
    }

    #[inline(never)]
    fn changed_level(&self, index: usize) -> &LoadedLevel<G> {
        self.changed.get(&index).map_or_else(|| self.first_level(index), Arc::as_ref)
    }

    /// The level that the task started with at this index. It lives as long as any copy of `self`.
    #[inline(always)]
    pub(super) fn first_level(&self, index: usize) -> &LoadedLevel<G> {
        self.loaded[index].get_or_init(|| {
            let loaded = self.config.levels.base.get(index).and_then(|level| self.load(&level));
            loaded.expect("a shipped pool lists only seeds that its generator accepts")
        })
    }

    #[inline(always)]
    pub(super) fn prefetch_level(&self, index: usize) {
        if let Some(entry) = self.loaded.get(index) {
            memory::prefetch(entry);
        }
    }

    /// Prefetches what a level keeps behind a pointer. The level itself has to be read for that.
    #[inline(always)]
    pub(super) fn prefetch_start(&self, index: usize) {
        if let Some(loaded) = self.loaded.get(index).and_then(OnceLock::get) {
            self.game.prefetch(&loaded.level);
        }
    }

    /// The index of the level that an episode's seed selects.
    #[inline(always)]
    pub(super) fn pick_level(&self, seed: u64) -> usize {
        if self.config.levels.len() == 1 {
            return 0;
        }
        self.config.levels.sample(Rng::derive(seed, LEVEL))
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

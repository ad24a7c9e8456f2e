//! Runs any [`Game`] as an [`Env`] (`single.rs`) or a [`VecEnv`] (`batch.rs`).
//!
//! A *slot* is one environment: the game's state and its episode's statistics (`slot.rs`). A batch
//! stores its slots in *blocks* of 64, with one array for each field (`block.rs`). A slot's index
//! in its block is its *lane*, so a set of lanes is a `u64`. The rules and the levels are shared by
//! all slots (`context.rs`), and the output is allocated once (`buffers.rs`).
//!
//! # A step of a batch
//!
//! 1. `BatchEnv::step` (`batch.rs`) checks the actions and makes a `StepJob` of all the blocks.
//! 2. A short job runs on the calling thread. A long one is split into ranges of blocks
//!    (`scheduler.rs`), which the caller and the workers take from a queue (`thread_pool.rs`).
//! 3. `StepJob::run` (`step.rs`) takes each block through four phases while it is in the cache:
//!    - `apply_actions` runs the rules and the time limit, and writes the rewards and the flags;
//!    - `report_episodes` writes the statistics of the episodes that ended;
//!    - `autoreset` saves their final observations and starts the next episodes;
//!    - `observe` writes the observations and the masks (`observe.rs`). The game draws bitboards on
//!      a `RowCanvas`, which expands them to bytes (`row_canvas.rs`). A game with columns
//!      may draw a whole block at once instead (`whole_block.rs`, `transpose.rs`).
//!      `crop.rs` cuts them down to the cells around the player, and `rgb.rs` draws pictures.
//! 4. On the calling thread, the finished episodes go to the recorder, if there is one, and the
//!    caller gets views of the buffers.
//!
//! The hot loops are compiled for each instruction set and chosen at run time by
//! [`Isa`](crate::Isa). Outside the step, `changes.rs` changes a batch's levels, `sample.rs`
//! samples random legal actions, `afterstates.rs` lists afterstates, `simulator.rs` serves searches,
//! and `memory.rs` has the prefetching.

mod afterstates;
mod batch;
mod block;
mod buffers;
mod changes;
mod context;
mod copies;
mod crop;
mod memory;
mod observe;
mod rgb;
mod row_canvas;
mod sample;
mod scheduler;
mod simulator;
mod single;
mod slot;
mod step;
mod thread_pool;
mod tiles;
mod transpose;
mod whole_block;

use std::marker::PhantomData;
use std::sync::Arc;

use rayon::prelude::*;

use self::context::TaskContext;
pub use self::memory::prefetch;
use crate::factory::{EnvFactory, TaskConfig};
use crate::lanes::{Lanes, StateArray};
use crate::{Env, Game, Level, Result, Rules, Solver, Spaces, Task, VecEnv, VecOptions};

impl Rules {
    /// Rules that a batch applies to one state at a time, through [`Game::step`].
    pub fn new<G: Solver>(game: G) -> Self {
        Self::of_engine::<G, StateArray<G>>(game)
    }

    /// Rules that a batch applies to 64 states at once, through the game's own [`Lanes`].
    /// WebAssembly steps one at a time, which keeps the download small.
    pub fn with_lanes<G: Solver, L: Lanes<G>>(game: G) -> Self {
        if cfg!(target_family = "wasm") { Self::new(game) } else { Self::of_engine::<G, L>(game) }
    }

    fn of_engine<G: Solver, L: Lanes<G>>(game: G) -> Self {
        Self(Box::new(|config| {
            let ctx = Arc::new(TaskContext::new(game, config)?);
            Ok(Arc::new(Engine::<G, L> { ctx, lanes: PhantomData }))
        }))
    }
}

/// Makes the environments of one task.
struct Engine<G: Game, L> {
    ctx: Arc<TaskContext<G>>,
    lanes: PhantomData<L>,
}

impl<G: Solver, L: Lanes<G>> EnvFactory for Engine<G, L> {
    fn config(&self) -> &TaskConfig {
        &self.ctx.config
    }

    fn spaces(&self) -> &Spaces {
        &self.ctx.spaces
    }

    fn check_level(&self, level: &Level) -> Result<()> {
        self.ctx.load(level).map(drop)
    }

    fn warm(&self) {
        (0..self.ctx.config.levels.len())
            .into_par_iter()
            .for_each(|index| _ = self.ctx.level(index));
    }

    fn single(&self, task: Task, seed: u64) -> Box<dyn Env> {
        let slot = slot::Slot::begin(&self.ctx, seed, self.ctx.pick_level(seed));
        Box::new(single::SingleEnv::<G, L>::new(task, self.ctx.clone(), slot))
    }

    fn batch(&self, task: Task, options: VecOptions) -> Result<Box<dyn VecEnv>> {
        Ok(Box::new(batch::BatchEnv::<G, L>::new(task, self.ctx.clone(), options)?))
    }
}

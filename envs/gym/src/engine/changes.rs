//! Changing the levels of a batch while it runs.
//!
//! A slot points to its loaded level, so a level that is replaced must outlive the episodes on it.
//! Each such slot therefore moves to a [private](crate::PRIVATE_LEVELS) copy first.

use std::marker::PhantomData;
use std::ops::Range;
use std::sync::Arc;

use super::Engine;
use super::batch::BatchEnv;
use super::context::TaskContext;
use super::slot::Slot;
use crate::{Error, Lanes, Level, PRIVATE_LEVELS, Result, Solver, Task};

/// `task` with the levels of `ctx`.
pub(super) fn task_of<G: Solver, L: Lanes<G>>(task: &Task, ctx: &Arc<TaskContext<G>>) -> Task {
    let factory = Arc::new(Engine::<G, L> { ctx: ctx.clone(), lanes: PhantomData });
    Task { factory, ..task.clone() }
}

impl<G: Solver, L: Lanes<G>> BatchEnv<G, L> {
    /// Changes the context. It is copied only if a task or an environment elsewhere still has it, so
    /// adding levels one by one takes linear time.
    fn change<T>(&mut self, change: impl FnOnce(&mut TaskContext<G>) -> T) -> T {
        self.task = self.first_task.clone();
        let result = change(Arc::make_mut(&mut self.ctx));
        self.task = task_of::<G, L>(&self.first_task, &self.ctx);
        result
    }

    pub(super) fn add(&mut self, levels: &[Level]) -> Result<Range<usize>> {
        let first = self.ctx.config.levels.len();
        if first + levels.len() > PRIVATE_LEVELS {
            return Err(Error::Invalid(format!("a task has at most {PRIVATE_LEVELS} levels")));
        }
        let loaded = levels.iter().map(|level| self.ctx.load(level)).collect::<Result<Vec<_>>>()?;
        self.change(|ctx| {
            (first..)
                .zip(levels)
                .zip(loaded)
                .for_each(|((index, level), it)| ctx.put(index, level, it));
            ctx.config.levels.extend_weights()
        })?;
        Ok(first..first + levels.len())
    }

    pub(super) fn replace(&mut self, levels: &[(usize, Level)]) -> Result<()> {
        let source = &self.ctx.config.levels;
        let load = |(index, level): &(usize, Level)| {
            source.check_index(*index).and_then(|()| self.ctx.load(level))
        };
        let loaded = levels.iter().map(load).collect::<Result<Vec<_>>>()?;
        let replaced =
            std::collections::HashSet::<_>::from_iter(levels.iter().map(|(index, _)| *index));
        for slot in 0..self.num_envs {
            let index = self.id(slot).level();
            if replaced.contains(&index) {
                let level = self.ctx.config.levels.get(index)?.into_owned();
                self.make_private(slot, &level, |ctx, old, index| old.moved_to(ctx, index))?;
            }
        }
        self.change(|ctx| {
            levels.iter().zip(loaded).for_each(|((index, level), it)| ctx.put(*index, level, it))
        });
        Ok(())
    }

    pub(super) fn reweigh(&mut self, weights: Option<&[f32]>) -> Result<()> {
        self.change(|ctx| ctx.config.levels.set_weights(weights.map(<[f32]>::to_vec)))
    }

    /// Makes `level` a slot's private level. `update` gets the slot and that level's index, and must
    /// return a slot that is on it, since the private level before it is gone.
    pub(super) fn make_private(
        &mut self,
        slot: usize,
        level: &Level,
        update: impl FnOnce(&TaskContext<G>, Slot<G>, usize) -> Slot<G>,
    ) -> Result<()> {
        let (loaded, index, old) = (self.ctx.load(level)?, PRIVATE_LEVELS + slot, self.get(slot));
        self.change(|ctx| ctx.put(index, level, loaded));
        self.set(slot, &update(&self.ctx, old, index));
        Ok(())
    }
}

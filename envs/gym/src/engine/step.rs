//! Steps each block: applies the actions, reports and resets finished episodes, and observes.
//!
//! Each phase is a separate loop over a set of lanes. That keeps the branch on an episode's end out
//! of the rules' loop, and lets the cache misses for the new levels overlap.

use std::mem::needs_drop;

use super::block::Block;
use super::buffers::{BuffersMut, take};
use super::context::TaskContext;
use super::observe::{MaskKernel, write_observations};
use super::scheduler::BlockJob;
use super::slot::Slot;
use crate::lanes::lane_indices;
use crate::{Action, Autoreset, Game, LANES, Lanes, Status};

/// Consecutive blocks with their output.
pub(super) struct BlockRange<'a, G: Game, L> {
    pub ctx: &'a TaskContext<G>,
    pub blocks: &'a mut [Block<G, L>],
    pub out: BuffersMut<'a>,
}

/// One block with its output.
pub(super) struct BlockStepper<'a, G: Game, L> {
    ctx: &'a TaskContext<G>,
    block: &'a mut Block<G, L>,
    out: BuffersMut<'a>,
}

impl<G: Game, L: Lanes<G>> BlockRange<'_, G, L> {
    /// Splits off the first `blocks`, or all that are left.
    fn split_off(&mut self, blocks: usize) -> Self {
        Self {
            ctx: self.ctx,
            blocks: take(&mut self.blocks, blocks),
            out: self.out.take(blocks * LANES),
        }
    }
}

/// One step of every slot in a range of blocks.
pub(super) struct StepJob<'a, G: Game, L> {
    pub range: BlockRange<'a, G, L>,
    pub actions: &'a [Action],
    pub autoreset: Autoreset,
    /// If not, the step writes no observation, and the masks only as bits.
    pub observes: bool,
}

impl<G: Game, L: Lanes<G>> BlockJob for StepJob<'_, G, L> {
    fn blocks(&self) -> usize {
        self.range.blocks.len()
    }

    fn split_off(&mut self, blocks: usize) -> Self {
        let (actions, rest) = self.actions.split_at(self.actions.len().min(blocks * LANES));
        self.actions = rest;
        Self { range: self.range.split_off(blocks), actions, ..*self }
    }

    fn run(self) {
        for (mut stepper, actions) in self.range.zip(self.actions.chunks(LANES)) {
            let (ended, was_over) = stepper.apply_actions(actions);
            stepper.report_episodes(ended);
            // `was_over` holds the episodes that had ended before this step, and ignored it.
            match self.autoreset {
                Autoreset::SameStep => stepper.autoreset(ended | was_over, self.observes),
                Autoreset::NextStep => {
                    stepper.autoreset(was_over, false);
                    stepper.reset_step_results(was_over);
                }
                Autoreset::Disabled => {}
            }
            match self.observes {
                true => stepper.observe_all(),
                false => stepper.write_masks(stepper.block.all(), false),
            }
        }
    }
}

impl<'a, G: Game, L: Lanes<G>> Iterator for BlockRange<'a, G, L> {
    type Item = BlockStepper<'a, G, L>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        Some(BlockStepper {
            ctx: self.ctx,
            block: self.blocks.split_off_first_mut()?,
            out: self.out.take(LANES),
        })
    }

    fn nth(&mut self, skipped: usize) -> Option<Self::Item> {
        self.split_off(skipped);
        self.next()
    }
}

impl<G: Game, L: Lanes<G>> BlockStepper<'_, G, L> {
    /// Rewrites the output of the lanes in `set`, after a reset or a restore.
    pub(super) fn refresh(&mut self, set: u64) {
        let set = set & self.block.all();
        self.reset_step_results(set);
        self.out.ended[0] &= !set;
        let over = lane_indices(set).filter(|&i| self.block.statuses[i].is_over());
        self.observe_final(over.fold(0, |all, i| all | 1 << i));
        self.observe(set);
    }

    /// Applies the rules. Returns the sets of lanes that ended now and that had ended before.
    fn apply_actions(&mut self, actions: &[Action]) -> (u64, u64) {
        let (ctx, block, out) = (self.ctx, &mut *self.block, &mut self.out);
        let padded;
        let actions = match actions.first_chunk() {
            Some(whole) => whole,
            None => {
                padded = std::array::from_fn(|lane| actions.get(lane).copied().unwrap_or(0));
                &padded
            }
        };
        ctx.config.isa.run(
            #[inline(always)]
            move || {
                let step = block.step(ctx, actions);
                copy_lanes(out.rewards, &step.rewards);
                copy_lanes(out.terminated, &step.terminated);
                copy_lanes(out.truncated, &step.truncated);
                copy_lanes(out.illegal, &step.illegal);
                (step.over & !step.was_over, step.was_over)
            },
        )
    }

    /// Sets the reward and flags of the lanes in `set` to what they are after a reset.
    fn reset_step_results(&mut self, set: u64) {
        for i in lane_indices(set) {
            let (status, out) = (self.block.statuses[i], &mut self.out);
            (out.rewards[i], out.illegal[i]) = (0.0, false);
            (out.terminated[i], out.truncated[i]) =
                (status.is_terminated(), status == Status::Truncated);
        }
    }

    /// Writes the statistics of each episode that ended, and its state hash if it is recorded.
    fn report_episodes(&mut self, ended: u64) {
        self.out.ended[0] = ended;
        for i in lane_indices(ended) {
            self.out.episodes[i] = self.block.episode(self.ctx, i);
            if let Some(hash) = self.out.hashes.get_mut(i) {
                *hash = self.block.get(i).state_hash(self.ctx);
            }
        }
    }

    /// Starts the next episode of each lane in `set`, and may first save its final observation.
    fn autoreset(&mut self, set: u64, observes: bool) {
        let ctx = self.ctx;
        if set == 0 {
            return;
        }
        for i in lane_indices(set) {
            let id = &mut self.block.ids[i];
            *id = id.next(ctx);
            match needs_drop::<G::Level>() {
                true => ctx.prefetch_start(id.level()),
                false => ctx.prefetch_level(id.level()),
            }
        }
        if observes && let Some(obs) = &mut self.out.final_obs {
            // The other rows' final observations are of earlier steps.
            obs.keeps_others = false;
            self.observe_final(set);
        }
        let block = &mut *self.block;
        ctx.config.isa.run(
            #[inline(always)]
            || {
                for i in lane_indices(set) {
                    block.set(i, &Slot::of(ctx, block.ids[i]));
                    // The following episode's level is already known, so prefetch that too.
                    if ctx.config.levels.len() > 1 {
                        ctx.prefetch_level(block.ids[i].next(ctx).level());
                    }
                }
            },
        );
    }

    fn observe_final(&mut self, set: u64) {
        if let Some(obs) = &mut self.out.final_obs {
            write_observations(self.ctx, self.block, set, obs);
        }
    }

    pub(super) fn observe_all(&mut self) {
        self.observe(self.block.all());
    }

    fn observe(&mut self, set: u64) {
        write_observations(self.ctx, self.block, set, &mut self.out.obs);
        self.write_masks(set, true);
    }

    fn write_masks(&mut self, set: u64, as_bytes: bool) {
        let Self { ctx, block, out } = self;
        let lanes = set.trailing_zeros() as usize..LANES - set.leading_zeros() as usize;
        let masks =
            MaskKernel { ctx, block, lanes, bits: out.legal, bytes: as_bytes.then_some(out.masks) };
        ctx.config.isa.dispatch(masks);
    }
}

/// Copies the lanes in use. For a full block the length is constant, which avoids a `memcpy` call.
#[inline(always)]
fn copy_lanes<T: Copy>(out: &mut [T], lanes: &[T; LANES]) {
    match out.first_chunk_mut() {
        Some(whole) => *whole = *lanes,
        None => out.copy_from_slice(&lanes[..out.len()]),
    }
}

//! Observing states that are in no batch, such as afterstates and the states of a search.

use super::block::Block;
use super::buffers::{ObsRows, scratch_len};
use super::context::TaskContext;
use super::observe::write_observations;
use super::slot::{LevelRef, Slot};
use crate::{Game, LANES, Lanes};

/// Collects states in a block of its own, and writes their observations whenever that is full.
pub(super) struct Copies<'a, G: Game, L> {
    ctx: &'a TaskContext<G>,
    block: Block<G, L>,
    count: usize,
    /// The rows that are still to be written.
    out: ObsRows<'a>,
    scratch: Vec<u8>,
}

impl<'a, G: Game, L: Lanes<G>> Copies<'a, G, L> {
    /// `planes` and `features` need a row for each state. `any` is a state of the task.
    pub(super) fn new(
        ctx: &'a TaskContext<G>,
        any: Slot<G>,
        planes: &'a mut [u8],
        features: &'a mut [f32],
    ) -> Self {
        let (planes_len, features_len) = (ctx.spaces.planes_len(), ctx.spaces.features_len());
        Self {
            ctx,
            block: Block::new(ctx, &vec![any; LANES]),
            count: 0,
            out: ObsRows {
                keeps_others: true,
                planes,
                features,
                scratch: &mut [],
                planes_len,
                features_len,
                scratch_len: 0,
            },
            scratch: vec![0; scratch_len(&ctx.spaces)],
        }
    }

    #[inline(always)]
    pub(super) fn push(&mut self, level: LevelRef<G>, state: &G::State) {
        self.block.lanes.set(self.count, state);
        self.block.levels[self.count] = level;
        self.count += 1;
        if self.count == LANES {
            self.flush();
        }
    }

    /// Writes the observations of the states that are waiting. Call it after the last one.
    pub(super) fn flush(&mut self) {
        if self.count > 0 {
            let mut rows = ObsRows { scratch: &mut self.scratch, ..self.out.take(self.count) };
            write_observations(self.ctx, &self.block, u64::MAX >> (LANES - self.count), &mut rows);
        }
        self.count = 0;
    }
}

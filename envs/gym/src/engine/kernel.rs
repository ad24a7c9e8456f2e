//! The hot loops: play a block of slots, begin their new episodes, draw them.
//!
//! Each stage is a loop of its own over a set of slots held as bits. So whether an episode ends
//! is never a branch inside the rules' loop, and new levels are fetched from memory together.

use super::Core;
use super::block::Block;
use super::buffers::{BuffersMut, take};
use super::memory::prefetch;
use super::sharing::Divisible;
use super::show::{Masks, draw};
use super::slot::Slot;
use crate::lanes::lane_indices;
use crate::{Action, Autoreset, Game, LANES, Lanes, Status};

/// Consecutive blocks with their output.
pub(super) struct Part<'a, G: Game, L> {
    pub core: &'a Core<G>,
    pub blocks: &'a mut [Block<G, L>],
    pub out: BuffersMut<'a>,
}

/// One block with its output.
pub(super) struct Piece<'a, G: Game, L> {
    core: &'a Core<G>,
    block: &'a mut Block<G, L>,
    out: BuffersMut<'a>,
}

impl<G: Game, L: Lanes<G>> Part<'_, G, L> {
    /// Splits off the first `blocks`, or all that are left.
    fn split_off(&mut self, blocks: usize) -> Self {
        Self {
            core: self.core,
            blocks: take(&mut self.blocks, blocks),
            out: self.out.take(blocks * LANES),
        }
    }
}

/// A step of every slot of a part.
pub(super) struct Stepping<'a, G: Game, L> {
    pub part: Part<'a, G, L>,
    pub actions: &'a [Action],
    pub autoreset: Autoreset,
}

impl<G: Game, L: Lanes<G>> Divisible for Stepping<'_, G, L> {
    fn blocks(&self) -> usize {
        self.part.blocks.len()
    }

    fn split_off(&mut self, blocks: usize) -> Self {
        let (actions, rest) = self.actions.split_at(self.actions.len().min(blocks * LANES));
        self.actions = rest;
        Self { part: self.part.split_off(blocks), actions, autoreset: self.autoreset }
    }

    fn run(self) {
        for (mut piece, actions) in self.part.zip(self.actions.chunks(LANES)) {
            let (ended, was_over) = piece.play(actions);
            piece.report(ended);
            match self.autoreset {
                Autoreset::SameStep => piece.renew(ended | was_over),
                Autoreset::NextStep => {
                    piece.renew(was_over);
                    piece.clear_step(was_over);
                }
                Autoreset::Disabled => {}
            }
            piece.show(piece.block.all());
        }
    }
}

impl<'a, G: Game, L: Lanes<G>> Iterator for Part<'a, G, L> {
    type Item = Piece<'a, G, L>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        Some(Piece {
            core: self.core,
            block: self.blocks.split_off_first_mut()?,
            out: self.out.take(LANES),
        })
    }

    fn nth(&mut self, skipped: usize) -> Option<Self::Item> {
        self.split_off(skipped);
        self.next()
    }
}

impl<G: Game, L: Lanes<G>> Piece<'_, G, L> {
    /// Rewrites the output of some slots, after a reset or a restore.
    pub(super) fn refresh(&mut self, set: u64) {
        let set = set & self.block.all();
        self.clear_step(set);
        self.out.ended[0] &= !set;
        let over = lane_indices(set).filter(|&i| self.block.statuses[i].is_over());
        self.show_final(over.fold(0, |all, i| all | 1 << i));
        self.show(set);
    }

    /// Applies the rules. Returns the slots whose episode ended, and those that were already over.
    fn play(&mut self, actions: &[Action]) -> (u64, u64) {
        let (core, block, out) = (self.core, &mut *self.block, &mut self.out);
        let mut padded = [0; LANES];
        padded[..actions.len()].copy_from_slice(actions);
        core.settings.isa.run(
            #[inline(always)]
            move || {
                let step = block.step(core, &padded);
                copy_lanes(out.rewards, &step.rewards);
                copy_lanes(out.terminated, &step.terminated);
                copy_lanes(out.truncated, &step.truncated);
                copy_lanes(out.illegal, &step.illegal);
                (step.over & !step.was_over, step.was_over)
            },
        )
    }

    fn clear_step(&mut self, set: u64) {
        for i in lane_indices(set) {
            let (status, out) = (self.block.statuses[i], &mut self.out);
            (out.rewards[i], out.illegal[i]) = (0.0, false);
            (out.terminated[i], out.truncated[i]) =
                (status.is_terminated(), status == Status::Truncated);
        }
    }

    fn report(&mut self, ended: u64) {
        self.out.ended[0] = ended;
        for i in lane_indices(ended) {
            self.out.episodes[i] = self.block.episode(self.core, i);
            if let Some(hash) = self.out.hashes.get_mut(i) {
                *hash = self.block.get(i).state_hash(self.core);
            }
        }
    }

    /// Begins the next episode in each slot of `set`, after saving its last observation.
    fn renew(&mut self, set: u64) {
        if set == 0 {
            return;
        }
        let core = self.core;
        for i in lane_indices(set) {
            let tag = &mut self.block.tags[i];
            *tag = tag.next(core);
            prefetch(&core.built[tag.level()]);
        }
        self.show_final(set);
        let block = &mut *self.block;
        core.settings.isa.run(
            #[inline(always)]
            || {
                for i in lane_indices(set) {
                    block.set(i, &Slot::of(core, block.tags[i]));
                    // The level after this one then waits in a cache, and not in memory.
                    prefetch(&core.built[block.tags[i].next(core).level()]);
                }
            },
        );
    }

    fn show_final(&mut self, set: u64) {
        if let Some(frames) = &mut self.out.final_obs {
            draw(self.core, self.block, set, frames);
        }
    }

    fn show(&mut self, set: u64) {
        let Self { core, block, out } = self;
        draw(core, block, set, &mut out.obs);
        let lanes = set.trailing_zeros() as usize..LANES - set.leading_zeros() as usize;
        core.settings.isa.dispatch(Masks { core, block, lanes, bits: out.legal, bytes: out.masks });
    }
}

/// A whole block is a copy of fixed length, which needs no call.
#[inline(always)]
fn copy_lanes<T: Copy>(out: &mut [T], lanes: &[T; LANES]) {
    match out.first_chunk_mut() {
        Some(whole) => *whole = *lanes,
        None => out.copy_from_slice(&lanes[..out.len()]),
    }
}

//! The hot loops: play a block of slots, begin their new episodes, draw them.
//!
//! Each stage is a loop of its own over a set of slots held as bits. So whether an episode ends
//! is never a branch inside the rules' loop, and new levels are fetched from memory together.

use fearless_simd::Simd;

use super::Core;
use super::block::Block;
use super::buffers::{BuffersMut, FramesMut, take};
use super::slot::Slot;
use crate::canvas::{FLAT, PACKED, PLANES, Row, widen};
use crate::isa::Kernel;
use crate::{Action, Autoreset, Bits, Game, LANES, Lanes, ObsKind, Status};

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

#[inline(always)]
fn members(set: u64) -> impl Iterator<Item = usize> {
    // The remainder changes nothing, and spares every bounds check on a column.
    Bits([set]).indices().map(|lane| lane % LANES)
}

impl<G: Game, L: Lanes<G>> Part<'_, G, L> {
    /// Splits off the first `blocks`, or all that are left.
    pub(super) fn split_off(&mut self, blocks: usize) -> Self {
        Self {
            core: self.core,
            blocks: take(&mut self.blocks, blocks),
            out: self.out.take(blocks * LANES),
        }
    }

    /// Steps every slot.
    pub(super) fn step(self, actions: &[Action], autoreset: Autoreset) {
        for (mut piece, actions) in self.zip(actions.chunks(LANES)) {
            let (ended, was_over) = piece.play(actions);
            piece.report(ended);
            match autoreset {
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
        let over = members(set).filter(|&i| self.block.statuses[i].is_over());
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
        for i in members(set) {
            let (status, out) = (self.block.statuses[i], &mut self.out);
            (out.rewards[i], out.illegal[i]) = (0.0, false);
            (out.terminated[i], out.truncated[i]) =
                (status.is_terminated(), status == Status::Truncated);
        }
    }

    fn report(&mut self, ended: u64) {
        self.out.ended[0] = ended;
        for i in members(ended) {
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
        let mut next = [(0, 0); LANES];
        for i in members(set) {
            let seed = self.block.tags[i].next_seed();
            next[i] = (seed, core.pick(seed));
            prefetch(&core.built[next[i].1]);
        }
        self.show_final(set);
        let block = &mut *self.block;
        core.settings.isa.run(
            #[inline(always)]
            || {
                for i in members(set) {
                    block.set(i, &Slot::begin(core, next[i].0, next[i].1));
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
        core.settings.isa.dispatch(Masks { core, block, set, bits: out.legal, bytes: out.masks });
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

/// Starts to fetch the head of a value into the cache. A large pool is not there by itself.
#[inline(always)]
fn prefetch<T>(value: &T) {
    #[cfg(target_arch = "x86_64")]
    for offset in (0..size_of::<T>().min(1024) + 63).step_by(64) {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        let line =
            std::ptr::from_ref(value).cast::<i8>().wrapping_add(offset.min(size_of::<T>() - 1));
        // SAFETY: a prefetch reads nothing and cannot fault, and SSE is part of x86-64.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(line) };
    }
    let _ = value;
}

pub(super) fn draw<G: Game, L: Lanes<G>>(
    core: &Core<G>,
    block: &Block<G, L>,
    set: u64,
    frames: &mut FramesMut<'_>,
) {
    let isa = core.settings.isa;
    match core.spaces.obs {
        ObsKind::Planes => isa.dispatch(Draw::<G, L, PLANES> { core, block, set, frames }),
        ObsKind::Packed => isa.dispatch(Draw::<G, L, PACKED> { core, block, set, frames }),
        ObsKind::Flat => isa.dispatch(Draw::<G, L, FLAT> { core, block, set, frames }),
    }
}

struct Draw<'a, 'b, G: Game, L, const FORM: u8> {
    core: &'a Core<G>,
    block: &'a Block<G, L>,
    set: u64,
    frames: &'a mut FramesMut<'b>,
}

impl<G: Game, L: Lanes<G>, const FORM: u8> Kernel for Draw<'_, '_, G, L, FORM> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Self { core, block, set, frames } = self;
        let (planes, features) = (&mut *frames.planes, &mut *frames.features);
        let (planes_len, features_len) = (frames.planes_len, frames.features_len);
        let (cells, own) = (core.spaces.layout.size.area(), core.spaces.layout.features.len());
        for i in members(set) {
            let planes = &mut planes[i * planes_len..][..planes_len];
            let features = &mut features[i * features_len..][..features_len];
            let mut row = Row::<S, FORM>::new(simd, cells, planes, features, own);
            block.lanes.observe(&core.game, block.levels[i].get(core), i, &mut row);
        }
    }
}

struct Masks<'a, G: Game, L> {
    core: &'a Core<G>,
    block: &'a Block<G, L>,
    set: u64,
    bits: &'a mut [u64],
    bytes: &'a mut [u8],
}

impl<G: Game, L: Lanes<G>> Kernel for Masks<'_, G, L> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let words = Core::<G>::WORDS;
        for i in members(self.set) {
            let bits = &mut self.bits[i * words..][..words];
            let bytes = &mut self.bytes[i * G::ACTIONS..][..G::ACTIONS];
            let (level, status) = (self.block.levels[i], self.block.statuses[i]);
            self.block.lanes.with(
                i,
                #[inline(always)]
                |state| self.core.legal(level, state, status, bits),
            );
            let (whole, rest) = bytes.as_chunks_mut();
            for (bytes, &bits) in whole.iter_mut().zip(&*bits) {
                widen(simd, [bits], bytes);
            }
            let (fours, odd) = rest.as_chunks_mut::<4>();
            let mut last = bits[words - 1];
            for bytes in fours {
                // The product has the four bits every seven places, so bit k is also at 8k.
                *bytes = (((last as u32 & 0xf) * 0x0020_4081) & 0x0101_0101).to_le_bytes();
                last >>= 4;
            }
            odd.iter_mut().zip(0..3).for_each(|(byte, bit)| *byte = (last >> bit) as u8 & 1);
        }
    }
}

//! The hot loops: play a block of slots, begin their new episodes, draw them.
//!
//! Each stage is a loop of its own over a set of slots held as bits. So whether an episode ends
//! is never a branch inside the rules' loop, and new levels are fetched from memory together.

use fearless_simd::Simd;

use super::Core;
use super::buffers::{BLOCK, BuffersMut, FramesMut, take};
use super::slot::Slot;
use crate::canvas::{FLAT, PACKED, PLANES, Row, spill, widen};
use crate::isa::Kernel;
use crate::{Action, Autoreset, Bits, Game, ObsKind, Status, Transition};

/// Consecutive slots with their output, from the start of a block.
pub(super) struct Part<'a, G: Game> {
    pub core: &'a Core<G>,
    pub slots: &'a mut [Slot<G>],
    pub out: BuffersMut<'a>,
}

#[inline(always)]
fn members(set: u64) -> impl Iterator<Item = usize> {
    Bits([set]).indices()
}

impl<G: Game> Part<'_, G> {
    /// Splits off the first `slots`, a whole number of blocks, or all that are left.
    #[inline(always)]
    pub(super) fn take(&mut self, slots: usize) -> Option<Self> {
        let (core, out) = (self.core, self.out.take(slots));
        Some(Self { core, slots: take(&mut self.slots, slots), out })
            .filter(|p| !p.slots.is_empty())
    }

    /// Steps every slot.
    pub(super) fn step(mut self, actions: &[Action], autoreset: Autoreset) {
        for actions in actions.chunks(BLOCK) {
            let Some(mut block) = self.take(BLOCK) else { break };
            let (ended, was_over) = block.play(actions);
            block.report(ended);
            match autoreset {
                Autoreset::SameStep => block.renew(ended | was_over),
                Autoreset::NextStep => {
                    block.renew(was_over);
                    members(was_over).for_each(|i| block.clear_step(i));
                }
                Autoreset::Disabled => {}
            }
            block.show(u64::MAX >> (BLOCK - actions.len()));
        }
    }

    /// Rewrites the output of some slots of one block, after a reset or a restore.
    pub(super) fn refresh(&mut self, set: u64) {
        members(set).for_each(|i| self.clear_step(i));
        self.out.ended[0] &= !set;
        let over = members(set).filter(|&i| self.slots[i].status.is_over());
        self.show_final(over.fold(0, |all, i| all | 1 << i));
        self.show(set);
    }

    /// Applies the rules. Returns the slots whose episode ended, and those that were already over.
    fn play(&mut self, actions: &[Action]) -> (u64, u64) {
        let (core, count) = (self.core, actions.len());
        let (slots, out) = (&mut self.slots[..count], &mut self.out);
        let (rewards, illegal) = (&mut out.rewards[..count], &mut out.illegal[..count]);
        let (terminated, truncated) = (&mut out.terminated[..count], &mut out.truncated[..count]);
        core.settings.isa.run(
            #[inline(always)]
            move || {
                let (mut over, mut was_over) = (0, 0);
                for i in 0..count {
                    if slots[i].status.is_over() {
                        was_over |= 1 << i;
                    }
                    let step = slots[i].step(core, actions[i], &mut ());
                    (rewards[i], illegal[i]) = (step.reward, step.illegal);
                    (terminated[i], truncated[i]) = flags(step);
                    over |= u64::from(step.status.is_over()) << i;
                }
                (over & !was_over, was_over)
            },
        )
    }

    fn clear_step(&mut self, i: usize) {
        let step = Transition { reward: 0.0, status: self.slots[i].status, illegal: false };
        (self.out.rewards[i], self.out.illegal[i]) = (step.reward, step.illegal);
        (self.out.terminated[i], self.out.truncated[i]) = flags(step);
    }

    fn report(&mut self, ended: u64) {
        self.out.ended[0] = ended;
        for i in members(ended) {
            self.out.episodes[i] = self.slots[i].episode(self.core);
            if let Some(hash) = self.out.hashes.get_mut(i) {
                *hash = self.slots[i].state_hash(self.core);
            }
        }
    }

    /// Begins the next episode in each slot of `set`, after saving its last observation.
    fn renew(&mut self, set: u64) {
        if set == 0 {
            return;
        }
        let core = self.core;
        let mut next = [(0, 0); BLOCK];
        for i in members(set) {
            let seed = self.slots[i].next_seed();
            next[i] = (seed, core.pick(seed));
            prefetch(&core.built[next[i].1]);
        }
        self.show_final(set);
        let slots = &mut *self.slots;
        core.settings.isa.run(
            #[inline(always)]
            || {
                for i in members(set) {
                    slots[i] = Slot::begin(core, next[i].0, next[i].1);
                }
            },
        );
    }

    fn show_final(&mut self, set: u64) {
        if let Some(frames) = &mut self.out.final_obs {
            draw(self.core, self.slots, set, frames);
        }
    }

    fn show(&mut self, set: u64) {
        let Self { core, slots, out } = self;
        draw(core, slots, set, &mut out.obs);
        core.settings.isa.dispatch(Masks { core, slots, set, bits: out.legal, bytes: out.masks });
    }
}

#[inline(always)]
fn flags(step: Transition) -> (bool, bool) {
    (step.status.is_terminated(), step.status == Status::Truncated)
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

fn draw<G: Game>(core: &Core<G>, slots: &[Slot<G>], set: u64, frames: &mut FramesMut<'_>) {
    let isa = core.settings.isa;
    match core.spaces.obs {
        ObsKind::Planes => isa.dispatch(Draw::<G, PLANES> { core, slots, set, frames }),
        ObsKind::Packed => isa.dispatch(Draw::<G, PACKED> { core, slots, set, frames }),
        ObsKind::Flat => isa.dispatch(Draw::<G, FLAT> { core, slots, set, frames }),
    }
}

struct Draw<'a, 'b, G: Game, const FORM: u8> {
    core: &'a Core<G>,
    slots: &'a [Slot<G>],
    set: u64,
    frames: &'a mut FramesMut<'b>,
}

impl<G: Game, const FORM: u8> Kernel for Draw<'_, '_, G, FORM> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Self { core, slots, set, frames } = self;
        let (planes, features) = (&mut *frames.planes, &mut *frames.features);
        let (planes_len, features_len) = (frames.planes_len, frames.features_len);
        let (cells, own) = (core.spaces.layout.size.area(), core.spaces.layout.features.len());
        for i in members(set) {
            let planes = &mut planes[i * planes_len..][..planes_len];
            let features = &mut features[i * features_len..][..features_len];
            let mut row = Row::<S, FORM>::new(simd, cells, planes, features, own);
            core.game.observe(slots[i].level(core), &slots[i].state, &mut row);
        }
    }
}

struct Masks<'a, G: Game> {
    core: &'a Core<G>,
    slots: &'a [Slot<G>],
    set: u64,
    bits: &'a mut [u64],
    bytes: &'a mut [u8],
}

impl<G: Game> Kernel for Masks<'_, G> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let words = Core::<G>::WORDS;
        for i in members(self.set) {
            let bits = &mut self.bits[i * words..][..words];
            let bytes = &mut self.bytes[i * G::ACTIONS..][..G::ACTIONS];
            self.slots[i].legal(self.core, bits);
            for (word, &bits) in bits[..G::ACTIONS / 64].iter().enumerate() {
                spill(bytes, 64 * word, widen(simd, bits));
            }
            // The product has a copy of the seven bits every seven places, so bit k is also at 8k.
            for (group, bytes) in bytes[G::ACTIONS / 64 * 64..].chunks_mut(7).enumerate() {
                let seven = bits[words - 1] >> (7 * group) & 0x7f;
                let spread = seven.wrapping_mul(0x0000_0408_1020_4081) & 0x0101_0101_0101_0101;
                bytes.copy_from_slice(&spread.to_le_bytes()[..bytes.len()]);
            }
        }
    }
}

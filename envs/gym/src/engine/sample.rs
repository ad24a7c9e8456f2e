//! Samples a uniformly random legal action from each mask.

use std::hint::select_unpredictable;
use std::marker::PhantomData;

use fearless_simd::Simd;

use super::buffers::take;
use super::scheduler::BlockJob;
use crate::isa::Kernel;
use crate::{Action, Game, Isa, LANES, Rng};

/// The position of the n-th set bit among the lowest `width` of a word, without a branch.
#[inline(always)]
fn nth_bit(mut word: u64, width: usize, mut n: u64) -> u64 {
    let mut position = 0;
    for round in (0..width.next_power_of_two().ilog2()).rev() {
        let half = 1 << round;
        let below = u64::from((word & ((1 << half) - 1)).count_ones());
        let skipped = select_unpredictable(n >= below, half, 0);
        n = select_unpredictable(n >= below, n.wrapping_sub(below), n);
        (word, position) = (word >> skipped, position + skipped);
    }
    position
}

/// Finds the n-th set bit of a mask. Returns its word, the action of that word's bit 0, and the
/// bit's rank within the word.
#[inline(always)]
fn nth_word(mask: &[u64], n: u64) -> (u64, u64, u64) {
    let (mut word, mut first, mut running, mut before) = (mask[0], 0, 0, 0);
    for i in 1..mask.len() {
        running += u64::from(mask[i - 1].count_ones());
        word = select_unpredictable(n >= running, mask[i], word);
        first = select_unpredictable(n >= running, 64 * i as u64, first);
        before = select_unpredictable(n >= running, running, before);
    }
    (word, first, n - before)
}

/// One of the set bits of a mask of four. Its tables are words, which a vector can shift.
#[inline(always)]
fn sample_of_four(mask: u64, rng: &mut Rng) -> Action {
    const COUNTS: u64 = 0x4332_3221_3221_2110;
    // For each mask, the positions of its first and second bit, and of its third and fourth.
    const POSITIONS: [u64; 2] = {
        let (mut words, mut i) = ([0; 2], 0);
        while i < 64 {
            let (mask, bit) = (i / 4, i % 4);
            let rank = (mask as u32 & ((1 << bit) - 1)).count_ones() as u64;
            words[rank as usize / 2] |= ((mask >> bit & 1) * bit) << (4 * mask + 2 * (rank % 2));
            i += 1;
        }
        words
    };
    let at = 4 * (mask % 16);
    let n = u64::from(rng.below_u32((COUNTS >> at & 7) as u32));
    (select_unpredictable(n >= 2, POSITIONS[1], POSITIONS[0]) >> (at + 2 * (n % 2)) & 3) as Action
}

/// One of the set bits of `mask`, which has `actions` bits and is not empty.
#[inline(always)]
fn sample_action<S: Simd>(simd: S, mask: &[u64], actions: usize, rng: &mut Rng) -> Action {
    if actions <= 4 {
        return sample_of_four(mask[0], rng);
    }
    let count: u32 = mask.iter().map(|word| word.count_ones()).sum();
    // AVX2 has no vector popcount, so long masks are faster with the scalar `pdep`.
    #[cfg(target_arch = "x86_64")]
    if actions > 16 && simd.level().as_avx2().is_some() && simd.level().as_avx512().is_none() {
        let (word, first, n) = nth_word(mask, rng.below(count as usize) as u64);
        // SAFETY: that level is only reported for a machine that has BMI2 as well.
        let bit = unsafe { std::arch::x86_64::_pdep_u64(1 << n, word) };
        return (first + u64::from(bit.trailing_zeros())) as Action;
    }
    let _ = simd;
    let (word, first, n) = nth_word(mask, rng.below_u32(count).into());
    (first + nth_bit(word, actions.min(64), n)) as Action
}

/// Samples an action from each mask. Each uses exactly one random number, so the result does not
/// depend on how the job is split.
pub(super) struct SampleJob<'a, G> {
    pub masks: &'a [u64],
    pub actions: &'a mut [Action],
    pub rng: Rng,
    pub isa: Isa,
    pub game: PhantomData<G>,
}

impl<G: Game> BlockJob for SampleJob<'_, G> {
    fn blocks(&self) -> usize {
        self.actions.len().div_ceil(LANES)
    }

    fn split_off(&mut self, blocks: usize) -> Self {
        let (actions, rng) = (take(&mut self.actions, blocks * LANES), self.rng);
        let (masks, rest) = self.masks.split_at(actions.len() * G::ACTIONS.div_ceil(64));
        (self.masks, self.rng) = (rest, rng.skipping(actions.len()));
        Self { masks, actions, rng, ..*self }
    }

    fn run(self) {
        self.isa.dispatch(self);
    }
}

impl<G: Game> Kernel for SampleJob<'_, G> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Self { masks, actions, mut rng, .. } = self;
        let all = u64::MAX >> 64usize.saturating_sub(G::ACTIONS);
        // Fast path if all actions are legal everywhere. Testing the first mask usually rules it
        // out.
        if G::ACTIONS <= 64 && masks[0] == all && masks.iter().fold(all, |a, b| a & b) == all {
            for action in actions {
                *action = rng.below_u32(G::ACTIONS as u32) as Action;
            }
            return;
        }
        for (action, mask) in actions.iter_mut().zip(masks.chunks_exact(G::ACTIONS.div_ceil(64))) {
            *action = sample_action(simd, mask, G::ACTIONS, &mut rng);
        }
    }
}

#[cfg(test)]
mod tests {
    use fearless_simd::{Fallback, Level, dispatch};

    use super::*;
    use crate::Bits;

    #[test]
    fn a_sample_is_the_nth_set_bit() {
        let mut rng = Rng::new(0);
        for _ in 0..20_000 {
            let (actions, density) = ([4, 8, 16, 64, 194][rng.below(5)], rng.range(1..=100));
            let mut legal: Vec<usize> = (0..actions).filter(|_| rng.percent(density)).collect();
            if legal.is_empty() {
                legal.push(actions - 1);
            }
            let mask = legal.iter().fold(Bits::<4>::EMPTY, |all, &a| all | Bits::single(a));
            let expected = legal[rng.clone().below(legal.len())];
            let mask = &mask.0[..actions.div_ceil(64)];
            let plain = sample_action(Fallback::new(), mask, actions, &mut rng.clone());
            let best =
                dispatch!(Level::new(), simd => sample_action(simd, mask, actions, &mut rng));
            assert_eq!([plain, best].map(usize::from), [expected; 2]);
        }
    }
}

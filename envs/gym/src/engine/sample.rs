//! Drawing uniformly among the set bits of masks.

use std::hint::select_unpredictable;
use std::marker::PhantomData;

use fearless_simd::Simd;

use crate::isa::Kernel;
use crate::{Action, Game, Rng};

/// `NTH_BIT[byte][n]` is the position of the n-th set bit of `byte`.
static NTH_BIT: [[u8; 8]; 256] = {
    let mut table = [[0; 8]; 256];
    let mut byte = 0;
    while byte < 256 {
        let (mut rest, mut n) = (byte as u8, 0);
        while rest != 0 {
            table[byte][n] = rest.trailing_zeros() as u8;
            (rest, n) = (rest & (rest - 1), n + 1);
        }
        byte += 1;
    }
    table
};

/// The position of the n-th set bit of a word, without a branch.
#[inline(always)]
fn nth_bit<S: Simd>(simd: S, word: u64, n: u32) -> u32 {
    #[cfg(target_arch = "x86_64")]
    if simd.level().as_avx2().is_some() {
        // SAFETY: that level is only reported for a machine that has BMI2 as well.
        return unsafe { std::arch::x86_64::_pdep_u64(1 << n, word) }.trailing_zeros();
    }
    let _ = simd;
    let each = |byte: u8| u64::from_le_bytes([byte; 8]);
    let pairs = word - ((word >> 1) & each(0x55));
    let nibbles = (pairs & each(0x33)) + ((pairs >> 2) & each(0x33));
    // Byte k of `running` counts the set bits in bytes 0 to k.
    let running = ((nibbles + (nibbles >> 4)) & each(0x0f)).wrapping_mul(each(1));
    // A byte keeps its top bit in this subtraction where that count is at most n.
    let passed = (each(n as u8 | 0x80) - running) & each(0x80);
    let shift = 8 * passed.count_ones() % 64;
    let (byte, before) = ((word >> shift) as u8, (running << 8 >> shift) as u8);
    shift + u32::from(NTH_BIT[usize::from(byte)][usize::from(n as u8 - before) % 8])
}

/// One of the set bits of `mask`, which has `actions` bits and is not empty.
#[inline(always)]
fn draw<S: Simd>(simd: S, mask: &[u64], actions: usize, rng: &mut Rng) -> Action {
    let n = rng.below(mask.iter().map(|word| word.count_ones() as usize).sum()) as u32;
    if actions <= 8 {
        return NTH_BIT[usize::from(mask[0] as u8)][n as usize % 8].into();
    }
    // Which word it is cannot be predicted, so the running counts choose it by arithmetic.
    let (mut word, mut running, mut before) = (0, 0, 0);
    for bits in &mask[..mask.len() - 1] {
        running += bits.count_ones();
        word += u32::from(n >= running);
        before = select_unpredictable(n >= running, running, before);
    }
    (64 * word + nth_bit(simd, mask[word as usize], n - before)) as Action
}

/// Draws an action from each mask of a game, and returns the generator.
pub(super) struct Sample<'a, G> {
    pub masks: &'a [u64],
    pub actions: &'a mut [Action],
    pub rng: Rng,
    pub game: PhantomData<G>,
}

impl<G: Game> Kernel for Sample<'_, G> {
    type Output = Rng;

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) -> Rng {
        let Self { masks, actions, mut rng, .. } = self;
        for (action, mask) in actions.iter_mut().zip(masks.chunks_exact(G::ACTIONS.div_ceil(64))) {
            *action = draw(simd, mask, G::ACTIONS, &mut rng);
        }
        rng
    }
}

#[cfg(test)]
mod tests {
    use fearless_simd::{Fallback, Level, dispatch};

    use super::*;
    use crate::Bits;

    #[test]
    fn a_draw_is_the_nth_set_bit() {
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
            let plain = draw(Fallback::new(), mask, actions, &mut rng.clone());
            let best = dispatch!(Level::new(), simd => draw(simd, mask, actions, &mut rng));
            assert_eq!([plain, best].map(usize::from), [expected; 2]);
        }
    }
}

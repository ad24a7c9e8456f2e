//! The one random number generator. Its output is part of every environment's definition.

use std::ops::RangeInclusive;

/// SplitMix64: the n-th number is a fixed hash of the key plus n times an odd constant, so the
/// state is one counter and the output is the same on every machine.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Rng {
    counter: u64,
}

const INCREMENT: u64 = 0x9e37_79b9_7f4a_7c15;

#[inline(always)]
const fn mix(mut z: u64) -> u64 {
    z = (z ^ (z >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    z ^ (z >> 31)
}

impl Rng {
    /// A generator whose key is a hash of `seed`, so that neighbouring seeds are unrelated.
    #[inline]
    pub const fn new(seed: u64) -> Self {
        Self { counter: mix(seed.wrapping_add(INCREMENT)) }
    }

    /// The `index`-th number of `Rng::new(seed)`: a new seed for each index, in constant time.
    #[inline]
    pub const fn derive(seed: u64, index: u64) -> u64 {
        let ahead = index.wrapping_add(1).wrapping_mul(INCREMENT);
        mix(Self::new(seed).counter.wrapping_add(ahead))
    }

    /// The whole state, for storing.
    #[inline]
    pub const fn state(self) -> u64 {
        self.counter
    }

    /// The generator that had this [`state`](Self::state).
    #[inline]
    pub const fn from_state(state: u64) -> Self {
        Self { counter: state }
    }

    /// The generator as it will be after `draws` more numbers.
    #[inline]
    pub const fn skipping(self, draws: usize) -> Self {
        Self { counter: self.counter.wrapping_add(INCREMENT.wrapping_mul(draws as u64)) }
    }

    /// 64 uniform bits.
    #[inline(always)]
    pub const fn next_u64(&mut self) -> u64 {
        self.counter = self.counter.wrapping_add(INCREMENT);
        mix(self.counter)
    }

    /// Uniform in `0..n`, or 0 if `n` is 0. It takes one draw; the bias is below `n / 2^64`.
    #[inline]
    pub const fn below(&mut self, n: usize) -> usize {
        ((self.next_u64() as u128 * n as u128) >> 64) as usize
    }

    /// The same result as [`below`](Self::below), using only 32-bit products so that it vectorises.
    #[inline(always)]
    pub const fn below_u32(&mut self, n: u32) -> u32 {
        let (bits, n) = (self.next_u64(), n as u64);
        (((bits >> 32) * n + (((bits & 0xffff_ffff) * n) >> 32)) >> 32) as u32
    }

    /// Uniform in a range that is not empty.
    #[inline]
    pub const fn range(&mut self, range: RangeInclusive<usize>) -> usize {
        *range.start() + self.below(*range.end() - *range.start() + 1)
    }

    /// True `percent` times in a hundred.
    #[inline]
    pub const fn percent(&mut self, percent: usize) -> bool {
        self.below(100) < percent
    }

    /// Uniform in `[0, 1)`.
    #[inline]
    pub const fn unit(&mut self) -> f32 {
        (self.next_u64() >> 40) as f32 / (1 << 24) as f32
    }

    /// A Fisher-Yates shuffle, from the front.
    #[inline]
    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        for i in 0..items.len().saturating_sub(1) {
            items.swap(i, i + self.below(items.len() - i));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_is_splitmix64() {
        let mut rng = Rng::from_state(0);
        assert_eq!([rng.next_u64(), rng.next_u64()], [0xe220a8397b1dcdaf, 0x6e789e6aa1b965f4]);
    }

    #[test]
    fn range_and_shuffle_are_pinned() {
        let mut rng = Rng::new(7);
        let rolls = [(); 8].map(|()| rng.range(1..=6));
        let mut items = [0, 1, 2, 3, 4, 5, 6, 7];
        rng.shuffle(&mut items);
        assert_eq!((rolls, items), ([5, 4, 4, 4, 3, 2, 6, 6], [6, 2, 7, 5, 4, 3, 1, 0]));
    }

    #[test]
    fn below_u32_equals_below() {
        let mut rng = Rng::new(0);
        for _ in 0..100_000 {
            let n = rng.next_u64() as u32 >> rng.below(32);
            assert_eq!(rng.clone().below(n as usize), rng.below_u32(n) as usize);
        }
    }

    #[test]
    fn derive_jumps_ahead() {
        let mut rng = Rng::new(3);
        assert!((0..5).all(|i| Rng::derive(3, i) == rng.next_u64()));
    }

    #[test]
    fn every_order_is_equally_likely() {
        let (mut rng, mut counts) = (Rng::new(1), std::collections::HashMap::new());
        for _ in 0..24_000 {
            let mut items = [0, 1, 2, 3];
            rng.shuffle(&mut items);
            *counts.entry(items).or_insert(0) += 1;
        }
        assert_eq!(counts.len(), 24);
        assert!(counts.values().all(|count| (870..1130).contains(count)), "{counts:?}");
    }
}

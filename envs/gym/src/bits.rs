//! A set of up to `64 × N` cells. In WebAssembly the commonest operations are not forced inline, which
//! keeps the download small.

use std::array::from_fn;
use std::ops::{BitAnd, BitAndAssign, BitOr, BitOrAssign, BitXor, BitXorAssign, Sub, SubAssign};

use crate::Rng;

/// The `N` to compile a game for, where its boards need this many words. WebAssembly has only the
/// largest, since each further one adds a copy of the game to the download.
pub const fn board_words(needed: usize) -> usize {
    if cfg!(target_family = "wasm") { 16 } else { needed }
}

/// A bitboard of `N` words. A [`Grid`](crate::Grid) says which cell each bit stands for.
///
/// `&`, `|` and `^` are the usual set operations, and `a - b` is `a` without `b`. There is no `!`,
/// which would set bits that are off the board: subtract from `Grid::all` instead.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Bits<const N: usize>(pub [u64; N]);

impl<const N: usize> Bits<N> {
    /// No cell.
    pub const EMPTY: Self = Self([0; N]);

    /// The set that holds only `index`.
    #[cfg_attr(not(target_family = "wasm"), inline(always))]
    pub fn single(index: usize) -> Self {
        Self(from_fn(|word| u64::from(word == index / 64) << (index % 64)))
    }

    /// The cells that are in any of `sets`.
    #[cfg_attr(not(target_family = "wasm"), inline(always))]
    pub fn union(sets: impl IntoIterator<Item = Self>) -> Self {
        let mut all = Self::EMPTY;
        for set in sets {
            all |= set;
        }
        all
    }

    /// Whether any cell is set.
    #[inline(always)]
    pub fn any(self) -> bool {
        self.0.iter().fold(0, |all, word| all | word) != 0
    }

    /// Whether no cell is set.
    #[cfg_attr(not(target_family = "wasm"), inline(always))]
    pub fn is_empty(self) -> bool {
        !self.any()
    }

    /// Whether the two sets share a cell.
    #[inline(always)]
    pub fn meets(self, other: Self) -> bool {
        (self & other).any()
    }

    /// Whether `index` is set.
    #[inline(always)]
    pub fn has(&self, index: usize) -> bool {
        self.0.get(index / 64).is_some_and(|word| word >> (index % 64) & 1 != 0)
    }

    /// Sets `index`, which must be one of the `64 × N`.
    #[inline(always)]
    pub fn insert(&mut self, index: usize) {
        self.0[index / 64] |= 1 << (index % 64);
    }

    /// Clears `index`, which must be one of the `64 × N`.
    #[inline(always)]
    pub fn remove(&mut self, index: usize) {
        self.0[index / 64] &= !(1 << (index % 64));
    }

    /// A uniformly random set bit. It uses one random number, even if the set is empty.
    pub fn choose(self, rng: &mut Rng) -> Option<usize> {
        self.indices().nth(rng.below(self.count()))
    }

    /// How many cells are set.
    #[cfg_attr(not(target_family = "wasm"), inline(always))]
    pub fn count(self) -> usize {
        self.0.iter().map(|word| word.count_ones() as usize).sum()
    }

    /// This set if `keep`, else the empty one, without a branch.
    #[inline(always)]
    pub fn when(self, keep: bool) -> Self {
        self & Self([u64::from(keep).wrapping_neg(); N])
    }

    /// The set bits, lowest first.
    #[inline(always)]
    pub fn indices(mut self) -> impl Iterator<Item = usize> {
        let mut word = 0;
        std::iter::from_fn(move || {
            while *self.0.get(word)? == 0 {
                word += 1;
            }
            let bit = self.0[word].trailing_zeros() as usize;
            self.0[word] &= self.0[word] - 1;
            Some(64 * word + bit)
        })
    }

    /// Each set bit as a set of its own, lowest first.
    #[inline(always)]
    pub fn singles(self) -> impl Iterator<Item = Self> {
        self.indices().map(Self::single)
    }

    /// A left shift across all the words, by less than 64.
    #[inline(always)]
    pub(crate) fn shl(self, by: u32) -> Self {
        // The carry is shifted in two parts, since `by == 0` would otherwise shift by 64 and
        // overflow.
        let carry = |i: usize| if i == 0 { 0 } else { self.0[i - 1] >> 1 >> (63 - by) };
        Self(from_fn(|i| self.0[i] << by | carry(i)))
    }

    /// A right shift across all the words, by less than 64.
    #[inline(always)]
    pub(crate) fn shr(self, by: u32) -> Self {
        let carry = |i: usize| if i + 1 == N { 0 } else { self.0[i + 1] << 1 << (63 - by) };
        Self(from_fn(|i| self.0[i] >> by | carry(i)))
    }
}

impl<const N: usize> Default for Bits<N> {
    fn default() -> Self {
        Self::EMPTY
    }
}

impl<const N: usize> FromIterator<usize> for Bits<N> {
    fn from_iter<I: IntoIterator<Item = usize>>(indices: I) -> Self {
        let mut bits = Self::EMPTY;
        indices.into_iter().for_each(|index| bits.insert(index));
        bits
    }
}

macro_rules! set_operation {
    ($Op:ident $op:ident, $Assign:ident $assign:ident, |$a:ident, $b:ident| $word:expr) => {
        impl<const N: usize> $Op for Bits<N> {
            type Output = Self;

            // This must not work in place on `self`. If a closure that passes its argument on to
            // here is called twice with one value, rustc 1.95 hands both calls the same memory
            // (rust-lang/rust#155241).
            #[cfg_attr(not(target_family = "wasm"), inline(always))]
            fn $op(self, other: Self) -> Self {
                let mut words = [0; N];
                for i in 0..N {
                    let ($a, $b) = (self.0[i], other.0[i]);
                    words[i] = $word;
                }
                Self(words)
            }
        }

        impl<const N: usize> $Assign for Bits<N> {
            #[cfg_attr(not(target_family = "wasm"), inline(always))]
            fn $assign(&mut self, other: Self) {
                *self = $Op::$op(*self, other);
            }
        }
    };
}

set_operation!(BitAnd bitand, BitAndAssign bitand_assign, |a, b| a & b);
set_operation!(BitOr bitor, BitOrAssign bitor_assign, |a, b| a | b);
set_operation!(BitXor bitxor, BitXorAssign bitxor_assign, |a, b| a ^ b);
set_operation!(Sub sub, SubAssign sub_assign, |a, b| a & !b);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_operator_in_a_closure_leaves_the_callers_set_alone() {
        let lowest = |set: Bits<3>| Bits::single(set.indices().next().unwrap());
        let trim = |set: Bits<3>| set - lowest(set);
        let set = std::hint::black_box(Bits([15, 0, 0]));
        assert_eq!((trim(set), trim(trim(set))), (Bits([14, 0, 0]), Bits([12, 0, 0])));
    }
}

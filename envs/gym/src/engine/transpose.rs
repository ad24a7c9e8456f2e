//! Transposes observations, from an array for each word or feature to a row for each lane.

use fearless_simd::prelude::*;
use fearless_simd::{f32x4, u8x64, u64x8};

use super::memory::prefetch_output;
use crate::LANES;

/// Writes each lane's words at the start of its `row` bytes, as little-endian bytes.
#[inline(always)]
pub(super) fn transpose<S: Simd>(simd: S, columns: &[[u64; LANES]], out: &mut [u8], row: usize) {
    #[cfg(target_arch = "x86_64")]
    let is_avx2 = simd.level().as_avx2().is_some() && simd.level().as_avx512().is_none();
    #[cfg(not(target_arch = "x86_64"))]
    let is_avx2 = false;
    let side = if is_avx2 { 4 } else { 8 };
    let whole = if cfg!(target_endian = "little") { tiled(columns.len(), side) } else { 0 };
    for (group, out) in out[..LANES * row].chunks_exact_mut(8 * row).enumerate() {
        let first = 8 * group % LANES;
        prefetch_output(out, out.len());
        for tile in 0..whole.div_ceil(side) {
            let start = (side * tile).min(whole - side);
            #[cfg(target_arch = "x86_64")]
            if is_avx2 {
                // SAFETY: the machine has AVX2.
                unsafe {
                    transpose_tile_avx2(&columns[start..][..4], first, &mut out[8 * start..], row)
                };
                continue;
            }
            let eight = &columns[start..][..8];
            let mut words = [u64x8::splat(simd, 0); 8];
            for (words, column) in words.iter_mut().zip(eight) {
                *words = u64x8::from_slice(simd, &column[first..first + 8]);
            }
            for (lane, words) in shuffle(shuffle(shuffle(words))).into_iter().enumerate() {
                let bytes: u8x64<S> = words.bitcast();
                bytes.store_slice(&mut out[lane * row + 8 * start..][..64]);
            }
        }
        for (word, column) in columns.iter().enumerate().skip(whole) {
            for lane in 0..8 {
                out[lane * row + 8 * word..][..8]
                    .copy_from_slice(&column[first + lane].to_le_bytes());
            }
        }
    }
}

/// Writes each lane's features in a row.
#[inline(always)]
pub(super) fn transpose_features<S: Simd>(simd: S, columns: &[[f32; LANES]], out: &mut [f32]) {
    let (row, whole) = (columns.len(), tiled(columns.len(), 4));
    let out = &mut out[..LANES * row];
    for tile in 0..whole.div_ceil(4) {
        let start = (4 * tile).min(whole - 4);
        let four = &columns[start..][..4];
        for first in (0..LANES).step_by(4) {
            let load = |feature: usize| f32x4::from_slice(simd, &four[feature][first..first + 4]);
            let ((a, b), (c, d)) = (load(0).interleave(load(2)), load(1).interleave(load(3)));
            let ((a, c), (b, d)) = (a.interleave(c), b.interleave(d));
            for (lane, values) in [a, c, b, d].into_iter().enumerate() {
                let at = (first + lane) * row + start;
                // SAFETY: the lane is below `LANES`, and `start + 4` is at most `row`.
                values.store_slice(unsafe { out.get_unchecked_mut(at..at + 4) });
            }
        }
    }
    for (feature, column) in columns.iter().enumerate().skip(whole) {
        out.chunks_exact_mut(row).zip(column).for_each(|(row, &value)| row[feature] = value);
    }
}

/// How many of `words` are moved in tiles of `side`. The last tile may overlap the one before, unless
/// that would be for a single word.
#[inline(always)]
fn tiled(words: usize, side: usize) -> usize {
    if words < side { 0 } else { words - usize::from(words % side == 1) }
}

/// AVX2 shuffles across the halves of a vector slowly, so its loads put the halves in place.
///
/// # Safety
///
/// The machine must have AVX2.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
unsafe fn transpose_tile_avx2(four: &[[u64; LANES]], first: usize, out: &mut [u8], row: usize) {
    use std::arch::x86_64::{_mm256_loadu2_m128i, _mm256_storeu_si256};
    use std::arch::x86_64::{_mm256_unpackhi_epi64, _mm256_unpacklo_epi64};
    let out = out[..7 * row + 32].as_mut_ptr();
    for lane in [0, 2, 4, 6] {
        let pair = |word: usize| four[word][first..][lane..lane + 2].as_ptr().cast();
        // SAFETY: each half is loaded from two words, and the last store ends where `out` was cut.
        unsafe {
            let (even, odd) =
                (_mm256_loadu2_m128i(pair(2), pair(0)), _mm256_loadu2_m128i(pair(3), pair(1)));
            _mm256_storeu_si256(out.add(lane * row).cast(), _mm256_unpacklo_epi64(even, odd));
            _mm256_storeu_si256(out.add((lane + 1) * row).cast(), _mm256_unpackhi_epi64(even, odd));
        }
    }
}

/// A perfect shuffle of 64 words. It rotates the six bits of their index, so three of them swap
/// row and column.
#[inline(always)]
fn shuffle<S: Simd>(words: [u64x8<S>; 8]) -> [u64x8<S>; 8] {
    let mut out = words;
    for i in 0..4 {
        (out[2 * i], out[2 * i + 1]) = words[i].interleave(words[i + 4]);
    }
    out
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::isa::Kernel;
    use crate::{Isa, Rng};

    impl Kernel for &[[u64; LANES]] {
        type Output = Vec<u8>;

        fn run<S: Simd>(self, simd: S) -> Vec<u8> {
            let mut out = vec![0xff; 8 * LANES * self.len()];
            transpose(simd, self, &mut out, 8 * self.len());
            out
        }
    }

    #[test]
    fn each_row_holds_the_words_of_its_lane() {
        let mut rng = Rng::new(0);
        for words in [1, 4, 6, 8, 17, 51] {
            let columns = Vec::from_iter((0..words).map(|_| [(); LANES].map(|()| rng.next_u64())));
            let row = |lane: usize| columns.iter().flat_map(move |words| words[lane].to_le_bytes());
            let expected = Vec::from_iter((0..LANES).flat_map(row));
            for isa in Isa::available() {
                assert_eq!(isa.dispatch(&columns[..]), expected, "{words} words on {isa}");
            }
        }
    }
}

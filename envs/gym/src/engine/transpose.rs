//! Transposes packed observations, from an array for each word to a row for each lane.

use fearless_simd::prelude::*;
use fearless_simd::{u8x64, u64x8};

use super::memory::prefetch_output;
use crate::LANES;

/// Writes each lane's words in a row, as little-endian bytes.
#[inline(always)]
pub(super) fn transpose<S: Simd>(simd: S, columns: &[[u64; LANES]], out: &mut [u8]) {
    let row = 8 * columns.len();
    let whole = if cfg!(target_endian = "little") { columns.len() / 8 * 8 } else { 0 };
    for (group, out) in out[..LANES * row].chunks_exact_mut(8 * row).enumerate() {
        let first = 8 * group % LANES;
        prefetch_output(out, out.len());
        for (tile, eight) in columns[..whole].as_chunks::<8>().0.iter().enumerate() {
            let mut words = [u64x8::splat(simd, 0); 8];
            for (words, column) in words.iter_mut().zip(eight) {
                *words = u64x8::from_slice(simd, &column[first..first + 8]);
            }
            for (lane, words) in shuffle(shuffle(shuffle(words))).into_iter().enumerate() {
                let bytes: u8x64<S> = words.bitcast();
                bytes.store_slice(&mut out[lane * row + 64 * tile..][..64]);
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
            transpose(simd, self, &mut out);
            out
        }
    }

    #[test]
    fn each_row_holds_the_words_of_its_lane() {
        let mut rng = Rng::new(0);
        for words in [1, 8, 17, 51] {
            let columns = Vec::from_iter((0..words).map(|_| [(); LANES].map(|()| rng.next_u64())));
            let row = |lane: usize| columns.iter().flat_map(move |words| words[lane].to_le_bytes());
            let expected = Vec::from_iter((0..LANES).flat_map(row));
            for isa in Isa::available() {
                assert_eq!(isa.dispatch(&columns[..]), expected, "{words} words on {isa}");
            }
        }
    }
}

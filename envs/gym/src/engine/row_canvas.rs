//! The [`Canvas`] that writes one environment's observation, with a byte or a bit for each cell.

use fearless_simd::prelude::*;
use fearless_simd::{i8x64, mask8x64, u8x64, u16x32};

use crate::canvas::sealed::Sealed;
use crate::{Bits, Canvas, Plane, SparsePlanes};

/// How many bytes a vector store may write past the end of its plane. The next plane or row then
/// overwrites them, which is cheaper than trimming every store.
pub(super) const OVERRUN: usize = 128;

/// The lanes of `set` that can be drawn straight into the output, where a row has `row` bytes.
///
/// Drawing a row may write up to [`OVERRUN`] bytes of garbage past its end. That is harmless only
/// if the rows that it hits are in `set` too, since they are then redrawn afterwards.
#[inline(always)]
pub(super) fn safe_in_place(set: u64, row: usize) -> u64 {
    // Each round keeps the lanes that are followed by one more lane of the set.
    let (mut lanes, mut covered) = (set, 0);
    while covered < OVERRUN && lanes != 0 {
        (lanes, covered) = (lanes & lanes >> 1, covered + row);
    }
    if row == 0 { 0 } else { lanes }
}

/// A cursor into one row of the output. Each call of the game writes some planes and advances it.
pub(super) struct RowCanvas<'a, S, const PACKED: bool> {
    pub simd: S,
    /// The bytes of a plane, or of a bit plane.
    pub stride: u16,
    /// The planes still to be written, followed by room for an [`OVERRUN`].
    pub planes: &'a mut [u8],
    /// The features of the whole block, of which this row's start at `first_feature`. Slicing them
    /// on first use costs nothing in a game without features.
    pub features: &'a mut [f32],
    pub first_feature: usize,
    /// Whether the planes are all 0 already. An overrun keeps them so, since it only has cells that
    /// are off the board.
    pub is_cleared: bool,
}

/// Writes a byte for each of 64 cells, whose bit `k` is the cell's bit in `bits[k]`.
#[inline(always)]
pub(super) fn expand_bits<S: Simd, const K: usize>(simd: S, bits: [u64; K], out: &mut [u8]) {
    if simd.level().is_fallback() {
        return expand_bits_scalar(&bits, out);
    }
    let zero = u8x64::splat(simd, 0);
    let mut values = zero;
    for (k, &bits) in bits.iter().enumerate() {
        values |= mask8x64::from_bitmask(simd, bits).select(u8x64::splat(simd, 1 << k), zero);
    }
    values.store_slice(out);
}

/// Expands eight bits to eight bytes of 0 or 1. The product makes eight copies, the mask keeps one
/// bit of each, and adding 127 carries that bit to the top of its byte.
#[inline(always)]
pub(super) fn expand_byte(bits: u8) -> u64 {
    let own = (u64::from(bits) * 0x0101_0101_0101_0101) & 0x8040_2010_0804_0201;
    (own + 0x7f7f_7f7f_7f7f_7f7f) >> 7 & 0x0101_0101_0101_0101
}

/// Not inlined, since a copy for every word of every plane would take minutes to compile.
#[inline(never)]
fn expand_bits_scalar(bits: &[u64], out: &mut [u8]) {
    for (i, out) in out.as_chunks_mut().0.iter_mut().enumerate() {
        let eight =
            bits.iter().rfold(0, |all, bits| all << 1 | expand_byte((bits >> (8 * i)) as u8));
        *out = eight.to_le_bytes();
    }
}

/// Bit `bit` of each of the values.
#[inline(always)]
fn extract_bit<S: Simd>(simd: S, values: &[u8; 64], bit: usize) -> u64 {
    let pairs: u16x32<S> = u8x64::load_array_ref(simd, values).bitcast();
    let raised: i8x64<S> = (pairs << (7 - bit as u32)).bitcast();
    raised.simd_lt(i8x64::splat(simd, 0)).to_bitmask()
}

impl<'a, S: Simd, const PACKED: bool> RowCanvas<'a, S, PACKED> {
    #[inline(always)]
    pub(super) fn new(simd: S, stride: u16, planes: &'a mut [u8], features: &'a mut [f32]) -> Self {
        Self { simd, stride, planes, features, first_feature: 0, is_cleared: false }
    }

    /// The bytes that a word of a bitboard becomes.
    const WORD_BYTES: usize = if PACKED { 8 } else { 64 };

    /// Writes `count` planes of `N` words each. `fill` gets the index of the plane, the index of
    /// the word, and the [`WORD_BYTES`](Self::WORD_BYTES) to write.
    #[inline(always)]
    fn write_planes<const N: usize>(
        &mut self,
        count: usize,
        fill: impl Fn(usize, usize, &mut [u8]),
    ) {
        let (stride, all) = (usize::from(self.stride), std::mem::take(&mut self.planes));
        // Skip the unused words of a wide bitboard on a small board: they would exceed the overrun.
        let words = if PACKED || N == 1 { N } else { N.min(stride.div_ceil(64)) };
        let fits =
            count < 1 << 16 && count * stride + Self::WORD_BYTES * words <= all.len() + stride;
        assert!(fits, "a game has drawn past the end of the observations");
        for plane in 0..count {
            for word in 0..N {
                if word < words {
                    let at = plane * stride + word * Self::WORD_BYTES;
                    // SAFETY: the last of these ends within `all`, as was asserted.
                    fill(plane, word, unsafe { all.get_unchecked_mut(at..at + Self::WORD_BYTES) });
                }
            }
        }
        self.planes = &mut all[count * stride..];
    }
}

impl<S, const PACKED: bool> Sealed for RowCanvas<'_, S, PACKED> {}

impl<S: Simd, const PACKED: bool> Canvas for RowCanvas<'_, S, PACKED> {
    const IS_PACKED: bool = PACKED;

    #[inline(always)]
    fn flags<const N: usize>(&mut self, count: usize, cells: impl Fn(usize) -> Bits<N>) {
        let simd = self.simd;
        self.write_planes::<N>(
            count,
            #[inline(always)]
            |plane, word, out| match PACKED {
                true => out.copy_from_slice(&cells(plane).0[word].to_le_bytes()),
                false => expand_bits(simd, [cells(plane).0[word]], out),
            },
        );
    }

    #[inline(always)]
    fn counter_bits<const N: usize, const K: usize>(&mut self, bits: [Bits<N>; K]) {
        if PACKED {
            return self.flags(K, |bit| bits[bit]);
        }
        let simd = self.simd;
        self.write_planes::<N>(
            1,
            #[inline(always)]
            |_, word, out| {
                expand_bits(simd, std::array::from_fn::<_, K, _>(|k| bits[k].0[word]), out)
            },
        );
    }

    #[inline(always)]
    fn counter<const N: usize>(&mut self, plane: Plane, values: &[[u8; 64]; N]) {
        let simd = self.simd;
        self.write_planes::<N>(
            if PACKED { plane.bits() } else { 1 },
            #[inline(always)]
            |bit, word, out| match PACKED {
                true => out.copy_from_slice(&extract_bit(simd, &values[word], bit).to_le_bytes()),
                false => out.copy_from_slice(&values[word]),
            },
        );
    }

    #[inline(always)]
    fn blank(&mut self, planes: usize, bits: usize) -> SparsePlanes<'_> {
        let stride = usize::from(self.stride);
        let length = stride * if PACKED { bits } else { planes };
        let (bytes, rest) = std::mem::take(&mut self.planes).split_at_mut(length);
        self.planes = rest;
        if !self.is_cleared {
            bytes.fill(0);
        }
        SparsePlanes { bytes, stride: if PACKED { 8 * stride } else { stride }, packed: PACKED }
    }

    #[inline(always)]
    fn features<const K: usize>(&mut self, values: [f32; K]) {
        let own =
            &mut std::mem::take(&mut self.features)[std::mem::take(&mut self.first_feature)..];
        let (room, rest) = own.split_first_chunk_mut().expect("a game has set too many features");
        (*room, self.features) = (values, rest);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::isa::Kernel;
    use crate::{Isa, Rng};

    /// One counter, from its values or from its bits.
    struct Counter<const PACKED: bool> {
        area: usize,
        values: [[u8; 64]; 3],
        by_bits: bool,
    }

    impl<const PACKED: bool> Kernel for Counter<PACKED> {
        type Output = Vec<u8>;

        fn run<S: Simd>(self, simd: S) -> Vec<u8> {
            let stride = if PACKED { self.area.div_ceil(8) } else { self.area };
            let length = if PACKED { 5 * stride } else { stride };
            let (mut bytes, stride) = (vec![0xff; length + OVERRUN], stride as u16);
            let mut row = RowCanvas::<S, PACKED>::new(simd, stride, &mut bytes, &mut []);
            let values = self.values.as_flattened();
            let bit = |bit| (0..self.area).filter(|&cell| values[cell] >> bit & 1 != 0).collect();
            match self.by_bits {
                true => row.counter_bits::<3, 5>(std::array::from_fn(bit)),
                false => row.counter(Plane::counter("count", 31), &self.values),
            }
            assert_eq!(row.planes.len(), OVERRUN);
            bytes[..length].to_vec()
        }
    }

    #[test]
    fn a_counter_is_the_same_from_its_values_and_from_its_bits() {
        let mut rng = Rng::new(0);
        for (area, isa) in [1, 9, 64, 65, 192]
            .into_iter()
            .flat_map(|area| Isa::available().into_iter().map(move |isa| (area, isa)))
        {
            let mut values = [[0; 64]; 3];
            values.as_flattened_mut()[..area].fill_with(|| rng.below(32) as u8);
            let planes = |by_bits| isa.dispatch(Counter::<false> { area, values, by_bits });
            let packed = |by_bits| isa.dispatch(Counter::<true> { area, values, by_bits });
            assert_eq!([planes(false), planes(true)], [&values.as_flattened()[..area]; 2]);
            assert_eq!(packed(false), packed(true));
        }
    }
}

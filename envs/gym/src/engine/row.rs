//! The [`Canvas`]: one environment's row of the output, as a byte or as a bit a cell.

use fearless_simd::prelude::*;
use fearless_simd::{i8x64, mask8x64, u8x64, u16x32};

use crate::canvas::sealed::Sealed;
use crate::{Bits, Canvas, Plane, SparsePlanes};

/// How far a store may run past its plane. It lands on what is drawn later, which is cheaper than
/// trimming every store.
pub(super) const OVERRUN: usize = 128;

/// What is still to be drawn of a row.
pub(super) struct Row<'a, S, const PACKED: bool> {
    pub simd: S,
    /// The bytes of a plane, or of a bit plane.
    pub stride: u16,
    /// With room for an [`OVERRUN`].
    pub planes: &'a mut [u8],
    /// With those of earlier rows, which a game without features then need not skip.
    pub features: &'a mut [f32],
    pub first_feature: usize,
}

/// Writes a byte for each of 64 cells, whose bit `k` is the cell's bit in `bits[k]`.
#[inline(always)]
pub(super) fn widen<S: Simd, const K: usize>(simd: S, bits: [u64; K], out: &mut [u8]) {
    if simd.level().is_fallback() {
        return widen_by_products(&bits, out);
    }
    let zero = u8x64::splat(simd, 0);
    let mut values = zero;
    for (k, &bits) in bits.iter().enumerate() {
        values |= mask8x64::from_bitmask(simd, bits).select(u8x64::splat(simd, 1 << k), zero);
    }
    values.store_slice(out);
}

/// The bits of a byte, as a byte each. The product copies it eight times, each copy keeps its own
/// bit, and adding 127 carries that bit to the top.
#[inline(always)]
pub(super) fn widen_byte(bits: u8) -> u64 {
    let own = (u64::from(bits) * 0x0101_0101_0101_0101) & 0x8040_2010_0804_0201;
    (own + 0x7f7f_7f7f_7f7f_7f7f) >> 7 & 0x0101_0101_0101_0101
}

/// It is a call, since a copy for every word of every plane would take minutes to compile.
#[inline(never)]
fn widen_by_products(bits: &[u64], out: &mut [u8]) {
    for (i, out) in out.as_chunks_mut().0.iter_mut().enumerate() {
        let eight =
            bits.iter().rfold(0, |all, bits| all << 1 | widen_byte((bits >> (8 * i)) as u8));
        *out = eight.to_le_bytes();
    }
}

/// Bit `bit` of each of the values.
#[inline(always)]
fn narrow<S: Simd>(simd: S, values: &[u8; 64], bit: usize) -> u64 {
    let pairs: u16x32<S> = u8x64::load_array_ref(simd, values).bitcast();
    let raised: i8x64<S> = (pairs << (7 - bit as u32)).bitcast();
    raised.simd_lt(i8x64::splat(simd, 0)).to_bitmask()
}

impl<S: Simd, const PACKED: bool> Row<'_, S, PACKED> {
    /// The bytes that a word of a bitboard becomes.
    const WORD: usize = if PACKED { 8 } else { 64 };

    /// Has `fill` write each word of so many planes of `N` words. It is given the plane, the word,
    /// and the [`WORD`](Self::WORD) bytes to write.
    #[inline(always)]
    fn put<const N: usize>(&mut self, count: usize, fill: impl Fn(usize, usize, &mut [u8])) {
        let (stride, all) = (usize::from(self.stride), std::mem::take(&mut self.planes));
        // A wide bitboard of a small board ends in words that no overrun has room for.
        let words = if PACKED || N == 1 { N } else { N.min(stride.div_ceil(64)) };
        let fits = count < 1 << 16 && count * stride + Self::WORD * words <= all.len() + stride;
        assert!(fits, "a game has drawn past the end of the observations");
        for plane in 0..count {
            for word in 0..N {
                if word < words {
                    let at = plane * stride + word * Self::WORD;
                    // SAFETY: the last of these ends within `all`, as was asserted.
                    fill(plane, word, unsafe { all.get_unchecked_mut(at..at + Self::WORD) });
                }
            }
        }
        self.planes = &mut all[count * stride..];
    }
}

impl<S, const PACKED: bool> Sealed for Row<'_, S, PACKED> {}

impl<S: Simd, const PACKED: bool> Canvas for Row<'_, S, PACKED> {
    const IS_PACKED: bool = PACKED;

    #[inline(always)]
    fn flags<const N: usize>(&mut self, count: usize, cells: impl Fn(usize) -> Bits<N>) {
        let simd = self.simd;
        self.put::<N>(
            count,
            #[inline(always)]
            |plane, word, out| match PACKED {
                true => out.copy_from_slice(&cells(plane).0[word].to_le_bytes()),
                false => widen(simd, [cells(plane).0[word]], out),
            },
        );
    }

    #[inline(always)]
    fn counter_bits<const N: usize, const K: usize>(&mut self, bits: [Bits<N>; K]) {
        if PACKED {
            return self.flags(K, |bit| bits[bit]);
        }
        let simd = self.simd;
        self.put::<N>(
            1,
            #[inline(always)]
            |_, word, out| widen(simd, std::array::from_fn::<_, K, _>(|k| bits[k].0[word]), out),
        );
    }

    #[inline(always)]
    fn counter<const N: usize>(&mut self, plane: Plane, values: &[[u8; 64]; N]) {
        let simd = self.simd;
        self.put::<N>(
            if PACKED { plane.bits() } else { 1 },
            #[inline(always)]
            |bit, word, out| match PACKED {
                true => out.copy_from_slice(&narrow(simd, &values[word], bit).to_le_bytes()),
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
        bytes.fill(0);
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
            let mut row = Row::<S, PACKED> {
                simd,
                stride,
                planes: &mut bytes,
                features: &mut [],
                first_feature: 0,
            };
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

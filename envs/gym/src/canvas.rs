//! Turning bitboards into each form of observation.

use fearless_simd::prelude::*;
use fearless_simd::{mask8x64, u8x64};

use crate::{Bits, Plane};

/// What a game draws its observation on: each plane of its [`Layout`](crate::Layout) in order,
/// and each feature in order. Only this crate implements it.
pub trait Canvas: sealed::Sealed {
    /// Draws a [`Plane::flag`]. Bit `y × width + x` is cell `(x, y)`.
    #[inline(always)]
    fn flag<const N: usize>(&mut self, cells: Bits<N>) {
        self.counter_bits([cells]);
    }

    /// Draws four flags in a row. They are spelt out, since a loop over them is not unrolled.
    #[inline(always)]
    fn four_flags<const N: usize>(&mut self, planes: &[Bits<N>; 4]) {
        self.flag(planes[0]);
        self.flag(planes[1]);
        self.flag(planes[2]);
        self.flag(planes[3]);
    }

    /// Draws a [`Plane::counter`] from a bitboard for each of its [`Plane::bits`], lowest first.
    fn counter_bits<const N: usize, const K: usize>(&mut self, bits: [Bits<N>; K]);

    /// Draws a [`Plane::counter`] from its values in reading order, 64 to an array. Those past the
    /// last cell must be 0.
    fn counter<const N: usize>(&mut self, plane: Plane, values: &[[u8; 64]; N]);

    /// As [`counter_bits`](Self::counter_bits), for a plane whose values are also at hand as in
    /// [`counter`](Self::counter). Each form of observation takes whichever is less work.
    fn prepared<const N: usize, const K: usize>(
        &mut self,
        bits: [Bits<N>; K],
        values: &[[u8; 64]; N],
    );

    /// Draws so many planes that hold nothing, which have so many [`Plane::bits`] in all.
    fn blank(&mut self, planes: usize, bits: usize);

    /// Sets the next features.
    fn features<const K: usize>(&mut self, values: [f32; K]);

    /// Sets the next eight features to the bits of `flags`, lowest first.
    #[inline(always)]
    fn flag_features(&mut self, flags: u8) {
        let mut values = [0.0; 8];
        for (bit, value) in values.iter_mut().enumerate() {
            *value = f32::from(u8::from(flags & 1 << bit != 0));
        }
        self.features(values);
    }
}

mod sealed {
    pub trait Sealed {}
}

/// One environment's row of the output, and how much of it has been drawn.
pub(crate) struct Row<'a, S, const FORM: u8> {
    simd: S,
    cells: usize,
    planes: &'a mut [u8],
    features: &'a mut [f32],
    /// Where the next plane starts: in `features` for the flat form, else in `planes`.
    at: usize,
    next_feature: usize,
}

pub(crate) const PLANES: u8 = 0;
pub(crate) const PACKED: u8 = 1;
pub(crate) const FLAT: u8 = 2;

/// Writes a byte for each of 64 cells, whose bit `k` is the cell's bit in `bits[k]`.
#[inline(always)]
pub(crate) fn widen<S: Simd, const K: usize>(simd: S, bits: [u64; K], out: &mut [u8; 64]) {
    if simd.level().is_fallback() {
        // Without vectors, a product does eight cells: it copies their byte eight times, each copy
        // keeps its own bit, and adding 127 carries that bit to the top.
        for (i, out) in out.as_chunks_mut().0.iter_mut().enumerate() {
            let eight = bits.iter().rfold(0, |eight, bits| {
                let own =
                    ((bits >> (8 * i) & 0xff) * 0x0101_0101_0101_0101) & 0x8040_2010_0804_0201;
                eight << 1 | (own + 0x7f7f_7f7f_7f7f_7f7f) >> 7 & 0x0101_0101_0101_0101
            });
            *out = u64::to_le_bytes(eight);
        }
        return;
    }
    let zero = u8x64::splat(simd, 0);
    let mut values = zero;
    for (k, &bits) in bits.iter().enumerate() {
        values |= mask8x64::from_bitmask(simd, bits).select(u8x64::splat(simd, 1 << k), zero);
    }
    values.store_array(out);
}

impl<'a, S: Simd, const FORM: u8> Row<'a, S, FORM> {
    /// `own_features` is the number of the game's features, which come last in `features`.
    #[inline(always)]
    pub(crate) fn new(
        simd: S,
        cells: usize,
        planes: &'a mut [u8],
        features: &'a mut [f32],
        own_features: usize,
    ) -> Self {
        let next_feature = features.len() - own_features;
        Self { simd, cells, planes, features, at: 0, next_feature }
    }

    /// Has `fill` write 64 cells of the current plane, if the board reaches that far. They may run
    /// into the next plane, which is drawn later: that is cheaper than trimming every store.
    #[inline(always)]
    fn put_values(&mut self, word: usize, fill: impl FnOnce(&mut [u8; 64])) {
        if word > 0 && 64 * word >= self.cells {
            return;
        }
        let (at, mut whole) = (self.at + 64 * word, [0; 64]);
        if FORM == FLAT {
            fill(&mut whole);
            let rest = &mut self.features[at..self.at + self.cells];
            rest.iter_mut().zip(whole).for_each(|(out, value)| *out = value.into());
        } else if let Some(room) = self.planes.get_mut(at..).and_then(<[u8]>::first_chunk_mut) {
            fill(room);
        } else {
            std::hint::cold_path();
            fill(&mut whole);
            let rest = &mut self.planes[at..];
            rest.copy_from_slice(&whole[..rest.len()]);
        }
    }

    /// As [`put_values`](Self::put_values), a word may run into the next plane.
    #[inline(always)]
    fn put_bit_plane<const N: usize>(&mut self, bits: [u64; N]) {
        let rest = &mut self.planes[self.at..];
        match rest.as_chunks_mut().0.first_chunk_mut::<N>() {
            Some(room) => {
                room.iter_mut().zip(bits).for_each(|(out, word)| *out = word.to_le_bytes())
            }
            None => rest.copy_from_slice(&bits.map(u64::to_le_bytes).as_flattened()[..rest.len()]),
        }
        self.at += self.cells.div_ceil(8);
    }
}

impl<S, const FORM: u8> sealed::Sealed for Row<'_, S, FORM> {}

impl<S: Simd, const FORM: u8> Canvas for Row<'_, S, FORM> {
    #[inline(always)]
    fn counter_bits<const N: usize, const K: usize>(&mut self, bits: [Bits<N>; K]) {
        if FORM == PACKED {
            for bits in bits {
                self.put_bit_plane(bits.0);
            }
            return;
        }
        for word in 0..N {
            let (simd, bits) = (self.simd, std::array::from_fn::<_, K, _>(|k| bits[k].0[word]));
            self.put_values(
                word,
                #[inline(always)]
                |out| widen(simd, bits, out),
            );
        }
        self.at += self.cells;
    }

    #[inline(always)]
    fn counter<const N: usize>(&mut self, plane: Plane, values: &[[u8; 64]; N]) {
        if FORM == PACKED {
            let mut bit_planes = [[0; N]; 8];
            // With a probe that it knows, the compiler takes the lowest bit a byte at a time.
            let lowest = u8x64::splat(self.simd, std::hint::black_box(1));
            for (word, values) in values.iter().enumerate() {
                let (values, mut probe) = (u8x64::load_array_ref(self.simd, values), lowest);
                for bits in &mut bit_planes {
                    bits[word] = (values & probe).simd_eq(probe).to_bitmask();
                    probe += probe;
                }
            }
            for bits in &bit_planes[..plane.bits()] {
                self.put_bit_plane(*bits);
            }
            return;
        }
        self.prepared::<N, 0>([], values);
    }

    #[inline(always)]
    fn prepared<const N: usize, const K: usize>(
        &mut self,
        bits: [Bits<N>; K],
        values: &[[u8; 64]; N],
    ) {
        if FORM == PACKED {
            return self.counter_bits(bits);
        }
        for (word, values) in values.iter().enumerate() {
            self.put_values(word, |out| *out = *values);
        }
        self.at += self.cells;
    }

    #[inline(always)]
    fn blank(&mut self, planes: usize, bits: usize) {
        let len = if FORM == PACKED { bits * self.cells.div_ceil(8) } else { planes * self.cells };
        match FORM {
            FLAT => self.features[self.at..][..len].fill(0.0),
            _ => self.planes[self.at..][..len].fill(0),
        }
        self.at += len;
    }

    #[inline(always)]
    fn features<const K: usize>(&mut self, values: [f32; K]) {
        self.features[self.next_feature..][..K].copy_from_slice(&values);
        self.next_feature += K;
    }
}

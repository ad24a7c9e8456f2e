//! Turning bitboards into each form of observation.

use fearless_simd::prelude::*;
use fearless_simd::{mask8x64, u8x64};

use crate::{Bits, Plane};

/// What a game draws its observation on: each plane of its [`Layout`](crate::Layout) in order,
/// and each feature in order. Only this crate implements it.
pub trait Canvas: sealed::Sealed {
    /// Draws a [`Plane::flag`]. Bit `y × width + x` is cell `(x, y)`.
    fn flag<const N: usize>(&mut self, cells: Bits<N>);

    /// Draws a [`Plane::counter`] from its values in reading order, 64 to an array. Those past the
    /// last cell must be 0.
    fn counter<const N: usize>(&mut self, plane: Plane, values: &[[u8; 64]; N]);

    /// Sets the next feature.
    fn feature(&mut self, value: f32);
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

/// Each bit as a byte that is 0 or 1.
#[inline(always)]
pub(crate) fn widen<S: Simd>(simd: S, bits: u64) -> u8x64<S> {
    let (one, zero) = (u8x64::splat(simd, 1), u8x64::splat(simd, 0));
    mask8x64::from_bitmask(simd, bits).select(one, zero)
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

    /// Writes 64 cells of the current plane, if the board reaches that far. They may run past the
    /// plane into the next one, which is drawn later: that is cheaper than trimming every store.
    #[inline(always)]
    fn put_values(&mut self, word: usize, values: u8x64<S>) {
        let at = self.at + 64 * word;
        if word > 0 && 64 * word >= self.cells {
            return;
        }
        if FORM == FLAT {
            let rest = &mut self.features[at..self.at + self.cells];
            rest.iter_mut().zip(values.to_array()).for_each(|(out, value)| *out = value.into());
        } else if let Some(room) = self.planes.get_mut(at..).and_then(<[u8]>::first_chunk_mut::<64>)
        {
            values.store_slice(room);
        } else {
            std::hint::cold_path();
            let (rest, mut whole) = (&mut self.planes[at..], [0; 64]);
            values.store_slice(&mut whole);
            rest.copy_from_slice(&whole[..rest.len()]);
        }
    }

    /// As [`put_values`](Self::put_values), a word may run into the next plane.
    #[inline(always)]
    fn put_bit_plane<const N: usize>(&mut self, bits: [u64; N]) {
        for (word, bits) in bits.into_iter().enumerate() {
            let at = self.at + 8 * word;
            if word > 0 && 64 * word >= self.cells {
                break;
            }
            if let Some(room) = self.planes.get_mut(at..).and_then(<[u8]>::first_chunk_mut) {
                *room = bits.to_le_bytes();
            } else {
                std::hint::cold_path();
                let rest = self.planes[at..].iter_mut().zip(0..8);
                rest.for_each(|(out, byte)| *out = (bits >> (8 * byte)) as u8);
            }
        }
        self.at += self.cells.div_ceil(8);
    }
}

impl<S, const FORM: u8> sealed::Sealed for Row<'_, S, FORM> {}

impl<S: Simd, const FORM: u8> Canvas for Row<'_, S, FORM> {
    #[inline(always)]
    fn flag<const N: usize>(&mut self, cells: Bits<N>) {
        if FORM == PACKED {
            return self.put_bit_plane(cells.0);
        }
        for word in 0..N {
            self.put_values(word, widen(self.simd, cells.0[word]));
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
        for (word, values) in values.iter().enumerate() {
            self.put_values(word, u8x64::load_array_ref(self.simd, values));
        }
        self.at += self.cells;
    }

    #[inline(always)]
    fn feature(&mut self, value: f32) {
        self.features[self.next_feature] = value;
        self.next_feature += 1;
    }
}

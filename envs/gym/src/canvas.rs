//! What a game draws its observation on.

use crate::{Bits, Plane};

/// What a game draws its observation on: each plane of its [`Layout`](crate::Layout) in order,
/// and each feature in order. Only this crate implements it.
pub trait Canvas: sealed::Sealed {
    /// Whether it writes bit planes, where a counter is one flag for each of its
    /// [bits](crate::Plane::bits). Every method works on either form, so only a game whose cheapest
    /// way to draw differs need ask.
    const IS_PACKED: bool;

    /// Draws a [`Plane::flag`]. Bit `y × width + x` is cell `(x, y)`.
    #[inline(always)]
    fn flag<const N: usize>(&mut self, cells: Bits<N>) {
        self.counter_bits([cells]);
    }

    /// Draws so many flags in a row, which is cheaper than one by one.
    fn flags<const N: usize>(&mut self, count: usize, cells: impl Fn(usize) -> Bits<N>);

    /// Draws a [`Plane::counter`] from a bitboard for each of its [`Plane::bits`], lowest first.
    fn counter_bits<const N: usize, const K: usize>(&mut self, bits: [Bits<N>; K]);

    /// Draws a [`Plane::counter`] from its values in reading order, 64 to an array. Those past the
    /// last cell must be 0. For the packed form, [`counter_bits`](Self::counter_bits) is faster.
    fn counter<const N: usize>(&mut self, plane: Plane, values: &[[u8; 64]; N]);

    /// Draws so many empty planes, which have so many [`Plane::bits`] in all. Flags among them can
    /// then have their cells set one by one.
    fn blank(&mut self, planes: usize, bits: usize) -> SparsePlanes<'_>;

    /// Sets the next features.
    fn features<const K: usize>(&mut self, values: [f32; K]);

    /// Sets the next eight features to the bits of `flags`, lowest first.
    #[inline(always)]
    fn flag_features(&mut self, flags: u8) {
        static NIBBLES: [[f32; 4]; 16] = {
            let (mut table, mut i) = ([[0.0; 4]; 16], 0);
            while i < 64 {
                table[i / 4][i % 4] = ((i / 4) >> (i % 4) & 1) as f32;
                i += 1;
            }
            table
        };
        self.features(NIBBLES[usize::from(flags % 16)]);
        self.features(NIBBLES[usize::from(flags / 16)]);
    }
}

pub(crate) mod sealed {
    pub trait Sealed {}
}

/// Planes that were drawn empty by [`Canvas::blank`].
pub struct SparsePlanes<'a> {
    pub(crate) bytes: &'a mut [u8],
    /// The cells from one plane to the next.
    pub(crate) stride: usize,
    pub(crate) packed: bool,
}

impl SparsePlanes<'_> {
    /// Without its first planes, which are given as for [`Canvas::blank`].
    #[inline(always)]
    pub fn after(self, planes: usize, bits: usize) -> Self {
        let skipped = if self.packed { bits * self.stride / 8 } else { planes * self.stride };
        Self { bytes: &mut self.bytes[skipped..], ..self }
    }

    /// Sets a cell in a plane, counted from 0. It and those before it must be flags.
    #[inline(always)]
    pub fn set(&mut self, plane: usize, cell: usize) {
        self.set_if(true, plane, cell);
    }

    /// [`set`](Self::set), or else nothing, without a branch. Either way the cell must exist.
    #[inline(always)]
    pub fn set_if(&mut self, holds: bool, plane: usize, cell: usize) {
        let at = plane * self.stride + cell;
        match self.packed {
            true => self.bytes[at / 8] |= (u32::from(holds) << (at % 8)) as u8,
            false => self.bytes[at] |= u8::from(holds),
        }
    }
}

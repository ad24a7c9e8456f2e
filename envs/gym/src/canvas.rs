//! What a game draws its observation on.

use crate::{Bits, Plane};

/// What [`Game::observe`](crate::Game::observe) writes to. A game draws every plane of its
/// [`Layout`](crate::Layout) in order, and sets every feature in order. The canvas converts them to
/// the task's [`ObsKind`](crate::ObsKind). Only this crate implements it.
pub trait Canvas: sealed::Sealed {
    /// Whether the task has `obs=packed`. Every method works either way, so a game needs this only
    /// to choose the faster of two methods.
    const IS_PACKED: bool;

    /// Draws a [`Plane::flag`]. Bit `y × width + x` is cell `(x, y)`.
    #[inline(always)]
    fn flag<const N: usize>(&mut self, cells: Bits<N>) {
        self.counter_bits([cells]);
    }

    /// Draws `count` consecutive flag planes, which is faster than drawing them one by one.
    fn flags<const N: usize>(&mut self, count: usize, cells: impl Fn(usize) -> Bits<N>);

    /// Draws a [`Plane::counter`] from a bitboard for each of its [`Plane::bits`], lowest first.
    fn counter_bits<const N: usize, const K: usize>(&mut self, bits: [Bits<N>; K]);

    /// Draws a [`Plane::counter`] from its values in reading order, 64 to an array. Those past the
    /// last cell must be 0. For the packed form, [`counter_bits`](Self::counter_bits) is faster.
    fn counter<const N: usize>(&mut self, plane: Plane, values: &[[u8; 64]; N]);

    /// Clears the next `planes` planes, whose [`Plane::bits`] add up to `bits`. Their cells can
    /// then be set one by one, which is the fastest way to draw planes that are nearly empty.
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

/// Planes that [`Canvas::blank`] has cleared.
pub struct SparsePlanes<'a> {
    pub(crate) bytes: &'a mut [u8],
    /// The cells from one plane to the next.
    pub(crate) stride: usize,
    pub(crate) packed: bool,
}

impl SparsePlanes<'_> {
    /// Skips the first `planes` planes, whose [`Plane::bits`] add up to `bits`.
    #[inline(always)]
    pub fn after(self, planes: usize, bits: usize) -> Self {
        let skipped = if self.packed { bits * self.stride / 8 } else { planes * self.stride };
        Self { bytes: &mut self.bytes[skipped..], ..self }
    }

    /// Sets a cell of plane number `plane`. That plane and those before it must be flags.
    #[inline(always)]
    pub fn set(&mut self, plane: usize, cell: usize) {
        match self.packed {
            true => self.set_if(true, plane, cell),
            false => self.bytes[plane * self.stride + cell] = 1,
        }
    }

    /// [`set`](Self::set) if `holds`, without a branch. The cell must exist either way.
    #[inline(always)]
    pub fn set_if(&mut self, holds: bool, plane: usize, cell: usize) {
        let at = plane * self.stride + cell;
        match self.packed {
            true => self.bytes[at / 8] |= (u32::from(holds) << (at % 8)) as u8,
            false => self.bytes[at] |= u8::from(holds),
        }
    }
}

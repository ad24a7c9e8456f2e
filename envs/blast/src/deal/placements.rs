//! The placements of every shape on a board, as the dealer's searches need them.

use arrayvec::ArrayVec;

use super::draw::ShapeOrder;
use crate::board::{Gaps, cleared, indices};
use crate::piece::{COUNT, SHAPES};

/// How many first placements a search for two or three pieces expands.
pub(super) const BEAM_WIDTH: usize = 24;

/// For each shape, a bitboard of the cells where its top left corner goes.
#[derive(Clone, Copy)]
pub(super) struct Placements(pub [u64; COUNT]);

/// Evaluates `$corners` for each `$shape`. Unrolling makes every shift a constant, so the compiler
/// can share the shifts that shapes have in common.
macro_rules! for_each_shape {
    (|$shape:ident| $corners:expr) => {
        for_each_shape!($shape, $corners, 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22
            23 24 25 26 27 28 29 30 31 32 33 34 35 36 37 38)
    };
    ($shape:ident, $corners:expr, $($index:literal)*) => {
        Placements([$({
            let $shape = &SHAPES[$index];
            $corners
        }),*])
    };
}

impl Placements {
    pub(super) const NONE: Self = Self([0; COUNT]);

    /// The placements that fit.
    pub(super) fn fitting(board: u64) -> Self {
        for_each_shape!(|shape| shape.piece.fits(board))
    }

    /// The placements that fit and complete at least `LINES` lines, which is 1 or 2.
    pub(super) fn clearing<const LINES: usize>(board: u64) -> Self {
        let gaps = Gaps::of(board);
        for_each_shape!(|shape| shape.counts.completes(&gaps)[LINES - 1] & shape.piece.fits(board))
    }

    #[inline(always)]
    pub(super) fn count(&self) -> u32 {
        self.0.iter().map(|corners| corners.count_ones()).sum()
    }

    /// Calls `visit` with each placement's shape, corner and covered cells.
    #[inline(always)]
    pub(super) fn each(&self, mut visit: impl FnMut(usize, usize, u64)) {
        let mut shapes = 0;
        for (shape, &corners) in self.0.iter().enumerate() {
            shapes |= u64::from(corners != 0) << shape;
        }
        // One flat loop, because the end of an inner loop for each shape would be mispredicted.
        let mut rest = self.0;
        while shapes != 0 {
            let shape = shapes.trailing_zeros() as usize;
            let at = rest[shape].trailing_zeros() as usize;
            rest[shape] &= rest[shape] - 1;
            shapes ^= u64::from(rest[shape] == 0) << shape;
            visit(shape, at, SHAPES[shape].piece.cells << at);
        }
    }
}

/// The [`BEAM_WIDTH`] placements that leave the boards of least cost, or all if there are fewer.
/// Ties go to the one met first, going through the shapes in order and through positions row by
/// row.
pub(super) struct FirstPlacements {
    /// Each key packs the cost, the shape's rank and the corner, so that comparing keys breaks
    /// ties.
    keys: ArrayVec<u32, { 64 * COUNT }>,
}

impl FirstPlacements {
    #[inline(always)]
    pub(super) fn new() -> Self {
        Self { keys: ArrayVec::new() }
    }

    /// Yields each placement's shape, and the board with it placed but no line cleared yet.
    ///
    /// `cost` must be under 2^20, and must rise with the number of blocks before anything else. So
    /// among placements that clear nothing, only the smallest shapes need trying.
    #[inline(always)]
    pub(super) fn find(
        &mut self,
        board: u64,
        order: &ShapeOrder,
        cost: impl Fn(u64) -> u32,
    ) -> impl Iterator<Item = (u8, u64)> {
        let order = order.get();
        let (fitting, mut tried) = (Placements::fitting(board), Placements::clearing::<1>(board));
        let (mut quiet, mut size) = (0, 0);
        while quiet < BEAM_WIDTH as u32 && size < SHAPES_OF_SIZE.len() {
            for shape in indices(SHAPES_OF_SIZE[size]) {
                quiet += (fitting.0[shape] ^ tried.0[shape]).count_ones();
                tried.0[shape] = fitting.0[shape];
            }
            size += 1;
        }
        tried.each(
            #[inline(always)]
            |shape, at, cells| {
                let tie_break = u32::from(order.ranks[shape]) << 6 | at as u32;
                self.keys.push(cost(cleared(board | cells)) << 12 | tie_break);
            },
        );
        // A search seldom needs more than a few, so they are selected lazily and not sorted.
        let mut floor = 0;
        (0..BEAM_WIDTH.min(self.keys.len())).map(
            #[inline(always)]
            move |_| {
                let lower = |least: u32, key: &u32| least.min(key.wrapping_sub(floor));
                let key = floor + self.keys.iter().fold(u32::MAX, lower);
                floor = key + 1;
                let shape = order.shapes[key as usize >> 6 & 63];
                (shape, board | SHAPES[usize::from(shape)].piece.cells << (key & 63))
            },
        )
    }
}

/// Entry `n` has a bit for each shape of `n` cells.
static SHAPES_OF_SIZE: [u64; 10] = {
    let (mut shapes, mut i) = ([0; 10], 0);
    while i < COUNT {
        shapes[SHAPES[i].piece.size() as usize] |= 1 << i;
        i += 1;
    }
    shapes
};

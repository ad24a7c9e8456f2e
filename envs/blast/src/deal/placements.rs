//! The placements of every shape on a board, as the dealer's searches need them.

use arrayvec::ArrayVec;

use super::order::Order;
use crate::board::{Gaps, cleared, indices};
use crate::piece::{COUNT, SHAPES};

/// How many first placements a search of two or three pieces follows up.
pub(super) const FOLLOWED: usize = 24;

/// Some corners for each shape.
#[derive(Clone, Copy)]
pub(super) struct Placements(pub [u64; COUNT]);

/// An array with `$corners` for each `$shape`. It is spelt out and not a loop, so that every shift
/// is a constant, and the compiler shares those that the shapes have in common.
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

    /// Those that fit.
    pub(super) fn fitting(board: u64) -> Self {
        for_each_shape!(|shape| shape.piece.fits(board))
    }

    /// Those that fit and complete at least `LINES` lines, which is 1 or 2.
    pub(super) fn clearing<const LINES: usize>(board: u64) -> Self {
        let gaps = Gaps::of(board);
        for_each_shape!(|shape| shape.profile.completes(&gaps)[LINES - 1] & shape.piece.fits(board))
    }

    #[inline(always)]
    pub(super) fn count(&self) -> u32 {
        self.0.iter().map(|corners| corners.count_ones()).sum()
    }

    /// Calls `visit` with each shape, corner and the cells that are covered there.
    #[inline(always)]
    pub(super) fn each(&self, mut visit: impl FnMut(usize, usize, u64)) {
        let mut shapes = 0;
        for (shape, &corners) in self.0.iter().enumerate() {
            shapes |= u64::from(corners != 0) << shape;
        }
        // One loop for both, since a loop for each shape would end unpredictably every time.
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

/// The [`FOLLOWED`] placements that leave the boards of least cost, or all if there are fewer. Ties
/// go to the one met first, going through the shapes in order and through positions row by row.
pub(super) struct Firsts {
    /// The cost, then the shape's rank, then the position: so sorting them breaks the ties.
    keys: ArrayVec<u32, { 64 * COUNT }>,
}

impl Firsts {
    #[inline(always)]
    pub(super) fn new() -> Self {
        Self { keys: ArrayVec::new() }
    }

    /// Each is a shape and the board with it on, not yet cleared.
    ///
    /// `cost` is under 2^20, and rises with the number of blocks whatever else it counts. So of the
    /// placements that clear nothing, only those of the smallest shapes need trying.
    #[inline(always)]
    pub(super) fn find(
        &mut self,
        board: u64,
        order: &Order,
        cost: impl Fn(u64) -> u32,
    ) -> impl Iterator<Item = (u8, u64)> {
        let (fitting, mut tried) = (Placements::fitting(board), Placements::clearing::<1>(board));
        let (mut quiet, mut size) = (0, 0);
        while quiet < FOLLOWED as u32 && size < SHAPES_OF_SIZE.len() {
            for shape in indices(SHAPES_OF_SIZE[size]) {
                quiet += (fitting.0[shape] ^ tried.0[shape]).count_ones();
                tried.0[shape] = fitting.0[shape];
            }
            size += 1;
        }
        tried.each(
            #[inline(always)]
            |shape, at, cells| {
                self.keys.push(
                    cost(cleared(board | cells)) << 12 | (order.rank(shape) << 6 | at) as u32,
                );
            },
        );
        // A search seldom wants more than a few, so each is picked when it is asked for.
        let mut floor = 0;
        (0..FOLLOWED.min(self.keys.len())).map(
            #[inline(always)]
            move |_| {
                let key = floor
                    + self
                        .keys
                        .iter()
                        .fold(u32::MAX, |least, key| least.min(key.wrapping_sub(floor)));
                floor = key + 1;
                let shape = order.shapes[key as usize >> 6 & 63];
                (shape, board | SHAPES[usize::from(shape)].piece.cells << (key & 63))
            },
        )
    }
}

/// A bit for each shape, by its number of cells.
static SHAPES_OF_SIZE: [u64; 10] = {
    let (mut shapes, mut i) = ([0; 10], 0);
    while i < COUNT {
        shapes[SHAPES[i].piece.size() as usize] |= 1 << i;
        i += 1;
    }
    shapes
};

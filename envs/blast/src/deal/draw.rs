//! Random draws of pieces, and the shuffled order in which a search tries shapes.

use bitgym_gym::Rng;

use crate::board::indices;
use crate::piece::{COUNT, DealtShape, Piece, SHAPES, TOTAL_WEIGHT};
use crate::state::SLOTS;

pub(crate) type Tray = [Piece; SLOTS];

/// The shapes that a search chose for the first slots of the tray. `None` is drawn at random.
pub(super) type Lead = [Option<u8>; SLOTS];

/// Each shape's index, repeated by its weight, so that a weighted draw is one lookup.
pub(super) static TICKETS: [u8; TOTAL_WEIGHT] = {
    let (mut tickets, mut ticket, mut shape, mut end) = ([0; TOTAL_WEIGHT], 0, 0, 0);
    while ticket < TOTAL_WEIGHT {
        if ticket == end {
            (end, shape) = (end + SHAPES[shape].weight, shape + 1);
        }
        (tickets[ticket], ticket) = (shape as u8 - 1, ticket + 1);
    }
    tickets
};

#[inline(always)]
fn ticket(number: usize) -> &'static DealtShape {
    &SHAPES[usize::from(TICKETS[number])]
}

#[inline(always)]
pub(super) fn draw(rng: &mut Rng) -> &'static DealtShape {
    ticket(rng.below(TOTAL_WEIGHT))
}

/// Three uniform numbers below `N`, taken as the base-`N` digits of one random fraction.
#[inline(always)]
pub(super) fn three_below<const N: u64>(rng: &mut Rng) -> [usize; SLOTS] {
    let (mut fraction, mut digits) = (rng.next_u64(), [0; SLOTS]);
    for digit in &mut digits {
        let wide = u128::from(fraction) * u128::from(N);
        (*digit, fraction) = ((wide >> 64) as usize, wide as u64);
    }
    digits
}

#[inline(always)]
pub(super) fn blind(rng: &mut Rng) -> Tray {
    let [a, b, c] = three_below::<{ TOTAL_WEIGHT as u64 }>(rng);
    [ticket(a).piece, ticket(b).piece, ticket(c).piece]
}

/// A weighted draw among the shapes that fit. With `solid`, it draws only filled rectangles, and
/// returns `None` if none fits.
#[inline(always)]
pub(super) fn draw_fitting(board: u64, rng: &mut Rng, solid: bool) -> Option<Piece> {
    // The loop ends: a single cell always fits, and every solid shape contains one of these.
    const LEAST_SOLIDS: [Piece; 3] =
        [Piece::new(0x07, 0), Piece::new(0x01_01_01, 0), Piece::new(0x03_03, 0)];
    if solid && LEAST_SOLIDS.iter().all(|piece| piece.fits(board) == 0) {
        return None;
    }
    loop {
        let shape = draw(rng);
        if (shape.piece.fits(board) != 0) & (shape.solid | !solid) {
            return Some(shape.piece);
        }
    }
}

/// A random permutation of the shapes. Searches visit shapes in the fastest order, and break ties
/// by this one.
pub(super) struct ShapeOrder {
    /// Indices into the table of shapes.
    pub shapes: [u8; COUNT],
    ranks: [u8; COUNT],
}

impl ShapeOrder {
    #[inline(always)]
    pub(super) fn shuffled(rng: &mut Rng) -> Self {
        let (mut shapes, mut ranks) = (std::array::from_fn(|shape| shape as u8), [0; COUNT]);
        rng.shuffle(&mut shapes);
        for (&shape, rank) in shapes.iter().zip(0..) {
            ranks[usize::from(shape)] = rank;
        }
        Self { shapes, ranks }
    }

    /// A shape's position in the permutation.
    #[inline(always)]
    pub(super) fn rank(&self, shape: usize) -> usize {
        self.ranks[shape].into()
    }

    /// The earliest shape among those whose bit is set in `shapes`.
    #[inline(always)]
    pub(super) fn first_of(&self, shapes: u64) -> Option<u8> {
        indices(shapes).map(|shape| self.rank(shape)).min().map(|rank| self.shapes[rank])
    }
}

//! Random draws of pieces, and the shuffled order in which a search tries shapes.

use std::cell::OnceCell;

use bitgym_gym::{Isa, Rng};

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

/// The piece of each ticket, which spares a blind deal the second lookup.
static PIECES: [Piece; TOTAL_WEIGHT] = {
    let (mut pieces, mut ticket) = ([Piece::NONE; TOTAL_WEIGHT], 0);
    while ticket < TOTAL_WEIGHT {
        (pieces[ticket], ticket) = (SHAPES[TICKETS[ticket] as usize].piece, ticket + 1);
    }
    pieces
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
pub(crate) fn blind(rng: &mut Rng) -> Tray {
    let [a, b, c] = three_below::<{ TOTAL_WEIGHT as u64 }>(rng);
    [PIECES[a], PIECES[b], PIECES[c]]
}

/// A weighted draw among the shapes that fit. With `solid`, it draws only filled rectangles, and
/// returns `None` if none fits.
#[inline(always)]
pub(super) fn draw_fitting(board: u64, rng: &mut Rng, solid: bool) -> Option<&'static DealtShape> {
    // The loop ends: a single cell always fits, and every solid shape contains one of these.
    const LEAST_SOLIDS: [Piece; 3] =
        [Piece::new(0x07, 0), Piece::new(0x01_01_01, 0), Piece::new(0x03_03, 0)];
    if solid && LEAST_SOLIDS.iter().all(|piece| piece.fits(board) == 0) {
        return None;
    }
    loop {
        let shape = draw(rng);
        if (shape.piece.fits(board) != 0) & (shape.solid | !solid) {
            return Some(shape);
        }
    }
}

/// A random permutation of the shapes. Searches visit shapes in the fastest order, and break ties
/// by this one. Most have no tie to break, so the shuffle is put off until it is needed.
pub(super) struct ShapeOrder {
    rng: Rng,
    isa: Isa,
    shuffled: OnceCell<Permutation>,
}

pub(super) struct Permutation {
    /// Indices into the table of shapes.
    pub shapes: [u8; COUNT],
    /// Each shape's position in `shapes`.
    pub ranks: [u8; COUNT],
}

impl ShapeOrder {
    #[inline(always)]
    pub(super) fn shuffled(rng: &mut Rng, isa: Isa) -> Self {
        let own = std::mem::replace(rng, rng.skipping(COUNT - 1));
        Self { rng: own, isa, shuffled: OnceCell::new() }
    }

    #[inline(always)]
    pub(super) fn get(&self) -> &Permutation {
        self.shuffled.get_or_init(|| {
            self.isa.run(
                #[inline(always)]
                || Permutation::new(self.rng),
            )
        })
    }

    /// The earliest shape among those whose bit is set in `shapes`.
    #[inline(always)]
    pub(super) fn first_of(&self, shapes: u64) -> Option<u8> {
        if shapes & shapes.wrapping_sub(1) == 0 {
            return indices(shapes).next().map(|only| only as u8);
        }
        let order = self.get();
        let first = indices(shapes).map(|shape| order.ranks[shape]).min();
        first.map(|rank| order.shapes[usize::from(rank)])
    }
}

impl Permutation {
    /// [`Rng::shuffle`], with the draws in a loop of their own, which is vectorised.
    #[inline(always)]
    fn new(mut rng: Rng) -> Self {
        let mut partners = [0; COUNT + 1];
        for (partner, i) in partners.iter_mut().zip(0..) {
            *partner = u64::from(i + rng.below_u32(COUNT as u32 - i));
        }
        let mut left: [u32; 64] = std::array::from_fn(|shape| shape as u32);
        let (mut shapes, mut ranks) = ([0; COUNT], [0; 64]);
        for (i, shape) in shapes.iter_mut().enumerate() {
            let own = left[i];
            *shape = std::mem::replace(&mut left[partners[i] as usize % 64], own) as u8;
            ranks[usize::from(*shape) % 64] = i as u8;
        }
        Self { shapes, ranks: std::array::from_fn(|shape| ranks[shape]) }
    }
}

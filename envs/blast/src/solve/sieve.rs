//! Ruling out many placements at once, without making them.

use std::array::from_fn;

use crate::board::{Gaps, LEFT_COLUMN, cleared, indices, mask, quality};
use crate::piece::{Piece, Profile, probe};

/// The most boards in a vector.
const WIDTH: usize = 8;

/// An entry for each corner that is tried, in order.
type Column = [u64; 64];

/// What the last two placements must do to matter.
#[derive(Clone, Copy)]
pub(super) struct Bar {
    /// They clear so many lines, from 1 to 3,
    pub lines: usize,
    /// or else the first of them leaves a quality above this.
    pub quality: u32,
}

/// Tries a piece at many corners, and keeps what the last piece could do after each.
#[repr(C, align(64))]
pub(super) struct Sieve {
    /// The corner as a bit, the board after it, and whether a line went.
    bits: Column,
    boards: Column,
    clears: Column,
    gaps: [Column; Gaps::NO_LINE + 1],
    /// See [`Sieve::last_corners`].
    leads: Column,
    tried: u64,
}

impl Sieve {
    #[inline(always)]
    pub(super) fn new() -> Self {
        let empty = [0; _];
        Self { bits: empty, boards: empty, clears: empty, gaps: [empty; _], leads: empty, tried: 0 }
    }

    /// Those of the `corners` of a piece from which the `last` may pass the bar. At none of them
    /// does it clear more than one line. The last is regular, and its profile usual.
    #[inline(always)]
    pub(super) fn sift(
        &mut self,
        (board, cells, mut corners): (u64, u64, u64),
        (last, profile): (&Piece, &Profile),
        bar: Bar,
    ) -> u64 {
        self.tried = corners;
        // Lanes that only fill up the last vector get no bit, and so add none.
        let lanes = (corners.count_ones() as usize).next_multiple_of(WIDTH);
        for bit in &mut self.bits[..lanes] {
            *bit = corners & corners.wrapping_neg();
            corners ^= *bit;
        }
        for lane in 0..lanes {
            let full = board | cells.wrapping_mul(self.bits[lane]);
            let (board, gaps) = (cleared(full), Gaps::of(cleared(full)));
            (self.boards[lane], self.clears[lane]) = (board, mask(board != full));
            for kind in 0..Gaps::NO_LINE {
                self.gaps[kind][lane] = gaps.0[kind];
            }
        }
        let (mut passed, last, profile) = (0, *last, *profile);
        let (is_one, is_two) = (mask(bar.lines == 1), mask(bar.lines <= 2));
        for lane in 0..lanes {
            let [one, two, three] = profile.completes_if_usual(|kind| self.gaps[kind][lane]);
            let (fits, clears) = (probe(!self.boards[lane], last.shifts), self.clears[lane]);
            let enough = three | two & (is_two | clears) | one & (is_one | is_two & clears);
            self.leads[lane] = fits & last.corners & enough | is_one & clears;
            passed |= self.bits[lane] & mask(self.leads[lane] != 0);
        }
        for lane in 0..if bar.quality == u32::MAX { 0 } else { lanes } {
            let is_good = mask(quality(self.boards[lane]) > bar.quality);
            self.leads[lane] |= is_good;
            passed |= self.bits[lane] & is_good;
        }
        passed
    }

    /// Where the last piece clears enough after a corner, if that is all that it can do to matter.
    #[inline(always)]
    pub(super) fn last_corners(&self, at: usize) -> Option<u64> {
        let rank = (self.tried & ((1 << at) - 1)).count_ones() as usize;
        let corners = self.leads[rank % 64];
        (self.tried >> at & 1 != 0 && corners != u64::MAX).then_some(corners)
    }
}

/// The corners at which fewer than `limit` sides of a piece touch an empty cell.
#[inline(always)]
pub(super) fn snug(board: u64, cells: u64, limit: u32) -> u64 {
    let Some(start) = 16u32.checked_sub(limit).filter(|&start| start < 16) else { return u64::MAX };
    let beside =
        |set: u64| [set << 8, set >> 8, set << 1 & !LEFT_COLUMN, (set & !LEFT_COLUMN) >> 1];
    // A word for each bit of every corner's count, which overflows as it reaches the limit.
    let mut count: [u64; 4] = from_fn(|bit| mask(start >> bit & 1 != 0));
    let mut reached = 0;
    for (open, inner) in beside(!board).into_iter().zip(beside(cells)) {
        for cell in indices(cells & !inner) {
            let mut carry = open >> cell;
            for bit in &mut count {
                (*bit, carry) = (*bit ^ carry, *bit & carry);
            }
            reached |= carry;
        }
    }
    !reached
}

#[cfg(test)]
mod tests {
    use bitgym_gym::Rng;

    use super::*;
    use crate::board::pairs;
    use crate::board::tests::random_board;
    use crate::piece::{COUNT, SHAPES};

    #[test]
    fn a_snug_piece_costs_few_pairs_of_empty_cells() {
        let mut rng = Rng::new(0);
        for _ in 0..3000 {
            let (board, piece) = (random_board(&mut rng), SHAPES[rng.below(COUNT)].piece);
            let limit = rng.range(1..=17) as u32;
            for at in indices(piece.fits(board)) {
                let sides =
                    pairs(!board) - pairs(!(board | piece.cells << at)) - pairs(piece.cells);
                assert_eq!(snug(board, piece.cells, limit) >> at & 1 != 0, sides < limit);
            }
        }
    }
}

//! Pruning the placements of the second to last piece with vector instructions.

use std::array::from_fn;

use crate::board::{Gaps, LEFT_COLUMN, cleared, indices, mask, quality};
use crate::piece::{LineCounts, Piece, fitting_corners};

/// The number of boards in the widest vector.
const WIDTH: usize = 8;

/// An entry for each corner that is tried, in order.
type Column = [u64; 64];

/// What the last two placements must achieve to rival the best round. Either condition is enough.
#[derive(Clone, Copy)]
pub(super) struct Threshold {
    /// Together they clear this many lines, from 1 to 3.
    pub lines: usize,
    /// The first of them leaves a quality above this.
    pub quality: u32,
}

/// Tries a piece at many corners, and keeps what the last piece could do after each.
#[repr(C, align(64))]
pub(super) struct Sieve {
    /// The corner as a single bit, the board after the placement, and a mask of whether it cleared.
    bits: Column,
    boards: Column,
    clears: Column,
    gaps: [Column; Gaps::NO_LINE + 1],
    /// The last piece's corners that clear enough, or all ones if any corner may matter.
    useful: Column,
    tried: u64,
}

impl Sieve {
    #[inline(always)]
    pub(super) fn new() -> Self {
        let empty = [0; _];
        Self {
            bits: empty,
            boards: empty,
            clears: empty,
            gaps: [empty; _],
            useful: empty,
            tried: 0,
        }
    }

    /// The `corners` of a piece after which the `last` piece may reach the threshold. The piece
    /// must clear at most one line at each, and `last` must be regular and have usual line counts.
    #[inline(always)]
    pub(super) fn sift(
        &mut self,
        (board, cells, mut corners): (u64, u64, u64),
        (last, counts): (&Piece, &LineCounts),
        threshold: Threshold,
    ) -> u64 {
        self.tried = corners;
        // The lanes that pad the last vector get no bit, so they add nothing to the result.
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
        let (mut passed, last, counts) = (0, *last, *counts);
        let (is_one, is_two) = (mask(threshold.lines == 1), mask(threshold.lines <= 2));
        for lane in 0..lanes {
            let [one, two, three] = counts.completes_if_usual(|kind| self.gaps[kind][lane]);
            let (fits, clears) =
                (fitting_corners(!self.boards[lane], last.shifts), self.clears[lane]);
            let enough = three | two & (is_two | clears) | one & (is_one | is_two & clears);
            self.useful[lane] = fits & last.corners & enough | is_one & clears;
            passed |= self.bits[lane] & mask(self.useful[lane] != 0);
        }
        for lane in 0..if threshold.quality == u32::MAX { 0 } else { lanes } {
            let is_good = mask(quality(self.boards[lane]) > threshold.quality);
            self.useful[lane] |= is_good;
            passed |= self.bits[lane] & is_good;
        }
        passed
    }

    /// The corners where the last piece clears enough after a placement `at`, if only those matter.
    #[inline(always)]
    pub(super) fn last_corners(&self, at: usize) -> Option<u64> {
        let rank = (self.tried & ((1 << at) - 1)).count_ones() as usize;
        let corners = self.useful[rank % 64];
        (self.tried >> at & 1 != 0 && corners != u64::MAX).then_some(corners)
    }
}

/// The corners at which fewer than `limit` sides of a piece touch an empty cell.
#[inline(always)]
pub(super) fn tight_corners(board: u64, cells: u64, limit: u32) -> u64 {
    let Some(start) = 16u32.checked_sub(limit).filter(|&start| start < 16) else { return u64::MAX };
    let beside =
        |set: u64| [set << 8, set >> 8, set << 1 & !LEFT_COLUMN, (set & !LEFT_COLUMN) >> 1];
    // A bit-sliced counter for each corner, started so that it overflows on reaching the limit.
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
                assert_eq!(tight_corners(board, piece.cells, limit) >> at & 1 != 0, sides < limit);
            }
        }
    }
}

//! The tray that a revive brings: three pieces that can all be placed, with a line cleared.

use bitgym_gym::Rng;

use super::draw::{Tray, draw_fitting};
use crate::board::{LEFT_COLUMN, LONGEST, SIDE, TOP_ROW, cleared};
use crate::piece::{Piece, SHAPES};
use crate::state::SLOTS;

/// The straight pieces that fill the empty cells of a line, if three are enough. `step` is the bit
/// distance between adjacent cells of the line.
#[inline(always)]
fn bars(mut gaps: u64, step: usize) -> Option<[u64; SLOTS]> {
    let mut bars = [0; SLOTS];
    for bar in &mut bars {
        *bar = gaps & gaps.wrapping_neg();
        (1..LONGEST).for_each(|_| *bar |= *bar << step & gaps);
        gaps ^= *bar;
    }
    (gaps == 0).then_some(bars)
}

/// Returns the tray, and the RNG after its draws.
#[inline(always)]
pub(crate) fn revive_tray(mut board: u64, mut rng: Rng) -> (Tray, Rng) {
    let rows = (0..SIDE).map(|y| (TOP_ROW << (8 * y), 1));
    let mut lines = rows.chain((0..SIDE).map(|x| (LEFT_COLUMN << x, SIDE)));
    let fillers = lines.find_map(|(line, step)| bars(line & !board, step));
    // Each piece is played on a copy of the board, so that the next is sure to fit after it.
    let mut tray = [Piece::NONE; SLOTS];
    for (piece, mut cells) in tray.iter_mut().zip(fillers.unwrap_or([TOP_ROW & !board, 0, 0])) {
        if cells == 0 {
            *piece = draw_fitting(board, &mut rng, false).unwrap_or(&SHAPES[0]).piece;
            cells = piece.cells << piece.fits(board).trailing_zeros();
        } else if fillers.is_some() {
            // The table starts with the single cell, and then has each bar across and down.
            let is_across = cells >> cells.trailing_zeros() & 2 != 0;
            *piece = SHAPES[2 * (cells.count_ones() as usize - 1) - usize::from(is_across)].piece;
        } else {
            *piece = Piece::new(cells, 0);
        }
        board = cleared(board | cells);
    }
    (tray, rng)
}

//! The search for one or two pieces that clear lines and leave a good board.

use super::draw::{Lead, ShapeOrder};
use super::placements::{FirstPlacements, Placements};
use crate::board::{Lines, cleared, completable, mask, quality};

/// The shape that clears at least `lines` lines and leaves the best quality. If there is none and
/// `fallback` is set, the best two shapes that do so together. Ties go to the first found.
#[inline(always)]
pub(super) fn help(board: u64, order: &ShapeOrder, lines: u32, fallback: bool) -> Option<Lead> {
    if let Some(shape) = order.first_of(best_clear(board, lines).1) {
        return Some([Some(shape), None, None]);
    }
    if !fallback {
        return None;
    }
    let (mut lead, mut to_beat, mut firsts) = (None, 0, FirstPlacements::new());
    for (first, placed) in firsts.find(
        board,
        order,
        #[inline(always)]
        |board| quality(0) - quality(board),
    ) {
        // No single placement clears enough, so at least one line is still wanted.
        let wanted = lines - Lines::of(placed).count();
        let (quality, seconds) = best_clear(cleared(placed), wanted);
        if quality > to_beat {
            (lead, to_beat) = (Some([Some(first), order.first_of(seconds), None]), quality);
        }
    }
    lead
}

/// The best quality that a clear of at least `lines` can leave, and a bit for each shape that does so.
#[inline(always)]
fn best_clear(board: u64, lines: u32) -> (u32, u64) {
    let (mut best, mut shapes) = (0, 0);
    if completable(board).count() < lines {
        return (best, shapes);
    }
    let clears = if lines == 1 {
        Placements::clearing::<1>(board)
    } else {
        Placements::clearing::<2>(board)
    };
    clears.each(
        #[inline(always)]
        |shape, _, cells| {
            let quality = quality(cleared(board | cells));
            shapes = shapes & mask(quality <= best) | u64::from(quality >= best) << shape;
            best = best.max(quality);
        },
    );
    (best, shapes)
}

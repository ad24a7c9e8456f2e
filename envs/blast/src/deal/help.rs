//! The search for one or two pieces that clear lines and leave a good board.

use super::draw::{Lead, ShapeOrder};
use super::placements::{FirstPlacements, Placements};
use crate::board::{Lines, cleared, completable, quality};
use crate::piece::COUNT;

/// The shape that clears at least `lines` lines and leaves the best quality. If there is none and
/// `fallback` is set, the best two shapes that do so together. Ties go to the first found.
#[inline(always)]
pub(super) fn help(board: u64, order: &ShapeOrder, lines: u32, fallback: bool) -> Option<Lead> {
    if let Some((_, shape)) = best_clear(board, order, lines) {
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
        if let Some((quality, second)) = best_clear(cleared(placed), order, wanted)
            && quality > to_beat
        {
            (lead, to_beat) = (Some([Some(first), Some(second), None]), quality);
        }
    }
    lead
}

/// The best quality that a clear of at least `lines` can leave, and the first shape that does so.
#[inline(always)]
fn best_clear(board: u64, order: &ShapeOrder, lines: u32) -> Option<(u32, u8)> {
    if completable(board).count() < lines {
        return None;
    }
    let clears = if lines == 1 {
        Placements::clearing::<1>(board)
    } else {
        Placements::clearing::<2>(board)
    };
    let mut best = 0;
    clears.each(
        #[inline(always)]
        |shape, _, cells| {
            best =
                best.max(quality(cleared(board | cells)) << 6 | (COUNT - order.rank(shape)) as u32);
        },
    );
    (best != 0).then(|| (best >> 6, order.shapes[COUNT - (best as usize & 63)]))
}

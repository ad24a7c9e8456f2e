//! The fast paths for the observations of all the lanes of a block, where a game's lanes have them.

use std::hint::black_box;

use fearless_simd::prelude::*;
use fearless_simd::u8x64;

use super::block::Block;
use super::buffers::ObsRows;
use super::context::TaskContext;
use super::row_canvas::{OVERRUN, RowCanvas};
use super::transpose::{transpose, transpose_features};
use crate::{Game, LANES, Lanes, Sketch};

/// Rows are cleared, drawn and marked this many at a time, while they are in the L1 cache.
const GROUP: usize = 8;

/// Returns false if the game has no fast path for this form of observation.
#[inline(always)]
pub(super) fn observe_whole_block<G: Game, L: Lanes<G>, S: Simd, const PACKED: bool>(
    simd: S,
    ctx: &TaskContext<G>,
    block: &Block<G, L>,
    obs: &mut ObsRows<'_>,
) -> bool {
    let (layout, row) = (&ctx.spaces.layout, obs.planes_len);
    let stride = if PACKED { layout.size.area().div_ceil(8) } else { layout.size.area() } as u16;
    let planes = &mut obs.planes[..LANES * row];
    if let Some(columns) = block.lanes.packed() {
        // With no spare words in a bitboard, the columns match the row and no plane is overrun.
        let is_exact = match L::WORDS {
            Some(words) => usize::from(stride) == 8 * words,
            None => row == 8 * columns.len() && obs.features_len == 0,
        };
        if !PACKED || !is_exact {
            return false;
        }
        transpose(simd, columns, planes, row);
        if row > 8 * columns.len() || obs.features_len > 0 {
            let features = obs.features.chunks_exact_mut(obs.features_len.max(1));
            let features = features.chain(std::iter::repeat_with(Default::default));
            for ((lane, planes), features) in
                (0..LANES).zip(planes.chunks_exact_mut(row)).zip(features)
            {
                let planes = &mut planes[8 * columns.len()..];
                let stride = L::WORDS.map_or(stride, |words| 8 * words as u16);
                let mut canvas = RowCanvas::<S, PACKED>::new(simd, stride, planes, features);
                block.lanes.observe_rest(lane, &mut canvas);
            }
        }
        return true;
    }
    let mut sketch = Sketch::new(layout, PACKED, row);
    if row < OVERRUN || !block.lanes.sketch(&ctx.game, &mut sketch) {
        return false;
    }
    assert_eq!(sketch.features.len(), obs.features_len, "a sketch must have every feature");
    transpose_features(simd, &sketch.features, obs.features);
    let mut cleared = 0;
    for first in (0..LANES).step_by(GROUP) {
        cleared += clear(simd, &mut planes[cleared..((first + GROUP) * row).next_multiple_of(64)]);
        for lane in first..first + GROUP {
            // The last row would overrun the block.
            let is_last = lane == LANES - 1;
            let own = if is_last { &mut *obs.scratch } else { &mut planes[lane * row..] };
            if is_last {
                clear(simd, &mut own[..row.next_multiple_of(64)]);
            }
            let canvas = RowCanvas::<S, PACKED>::new(simd, stride, own, &mut []);
            block.lanes.observe_rest(lane, &mut RowCanvas { is_cleared: true, ..canvas });
            if is_last {
                planes[lane * row..].copy_from_slice(&obs.scratch[..row]);
            }
        }
        for marks in &sketch.marks {
            for lane in first..first + GROUP {
                // SAFETY: `Sketch::mark` keeps each offset within its lane's row.
                unsafe {
                    *planes.get_unchecked_mut(marks.offsets[lane] as usize) |=
                        marks.bits[lane] as u8
                };
            }
        }
    }
    true
}

/// Clears whole vectors, and returns their bytes.
#[inline(always)]
fn clear<S: Simd>(simd: S, bytes: &mut [u8]) -> usize {
    // Hiding the zero keeps this a loop of stores, which is faster than a call of `memset`.
    let zeros = u8x64::splat(simd, black_box(0));
    for vector in bytes.chunks_exact_mut(64) {
        zeros.store_slice(vector);
    }
    bytes.len()
}

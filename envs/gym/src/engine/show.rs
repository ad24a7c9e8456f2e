//! Writing the observations and the masks of a block.

use std::hint::select_unpredictable;
use std::ops::Range;

use fearless_simd::Simd;

use super::Core;
use super::block::Block;
use super::buffers::FramesMut;
use super::memory::prefetch_output;
use super::row::{OVERRUN, Row, widen, widen_byte};
use super::transpose::transpose;
use crate::isa::Kernel;
use crate::lanes::lane_indices;
use crate::{Game, LANES, Lanes, ObsKind};

/// Draws the observations of a set of lanes, and leaves the other rows as they are.
pub(super) fn draw<G: Game, L: Lanes<G>>(
    core: &Core<G>,
    block: &Block<G, L>,
    set: u64,
    frames: &mut FramesMut<'_>,
) {
    let isa = core.settings.isa;
    match core.spaces.obs {
        ObsKind::Packed => isa.dispatch(Draw::<G, L, true> { core, block, set, frames }),
        _ => isa.dispatch(Draw::<G, L, false> { core, block, set, frames }),
    }
}

struct Draw<'a, 'b, G: Game, L, const PACKED: bool> {
    core: &'a Core<G>,
    block: &'a Block<G, L>,
    set: u64,
    frames: &'a mut FramesMut<'b>,
}

/// The lanes of a set whose overrun lands only on rows of that set, which are drawn after them.
#[inline(always)]
fn with_room(set: u64, row: usize) -> u64 {
    let (mut lanes, mut room) = (set, 0);
    while room < OVERRUN && lanes != 0 {
        (lanes, room) = (lanes & lanes >> 1, room + row);
    }
    if row == 0 { 0 } else { lanes }
}

impl<G: Game, L: Lanes<G>, const PACKED: bool> Kernel for Draw<'_, '_, G, L, PACKED> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Self { core, block, set, frames } = self;
        let FramesMut { planes, features, spare, planes_len, features_len, .. } = frames;
        let (planes, features, spare) = (&mut **planes, &mut **features, &mut **spare);
        let (planes_len, features_len, layout) = (*planes_len, *features_len, &core.spaces.layout);
        if let Some(columns) = block.lanes.packed()
            && (PACKED && set == u64::MAX && planes_len == 8 * columns.len() && features_len == 0)
        {
            return transpose(simd, columns, planes);
        }
        let stride = if PACKED { layout.size.area().div_ceil(8) } else { layout.size.area() };
        // In the flat form these cells come before the game's own features.
        let flattened = features_len - layout.features.len();
        // First all that can be drawn in place, and then the others one by one. It is one loop so
        // that the game's code is there once.
        let mut lanes = with_room(set, planes_len);
        let (mut others, mut aside) = (lane_indices(set & !lanes), None);
        loop {
            let (rows, apart) = match aside {
                None => (&mut *planes, planes_len),
                Some(_) => (&mut *spare, 0),
            };
            for lane in lane_indices(lanes) {
                if set == u64::MAX {
                    prefetch_output(&rows[lane * apart..], planes_len);
                }
                let mut row = Row::<S, PACKED> {
                    simd,
                    stride: stride as u16,
                    planes: &mut rows[lane * apart..],
                    features,
                    first_feature: lane * features_len + flattened,
                };
                block.lanes.observe(&core.game, block.levels[lane].get(core), lane, &mut row);
            }
            if let Some(lane) = aside {
                planes[lane * planes_len..][..planes_len].copy_from_slice(&spare[..planes_len]);
                if !PACKED {
                    let cells = features[lane * features_len..][..flattened].iter_mut();
                    cells.zip(&*spare).for_each(|(out, &value)| *out = value.into());
                }
            }
            let Some(lane) = others.next() else { return };
            (lanes, aside) = (1 << lane, Some(lane));
        }
    }
}

/// Writes the masks of some lanes, as bits and as bytes.
pub(super) struct Masks<'a, G: Game, L> {
    pub core: &'a Core<G>,
    pub block: &'a Block<G, L>,
    pub lanes: Range<usize>,
    pub bits: &'a mut [u64],
    pub bytes: &'a mut [u8],
}

impl<G: Game, L: Lanes<G>> Kernel for Masks<'_, G, L> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Self { core, block, lanes, bits, bytes } = self;
        let (words, lanes) = (Core::<G>::WORDS, lanes.start..lanes.end.min(LANES));
        let bits = &mut bits[lanes.start * words..lanes.end * words];
        for (lane, mask) in lanes.clone().zip(bits.chunks_exact_mut(words)) {
            block.lanes.legal(&core.game, block.levels[lane].get(core), lane, mask);
            for (word, bits) in mask.iter_mut().enumerate() {
                let all = u64::MAX >> (64 * (word + 1)).saturating_sub(G::ACTIONS);
                *bits = select_unpredictable(block.statuses[lane].is_over(), all, *bits);
            }
        }
        let bytes = bytes[lanes.start * G::ACTIONS..].chunks_exact_mut(G::ACTIONS);
        for (bytes, mask) in bytes.zip(bits.chunks_exact(words)) {
            let (whole, rest) = bytes.as_chunks_mut::<64>();
            for (bytes, &bits) in whole.iter_mut().zip(mask) {
                widen(simd, [bits], bytes);
            }
            for (bytes, bits) in rest.chunks_mut(8).zip(mask[words - 1].to_le_bytes()) {
                bytes.copy_from_slice(&widen_byte(bits).to_le_bytes()[..bytes.len()]);
            }
        }
    }
}

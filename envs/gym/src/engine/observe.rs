//! Writing the observations and the masks of a block.

use std::hint::select_unpredictable;
use std::ops::Range;

use fearless_simd::Simd;

use super::block::Block;
use super::buffers::{ObsRows, packed_scratch_len};
use super::context::TaskContext;
use super::memory::prefetch_output;
use super::rgb;
use super::row_canvas::{RowCanvas, expand_bits, expand_byte, safe_in_place};
use super::whole_block::observe_whole_block;
use crate::isa::Kernel;
use crate::lanes::lane_indices;
use crate::space::unit_scaled;
use crate::{Game, Isa, LANES, Lanes, ObsKind};

/// Writes the observations of the lanes in `set`.
pub(super) fn write_observations<G: Game, L: Lanes<G>>(
    ctx: &TaskContext<G>,
    block: &Block<G, L>,
    set: u64,
    obs: &mut ObsRows<'_>,
) {
    let isa = ctx.config.isa;
    let packed =
        |obs: &mut ObsRows<'_>| isa.dispatch(ObserveKernel::<G, L, true> { ctx, block, set, obs });
    match (ctx.spaces.obs, &ctx.crop) {
        (ObsKind::Rgb, _) => write_pictures(ctx, block, set, obs),
        (_, Some(crop)) => crop.write(isa, set, obs, &packed),
        (ObsKind::Packed, _) => packed(obs),
        _ => isa.dispatch(ObserveKernel::<G, L, false> { ctx, block, set, obs }),
    }
    if !ctx.feature_scales.is_empty() {
        scale_features(isa, &ctx.feature_scales, set, obs.features);
    }
}

fn scale_features(isa: Isa, scales: &[f32], set: u64, features: &mut [f32]) {
    isa.run(
        #[inline(always)]
        || {
            for lane in lane_indices(set) {
                let row = features[lane * scales.len()..].iter_mut().zip(scales);
                row.for_each(|(value, &scale)| *value = unit_scaled(*value, scale));
            }
        },
    );
}

#[inline(never)]
fn write_pictures<G: Game, L: Lanes<G>>(
    ctx: &TaskContext<G>,
    block: &Block<G, L>,
    set: u64,
    obs: &mut ObsRows<'_>,
) {
    let layout = &ctx.spaces.layout;
    let (mut planes, mut features) =
        (vec![0; packed_scratch_len(layout)], vec![0.0; layout.features.len()]);
    for lane in lane_indices(set) {
        let slot = block.get(lane);
        if !features.is_empty() {
            slot.observe_packed(ctx, &mut planes, &mut features);
        }
        let scene = ctx.game.scene(slot.level.get(ctx), &slot.state);
        let row = &mut obs.planes[lane * obs.planes_len..][..obs.planes_len];
        rgb::draw(ctx.config.isa, &ctx.spaces, &scene, &features, row);
    }
}

struct ObserveKernel<'a, 'b, G: Game, L, const PACKED: bool> {
    ctx: &'a TaskContext<G>,
    block: &'a Block<G, L>,
    set: u64,
    obs: &'a mut ObsRows<'b>,
}

impl<G: Game, L: Lanes<G>, const PACKED: bool> Kernel for ObserveKernel<'_, '_, G, L, PACKED> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Self { ctx, block, set, obs } = self;
        let (layout, is_flat) = (&ctx.spaces.layout, obs.planes_len == 0);
        if set == u64::MAX
            && !is_flat
            && observe_whole_block::<G, L, S, PACKED>(simd, ctx, block, obs)
        {
            return;
        }
        let ObsRows { planes, features, scratch, planes_len, features_len, keeps_others, .. } = obs;
        let (planes, features, scratch) = (&mut **planes, &mut **features, &mut **scratch);
        let (planes_len, features_len) = (*planes_len, *features_len);
        let stride = if PACKED { layout.size.area().div_ceil(8) } else { layout.size.area() };
        // Under `obs=flat`, this many plane cells come before the game's own features.
        let flattened = features_len - layout.features.len();
        // For rows shorter than a cache line, prefetching costs more than it saves.
        let prefetches = set == u64::MAX && planes_len >= 64;
        // The first pass draws every lane that is safe to draw in place. Each later pass draws one
        // remaining lane in the scratch row and copies it out. They share a loop so that the game's
        // `observe` is inlined only once.
        let expendable = if *keeps_others { set } else { block.all() };
        let mut lanes = set & safe_in_place(expendable, planes_len);
        let (mut remaining, mut scratch_lane) = (lane_indices(set & !lanes), None);
        loop {
            let (rows, row_stride) = match scratch_lane {
                None => (&mut *planes, planes_len),
                Some(_) => (&mut *scratch, 0),
            };
            for lane in lane_indices(lanes) {
                if prefetches {
                    prefetch_output(&rows[lane * row_stride..], planes_len);
                }
                let row = RowCanvas::<S, PACKED>::new(
                    simd,
                    stride as u16,
                    &mut rows[lane * row_stride..],
                    features,
                );
                let mut row = RowCanvas { first_feature: lane * features_len + flattened, ..row };
                block.lanes.observe(&ctx.game, block.levels[lane].get(ctx), lane, &mut row);
            }
            if let Some(lane) = scratch_lane {
                planes[lane * planes_len..][..planes_len].copy_from_slice(&scratch[..planes_len]);
                if !PACKED {
                    let cells = features[lane * features_len..][..flattened].iter_mut();
                    cells.zip(&*scratch).for_each(|(out, &value)| *out = value.into());
                }
            }
            let Some(lane) = remaining.next() else { return };
            (lanes, scratch_lane) = (1 << lane, Some(lane));
        }
    }
}

/// Writes the masks of some lanes, as bits and perhaps as bytes.
pub(super) struct MaskKernel<'a, G: Game, L> {
    pub ctx: &'a TaskContext<G>,
    pub block: &'a Block<G, L>,
    pub lanes: Range<usize>,
    pub bits: &'a mut [u64],
    pub bytes: Option<&'a mut [u8]>,
}

impl<G: Game, L: Lanes<G>> Kernel for MaskKernel<'_, G, L> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Self { ctx, block, lanes, bits, bytes } = self;
        let (words, lanes) = (TaskContext::<G>::MASK_WORDS, lanes.start..lanes.end.min(LANES));
        let bits = &mut bits[lanes.start * words..lanes.end * words];
        for (lane, mask) in lanes.clone().zip(bits.chunks_exact_mut(words)) {
            block.lanes.legal(&ctx.game, block.levels[lane].get(ctx), lane, mask);
            // A finished episode allows every action, so that no mask is all false.
            for (word, bits) in mask.iter_mut().enumerate() {
                let all = u64::MAX >> (64 * (word + 1)).saturating_sub(G::ACTIONS);
                *bits = select_unpredictable(block.statuses[lane].is_over(), all, *bits);
            }
        }
        let Some(bytes) = bytes else { return };
        // This product is vectorised. It puts each of four bits into a byte.
        if G::ACTIONS == 4 {
            for (bytes, &mask) in bytes[4 * lanes.start..].as_chunks_mut().0.iter_mut().zip(&*bits)
            {
                *bytes = ((mask as u32).wrapping_mul(0x0020_4081) & 0x0101_0101).to_le_bytes();
            }
            return;
        }
        let bytes = bytes[lanes.start * G::ACTIONS..].chunks_exact_mut(G::ACTIONS);
        for (bytes, mask) in bytes.zip(bits.chunks_exact(words)) {
            let (whole, rest) = bytes.as_chunks_mut::<64>();
            for (bytes, &bits) in whole.iter_mut().zip(mask) {
                expand_bits(simd, [bits], bytes);
            }
            for (bytes, bits) in rest.chunks_mut(8).zip(mask[words - 1].to_le_bytes()) {
                bytes.copy_from_slice(&expand_byte(bits).to_le_bytes()[..bytes.len()]);
            }
        }
    }
}

//! The output buffers of a batch. They are allocated once, and split by block among the threads.

use ndarray::{ArrayView1, ArrayView2, ArrayView4};

use super::row_canvas::OVERRUN;
use crate::{Episode, LANES, Layout, Observations, Spaces, Step};

/// Takes the first `count` items off a slice, or all of them if there are fewer.
#[inline(always)]
pub(super) fn take<'a, T>(slice: &mut &'a mut [T], count: usize) -> &'a mut [T] {
    let all = std::mem::take(slice);
    let (head, rest) = all.split_at_mut(count.min(all.len()));
    *slice = rest;
    head
}

/// The observations of a batch, with one row for each slot.
pub(super) struct ObsBuffer {
    /// The planes start at `offset`, on a cache line, so that wide stores do not straddle two.
    bytes: Vec<u8>,
    offset: usize,
    features: Vec<f32>,
    /// See [`ObsRows::scratch`].
    scratch: Vec<u8>,
    scratch_len: usize,
    shape: [usize; 4],
    features_len: usize,
}

/// Consecutive rows of [`ObsBuffer`].
pub(super) struct ObsRows<'a> {
    pub planes: &'a mut [u8],
    pub features: &'a mut [f32],
    /// One scratch row for each block. A row is drawn there and then copied if its [`OVERRUN`]
    /// would overwrite a row that is not redrawn.
    pub scratch: &'a mut [u8],
    pub planes_len: usize,
    pub features_len: usize,
    pub scratch_len: usize,
    /// Whether the rows that are not drawn must stay as they are. If not, no row needs the scratch
    /// but the last few.
    pub keeps_others: bool,
}

/// The bytes of [`ObsRows::scratch`] for one block.
pub(super) fn scratch_len(spaces: &Spaces) -> usize {
    let flattened = spaces.features_len().saturating_sub(spaces.layout.features.len());
    (spaces.planes_len() + flattened + OVERRUN).next_multiple_of(64)
}

/// The bytes of the packed planes of one whole board, and of an [`OVERRUN`].
pub(super) fn packed_scratch_len(layout: &Layout) -> usize {
    let bit_planes: usize = layout.planes.iter().map(|plane| plane.bits()).sum();
    bit_planes * layout.size.area().div_ceil(8) + OVERRUN
}

impl ObsBuffer {
    pub(super) fn new(spaces: &Spaces, slots: usize) -> Self {
        let bytes = vec![0; slots * spaces.planes_len() + 63];
        let ([c, h, w], features_len) = (spaces.planes_shape(), spaces.features_len());
        Self {
            offset: (bytes.as_ptr() as usize).wrapping_neg() % 64,
            bytes,
            features: vec![0.0; slots * features_len],
            scratch: vec![0; slots.div_ceil(LANES) * scratch_len(spaces)],
            scratch_len: scratch_len(spaces),
            shape: [slots, c, h, w],
            features_len,
        }
    }

    pub(super) fn view(&self) -> Observations<'_> {
        let planes = ArrayView4::from_shape(self.shape, &self.bytes[self.offset..]);
        let features = ArrayView2::from_shape([self.shape[0], self.features_len], &self.features);
        Observations {
            planes: planes.expect("the buffer was made for this shape"),
            features: features.expect("the buffer was made for this shape"),
        }
    }

    pub(super) fn rows(&mut self) -> ObsRows<'_> {
        ObsRows {
            planes: &mut self.bytes[self.offset..],
            features: &mut self.features,
            planes_len: self.shape[1..].iter().product(),
            features_len: self.features_len,
            scratch: &mut self.scratch,
            scratch_len: self.scratch_len,
            keeps_others: true,
        }
    }
}

impl<'a> ObsRows<'a> {
    #[inline(always)]
    pub(super) fn take(&mut self, slots: usize) -> Self {
        let planes = take(&mut self.planes, slots * self.planes_len);
        let features = take(&mut self.features, slots * self.features_len);
        let scratch = take(&mut self.scratch, slots / LANES * self.scratch_len);
        Self { planes, features, scratch, ..*self }
    }
}

/// Everything that a step writes.
pub(super) struct Buffers {
    obs: ObsBuffer,
    /// Only same-step autoreset needs a separate buffer for the final observations.
    final_obs: Option<ObsBuffer>,
    actions: usize,
    /// The masks as bits.
    pub legal: Vec<u64>,
    /// The masks as bytes, each 0 or 1.
    masks: Vec<u8>,
    rewards: Vec<f32>,
    terminated: Vec<bool>,
    truncated: Vec<bool>,
    illegal: Vec<bool>,
    /// For each block, the set of lanes whose episode ended in the latest step.
    ended: Vec<u64>,
    episodes: Vec<Episode>,
    /// The final states' hashes. Empty unless episodes are recorded.
    pub hashes: Vec<u64>,
}

/// The part of [`Buffers`] for consecutive slots, from the start of a block.
pub(super) struct BuffersMut<'a> {
    pub obs: ObsRows<'a>,
    pub final_obs: Option<ObsRows<'a>>,
    actions: usize,
    pub legal: &'a mut [u64],
    pub masks: &'a mut [u8],
    pub rewards: &'a mut [f32],
    pub terminated: &'a mut [bool],
    pub truncated: &'a mut [bool],
    pub illegal: &'a mut [bool],
    pub ended: &'a mut [u64],
    pub episodes: &'a mut [Episode],
    pub hashes: &'a mut [u64],
}

impl Buffers {
    /// Buffers with a slot for each of `episodes`.
    pub(super) fn new(spaces: &Spaces, episodes: Vec<Episode>, keep_final: bool) -> Self {
        let (slots, actions) = (episodes.len(), spaces.actions);
        Self {
            obs: ObsBuffer::new(spaces, slots),
            final_obs: keep_final.then(|| ObsBuffer::new(spaces, slots)),
            actions,
            legal: vec![0; slots * actions.div_ceil(64)],
            masks: vec![0; slots * actions],
            rewards: vec![0.0; slots],
            terminated: vec![false; slots],
            truncated: vec![false; slots],
            illegal: vec![false; slots],
            ended: vec![0; slots.div_ceil(LANES)],
            episodes,
            hashes: Vec::new(),
        }
    }

    pub(super) fn view(&self) -> Step<'_> {
        // SAFETY: a `bool` is one byte that is 0 or 1, and nothing else is written to `masks`.
        let masks =
            unsafe { std::slice::from_raw_parts(self.masks.as_ptr().cast(), self.masks.len()) };
        let masks = ArrayView2::from_shape([self.rewards.len(), self.actions], masks);
        let words = self.actions.div_ceil(64);
        let packed_masks = ArrayView2::from_shape([self.rewards.len(), words], &self.legal);
        Step {
            obs: self.obs.view(),
            masks: masks.expect("the buffer was made for this shape"),
            packed_masks: packed_masks.expect("the buffer was made for this shape"),
            rewards: ArrayView1::from(&self.rewards),
            terminated: ArrayView1::from(&self.terminated),
            truncated: ArrayView1::from(&self.truncated),
            illegal: ArrayView1::from(&self.illegal),
            final_obs: self.final_obs.as_ref().unwrap_or(&self.obs).view(),
            ended: &self.ended,
            episodes: &self.episodes,
        }
    }

    pub(super) fn rows(&mut self) -> BuffersMut<'_> {
        BuffersMut {
            obs: self.obs.rows(),
            final_obs: self.final_obs.as_mut().map(ObsBuffer::rows),
            actions: self.actions,
            legal: &mut self.legal,
            masks: &mut self.masks,
            rewards: &mut self.rewards,
            terminated: &mut self.terminated,
            truncated: &mut self.truncated,
            illegal: &mut self.illegal,
            ended: &mut self.ended,
            episodes: &mut self.episodes,
            hashes: &mut self.hashes,
        }
    }
}

impl BuffersMut<'_> {
    /// Splits off the first `slots`, which is a whole number of blocks.
    #[inline(always)]
    pub(super) fn take(&mut self, slots: usize) -> Self {
        Self {
            obs: self.obs.take(slots),
            final_obs: self.final_obs.as_mut().map(|obs| obs.take(slots)),
            actions: self.actions,
            legal: take(&mut self.legal, slots * self.actions.div_ceil(64)),
            masks: take(&mut self.masks, slots * self.actions),
            rewards: take(&mut self.rewards, slots),
            terminated: take(&mut self.terminated, slots),
            truncated: take(&mut self.truncated, slots),
            illegal: take(&mut self.illegal, slots),
            ended: take(&mut self.ended, slots / LANES),
            episodes: take(&mut self.episodes, slots),
            hashes: take(&mut self.hashes, slots),
        }
    }
}

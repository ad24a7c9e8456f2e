//! The output of a batch: buffers that are made once, and their division among threads.

use ndarray::{ArrayView1, ArrayView2, ArrayView4};

use super::row::OVERRUN;
use crate::{Episode, LANES, Observations, Spaces, Step};

/// Takes the first `count` items off a slice, or all of them if there are fewer.
#[inline(always)]
pub(super) fn take<'a, T>(slice: &mut &'a mut [T], count: usize) -> &'a mut [T] {
    let (head, rest) = {
        let all = std::mem::take(slice);
        all.split_at_mut(count.min(all.len()))
    };
    *slice = rest;
    head
}

/// Observations for some number of slots.
pub(super) struct Frames {
    /// The planes start at `offset`, on a cache line, so that wide stores do not straddle two.
    bytes: Vec<u8>,
    offset: usize,
    features: Vec<f32>,
    /// See [`FramesMut::spare`].
    spare: Vec<u8>,
    spare_len: usize,
    shape: [usize; 4],
    features_len: usize,
}

/// Consecutive rows of [`Frames`].
pub(super) struct FramesMut<'a> {
    pub planes: &'a mut [u8],
    pub features: &'a mut [f32],
    /// For each block, a place to draw a row whose overrun would spoil another.
    pub spare: &'a mut [u8],
    pub planes_len: usize,
    pub features_len: usize,
    pub spare_len: usize,
}

/// The bytes of [`FramesMut::spare`] for one block.
pub(super) fn spare_len(spaces: &Spaces) -> usize {
    let flattened = spaces.features_len() - spaces.layout.features.len();
    (spaces.planes_len() + flattened + OVERRUN).next_multiple_of(64)
}

impl Frames {
    pub(super) fn new(spaces: &Spaces, slots: usize) -> Self {
        let bytes = vec![0; slots * spaces.planes_len() + 63];
        let ([c, h, w], features_len) = (spaces.planes_shape(), spaces.features_len());
        Self {
            offset: (bytes.as_ptr() as usize).wrapping_neg() % 64,
            bytes,
            features: vec![0.0; slots * features_len],
            spare: vec![0; slots.div_ceil(LANES) * spare_len(spaces)],
            spare_len: spare_len(spaces),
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

    pub(super) fn rows(&mut self) -> FramesMut<'_> {
        FramesMut {
            planes: &mut self.bytes[self.offset..],
            features: &mut self.features,
            planes_len: self.shape[1..].iter().product(),
            features_len: self.features_len,
            spare: &mut self.spare,
            spare_len: self.spare_len,
        }
    }
}

impl<'a> FramesMut<'a> {
    #[inline(always)]
    pub(super) fn take(&mut self, slots: usize) -> Self {
        let planes = take(&mut self.planes, slots * self.planes_len);
        let features = take(&mut self.features, slots * self.features_len);
        let spare = take(&mut self.spare, slots / LANES * self.spare_len);
        Self { planes, features, spare, ..*self }
    }
}

/// All that a step writes.
pub(super) struct Buffers {
    obs: Frames,
    /// Only same-step autoreset needs a place apart for the last observation.
    final_obs: Option<Frames>,
    actions: usize,
    /// The masks as bits.
    pub legal: Vec<u64>,
    /// The masks as bytes, each 0 or 1.
    masks: Vec<u8>,
    rewards: Vec<f32>,
    terminated: Vec<bool>,
    truncated: Vec<bool>,
    illegal: Vec<bool>,
    /// A word a block: the slots whose episode the last step ended.
    ended: Vec<u64>,
    episodes: Vec<Episode>,
    /// The final states' hashes. Empty unless episodes are recorded.
    pub hashes: Vec<u64>,
}

/// The part of [`Buffers`] for consecutive slots, from the start of a block.
pub(super) struct BuffersMut<'a> {
    pub obs: FramesMut<'a>,
    pub final_obs: Option<FramesMut<'a>>,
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
            obs: Frames::new(spaces, slots),
            final_obs: keep_final.then(|| Frames::new(spaces, slots)),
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
        Step {
            obs: self.obs.view(),
            masks: masks.expect("the buffer was made for this shape"),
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
            final_obs: self.final_obs.as_mut().map(Frames::rows),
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
            final_obs: self.final_obs.as_mut().map(|frames| frames.take(slots)),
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

//! Afterstates: the result of each legal action before any random event, for value-based agents.

use std::ops::Range;

use ndarray::{ArrayView2, ArrayView4};

use crate::{Action, Observations, Status};

/// The afterstates of a batch, with a row for each legal action of each slot. An afterstate is the
/// position after the action and before any random event, such as a deal.
/// [`VecEnv::afterstates`](crate::VecEnv::afterstates) fills it, and reuses its memory.
#[derive(Debug, Clone, Default)]
pub struct Afterstates {
    /// Where each slot's rows end.
    pub(crate) ends: Vec<usize>,
    pub(crate) actions: Vec<Action>,
    pub(crate) rewards: Vec<f32>,
    pub(crate) statuses: Vec<Status>,
    /// `planes` and `features` never shrink, so they may be longer than the rows need.
    pub(crate) planes: Vec<u8>,
    pub(crate) features: Vec<f32>,
    pub(crate) planes_shape: [usize; 3],
    pub(crate) features_len: usize,
}

impl Afterstates {
    /// The rows of a slot, in the order of their actions. A finished episode has none.
    pub fn of_slot(&self, slot: usize) -> Range<usize> {
        let end_of = |slot: usize| self.ends.get(slot).copied().unwrap_or(self.actions.len());
        slot.checked_sub(1).map_or(0, end_of)..end_of(slot)
    }

    /// Each row's action.
    pub fn actions(&self) -> &[Action] {
        &self.actions
    }

    /// Each row's reward.
    pub fn rewards(&self) -> &[f32] {
        &self.rewards
    }

    /// Each row's status. A random event may still end an episode that is playing.
    pub fn statuses(&self) -> &[Status] {
        &self.statuses
    }

    /// Each row's observation, in the task's [`ObsKind`](crate::ObsKind). The first axis is the
    /// row.
    pub fn obs(&self) -> Observations<'_> {
        let (rows, [c, h, w]) = (self.actions.len(), self.planes_shape);
        let planes = ArrayView4::from_shape([rows, c, h, w], &self.planes);
        let features = ArrayView2::from_shape([rows, self.features_len], &self.features);
        Observations {
            planes: planes.expect("the buffer has grown with the rows"),
            features: features.expect("the buffer has grown with the rows"),
        }
    }
}

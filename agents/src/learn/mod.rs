//! Learning with libtorch.
//!
//! Each algorithm is a [`Learner`](learner::Learner) in one file: [`ppo`], [`dqn`], [`imitation`]
//! or [`afterstate`]. In an iteration it gets a rollout from a [`collector`], and gives a loss to
//! the [`trainer`], which takes the optimizer steps. [`autograd`] differentiates the loss.
//! `run::training` has the loop around that.

mod adam;
pub(crate) mod afterstate;
mod autograd;
mod buffer;
mod collector;
pub(crate) mod curriculum;
pub(crate) mod device;
pub(crate) mod dqn;
mod expert;
mod gae;
mod graph;
pub(crate) mod imitation;
pub(crate) mod learner;
pub(crate) mod memory;
mod muon;
mod novelty;
pub(crate) mod ppo;
mod recorder;
mod rollout;
pub(crate) mod trainer;

use std::ops::Range;

/// Scalars to log, by name.
pub(crate) type Metrics = Vec<(&'static str, f64)>;

/// The `index`-th of `parts` nearly equal parts of `0..len`.
fn split_range(len: usize, index: usize, parts: usize) -> Range<usize> {
    len * index / parts..len * (index + 1) / parts
}

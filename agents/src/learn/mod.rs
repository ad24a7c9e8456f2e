//! Training with libtorch.
//!
//! A learner is one file: [`ppo`], [`dqn`], [`imitation`] or [`afterstate`]. It plays on a
//! [`Stage`], and moves the network through a [`Trainer`]. [`training`] has the loop around it.

mod adam;
mod afterstate;
mod autograd;
mod buffer;
mod curriculum;
pub(crate) mod device;
mod dqn;
mod gae;
mod graph;
mod imitation;
mod log;
pub(crate) mod memory;
mod muon;
mod novelty;
mod ppo;
mod recorder;
mod rollout;
mod stage;
mod stop;
mod teacher;
mod trainer;
mod training;
mod validation;

use std::ops::Range;

use bitgym_gym::Episode;

use self::buffer::Buffer;
use self::stage::Stage;
use self::trainer::Trainer;
pub(crate) use self::training::train;
use crate::archive::Archive;
use crate::{Network, Result};

/// Figures for the metrics, by name.
type Figures = Vec<(&'static str, f64)>;

trait Learner: Send {
    /// Plays a rollout and learns from it. Returns the episodes that ended.
    fn learn(&mut self, trainer: &mut Trainer<'_>, stage: &mut Stage) -> Result<Vec<Episode>>;

    /// Its replay buffer, if it has one.
    fn buffer(&mut self) -> Option<&mut Buffer> {
        None
    }

    /// Stores whatever it keeps from one rollout to the next.
    fn save(&self, _: &mut Archive) {}

    fn restore(&mut self, _: &Archive, _: &Network) -> Result<()> {
        Ok(())
    }
}

/// The `index`-th of `parts` nearly equal parts of `0..len`.
fn share(len: usize, index: usize, parts: usize) -> Range<usize> {
    len * index / parts..len * (index + 1) / parts
}

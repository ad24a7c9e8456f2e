//! What the training loop asks of an algorithm.

use bitgym_gym::Episode;

use super::buffer::ReplayBuffer;
use super::collector::RolloutCollector;
use super::trainer::Trainer;
use crate::archive::Archive;
use crate::{Network, Result};

pub(crate) trait Learner: Send {
    /// Collects a rollout and updates the network. Returns the episodes that ended.
    fn iterate(
        &mut self,
        trainer: &mut Trainer<'_>,
        collector: &mut RolloutCollector,
    ) -> Result<Vec<Episode>>;

    fn buffer(&mut self) -> Option<&mut ReplayBuffer> {
        None
    }

    /// Stores whatever it keeps from one iteration to the next.
    fn save(&self, _: &mut Archive) {}

    fn restore(&mut self, _: &Archive, _: &Network) -> Result<()> {
        Ok(())
    }
}
